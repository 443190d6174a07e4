//! A batch of affine additions, eight at a time, in G1 and in G2.

use ff::Field;
use halo2curves::bn256::{Fq, Fq2};
use zkmbc_field::Arithmetic;

use super::lanes::{Factor, Lanes};
use super::registers::LANES;
use crate::additions::{Batch, invert_all};
use crate::ahead::Ahead;

/// Eight coordinates. Bounds are on each element of the prime field.
pub trait Coordinates: Copy {
    type Field: Field;
    type Factor: Copy;
    fn gather<'a>(element: impl Fn(usize) -> &'a Self::Field) -> Self;
    /// It must be canonical.
    fn scatter(self) -> [Self::Field; LANES];
    fn add(self, other: Self) -> Self;
    fn subtract(self, other: Self) -> Self;
    fn canonical(self) -> Self;
    /// Of a product.
    fn factor(self) -> Self::Factor;
    /// Of two canonical values.
    fn difference(self, other: Self) -> Self::Factor;
    /// Twice the product.
    fn multiply(left: &Self::Factor, right: &Self::Factor) -> Self;
    /// Twice the square.
    fn square(factor: &Self::Factor) -> Self;
}

/// A running product of differences stays below 1.63p, the product of two such below 2.02p, and so
/// a slope below 1.78p.
impl Coordinates for Lanes<Fq> {
    type Field = Fq;
    type Factor = Factor<Fq>;

    #[inline(always)]
    fn gather<'a>(element: impl Fn(usize) -> &'a Fq) -> Self {
        Self::load(element)
    }

    #[inline(always)]
    fn scatter(self) -> [Fq; LANES] {
        self.elements()
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.plus(other)
    }

    #[inline(always)]
    fn subtract(self, other: Self) -> Self {
        self.minus(other)
    }

    #[inline(always)]
    fn canonical(self) -> Self {
        self.canonical()
    }

    #[inline(always)]
    fn factor(self) -> Factor<Fq> {
        self.factor()
    }

    #[inline(always)]
    fn difference(self, other: Self) -> Factor<Fq> {
        self.minus(other).factor_as_it_is()
    }

    #[inline(always)]
    fn multiply(left: &Factor<Fq>, right: &Factor<Fq>) -> Self {
        left.product(right).reduced()
    }

    #[inline(always)]
    fn square(factor: &Factor<Fq>) -> Self {
        factor.square().reduced()
    }
}

/// The real and the imaginary parts, with i² = -1. No factor is above p or has a limb above 2^50, so
/// the sum of its parts is a factor too.
impl Coordinates for [Lanes<Fq>; 2] {
    type Field = Fq2;
    type Factor = [Factor<Fq>; 2];

    #[inline(always)]
    fn gather<'a>(element: impl Fn(usize) -> &'a Fq2) -> Self {
        [
            Lanes::load(|lane| element(lane).c0()),
            Lanes::load(|lane| element(lane).c1()),
        ]
    }

    #[inline(always)]
    fn scatter(self) -> [Fq2; LANES] {
        let (real, imaginary) = (self[0].elements(), self[1].elements());
        std::array::from_fn(|lane| Fq2::new(real[lane], imaginary[lane]))
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        [self[0].plus(other[0]), self[1].plus(other[1])]
    }

    #[inline(always)]
    fn subtract(self, other: Self) -> Self {
        [self[0].minus(other[0]), self[1].minus(other[1])]
    }

    #[inline(always)]
    fn canonical(self) -> Self {
        [self[0].canonical(), self[1].canonical()]
    }

    #[inline(always)]
    fn factor(self) -> Self::Factor {
        [self[0].centred().factor(), self[1].centred().factor()]
    }

    #[inline(always)]
    fn difference(self, other: Self) -> Self::Factor {
        let [real, imaginary] = self.subtract(other);
        [real.factor(), imaginary.factor()]
    }

    #[inline(always)]
    fn multiply(left: &Self::Factor, right: &Self::Factor) -> Self {
        // SAFETY: this too is only inlined into a function that has the instructions.
        unsafe { multiply_pairs(left, right) }
    }

    #[inline(always)]
    fn square(&[real, imaginary]: &Self::Factor) -> Self {
        [
            real.plus(imaginary)
                .product(&real.minus(imaginary))
                .reduced(),
            real.plus(real).product(&imaginary).reduced(),
        ]
    }
}

/// Five copies of it would not fit the cache of decoded instructions.
#[inline(never)]
#[target_feature(enable = "avx2,fma")]
fn multiply_pairs([a, b]: &[Factor<Fq>; 2], [c, d]: &[Factor<Fq>; 2]) -> [Lanes<Fq>; 2] {
    let (real, imaginary) = (a.product(c), b.product(d));
    let mixed = a.plus(*b).product(&c.plus(*d));
    [
        real.minus(imaginary).reduced(),
        mixed.minus(real).minus(imaginary).reduced(),
    ]
}

/// As [`Batch::add_distinct`].
#[target_feature(enable = "avx2,fma")]
pub fn add_distinct<V: Coordinates>(batch: &mut Batch<V::Field>, ahead: &[usize]) -> bool {
    let groups = batch.groups::<LANES>();
    let mut ahead = Ahead::new(ahead, groups.len());
    let one = V::Field::ONE;
    let mut product = V::gather(|_| &one);
    let mut steps = Vec::with_capacity(groups.len());
    for group in &*groups {
        ahead.fetch_some();
        let (before, run) = (
            product.factor(),
            V::gather(|lane| &group[lane].right.x)
                .difference(V::gather(|lane| &group[lane].left.x)),
        );
        steps.push((before, run));
        product = V::multiply(&before, &run);
    }
    // Inverting four times each total makes `slope` half the true one. That makes up for the 2 in
    // its product with a run, and twice over for that in its square.
    let mut totals = (product.canonical().scatter()).map(|total| [total.doubled().doubled(); 2]);
    if !invert_all(&mut totals) {
        return false;
    }
    let mut remaining = V::gather(|lane| &totals[lane][1]).factor();
    // Each loop is short enough for its rounds to overlap in the processor.
    for (before, run) in steps.iter_mut().rev() {
        ahead.fetch_some();
        let next = V::multiply(&remaining, run).factor();
        *before = V::multiply(&remaining, before).factor();
        remaining = next;
    }
    for (group, (inverse, _)) in groups.iter().zip(&mut steps) {
        let rise = V::gather(|lane| &group[lane].right.y)
            .difference(V::gather(|lane| &group[lane].left.y));
        *inverse = V::multiply(inverse, &rise).factor();
    }
    for (group, (slope, run)) in groups.iter_mut().zip(&mut steps) {
        let (square, right_x) = (V::square(slope), V::gather(|lane| &group[lane].right.x));
        let x = square
            .add(square)
            .subtract(V::gather(|lane| &group[lane].left.x))
            .subtract(right_x)
            .canonical();
        *run = right_x.difference(x);
        for (sum, x) in group.iter_mut().zip(x.scatter()) {
            sum.left.x = x;
        }
    }
    for (group, (slope, run)) in groups.iter_mut().zip(&steps) {
        let y = V::multiply(slope, run)
            .subtract(V::gather(|lane| &group[lane].right.y))
            .canonical();
        for (sum, y) in group.iter_mut().zip(y.scatter()) {
            sum.left.y = y;
        }
    }
    true
}
