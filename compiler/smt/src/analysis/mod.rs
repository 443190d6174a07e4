//! What a policy allows, and how two policies differ.
//!
//! Checks compare fields with constants and sets, so each field's values fall into a few classes
//! that no check tells apart. A search over classes then needs no outside solver, however long
//! the lists are. Classes may include some that no request has: finding nothing is a proof, and
//! a finding counts only once the reference evaluator confirms a request for it.

mod classes;
mod compare;
mod logic;
mod names;
mod patterns;
mod space;
#[cfg(test)]
mod tests;
mod warnings;

pub use compare::{Comparison, Relation, compare};
pub use warnings::warnings;
