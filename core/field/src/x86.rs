//! Four words at a time with the carry flags. The twin of each operation is that of `halo2curves`.

// The compiler keeps neither two chains of carries nor, always, a conditional move. Each block reads
// only the words whose addresses it is given, and only `adx_product` goes beyond the first x86-64.
#![allow(unsafe_code)]

use std::any::Any;
use std::arch::asm;
use std::sync::atomic::{AtomicBool, Ordering};

use halo2curves::bn256::{Fq, Fq2, Fr};

use crate::Prime;

/// Set by the first product on a processor with ADX and BMI2. Later ones pay for one comparison.
static HAS_ADX: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub(crate) fn cast<A: Any, B: Any>(value: &A) -> Option<&B> {
    (value as &dyn Any).downcast_ref()
}

pub(crate) trait Assembly: Sized {
    fn sum(&self, other: &Self) -> Self;
    fn difference(&self, other: &Self) -> Self;
    fn product(&self, other: &Self) -> Self;

    #[inline(always)]
    fn square(&self) -> Self {
        self.product(self)
    }
}

trait Words: Prime {
    /// The modulus, then its negated inverse.
    const CONSTANTS: &[u64; 5] = &{
        let [a, b, c, d] = Self::MODULUS;
        [a, b, c, d, Self::NEGATED_INVERSE]
    };
}

impl Words for Fq {}
impl Words for Fr {}

/// Takes the modulus off the first four registers, if that leaves no negative number.
#[rustfmt::skip]
macro_rules! reduce {
    ($a:literal $b:literal $c:literal $d:literal, $w:literal $x:literal $y:literal $z:literal) => {
        concat!(
            "mov ", $w, ", ", $a, "; sub ", $w, ", [{p}];",
            "mov ", $x, ", ", $b, "; sbb ", $x, ", [{p} + 8];",
            "mov ", $y, ", ", $c, "; sbb ", $y, ", [{p} + 16];",
            "mov ", $z, ", ", $d, "; sbb ", $z, ", [{p} + 24];",
            "cmovnc ", $a, ", ", $w, "; cmovnc ", $b, ", ", $x, ";",
            "cmovnc ", $c, ", ", $y, "; cmovnc ", $d, ", ", $z, ";",
        )
    };
}

/// Adds RDX times three words to four registers, and leaves both carries for the caller.
#[rustfmt::skip]
macro_rules! row {
    ($words:literal, $a:literal $b:literal $c:literal $d:literal) => {
        concat!(
            "xor {low:e}, {low:e};",
            "mulx {high}, {low}, [", $words, "]; adox ", $a, ", {low}; adcx ", $b, ", {high};",
            "mulx {high}, {low}, [", $words, " + 8]; adox ", $b, ", {low}; adcx ", $c, ", {high};",
            "mulx {high}, {low}, [", $words, " + 16]; adox ", $c, ", {low}; adcx ", $d, ", {high};",
        )
    };
}

/// Adds the left factor times a word of the right one to four registers, and so fills a fifth.
#[rustfmt::skip]
macro_rules! multiply {
    ($offset:literal, $a:literal $b:literal $c:literal $d:literal $e:literal) => {
        concat!(
            "mov rdx, [{right} + ", $offset, "];",
            row!("{left}", $a $b $c $d),
            "mulx {high}, {low}, [{left} + 24]; adox ", $d, ", {low};",
            // The fifth is the register that `clear` left zero.
            "adcx {high}, ", $e, "; adox ", $e, ", {high};",
        )
    };
}

/// Adds the multiple of the modulus that makes the first of five registers zero.
#[rustfmt::skip]
macro_rules! clear {
    ($a:literal $b:literal $c:literal $d:literal $e:literal) => {
        concat!(
            "mov rdx, [{p} + 32]; imul rdx, ", $a, ";",
            row!("{p}", $a $b $c $d),
            "mulx {high}, {low}, [{p} + 24]; adox ", $d, ", {low};",
            "adcx ", $e, ", {high}; adox ", $e, ", ", $a, ";",
        )
    };
}

