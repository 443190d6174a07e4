//! What a middlebox tells a client that it must prove. Nothing authenticates it.

use std::time::Duration;

use sha2::{Digest, Sha256};
use zkmbc_bundle::Manifest;
use zkmbc_r1cs::{Scalar, scalar};

use super::write_optional;
use crate::cursor::Cursor;

/// The policies that one middlebox enforces on one connection, and its terms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Announcement {
    /// All of them apply. A policy's index is its slot, which never changes on a connection.
    pub policies: Vec<Offer>,
    /// How many pads of one length may wait for their records.
    pub pad_quota: u16,
    /// Set if records may come before their proofs.
    pub audit: Option<Audit>,
    /// The connection will end soon: finish what is in flight, and open another.
    pub closing: bool,
}

/// The terms on which records are forwarded before their proofs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Audit {
    /// How many forwarded records of a connection may lack a verified proof.
    pub records: u16,
    /// How long after its record a proof may come.
    pub within: Duration,
}

/// One policy, and the bundles whose proofs it accepts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// Letters, digits, `_` and `-` only, so it is safe in a log or a file name.
    pub name: String,
    /// Equal for bundles that differ only in their lists.
    pub policy_digest: [u8; 32],
    /// Covers the verifying keys, which differ between two setups of one policy.
    pub setup_digest: [u8; 32],
    /// The Ed25519 key that signed the bundle.
    pub signing_key: Option<[u8; 32]>,
    /// The newest list.
    pub list_version: u64,
    /// Earlier lists that are still accepted, newest first.
    pub older_lists: Vec<OlderList>,
}

/// A list that has been replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OlderList {
    /// Its list version.
    pub version: u64,
    /// How much longer it is accepted.
    pub remaining: Duration,
}

/// Names an accepted list by its content, since a restored backup can give one version to two lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListName {
    /// The policy's place in the [`Announcement`].
    pub slot: u8,
    /// Its list version.
    pub version: u64,
    /// SHA-256 of the roots of its trees.
    pub digest: [u8; 32],
}

impl ListName {
    /// Of that bundle's list.
    pub fn of(slot: u8, manifest: &Manifest) -> Self {
        Self::new(slot, manifest.list_version, &manifest.roots())
    }

    pub(crate) fn new(slot: u8, version: u64, roots: &[Scalar]) -> Self {
        let digest = Sha256::digest(Vec::from_iter(roots.iter().flat_map(scalar::to_bytes))).into();
        Self {
            slot,
            version,
            digest,
        }
    }

    pub(super) fn to_bytes(self) -> Vec<u8> {
        [&[self.slot][..], &self.version.to_be_bytes(), &self.digest].concat()
    }

    pub(super) fn read(body: &mut Cursor) -> Option<Self> {
        Some(Self {
            slot: body.u8()?,
            version: body.u64()?,
            digest: body.array()?,
        })
    }
}

impl Announcement {
    pub(super) fn body(&self) -> Vec<u8> {
        let mut body = vec![self.closing.into()];
        body.extend(self.pad_quota.to_be_bytes());
        let terms =
            |audit: Audit| [&audit.records.to_be_bytes()[..], &millis(audit.within)].concat();
        write_optional(&mut body, self.audit.map(terms));
        body.push(self.policies.len() as u8);
        self.policies
            .iter()
            .for_each(|offer| offer.write(&mut body));
        body
    }

    pub(super) fn read(body: &mut Cursor) -> Option<Self> {
        let terms = |body: &mut Cursor| {
            Some(Audit {
                records: body.u16()?,
                within: Duration::from_millis(body.u64()?),
            })
        };
        Some(Self {
            closing: body.flag()?,
            pad_quota: body.u16()?,
            audit: body.optional(terms)?,
            policies: body.list(Offer::read).filter(|all| !all.is_empty())?,
        })
    }
}

impl Offer {
    /// Whether that bundle has this policy and setup, at any list version.
    pub fn is_for(&self, manifest: &Manifest) -> bool {
        self.policy_digest == manifest.policy_digest().0
            && self.setup_digest == manifest.setup_digest().0
    }

    /// Whether proofs of this list version were accepted when the offer was made.
    pub fn accepts(&self, list_version: u64) -> bool {
        list_version == self.list_version
            || self
                .older_lists
                .iter()
                .any(|list| list.version == list_version)
    }

    fn write(&self, body: &mut Vec<u8>) {
        body.push(self.name.len() as u8);
        body.extend(self.name.as_bytes());
        body.extend(self.policy_digest);
        body.extend(self.setup_digest);
        write_optional(body, self.signing_key);
        body.extend(self.list_version.to_be_bytes());
        body.push(self.older_lists.len() as u8);
        for list in &self.older_lists {
            body.extend(list.version.to_be_bytes());
            body.extend(millis(list.remaining));
        }
    }

    fn read(body: &mut Cursor) -> Option<Self> {
        let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
        let name = body
            .vector8()
            .filter(|name| !name.is_empty() && name.iter().all(plain))?;
        let older = |body: &mut Cursor| {
            Some(OlderList {
                version: body.u64()?,
                remaining: Duration::from_millis(body.u64()?),
            })
        };
        Some(Self {
            name: String::from_utf8_lossy(name).into_owned(),
            policy_digest: body.array()?,
            setup_digest: body.array()?,
            signing_key: body.optional(Cursor::array)?,
            list_version: body.u64()?,
            older_lists: body.list(older)?,
        })
    }
}

fn millis(duration: Duration) -> [u8; 8] {
    u64::try_from(duration.as_millis())
        .unwrap_or(u64::MAX)
        .to_be_bytes()
}
