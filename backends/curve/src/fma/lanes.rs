//! Eight elements of one of BN254's prime fields, each in five signed limbs of 51 bits.
//!
//! Elements keep the library's Montgomery form, for 2^256, but a product is divided by 2^255. So its
//! caller makes up a factor of 2. Below, p is the modulus, and bounds are on magnitudes.

use std::marker::PhantomData;

use zkmbc_field::Prime;

use super::registers::*;

pub const LIMBS: usize = 5;
const MASK: i64 = (1 << 51) - 1;
const MIDDLE: i64 = 1 << 50;

/// Integers, whose limbs may be negative or too long.
#[derive(Clone, Copy)]
pub struct Lanes<F, const N: usize = LIMBS>([Integers; N], PhantomData<F>);

/// A sum of products that is not yet reduced.
pub type Wide<F> = Lanes<F, { 2 * LIMBS }>;

/// Floating-point limbs. To be multiplied, no two may have a product above 2^102.
#[derive(Clone, Copy)]
pub struct Factor<F>(Row, PhantomData<F>);

type Row = [Floats; LIMBS];

const fn split([a, b, c, d]: [u64; 4]) -> [i64; LIMBS] {
    [
        a as i64 & MASK,
        (a >> 51 | b << 13) as i64 & MASK,
        (b >> 38 | c << 26) as i64 & MASK,
        (c >> 25 | d << 39) as i64 & MASK,
        (d >> 12) as i64,
    ]
}

/// Of a limb of up to 2^51.
#[inline(always)]
fn to_float(limb: Integers) -> Floats {
    subtract_floats(from_bits(add(limb, bits(each_float(LOW)))), each_float(LOW))
}

/// A limb of up to 2^62 divided by 2^51, rounded down. AVX2 has no signed shift for it.
#[inline(always)]
fn carry(limb: Integers) -> Integers {
    subtract(right(add(limb, each(1 << 62)), 51), each(1 << 11))
}

/// A digit of up to 2^50, and the rest of the limb as a carry.
#[inline(always)]
fn digit(limb: Integers) -> (Floats, Integers) {
    const ZERO: f64 = (1u64 << 52) as f64;
    let limb = add(limb, each(MIDDLE + (1 << 62)));
    let raised = from_bits(or(and(limb, each(MASK)), bits(each_float(ZERO))));
    (
        subtract_floats(raised, each_float(ZERO + MIDDLE as f64)),
        subtract(right(limb, 51), each(1 << 11)),
    )
}

/// What cancels the constants of so many products in each column.
const fn cancelling<const N: usize>(products: &[i64]) -> [i64; N] {
    let (mut limbs, mut i) = ([0i64; N], 0);
    while i < products.len() {
        let at = N - 1 - products.len() + i;
        limbs[at] = limbs[at].wrapping_sub(products[i].wrapping_mul(LOW.to_bits() as i64));
        limbs[at + 1] = products[i].wrapping_mul(-(HIGH.to_bits() as i64));
        i += 1;
    }
    limbs
}

const fn row([a, b, c, d, e]: [i64; LIMBS]) -> Row {
    [
        each_float(a as f64),
        each_float(b as f64),
        each_float(c as f64),
        each_float(d as f64),
        each_float(e as f64),
    ]
}

/// Repeats a block for each index, since a loop this long would not always be unrolled.
macro_rules! unrolled {
    ($i:ident in $($index:literal)+, $body:block) => {
        $({ const $i: usize = $index; $body })+
    };
}

impl<F: Prime, const N: usize> Lanes<F, N> {
    #[inline(always)]
    pub fn constant(limbs: [i64; N]) -> Self {
        let mut lanes = [each(0); N];
        for i in 0..N {
            lanes[i] = each(limbs[i]);
        }
        Self(lanes, PhantomData)
    }

    #[inline(always)]
    pub fn plus(mut self, other: Self) -> Self {
        for i in 0..N {
            self.0[i] = add(self.0[i], other.0[i]);
        }
        self
    }

    #[inline(always)]
    pub fn minus(mut self, other: Self) -> Self {
        for i in 0..N {
            self.0[i] = subtract(self.0[i], other.0[i]);
        }
        self
    }

    #[inline(always)]
    fn add_product<const HALF: usize, const J: usize>(
        &mut self,
        at: usize,
        factor: Floats,
        row: &Row,
    ) {
        let (low, high) = (self.0[at + J][HALF], self.0[at + J + 1][HALF]);
        (self.0[at + J][HALF], self.0[at + J + 1][HALF]) =
            add_halves::<HALF, J, LIMBS>(low, high, factor, row);
    }

    #[inline(always)]
    fn add_row<const HALF: usize>(&mut self, at: usize, factor: Floats, row: &Row) {
        unrolled!(J in 0 1 2 3 4, { self.add_product::<HALF, J>(at, factor, row); });
    }

