//! Which statements a connection owes under one policy.

mod features;

use serde::Serialize;

pub use self::features::{Conflict, Feature, conflict};
use crate::exchange::MAX_RESPONSE;
use crate::{
    Channel, Cipher, CircuitId, Coverage, Error, FieldName, Protocol, RecordPublic, Reveal, Role,
};

/// A policy, as the proving and the verifying machine run it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Plan {
    version: u64,
    opening: OpeningMethod,
    keys: Vec<BoundKey>,
    coverage: Coverage,
    sources: Vec<Source>,
    framings: Vec<Framing>,
    cells: Vec<CellKind>,
    lookups: Lookups,
    output: Output,
    /// Whether a denied request passes too, and is counted.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_trial: bool,
    /// What each request puts into the decision log.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    logged: Vec<Reveal>,
    /// The circuits of a stream's pieces, which then take the place of all sources.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pieces: Vec<CircuitId>,
    /// The parsers of an [exchange](crate::exchange), which likewise take their place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    readers: Vec<Role>,
    /// What the circuits' inputs are laid out for.
    #[serde(skip)]
    channel: Channel,
}

/// How a key is bound to its handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OpeningMethod {
    Shortcut,
    Baseline { max_flight: usize },
}

/// A traffic key that an opening commits to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BoundKey {
    Early,
    Client,
    Server,
}

/// Where a proof of the checks gets its plaintext.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Key { cipher: Cipher, length: usize },
    Pad { cipher: Cipher, length: usize },
    EarlierRecords { max_request: usize },
}

/// Where one request ends and the next begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Framing {
    Bytes,
    Dot,
    Http1,
    Http2,
}

/// State that goes from one proof to the next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CellKind {
    Backlog { capacity: usize },
    Search { patterns: Vec<String> },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
struct Lookups {
    trees: usize,
    private: Option<FieldName>,
}

/// What the middlebox learns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    Verdict,
    Attestation {
        max_response: usize,
        reveals: Vec<Reveal>,
    },
}

impl Plan {
    /// Of the form that a manifest stores.
    pub const VERSION: u64 = 1;

    /// `circuits` give the size classes, and say whether there are pads and HTTP/2.
    pub fn new(
        channel: &Channel,
        protocol: Option<Protocol>,
        circuits: impl IntoIterator<Item = CircuitId>,
        trees: usize,
    ) -> Self {
        let circuits = Vec::from_iter(circuits);
        let source = |id: &CircuitId| {
            let (cipher, length) = (id.cipher, id.max_record?);
            (id.role == Role::Record && !id.http2)
                .then_some(Source::Key { cipher, length })
                .or((id.role == Role::Pad).then_some(Source::Pad { cipher, length }))
        };
        let spanning = channel
            .max_request
            .map(|max_request| Source::EarlierRecords { max_request });
        let framing = match protocol {
            None => Framing::Bytes,
            Some(Protocol::Dot) => Framing::Dot,
            Some(Protocol::Http | Protocol::Doh) => Framing::Http1,
        };
        let http2 = circuits.iter().any(|it| it.http2).then_some(Framing::Http2);
        let roles = circuits.iter().map(|it| it.role);
        let readers = Vec::from_iter(roles.filter(|it| it.reads_plaintext()));
        let max_response = (channel.max_response).or(readers.first().map(|_| MAX_RESPONSE));
        let keys = [
            channel.early_data.then_some(BoundKey::Early),
            Some(BoundKey::Client),
            max_response.map(|_| BoundKey::Server),
        ];
        let patterns = channel.watched.clone();
        let cells = [
            (channel.backlog_len()).map(|capacity| CellKind::Backlog { capacity }),
            (!patterns.is_empty()).then_some(CellKind::Search { patterns }),
        ];
        Self {
            version: Self::VERSION,
            opening: match channel.max_flight {
                Some(max_flight) => OpeningMethod::Baseline { max_flight },
                None => OpeningMethod::Shortcut,
            },
            keys: keys.into_iter().flatten().collect(),
            coverage: channel.coverage,
            sources: circuits.iter().filter_map(source).chain(spanning).collect(),
            framings: [framing].into_iter().chain(http2).collect(),
            cells: cells.into_iter().flatten().collect(),
            lookups: Lookups {
                trees,
                private: channel.private_field.clone(),
            },
            readers,
            output: match max_response {
                Some(max_response) => Output::Attestation {
                    max_response,
                    reveals: channel.reveals.clone(),
                },
                None => Output::Verdict,
            },
            is_trial: channel.is_trial,
            logged: channel.logged.clone(),
            pieces: Vec::from_iter(circuits.into_iter().filter(|it| it.role.is_of_stream())),
            channel: channel.clone(),
        }
    }

