//! Bundles, deltas and proofs that a release wrote, which every later one must still take.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use zkmbc_bundle::{Delta, ProverBundle, VerifierBundle};
use zkmbc_r1cs::{Scalar, scalar};
use zkmbc_statement::{
    Cipher, Disclosure, InnerStates, OpeningPublic, PadPublic, RecordPublic, TrafficKey,
};

use crate::Error;
use crate::error::{Failure, Finding, require};
use crate::jsonl::{self, Hex, Version};

/// One line of a release's `index.jsonl`. File names are relative to that file.
#[derive(Deserialize)]
pub(crate) struct Entry {
    #[serde(default, rename = "version")]
    _version: Version,
    pub(crate) name: String,
    pub(crate) backend: String,
    verifier: PathBuf,
    proof: PathBuf,
    cipher: Cipher,
    /// The record that the proof is about, or the one that holds Finished.
    payload: Hex,
    sequence: u64,
    /// Most significant byte first.
    #[serde(with = "hex")]
    commitment: [u8; 32],
    opening: Option<Place>,
    pad: Option<ProvedPad>,
    prover: Option<Prover>,
}

#[derive(Deserialize)]
struct Place {
    #[serde(with = "hex")]
    hello_hash: [u8; 32],
    offset: u16,
    #[serde(with = "hex")]
    inner_states: [u8; InnerStates::LEN],
    disclosure: Hex,
}

/// It makes the entry's proof an online one.
#[derive(Deserialize)]
struct ProvedPad {
    length: usize,
    #[serde(with = "hex")]
    commitment: [u8; 32],
    proof: Hex,
}

/// What it takes to prove the record again.
#[derive(Deserialize)]
struct Prover {
    bundle: PathBuf,
    /// Brings the bundle to the verifier's list version.
    delta: PathBuf,
    key: Hex,
    #[serde(with = "hex")]
    iv: [u8; 12],
}

pub(crate) struct Release {
    pub(crate) folder: PathBuf,
    pub(crate) entries: Vec<Entry>,
}

/// Reads the index of each release in `folder`.
pub(crate) fn load(folder: &Path) -> Result<Vec<Release>, Error> {
    let folders = jsonl::entries(folder)?
        .into_iter()
        .filter(|path| path.is_dir());
    folders
        .map(|folder| {
            Ok(Release {
                entries: jsonl::read(&folder.join("index.jsonl"))?,
                folder,
            })
        })
        .collect()
}

impl Entry {
    pub(crate) fn check(&self, folder: &Path) -> Finding {
        let verifier = VerifierBundle::open(folder.join(&self.verifier))?;
        verifier.prepare()?;
        let path = folder.join(&self.proof);
        let proof = std::fs::read(&path).map_err(Error::io(path))?;
        self.verify(&verifier, self.sequence, &proof)?;
        let misplaced = self.verify(&verifier, self.sequence ^ 1, &proof);
        require(
            misplaced.is_err(),
            "the proof verifies under another sequence number",
        )?;

        if let Some(prover) = &self.prover {
            let earlier = ProverBundle::open(folder.join(&prover.bundle))?;
            let bundle = Delta::open(folder.join(&prover.delta))?.apply(&earlier, &|_, _, _| {})?;
            let key = TrafficKey::new(self.cipher, &prover.key.0, prover.iv)?;
            let fresh = bundle.prove_record(&self.record(self.sequence)?, &key)?;
            self.verify(&verifier, self.sequence, &fresh)?;
        }
        Ok(())
    }

    fn verify(&self, verifier: &VerifierBundle, sequence: u64, proof: &[u8]) -> Finding {
        let (cipher, commitment) = (self.cipher, element(self.commitment)?);
        if let Some(place) = &self.opening {
            let mut public = OpeningPublic::new(
                cipher,
                place.hello_hash,
                &self.payload.0,
                sequence,
                place.offset,
                commitment,
                InnerStates::from_bytes(place.inner_states),
            )?;
            public.disclosure = Disclosure::from_bytes(cipher.hash(), &place.disclosure.0);
            return Ok(verifier.verify_opening(&public, proof)?);
        }
        let record = self.record(sequence)?;
        let Some(pad) = &self.pad else {
            return Ok(verifier.verify_record(&record, proof)?);
        };
        let public = PadPublic {
            cipher,
            length: pad.length,
            sequence,
            commitment,
            pad_commitment: element(pad.commitment)?,
        };
        verifier.verify_pad(&public, &pad.proof.0)?;
        Ok(verifier.verify_online(&record, &public, proof)?)
    }

    fn record(&self, sequence: u64) -> Result<RecordPublic, Failure> {
        Ok(RecordPublic::new(
            self.cipher,
            &self.payload.0,
            sequence,
            element(self.commitment)?,
        )?)
    }
}

fn element(mut big_endian: [u8; 32]) -> Result<Scalar, Failure> {
    big_endian.reverse();
    scalar::from_bytes(big_endian)
        .ok_or_else(|| Failure("a commitment is not a field element".into()))
}