    /// The digits of the first four limbs. The fifth gets their carry.
    #[inline(always)]
    fn low_digits(&mut self) -> [Floats; LIMBS - 1] {
        let mut digits = [each_float(0.0); LIMBS - 1];
        unrolled!(I in 0 1 2 3, {
            let carry;
            (digits[I], carry) = digit(self.0[I]);
            self.0[I + 1] = add(self.0[I + 1], carry);
        });
        digits
    }

    /// One step of Montgomery's reduction on the top six limbs, which adds at most p/2. Those hold
    /// the constants of `ROWS` rows, this step's included. Constants leave a limb's digit as it is.
    #[inline(always)]
    fn top_shifted_down<const ROWS: i64>(mut self) -> Lanes<F> {
        let at = N - LIMBS - 1;
        let (digit, inverse) = (
            digit(self.0[at]).0,
            each_float((F::NEGATED_INVERSE as i64 & MASK) as f64),
        );
        let high = fused(digit, inverse, each_float(HIGH));
        let quotient = fused(digit, inverse, subtract_floats(each_float(HIGH), high));
        unrolled!(HALF in 0 1, { self.add_row::<HALF>(at, quotient, const { &row(Lanes::<F>::P) }); });
        let sum = self.plus(Self::constant(const { cancelling(&[ROWS; LIMBS]) }));
        let mut result = Lanes::constant([0; LIMBS]);
        result.0.copy_from_slice(&sum.0[at + 1..]);
        result.0[0] = add(result.0[0], carry(sum.0[at]));
        result
    }
}

impl<F: Prime> Lanes<F> {
    const P: [i64; LIMBS] = split(F::MODULUS);

    /// Each limb is from 0 to 2^51.
    #[inline(always)]
    pub fn load<'a>(element: impl Fn(usize) -> &'a F) -> Self {
        let [a, b, c, d] = to_columns(|lane| element(lane).words());
        let limbs = [
            and(a, each(MASK)),
            and(or(right(a, 51), left(b, 13)), each(MASK)),
            and(or(right(b, 38), left(c, 26)), each(MASK)),
            and(or(right(c, 25), left(d, 39)), each(MASK)),
            right(d, 12),
        ];
        Self(limbs, PhantomData)
    }

    /// It must be [canonical](Self::canonical).
    #[inline(always)]
    pub fn elements(self) -> [F; LANES] {
        let [a, b, c, d, e] = self.0;
        from_columns([
            or(a, left(b, 51)),
            or(right(b, 13), left(c, 38)),
            or(right(c, 26), left(d, 25)),
            or(right(d, 39), left(e, 12)),
        ])
        .map(F::from_words)
    }

    /// Takes off p times `self / p + offset / 2^52`, rounded down. The quotient is read from the top
    /// limb, and for a value below 64p it errs by less than 2^-21.
    #[inline(always)]
    fn remainder(mut self, offset: i64) -> Self {
        let reciprocal = const { ((1 << 78) / Self::P[4] as i128) as i64 };
        // With 64p more, nothing is negative.
        let top = right(add(self.0[4], each(64 * Self::P[4])), 26);
        let raised = right(
            add(multiply_low_32_bits(top, each(reciprocal)), each(offset)),
            52,
        );
        for i in 0..LIMBS {
            let low = multiply_low_32_bits(raised, each(Self::P[i] & 0xffff_ffff));
            let high = left(multiply_low_32_bits(raised, each(Self::P[i] >> 32)), 32);
            self.0[i] = subtract(add(self.0[i], each(64 * Self::P[i])), add(low, high));
        }
        self
    }

    /// From below 64p to hardly over p/2.
    #[inline(always)]
    pub fn centred(self) -> Self {
        self.remainder(1 << 51)
    }

    #[inline(always)]
    pub fn carried(mut self) -> Self {
        for i in 0..LIMBS - 1 {
            self.0[i + 1] = add(self.0[i + 1], carry(self.0[i]));
            self.0[i] = and(self.0[i], each(MASK));
        }
        self
    }

    #[inline(always)]
    fn plus_modulus_where(mut self, mask: Integers) -> Self {
        for i in 0..LIMBS {
            self.0[i] = add(self.0[i], and(mask, each(Self::P[i])));
        }
        self
    }

    /// From below 64p to what [`Self::load`] gives.
    #[inline(always)]
    pub fn canonical(self) -> Self {
        // The quotient is never too small, and too large for one value in a million.
        let rest = self.remainder(1 << 32).carried();
        if has_negative(rest.0[4]) {
            std::hint::cold_path();
            return rest
                .plus_modulus_where(greater(each(0), rest.0[4]))
                .carried();
        }
        rest
    }

    /// Of a value as loaded.
    #[cfg(feature = "prover")]
    #[inline(always)]
    pub fn halved(self) -> Self {
        let mut even = self.plus_modulus_where(subtract(each(0), and(self.0[0], each(1))));
        for i in 0..LIMBS {
            even.0[i] = right(even.0[i], 1);
            if i + 1 < LIMBS {
                even.0[i] = add(even.0[i], left(and(even.0[i + 1], each(1)), 50));
            }
        }
        even
    }

    /// Divided by 2^51 modulo p, which leaves hardly over p/2.
    #[cfg(feature = "prover")]
    #[inline(always)]
    pub fn shifted_down(self) -> Self {
        let [a, b, c, d, e] = self.0;
        Lanes([a, b, c, d, e, each(0)], PhantomData).top_shifted_down::<1>()
    }

    /// Of a value up to 2.6p. Its limbs are at most 2^50, and the top one 2^51.
    #[inline(always)]
    pub fn factor(mut self) -> Factor<F> {
        let [a, b, c, d] = self.low_digits();
        Factor([a, b, c, d, to_float(self.0[4])], PhantomData)
    }

    /// Of a value as loaded, or the difference of two. Its limbs are at most 2^51.
    #[inline(always)]
    pub fn factor_as_it_is(self) -> Factor<F> {
        let [a, b, c, d, e] = self.0;
        Factor(
            [
                to_float(a),
                to_float(b),
                to_float(c),
                to_float(d),
                to_float(e),
            ],
            PhantomData,
        )
    }
}

