//! What each encrypted byte of one side is for.

use std::ops::Range;

use zkmbc_r1cs::Inputs;

use super::{
    APPLICATION_DATA, BadOutline, GROUP_LEN, HANDSHAKE, PIECE_LEN, RecordOutline, Records, input,
};
use crate::Cipher;
use crate::traffic_key::{MAX_CONTENT_LEN, TAG_LEN};

/// The outline gives its text.
const KNOWN: u8 = 1;
/// A parser reads it, in the order of the stream.
pub(super) const READ: u8 = 2;
/// It is read after all of those.
pub(super) const READ_LAST: u8 = 4;

/// The content of all records of one type, as one text.
#[derive(Default)]
struct Stream {
    /// Where each record's starts in that text, and in the ciphertext.
    starts: Vec<(usize, usize)>,
    length: usize,
}

pub(super) struct Layout {
    cipher: Cipher,
    records: Records,
    /// These two have an entry for each byte of the records.
    uses: Vec<u8>,
    known: Vec<u8>,
    data: Stream,
    handshake: Stream,
}

/// Part of a record's keystream, and the use of the bytes that go from it to a parser.
#[derive(Clone, Copy)]
pub(super) struct Group {
    record: u32,
    number: u16,
    routed: u8,
}

impl Stream {
    fn push(&mut self, start: usize, length: usize) {
        if length > 0 {
            self.starts.push((self.length, start));
            self.length += length;
        }
    }

    /// Where so many bytes from `at` lie in the ciphertext.
    fn places(&self, at: usize, length: usize) -> Result<Vec<Range<usize>>, BadOutline> {
        let end = at.checked_add(length).filter(|&it| it <= self.length);
        let end = end.ok_or(BadOutline::CutShort)?;
        let first = self.starts.partition_point(|it| it.0 <= at);
        let mut places = Vec::new();
        for index in first.saturating_sub(1)..self.starts.len() {
            let (own, start) = self.starts[index];
            if own >= end {
                break;
            }
            let next = self.starts.get(index + 1).map_or(self.length, |it| it.0);
            places.push(start + at.saturating_sub(own)..start + end.min(next) - own);
        }
        Ok(places)
    }
}

impl Layout {
    /// Each record's type and padding are known. Records past the last of `outlines` have no use.
    pub fn new(
        cipher: Cipher,
        records: Records,
        outlines: &[RecordOutline],
    ) -> Result<Self, BadOutline> {
        let mut this = Self {
            cipher,
            uses: vec![0; records.size()],
            known: vec![0; records.size()],
            records,
            data: Stream::default(),
            handshake: Stream::default(),
        };
        for (index, outline) in outlines.iter().enumerate() {
            let length = usize::from(outline.length);
            let place = (index < this.records.count()).then(|| this.records.place(index));
            let place = place.filter(|it| length + TAG_LEN < it.len() && length <= MAX_CONTENT_LEN);
            let place = place.ok_or(BadOutline::Record(index))?;
            this.uses[place.start + length..place.end - TAG_LEN].fill(KNOWN);
            this.known[place.start + length] = outline.content_type;
            match outline.content_type {
                APPLICATION_DATA => this.data.push(place.start, length),
                HANDSHAKE => this.handshake.push(place.start, length),
                _ => {}
            }
        }
        Ok(this)
    }

    /// The bytes of application data.
    pub fn data_len(&self) -> usize {
        self.data.length
    }

    pub fn handshake_len(&self) -> usize {
        self.handshake.length
    }

    pub fn know_data(&mut self, at: usize, text: &[u8]) -> Result<(), BadOutline> {
        self.know(self.data.places(at, text.len())?, text)
    }

    pub fn know_handshake(&mut self, at: usize, text: &[u8]) -> Result<(), BadOutline> {
        self.know(self.handshake.places(at, text.len())?, text)
    }

    /// `text` is no longer than the record's content.
    pub fn know_record(&mut self, index: usize, text: &[u8]) -> Result<(), BadOutline> {
        let start = self.records.place(index).start;
        self.know(std::iter::once(start..start + text.len()), text)
    }

