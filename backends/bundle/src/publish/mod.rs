//! The administrator's side: making a pair of bundles, updating it, and the deltas between versions.

pub(crate) mod delta;
pub(crate) mod on_bits;
pub(crate) mod pair;
mod version;
