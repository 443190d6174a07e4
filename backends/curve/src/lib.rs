//! Sums of many curve points, and Fourier butterflies, for the provers. Internal to zkmbc: its API may change.
//!
//! In: points and scalars. Out: their sums. Additions are done in affine coordinates, in batches
//! that share one inversion. Running time depends on the scalars.

mod additions;
mod affine;
#[cfg(target_arch = "x86_64")]
mod ahead;
mod buckets;
#[cfg(feature = "prover")]
mod butterflies;
mod digits;
#[cfg(feature = "prover")]
mod fixed_base;
#[cfg(target_arch = "x86_64")]
mod fma;
#[cfg(target_arch = "x86_64")]
mod ifma;
mod jacobian;
mod msm;
#[cfg(feature = "prover")]
mod pool;
#[cfg(feature = "prover")]
mod roots;
#[cfg(feature = "prover")]
mod secret;
#[cfg(feature = "prover")]
mod shifted;

pub use affine::{Affine, Point};
pub use buckets::Buckets;
#[cfg(feature = "prover")]
pub use butterflies::{Butterflies, Direction};
pub use digits::{Limbs, limbs, signed_digit, window_count};
#[cfg(feature = "prover")]
pub use fixed_base::FixedBase;
pub use jacobian::short_sum;
pub use msm::msm;
#[cfg(feature = "prover")]
pub use pool::Pool;
#[cfg(feature = "prover")]
pub use roots::Roots;
#[cfg(feature = "prover")]
pub use secret::{Secret, fresh_rng};
#[cfg(feature = "prover")]
pub use shifted::ShiftedBases;

#[cfg(test)]
mod tests;

/// The instructions that sum points on this processor.
pub fn kernel_name() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if ifma::Ifma::detect().is_some() {
        return "AVX-512 IFMA";
    } else if fma::Fma::detect().is_some() {
        return "AVX2";
    }
    "scalar code"
}