    fn know(
        &mut self,
        places: impl IntoIterator<Item = Range<usize>>,
        text: &[u8],
    ) -> Result<(), BadOutline> {
        for (at, &byte) in places.into_iter().flatten().zip(text) {
            // Or else the second text would replace the first, which would then go unproved.
            if self.uses[at] & KNOWN != 0 && self.known[at] != byte {
                return Err(BadOutline::Shown);
            }
            self.uses[at] |= KNOWN;
            self.known[at] = byte;
        }
        Ok(())
    }

    /// Gives application data this use. With no use, it only has to be there.
    pub fn route(&mut self, at: usize, length: usize, usage: u8) -> Result<(), BadOutline> {
        for place in self.data.places(at, length)? {
            self.uses[place].iter_mut().for_each(|it| *it |= usage);
        }
        Ok(())
    }

    /// Those that must be decrypted, in the order in which parsers need them.
    pub fn groups(&self) -> Vec<Group> {
        let mut groups = Vec::new();
        for (routed, wanted) in [(READ, READ | KNOWN), (READ_LAST, READ_LAST)] {
            for record in 0..self.records.count() {
                let count = (self.records.place(record).len() + self.lead()).div_ceil(GROUP_LEN);
                let all = (0..count as u16).map(|number| Group {
                    record: record as u32,
                    number,
                    routed,
                });
                let is_used = |it: &Group| {
                    let uses = &self.uses[self.bytes_of(*it).1];
                    uses.iter().any(|it| it & wanted != 0)
                };
                groups.extend(all.filter(is_used));
            }
        }
        groups
    }

    /// The keystream before a record's first byte, which makes the tag's key.
    fn lead(&self) -> usize {
        match self.cipher {
            Cipher::Aes128 | Cipher::Aes256 => 2 * self.cipher.block_len(),
            Cipher::ChaCha20 => self.cipher.block_len(),
        }
    }

    /// Where the record starts within the group, and its bytes there.
    fn bytes_of(&self, group: Group) -> (usize, Range<usize>) {
        let place = self.records.place(group.record as usize);
        let from = GROUP_LEN * usize::from(group.number);
        let at = |it: usize| place.end.min(place.start + it.saturating_sub(self.lead()));
        (
            self.lead().saturating_sub(from),
            at(from)..at(from + GROUP_LEN),
        )
    }

    /// Which bytes of these groups, once they are decrypted side by side, go to a parser.
    pub fn routes(&self, groups: &[Group]) -> Vec<Range<usize>> {
        let mut routes = Vec::<Range<usize>>::new();
        for (index, &group) in groups.iter().enumerate() {
            let (skipped, bytes) = self.bytes_of(group);
            let uses = (GROUP_LEN * index + skipped..).zip(&self.uses[bytes]);
            for (at, _) in uses.filter(|it| it.1 & group.routed != 0) {
                match routes.last_mut().filter(|it| it.end == at) {
                    Some(last) => last.end += 1,
                    None => routes.push(at..at + 1),
                }
            }
        }
        routes
    }

    /// Those of the circuit that decrypts the groups. Room that is left decrypts nothing of use.
    pub fn inputs(&self, groups: &[Group]) -> Inputs {
        let [mut ciphertext, mut mask, mut known] = [[0; PIECE_LEN]; 3];
        for (index, &group) in groups.iter().enumerate() {
            let (skipped, bytes) = self.bytes_of(group);
            for (to, from) in (GROUP_LEN * index + skipped..).zip(bytes) {
                ciphertext[to] = self.records.bytes[from];
                mask[to] = (self.uses[from] & KNOWN).wrapping_neg();
                known[to] = self.known[from];
            }
        }
        let each = |part: fn(&Group) -> u64| {
            (0..PIECE_LEN / GROUP_LEN).map(move |it| groups.get(it).map_or(0, part))
        };
        Inputs::new()
            .with(input::GROUP_SEQUENCES, each(|it| it.record.into()))
            .with(input::GROUP_NUMBERS, each(|it| it.number.into()))
            .with_bytes(input::GROUP_CIPHERTEXT, &ciphertext)
            .with_bytes(input::KNOWN_MASK, &mask)
            .with_bytes(crate::input::KNOWN_TEXT, &known)
    }
}
