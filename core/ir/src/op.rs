//! Operators, and the sorts that they take and give.

use std::sync::Arc;

use crate::{Sort, Value, mask};

/// A constant array with an entry for every index.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Table {
    pub width: u32,
    pub values: Arc<[u64]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(Value),
    /// Value `index` of the interface's input `input`.
    Input {
        input: u32,
        index: u32,
    },
    /// Any value of the operand's sort. An honest prover takes the operand's value.
    Hint {
        name: Arc<str>,
        index: u32,
    },
    /// A tuple of any field elements, or of any bytes if the operands are bytes. An honest prover
    /// asks the oracle, with the operands.
    Lookup {
        set: u32,
        answers: u32,
        serial: u32,
    },
    /// One element of a lookup's result.
    Answer(u32),
    /// Whether this set's public table has, at the first operand, the other two: 64 bits each,
    /// the high ones first.
    IsEntry(u32),

    Not,
    And,
    Or,
    Xor,
    Ite,
    Eq,

    BvNot,
    BvAnd,
    BvOr,
    BvXor,
    BvAdd,
    BvSub,
    BvMul,
    BvUlt,
    Extract {
        high: u32,
        low: u32,
    },
    /// The first operand is the most significant.
    Concat,
    Bit(u32),
    BoolToBv,
    /// CirC's `select` on a constant array.
    Table(Table),

    BvToField,
    /// The canonical value modulo 2^width.
    FieldToBv(u32),
    FieldAdd,
    FieldMul,
    FieldNeg,
    /// Whether the canonical value is below 2^bits.
    FitsInBits(u32),

    Tuple,
    Array {
        key_width: u32,
    },
}

impl Op {
    /// The sort of the result, if the operator applies to operands of these sorts.
    pub(crate) fn sort(&self, operands: &[&Sort]) -> Option<Sort> {
        use Sort::{BitVector, Bool, Field};
        let all = |sort: &Sort| operands.iter().all(|operand| *operand == sort);
        let sort = match (self, operands) {
            (Self::Constant(value), []) => value.scalar_sort()?,
            (Self::Hint { .. }, [sort]) => (*sort).clone(),
            (Self::Lookup { answers, .. }, _) if all(&Field) => {
                return Some(Sort::Tuple(vec![Field; *answers as usize].into()));
            }
            (Self::Lookup { answers, .. }, _) if all(&Sort::BYTE) => {
                return Some(Sort::Tuple(vec![Sort::BYTE; *answers as usize].into()));
            }
            (Self::IsEntry(_), [BitVector(1..=16), BitVector(64), BitVector(64)]) => Bool,
            (Self::Answer(index), [Sort::Tuple(sorts)]) => sorts.get(*index as usize)?.clone(),
            (Self::Not, [Bool]) | (Self::Xor, [Bool, Bool]) => Bool,
            (Self::And | Self::Or, _) if all(&Bool) => Bool,
            (Self::Ite, [Bool, a, b]) if a == b => (*a).clone(),
            (Self::Eq, [a, b]) if a == b && a.is_scalar() => Bool,
            (Self::BvNot, [sort @ BitVector(_)]) => (*sort).clone(),
            (
                Self::BvAnd | Self::BvOr | Self::BvXor | Self::BvSub | Self::BvMul,
                [sort @ BitVector(_), _],
            )
            | (Self::BvAdd, [sort @ BitVector(_), ..])
                if all(sort) =>
            {
                (*sort).clone()
            }
            (Self::BvUlt, [sort @ BitVector(_), _]) if all(sort) => Bool,
            (Self::Extract { high, low }, [BitVector(width)]) if low <= high && high < width => {
                BitVector(high - low + 1)
            }
            (Self::Concat, _) => {
                let widths = operands.iter().map(|sort| sort.width());
                BitVector(widths.sum::<Option<u32>>()?)
            }
            (Self::Bit(index), [BitVector(width)]) if index < width => Bool,
            (Self::BoolToBv, [Bool]) => BitVector(1),
            (Self::Table(table), [BitVector(width)]) if table.is_total_for(*width) => {
                BitVector(table.width)
            }
            (Self::BvToField, [BitVector(_)]) => Field,
            (Self::FieldToBv(width), [Field]) => BitVector(*width),
            (Self::FieldAdd, [_, ..]) | (Self::FieldMul, [_, _]) | (Self::FieldNeg, [_])
                if all(&Field) =>
            {
                Field
            }
            (Self::FitsInBits(1..=253), [Field]) => Bool,
            (Self::Tuple, _) => {
                return Some(Sort::Tuple(operands.iter().copied().cloned().collect()));
            }
            (Self::Array { key_width }, [element, ..]) if all(element) => {
                let fits = (1..=Table::MAX_INDEX_WIDTH).contains(key_width)
                    && operands.len() <= 1 << key_width;
                return fits.then(|| Sort::Array {
                    key_width: *key_width,
                    element: Arc::new((*element).clone()),
                    length: operands.len(),
                });
            }
            _ => return None,
        };
        sort.is_scalar().then_some(sort)
    }

    pub(crate) fn is_commutative(&self) -> bool {
        use Op::*;
        matches!(
            self,
            And | Or | Xor | Eq | BvAnd | BvOr | BvXor | BvAdd | BvMul | FieldAdd | FieldMul
        )
    }

    /// Whether the prover chooses the value, so that its operands do not fix it.
    pub fn is_free(&self) -> bool {
        matches!(
            self,
            Self::Input { .. } | Self::Hint { .. } | Self::Lookup { .. } | Self::Answer(_)
        )
    }
}

impl Table {
    pub const MAX_INDEX_WIDTH: u32 = 12;

    fn is_total_for(&self, index_width: u32) -> bool {
        index_width <= Self::MAX_INDEX_WIDTH
            && self.values.len() == 1 << index_width
            && self.width <= Sort::MAX_WIDTH
            && self.values.iter().all(|value| *value <= mask(self.width))
    }
}
