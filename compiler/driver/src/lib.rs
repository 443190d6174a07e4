//! Joins the compiler's parts.
//!
//! In: a checked policy and its sets. Out: IR, circuits, trees and bundles, or a
//! verdict on plaintext from any of those levels.

mod any_file;
mod checks;
mod classes;
mod compile;
pub mod costs;
pub mod diff;
mod elaborate;
mod engine;
mod error;
mod exchange;
mod judge;
mod load;
mod on_bits;
mod plan;
mod screen;
mod stream;
mod tally;
mod trees;
mod wildcards;

pub use any_file::AnyFile;
pub use classes::circuit_ids;
pub use compile::{
    check_bundle, circuit, circuits, compile, compile_for, default_backend, policy_of,
    require_circuits_of, usage,
};
pub use elaborate::{computation, computation_on_bits, elaborate};
pub use engine::{Engine, EngineKind, ExchangeInIr, Judgement, LocalConnection, StreamInIr};
pub use error::Error;
pub use judge::{Judge, Ruling, verdict_name};
pub use load::{LoadedPolicy, Loader, policy_files_in};
pub use on_bits::{program_ids, programs};
pub use plan::{plan, required_ids};
pub use screen::{Screen, forest_allows, screen};
pub use stream::{piece_sizes, seal_piece};
pub use trees::{TreeUse, salted_trees, tree_uses, trees};
