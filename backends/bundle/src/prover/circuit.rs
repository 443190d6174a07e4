//! Circuits as a prover bundle stores them.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use zkmbc_r1cs::Circuit;

/// What a stored circuit may decompress to.
const MAX_CIRCUIT: u64 = 512 << 20;

pub(crate) fn compress(circuit: &Circuit) -> Vec<u8> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(2));
    (encoder.write_all(&circuit.to_bytes()))
        .and_then(|()| encoder.finish())
        .expect("writing to memory succeeds")
}

pub(crate) fn expand(compressed: &[u8]) -> Result<Circuit, String> {
    let mut bytes = Vec::new();
    let mut decoder = DeflateDecoder::new(compressed).take(MAX_CIRCUIT + 1);
    (decoder.read_to_end(&mut bytes)).map_err(|cause| cause.to_string())?;
    if bytes.len() as u64 > MAX_CIRCUIT {
        return Err(format!("it is larger than {} MiB", MAX_CIRCUIT >> 20));
    }
    Circuit::from_bytes(&bytes).map_err(|cause| cause.to_string())
}
