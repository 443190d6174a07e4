//! Plain loops over blocks, compiled once more for AVX2. Wider registers make them no faster.

/// Runs `work` with AVX2 if this processor has it. Only what is inlined into it gains, so mark it
/// `#[inline(always)]`.
#[inline(always)]
#[allow(unsafe_code, reason = "the call follows the detection of its feature")]
pub fn with_vectors<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if zkmbc_cpu::may_use!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        return unsafe { with_avx2(work) };
    }
    work()
}
