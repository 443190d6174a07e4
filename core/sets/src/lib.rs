//! Sets of domain names, from their entries to a Merkle path.
//!
//! In: names ([`CanonicalName`]), or rules about them ([`RuleTable`]). They become a [`NameSet`],
//! whose intervals are the leaves of a [`Tree`]. Out: its root, which is a public input, and
//! the paths that a [`Forest`] gives to the witness program. Circuits on bits use the same intervals
//! in a [`salted`] tree.

mod encoding;
mod entry;
mod error;
mod forest;
mod intervals;
mod key;
mod leaf;
mod name;
mod rules;
pub mod salted;
mod set;
mod tagged;
mod tree;

pub use entry::{Entry, Extent};
pub use error::Error;
pub use forest::Forest;
pub use key::{KEY_BYTES, KEY_LIMBS, LIMB_BYTES, key_limbs};
pub use leaf::LEAF_TAG;
pub use name::{CanonicalName, INNER_DOT, MAX_NAME, NameError};
pub use rules::{RuleTable, SortedRules};
pub use set::NameSet;
pub use tree::{ARITY, DEFAULT_DEPTH, MAX_DEPTH, Tree, capacity, depth_for};
