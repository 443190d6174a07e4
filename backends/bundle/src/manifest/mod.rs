//! What a bundle says of itself. Both bundles of a pair hold the same manifest.

pub(crate) mod stored;
mod weakness;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use zkmbc_r1cs::{Circuit, Digest, Interface, Scalar, scalar};
use zkmbc_statement::{
    Channel, Cipher, CircuitId, Edition, Feature, Instance, Plan, Reads, Scope, input,
};

use crate::{Error, ProofSystem};

/// In a prover bundle all of this is the other party's claim, until the circuits are compared
/// with recompiled ones or [`Self::policy_digest`] with a pinned one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Manifest {
    pub name: String,
    /// The whole file that holds the policy.
    pub text: String,
    pub backend: String,
    pub scope: Scope,
    pub channel: Channel,
    /// The policy digest does not cover it, so editions that give the same circuits work together.
    pub edition: Edition,
    pub reads: Reads,
    /// Starts at 1, and rises with every change to the bundle.
    pub list_version: u64,
    pub trees: Vec<TreeInfo>,
    /// The public half of the key of its private lists.
    pub list_key: Option<Digest>,
    /// Those whose role this release knows.
    pub circuits: Vec<CircuitInfo>,
    pub evidence: Vec<Evidence>,
    pub(crate) plan: Arc<Plan>,
    pub(crate) policy_digest: Digest,
    pub(crate) setup_digest: Digest,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TreeInfo {
    /// On bits, from the digest of the table that is the tree's top.
    #[serde(with = "root")]
    pub root: Scalar,
    /// On bits, the levels of a binary tree.
    pub depth: usize,
    pub leaves: usize,
    /// A client hashes only the paths that it needs, so this is what fixes the names.
    pub set_digest: Digest,
    /// Only a tree on bits has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub salt: Option<Salt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Salt(#[serde(with = "hex")] pub [u8; 16]);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CircuitInfo {
    pub id: CircuitId,
    /// Covers constraints, witness program and interface.
    pub digest: Digest,
    /// Covers the constraints, which is all that keys depend on.
    pub r1cs_digest: Digest,
    pub verifying_key_digest: Digest,
    /// On bits, the bits of witness.
    pub constraints: usize,
    pub interface: Interface,
    /// Its place among all the stored circuits, which numbers its sections.
    #[serde(skip)]
    pub(crate) index: usize,
}

/// A gadget or a lowering rule that the circuits use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub name: String,
    pub digest: Digest,
}

impl Manifest {
    /// Covers the name, the backend, the scope, the channel and every circuit's digest. It does
    /// not cover keys, comments or lists: one policy has one digest, across setups and updates.
    pub fn policy_digest(&self) -> Digest {
        self.policy_digest
    }

    /// Covers the verifying keys and the list key. Bundles whose digests differ cannot work together.
    pub fn setup_digest(&self) -> Digest {
        self.setup_digest
    }

    /// The public input that ties a proof to this policy and list version.
    pub fn context(&self) -> Scalar {
        let parts = [&self.policy_digest.0[..], &self.list_version.to_le_bytes()];
        element_of(digest_of("zkmbc context 1", parts))
    }

    /// Whether its backend is `quicksilver`.
    pub fn is_on_bits(&self) -> bool {
        self.backend == ProofSystem::QuickSilver.name()
    }

    /// Of those that its channel allows.
    pub fn cheapest_cipher(&self) -> Cipher {
        let mut all = Cipher::by_cost(self.is_on_bits()).into_iter();
        (all.find(|it| self.channel.ciphers.contains(it))).expect("a channel has a cipher")
    }

