//! Native Poseidon over BN254's scalar field, with circomlib's parameters.
//!
//! In: 1 to 16 field elements. Out: one. The state is a zero followed by the inputs, and the
//! hash is the first element after the permutation. [`Parameters`] describes the textbook
//! permutation for the circuit; the native hash runs a faster, equivalent schedule.

mod grain;
#[cfg(target_arch = "x86_64")]
mod ifma;
mod matrix;
mod parameters;
mod portable;
mod schedule;
#[cfg(test)]
mod tests;

pub use halo2curves::bn256::Fr as Scalar;
pub use parameters::Parameters;

/// The most inputs that one hash takes.
pub const MAX_INPUTS: usize = 16;
const MAX_WIDTH: usize = MAX_INPUTS + 1;

/// Hashes without allocating.
///
/// # Panics
/// If there are no inputs, or more than [`MAX_INPUTS`].
pub fn hash(inputs: &[Scalar]) -> Scalar {
    schedule::Schedule::of_width(inputs.len() + 1).hash(inputs)
}

/// Hashes each run of `arity` inputs, eight at a time where the processor has AVX-512 IFMA.
///
/// # Panics
/// If `arity` is not in `1..=MAX_INPUTS`, or does not divide the number of inputs.
pub fn hash_chunks(inputs: &[Scalar], arity: usize) -> Vec<Scalar> {
    assert!(
        inputs.len().is_multiple_of(arity),
        "the last hash lacks inputs"
    );
    #[cfg(target_arch = "x86_64")]
    if let Some(hashes) = ifma::hash_chunks(inputs, arity) {
        return hashes;
    }
    inputs.chunks(arity).map(hash).collect()
}
