//! What the two kinds of bundle have in common: a container whose manifest has been checked.

use zkmbc_statement::{CircuitId, Edition, Plan};

use crate::container::{Container, VERIFYING_KEY};
use crate::manifest::stored::Stored;
use crate::{Error, Fault, Manifest, ProofSystem, PublicKey, SigningKey, TreeInfo};

pub(crate) struct Contents {
    pub(crate) container: Container,
    pub(crate) manifest: Manifest,
    pub(crate) backend: ProofSystem,
    pub(crate) signer: Option<PublicKey>,
}

impl Contents {
    pub(crate) fn new(container: Container) -> Result<Self, Error> {
        let signer = container.signer(None)?;
        let stored = container.manifest::<Stored>();
        let stored = stored.map_err(|error| newer_feature(&container).unwrap_or(error))?;
        let manifest = stored.understood();
        let manifest = manifest
            .map_err(|what| newer_feature(&container).unwrap_or_else(|| container.damaged(what)))?;
        let backend = ProofSystem::named(&manifest.backend)
            .map_err(|_| container.error(crate::registry::absent(&manifest.backend)))?;
        for info in &manifest.circuits {
            if container.section(VERIFYING_KEY, info.index)?.checksum != info.verifying_key_digest {
                let what = format!("the verifying key of {} is not its manifest's", info.id);
                return Err(container.damaged(what));
            }
        }
        Ok(Self {
            container,
            manifest,
            backend,
            signer,
        })
    }

    pub(crate) fn signed(&self, key: &SigningKey) -> Self {
        Self {
            container: self.container.signed(key, None),
            manifest: self.manifest.clone(),
            backend: self.backend,
            signer: Some(key.public_key()),
        }
    }

    /// The same bundle, unsigned, under another version number.
    pub(crate) fn at_version(&self, list_version: u64) -> Result<Self, Error> {
        let Manifest { trees, text, .. } = &self.manifest;
        Self::new(self.with_lists(list_version, trees, text)?)
    }

    pub(crate) fn verifying_key(&self, id: CircuitId) -> Result<Vec<u8>, Error> {
        let (_, info) = self.manifest.circuit(id)?;
        Ok(self.container.bytes(VERIFYING_KEY, info.index)?.into())
    }

    /// An unsigned copy of the container whose manifest speaks of other lists.
    pub(crate) fn with_lists(
        &self,
        list_version: u64,
        trees: &[TreeInfo],
        text: &str,
    ) -> Result<Container, Error> {
        let mut container = self.container.clone();
        let mut json: serde_json::Map<_, _> = container.manifest()?;
        json.insert("list_version".to_owned(), list_version.into());
        json.insert("trees".to_owned(), serde_json::json!(trees));
        json.insert("text".to_owned(), text.into());
        container.set_manifest(&json);
        Ok(container)
    }

    pub(crate) fn fmt(&self, name: &str, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (f.debug_struct(name))
            .field("name", &self.manifest.name)
            .field("policy_digest", &self.manifest.policy_digest())
            .field("list_version", &self.manifest.list_version)
            .finish_non_exhaustive()
    }
}

/// A manifest that cannot be read may be a later release's, and not damaged.
fn newer_feature(container: &Container) -> Option<Error> {
    let json = container.manifest::<serde_json::Value>().ok()?;
    let newer = |what: &str, number: &serde_json::Value, known: u64| {
        let number = number.as_u64().filter(|&it| it > known)?;
        Some(container.error(Fault::NewerFeature(format!("{what} {number}"))))
    };
    newer("edition", &json["edition"], Edition::NEWEST.into())
        .or_else(|| newer("a plan of version", &json["plan"]["version"], Plan::VERSION))
}
