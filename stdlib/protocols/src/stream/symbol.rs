//! Tests of one byte. They share the decoding of its two halves, so each costs about one gate.

use std::collections::BTreeMap;

use zkmbc_ir::{Builder, Term};

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub b: &'a Builder,
    pub byte: Term,
}

impl Symbol<'_> {
    /// Whether the half from bit `low` up is in `values`, a set of sixteen bits.
    fn half_is_in(self, low: u32, values: u16) -> Term {
        let b = self.b;
        if values.count_ones() > 8 {
            return b.not(self.half_is_in(low, !values));
        }
        let is = |value: u32| {
            let bits = [0, 1, 2, 3].map(|place| {
                match (b.bit(self.byte, low + place), value >> place & 1) {
                    (bit, 1) => bit,
                    (bit, _) => b.not(bit),
                }
            });
            b.all(&bits)
        };
        either(b, (0..16).filter(|it| values >> it & 1 == 1).map(is))
    }

    /// Conditions that all hold exactly if the byte is in the class.
    pub fn conditions(self, class: impl Fn(u8) -> bool) -> Vec<Term> {
        let mut rows_by_columns = BTreeMap::<u16, u16>::new();
        for row in 0..16 {
            let columns = (0..16)
                .filter(|it| class(row << 4 | it))
                .map(|it| 1 << it)
                .sum();
            *rows_by_columns.entry(columns).or_default() |= 1 << row;
        }
        rows_by_columns.remove(&0);
        let halves = |(columns, rows)| [self.half_is_in(0, columns), self.half_is_in(4, rows)];
        match &Vec::from_iter(rows_by_columns.into_iter().map(halves))[..] {
            [only] => only.into(),
            blocks => vec![either(self.b, blocks.iter().map(|it| self.b.all(it)))],
        }
    }

    pub fn is_in(self, class: impl Fn(u8) -> bool) -> Term {
        self.b.all(&self.conditions(class))
    }

    pub fn is(self, byte: u8) -> Term {
        self.b.and(
            self.half_is_in(0, 1 << (byte & 15)),
            self.half_is_in(4, 1 << (byte >> 4)),
        )
    }

    pub fn is_any(self, bytes: &[u8]) -> Term {
        self.is_in(|it| bytes.contains(&it))
    }
}

/// Whether one holds, of conditions that exclude each other. On bits it is free.
pub fn either(b: &Builder, conditions: impl IntoIterator<Item = Term>) -> Term {
    conditions
        .into_iter()
        .fold(b.bool(false), |sum, it| b.xor(sum, it))
}
