//! A compiled file of whatever kind it turns out to be.

use std::path::Path;

use zkmbc_bundle::{
    Delta, Kind, Manifest, Progress, ProverBundle, PublicKey, SigningKey, VerifierBundle,
};

use crate::{Error, check_bundle};

pub enum AnyFile {
    Prover(ProverBundle),
    Verifier(VerifierBundle),
    Delta(Box<Delta>),
}

impl AnyFile {
    pub fn open(path: &Path) -> Result<Self, zkmbc_bundle::Error> {
        Ok(match Kind::of(path)? {
            Kind::Prover => Self::Prover(ProverBundle::open(path)?),
            Kind::Verifier => Self::Verifier(VerifierBundle::open(path)?),
            _ => Self::Delta(Delta::open(path)?.into()),
        })
    }

    /// A delta has none.
    pub fn manifest(&self) -> Option<&Manifest> {
        match self {
            Self::Prover(bundle) => Some(bundle.manifest()),
            Self::Verifier(bundle) => Some(bundle.manifest()),
            Self::Delta(_) => None,
        }
    }

    pub fn signer(&self) -> Option<PublicKey> {
        match self {
            Self::Prover(bundle) => bundle.signer(),
            Self::Verifier(bundle) => bundle.signer(),
            Self::Delta(delta) => delta.signer(),
        }
    }

    /// Checks that a signature covers a prover bundle's lists too, which opening does not read.
    pub fn check_signed_lists(&self) -> Result<(), zkmbc_bundle::Error> {
        match (self, self.signer()) {
            (Self::Prover(bundle), Some(signer)) => bundle.require_signer(&signer),
            (Self::Prover(_), None) | (Self::Verifier(_) | Self::Delta(_), _) => Ok(()),
        }
    }

    /// Loads every key, recompiles a prover bundle's policy, and hashes its lists again.
    pub fn verify(&self, progress: Progress) -> Result<(), Error> {
        match self {
            Self::Prover(bundle) => {
                progress("recompiling the policy", 0, 1);
                check_bundle(bundle)?;
                progress("checking the keys", 0, 1);
                bundle.prepare()?;
                let report = |done, total| progress("hashing the lists", done, total);
                // Trees on bits are hashed whenever they are read.
                for tree in bundle.forest().iter().flat_map(|it| it.trees()) {
                    tree.verify(&report).map_err(zkmbc_bundle::Error::from)?;
                }
            }
            Self::Verifier(bundle) => bundle.prepare()?,
            Self::Delta(_) => {}
        }
        Ok(())
    }

    pub fn write_signed(&self, key: &SigningKey, path: &Path) -> Result<(), zkmbc_bundle::Error> {
        match self {
            Self::Prover(bundle) => {
                // The signature covers the lists through the manifest, so they must be its own.
                bundle.trees()?;
                bundle.signed(key).write(path)
            }
            Self::Verifier(bundle) => bundle.signed(key).write(path),
            Self::Delta(delta) => delta.signed(key).write(path),
        }
    }
}
