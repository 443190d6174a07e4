//! P-256 as the baseline opening computes in it: tables of multiples, and advice for each addition.
//!
//! The secret is read as 128 digits `d[i]` of 2 bits, and stands for the sum of `(d[i] + 2) * 4^i`.
//! Each term is then larger than all before it together, so no addition meets equal or opposite
//! points until the sum can pass the group's order.

use std::sync::LazyLock;

use ff::{Field, PrimeField};
use halo2curves::CurveAffine;
use halo2curves::group::{Curve, Group};
use halo2curves::secp256r1::{Fp, Fq, Secp256r1, Secp256r1Affine};
use num_bigint::{BigInt, Sign};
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
    LazyLock::new(|| windows(Point::generator(), GENERATOR_WINDOW));

/// A point other than the identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point(Secp256r1);

impl Point {
    /// A key share (RFC 8446, section 4.2.8.2): uncompressed, and on the curve.
    pub fn from_share(share: &[u8]) -> Option<Self> {
        let ([x, y], []) = share.strip_prefix(&[4])?.as_chunks() else {
            return None;
        };
        let point = Secp256r1Affine::from_xy(element::<Fp>(x)?, element(y)?).into_option()?;
        // The library reads two zeros as the identity.
        let point = Secp256r1::from(point);
        (!bool::from(point.is_identity())).then_some(Self(point))
    }

    pub fn coordinates(self) -> Coordinates {
        let affine = self.0.to_affine();
        [affine.x, affine.y].map(|coordinate| {
            let bytes = coordinate.to_repr();
            let (words, _) = bytes.as_ref().as_chunks();
            std::array::from_fn(|limb| u64::from_le_bytes(words[limb]))
        })
    }

    pub(crate) fn generator() -> Self {
        Self(Secp256r1::generator())
    }

    /// `None` unless the big-endian secret is above zero and below the group's order.
    pub(crate) fn times(self, secret: &[u8; 32]) -> Option<Self> {
        let secret = element::<Fq>(secret).filter(|it| !bool::from(it.is_zero()))?;
        Some(Self(self.0 * secret))
    }
}

/// Reads a big-endian number below the modulus.
fn element<F: PrimeField>(bytes: &[u8; 32]) -> Option<F> {
    let mut repr = F::Repr::default();
    repr.as_mut().copy_from_slice(bytes);
    repr.as_mut().reverse();
    F::from_repr(repr).into_option()
}

/// For each window of so many digits, the multiple of `base` that each of its values stands for.
pub fn windows(Point(mut base): Point, digits: usize) -> Vec<Vec<Coordinates>> {
    let (size, offset) = (1 << (2 * digits), ((1 << (2 * digits)) - 1) / 3 * 2);
    let table = |_| {
        let multiples: Vec<_> =
            std::iter::successors(Some(Secp256r1::identity()), |sum| Some(sum + base))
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
    let secret = element::<Fq>(secret)?;
    let offset = (0..DIGITS).fold(Fq::ZERO, |sum, _| sum.double().double() + Fq::from(2));
    let bytes = (secret - offset).to_repr();
    let digit = |index: usize| u64::from(bytes.as_ref()[index / 4] >> (2 * (index % 4)) & 3);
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

#[cfg(test)]
mod tests {
    use p256::elliptic_curve::sec1::ToEncodedPoint;
    use sha2::{Digest, Sha256};

    use super::*;

    fn rustcrypto_share(secret: &[u8; 32], is_compressed: bool) -> Vec<u8> {
        let key = p256::SecretKey::from_slice(secret).unwrap().public_key();
        key.to_encoded_point(is_compressed).as_bytes().into()
    }

    #[test]
    fn multiples_and_their_coordinates_are_those_of_rustcrypto() {
        for seed in 0..20 {
            let secret = Sha256::digest([seed]).into();
            let share = rustcrypto_share(&secret, false);
            let point = Point::generator().times(&secret).unwrap();
            assert_eq!(Point::from_share(&share), Some(point));
            let expected = [1, 33].map(|at| BigInt::from_bytes_be(Sign::Plus, &share[at..][..32]));
            assert_eq!(point.coordinates().map(|it| number(&it)), expected);
        }
    }

    #[test]
    fn a_share_has_one_spelling_and_is_on_the_curve() {
        let share = rustcrypto_share(&[7; 32], false);
        let changed = |at: usize, byte: u8| [&share[..at], &[byte], &share[at + 1..]].concat();
        // The curve has a point with x = 0, which the modulus spells a second time.
        let zero_x = p256::PublicKey::from_sec1_bytes(&[&[2][..], &[0; 32]].concat()).unwrap();
        let zero_x = zero_x.to_encoded_point(false);
        assert!(Point::from_share(zero_x.as_bytes()).is_some());
        for bad in [
            [&[4], &PRIME.to_bytes_be().1[..], zero_x.y().unwrap()].concat(),
            [&[4][..], &[0; 64]].concat(),
            rustcrypto_share(&[7; 32], true),
            changed(0, 6),
            changed(64, share[64] ^ 1),
            [&share[..], &[0]].concat(),
            share[..64].into(),
        ] {
            assert_eq!(Point::from_share(&bad), None, "{bad:?}");
        }
    }
}
