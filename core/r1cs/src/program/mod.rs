//! The witness program: straight-line code on machine words and field elements.

mod run;

use serde::{Deserialize, Serialize};

use crate::{InputKind, Interface, WireCounts};

/// The most answers that one lookup may have.
const MAX_ANSWERS: u32 = 1 << 12;

/// The result of the step with this index.
pub type Register = u32;

/// Arithmetic wraps at 64 bits. Division by zero and shifts past 63 give 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum WordOp {
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    Div,
    Shl,
    Shr,
    Eq,
    Lt,
}

impl WordOp {
    #[inline]
    pub fn apply(self, a: u64, b: u64) -> u64 {
        match self {
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::Div => a.checked_div(b).unwrap_or(0),
            Self::Shl if b < 64 => a << b,
            Self::Shr if b < 64 => a >> b,
            Self::Shl | Self::Shr => 0,
            Self::Eq => u64::from(a == b),
            Self::Lt => u64::from(a < b),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    Constant(u64),
    /// An index into [`Program::field_constants`].
    FieldConstant(u32),
    /// Value `index` of the interface's input `input`.
    Input {
        input: u32,
        index: u32,
    },
    /// `value`, unless an override has [`Program::hint_names`]`[name]` and `index`.
    Hint {
        name: u32,
        index: u32,
        value: Register,
    },
    Word(WordOp, Register, Register),
    /// The second register if the first is not 0, else the third. Both of one kind.
    Select(Register, Register, Register),
    /// An entry of one of [`Program::tables`], or 0 past its end.
    Table {
        table: u32,
        index: Register,
    },
    ToField(Register),
    /// The 64 bits of a field element from `shift` up.
    FieldBits {
        element: Register,
        shift: u8,
    },
    /// A word: the bit length of a field element, so 0 for zero.
    FieldLength(Register),
    FieldAdd(Register, Register),
    FieldMul(Register, Register),
    /// The inverse, or zero for zero.
    FieldInverse(Register),
    /// Asks the oracle. Its result is read through [`Step::Answer`].
    Lookup(Box<Lookup>),
    Answer {
        lookup: Register,
        index: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lookup {
    pub set: u32,
    pub query: Vec<Register>,
    pub answers: u32,
}

impl Step {
    /// Visits each register that the step reads.
    pub fn for_each_operand(&mut self, mut visit: impl FnMut(&mut Register)) {
        match self {
            Self::Constant(_) | Self::FieldConstant(_) | Self::Input { .. } => {}
            Self::Hint { value: a, .. }
            | Self::Table { index: a, .. }
            | Self::ToField(a)
            | Self::FieldBits { element: a, .. }
            | Self::FieldLength(a)
            | Self::FieldInverse(a)
            | Self::Answer { lookup: a, .. } => visit(a),
            Self::Word(_, a, b) | Self::FieldAdd(a, b) | Self::FieldMul(a, b) => {
                [a, b].into_iter().for_each(visit);
            }
            Self::Select(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Self::Lookup(lookup) => lookup.query.iter_mut().for_each(visit),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    pub steps: Vec<Step>,
    #[serde(with = "crate::encoding::scalars")]
    pub field_constants: Vec<crate::Scalar>,
    pub tables: Vec<Vec<u64>>,
    pub hint_names: Vec<String>,
    /// The bit wires: of each register, the bits under the mask, lowest first.
    pub bit_wires: Vec<(Register, u64)>,
    pub word_wires: Vec<Register>,
    pub field_wires: Vec<Register>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Word,
    Field,
    Answers(u32),
}

impl Program {
    /// Checks all that running the program relies on, and gives each step's kind.
    fn kinds(&self, interface: &Interface) -> Option<Vec<Kind>> {
        use Kind::{Answers, Field, Word};
        let mut kinds = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            let of = |register: &Register| kinds.get(*register as usize).copied();
            let all = |registers: &[Register], kind| registers.iter().all(|r| of(r) == Some(kind));
            let value = |register| of(register).filter(|kind| !matches!(kind, Answers(_)));
            let within = |index: &u32, length: usize| (*index as usize) < length;
            let (valid, kind) = match step {
                Step::Constant(_) => (true, Word),
                Step::FieldConstant(index) => (within(index, self.field_constants.len()), Field),
                Step::Input { input, index } => {
                    let input = interface.inputs.get(*input as usize)?;
                    let is_field = input.kind == InputKind::Field;
                    (*index < input.count, if is_field { Field } else { Word })
                }
                Step::Hint { name, value: a, .. } => {
                    (within(name, self.hint_names.len()), value(a)?)
                }
                Step::Word(_, a, b) => (all(&[*a, *b], Word), Word),
                Step::Select(c, a, b) => (of(c)? == Word && of(a) == of(b), value(a)?),
                Step::Table { table, index } => {
                    (within(table, self.tables.len()) && of(index)? == Word, Word)
                }
                Step::ToField(a) => (of(a)? == Word, Field),
                Step::FieldBits { element: a, .. } | Step::FieldLength(a) => {
                    (of(a)? == Field, Word)
                }
                Step::FieldAdd(a, b) | Step::FieldMul(a, b) => (all(&[*a, *b], Field), Field),
                Step::FieldInverse(a) => (of(a)? == Field, Field),
                Step::Lookup(lookup) => (
                    lookup.answers <= MAX_ANSWERS && all(&lookup.query, Field),
                    Answers(lookup.answers),
                ),
                Step::Answer { lookup, index } => {
                    (matches!(of(lookup)?, Answers(n) if *index < n), Field)
                }
            };
            kinds.push(valid.then_some(kind)?);
        }
        Some(kinds)
    }

    /// Whether the program is well typed and fills exactly these wires.
    pub(crate) fn is_valid(&self, interface: &Interface, counts: WireCounts) -> bool {
        let Some(kinds) = self.kinds(interface) else {
            return false;
        };
        let is = |register: &Register, kind| kinds.get(*register as usize) == Some(&kind);
        let bits = self.bit_wires.iter();
        let bit_count: u64 = bits.map(|(_, mask)| u64::from(mask.count_ones())).sum();
        bit_count == u64::from(counts.bits)
            && self.word_wires.len() == counts.words as usize
            && self.field_wires.len() == counts.fields as usize
            && self.bit_wires.iter().all(|(r, _)| is(r, Kind::Word))
            && self.word_wires.iter().all(|r| is(r, Kind::Word))
            && self.field_wires.iter().all(|r| is(r, Kind::Field))
    }
}
