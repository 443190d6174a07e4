//! Checks, offline, what an attestor signed about one request and its response.
//!
//! An attestation shows something only under a known attestor and a known policy, so [`verify`]
//! takes both. Whoever holds one can show it again, unless [`Facts::require`] then asks for a nonce,
//! a recipient or a greatest age.
//!
//! ```
//! use zkmbc_sdk::PublicKey;
//! use zkmbc_sdk::attestation::{self, ExpectedPolicy};
//! use zkmbc_sdk::verify::VerifierBundle;
//!
//! # std::env::set_current_dir("../conformance/compatibility/813ad31").unwrap();
//! let attestor = PublicKey::read("throwaway.pub")?;
//! let bundle = VerifierBundle::open("attest_balance.verifier")?;
//! let policy = ExpectedPolicy::of_bundle(bundle.manifest());
//!
//! let signed = attestation::read("attestation.json")?;
//! let facts = attestation::verify(&signed, &attestor, &policy)?;
//! assert_eq!(facts.request.target, "/me");
//! assert_eq!(facts.revealed[0].value, "a-17");
//! # Ok::<(), zkmbc_sdk::Error>(())
//! ```

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use zkmbc_bundle::{Attestation, AttestedRequest, Expectations, Facts, Revealed};

use crate::error::AttestationError;
use crate::{Error, Manifest, PublicKey, Result};

/// The policy under which an attestation must have been made.
pub struct ExpectedPolicy(Source);

enum Source {
    Bundle(Box<Manifest>),
    #[cfg(feature = "compiler")]
    Text(zkmbc_lang::Document),
}

impl ExpectedPolicy {
    /// The policy of a bundle: its text, its circuits and its list version.
    pub fn of_bundle(manifest: &Manifest) -> Self {
        Self(Source::Bundle(Box::new(manifest.clone())))
    }

    /// From either bundle, or from the policy's own file, which fixes only its name and text.
    #[cfg(feature = "compiler")]
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if zkmbc_bundle::Kind::of(path).is_err() {
            return Ok(Self(Source::Text(zkmbc_lang::Document::read(path)?)));
        }
        let file = zkmbc_driver::AnyFile::open(path)?;
        (file.manifest().map(Self::of_bundle)).ok_or_else(|| Error::UnexpectedDelta(path.into()))
    }

    /// The bundle's manifest, if the policy came from a bundle.
    pub fn manifest(&self) -> Option<&Manifest> {
        match &self.0 {
            Source::Bundle(manifest) => Some(manifest),
            #[cfg(feature = "compiler")]
            Source::Text(_) => None,
        }
    }

    fn check(&self, facts: &Facts) -> Result<(), AttestationError> {
        match &self.0 {
            Source::Bundle(it) => {
                let expected = (it.policy_digest(), it.list_version);
                if expected != (facts.policy_digest, facts.list_version) {
                    let cause = "the policy digest or the list version differs";
                    return Err(AttestationError::Policy(cause.into()));
                }
                facts.require_policy(&it.name, &it.text)
            }
            #[cfg(feature = "compiler")]
            Source::Text(it) => {
                let policy = it.policy(Some(&facts.policy)).unwrap_or(&it.policies[0]);
                match facts.require_policy(&policy.name, it.text()) {
                    Err(AttestationError::Policy(cause))
                        if policy.name == facts.policy && policy.may_take_wildcards() =>
                    {
                        Err(AttestationError::Policy(format!(
                            "{cause}; if the policy's lists have wildcards, those are part of the text, \
                             so verify against one of its bundles and not its file"
                        )))
                    }
                    outcome => outcome,
                }
            }
        }
    }
}

/// Reads an attestation's file, of at most 2 MiB. Nothing in it is checked yet.
pub fn read(path: impl AsRef<Path>) -> Result<Attestation> {
    let (path, mut bytes) = (path.as_ref(), Vec::new());
    let most = Attestation::MAX_LEN as u64 + 1;
    let read = File::open(path).and_then(|it| it.take(most).read_to_end(&mut bytes));
    read.map_err(|cause| Error::Read(path.into(), cause))?;
    Attestation::from_bytes(&bytes).map_err(|cause| Error::AttestationFile(path.into(), cause))
}

/// The facts, if `attestor` signed them under `policy`. Otherwise [`Error::Attestation`].
pub fn verify<'a>(
    attestation: &'a Attestation,
    attestor: &PublicKey,
    policy: &ExpectedPolicy,
) -> Result<&'a Facts> {
    let facts = attestation.facts(attestor)?;
    policy.check(facts)?;
    Ok(facts)
}

/// One word for why an attestation shows nothing, such as `changed` or `too_old`. The Python package
/// and the JavaScript module use the same.
pub fn cause_name(cause: &AttestationError) -> &'static str {
    match cause {
        AttestationError::Unreadable(_) => "unreadable",
        AttestationError::Version(_) => "version",
        AttestationError::Changed => "changed",
        AttestationError::Signer(_) => "signer",
        AttestationError::Policy(_) => "policy",
        AttestationError::Host(_) => "host",
        AttestationError::Nonce => "nonce",
        AttestationError::Recipient => "recipient",
        AttestationError::TooOld { .. } => "too_old",
        AttestationError::Future => "future",
        // The type is another crate's, and may grow.
        _ => "other",
    }
}
