//! Operators on booleans, bit-vectors and field elements.

use zkmbc_r1cs::Scalar;

use crate::{Builder, Op, Table, Term, Value};

/// Defines a method for each operator that takes just its operands.
macro_rules! operators {
    ($($(#[$doc:meta])* $method:ident($($operand:ident),+) = $op:ident;)+) => {
        impl Builder {
            $($(#[$doc])*
            #[track_caller]
            pub fn $method(&self, $($operand: Term),+) -> Term {
                self.make(Op::$op, &[$($operand),+])
            })+
        }
    };
}

operators! {
    not(a) = Not;
    and(a, b) = And;
    or(a, b) = Or;
    xor(a, b) = Xor;
    bv_not(a) = BvNot;
    bv_and(a, b) = BvAnd;
    bv_or(a, b) = BvOr;
    bv_xor(a, b) = BvXor;
    add(a, b) = BvAdd;
    sub(a, b) = BvSub;
    /// Outside hints, one factor must be a constant.
    mul(a, b) = BvMul;
    ult(a, b) = BvUlt;
    /// A bit-vector of one bit.
    from_bool(a) = BoolToBv;
    /// A bit-vector's unsigned value.
    to_field(a) = BvToField;
    field_add(a, b) = FieldAdd;
    field_mul(a, b) = FieldMul;
    field_neg(a) = FieldNeg;
}

impl Builder {
    pub fn bool(&self, value: bool) -> Term {
        self.make(Op::Constant(Value::Bool(value)), &[])
    }

    #[track_caller]
    pub fn bv(&self, width: u32, value: u64) -> Term {
        assert!(value <= crate::mask(width), "{value} has over {width} bits");
        self.make(Op::Constant(Value::BitVector { width, value }), &[])
    }

    pub fn byte(&self, value: u8) -> Term {
        self.bv(8, value.into())
    }

    pub fn field(&self, value: Scalar) -> Term {
        self.make(Op::Constant(Value::Field(value)), &[])
    }

    #[track_caller]
    pub fn all(&self, conditions: &[Term]) -> Term {
        self.make(Op::And, conditions)
    }

    #[track_caller]
    pub fn any(&self, conditions: &[Term]) -> Term {
        self.make(Op::Or, conditions)
    }

    #[track_caller]
    pub fn implies(&self, premise: Term, conclusion: Term) -> Term {
        self.or(self.not(premise), conclusion)
    }

    /// The sum of one or more bit-vectors of one width, modulo 2^width.
    #[track_caller]
    pub fn sum(&self, words: &[Term]) -> Term {
        self.make(Op::BvAdd, words)
    }

    #[track_caller]
    pub fn ule(&self, a: Term, b: Term) -> Term {
        self.not(self.ult(b, a))
    }

    /// Bits `high` down to `low`, both included.
    #[track_caller]
    pub fn extract(&self, word: Term, high: u32, low: u32) -> Term {
        self.make(Op::Extract { high, low }, &[word])
    }

    /// The first part is the most significant.
    #[track_caller]
    pub fn concat(&self, parts: &[Term]) -> Term {
        self.make(Op::Concat, parts)
    }

    /// Widens to `width` bits in all.
    #[track_caller]
    pub fn zext(&self, word: Term, width: u32) -> Term {
        match width.checked_sub(self.width(word)).expect("a wider result") {
            0 => word,
            extra => self.concat(&[self.bv(extra, 0), word]),
        }
    }

    #[track_caller]
    pub fn bit(&self, word: Term, index: u32) -> Term {
        self.make(Op::Bit(index), &[word])
    }

    #[track_caller]
    pub fn rotr(&self, word: Term, by: u32) -> Term {
        let width = self.width(word);
        match by % width {
            0 => word,
            by => self.concat(&[
                self.extract(word, by - 1, 0),
                self.extract(word, width - 1, by),
            ]),
        }
    }

    #[track_caller]
    pub fn rotl(&self, word: Term, by: u32) -> Term {
        let width = self.width(word);
        self.rotr(word, width - by % width)
    }

    #[track_caller]
    pub fn shr(&self, word: Term, by: u32) -> Term {
        match self.width(word) {
            width if by >= width => self.bv(width, 0),
            width => self.zext(self.extract(word, width - 1, by), width),
        }
    }

    #[track_caller]
    pub fn shl(&self, word: Term, by: u32) -> Term {
        match self.width(word) {
            width if by >= width => self.bv(width, 0),
            _ if by == 0 => word,
            width => self.concat(&[self.extract(word, width - 1 - by, 0), self.bv(by, 0)]),
        }
    }

    /// `values[index]` as `width` bits, or 0 past the end of `values`.
    #[track_caller]
    pub fn table(&self, values: &[u64], width: u32, index: Term) -> Term {
        let length = 1 << self.width(index).min(Table::MAX_INDEX_WIDTH);
        assert!(values.len() <= length, "the index is too narrow");
        let padded = values.iter().copied().chain(std::iter::repeat(0));
        let values = padded.take(length).collect();
        self.make(Op::Table(Table { width, values }), &[index])
    }

    #[track_caller]
    pub fn field_sum(&self, elements: &[Term]) -> Term {
        match elements {
            [] => self.field(Scalar::from(0)),
            _ => self.make(Op::FieldAdd, elements),
        }
    }

    #[track_caller]
    pub fn field_sub(&self, a: Term, b: Term) -> Term {
        self.field_add(a, self.field_neg(b))
    }

    /// Whether `element` is below 2^`bits`. Only for asserting as it stands, or for hints.
    #[track_caller]
    pub fn fits_in_bits(&self, element: Term, bits: u32) -> Term {
        self.make(Op::FitsInBits(bits), &[element])
    }

    /// Whether 16 bytes are the entry at `index` in a set's public table. Only for asserting as it stands.
    #[track_caller]
    pub fn is_entry(&self, set: usize, index: Term, bytes: &[Term]) -> Term {
        let (high, low) = bytes.split_at(8);
        self.make(
            Op::IsEntry(set as u32),
            &[index, self.concat(high), self.concat(low)],
        )
    }

    /// The low `width` bits of `element`. Only for hints.
    #[track_caller]
    pub fn from_field(&self, element: Term, width: u32) -> Term {
        self.make(Op::FieldToBv(width), &[element])
    }
}
