//! Which vector instructions a kernel may use. Internal to zkmbc: its API may change.
//!
//! In: the processor's features, and the variable `ZKMBC_VECTOR_BITS`, which can rule out the wider
//! registers. Out: [`may_use!`], which every vector kernel on x86-64 asks first.

use std::ffi::OsStr;
use std::sync::LazyLock;

const VARIABLE: &str = "ZKMBC_VECTOR_BITS";
const WIDEST: u32 = 512;

static LIMIT: LazyLock<Result<u32, String>> =
    LazyLock::new(|| parse(&std::env::var_os(VARIABLE).unwrap_or_default()));

/// Whether this x86-64 processor has each of the features, and the limit allows its registers.
#[macro_export]
macro_rules! may_use {
    ($($feature:tt),+) => {
        $((::std::arch::is_x86_feature_detected!($feature)
            && $crate::allows(const { $crate::register_bits($feature) })))&&+
    };
}

/// The widest registers that kernels may use, or why the variable names none.
pub fn limit() -> Result<u32, String> {
    LIMIT.clone()
}

/// A variable that is not understood limits nothing.
#[inline]
pub fn allows(bits: u32) -> bool {
    bits <= *LIMIT.as_ref().unwrap_or(&WIDEST)
}

/// The width of the registers that a kernel with this feature works on, at least.
pub const fn register_bits(feature: &str) -> u32 {
    match feature.as_bytes() {
        [b'a', b'v', b'x', b'5', b'1', b'2', ..] => 512,
        [b'a', b'v', b'x', ..] => 256,
        _ => 128,
    }
}

fn parse(value: &OsStr) -> Result<u32, String> {
    match value.to_string_lossy().trim() {
        "128" => Ok(128),
        "256" => Ok(256),
        "512" | "" => Ok(WIDEST),
        other => Err(format!(
            "{VARIABLE} is {other:?}, and must be 128, 256 or 512"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_register_width_is_a_limit() {
        for (value, bits) in [("", 512), ("128", 128), ("256\r", 256), ("512", 512)] {
            assert_eq!(parse(value.as_ref()), Ok(bits));
        }
        assert_eq!(
            parse("avx2".as_ref()).unwrap_err(),
            "ZKMBC_VECTOR_BITS is \"avx2\", and must be 128, 256 or 512"
        );
    }

    #[test]
    fn each_feature_has_its_width() {
        let features = ["avx512f", "avx512ifma", "avx2", "aes", "pclmulqdq"];
        assert_eq!(features.map(register_bits), [512, 512, 256, 128, 128]);
    }
}
