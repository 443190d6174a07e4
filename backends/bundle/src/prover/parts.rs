//! A Groth16 bundle in parts, so that a client downloads only those that it uses.
//!
//! The first part is the bundle's *core*: a bundle that leaves out its circuits and proving keys,
//! and keeps their checksums. So its signature holds, and covers every part that comes later.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use zkmbc_backend::Backend;
use zkmbc_groth16::{Groth16, Packing};
use zkmbc_r1cs::Digest;
use zkmbc_statement::CircuitId;

use crate::container::section::{Section, Source};
use crate::container::{CIRCUIT, Container, PROVING_KEY, Tag};
use crate::contents::Contents;
use crate::manifest::digest_of;
use crate::{CircuitInfo, Error, Fault, Manifest, ProverBundle, deflated};

/// Shared out evenly among a bundle's compressed circuits.
const MAX_CIRCUITS: u64 = 4 << 30;

/// A circuit, or its proving key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub circuit: CircuitId,
    pub is_key: bool,
    index: usize,
    checksum: Digest,
}

/// The content of a [`Part`], which has its checksum.
pub struct ReceivedPart(Section);

impl Part {
    /// The number of the core, among the parts of a [`SplitBundle`].
    pub const CORE: u32 = 0;

    pub fn number(&self) -> u32 {
        1 + 2 * self.index as u32 + u32::from(self.is_key)
    }

    /// Names the bytes that travel.
    pub fn name(&self) -> Digest {
        digest_of("zkmbc part 1", [&self.tag()[..], &self.checksum.0])
    }

    fn tag(&self) -> Tag {
        if self.is_key { PROVING_KEY } else { CIRCUIT }
    }

    /// Reads what a middlebox sent, into a file with no name in `folder`.
    pub fn receive(self, sent: &mut dyn Read, folder: &Path) -> Result<ReceivedPart, Error> {
        let mut unpack = || {
            let mut file = tempfile::tempfile_in(folder)?;
            match self.is_key {
                true => Packing::unpack(sent, &mut file)?,
                false => drop(io::copy(sent, &mut file)?),
            }
            let section = Section {
                range: 0..file.metadata()?.len(),
                source: Arc::new(Source::File(file.into())),
                checksum: self.checksum,
                ..Section::new(Vec::new())
            };
            Ok(section.stream(&mut io::sink())?.then_some(section))
        };
        let fault = match unpack() {
            Ok(Some(section)) => return Ok(ReceivedPart(section)),
            Ok(None) => Fault::damaged("it does not match its checksum"),
            Err(cause) => Fault::Read(cause),
        };
        Err(fault.in_file(&self.to_string()))
    }
}

impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let what = if self.is_key { "the key of" } else { "circuit" };
        write!(f, "{what} {}", self.circuit)
    }
}

/// The other backends' bundles are small, and travel whole.
pub(super) fn has_parts(manifest: &Manifest) -> bool {
    manifest.backend == Groth16.name()
}

impl ProverBundle {
    /// What it leaves out. Only a client's own copy of a Groth16 bundle lacks anything.
    pub fn missing_parts(&self) -> Vec<Part> {
        let missing = self.parts().filter(|(_, section)| section.is_left_out);
        missing.map(|(part, _)| part).collect()
    }

    /// The most bytes that a part can have as it travels. For a key, this reads its circuit.
    pub fn max_size_of(&self, part: &Part) -> Result<u64, Error> {
        Ok(match part.is_key {
            true => Packing::max_size(self.circuit(part.circuit)?.r1cs()),
            false => MAX_CIRCUITS / self.manifest().circuits.len().max(1) as u64,
        })
    }

    pub fn with_parts(&self, received: &[ReceivedPart]) -> Self {
        self.filled_from(received.iter().map(|it| &it.0))
    }

    /// Takes what it lacks from any other bundle that has the same bytes.
    pub fn with_parts_of(&self, other: &Self) -> Self {
        self.filled_from(other.parts().map(|(_, section)| section))
    }

