//! Whose bundles a client fetches.

use std::fs;
use std::io::{ErrorKind, Read};
use std::path::Path;

use tracing::info;
use zkmbc_bundle::{PublicKey, write_atomically};
use zkmbc_wire::Offer;

use super::{Permission, bundle_error, state_error};
use crate::Error;

const FILE: &str = "pinned-keys";
const HEADER: &str = "zkmbc pinned keys 1";
const MAX_FILE: u64 = 1 << 20;

/// The administrators' keys and the policy digests that the user has named.
///
/// With neither, the keys of the first network that the client meets are pinned.
#[derive(Default)]
pub struct Trust {
    keys: Vec<PublicKey>,
    digests: Vec<[u8; 32]>,
    /// The signers of the bundles that the user gave.
    adopted: Vec<PublicKey>,
    pub(super) accepted: Vec<Permission>,
}

impl Trust {
    /// Unless empty, `keys` are the only signers to accept, and `digests` the only policy digests.
    /// A bundle with one of the `digests` is not recompiled, and may be fetched unsigned.
    pub fn new(keys: Vec<PublicKey>, digests: Vec<[u8; 32]>) -> Self {
        Self {
            keys,
            digests,
            ..Self::default()
        }
    }

    /// Lets a middlebox learn these too. A policy that asks for more is refused.
    pub fn accepting(mut self, permissions: impl IntoIterator<Item = Permission>) -> Self {
        self.accepted.extend(permissions);
        self
    }

    pub(super) fn digests(&self) -> &[[u8; 32]] {
        &self.digests
    }

    pub(super) fn pins(&self, offer: &Offer) -> bool {
        self.keys.is_empty() && self.digests.contains(&offer.policy_digest)
    }

    pub(super) fn adopt(&mut self, policy: &str, signer: Option<PublicKey>) -> Result<(), Error> {
        if !self.keys.is_empty() && !signer.is_some_and(|it| self.keys.contains(&it)) {
            return Err(bundle_error(policy, "it is not signed by a trusted key"));
        }
        self.adopted.extend(signer);
        Ok(())
    }

    /// Fails unless every signed offer has a trusted key.
    pub(super) fn admit<'a>(
        &self,
        offers: impl Iterator<Item = &'a Offer>,
        folder: Option<&Path>,
    ) -> Result<(), Error> {
        let signed = offers.filter_map(|it| Some((it, PublicKey(it.signing_key?))));
        let mut trusted = [&self.keys[..], &self.adopted].concat();
        let signed: Vec<_> = signed.filter(|(_, key)| !trusted.contains(key)).collect();
        if let Some(folder) = folder.filter(|_| self.keys.is_empty() && !signed.is_empty()) {
            trusted.extend(read(&folder.join(FILE))?);
            if trusted.is_empty() {
                trusted.extend(signed.iter().map(|(_, key)| *key));
                trusted.dedup();
                pin(folder, &trusted)?;
            }
        }
        match signed.into_iter().find(|(_, key)| !trusted.contains(key)) {
            Some((offer, key)) => Err(Error::UnknownKey {
                policy: offer.name.clone(),
                key,
            }),
            None => Ok(()),
        }
    }
}

fn read(path: &Path) -> Result<Vec<PublicKey>, Error> {
    let mut bytes = Vec::new();
    match fs::File::open(path).and_then(|it| it.take(MAX_FILE).read_to_end(&mut bytes)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        result => result.map_err(|cause| state_error(path, cause))?,
    };
    let text = (zkmbc_text::decode(&bytes).strict()).map_err(|cause| state_error(path, cause))?;
    let mut lines = (1..).zip(text.lines().map(str::trim));
    if lines.next() != Some((1, HEADER)) {
        return Err(state_error(path, format!("line 1 is not \"{HEADER}\"")));
    }
    let key = |(number, line): (usize, &str)| {
        (line.parse()).map_err(|_| state_error(path, format!("line {number} is not a public key")))
    };
    lines
        .filter(|(_, line)| !line.is_empty())
        .map(key)
        .collect()
}

fn pin(folder: &Path, keys: &[PublicKey]) -> Result<(), Error> {
    let (path, mut text) = (folder.join(FILE), format!("{HEADER}\n"));
    for key in keys {
        info!(
            "pinned the administrator's key {key}, in {}",
            path.display()
        );
        text += &format!("{key}\n");
    }
    fs::create_dir_all(folder).map_err(|cause| state_error(folder, cause))?;
    write_atomically(&path, text.as_bytes()).map_err(|cause| state_error(&path, cause))
}
