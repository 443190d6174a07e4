//! About how large a policy's circuits will be, from its text alone and with no IR.
//!
//! The rates are read off `zkmbc stats`. A test compares the sums with real circuits.

use zkmbc_lang::stream::{Comparison, Place};
use zkmbc_lang::{Condition, Policy};
use zkmbc_lists::Wildcard;
use zkmbc_parsers::stream::Test;
use zkmbc_parsers::{FieldKind, FieldRef, Type, body, http, response};
use zkmbc_sets::salted::{height_for, path_levels};
use zkmbc_statement::private::SUFFIXES;
use zkmbc_statement::stream::HEAD_END_LENS;
use zkmbc_statement::{Cipher, CircuitId, Coverage, Role};

use crate::classes::SHORTEST_CLASS;
use crate::{program_ids, stream};

/// No more of a record than this can be a DNS name.
const NAME_BYTES: usize = 272;
/// For each byte, to undo its escapes.
const DECODER_BITS: usize = 85;

/// Kinds of constraints, which differ in what each costs to compile and to prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Work {
    Handshake,
    Cipher,
    Parser,
    Search,
    Lookup,
    /// The curve arithmetic of a private set.
    Tokens,
}

/// What one line of the policy adds to one circuit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub work: Work,
    pub line: usize,
    /// Bits of witness, or constraints.
    pub size: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Sketch {
    pub id: CircuitId,
    pub parts: Vec<Part>,
}

impl Sketch {
    pub fn size(&self) -> usize {
        self.parts.iter().map(|it| it.size).sum()
    }
}

pub(super) struct Sketcher<'a> {
    pub policy: &'a Policy,
    pub is_on_bits: bool,
}

