//! A bit of the circuit, as the xor of a few variables.

use std::ops::Not;

/// A lane of a step's result: the step's block, times [`zkmbc_bits::WORD`], plus the lane.
pub(super) type Variable = u32;

const MOST: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bit {
    /// In rising order, and then zeros.
    variables: [Variable; MOST],
    count: u8,
    pub is_negated: bool,
    /// Both ends know its value.
    pub is_public: bool,
}

impl Bit {
    pub const ZERO: Self = Self::constant(false);
    pub const ONE: Self = Self::constant(true);

    pub const fn constant(value: bool) -> Self {
        Self {
            variables: [0; MOST],
            count: 0,
            is_negated: value,
            is_public: true,
        }
    }

    pub fn variable(variable: Variable, is_public: bool) -> Self {
        let mut bit = Self::ZERO;
        (bit.variables[0], bit.count, bit.is_public) = (variable, 1, is_public);
        bit
    }

    pub fn variables(&self) -> &[Variable] {
        &self.variables[..self.count.into()]
    }

    /// `None` if the result might have too many variables.
    pub fn checked_xor(mut self, other: &Self) -> Option<Self> {
        if usize::from(self.count + other.count) > MOST {
            return None;
        }
        for &variable in other.variables() {
            let count = usize::from(self.count);
            match self.variables().binary_search(&variable) {
                Ok(at) => {
                    self.variables[at] = 0;
                    self.variables[at..count].rotate_left(1);
                    self.count -= 1;
                }
                Err(at) => {
                    self.variables[count] = variable;
                    self.variables[at..=count].rotate_right(1);
                    self.count += 1;
                }
            }
        }
        self.is_negated ^= other.is_negated;
        self.is_public = self.count == 0 || self.is_public && other.is_public;
        Some(self)
    }
}

impl Not for Bit {
    type Output = Self;

    fn not(mut self) -> Self {
        self.is_negated ^= true;
        self
    }
}
