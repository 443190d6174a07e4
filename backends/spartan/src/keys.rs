//! The verifying key is the compressed R1CS. The proving key is two digests.

use std::io::Read;

use flate2::bufread::ZlibDecoder;
use zkmbc_backend::Error;
use zkmbc_r1cs::R1cs;
#[cfg(feature = "prover")]
use {
    crate::label::Label,
    flate2::{Compression, write::ZlibEncoder},
    std::io::Write,
    zkmbc_backend::Keys,
};

const VERSION: [u8; 4] = 1u32.to_le_bytes();
const MAX_R1CS_BYTES: u64 = 256 << 20;

fn malformed(reason: impl ToString) -> Error {
    Error::MalformedKey(reason.to_string())
}

#[cfg(feature = "prover")]
pub(crate) fn write(r1cs: &R1cs, label: Label) -> Keys {
    let mut encoder = ZlibEncoder::new(VERSION.to_vec(), Compression::default());
    let verifying = encoder
        .write_all(&r1cs.to_bytes())
        .and_then(|()| encoder.finish());
    Keys {
        proving: [&VERSION[..], &r1cs.digest().0, &label].concat(),
        verifying: verifying.expect("writing to memory cannot fail"),
    }
}

#[cfg(feature = "prover")]
pub(crate) fn read_proving(bytes: &[u8], r1cs: &R1cs) -> Result<Label, Error> {
    let label = after_version(bytes)?.strip_prefix(&r1cs.digest().0);
    let label = label.ok_or_else(|| malformed("it belongs to another circuit"))?;
    label
        .try_into()
        .map_err(|_| malformed("it has the wrong length"))
}

pub(crate) fn read_verifying(bytes: &[u8]) -> Result<R1cs, Error> {
    let mut decoder = ZlibDecoder::new(after_version(bytes)?);
    let mut r1cs = Vec::new();
    decoder
        .by_ref()
        .take(MAX_R1CS_BYTES + 1)
        .read_to_end(&mut r1cs)
        .map_err(malformed)?;
    if r1cs.len() as u64 > MAX_R1CS_BYTES {
        return Err(malformed("it unpacks to over 256 MiB"));
    }
    if !decoder.into_inner().is_empty() {
        return Err(malformed("bytes follow its end"));
    }
    R1cs::from_bytes(&r1cs).map_err(malformed)
}

fn after_version(bytes: &[u8]) -> Result<&[u8], Error> {
    bytes
        .strip_prefix(&VERSION)
        .ok_or_else(|| malformed("it is not of version 1, which this release reads"))
}
