//! Sets of domain names, from a downloaded list to a Merkle path.
//!
//! In: list files ([`read_list`]) or names ([`CanonicalName`]). They become a [`NameSet`],
//! whose intervals are the leaves of a [`Tree`]. Out: its root, which is a public input, and
//! the paths that a [`Forest`] gives to the witness program.

mod bench;
mod encoding;
mod entry;
mod error;
mod forest;
mod intervals;
mod key;
mod leaf;
mod list;
mod name;
mod set;
mod tree;

pub use bench::{Measurement, benchmark};
pub use entry::{Entry, Extent};
pub use error::Error;
pub use forest::Forest;
pub use key::{KEY_BYTES, KEY_LIMBS, LIMB_BYTES, key_limbs};
pub use leaf::LEAF_TAG;
pub use list::report::{Format, Reason, Report, Skipped};
pub use list::{List, ListOptions, parse_list, read_list};
pub use name::{CanonicalName, NameError};
pub use set::NameSet;
pub use tree::{ARITY, DEFAULT_DEPTH, MAX_DEPTH, Tree, capacity, depth_for};
