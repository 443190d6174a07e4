//! One side's encrypted records.

use std::ops::Range;

use crate::traffic_key::header;

/// Their payloads in order, without their headers.
#[derive(Clone, Default)]
pub struct Records {
    pub(super) bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Records {
    pub fn push(&mut self, payload: &[u8]) {
        self.bytes.extend(payload);
        self.ends.push(self.bytes.len());
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// The bytes of all payloads.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn payloads(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.count()).map(|it| &self.bytes[self.place(it)])
    }

    /// Each as it goes over the wire.
    pub fn with_headers(&self) -> impl Iterator<Item = Vec<u8>> {
        self.payloads().map(|it| [&header(it.len()), it].concat())
    }

    /// All but the first few.
    pub fn without_first(&self, count: usize) -> Self {
        self.payloads().skip(count).collect()
    }

    pub(super) fn place(&self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(0, |it| self.ends[it])..self.ends[index]
    }
}

impl<P: AsRef<[u8]>> FromIterator<P> for Records {
    fn from_iter<I: IntoIterator<Item = P>>(payloads: I) -> Self {
        let mut records = Self::default();
        (payloads.into_iter()).for_each(|it| records.push(it.as_ref()));
        records
    }
}
