//! Circuits on bits, for the QuickSilver check.
//!
//! In: a [`Program`] from the lowering, its inputs, and the [`Cells`] that earlier proofs kept.
//! Out: a proof or a verdict, and the cells that this proof keeps.

mod check;
mod circuit;
mod inputs;
mod machine;
mod program;
mod s_box;
mod stored;

pub use check::Guards;
pub use circuit::{Cells, Circuit, Error, Statement, Table};
pub use program::{Action, Operand, Piece, Program, Source, Step};
pub use s_box::s_box;
pub use zkmbc_vole::{DEGREE, WORD};
