//! Sums whose terms wait for each other, and so cannot share an inversion.

use ff::Field;
use zkmbc_field::Arithmetic;

use crate::Affine;

/// The point (x/z², y/z³), or the identity if z is zero.
#[derive(Clone, Copy)]
pub(crate) struct Jacobian<F> {
    x: F,
    y: F,
    z: F,
}

/// The sum of each point times its scalar, bit by bit: for a few points and public or single-use
/// scalars. Scalars are integers of `N` words.
pub fn short_sum<F: Field, const N: usize>(
    points: &[Affine<F>],
    scalars: &[[u64; N]],
) -> Affine<F> {
    assert_eq!(points.len(), scalars.len(), "one scalar for each point");
    let mut sum = Jacobian::IDENTITY;
    for bit in (0..64 * N).rev() {
        sum = sum.double();
        for (point, scalar) in points.iter().zip(scalars) {
            if scalar[bit / 64] >> (bit % 64) & 1 == 1 {
                sum = sum.add_affine(point);
            }
        }
    }
    sum.to_affine()
}

impl<F: Field> Jacobian<F> {
    pub const IDENTITY: Self = Self {
        x: F::ZERO,
        y: F::ZERO,
        z: F::ZERO,
    };

    pub fn to_affine(self) -> Affine<F> {
        self.z
            .invert()
            .into_option()
            .map_or(Affine::IDENTITY, |inverse| {
                let (x, y) = scaled(&self.x, &self.y, &inverse);
                Affine { x, y }
            })
    }

    pub fn double(&self) -> Self {
        if self.z == F::ZERO {
            return *self;
        }
        let (xx, twice_yy) = (self.x.squared(), self.y.squared().doubled());
        let (rise, old_x) = (xx.doubled().plus(&xx), self.x.times(&twice_yy).doubled());
        let x = rise.squared().minus(&old_x.doubled());
        Self {
            x,
            y: rise
                .times(&old_x.minus(&x))
                .minus(&twice_yy.squared().doubled()),
            z: self.y.times(&self.z).doubled(),
        }
    }

    pub fn add_affine(&self, point: &Affine<F>) -> Self {
        if point.is_identity() {
            *self
        } else if self.z == F::ZERO {
            Self {
                x: point.x,
                y: point.y,
                z: F::ONE,
            }
        } else {
            self.add_with_same_z(scaled(&point.x, &point.y, &self.z))
        }
    }

    pub fn add(&self, other: &Self) -> Self {
        if other.z == F::ZERO {
            *self
        } else if self.z == F::ZERO {
            *other
        } else {
            let ((x, y), z) = (scaled(&self.x, &self.y, &other.z), self.z.times(&other.z));
            Self { x, y, z }.add_with_same_z(scaled(&other.x, &other.y, &self.z))
        }
    }

    /// Opposite points have no run, which makes z zero.
    fn add_with_same_z(&self, (x, y): (F, F)) -> Self {
        let (run, rise) = (x.minus(&self.x), y.minus(&self.y));
        if run == F::ZERO && rise == F::ZERO {
            return self.double();
        }
        let square = run.squared();
        let (cube, old_x) = (square.times(&run), square.times(&self.x));
        let x = rise.squared().minus(&cube).minus(&old_x.doubled());
        Self {
            x,
            y: rise.times(&old_x.minus(&x)).minus(&self.y.times(&cube)),
            z: self.z.times(&run),
        }
    }
}

fn scaled<F: Field>(x: &F, y: &F, factor: &F) -> (F, F) {
    let square = factor.squared();
    (x.times(&square), y.times(&square.times(factor)))
}
