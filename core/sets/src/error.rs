/// Why a set cannot be built or loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(
        "the set has {entries} entries, and its tree has room for {capacity}; \
         raise the set's `capacity` in the policy, and compile it again"
    )]
    Capacity { entries: u64, capacity: u64 },
    #[error("a tree has 1 to {max} levels, not {0}", max = crate::MAX_DEPTH)]
    Depth(usize),
    #[error("the names in the set take more than {} MiB", crate::encoding::MAX_KEY_BYTES >> 20)]
    SetSize,
    #[error("the stored set is damaged: {0}")]
    Damaged(&'static str),
}
