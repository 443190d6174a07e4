//! CirC's text format for computations, both ways.
//!
//! CirC knows only variables, so names carry the rest: `NAME.I` is value I of an
//! input, `hint:NAME.I` a hint, and `answer:SET:N.I` an answer of the Nth lookup,
//! whose query is precomputed as `query:SET:N.I`. Stages, lines and guards are
//! written as comments, and are not read back.

mod parse;
mod print;
mod syntax;
mod terms;

pub use parse::parse;
pub use print::print;

use crate::Op;

/// The operators that CirC spells as one word.
const PLAIN_OPERATORS: [(&str, Op); 20] = [
    ("not", Op::Not),
    ("and", Op::And),
    ("or", Op::Or),
    ("xor", Op::Xor),
    ("ite", Op::Ite),
    ("=", Op::Eq),
    ("bvnot", Op::BvNot),
    ("bvand", Op::BvAnd),
    ("bvor", Op::BvOr),
    ("bvxor", Op::BvXor),
    ("bvadd", Op::BvAdd),
    ("bvsub", Op::BvSub),
    ("bvmul", Op::BvMul),
    ("bvult", Op::BvUlt),
    ("concat", Op::Concat),
    ("bool2bv", Op::BoolToBv),
    ("+", Op::FieldAdd),
    ("*", Op::FieldMul),
    ("-", Op::FieldNeg),
    ("tuple", Op::Tuple),
];

pub(crate) fn operator_name(op: &Op) -> String {
    match op {
        Op::Extract { high, low } => format!("(extract {high} {low})"),
        Op::Bit(index) => format!("(bit {index})"),
        Op::BvToField => format!("(bv2pf {})", zkmbc_r1cs::scalar::MODULUS_DECIMAL),
        Op::FieldToBv(width) => format!("(pf2bv {width})"),
        Op::FitsInBits(bits) => format!("(pf_fits_in_bits {bits})"),
        Op::Table(_) => "select".to_owned(),
        _ => match PLAIN_OPERATORS.iter().find(|(_, plain)| plain == op) {
            Some((name, _)) => (*name).to_owned(),
            None => format!("{op:?}"),
        },
    }
}
