use crate::Error;

/// Call this first in `main`. A default build runs on every processor. One that was compiled for a
/// later processor, as with `-C target-cpu`, would otherwise die of an illegal instruction.
pub fn require_cpu() -> Result<(), Error> {
    #[cfg(target_arch = "x86_64")]
    {
        // `is_x86_feature_detected!` does not ask the processor about a feature that the
        // compiler was told to assume.
        use std::arch::x86_64::{__cpuid, __cpuid_count};
        let has_leaf = __cpuid(0).eax >= 7;
        require(
            &FEATURES,
            if has_leaf { __cpuid_count(7, 0).ebx } else { 0 },
        )?;
    }
    zkmbc_cpu::limit().map(drop).map_err(Error::VectorLimit)
}

/// A name, its bit in EBX of CPUID's leaf 7, and whether the compiler assumed it.
#[cfg(target_arch = "x86_64")]
type Feature = (&'static str, u32, bool);

#[cfg(target_arch = "x86_64")]
const FEATURES: [Feature; 5] = [
    ("ADX", 19, cfg!(target_feature = "adx")),
    ("BMI2", 8, cfg!(target_feature = "bmi2")),
    ("AVX2", 5, cfg!(target_feature = "avx2")),
    ("AVX-512", 16, cfg!(target_feature = "avx512f")),
    ("AVX-512 IFMA", 21, cfg!(target_feature = "avx512ifma")),
];

#[cfg(target_arch = "x86_64")]
fn require(features: &[Feature], present: u32) -> Result<(), Error> {
    let missing: Vec<_> = (features.iter())
        .filter(|&&(_, bit, needed)| needed && present >> bit & 1 == 0)
        .map(|(name, ..)| *name)
        .collect();
    if missing.is_empty() {
        Ok(())
    } else {
        Err(Error::UnsupportedCpu(missing.join(" and ")))
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn only_a_feature_that_the_compiler_assumed_is_required() {
        assert_eq!(require_cpu(), Ok(()));
        let assuming = |needed| FEATURES.map(|(name, bit, _)| (name, bit, needed));
        assert_eq!(require(&assuming(false), 0), Ok(()));
        assert_eq!(
            require(&assuming(true), !(1 << 19 | 1 << 8))
                .unwrap_err()
                .to_string(),
            "this processor lacks ADX and BMI2, which this build of zkmbc needs"
        );
    }
}
