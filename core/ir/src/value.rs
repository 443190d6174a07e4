use std::sync::Arc;

use ff::Field;
use zkmbc_r1cs::{Datum, Scalar};

use crate::Sort;

/// The word with its low `width` bits set.
pub fn mask(width: u32) -> u64 {
    u64::MAX.checked_shr(64 - width).unwrap_or(0)
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Bool(bool),
    BitVector {
        width: u32,
        value: u64,
    },
    Field(Scalar),
    /// The elements of a tuple or an array.
    Aggregate(Arc<[Value]>),
}

impl Value {
    /// Keeps the low `width` bits of `value`.
    pub fn bit_vector(width: u32, value: u64) -> Self {
        let value = value & mask(width);
        Self::BitVector { width, value }
    }

    /// A boolean or a bit-vector as a word. Panics on other values.
    pub fn word(&self) -> u64 {
        match self {
            Self::Bool(value) => u64::from(*value),
            Self::BitVector { value, .. } => *value,
            _ => panic!("not a word"),
        }
    }

    /// A boolean, a bit-vector or a field element as a field element.
    pub fn element(&self) -> Scalar {
        match self {
            Self::Field(element) => *element,
            word => Scalar::from(word.word()),
        }
    }

    /// Panics on aggregates.
    pub fn datum(&self) -> Datum {
        match self {
            Self::Field(element) => Datum::Field(*element),
            word => Datum::Word(word.word()),
        }
    }

    /// Reads a datum at a scalar sort. A word loses the bits that do not fit.
    pub(crate) fn from_datum(sort: &Sort, datum: Datum) -> Self {
        match (sort, datum) {
            (Sort::Bool, Datum::Word(word)) => Self::Bool(word & 1 == 1),
            (Sort::BitVector(width), Datum::Word(word)) => Self::bit_vector(*width, word),
            (Sort::Field, Datum::Field(element)) => Self::Field(element),
            _ => panic!("a value of the wrong kind for {sort}"),
        }
    }

    pub(crate) fn zero(sort: &Sort) -> Option<Self> {
        match sort {
            Sort::Bool => Some(Self::Bool(false)),
            Sort::BitVector(width) => Some(Self::bit_vector(*width, 0)),
            Sort::Field => Some(Self::Field(Scalar::ZERO)),
            Sort::Tuple(_) | Sort::Array { .. } => None,
        }
    }

    pub(crate) fn scalar_sort(&self) -> Option<Sort> {
        match self {
            Self::Bool(_) => Some(Sort::Bool),
            Self::BitVector { width, .. } => Some(Sort::BitVector(*width)),
            Self::Field(_) => Some(Sort::Field),
            Self::Aggregate(_) => None,
        }
    }
}