impl<F: Prime> Factor<F> {
    #[inline(always)]
    pub fn plus(mut self, other: Self) -> Self {
        for i in 0..LIMBS {
            self.0[i] = add_floats(self.0[i], other.0[i]);
        }
        self
    }

    #[inline(always)]
    pub fn minus(mut self, other: Self) -> Self {
        for i in 0..LIMBS {
            self.0[i] = subtract_floats(self.0[i], other.0[i]);
        }
        self
    }

    #[inline(always)]
    pub fn product(&self, other: &Self) -> Wide<F> {
        let mut wide = Wide::constant(const { cancelling(&[1, 2, 3, 4, 5, 4, 3, 2, 1]) });
        unrolled!(HALF in 0 1, {
            unrolled!(I in 0 1 2 3 4, { wide.add_row::<HALF>(I, self.0[I], &other.0); });
        });
        wide
    }

    /// Of a result of [`Lanes::factor`].
    #[inline(always)]
    pub fn square(&self) -> Wide<F> {
        let mut wide = Wide::constant(const { cancelling(&[1, 1, 2, 2, 3, 2, 2, 1, 1]) });
        let twice = self.plus(*self);
        unrolled!(HALF in 0 1, {
            unrolled!(I in 0 1 2 3 4, {
                wide.add_product::<HALF, I>(I, self.0[I], &self.0);
                unrolled!(J in 1 2 3 4, {
                    if I < J {
                        wide.add_product::<HALF, J>(I, twice.0[I], &self.0);
                    }
                });
            });
        });
        wide
    }

    /// The sum of each limb times its row, divided by 2^51.
    #[cfg(feature = "prover")]
    #[inline(always)]
    pub fn combine(&self, rows: &[Self; LIMBS]) -> Lanes<F> {
        let mut sum = Lanes::<F, { LIMBS + 1 }>::constant([0; _]);
        unrolled!(HALF in 0 1, {
            unrolled!(I in 0 1 2 3 4, { sum.add_row::<HALF>(0, self.0[I], &rows[I].0); });
        });
        sum.top_shifted_down::<6>()
    }
}

impl<F: Prime> Wide<F> {
    /// 2^-204, 2^-153, 2^-102 and 2^-51 modulo p, each nearest to zero. Together they are 1.02p.
    const WEIGHTS: &[Row; LIMBS - 1] = &{
        let (p, mut power) = (Lanes::<F>::P, [1, 0, 0, 0, 0]);
        let mut weights = [[0; LIMBS]; LIMBS - 1];
        let mut at = LIMBS - 1;
        while at > 0 {
            at -= 1;
            // A step of Montgomery's reduction, with a signed quotient.
            let quotient =
                ((power[0] as i64).wrapping_mul(F::NEGATED_INVERSE as i64) << 13 >> 13) as i128;
            let (mut sum, mut i) = ((power[0] + quotient * p[0] as i128) >> 51, 1);
            while i < LIMBS {
                sum += power[i] + quotient * p[i] as i128;
                power[i - 1] = sum & MASK as i128;
                weights[at][i - 1] = power[i - 1] as i64;
                (sum, i) = (sum >> 51, i + 1);
            }
            (power[4], weights[at][4]) = (sum, sum as i64);
        }
        [
            row(weights[0]),
            row(weights[1]),
            row(weights[2]),
            row(weights[3]),
        ]
    };

    /// Divides by 2^255, which is 2.64p. So the product of xp and yp gives at most (0.38xy + 1.01)p.
    ///
    /// The four low digits are multiplied by their weights side by side, where the usual steps would
    /// each wait for the last.
    #[inline(always)]
    pub fn reduced(mut self) -> Lanes<F> {
        let digits = self.low_digits();
        unrolled!(HALF in 0 1, {
            unrolled!(I in 0 1 2 3, { self.add_row::<HALF>(LIMBS - 1, digits[I], &Self::WEIGHTS[I]); });
        });
        self.top_shifted_down::<5>()
    }
}
