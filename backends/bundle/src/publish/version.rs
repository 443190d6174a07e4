//! List versions never go back: clients refuse a bundle that is not above the one they hold.

use std::path::Path;

use crate::{Bundles, Delta, Error, ProverBundle, VerifierBundle};

impl Bundles {
    /// Raises the list version above that of every bundle and delta of the same name in `folder`,
    /// whatever their keys. If the newest there are these very bundles, it gives those, with
    /// their signatures.
    pub fn following(self, folder: impl AsRef<Path>) -> Result<Self, Error> {
        let name = &self.prover.manifest().name;
        let [prover, verifier] = Self::paths(&folder, name);
        let (prover, verifier) = (
            ProverBundle::open(prover).ok(),
            VerifierBundle::open(verifier).ok(),
        );
        let deltas = Delta::paths(&folder, name)
            .into_iter()
            .map(|(version, _)| version);
        let highest = deltas
            .chain(verifier.as_ref().map(|it| it.manifest().list_version))
            .max();
        let next = self.after(prover.as_ref(), highest.unwrap_or(0))?;
        match (prover, verifier) {
            (Some(prover), Some(verifier))
                if is_same(&prover, &next.prover)
                    && verifier.manifest() == prover.manifest()
                    && verifier.signer() == prover.signer() =>
            {
                Ok(Self {
                    prover,
                    verifier: verifier.holding(next.verifier.list_key().cloned()),
                })
            }
            _ => Ok(next),
        }
    }

    /// For an administrator who no longer has the earlier bundles. It refuses to go down.
    pub fn at_list_version(self, version: u64) -> Result<Self, Error> {
        let held = self.prover.manifest().list_version;
        if version < held {
            return Err(Error::Rollback {
                offered: version,
                held,
            });
        }
        self.numbered(version)
    }

    /// `highest` is a version that is known to be taken, or 0.
    pub(crate) fn after(
        &self,
        earlier: Option<&ProverBundle>,
        highest: u64,
    ) -> Result<Self, Error> {
        let own = self.prover.manifest().list_version;
        let mut taken = highest;
        if let Some(earlier) = earlier {
            let held = earlier.manifest().list_version;
            let again = self.numbered(held)?;
            if held >= highest.max(own) && is_same(&again.prover, earlier) {
                return Ok(again);
            }
            taken = taken.max(held);
        }
        self.numbered(own.max(next_version(taken)?))
    }

    fn numbered(&self, version: u64) -> Result<Self, Error> {
        let Self { prover, verifier } = self;
        if version == prover.manifest().list_version {
            return Ok(self.clone());
        }
        Ok(Self {
            prover: prover.with_contents(prover.contents.at_version(version)?),
            verifier: verifier.with_contents(verifier.contents.at_version(version)?),
        })
    }
}

fn is_same(one: &ProverBundle, other: &ProverBundle) -> bool {
    one.contents.container.content_digest() == other.contents.container.content_digest()
}

pub(crate) fn next_version(version: u64) -> Result<u64, Error> {
    version.checked_add(1).ok_or(Error::Rollback {
        offered: version,
        held: version,
    })
}
