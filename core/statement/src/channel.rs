//! The TLS channel that a policy allows.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{CircuitId, Hash, Reveal, Role};

/// A TLS 1.3 cipher suite (RFC 8446, appendix B.4). The greatest is the cheapest to prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cipher {
    /// `TLS_AES_256_GCM_SHA384`.
    Aes256,
    /// `TLS_AES_128_GCM_SHA256`.
    Aes128,
    /// `TLS_CHACHA20_POLY1305_SHA256`.
    ChaCha20,
}

impl Cipher {
    /// Every supported cipher.
    pub const ALL: [Cipher; 3] = [Cipher::Aes128, Cipher::Aes256, Cipher::ChaCha20];

    /// The only cipher for early data. A server may read that under its ticket's cipher, whatever
    /// the hello offers. The binder shows the ticket's hash, and no other suite has this one's.
    pub const EARLY: Cipher = Cipher::Aes256;

    /// The cheapest to prove first. On bits an S-box costs less than the carries of a sum.
    pub fn by_cost(is_on_bits: bool) -> [Cipher; 3] {
        match is_on_bits {
            true => [Cipher::Aes128, Cipher::ChaCha20, Cipher::Aes256],
            false => [Cipher::ChaCha20, Cipher::Aes128, Cipher::Aes256],
        }
    }

    /// The name in policies and reports.
    pub fn name(self) -> &'static str {
        match self {
            Cipher::Aes128 => "aes128",
            Cipher::Aes256 => "aes256",
            Cipher::ChaCha20 => "chacha20",
        }
    }

    /// The inverse of [`Cipher::name`].
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|cipher| cipher.name() == name)
    }

    /// The suite's number in the hello messages.
    pub const fn suite(self) -> u16 {
        match self {
            Cipher::Aes128 => 0x1301,
            Cipher::Aes256 => 0x1302,
            Cipher::ChaCha20 => 0x1303,
        }
    }

    /// The inverse of [`Cipher::suite`].
    pub fn from_suite(suite: u16) -> Option<Self> {
        Self::ALL.into_iter().find(|cipher| cipher.suite() == suite)
    }

    /// Bytes of keystream that one call of the cipher gives.
    pub fn block_len(self) -> usize {
        match self {
            Cipher::Aes128 | Cipher::Aes256 => 16,
            Cipher::ChaCha20 => 64,
        }
    }

    /// Bytes in a key.
    pub fn key_len(self) -> usize {
        match self {
            Cipher::Aes128 => 16,
            Cipher::Aes256 | Cipher::ChaCha20 => 32,
        }
    }

    pub fn hash(self) -> Hash {
        match self {
            Cipher::Aes128 | Cipher::ChaCha20 => Hash::Sha256,
            Cipher::Aes256 => Hash::Sha384,
        }
    }
}

impl fmt::Display for Cipher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Which of the client's records need a proof.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    /// Each record, whole.
    #[default]
    EveryRecord,
    /// The first `max_record` bytes of the first record.
    FirstRecord,
}

impl Coverage {
    /// The name in policies and reports.
    pub fn name(self) -> &'static str {
        match self {
            Coverage::EveryRecord => "every_record",
            Coverage::FirstRecord => "first_record",
        }
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A field of the standard library, such as `http.header("accept")`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FieldName {
    pub protocol: String,
    pub field: String,
    pub argument: Option<String>,
}

/// The client answers a query for one name with another.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rewrite {
    pub from: String,
    pub to: String,
}

/// As a policy writes it.
impl fmt::Display for FieldName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.protocol, self.field)?;
        self.argument
            .iter()
            .try_for_each(|it| write!(f, "({it:?})"))
    }
}

