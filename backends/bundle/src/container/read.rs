//! Reading a file from anyone: no length is believed beyond the file's own size.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

use zkmbc_r1cs::Digest;

use super::{
    CHECKSUM_LEN, CIRCUIT, Container, FORMAT_VERSION, HEADER_LEN, KNOWN, Kind, LEFT_OUT, MAGIC,
    MAX_SECTIONS, PROVING_KEY, REQUIRED, ROW_LEN, Tag, section_name, section_start, table_end,
};
use crate::container::section::{Section, Source};
use crate::{Error, Fault};

impl Kind {
    /// Reads only a file's header.
    pub fn of(path: impl AsRef<Path>) -> Result<Self, Error> {
        let file = path.as_ref().display().to_string();
        let header = open(path.as_ref()).and_then(|(source, size)| read_header(&source, size));
        Ok(header.map_err(|fault| fault.in_file(&file))?.0)
    }
}

impl Container {
    /// Checks every byte of the file, and keeps none of them in memory.
    pub(crate) fn open(path: &Path, kind: Kind) -> Result<Self, Error> {
        let mut container = Self::new(kind);
        container.label = path.display().to_string();
        let (source, size) = open(path).map_err(|fault| container.error(fault))?;
        container.filled_from(source, size)
    }

    pub(crate) fn from_bytes(bytes: Vec<u8>, kind: Kind) -> Result<Self, Error> {
        let size = bytes.len() as u64;
        Self::new(kind).filled_from(Source::Memory(bytes), size)
    }

    fn filled_from(mut self, source: Source, size: u64) -> Result<Self, Error> {
        match self.read_sections(&Arc::new(source), size) {
            Ok(()) => Ok(self),
            Err(fault) => Err(self.error(fault)),
        }
    }

    fn read_sections(&mut self, source: &Arc<Source>, size: u64) -> Result<(), Fault> {
        let (found, count, stated_size) = read_header(source, size)?;
        let mut end = table_end(count.into());
        let head = read_up_to(source, end, size)?;
        let (table, checksum) = head.split_at(head.len() - CHECKSUM_LEN as usize);
        if Digest::of(table).0 != checksum {
            return Err(Fault::damaged("its header does not match its checksum"));
        }
        if found != self.kind {
            let expected = self.kind;
            return Err(Fault::WrongKind { found, expected });
        }
        require_size(stated_size, size)?;

        for mut row in table[HEADER_LEN as usize..].chunks(ROW_LEN as usize) {
            let tag: Tag = take(&mut row);
            let index = u32::from_le_bytes(take(&mut row));
            let flags = u32::from_le_bytes(take(&mut row));
            let reserved = u32::from_le_bytes(take(&mut row));
            let length = u64::from_le_bytes(take(&mut row));
            let name = section_name(tag, index);
            let required = flags & REQUIRED != 0;
            let is_left_out = flags == REQUIRED | LEFT_OUT
                && (found, length) == (Kind::Prover, 0)
                && [CIRCUIT, PROVING_KEY].contains(&tag);
            let has_known_flags = flags == REQUIRED || is_left_out;
            if required && (!KNOWN.contains(&tag) || !has_known_flags || reserved != 0) {
                return Err(Fault::NewerFeature(name));
            }
            let start = section_start(end, length);
            if start > size || length > size - start {
                return Err(Fault::damaged(format!("{name} runs past its end")));
            }
            let padding = source.read(end..start).map_err(Fault::Read)?;
            end = start + length;
            let section = Section {
                source: Arc::clone(source),
                range: start..end,
                checksum: Digest(take(&mut row)),
                required,
                is_left_out,
            };
            if padding.iter().any(|&byte| byte != 0)
                || !section.stream(&mut io::sink()).map_err(Fault::Read)?
            {
                let what = format!("{name} does not match its checksum");
                return Err(Fault::damaged(what));
            }
            if self.sections.insert((tag, index), section).is_some() {
                return Err(Fault::damaged(format!("it has {name} twice")));
            }
        }
        if end != size || stated_size != size {
            return Err(Fault::damaged("bytes follow its end"));
        }
        Ok(())
    }
}

fn open(path: &Path) -> Result<(Source, u64), Fault> {
    // Checked first, because opening a pipe waits for its writer.
    if !path.metadata().map_err(Fault::Read)?.is_file() {
        return Err(Fault::Read(io::Error::other("it is not a regular file")));
    }
    let file = File::open(path).map_err(Fault::Read)?;
    let size = file.metadata().map_err(Fault::Read)?.len();
    Ok((Source::File(Mutex::new(file)), size))
}

/// The kind, the number of sections and the stated size.
fn read_header(source: &Source, size: u64) -> Result<(Kind, u32, u64), Fault> {
    let start = read_up_to(source, size.min(MAGIC.len() as u64), size)?;
    if !MAGIC.starts_with(&start) {
        return Err(Fault::Foreign);
    }
    let header = read_up_to(source, HEADER_LEN, size)?;
    let mut fields = &header[MAGIC.len()..];
    match u16::from_le_bytes(take(&mut fields)) {
        0 => return Err(Fault::damaged("its format version is 0")),
        FORMAT_VERSION => {}
        newer => return Err(Fault::NewerVersion(newer)),
    }
    let number = u16::from_le_bytes(take(&mut fields));
    let kind = ([Kind::Prover, Kind::Verifier, Kind::Delta].into_iter())
        .find(|&kind| kind as u16 == number)
        .ok_or_else(|| Fault::NewerFeature(format!("file kind {number}")))?;
    let count = u32::from_le_bytes(take(&mut fields));
    if count > MAX_SECTIONS {
        let what = format!("it has more than {MAX_SECTIONS} sections");
        return Err(Fault::damaged(what));
    }
    Ok((kind, count, u64::from_le_bytes(take(&mut fields))))
}

fn read_up_to(source: &Source, end: u64, size: u64) -> Result<Cow<'_, [u8]>, Fault> {
    require_size(end, size)?;
    source.read(0..end).map_err(Fault::Read)
}

fn require_size(expected: u64, found: u64) -> Result<(), Fault> {
    if found < expected {
        return Err(Fault::Truncated { found, expected });
    }
    Ok(())
}

fn take<const N: usize>(fields: &mut &[u8]) -> [u8; N] {
    let (&field, rest) = (fields.split_first_chunk()).expect("headers and rows are read whole");
    *fields = rest;
    field
}
