//! Circuits are stored under DEFLATE.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;

use crate::container::section::Section;
use crate::container::{Container, Tag};
use crate::{CircuitInfo, Error};

/// What a stored circuit may decompress to.
const MAX_CIRCUIT: u64 = 512 << 20;

pub(crate) fn section(bytes: &[u8]) -> Section {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(2));
    let deflated = encoder.write_all(bytes).and_then(|()| encoder.finish());
    Section::new(deflated.expect("writing to memory succeeds"))
}

impl Container {
    /// Expands one of a circuit's sections, and parses it.
    pub(crate) fn expand<T, E: ToString>(
        &self,
        tag: Tag,
        info: &CircuitInfo,
        parse: impl FnOnce(&[u8]) -> Result<T, E>,
    ) -> Result<T, Error> {
        let damaged = |what: String| self.damaged(format!("{}: {what}", info.id));
        let (deflated, mut bytes) = (self.bytes(tag, info.index)?, Vec::new());
        let mut decoder = DeflateDecoder::new(&*deflated).take(MAX_CIRCUIT + 1);
        (decoder.read_to_end(&mut bytes)).map_err(|cause| damaged(cause.to_string()))?;
        if bytes.len() as u64 > MAX_CIRCUIT {
            return Err(damaged(format!(
                "it is larger than {} MiB",
                MAX_CIRCUIT >> 20
            )));
        }
        parse(&bytes).map_err(|cause| damaged(cause.to_string()))
    }
}
