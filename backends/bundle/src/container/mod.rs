//! The layout that all three kinds of file share. docs/bundles.md specifies it.

mod read;
pub(crate) mod section;
pub(crate) mod signature;
mod write;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use zkmbc_r1cs::Digest;

use crate::container::section::Section;
use crate::manifest::digest_of;
use crate::{Error, Fault};

/// Raised only for a change that an older reader must not ignore.
pub const FORMAT_VERSION: u16 = 1;

/// A high byte and CRLF show at once that a file was copied as text.
const MAGIC: &[u8; 8] = b"\x89ZKMBC\r\n";
const HEADER_LEN: u64 = 24;
const ROW_LEN: u64 = 56;
const CHECKSUM_LEN: u64 = 32;
const MAX_SECTIONS: u32 = 4096;
/// A section this long starts at a multiple of it, so that it can be mapped into memory.
const ALIGNMENT: u64 = 1 << 16;
const REQUIRED: u32 = 1;
/// Only beside [`REQUIRED`], so that earlier releases refuse the file.
const LEFT_OUT: u32 = 2;

pub(crate) type Tag = [u8; 4];
/// JSON, in every kind of file.
pub(crate) const MANIFEST: Tag = *b"MNFT";
/// These three are numbered as the manifest's circuits.
pub(crate) const CIRCUIT: Tag = *b"CIRC";
pub(crate) const PROVING_KEY: Tag = *b"PKEY";
pub(crate) const VERIFYING_KEY: Tag = *b"VKEY";
/// These three are numbered as the manifest's trees.
pub(crate) const TREE: Tag = *b"TREE";
pub(crate) const TABLE: Tag = *b"TABL";
pub(crate) const CHANGE: Tag = *b"DIFF";
pub(crate) const SIGNATURE: Tag = *b"SIGN";
const KNOWN: [Tag; 8] = [
    MANIFEST,
    CIRCUIT,
    PROVING_KEY,
    VERIFYING_KEY,
    TREE,
    TABLE,
    CHANGE,
    SIGNATURE,
];

const MAX_MANIFEST: u64 = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    Prover = 1,
    Verifier = 2,
    Delta = 3,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Prover => "prover bundle",
            Self::Verifier => "verifier bundle",
            Self::Delta => "list delta",
        })
    }
}

#[derive(Clone)]
pub(crate) struct Container {
    pub(crate) kind: Kind,
    /// What messages call the file.
    pub(crate) label: String,
    sections: BTreeMap<(Tag, u32), Section>,
}

impl Container {
    pub(crate) fn new(kind: Kind) -> Self {
        Self {
            kind,
            label: format!("the {kind}"),
            sections: BTreeMap::new(),
        }
    }

    pub(crate) fn insert(&mut self, tag: Tag, index: usize, section: Section) {
        self.sections.insert((tag, index as u32), section);
    }

    pub(crate) fn remove(&mut self, tag: Tag, index: usize) {
        self.sections.remove(&(tag, index as u32));
    }

    /// What a signature covers: every section but the signature. A tree counts only by its place,
    /// as a client compresses it anew after a delta. The manifest has digests of its content.
    pub(crate) fn content_digest(&self) -> Digest {
        let signed = self
            .sections
            .iter()
            .filter(|(place, _)| **place != (SIGNATURE, 0));
        let rows = signed.map(|((tag, index), section)| {
            let checksum: &[u8] = if *tag == TREE {
                &[]
            } else {
                &section.checksum.0
            };
            [
                tag,
                &index.to_le_bytes()[..],
                &[section.required.into()],
                checksum,
            ]
            .concat()
        });
        digest_of(
            "zkmbc content 1",
            std::iter::once(vec![self.kind as u8]).chain(rows),
        )
    }

    pub(crate) fn section(&self, tag: Tag, index: usize) -> Result<&Section, Error> {
        let left_out = || self.error(Fault::LeftOut(section_name(tag, index as u32)));
        (Some(self.row(tag, index)?).filter(|it| !it.is_left_out)).ok_or_else(left_out)
    }

    /// A section that may be left out.
    pub(crate) fn row(&self, tag: Tag, index: usize) -> Result<&Section, Error> {
        let missing = || self.damaged(format!("it lacks {}", section_name(tag, index as u32)));
        self.sections.get(&(tag, index as u32)).ok_or_else(missing)
    }

    pub(crate) fn bytes(&self, tag: Tag, index: usize) -> Result<Cow<'_, [u8]>, Error> {
        let bytes = self.section(tag, index)?.bytes();
        bytes.map_err(|cause| self.error(Fault::Read(cause)))
    }

    pub(crate) fn manifest<T: serde::de::DeserializeOwned>(&self) -> Result<T, Error> {
        if self.section(MANIFEST, 0)?.len() > MAX_MANIFEST {
            let limit = MAX_MANIFEST >> 20;
            return Err(self.damaged(format!("its manifest is larger than {limit} MiB")));
        }
        serde_json::from_slice(&self.bytes(MANIFEST, 0)?)
            .map_err(|cause| self.damaged(format!("its manifest cannot be read: {cause}")))
    }

    /// Drops the signature. Keys are sorted, so that every release writes the same bytes.
    pub(crate) fn set_manifest(&mut self, manifest: &impl serde::Serialize) {
        let mut json = serde_json::json!(manifest);
        json.sort_all_objects();
        self.insert(MANIFEST, 0, Section::new(json.to_string().into_bytes()));
        self.remove(SIGNATURE, 0);
    }

    pub(crate) fn error(&self, fault: Fault) -> Error {
        fault.in_file(&self.label)
    }

    pub(crate) fn damaged(&self, what: impl ToString) -> Error {
        self.error(Fault::damaged(what))
    }
}

fn table_end(sections: u64) -> u64 {
    HEADER_LEN + ROW_LEN * sections + CHECKSUM_LEN
}

fn section_start(previous_end: u64, length: u64) -> u64 {
    previous_end.next_multiple_of(if length >= ALIGNMENT { ALIGNMENT } else { 1 })
}

fn section_name(tag: Tag, index: u32) -> String {
    format!("section {} {index}", tag.escape_ascii())
}
