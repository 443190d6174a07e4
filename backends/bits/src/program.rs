//! A straight-line program on words of wires.

use serde::{Deserialize, Serialize};
use zkmbc_r1cs::Interface;
use zkmbc_vole::Gates;

/// A string of bits that a program reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    /// An input of the interface that both ends know.
    Public(u32),
    /// One that the prover chooses.
    Private(u32),
    /// One of the program's held cells.
    Cell(u32),
    /// The answer to a lookup, counted from the first.
    Answer(u32),
}

/// What a step does with its operands. All but the last three work on each lane of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// Gives a source's bits from this one on.
    Read(Source, u32),
    /// Gives its operand.
    Copy,
    /// Gives the AND of a public operand and any other.
    Mask,
    /// Gives the AND of its operands.
    Product,
    /// Demands that the AND of its operands is 0.
    Forbid,
    /// Gives the carries of the sum of two operands and of the lowest lane of a third.
    Carries,
    /// Gives AES's S-box of each byte.
    Substitute,
    /// The prover asks its oracle about so many bytes of its operands, and expects so many.
    Lookup { set: u32, query: u32, answer: u32 },
    /// Demands that the second and third operands, low and high, are the entry at the first.
    Entry { set: u32, index_bits: u8 },
    /// Makes a cell of so many bits of its operands.
    Keep(u32),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Step {
    pub action: Action,
    /// Of each operand, and of the result.
    pub width: u8,
    /// It takes so many of the program's next operands.
    pub operands: u16,
    /// The first slot of the result.
    pub out: u32,
}

/// A word: the xor of a constant and of so many of the program's next pieces.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Operand {
    pub constant: u64,
    pub pieces: u16,
}

/// Fills `count` lanes from `lane` on, with a run of slots or with one slot again and again.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Piece {
    pub slot: u32,
    pub lane: u8,
    pub count: u8,
    pub repeats: bool,
}

/// The machine trusts its indices. [`Circuit::from_bytes`](crate::Circuit::from_bytes) checks them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Program {
    pub interface: Interface,
    /// The inputs that are cells, by their place in the interface.
    pub held: Vec<u32>,
    /// The name of each cell that it keeps.
    pub kept: Vec<String>,
    pub steps: Vec<Step>,
    pub operands: Vec<Operand>,
    pub pieces: Vec<Piece>,
    /// The wires that it has in memory at once.
    pub slots: u32,
}

impl Step {
    /// What it adds to a proof.
    pub fn witness_bits(&self) -> usize {
        match self.action {
            Action::Read(Source::Private(_) | Source::Answer(_), _)
            | Action::Product
            | Action::Carries
            | Action::Substitute => self.width.into(),
            Action::Entry { index_bits, .. } => Gates::entry_cost(index_bits.into()),
            Action::Read(Source::Public(_) | Source::Cell(_), _)
            | Action::Copy
            | Action::Mask
            | Action::Forbid
            | Action::Lookup { .. }
            | Action::Keep(_) => 0,
        }
    }
}

impl Action {
    pub fn has_result(self) -> bool {
        match self {
            Self::Read(..)
            | Self::Copy
            | Self::Mask
            | Self::Product
            | Self::Carries
            | Self::Substitute => true,
            Self::Forbid | Self::Lookup { .. } | Self::Entry { .. } | Self::Keep(_) => false,
        }
    }
}
