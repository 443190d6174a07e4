use std::fmt;
use std::sync::Arc;

use zkmbc_r1cs::scalar::MODULUS_DECIMAL;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    /// 1 to 64 bits, so that a value is one machine word.
    BitVector(u32),
    /// BN254's scalar field.
    Field,
    Tuple(Arc<[Sort]>),
    /// Indexed by bit-vectors of `key_width` bits.
    Array {
        key_width: u32,
        element: Arc<Sort>,
        length: usize,
    },
}

impl Sort {
    pub const BYTE: Self = Self::BitVector(8);
    pub const MAX_WIDTH: u32 = 64;

    /// The width of a bit-vector.
    pub fn width(&self) -> Option<u32> {
        match self {
            Self::BitVector(width) => Some(*width),
            _ => None,
        }
    }

    /// Whether a value is a single boolean, word or field element.
    pub fn is_scalar(&self) -> bool {
        match self {
            Self::Bool | Self::Field => true,
            Self::BitVector(width) => (1..=Self::MAX_WIDTH).contains(width),
            Self::Tuple(_) | Self::Array { .. } => false,
        }
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => write!(f, "bool"),
            Self::BitVector(width) => write!(f, "(bv {width})"),
            Self::Field => write!(f, "(mod {MODULUS_DECIMAL})"),
            Self::Tuple(sorts) => {
                write!(f, "(tuple")?;
                sorts.iter().try_for_each(|sort| write!(f, " {sort}"))?;
                write!(f, ")")
            }
            Self::Array {
                key_width,
                element,
                length,
            } => write!(f, "(array (bv {key_width}) {element} {length})"),
        }
    }
}
