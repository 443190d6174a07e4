//! Grumpkin, `y² = x³ − 17` over the circuits' own field, with the values that a circuit is told.

use std::sync::LazyLock;

use ff::{Field, PrimeField};
use halo2curves::grumpkin::{Fr as Exponent, G1Affine};
use zkmbc_r1cs::Scalar;

/// Signed binary digits in a blinding factor, after a leading 2. With so few, no partial sum
/// comes near the group's order, and the chord formula has no exception.
pub const DIGITS: usize = 251;
/// The values that hashing to the curve takes.
pub const MAP_VALUES: usize = 4;
/// The slopes that one multiplication takes.
pub const SLOPES: usize = 1 + 2 * DIGITS;
pub const NON_SQUARE: Scalar = Scalar::MULTIPLICATIVE_GENERATOR;
pub const MINUS_B: Scalar = Scalar::from_raw([17, 0, 0, 0]);

/// `c1` to `c4` of the Shallue–van de Woestijne map with Z = 1 (RFC 9380, appendix F.1).
pub static MAP: LazyLock<[Scalar; 4]> = LazyLock::new(|| {
    let (g, three) = (square_of_y(Scalar::ONE), Scalar::from(3));
    let root = (-g * three).sqrt().expect("the map is defined for Z = 1");
    [
        g,
        -Scalar::TWO_INV,
        root,
        quotient(-g.double().double(), three),
    ]
});

fn square_of_y(x: Scalar) -> Scalar {
    x.square() * x - MINUS_B
}

fn quotient(above: Scalar, below: Scalar) -> Scalar {
    above * below.invert().unwrap_or(Scalar::ZERO)
}

/// The point whose x is the first of three candidates to lie on the curve. It does the same work for every `u`.
pub fn map(u: Scalar) -> (G1Affine, [Scalar; MAP_VALUES]) {
    let [c1, c2, c3, c4] = *MAP;
    let (minus, plus) = (Scalar::ONE - u.square() * c1, Scalar::ONE + u.square() * c1);
    let inverse = quotient(Scalar::ONE, minus * plus);
    let offset = u * minus * inverse * c3;
    let candidates = [
        c2 - offset,
        c2 + offset,
        Scalar::ONE + (plus.square() * inverse).square() * c4,
    ];
    let roots = candidates.map(|x| {
        let [own, other] = [Scalar::ONE, NON_SQUARE].map(|factor| (square_of_y(x) * factor).sqrt());
        (
            bool::from(own.is_some()),
            own.unwrap_or(other.unwrap_or(Scalar::ZERO)),
        )
    });
    let first = roots.iter().position(|it| it.0).unwrap_or(2);
    let point = G1Affine {
        x: candidates[first],
        y: roots[first].1,
    };
    (point, [inverse, roots[0].1, roots[1].1, point.y])
}

pub(super) fn exponent(digits: &[bool]) -> Exponent {
    let sign = |digit| if digit { Exponent::ONE } else { -Exponent::ONE };
    digits
        .iter()
        .fold(Exponent::from(2), |sum, &digit| sum.double() + sign(digit))
}

/// The tangent at `base`, and for each digit the two chords of `(sum ± base) + sum`.
pub fn slopes(base: &G1Affine, digits: &[bool]) -> Vec<Scalar> {
    let tangent = quotient(base.x.square() * Scalar::from(3), base.y.double());
    let mut x = tangent.square() - base.x.double();
    let (mut y, mut all) = (tangent * (base.x - x) - base.y, vec![tangent]);
    for &digit in digits {
        let first = quotient(y - if digit { base.y } else { -base.y }, x - base.x);
        let middle = first.square() - x - base.x;
        let second = quotient(y.double(), x - middle) - first;
        let next = second.square() - x - middle;
        (x, y) = (next, second * (x - next) - y);
        all.extend([first, second]);
    }
    all
}
