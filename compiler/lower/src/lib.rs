//! Lowers IR to rank-1 constraints and a witness program. Nothing else writes constraints.
//!
//! In: a [`Computation`]. Out: a [`Circuit`] with the same solutions. `plan` picks
//! a recipe for each term, `rules` emit its constraints, `eliminate` removes linear
//! ones, and `audit` checks that the result leaves the prover no other freedom.
//!
//! [`lower_to_bits`] makes a program of xors and ANDs instead.

mod assemble;
mod audit;
mod bits;
mod eliminate;
mod error;
mod linear;
mod lowering;
mod plan;
mod rule;
mod rules;
mod system;
mod tape;

use std::collections::BTreeSet;

use zkmbc_ir::{Computation, Target, Term};
use zkmbc_r1cs::{Circuit, CostModel};

pub use audit::{Audit, audit};
pub use bits::{lower_to_bits, lower_to_bits_traced};
pub use error::Error;
pub use rule::Rule;

/// A circuit, with what a checker needs to know of how it was made.
pub struct Lowered {
    pub circuit: Circuit,
    pub rules: BTreeSet<Rule>,
    /// The inputs, hints and lookup answers that constraints use.
    pub sources: Vec<Source>,
    /// For each wire, a number that is the same with and without elimination.
    pub wire_identities: Vec<u32>,
}

/// Where the value of an input, a hint or an answer lies.
#[derive(Clone, Debug)]
pub struct Source {
    pub term: Term,
    /// For a public input, its name.
    pub public: Option<String>,
    /// A field element's one wire, or the bits of anything else, lowest first.
    pub wires: Vec<usize>,
}

pub fn lower(computation: &Computation, cost: CostModel) -> Result<Circuit, Error> {
    Ok(lower_traced(computation, Some(cost))?.circuit)
}

/// Without a cost model, no linear constraint is eliminated.
pub fn lower_traced(computation: &Computation, cost: Option<CostModel>) -> Result<Lowered, Error> {
    if computation.target() != Target::Field {
        return Err(Error::Target(computation.target()));
    }
    let (mut system, sources) = lowering::run(computation)?;
    if let Some(cost) = cost {
        eliminate::run(&mut system, cost);
    }
    assemble::run(system, sources, computation.interface())
}