impl Sketcher<'_> {
    pub fn circuits(&self) -> Vec<Sketch> {
        let ids = match (self.is_on_bits, self.policy.streams()) {
            (true, true) => stream::circuit_ids_by(self.policy, |id| Ok(self.circuit(id).size())),
            (true, false) => program_ids(self.policy),
            (false, _) => Ok(self.ids_on_r1cs()),
        };
        let ids = ids.unwrap_or_else(|_| crate::required_ids(self.policy));
        Vec::from_iter(ids.into_iter().map(|id| self.circuit(id)))
    }

    /// The small size class is taken at its shortest.
    fn ids_on_r1cs(&self) -> Vec<CircuitId> {
        let (channel, mut ids) = (&self.policy.channel, crate::required_ids(self.policy));
        let small = (channel.max_record / 2)
            .max(SHORTEST_CLASS)
            .min(channel.max_record);
        for &cipher in channel
            .ciphers
            .iter()
            .filter(|_| channel.max_response.is_none())
        {
            let has_pads = channel.coverage == Coverage::EveryRecord;
            let record =
                (2 * small <= channel.max_record).then(|| CircuitId::record(cipher, small));
            let online = has_pads.then(|| CircuitId::online(cipher, small));
            ids.extend(has_pads.then(|| CircuitId::pad(cipher, small)));
            for id in record.into_iter().chain(online) {
                ids.push(id);
                ids.extend(self.policy.reads_http2().then(|| id.over_http2(true)));
            }
        }
        ids
    }

    pub fn circuit(&self, id: CircuitId) -> Sketch {
        let (channel, length) = (&self.policy.channel, id.max_record.unwrap_or_default());
        let of_channel = |work, size| Part {
            work,
            line: self.policy.channel_line(),
            size,
        };
        let opening = self.either(match id.cipher {
            Cipher::Aes256 => [1_997_000, 1_290_000],
            Cipher::Aes128 | Cipher::ChaCha20 => [790_000, 520_000],
        });
        let decrypt = |bytes: usize| {
            let for_a_byte = self.either(match id.cipher {
                Cipher::Aes128 => [67, 474],
                Cipher::Aes256 => [99, 660],
                Cipher::ChaCha20 => [163, 342],
            });
            of_channel(
                Work::Cipher,
                for_a_byte * (bytes + 1).next_multiple_of(id.cipher.block_len()),
            )
        };
        let handshake = |size| vec![of_channel(Work::Handshake, size)];
        let parts = match id.role {
            Role::Opening => handshake(opening),
            Role::EarlyOpening => handshake(opening * 2 / 5),
            Role::DuplexOpening => handshake(opening * 6 / 5),
            Role::BaselineOpening => handshake(opening / 2 + opening / 940 * length),
            Role::Record => [vec![decrypt(length)], self.checks(id, length)].concat(),
            Role::Online | Role::Request => [
                vec![of_channel(Work::Parser, 30 * length)],
                self.checks(id, length),
            ]
            .concat(),
            // Each block of a response may lie in either of two records.
            Role::Response => {
                let both = decrypt(channel.max_record + length * 7 / 4);
                [vec![both], self.checks(id, length)].concat()
            }
            Role::Append => vec![
                decrypt(length),
                of_channel(Work::Parser, 10 * channel.longest_request()),
            ],
            Role::Unread => vec![decrypt(0)],
            Role::Head => [vec![decrypt(length)], self.head(length)].concat(),
            Role::HeadEnd => [vec![decrypt(length)], self.lookups(HEAD_END_LENS[1])].concat(),
            Role::Body => {
                let searches = self.by_line().filter(|(_, it)| self.policy.is_of_body(it));
                let searches = searches.map(|(line, it)| self.comparison(line, &it, length));
                let mut parts = Vec::from_iter(searches);
                // They share one decoder.
                for part in parts.iter_mut().skip(1) {
                    part.size = part.size.saturating_sub(DECODER_BITS * length);
                }
                [parts, vec![decrypt(length)]].concat()
            }
            Role::RequestHead => self.head(length),
            Role::ResponseHead => vec![of_channel(Work::Parser, 87 * length)],
            Role::RequestBody => {
                let tests = self.by_line().filter(|(_, it)| self.policy.is_of_body(it));
                Vec::from_iter(tests.map(|(line, it)| self.comparison(line, &it, length)))
            }
            Role::ResponseBody | Role::ResponseEnd => self.response_body(id.role, length),
            Role::RequestEnd => self.lookups(HEAD_END_LENS[1]),
            Role::ChunkExtension => Vec::new(),
            _ => vec![decrypt(length)],
        };
        Sketch { id, parts }
    }

    fn either(&self, [on_bits, on_r1cs]: [usize; 2]) -> usize {
        if self.is_on_bits { on_bits } else { on_r1cs }
    }

    fn by_line(&self) -> impl Iterator<Item = (usize, Comparison<'_>)> {
        (self.policy.checks.iter()).flat_map(|check| {
            (check.condition.comparisons().into_iter()).map(|it| (check.line, it))
        })
    }

    /// The fields and checks of a whole request, or of a response.
    fn checks(&self, id: CircuitId, length: usize) -> Vec<Part> {
        let is_read = |field: &FieldRef| field.is_of_response() == (id.role == Role::Response);
        let (mut parts, mut protocols) = (Vec::new(), Vec::new());
        for extract in self.policy.extracts.iter().filter(|it| is_read(&it.field)) {
            let [shared, own] = self.field(&extract.field, id, length);
            let protocol = extract.field.protocol.name;
            parts.push(Part {
                work: Work::Parser,
                line: extract.line,
                size: own
                    + if protocols.contains(&protocol) {
                        0
                    } else {
                        shared
                    },
            });
            protocols.push(protocol);
        }
        let comparisons =
            (self.by_line()).filter(|it| is_read(&self.policy.extracts[it.1.extract].field));
        parts.extend(comparisons.map(|(line, it)| self.comparison(line, &it, length)));
        if id.role != Role::Response {
            parts.extend(self.lookups(length));
        }
        parts
    }

    /// What all fields of its protocol share, and what it adds to that.
    fn field(&self, field: &FieldRef, id: CircuitId, length: usize) -> [usize; 2] {
        let (name, all) = (length.min(NAME_BYTES), |rates| self.either(rates) * length);
        let key = if field.ty() == Type::Name {
            self.either([65, 0]) * name
        } else {
            0
        };
        let (dns, carrier) = (
            self.either([85, 30]) * name,
            all(if id.http2 { [250, 30] } else { [400, 90] }),
        );
        match field.field.kind {
            FieldKind::Dot(_) => [dns, key],
            FieldKind::Doh(_) => [carrier + dns, key],
            FieldKind::OdohTarget => [carrier, key],
            FieldKind::RecordBytes => [all([10, 0]), 0],
            FieldKind::Http(part) => {
                let own = match part {
                    http::Part::Version | http::Part::Method => [0, 0],
                    http::Part::Header => [120, 18],
                    http::Part::Body => [165, 21],
                    http::Part::Host | http::Part::Target => [160, 55],
                    http::Part::Path if !field.is_encoded_path() => [160, 55],
                    http::Part::Path | http::Part::Query => [140, 140],
                };
                [all([240, 40]), all(own)]
            }
            FieldKind::Response(response::Part::Status | response::Part::Header) => {
                [all([120, 25]), all([60, 10])]
            }
            FieldKind::Response(_) => [all([450, 90]), all([100, 21])],
        }
    }

    fn comparison(&self, line: usize, comparison: &Comparison, length: usize) -> Part {
        let field = &self.policy.extracts[comparison.extract].field;
        let length = match field.ty() {
            Type::Name => length.min(NAME_BYTES),
            Type::Text | Type::Number { .. } | Type::Decimal => length,
        };
        let (work, size) = match comparison.condition {
            Condition::Matches {
                pattern, watched, ..
            } => {
                let for_a_byte = match pattern.machine() {
                    Some(_) => self.either([10, 23]) * pattern.cost() / 10,
                    None => {
                        pattern.states().len() * 5 / 4 + watched.map_or(0, |_| self.either([0, 20]))
                    }
                };
                (Work::Search, for_a_byte * length)
            }
            _ if field.is_encoded_path() => (Work::Search, self.either([20, 43]) * length),
            Condition::EndsWith { .. } => (Work::Parser, self.either([2500, 350])),
            _ => (Work::Parser, self.either([150, 30])),
        };
        Part { work, line, size }
    }

    /// The automaton that reads the head of a stream.
    fn head(&self, length: usize) -> Vec<Part> {
        let part = |line, size| Part {
            work: Work::Search,
            line,
            size,
        };
        let (mut parts, mut subjects) = (vec![part(self.policy.line, 106 * length)], Vec::new());
        for (line, comparison) in self.by_line() {
            let Some(Place::Text(subject)) = self.policy.place(comparison.extract) else {
                continue;
            };
            let for_a_byte = if subjects.contains(&subject) { 15 } else { 75 };
            let search = self.comparison(line, &comparison, length);
            let own = if search.work == Work::Search {
                search.size
            } else {
                0
            };
            parts.push(part(line, for_a_byte * length + own));
            subjects.push(subject);
        }
        parts
    }

    /// A piece of an exchange's body, or the work on its single values at the end.
    fn response_body(&self, role: Role, length: usize) -> Vec<Part> {
        let query = self.policy.body_query();
        let part = |(at, field): (usize, &body::Field)| {
            let constants = query.tests_of(at).map(|(_, test)| match test {
                body::Test::Text(Test::Equals(text)) => 1950 * text.len(),
                _ => 0,
            });
            let [for_a_byte, once] = match (&field.source, query.room(at), field.shape) {
                (body::Source::Capture(_), ..) => [46, 100_000],
                (_, None, _) => [300, 0],
                (_, _, body::Shape::Text) => [20, 120_000 + constants.sum::<usize>()],
                _ => [20, 27_000],
            };
            let grammar = if at == 0 && query.reads_json() { 80 } else { 0 };
            Part {
                work: Work::Search,
                line: self.policy.extracts[field.extract].line,
                size: match role {
                    Role::ResponseEnd => once,
                    _ => (grammar + for_a_byte) * length,
                },
            }
        };
        query.fields.iter().enumerate().map(part).collect()
    }

    /// One for each name, set and side.
    fn lookups(&self, length: usize) -> Vec<Part> {
        let (mut parts, mut seen) = (Vec::<Part>::new(), Vec::new());
        for (line, comparison) in self.by_line() {
            let &Condition::InSet { extract, set } = comparison.condition else {
                continue;
            };
            let lookup = (
                &self.policy.extracts[extract].field,
                set,
                comparison.is_wanted,
            );
            if seen.contains(&lookup) {
                continue;
            }
            seen.push(lookup);
            let set = &self.policy.sets[set];
            let room = length.saturating_sub(18).min(256);
            let on_bits = 315 * room + 2850 * path_levels(height_for(set.depth()));
            let paths = if set.is_private() { SUFFIXES } else { 1 };
            let part = |work, size| Part { work, line, size };
            if set.is_private() && parts.iter().all(|it| it.work != Work::Tokens) {
                parts.push(part(Work::Tokens, 45_000));
            }
            let wildcards = set.wildcards().iter().flat_map(|it| &it.rules);
            if let cost @ 1.. = wildcards.map(Wildcard::cost).sum::<usize>() {
                let for_a_byte = self.either([60 + cost / 8, 15 + cost / 33]);
                parts.push(part(Work::Search, for_a_byte * room));
            }
            parts.push(part(
                Work::Lookup,
                paths * self.either([on_bits, 1700 + 410 * set.depth()]),
            ));
        }
        parts
    }
}
