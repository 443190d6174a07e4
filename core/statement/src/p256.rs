//! P-256 as the baseline opening computes in it: tables of multiples, and advice for each addition.
//!
//! The secret is read as 128 digits `d[i]` of 2 bits, and stands for the sum of `(d[i] + 2) * 4^i`.
//! Each term is then larger than all before it together, so no addition meets equal or opposite
//! points until the sum can pass the group's order.

use std::sync::LazyLock;

use num_bigint::{BigInt, Sign};
use p256::elliptic_curve::PrimeField;
use p256::elliptic_curve::sec1::ToEncodedPoint;
use p256::{ProjectivePoint, PublicKey, Scalar};
use zeroize::Zeroizing;

/// The field's modulus (SEC 2, section 2.4.2), least significant limb first.
pub const MODULUS: Limbs = [u64::MAX, 0xffff_ffff, 0, 0xffff_ffff_0000_0001];
pub const DIGITS: usize = 128;
/// Digits in a window of the generator, whose tables are constants, and of the server's share.
pub const GENERATOR_WINDOW: usize = 4;
pub const SHARE_WINDOW: usize = 1;
/// The last additions of each sum, which must show that their points differ.
pub const CHECKED_ADDITIONS: usize = 2;
/// A quotient is shown with this added to its top, which keeps it above zero and below 2^258.
pub const QUOTIENT_LIFT: u64 = 2;

pub type Limbs = [u64; 4];
/// The affine coordinates `x` and `y`.
pub type Coordinates = [Limbs; 2];

static PRIME: LazyLock<BigInt> = LazyLock::new(|| number(&MODULUS));
static GENERATOR_WINDOWS: LazyLock<Vec<Vec<Coordinates>>> =
    LazyLock::new(|| windows(Point(ProjectivePoint::GENERATOR), GENERATOR_WINDOW));

/// A point other than the identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point(ProjectivePoint);

impl Point {
    /// A key share (RFC 8446, section 4.2.8.2): uncompressed, and on the curve.
    pub fn from_share(share: &[u8]) -> Option<Self> {
        let key = PublicKey::from_sec1_bytes(share)
            .ok()
            .filter(|_| share.first() == Some(&4))?;
        Some(Self(key.to_projective()))
    }

    pub fn coordinates(self) -> Coordinates {
        let encoded = self.0.to_affine().to_encoded_point(false);
        let (words, _) = encoded.as_bytes()[1..].as_chunks();
        [3, 7].map(|last| std::array::from_fn(|limb| u64::from_be_bytes(words[last - limb])))
    }
}

/// For each window of so many digits, the multiple of `base` that each of its values stands for.
pub fn windows(Point(mut base): Point, digits: usize) -> Vec<Vec<Coordinates>> {
    let (size, offset) = (1 << (2 * digits), ((1 << (2 * digits)) - 1) / 3 * 2);
    let table = |_| {
        let multiples: Vec<_> =
            std::iter::successors(Some(ProjectivePoint::IDENTITY), |sum| Some(sum + &base))
                .take(offset + size)
                .collect();
        base = multiples[size];
        multiples[offset..]
            .iter()
            .map(|&it| Point(it).coordinates())
            .collect()
    };
    (0..DIGITS / digits).map(table).collect()
}

pub fn generator_windows() -> &'static [Vec<Coordinates>] {
    &GENERATOR_WINDOWS
}

/// `None` unless the big-endian secret is below the group's order.
pub(crate) fn digits(secret: &[u8; 32]) -> Option<Zeroizing<Vec<u64>>> {
    let secret = Scalar::from_repr((*secret).into()).into_option()?;
    let offset = (0..DIGITS).fold(Scalar::ZERO, |sum, _| {
        sum.double().double() + Scalar::from(2u64)
    });
    let bytes = (secret - offset).to_repr();
    let digit = |index: usize| u64::from(bytes[31 - index / 4] >> (2 * (index % 4)) & 3);
    Some(Zeroizing::new((0..DIGITS).map(digit).collect()))
}

/// What the circuit cannot compute, and checks, in the order in which it asks.
#[derive(Default)]
pub struct Advice {
    pub limbs: Zeroizing<Vec<u64>>,
    pub quotient_tops: Zeroizing<Vec<u64>>,
}

impl Advice {
    /// Adds up one entry of each window. `None` if two points are equal or opposite.
    pub fn multiply(&mut self, windows: &[Vec<Coordinates>], digits: &[u64]) -> Option<()> {
        let entry = |(table, digits): (&Vec<Coordinates>, &[u64])| {
            table[digits
                .iter()
                .rev()
                .fold(0, |value, digit| value << 2 | digit) as usize]
                .map(|it| number(&it))
        };
        let mut terms = windows
            .iter()
            .zip(digits.chunks(digits.len() / windows.len()))
            .map(entry);
        let mut sum = terms.next()?;
        while let Some(term) = terms.next() {
            sum = self.add(sum, term, terms.len() < CHECKED_ADDITIONS)?;
        }
        Some(())
    }

    fn add(
        &mut self,
        [x1, y1]: [BigInt; 2],
        [x2, y2]: [BigInt; 2],
        is_checked: bool,
    ) -> Option<[BigInt; 2]> {
        let run = &x2 - &x1;
        let inverse = reduced(&run).modinv(&PRIME)?;
        if is_checked {
            self.element(&inverse);
            self.quotient(&inverse * &run - 1);
        }
        let slope = self.element(&((&y2 - &y1) * inverse));
        let x3 = self.element(&(&slope * &slope - &x1 - &x2));
        let y3 = self.element(&(&slope * (&x1 - &x3) - &y1));
        self.quotient(&slope * run - (y2 - &y1));
        self.quotient(&slope * &slope - &x1 - x2 - &x3);
        self.quotient(slope * (x1 - &x3) - y1 - &y3);
        Some([x3, y3])
    }

    fn element(&mut self, value: &BigInt) -> BigInt {
        let value = reduced(value);
        self.limbs.extend(words(&value).take(4));
        value
    }

    fn quotient(&mut self, multiple: BigInt) {
        let lifted = multiple / &*PRIME + (BigInt::from(QUOTIENT_LIFT) << 256);
        self.limbs.extend(words(&lifted).take(4));
        self.quotient_tops.extend(words(&lifted).nth(4));
    }
}

fn number(limbs: &Limbs) -> BigInt {
    BigInt::from_bytes_le(Sign::Plus, limbs.map(u64::to_le_bytes).as_flattened())
}

fn words(value: &BigInt) -> impl Iterator<Item = u64> {
    value.iter_u64_digits().chain(std::iter::repeat(0))
}

fn reduced(value: &BigInt) -> BigInt {
    (value % &*PRIME + &*PRIME) % &*PRIME
}