    /// Policies of one middlebox share an opening. This is the place of the one that asks most of it.
    pub fn shared_opening<'a>(plans: impl IntoIterator<Item = &'a Self>) -> Option<usize> {
        let demand = |plan: &Self| match plan.opening {
            OpeningMethod::Baseline { max_flight } => (2, max_flight),
            OpeningMethod::Shortcut => (u8::from(plan.binds(BoundKey::Server)), 0),
        };
        let ranked = plans.into_iter().enumerate();
        let first_greatest = ranked.min_by_key(|(_, it)| std::cmp::Reverse(demand(it)));
        first_greatest.map(|(place, _)| place)
    }

    pub fn channel(&self) -> &Channel {
        &self.channel
    }

    pub fn opening(&self) -> OpeningMethod {
        self.opening
    }

    pub fn binds(&self, key: BoundKey) -> bool {
        self.keys.contains(&key)
    }

    /// Those that a connection under this cipher has.
    pub fn sources(&self, wanted: Cipher) -> impl Iterator<Item = Source> {
        self.sources.iter().copied().filter(move |it| match *it {
            Source::Key { cipher, .. } | Source::Pad { cipher, .. } => cipher == wanted,
            Source::EarlierRecords { .. } => true,
        })
    }

    /// Whether requests go as [pieces](crate::stream::Piece), and so have any length.
    pub fn streams(&self) -> bool {
        !self.pieces.is_empty()
    }

    /// Whether it attests to one [exchange](crate::exchange) of any shape, and proves nothing else.
    pub fn attests_exchange(&self) -> bool {
        !self.readers.is_empty()
    }

    /// Whether its exchange has a parser of this role.
    pub fn has_role(&self, role: Role) -> bool {
        self.readers.contains(&role)
    }

    /// Whether it streams, and a check reads the body.
    pub fn searches_body(&self) -> bool {
        self.pieces.iter().any(|it| it.role == Role::Body)
    }

    /// The bytes that the circuits of a stream's role take, the fewest first.
    pub fn piece_sizes(&self, role: Role, cipher: Cipher) -> Vec<usize> {
        let own = (self.pieces.iter()).filter(|it| (it.role, it.cipher) == (role, cipher));
        let mut sizes = Vec::from_iter(own.filter_map(|it| it.max_record));
        sizes.sort_unstable();
        sizes
    }

    /// The smallest that holds so much content. If none does, no bundle of this plan has the result.
    pub fn piece_circuit(&self, role: Role, cipher: Cipher, content: usize) -> CircuitId {
        let fitting = self
            .piece_sizes(role, cipher)
            .into_iter()
            .find(|&it| it >= content);
        CircuitId::piece(role, cipher, fitting.unwrap_or(content))
    }

    pub fn output(&self) -> &Output {
        &self.output
    }

    /// Whether the policy has it, or the circuits for it. No policy has audit mode.
    pub fn has(&self, feature: Feature) -> bool {
        let has_cell = |is_it: fn(&CellKind) -> bool| self.cells.iter().any(is_it);
        match feature {
            Feature::FirstRecord => self.coverage == Coverage::FirstRecord,
            Feature::EarlyData => self.binds(BoundKey::Early),
            Feature::Baseline => self.opening != OpeningMethod::Shortcut,
            Feature::MaxRequest => has_cell(|it| matches!(it, CellKind::Backlog { .. })),
            Feature::MaxResponse => self.output != Output::Verdict,
            Feature::ContentRules => has_cell(|it| matches!(it, CellKind::Search { .. })),
            Feature::PrivateList => self.lookups.private.is_some(),
            Feature::Trial => self.is_trial,
            Feature::Logging => !self.logged.is_empty(),
            Feature::Http2 => self.framings.contains(&Framing::Http2),
            Feature::Audit => false,
        }
    }

    /// Why a connection that uses all of this plan cannot have `feature` too.
    pub fn conflict_with(&self, feature: Feature) -> Option<Conflict> {
        let own = Feature::ALL.into_iter().filter(|&it| self.has(it));
        own.filter(|&it| it != Feature::Http2)
            .find_map(|it| conflict(it, feature))
    }

    /// The first conflict within the policy itself, which then cannot be run.
    pub fn conflict(&self) -> Option<Conflict> {
        let own = Feature::ALL.into_iter().filter(|&it| self.has(it));
        own.filter(|&it| it != Feature::Http2)
            .rev()
            .find_map(|it| self.conflict_with(it))
    }

    /// The offer decides, since the middlebox cannot read what the server chose.
    pub fn framing(&self, offers_http2: bool) -> Framing {
        match offers_http2 && self.has(Feature::Http2) {
            true => Framing::Http2,
            false => self.framings[0],
        }
    }

    /// Whether the client's record with this number needs a proof.
    pub fn needs_proof(&self, sequence: u64) -> bool {
        self.coverage == Coverage::EveryRecord || sequence == 0
    }

    /// Whether a proof of the checks comes with [`SideInputs`](crate::SideInputs).
    pub fn has_side_inputs(&self) -> bool {
        self.has(Feature::ContentRules) || self.has(Feature::PrivateList)
    }

    /// Whether a proof of the checks comes with a [`Report`](crate::Report).
    pub fn reports(&self) -> bool {
        self.has(Feature::Trial) || self.has(Feature::Logging)
    }

    /// The most content that a record may have, unless only its start is proved.
    pub fn longest_record(&self) -> Option<usize> {
        (self.coverage == Coverage::EveryRecord && !self.streams())
            .then_some(self.channel.max_record)
    }

    /// Where a client may cut a long request into records, if a cell carries it across them.
    pub fn cut(&self) -> Option<usize> {
        (!self.cells.is_empty()).then_some(self.channel.max_record)
    }

    /// Fails if a request of this length would not fit the backlog's proof.
    pub fn require_room(&self, length: usize) -> Result<(), Error> {
        match self.channel.max_request.filter(|&most| length > most) {
            Some(max_request) => Err(Error::RequestTooLong {
                length,
                max_request,
            }),
            None => Ok(()),
        }
    }

    /// How much content a pad covers, if there are pads.
    pub fn pad_length(&self, wanted: Cipher) -> Option<usize> {
        let length = |source: &Source| match *source {
            Source::Pad { cipher, length } => (cipher == wanted).then_some(length),
            Source::Key { .. } | Source::EarlierRecords { .. } => None,
        };
        self.sources.iter().filter_map(length).min()
    }

    /// The smallest size class that holds so much content, or else the largest.
    pub fn size_class(&self, wanted: Cipher, content: usize) -> usize {
        let length = |source: &Source| match *source {
            Source::Key { cipher, length } => (cipher == wanted).then_some(length),
            Source::Pad { .. } | Source::EarlierRecords { .. } => None,
        };
        let fitting = (self.sources.iter().filter_map(length)).filter(|&it| it >= content);
        fitting.min().unwrap_or(self.channel.max_record)
    }

    /// The channel that a record's inputs are laid out for.
    pub fn channel_of(&self, record: &RecordPublic) -> Channel {
        let class = self.size_class(record.cipher, record.ciphertext.len());
        self.channel.with_max_record(class)
    }
}
