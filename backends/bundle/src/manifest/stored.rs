//! The manifest as a file holds it, and the checks that make it a [`Manifest`].

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use zkmbc_r1cs::Digest;
use zkmbc_statement::{
    Channel, CircuitId, Coverage, Edition, Feature, Plan, Protocol, Reads, Role, Scope, exchange,
    input,
};

use crate::manifest::digest_of;
use crate::{CircuitInfo, Evidence, Manifest, ProofSystem, TreeInfo};

const MAX_NAME: usize = 200;
/// TLS allows no longer record.
const MAX_RECORD: usize = 1 << 14;

type Unknown = serde_json::Map<String, serde_json::Value>;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) backend: String,
    pub(crate) scope: Scope,
    pub(crate) channel: Channel,
    /// Edition 1, if absent.
    pub(crate) edition: Option<Edition>,
    pub(crate) reads: Option<Reads>,
    /// For readers that cannot derive it. The first release stored none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) plan: Option<serde_json::Value>,
    pub(crate) list_version: u64,
    pub(crate) trees: Vec<TreeInfo>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) list_key: Option<Digest>,
    pub(crate) circuits: Vec<StoredCircuit>,
    pub(crate) evidence: Vec<Evidence>,
}

/// Every role, now or later, has a name and these two digests.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredCircuit {
    name: String,
    digest: Digest,
    verifying_key_digest: Digest,
    #[serde(flatten)]
    rest: Unknown,
}

impl StoredCircuit {
    pub(crate) fn new(info: &CircuitInfo) -> Self {
        let mut json = serde_json::json!(info);
        json["name"] = info.id.name().into();
        serde_json::from_value(json).expect("it has a name and both digests")
    }

    /// `None` for a role or a cipher that this release does not know.
    fn understood(&self, index: usize) -> Result<Option<CircuitInfo>, String> {
        let json = serde_json::json!(self);
        if CircuitId::deserialize(&json["id"]).is_err() {
            return Ok(None);
        }
        let info = CircuitInfo::deserialize(&json).map_err(|cause| cause.to_string())?;
        if info.id.name() != self.name {
            return Err(format!("circuit {} is stored under another name", info.id));
        }
        if info.has_input(input::INNER_STATES) && !info.has_input(input::DISCLOSURE) {
            return Err("its opening has no disclosure; compile the policy again".to_owned());
        }
        Ok(Some(CircuitInfo { index, ..info }))
    }
}

impl Stored {
    pub(crate) fn understood(&self) -> Result<Manifest, String> {
        check_name(&self.name)?;
        let channel = &self.channel;
        if !(1..=MAX_RECORD).contains(&channel.max_record) || channel.ciphers.is_empty() {
            return Err("its channel allows no TLS record".to_owned());
        }
        let spans = |it| {
            channel.coverage == Coverage::EveryRecord
                && (channel.max_record..=MAX_RECORD).contains(&it)
        };
        if !channel.max_request.is_none_or(spans)
            || channel.max_flight.max(channel.max_response) > Some(MAX_RECORD)
        {
            return Err(
                "its channel's max_request, max_flight or max_response is out of range".to_owned(),
            );
        }
        if channel.private_field.is_some() != self.list_key.is_some() {
            return Err("it must have both a private field and a list key, or neither".to_owned());
        }
        let mut circuits: Vec<CircuitInfo> = Vec::new();
        let mut ids = HashSet::new();
        for (index, circuit) in self.circuits.iter().enumerate() {
            if let Some(info) = circuit.understood(index)? {
                if !ids.insert(info.id) {
                    return Err(format!("it lists circuit {} twice", info.id));
                }
                circuits.push(info);
            }
        }
        let is_on_bits = self.backend == ProofSystem::QuickSilver.name();
        let is_exchange = is_on_bits && ids.iter().any(|it| it.role.reads_plaintext());
        match is_on_bits && ids.iter().any(|it| it.role.is_of_stream()) {
            _ if is_exchange => check_exchange_ids(&ids, channel)?,
            _ if channel.max_response.is_some() != (channel.reveals.len() >= 3) => {
                let text = "it must have both a max_response and a request to reveal, or neither";
                return Err(text.to_owned());
            }
            true => check_stream_ids(&ids, channel)?,
            false => check_ids(&ids, channel)?,
        }
        let reads = self.reads.unwrap_or_else(|| self.reads_by_evidence());
        let ids = circuits.iter().map(|it| it.id);
        let plan = Plan::new(channel, reads.protocol, ids, self.trees.len());
        if let Some(conflict) = plan.conflict() {
            return Err(conflict.to_string());
        }
        if self.trees.iter().any(|it| it.salt.is_some() != is_on_bits) {
            return Err("its trees are not of its backend's kind".to_owned());
        }
        let is_whole = |it: &CircuitInfo| matches!(it.id.role, Role::Opening | Role::Record);
        let has_roles = plan.streams() || is_exchange || circuits.iter().all(is_whole);
        if is_on_bits && (plan.feature_without_bits().is_some() || !has_roles) {
            return Err("its backend cannot prove its plan".to_owned());
        }
        // The policy digest covers what a plan is made of, and not its stored form.
        if (self.plan.as_ref()).is_some_and(|it| *it != serde_json::json!(plan)) {
            return Err("its plan is not that of its channel and circuits".to_owned());
        }
        let keys = self
            .circuits
            .iter()
            .map(|it| it.verifying_key_digest)
            .chain(self.list_key)
            .map(|it| it.0);
        Ok(Manifest {
            name: self.name.clone(),
            text: self.text.clone(),
            backend: self.backend.clone(),
            scope: self.scope.clone(),
            channel: channel.clone(),
            edition: self.edition.unwrap_or(Edition::One),
            reads,
            plan: plan.into(),
            list_version: self.list_version,
            trees: self.trees.clone(),
            list_key: self.list_key,
            circuits,
            evidence: self.evidence.clone(),
            policy_digest: self.policy_digest(),
            setup_digest: digest_of("zkmbc setup 1", keys),
        })
    }

