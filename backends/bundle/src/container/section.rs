//! A run of bytes with its checksum, in memory or left in an open file until it is needed.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use sha2::{Digest as _, Sha256};
use zkmbc_r1cs::Digest;

pub(crate) const CHUNK: u64 = 1 << 20;

/// The file stays open, so renaming another over it changes nothing here.
pub(crate) enum Source {
    Memory(Vec<u8>),
    File(Mutex<File>),
}

impl Source {
    /// The range must lie within the size that the source had when it was opened.
    pub(crate) fn read(&self, range: Range<u64>) -> io::Result<Cow<'_, [u8]>> {
        match self {
            Self::Memory(bytes) => Ok(bytes[range.start as usize..range.end as usize].into()),
            Self::File(file) => {
                let length = usize::try_from(range.end - range.start).map_err(io::Error::other)?;
                let mut bytes = Vec::new();
                bytes.try_reserve_exact(length)?;
                bytes.resize(length, 0);
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                file.seek(SeekFrom::Start(range.start))?;
                file.read_exact(&mut bytes)?;
                Ok(bytes.into())
            }
        }
    }
}

#[derive(Clone)]
pub(crate) struct Section {
    pub(crate) source: Arc<Source>,
    pub(crate) range: Range<u64>,
    pub(crate) checksum: Digest,
    /// A reader that does not know the section must refuse the file.
    pub(crate) required: bool,
    /// It has no bytes here, and `checksum` is of those that it stands for.
    pub(crate) is_left_out: bool,
}

impl Section {
    pub(crate) fn new(bytes: Vec<u8>) -> Self {
        Self {
            range: 0..bytes.len() as u64,
            checksum: Digest::of(&bytes),
            source: Arc::new(Source::Memory(bytes)),
            required: true,
            is_left_out: false,
        }
    }

    pub(crate) fn left_out(&self) -> Self {
        Self {
            checksum: self.checksum,
            is_left_out: true,
            ..Self::new(Vec::new())
        }
    }

    pub(crate) fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// A file is checked again, since it may have been written to since it was opened.
    pub(crate) fn bytes(&self) -> io::Result<Cow<'_, [u8]>> {
        let bytes = self.source.read(self.range.clone())?;
        if matches!(bytes, Cow::Owned(_)) && Digest::of(&bytes) != self.checksum {
            return Err(changed());
        }
        Ok(bytes)
    }

    /// Streams the bytes, and says whether they match the checksum.
    pub(crate) fn stream(&self, out: &mut dyn Write) -> io::Result<bool> {
        if self.is_left_out {
            return Ok(true);
        }
        let mut hasher = Sha256::new();
        for start in self.range.clone().step_by(CHUNK as usize) {
            let chunk = self.source.read(start..self.range.end.min(start + CHUNK))?;
            hasher.update(&chunk);
            out.write_all(&chunk)?;
        }
        Ok(Digest(hasher.finalize().into()) == self.checksum)
    }
}

pub(crate) fn changed() -> io::Error {
    io::Error::other("the bundle's file was overwritten while it was open")
}