/// Montgomery's product. The modulus leaves two bits free, so five registers never overflow.
///
/// # Safety
/// The processor must have ADX and BMI2.
#[inline(always)]
unsafe fn adx_product<F: Words>(left: &F, right: &F) -> F {
    let (a, b, c, e);
    unsafe {
        asm!(
            "mov rdx, [{right}]",
            "mulx {b}, {a}, [{left}]",
            "mulx {c}, {low}, [{left} + 8]; add {b}, {low}",
            "mulx {d}, {low}, [{left} + 16]; adc {c}, {low}",
            "mulx {e}, {low}, [{left} + 24]; adc {d}, {low}; adc {e}, 0",
            clear!("{a}" "{b}" "{c}" "{d}" "{e}"),
            multiply!(8, "{b}" "{c}" "{d}" "{e}" "{a}"),
            clear!("{b}" "{c}" "{d}" "{e}" "{a}"),
            multiply!(16, "{c}" "{d}" "{e}" "{a}" "{b}"),
            clear!("{c}" "{d}" "{e}" "{a}" "{b}"),
            multiply!(24, "{d}" "{e}" "{a}" "{b}" "{c}"),
            clear!("{d}" "{e}" "{a}" "{b}" "{c}"),
            reduce!("{e}" "{a}" "{b}" "{c}", "{d}" "{low}" "{high}" "rdx"),
            left = in(reg) left.words(),
            right = in(reg) right.words(),
            p = in(reg) F::CONSTANTS,
            a = out(reg) a,
            b = out(reg) b,
            c = out(reg) c,
            d = out(reg) _,
            e = out(reg) e,
            low = out(reg) _,
            high = out(reg) _,
            out("rdx") _,
            options(readonly, nostack),
        );
    }
    F::from_words([e, a, b, c])
}

#[cold]
#[inline(never)]
fn portable_product<F: Words>(left: &F, right: &F) -> F {
    if is_x86_feature_detected!("adx") && is_x86_feature_detected!("bmi2") {
        HAS_ADX.store(true, Ordering::Relaxed);
    }
    *left * right
}

impl<F: Words> Assembly for F {
    #[inline(always)]
    fn sum(&self, other: &Self) -> Self {
        let ([mut a, mut b, mut c, mut d], [w, x, y, z]) = (*self.words(), *other.words());
        // SAFETY: see the top of the file.
        unsafe {
            asm!(
                "add {a}, {w}; adc {b}, {x}; adc {c}, {y}; adc {d}, {z}",
                reduce!("{a}" "{b}" "{c}" "{d}", "{w}" "{x}" "{y}" "{z}"),
                p = in(reg) F::CONSTANTS,
                a = inout(reg) a, b = inout(reg) b, c = inout(reg) c, d = inout(reg) d,
                w = inout(reg) w => _, x = inout(reg) x => _,
                y = inout(reg) y => _, z = inout(reg) z => _,
                options(pure, readonly, nostack),
            );
        }
        F::from_words([a, b, c, d])
    }

    #[inline(always)]
    fn difference(&self, other: &Self) -> Self {
        let ([mut a, mut b, mut c, mut d], [w, x, y, z]) = (*self.words(), *other.words());
        // SAFETY: see the top of the file.
        unsafe {
            asm!(
                "sub {a}, {w}; sbb {b}, {x}; sbb {c}, {y}; sbb {d}, {z}",
                "mov {w:e}, 0; mov {x:e}, 0; mov {y:e}, 0; mov {z:e}, 0",
                "cmovc {w}, [{p}]; cmovc {x}, [{p} + 8]",
                "cmovc {y}, [{p} + 16]; cmovc {z}, [{p} + 24]",
                "add {a}, {w}; adc {b}, {x}; adc {c}, {y}; adc {d}, {z}",
                p = in(reg) F::CONSTANTS,
                a = inout(reg) a, b = inout(reg) b, c = inout(reg) c, d = inout(reg) d,
                w = inout(reg) w => _, x = inout(reg) x => _,
                y = inout(reg) y => _, z = inout(reg) z => _,
                options(pure, readonly, nostack),
            );
        }
        F::from_words([a, b, c, d])
    }

    #[inline(always)]
    fn product(&self, other: &Self) -> Self {
        if HAS_ADX.load(Ordering::Relaxed) {
            // SAFETY: the instructions were detected.
            unsafe { adx_product(self, other) }
        } else {
            portable_product(self, other)
        }
    }
}

/// With i² = -1.
impl Assembly for Fq2 {
    #[inline(always)]
    fn sum(&self, other: &Self) -> Self {
        Self::new(self.c0().sum(other.c0()), self.c1().sum(other.c1()))
    }

    #[inline(always)]
    fn difference(&self, other: &Self) -> Self {
        Self::new(
            self.c0().difference(other.c0()),
            self.c1().difference(other.c1()),
        )
    }

    fn product(&self, other: &Self) -> Self {
        let sums = [self.c0().sum(self.c1()), other.c0().sum(other.c1())];
        let (real, imaginary) = (self.c0().product(other.c0()), self.c1().product(other.c1()));
        let mixed = sums[0].product(&sums[1]);
        Self::new(
            real.difference(&imaginary),
            mixed.difference(&real.sum(&imaginary)),
        )
    }

    fn square(&self) -> Self {
        let (real, imaginary) = (self.c0(), self.c1());
        let (sum, difference) = (real.sum(imaginary), real.difference(imaginary));
        let mixed = real.product(imaginary);
        Self::new(sum.product(&difference), mixed.sum(&mixed))
    }
}
