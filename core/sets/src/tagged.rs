//! Several sets in one, so that one lookup serves whichever of them a circuit chooses.
//!
//! A tag is a few digits. It stands above the top-level domain, so it begins the key.

use std::sync::Arc;

use crate::key::Keys;
use crate::name::MAX_NAME;
use crate::{CanonicalName, NameSet};

impl NameSet {
    /// The tags must have one length, and ascend. The error is an entry that has no room for its tag.
    pub fn tagged<'a>(
        parts: impl IntoIterator<Item = (&'a [u8], &'a Self)>,
    ) -> Result<Self, CanonicalName> {
        let mut marks = Keys::default();
        for (tag, set) in parts {
            for (key, flags) in set.iter() {
                if tag.len() + key.len() > MAX_NAME {
                    return Err(CanonicalName::from_key(key));
                }
                marks.push(&[tag, b".", key].concat(), flags);
            }
        }
        let marks = Arc::new(marks);
        Ok(Self { root: 0, marks })
    }

    /// The part that was given to [`Self::tagged`] with this tag.
    pub fn part(&self, tag: &[u8]) -> Self {
        let start = [tag, b"."].concat();
        let (mut root, mut marks) = (0, Keys::default());
        for (key, flags) in self.iter() {
            match key.strip_prefix(&*start) {
                Some([]) => root = flags,
                Some(key) => marks.push(key, flags),
                None => {}
            }
        }
        let marks = Arc::new(marks);
        Self { root, marks }
    }
}
