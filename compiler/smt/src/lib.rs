//! Proves with Z3 that lowering rules, rewrites and gadgets meet their specifications.
//!
//! In: the [`Usage`] of some circuits. Out: a [`Finding`] for each obligation, and the
//! [`Evidence`] that a bundle lists. Every obligation is made by running the compiler's own code.

pub mod analysis;
mod bit_rules;
mod cache;
mod catalogue;
mod contract;
mod coverage;
mod encode;
mod error;
mod evidence;
mod formula;
mod gadgets;
#[cfg(test)]
mod manual;
mod parsers;
mod rewrites;
mod rules;
mod run;
mod solver;
mod subject;
#[cfg(test)]
mod tests;
mod witness;

pub use coverage::{Gap, gaps};
pub use error::Error;
pub use evidence::{Evidence, Usage, evidence, proved_by};
pub use run::{Finding, Progress, Suite};
pub use solver::Solver;
pub use subject::{Kind, Verdict};