    /// What [`CircuitInfo::constraints`] counts.
    pub fn unit(&self) -> &'static str {
        if self.is_on_bits() {
            "bits"
        } else {
            "constraints"
        }
    }

    pub fn roots(&self) -> Vec<Scalar> {
        self.trees.iter().map(|tree| tree.root).collect()
    }

    /// Which statements a connection owes.
    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn instance(&self) -> Instance {
        Instance {
            context: self.context(),
            roots: self.roots(),
            list_key: self.list_key.map(|it| it.0),
        }
    }

    /// The smallest record circuit that holds so much content, or else the largest.
    pub fn record_circuit(&self, cipher: Cipher, content_length: usize) -> CircuitId {
        CircuitId::record(cipher, self.plan.size_class(cipher, content_length))
    }

    /// Whether its proofs show that a request's Host is the server's name.
    pub fn binds_server_name(&self) -> bool {
        self.circuits
            .iter()
            .any(|it| it.has_input(input::SERVER_NAME))
    }

    /// Whether a connection that offers HTTP/2 is read as that.
    pub fn reads_http2(&self) -> bool {
        self.plan.has(Feature::Http2)
    }

    /// How much content a pad covers, if the bundle has pads.
    pub fn pad_length(&self, cipher: Cipher) -> Option<usize> {
        self.plan.pad_length(cipher)
    }

    /// Checks that the bundle's circuits are these and no others.
    pub fn check_circuits(&self, circuits: &[(CircuitId, Circuit)]) -> Result<(), Error> {
        self.check_each(circuits, CircuitInfo::describes)
    }

    pub(crate) fn check_each<C>(
        &self,
        circuits: &[(CircuitId, C)],
        describes: fn(&CircuitInfo, &C) -> bool,
    ) -> Result<(), Error> {
        let changed = |id| Err(Error::Changed(format!("circuit {id}")));
        for (id, circuit) in circuits {
            if !self
                .circuit(*id)
                .is_ok_and(|(_, it)| describes(it, circuit))
            {
                return changed(id);
            }
        }
        let is_given = |info: &&CircuitInfo| circuits.iter().any(|(id, _)| *id == info.id);
        match self.circuits.iter().find(|info| !is_given(info)) {
            Some(_) => Err(Error::Changed("the list of circuits".to_owned())),
            None => Ok(()),
        }
    }

    /// With its position in `circuits`.
    pub(crate) fn circuit(&self, id: CircuitId) -> Result<(usize, &CircuitInfo), Error> {
        let found = self.circuits.iter().enumerate().find(|(_, it)| it.id == id);
        found.ok_or(Error::NoCircuit(id))
    }
}

impl CircuitInfo {
    pub(crate) fn has_input(&self, name: &str) -> bool {
        self.interface.inputs.iter().any(|it| it.name == name)
    }

    pub(crate) fn describes(&self, circuit: &Circuit) -> bool {
        self.interface == *circuit.interface()
            && self.constraints == circuit.r1cs().constraints()
            && self.digest == circuit.digest()
    }
}

impl TreeInfo {
    /// The root as 64 hexadecimal digits, most significant first.
    pub fn root_hex(&self) -> String {
        root::big_endian(&self.root).to_string()
    }
}

pub(crate) fn element_of(Digest(mut bytes): Digest) -> Scalar {
    bytes[31] = 0;
    scalar::from_bytes(bytes).expect("248 bits are below the modulus")
}

/// SHA-256 of the domain and the parts, each after its length.
pub(crate) fn digest_of(domain: &str, parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Digest {
    let mut hasher = Sha256::new();
    let mut absorb = |part: &[u8]| {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    };
    absorb(domain.as_bytes());
    parts.into_iter().for_each(|part| absorb(part.as_ref()));
    Digest(hasher.finalize().into())
}

mod root {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
    use zkmbc_r1cs::{Digest, Scalar, scalar};

    pub fn big_endian(root: &Scalar) -> Digest {
        let mut bytes = scalar::to_bytes(root);
        bytes.reverse();
        Digest(bytes)
    }

    pub fn serialize<S: Serializer>(root: &Scalar, to: S) -> Result<S::Ok, S::Error> {
        big_endian(root).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Scalar, D::Error> {
        let Digest(mut bytes) = Digest::deserialize(from)?;
        bytes.reverse();
        scalar::from_bytes(bytes).ok_or_else(|| D::Error::custom("a root is not a field element"))
    }
}
