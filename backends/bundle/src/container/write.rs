//! Writing a file, whole or in pieces.

use std::io::{self, Read, Write};
#[cfg(feature = "prover")]
use std::path::Path;

use zkmbc_r1cs::Digest;

use super::{Container, FORMAT_VERSION, LEFT_OUT, MAGIC, REQUIRED, section_start, table_end};
use crate::container::section;
#[cfg(feature = "prover")]
use crate::disk::atomic::{self, Staged};
use crate::{Error, Fault};

impl Container {
    /// The length of the file that this is written as.
    pub(crate) fn size(&self) -> u64 {
        let sections = self.sections.values();
        sections.fold(table_end(self.sections.len() as u64), |end, section| {
            section_start(end, section.len()) + section.len()
        })
    }

    /// The header and the rows, without their checksum.
    fn table(&self) -> Vec<u8> {
        let mut head = MAGIC.to_vec();
        head.extend(FORMAT_VERSION.to_le_bytes());
        head.extend((self.kind as u16).to_le_bytes());
        head.extend((self.sections.len() as u32).to_le_bytes());
        head.extend(self.size().to_le_bytes());
        for ((tag, index), section) in &self.sections {
            head.extend(tag);
            head.extend(index.to_le_bytes());
            let flags =
                u32::from(section.required) * REQUIRED + u32::from(section.is_left_out) * LEFT_OUT;
            head.extend(flags.to_le_bytes());
            head.extend(0u32.to_le_bytes());
            head.extend(section.len().to_le_bytes());
            head.extend(section.checksum.0);
        }
        head
    }

    /// The rows hold every section's checksum, so this one stands for the whole file.
    pub(crate) fn checksum(&self) -> Digest {
        Digest::of(&self.table())
    }

    fn head(&self) -> Vec<u8> {
        [&self.table()[..], &self.checksum().0].concat()
    }

    /// Up to `most` bytes of the file, from `offset`.
    pub(crate) fn read_at(&self, offset: u64, most: usize) -> Result<Vec<u8>, Error> {
        let stop = offset.saturating_add(most as u64).min(self.size());
        let mut bytes = vec![0; stop.saturating_sub(offset) as usize];
        let head = section::Section::new(self.head());
        let mut end = 0;
        for part in std::iter::once(&head).chain(self.sections.values()) {
            let start = section_start(end, part.len());
            end = start + part.len();
            let (from, to) = (start.max(offset), end.min(stop));
            if from < to {
                let source = part.range.start + (from - start);
                let piece = part.source.read(source..source + (to - from));
                let piece = piece.map_err(|cause| self.error(Fault::Read(cause)))?;
                bytes[(from - offset) as usize..][..piece.len()].copy_from_slice(&piece);
            }
        }
        Ok(bytes)
    }

    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let head = self.head();
        out.write_all(&head)?;
        let mut end = head.len() as u64;
        for section in self.sections.values() {
            let start = section_start(end, section.len());
            io::copy(&mut io::repeat(0).take(start - end), out)?;
            if !section.stream(out)? {
                return Err(section::changed());
            }
            end = start + section.len();
        }
        Ok(())
    }

    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::with_capacity(self.size() as usize);
        (self.write_to(&mut bytes)).map_err(|cause| self.error(Fault::Read(cause)))?;
        Ok(bytes)
    }

    #[cfg(feature = "prover")]
    pub(crate) fn stage(&self, path: &Path) -> Result<Staged, Error> {
        Staged::new(path, |out| self.write_to(out))
    }

    #[cfg(feature = "prover")]
    pub(crate) fn write(&self, path: &Path) -> Result<(), Error> {
        atomic::commit([self.stage(path)?])
    }
}
