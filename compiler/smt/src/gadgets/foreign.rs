//! The carries and ranges of arithmetic modulo P-256's prime.
//!
//! Together they say that nothing wraps around the circuit's field, so that a congruence which the
//! columns show holds between integers.

use ff::Field;
use zkmbc_gadgets::foreign::{self, CARRY_BITS, Element, Quotient};
use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_r1cs::Scalar;
use zkmbc_r1cs::scalar::power_of_two;

use super::{every, is, number, same, words};
use crate::contract::{Contract, Gadget};
use crate::formula::Strategy;

/// SEC 2, section 2.4.2, most significant word first.
const PRIME: [u64; 4] = [0xffff_ffff_0000_0001, 0, 0x0000_0000_ffff_ffff, u64::MAX];
const COLUMN_BITS: u32 = 132;

pub(super) fn gadgets() -> Vec<Gadget> {
    vec![
        Gadget::new("p256/carry", "p256", carry)
            .only_sound()
            .mutating(|guard| guard.contains("columns")),
        Gadget::new("p256/range of a carry", "p256", carry_range)
            .mutating(|guard| guard.contains("range")),
        Gadget::new("p256/range of the columns", "p256", columns),
        Gadget::new("p256/reduced element", "p256", reduced)
            .also_in("key exchange")
            .solved_by(Strategy::Bits),
    ]
}

/// The number with these bit-vectors as its digits, least significant first.
fn integer(b: &Builder, digits: &[Term]) -> Term {
    let shift_in = |high, &digit: &Term| {
        b.field_add(
            b.field_mul(high, b.field(power_of_two(b.width(digit)))),
            b.to_field(digit),
        )
    };
    digits.iter().rev().fold(b.field(Scalar::ZERO), shift_in)
}

/// Any integer from -2^70 up to 2^70, and its digits once that is added.
fn any_carry(b: &Builder, name: &str) -> (Term, [Term; 2]) {
    let digits = [
        number(b, name, 64),
        number(b, &format!("top of the {name}"), CARRY_BITS + 1 - 64),
    ];
    (
        b.field_sub(integer(b, &digits), b.field(power_of_two(CARRY_BITS))),
        digits,
    )
}

/// For every integer below 2^198 in magnitude: it is a multiple of 2^128, and a carry in range is its quotient.
fn carry(b: &Builder) -> Contract {
    let (low, (quotient, digits)) = (words::<2>(b, "low", 64), any_carry(b, "quotient"));
    let (carry, chosen) = any_carry(b, "carry");
    foreign::assert_carry(
        b,
        carry,
        b.field_add(
            integer(b, &low),
            b.field_mul(quotient, b.field(power_of_two(128))),
        ),
    );
    Contract {
        given: Vec::new(),
        accepts: every(b, low.map(|word| is(b, word, 0))),
        agrees: same(b, &chosen, &digits),
    }
}

/// Of all field elements, only those integers pass as a carry.
fn carry_range(b: &Builder) -> Contract {
    let lifted = b.private("lifted carry", Sort::Field, 1)[0];
    let carry = b.field_sub(lifted, b.field(power_of_two(70)));
    foreign::assert_carry(b, carry, b.field_mul(carry, b.field(power_of_two(128))));
    Contract {
        given: Vec::new(),
        accepts: b.fits_in_bits(lifted, 71),
        agrees: b.bool(true),
    }
}

/// A product of two limbs is any integer below 2^128 in magnitude, and a term's limb any below 2^64.
fn columns(b: &Builder) -> Contract {
    let signed = |name: String, count: usize| {
        let (digits, sign) = (
            b.private(&name, Sort::BitVector(64), count),
            number(b, &format!("sign of {name}"), 1),
        );
        b.field_sub(
            integer(b, &digits),
            b.field_mul(b.to_field(sign), b.field(power_of_two(64 * count as u32))),
        )
    };
    let products =
        [0, 1, 2, 3].map(|i| [0, 1, 2, 3].map(|j| signed(format!("product {i} {j}"), 2)));
    let terms =
        [0, 1, 2].map(|i| Element([0, 1, 2, 3].map(|j| signed(format!("term {i} {j}"), 1))));
    let quotient = Quotient {
        limbs: Element::from_words(b, words(b, "quotient", 64)),
        top: number(b, "top", 2),
    };
    let is_small = |column| {
        b.fits_in_bits(
            b.field_add(column, b.field(power_of_two(COLUMN_BITS))),
            COLUMN_BITS + 1,
        )
    };
    Contract::property(
        b,
        every(
            b,
            foreign::columns(b, products, &terms, quotient).map(is_small),
        ),
    )
}

fn reduced(b: &Builder) -> Contract {
    let limbs = words(b, "limbs", 64);
    Element::from_words(b, limbs).assert_reduced(b);
    let is_less = limbs.into_iter().zip(PRIME.into_iter().rev()).fold(
        b.bool(false),
        |below, (limb, word)| {
            b.ite(
                b.eq(limb, b.bv(64, word)),
                below,
                b.ult(limb, b.bv(64, word)),
            )
        },
    );
    Contract {
        given: Vec::new(),
        accepts: is_less,
        agrees: b.bool(true),
    }
}