    /// Stores the circuits that it has [adopted](Self::adopt), where that gives the bundle's own
    /// bytes. It may not: another release may compress them otherwise, and labels may differ.
    pub fn with_adopted_circuits(&self) -> Self {
        let store = |part: Part| {
            let (position, _) = self.manifest().circuit(part.circuit).ok()?;
            let circuit = self.slots[position].circuit.ready()?;
            Some(ReceivedPart(deflated::section(&circuit.to_bytes())))
        };
        let circuits = self.missing_parts().into_par_iter().filter(|it| !it.is_key);
        self.with_parts(&circuits.filter_map(store).collect::<Vec<_>>())
    }

    pub(super) fn lacks_key(&self, info: &CircuitInfo) -> bool {
        let row = self.contents.container.row(PROVING_KEY, info.index);
        row.is_ok_and(|it| it.is_left_out)
    }

    fn parts(&self) -> impl Iterator<Item = (Part, &Section)> {
        let both = |info| [(info, false), (info, true)];
        let circuits = self.manifest().circuits.iter();
        (circuits.flat_map(both)).filter_map(|(info, is_key): (&CircuitInfo, bool)| {
            let tag = if is_key { PROVING_KEY } else { CIRCUIT };
            let section = self.contents.container.row(tag, info.index).ok()?;
            let part = Part {
                circuit: info.id,
                is_key,
                index: info.index,
                checksum: section.checksum,
            };
            Some((part, section))
        })
    }

    /// A section counts by its own checksum, whichever part it was meant for.
    fn filled_from<'a>(&self, found: impl Iterator<Item = &'a Section>) -> Self {
        let found = Vec::from_iter(found.filter(|it| !it.is_left_out));
        let mut container = self.contents.container.clone();
        for part in self.missing_parts() {
            if let Some(&section) = found.iter().find(|it| it.checksum == part.checksum) {
                let section = Section {
                    required: true,
                    ..section.clone()
                };
                container.insert(part.tag(), part.index, section);
            }
        }
        self.with_container(container)
    }

    /// `container` must have the same content digest.
    fn with_container(&self, container: Container) -> Self {
        self.with_contents(Contents {
            container,
            manifest: self.manifest().clone(),
            ..*self.contents
        })
    }
}

/// A whole prover bundle as a middlebox serves it. It packs each piece of a key when that is asked for.
pub struct SplitBundle {
    core: ProverBundle,
    parts: Vec<(Part, Section, Option<Packing>)>,
}

impl SplitBundle {
    /// On any backend but Groth16, the core is the whole bundle.
    pub fn new(whole: &ProverBundle) -> Result<Self, Error> {
        let (mut core, mut parts) = (whole.contents.container.clone(), Vec::new());
        for (part, _) in whole.parts().filter(|_| has_parts(whole.manifest())) {
            let section = whole.contents.container.section(part.tag(), part.index)?;
            let packing = (part.is_key).then(|| Packing::of(&bytes_of(section), section.len()));
            // What cannot be packed stays in the core, and the client's check names its fault.
            if let Ok(packing) = packing.transpose()
                && section.required
            {
                core.insert(part.tag(), part.index, section.left_out());
                parts.push((part, section.clone(), packing));
            }
        }
        let core = whole.with_container(core);
        Ok(Self { core, parts })
    }

    /// The name of the part with this number, its length, and up to `most` of its bytes from `offset`.
    pub fn read_at(
        &self,
        number: u32,
        offset: u64,
        most: usize,
    ) -> Option<(Digest, u64, Result<Vec<u8>, Error>)> {
        let core = &self.core;
        if number == Part::CORE {
            return Some((core.checksum(), core.size(), core.read_at(offset, most)));
        }
        let (part, section, packing) = self.parts.iter().find(|it| it.0.number() == number)?;
        let (read, len) = (bytes_of(section), section.len());
        let (size, bytes) = match packing {
            Some(it) => (it.size(), it.read_at(&read, offset, most)),
            None => {
                let stop = offset.saturating_add(most as u64).min(len);
                (len, read(offset.min(len)..stop))
            }
        };
        let failed = |cause| core.contents.container.error(Fault::Read(cause));
        Some((part.name(), size, bytes.map_err(failed)))
    }
}

fn bytes_of(section: &Section) -> impl Fn(Range<u64>) -> io::Result<Vec<u8>> {
    let start = section.range.start;
    move |range| {
        Ok((section
            .source
            .read(start + range.start..start + range.end)?)
        .into_owned())
    }
}