/// A policy's `channel` block, and what its checks add to the protocol.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Channel {
    pub ciphers: Vec<Cipher>,
    /// Plaintext bytes that a proof opens, without the content type.
    pub max_record: usize,
    pub coverage: Coverage,
    /// Whether one record may go as early data.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub early_data: bool,
    /// Set by `opening baseline`: the most bytes of encrypted handshake before the server's Finished.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_flight: Option<usize>,
    /// If set, requests of up to so many bytes may span records and share them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_request: Option<usize>,
    /// The patterns that are sought in all that the client sends, across its records.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub watched: Vec<String>,
    /// The name that is looked up in private lists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub private_field: Option<FieldName>,
    /// If set, the middlebox attests to a response of up to so many bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_response: Option<usize>,
    /// What an attestation shows: the request's method, host and target, and then the policy's choice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reveals: Vec<Reveal>,
    /// Set by `mode monitor`: nothing is stopped, and each verdict is counted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_trial: bool,
    /// The fields of each request that go into the decision log.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub logged: Vec<Reveal>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rewrites: Vec<Rewrite>,
}

impl Channel {
    /// A channel with the shortcut opening, no early data, and one request in each record.
    pub fn new(ciphers: Vec<Cipher>, max_record: usize, coverage: Coverage) -> Self {
        Self {
            ciphers,
            max_record,
            coverage,
            early_data: false,
            max_flight: None,
            max_request: None,
            watched: Vec::new(),
            private_field: None,
            max_response: None,
            reveals: Vec::new(),
            is_trial: false,
            logged: Vec::new(),
            rewrites: Vec::new(),
        }
    }

    /// The circuit that binds a connection's key.
    pub fn opening(&self, cipher: Cipher) -> CircuitId {
        match (self.max_flight, self.max_response) {
            (Some(max_flight), _) => CircuitId::baseline_opening(cipher, max_flight),
            (None, Some(_)) => CircuitId::duplex_opening(cipher),
            (None, None) => CircuitId::opening(cipher),
        }
    }

    /// The circuits that every bundle of this channel has for a cipher.
    pub fn required_circuits(&self, cipher: Cipher) -> Vec<CircuitId> {
        let mut ids = vec![self.opening(cipher)];
        ids.extend(self.early_data.then(|| CircuitId::early_opening(cipher)));
        ids.push(CircuitId::record(cipher, self.max_record));
        ids.extend(self.max_response.map(|it| CircuitId::response(cipher, it)));
        if let Some(max_request) = self.max_request {
            ids.extend([
                CircuitId::append(cipher, self.max_record),
                CircuitId::request(cipher, max_request),
            ]);
        }
        ids
    }

    /// Whether a bundle of this channel may have such a circuit. It may choose its size classes.
    pub fn has_place_for(&self, id: CircuitId) -> bool {
        let whole_records = self.coverage == Coverage::EveryRecord;
        let is_class = id
            .max_record
            .is_some_and(|it| (1..=self.max_record).contains(&it));
        match id.role {
            Role::Record => is_class && (whole_records || !id.http2),
            Role::Online => is_class && whole_records,
            Role::Pad => is_class && whole_records && !id.http2,
            _ => self.required_circuits(id.cipher).contains(&id),
        }
    }

    /// Room for an unfinished request and one more record, if requests may span records.
    pub fn backlog_len(&self) -> Option<usize> {
        Some(self.max_request? + self.max_record)
    }

    /// Whether a client may cut a long request into records of `max_record` bytes.
    pub fn cuts_requests(&self) -> bool {
        self.max_request.is_some() || !self.watched.is_empty()
    }

    /// The most bytes of one request that a proof reads.
    pub fn longest_request(&self) -> usize {
        self.max_request.unwrap_or(self.max_record)
    }

    /// The settings that most policies leave out, as a policy writes them.
    pub fn extras(&self) -> Vec<String> {
        let extras = [
            self.early_data.then(|| "early_data".to_owned()),
            self.max_flight.map(|_| "opening baseline".to_owned()),
            self.max_flight.map(|it| format!("max_flight {it}")),
            self.max_request.map(|it| format!("max_request {it}")),
            self.max_response.map(|it| format!("max_response {it}")),
        ];
        extras.into_iter().flatten().collect()
    }

    /// The channel of a smaller size class. It stands in only for records that fit it whole.
    pub fn with_max_record(&self, max_record: usize) -> Self {
        Self {
            max_record,
            ..self.clone()
        }
    }
}
