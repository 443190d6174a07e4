//! The part of CirC's IR that zkmbc needs, with CirC's sorts, operators and text format.
//!
//! In: calls on a [`Builder`], or text. Out: a [`Computation`], a graph of
//! hash-consed terms with the assertions that a proof must show to hold.

mod builder;
mod computation;
mod error;
mod evaluate;
mod op;
pub mod rewrite;
mod sort;
pub mod text;
mod value;

pub use builder::Builder;
pub use computation::{Assertion, Computation, Origin, Target, Term};
pub use error::Error;
pub use evaluate::Evaluation;
pub use op::{Op, Table};
pub use sort::Sort;
pub use value::{Value, mask};
pub use zkmbc_r1cs::{Datum, HintOverrides, Inputs, NoOracle, Oracle, Scalar};
