use std::any::Any;
use std::hint::select_unpredictable;

use ff::Field;
use halo2curves::CurveAffine;
use halo2curves::bn256::{Fq, Fq2};
use zkmbc_field::Arithmetic;

/// A point on a curve y² = x³ + b of odd order. No such point has y = 0, so (0, 0) is the identity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Affine<F> {
    pub x: F,
    pub y: F,
}

/// A point in any form that is quick to read, such as a key's bytes.
pub trait Point<F>: Sync {
    fn affine(&self) -> Affine<F>;
}

impl<F: Field> Point<F> for Affine<F> {
    #[inline(always)]
    fn affine(&self) -> Self {
        *self
    }
}

/// x and y in Montgomery form, little-endian. The reader must have checked them.
impl Point<Fq> for [u8; 64] {
    #[inline(always)]
    fn affine(&self) -> Affine<Fq> {
        Affine {
            x: element(self, 0),
            y: element(self, 1),
        }
    }
}

/// The same, with the real part of each coordinate first.
impl Point<Fq2> for [u8; 128] {
    #[inline(always)]
    fn affine(&self) -> Affine<Fq2> {
        Affine {
            x: Fq2::new(element(self, 0), element(self, 1)),
            y: Fq2::new(element(self, 2), element(self, 3)),
        }
    }
}

#[inline(always)]
fn element(bytes: &[u8], index: usize) -> Fq {
    let (words, _) = bytes.as_chunks();
    halo2curves::bn256::Fq(std::array::from_fn(|i| {
        u64::from_le_bytes(words[4 * index + i])
    }))
}

impl<F: Field> Affine<F> {
    pub const IDENTITY: Self = Self {
        x: F::ZERO,
        y: F::ZERO,
    };

    #[inline(always)]
    pub fn is_identity(&self) -> bool {
        // One word nearly always settles it. Comparing all four at once would wait for their stores.
        let first_word = match (&self.y as &dyn Any).downcast_ref::<Fq2>() {
            Some(y) => y.c0().0[0],
            None => (&self.y as &dyn Any)
                .downcast_ref::<Fq>()
                .map_or(0, |y| y.0[0]),
        };
        first_word == 0 && {
            std::hint::cold_path();
            self.y == F::ZERO
        }
    }

    /// Selects the operands, because a branch on the sign of a random digit is mispredicted.
    #[inline(always)]
    pub fn negated_if(&self, negate: bool) -> Self {
        let zero = &F::ZERO;
        let from = select_unpredictable(negate, zero, &self.y);
        Self {
            x: self.x,
            y: from.minus(select_unpredictable(negate, &self.y, zero)),
        }
    }

    pub fn from_library<C: CurveAffine<Base = F>>(point: C) -> Self {
        point
            .coordinates()
            .into_option()
            .map_or(Self::IDENTITY, |xy| Self {
                x: *xy.x(),
                y: *xy.y(),
            })
    }

    /// # Panics
    /// If the point is not on the curve `C`. Readers of keys check that first.
    pub fn to_library<C: CurveAffine<Base = F>>(&self) -> C {
        C::from_xy(self.x, self.y).expect("sums of curve points lie on the curve")
    }
}
