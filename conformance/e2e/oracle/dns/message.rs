//! DNS queries, and tricks with their labels and sections.

use rand::Rng;
use rand::rngs::StdRng;

use crate::harness::BLOCKED;
use crate::oracle::edit::{Words, edit, pick};

pub const A: u16 = 1;
pub const TXT: u16 = 16;
const ANY: u16 = 255;
/// The low bytes of the header's counts of questions and of additional records.
const QUESTIONS: usize = 5;
const ADDITIONAL: usize = 11;

#[rustfmt::skip]
const IN_LABEL: Words = &[
    b".", b"\0", b" ", b"\t", b"\n", b"\\", b"\\.", b"\\046", b"%2e", b"*", b"@", b"/", b"_", b"-",
    b"\"", b"\x7f", b"\xff", b"\xc0\x0c", b"\xe3\x80\x82", b"\x07example", b"xn--",
];
/// The root, pointers to the header, to the name itself and past it, and a label of bits (RFC 2673).
const NAME_ENDS: Words = &[
    b"",
    b"\0\0",
    b"\xc0\0",
    b"\xc0\x0c",
    b"\xc0\x20",
    b"\x41\x08a\0",
];

#[derive(Clone)]
pub struct Message {
    header: [u8; 12],
    labels: Vec<Vec<u8>>,
    name_end: Vec<u8>,
    qtype: u16,
    class: u16,
    /// All that follows the question.
    rest: Vec<u8>,
}

impl Message {
    pub fn query(name: &str, qtype: u16) -> Self {
        Self {
            header: [0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0],
            labels: name.split('.').map(Vec::from).collect(),
            name_end: vec![0],
            qtype,
            class: 1,
            rest: Vec::new(),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        [&self.header[..], &self.question(), &self.rest].concat()
    }

    fn question(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for label in &self.labels {
            bytes.push(label.len() as u8);
            bytes.extend(label);
        }
        bytes.extend(&self.name_end);
        bytes.extend([self.qtype, self.class].map(u16::to_be_bytes).concat());
        bytes
    }

    pub fn mutate(&mut self, rng: &mut StdRng) {
        let at = rng.gen_range(0..self.labels.len());
        match rng.gen_range(0..16) {
            0..3 => edit(rng, &mut self.labels[at], IN_LABEL),
            3 => self.labels[at].make_ascii_uppercase(),
            4 => self.labels.insert(at + 1, pick(rng, IN_LABEL).into()),
            5 => self
                .labels
                .insert(at + 1, vec![b'a'; pick(rng, &[0, 63, 64])]),
            6 => self.join_labels(rng, at),
            7 => self.end_name_early(rng, at),
            8 => self.header[rng.gen_range(0..12)] ^= 1 << rng.gen_range(0..8),
            9 => {
                self.qtype = pick(
                    rng,
                    &[0, 28, 41, 250, 251, 252, TXT, ANY, TXT << 8, TXT + 256],
                )
            }
            10 => self.class = pick(rng, &[0, 3, 254, 255, 0x8001]),
            11 => self.add_question(rng),
            12..15 => self.add_options(rng),
            _ => edit(rng, &mut self.rest, IN_LABEL),
        }
    }

    /// One label that reads like two.
    fn join_labels(&mut self, rng: &mut StdRng, at: usize) {
        if at > 0 {
            let label = self.labels.remove(at);
            self.labels[at - 1].extend([pick(rng, IN_LABEL), &label].concat());
        }
    }

    /// The labels that are cut off go after the question, where a pointer may find them.
    fn end_name_early(&mut self, rng: &mut StdRng, at: usize) {
        let labels = self.labels.split_off(at + 1);
        self.name_end = vec![0xc0, 0];
        self.name_end[1] = self.bytes().len() as u8;
        if rng.r#gen() {
            self.name_end = pick(rng, NAME_ENDS).into();
        }
        let tail = Self {
            labels,
            ..Self::query("", A)
        };
        self.rest.extend(tail.question());
    }

    /// The header counts it, or does not.
    fn add_question(&mut self, rng: &mut StdRng) {
        self.header[QUESTIONS] = rng.gen_range(0..=2);
        self.rest.extend(Self::query(BLOCKED, A).question());
    }

    /// An EDNS record whose option holds a whole blocked query, framed as on a stream.
    fn add_options(&mut self, rng: &mut StdRng) {
        let code: u16 = pick(rng, &[3, 8, 10, 12, 12, 12, 65001, 65001]);
        let hidden = framed(&Self::query(BLOCKED, A).bytes());
        let option = [&code.to_be_bytes()[..], &framed(&hidden)].concat();
        let mut record = [&b"\0\0\x29\x04\xd0\0\0\0\0"[..], &framed(&option)].concat();
        if rng.gen_ratio(1, 3) {
            // The record's fields, and both lengths.
            record[rng.gen_range(0..15)] = pick(rng, &[0, 1, 4, 0x80, 0xff]);
        }
        self.header[ADDITIONAL] = self.header[ADDITIONAL].wrapping_add(1);
        self.rest.extend(record);
    }
}

/// After its length, in two bytes.
fn framed(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}
