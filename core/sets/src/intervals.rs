//! A set as sorted, disjoint, half-open intervals of keys.
//!
//! With `key` ending in a dot, the name alone is `[key, key + 0x01)`, and the names below it
//! run from there to `key` with that dot raised to a slash. Each mark gives two of these three
//! bounds, and membership flips at every bound.

use crate::NameSet;
use crate::key::common_prefix;
use crate::set::{BELOW, NAME};

/// Intervals in a block. Only the first bound of a block is stored whole.
pub(crate) const BLOCK: usize = 64;

pub(crate) type Interval = [Vec<u8>; 2];

/// Each bound is the length that it shares with the one before, the length of the rest, and
/// the rest.
#[derive(Default)]
pub(crate) struct Intervals {
    bytes: Vec<u8>,
    block_starts: Vec<usize>,
    bounds: usize,
    previous: Vec<u8>,
}

impl Intervals {
    pub(crate) fn of(set: &NameSet) -> Self {
        let mut intervals = Self::default();
        let mut open: Vec<&[u8]> = Vec::new();
        for (key, flags) in set.iter() {
            while let Some(domain) = open.pop_if(|domain| !key.starts_with(domain)) {
                intervals.push_end(domain);
            }
            let (name, below) = (flags & NAME != 0, flags & BELOW != 0);
            if name {
                intervals.push(key);
            }
            if name != below {
                intervals.push(&[key, &[0x01]].concat());
            }
            if below {
                open.push(key);
            }
        }
        while let Some(domain) = open.pop() {
            intervals.push_end(domain);
        }
        intervals.bytes.shrink_to_fit();
        intervals
    }

    fn push_end(&mut self, domain: &[u8]) {
        match domain.split_last() {
            Some((_dot, rest)) => self.push(&[rest, b"/"].concat()),
            None => self.push(&[0xff]),
        }
    }

    fn push(&mut self, bound: &[u8]) {
        if self.bounds.is_multiple_of(2 * BLOCK) {
            self.block_starts.push(self.bytes.len());
            self.previous.clear();
        }
        let shared = common_prefix(&self.previous, bound);
        let rest = &bound[shared..];
        self.bytes.extend([shared as u8, rest.len() as u8]);
        self.bytes.extend_from_slice(rest);
        self.previous.truncate(shared);
        self.previous.extend_from_slice(rest);
        self.bounds += 1;
    }

    pub(crate) fn block_count(&self) -> usize {
        self.block_starts.len()
    }

    /// The block that holds the key, if any does.
    pub(crate) fn find_block(&self, key: &[u8]) -> usize {
        let begins_by_key =
            |&start: &usize| &self.bytes[start + 2..][..self.bytes[start + 1].into()] <= key;
        (self.block_starts.partition_point(begins_by_key)).saturating_sub(1)
    }

    /// The last block may be short, and those after it are empty.
    pub(crate) fn block(&self, index: usize) -> Vec<Interval> {
        let start = |index| *self.block_starts.get(index).unwrap_or(&self.bytes.len());
        let mut bytes = &self.bytes[start(index)..start(index + 1)];
        let mut bound = Vec::new();
        let mut next = || {
            let (&[shared, length], rest) = bytes.split_first_chunk()?;
            bound.truncate(shared.into());
            bound.extend_from_slice(&rest[..length.into()]);
            bytes = &rest[length.into()..];
            Some(bound.clone())
        };
        std::iter::from_fn(|| Some([next()?, next()?])).collect()
    }
}