    /// A manifest of the first release names its parsers only in its evidence.
    fn reads_by_evidence(&self) -> Reads {
        let names = || self.evidence.iter().map(|it| it.name.as_str());
        let parsers = names().filter_map(|it| Protocol::of_fields(it.split_once('/')?.0));
        // An attestation reads both, whether or not a check does.
        let checks = |parser| {
            self.channel.max_response.is_none() && names().any(|it| it.starts_with(parser))
        };
        Reads {
            protocol: parsers.max(),
            host: checks("http/host/"),
            target: checks("http/target/") || checks("http/path/"),
        }
    }

    fn policy_digest(&self) -> Digest {
        // The names of the circuits cover the rest of the channel.
        let ciphers: Vec<&str> = self.channel.ciphers.iter().map(|it| it.name()).collect();
        let settings = [
            self.name.clone(),
            self.backend.clone(),
            serde_json::json!(self.scope).to_string(),
            ciphers.join(","),
            self.channel.max_record.to_string(),
            self.channel.coverage.name().to_owned(),
        ];
        let circuits =
            (self.circuits.iter()).flat_map(|it| [it.name.clone(), it.digest.to_string()]);
        let Channel {
            watched,
            private_field,
            reveals,
            is_trial,
            logged,
            rewrites,
            ..
        } = &self.channel;
        let additions = (!watched.is_empty() || private_field.is_some() || !reveals.is_empty())
            .then(|| serde_json::json!((watched, private_field, reveals)).to_string());
        let conduct = (*is_trial || !logged.is_empty() || !rewrites.is_empty())
            .then(|| serde_json::json!((is_trial, logged, rewrites)).to_string());
        digest_of(
            "zkmbc policy 1",
            settings
                .into_iter()
                .chain(circuits)
                .chain(additions)
                .chain(conduct),
        )
    }
}

/// Names become file names and appear in logs.
pub(crate) fn check_name(name: &str) -> Result<(), String> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if !(1..=MAX_NAME).contains(&name.len()) || !name.bytes().all(is_plain) {
        return Err(format!(
            "the policy's name is not 1 to {MAX_NAME} letters, digits, `_` or `-`"
        ));
    }
    Ok(())
}

fn check_ids(ids: &HashSet<CircuitId>, channel: &Channel) -> Result<(), String> {
    let mut needed = Vec::from_iter(
        channel
            .ciphers
            .iter()
            .flat_map(|&it| channel.required_circuits(it)),
    );
    let reads_http2 = ids.iter().any(|id| id.http2);
    for &id in ids {
        if !channel.has_place_for(id) {
            return Err(format!("its channel has no place for circuit {id}"));
        }
        if matches!(id.role, Role::Pad | Role::Online) {
            needed.extend([Role::Pad, Role::Online].map(|role| CircuitId {
                role,
                ..id.over_http2(false)
            }));
        }
        if matches!(id.role, Role::Record | Role::Online) {
            needed.extend([false, reads_http2].map(|it| id.over_http2(it)));
        }
    }
    match needed.iter().find(|id| !ids.contains(id)) {
        Some(missing) => Err(format!("it lacks circuit {missing}")),
        None => Ok(()),
    }
}

fn check_stream_ids(ids: &HashSet<CircuitId>, channel: &Channel) -> Result<(), String> {
    let searches = ids.iter().any(|it| it.role == Role::Body);
    let body = if searches { Role::Body } else { Role::Unread };
    let roles = [Role::Opening, Role::Head, Role::HeadEnd, Role::Known, body];
    let has_place = |id: &&CircuitId| {
        let is_sized = id
            .max_record
            .is_some_and(|it| (1..=MAX_RECORD).contains(&it));
        roles.contains(&id.role) && is_sized == id.role.is_of_stream() && !id.http2
    };
    if let Some(id) = ids.iter().find(|it| !has_place(it)) {
        return Err(format!("its stream has no place for circuit {id}"));
    }
    if channel.coverage != Coverage::EveryRecord
        || !channel.watched.is_empty()
        || !channel.logged.is_empty()
    {
        return Err("its channel cannot stream".to_owned());
    }
    for (&cipher, role) in (channel.ciphers.iter()).flat_map(|it| roles.map(|role| (it, role))) {
        if !ids.iter().any(|it| (it.cipher, it.role) == (cipher, role)) {
            return Err(format!("it lacks a circuit {role}-{cipher}"));
        }
    }
    Ok(())
}

fn check_exchange_ids(ids: &HashSet<CircuitId>, channel: &Channel) -> Result<(), String> {
    let bodies =
        [Role::RequestBody, Role::ResponseBody].map(|role| ids.iter().any(|it| it.role == role));
    if *ids != HashSet::from_iter(exchange::circuits(&channel.ciphers, bodies)) {
        return Err("it does not have exactly the circuits of an exchange".to_owned());
    }
    let plain = Plan::new(channel, None, [], 0);
    match Feature::ALL.into_iter().find(|&it| plain.has(it)) {
        Some(feature) => Err(format!("an exchange cannot have {}", feature.name())),
        None => Ok(()),
    }
}
