//! Compiled circuits: constraint matrices, and the program that fills their wires.
//!
//! In: named [`Inputs`]. Out: an [`Assignment`] for a backend to prove, or the
//! public field elements that a verifier needs. Nothing here knows the IR.

mod assignment;
mod circuit;
mod encoding;
mod error;
pub mod iden3;
mod inputs;
mod interface;
mod matrix;
mod products;
pub mod program;
pub mod scalar;

pub use assignment::Assignment;
pub use circuit::{Circuit, CostModel, Label, Labels, Unsatisfied};
pub use encoding::Digest;
pub use error::Error;
pub use inputs::{Datum, HintOverrides, Inputs, NoOracle, Oracle};
pub use interface::{InputDeclaration, InputKind, Interface, PublicPiece};
pub use matrix::{Entry, Matrix, R1cs, WireCounts};
pub use products::Products;

/// An element of BN254's scalar field.
pub type Scalar = halo2curves::bn256::Fr;
