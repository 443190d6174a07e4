//! From a policy that attests to an exchange to the IR of its circuits.

use zkmbc_gadgets::exchange::{self, assert_as_outlined};
use zkmbc_ir::{Builder, Computation, Sort, Target, Term};
use zkmbc_lang::stream::{Comparison, Place};
use zkmbc_lang::{Check, Policy};
use zkmbc_parsers::stream::Subject;
use zkmbc_protocols::ValueTerms;
use zkmbc_protocols::body::BodyReader;
use zkmbc_protocols::stream::{
    Decision, HeadReader, RequestMarker, ResponseHeadReader, TextReader, assert_within_line,
};
use zkmbc_sets::salted::NODE;
use zkmbc_statement::exchange::{PIECE_LEN, RevealSource, framing_headers, input};
use zkmbc_statement::{CircuitId, REVEALED_LEN, Role, ServerName, input as common};

use crate::Error;
use crate::checks::Checks;
use crate::elaborate::spelt;
use crate::stream::{assert, head_reader};

pub(crate) fn circuit_ids(policy: &Policy) -> Vec<CircuitId> {
    let compares_body = !request_body_reader(policy).tests.is_empty();
    let bodies = [compares_body, policy.reads_response_body()];
    zkmbc_statement::exchange::circuits(&policy.channel.ciphers, bodies)
}

/// `depths` has that of each tree.
pub(crate) fn build(
    policy: &Policy,
    id: CircuitId,
    depths: &[usize],
) -> Result<Computation, Error> {
    let b = Builder::for_target(Target::Bits);
    let circuits = Circuits { b: &b, policy };
    match id.role {
        _ if !circuit_ids(policy).contains(&id) => return Err(Error::NoCircuit(id)),
        Role::DuplexOpening => exchange::open(&b, id.cipher),
        Role::Decrypt => exchange::decrypt(&b, id.cipher, PIECE_LEN),
        Role::RequestHead => circuits.request_head(),
        Role::RequestBody => {
            let (reader, piece) = (request_body_reader(policy), exchange::piece(&b));
            let state = circuits.held(input::REQUEST_BODY_STATE, reader.state_len());
            b.keep(input::REQUEST_BODY_STATE, &reader.read(&b, &state, &piece));
        }
        Role::RequestEnd => circuits.request_end(depths),
        Role::ResponseHead => circuits.response_head(),
        Role::ChunkExtension => assert_within_line(&b, &exchange::piece(&b).bytes),
        Role::ResponseBody => {
            let (reader, piece) = (BodyReader::new(policy.body_query()), exchange::piece(&b));
            let state = circuits.held(input::RESPONSE_BODY_STATE, reader.state_len());
            let after = reader.read(&b, &state, &piece.bytes, &piece.inside);
            b.keep(input::RESPONSE_BODY_STATE, &after);
        }
        Role::ResponseEnd => circuits.response_end(),
        _ => return Err(Error::NoCircuit(id)),
    }
    Ok(b.finish())
}

fn request_body_reader(policy: &Policy) -> TextReader {
    let own = (policy.comparisons()).filter(|it| policy.extracts[it.extract].is_body());
    TextReader {
        tests: own.filter_map(|it| it.condition.test(None)).collect(),
    }
}

fn shown(decision: Option<Decision>, comparison: Comparison) -> Term {
    let decision = decision.expect("a reader decides each of its comparisons");
    match comparison.is_wanted {
        true => decision.is_true,
        false => decision.is_false,
    }
}

#[derive(Clone, Copy)]
struct Circuits<'a> {
    b: &'a Builder,
    policy: &'a Policy,
}

impl<'a> Circuits<'a> {
    /// A cell with no bits does not exist.
    fn held(self, name: &str, count: usize) -> Vec<Term> {
        match count {
            0 => Vec::new(),
            _ => self.b.held(name, Sort::Bool, count),
        }
    }

    fn flag(self, name: &str) -> Term {
        (self.b).stage("inputs", || self.b.public(name, Sort::Bool, 1)[0])
    }

    /// Each with its part of the state.
    fn request_readers(self) -> ((HeadReader, Vec<Term>), (RequestMarker, Vec<Term>)) {
        let reader = HeadReader {
            forbids_encoding: self.policy.reads_request_body(),
            ..head_reader(self.policy)
        };
        let subjects = self.policy.channel.reveals.iter().filter_map(Subject::of);
        let marker = RequestMarker {
            subjects: subjects.collect(),
        };
        let own = reader.state_len();
        let mut state = self.held(input::REQUEST_HEAD_STATE, own + marker.state_len());
        let rest = state.split_off(own);
        ((reader, state), (marker, rest))
    }

    fn request_head(self) {
        let (b, ((reader, state), (marker, marked))) = (self.b, self.request_readers());
        let (piece, is_first) = (exchange::piece(b), self.flag(common::IS_FIRST));
        let state = reader.read(b, &state, &piece, is_first);
        let (marked, marks) = marker.read(b, &marked, &piece, is_first);
        assert_as_outlined(b, input::REQUEST_MARKS, &marks);
        b.keep(input::REQUEST_HEAD_STATE, &[state, marked].concat());
    }

    /// Asserts the checks that read only the request, and leaves the others what they need of it.
    fn request_end(self, depths: &[usize]) {
        let Self { b, policy } = self;
        let ((reader, state), (marker, marked)) = self.request_readers();
        let kind = [self.flag(common::BODY_KIND), b.bool(false), b.bool(false)];
        let (host, salts) = b.stage("inputs", || {
            let host = b.public(common::SERVER_NAME, Sort::BYTE, ServerName::LEN);
            (
                host,
                b.public(common::ROOTS, Sort::BYTE, depths.len() * NODE),
            )
        });
        let head = reader.finish(b, &state, kind);
        marker.finish(b, &marked, &head);
        let body = request_body_reader(policy);
        let of_body = body.finish(b, &self.held(input::REQUEST_BODY_STATE, body.state_len()));

        let value = |extract| match policy.place(extract) {
            Some(Place::Method) => head.method.clone(),
            Some(Place::Version) => head.version.clone(),
            Some(Place::Host) => ValueTerms::Name { key: host.clone() },
            // There is no upgrade.
            _ => ValueTerms::Text {
                bytes: vec![b.byte(0)],
                length: b.bv(16, 0),
            },
        };
        let values = Vec::from_iter((0..policy.extracts.len()).map(value));
        let trees = (salts.chunks(NODE).map(|it| b.tuple(it))).zip(depths.iter().copied());
        let mut whole_values = Checks::new(b, policy, &values, Vec::new(), trees.collect());
        let (mut of_head, mut of_body) = (head.decisions.iter().copied(), of_body.into_iter());
        let mut show = |it: Comparison| match policy.place(it.extract) {
            Some(Place::Body) => shown(of_body.next(), it),
            Some(Place::Text(_)) => shown(of_head.next(), it),
            place => {
                let is_doubtful = b.and(head.has_lower_case, b.bool(place == Some(Place::Method)));
                b.and(
                    b.not(is_doubtful),
                    whole_values.shown(it.condition, it.is_wanted),
                )
            }
        };
        let mut kept = Vec::new();
        for check in &policy.checks {
            match policy.reads_response(check) {
                true => kept.extend(self.of_request(check).map(&mut show)),
                false => assert(b, check, &mut show),
            }
        }
        if !kept.is_empty() {
            b.keep(input::REQUEST_DECISIONS, &kept);
        }
    }

    fn of_request(self, check: &'a Check) -> impl Iterator<Item = Comparison<'a>> {
        let all = check.condition.comparisons().into_iter();
        all.filter(move |it| !self.policy.extracts[it.extract].field.is_of_response())
    }

    /// The name of the response's header that it compares.
    fn header_of(self, comparison: &Comparison) -> Option<&'a String> {
        let field = &self.policy.extracts[comparison.extract].field;
        let is_of_head = field.is_of_response() && !self.policy.is_of_response_body(comparison);
        field.argument.as_ref().filter(|_| is_of_head)
    }

    fn response_reader(self) -> (ResponseHeadReader, Vec<Term>) {
        let (policy, reads_body) = (self.policy, self.policy.reads_response_body());
        let framing = framing_headers(reads_body).iter().map(|&it| it.to_owned());
        let revealed = (policy.channel.reveals.iter())
            .filter(|it| RevealSource::of(it) == RevealSource::ResponseHeader)
            .filter_map(|it| it.field.argument.clone());
        let compared =
            |it: Comparison| Some((self.header_of(&it)?.clone(), it.condition.test(None)?));
        let reader = ResponseHeadReader {
            shown: framing.chain(revealed).collect(),
            comparisons: policy.comparisons().filter_map(compared).collect(),
            forbids_part: reads_body,
        };
        let state = self.held(input::RESPONSE_HEAD_STATE, reader.state_len());
        (reader, state)
    }

    fn response_head(self) {
        let (b, (reader, state)) = (self.b, self.response_reader());
        let piece = reader.read(b, &state, &exchange::piece(b), self.flag(common::IS_FIRST));
        assert_as_outlined(b, input::STATUS_CLASS, &piece.class);
        assert_as_outlined(b, input::RESPONSE_MARKS, &piece.marks);
        b.keep(input::RESPONSE_HEAD_STATE, &piece.state);
    }

    fn response_end(self) {
        let Self { b, policy } = self;
        let (reader, state) = self.response_reader();
        let (status, of_head) = reader.finish(b, &state);
        let (of_body, revealed) = match policy.reads_response_body() {
            true => {
                let reader = BodyReader::new(policy.body_query());
                let body = reader.finish(
                    b,
                    &self.held(input::RESPONSE_BODY_STATE, reader.state_len()),
                );
                (body.decisions, body.revealed)
            }
            false => Default::default(),
        };
        let checks = || policy.checks.iter().filter(|it| policy.reads_response(it));
        let count = checks().flat_map(|it| self.of_request(it)).count();
        let mut of_request = self.held(input::REQUEST_DECISIONS, count).into_iter();
        let (mut of_head, mut of_body) = (of_head.into_iter(), of_body.into_iter());
        let values = vec![ValueTerms::Number(status); policy.extracts.len()];
        let mut of_status = Checks::new(b, policy, &values, Vec::new(), Vec::new());
        for check in checks() {
            assert(
                b,
                check,
                &mut |it| match &policy.extracts[it.extract].field {
                    _ if policy.is_of_response_body(&it) => shown(of_body.next(), it),
                    _ if self.header_of(&it).is_some() => shown(of_head.next(), it),
                    field if field.is_of_response() => of_status.shown(it.condition, it.is_wanted),
                    _ => of_request
                        .next()
                        .expect("the request has kept a bit for each"),
                },
            );
        }
        let sources = policy.channel.reveals.iter().map(RevealSource::of);
        let statuses = sources
            .filter(|&it| it == RevealSource::Status)
            .map(|_| status);
        assert_as_outlined(b, input::STATUS, &Vec::from_iter(statuses));
        let padded = |value| {
            let mut bytes = spelt(b, value);
            bytes.resize(REVEALED_LEN, b.byte(0));
            bytes
        };
        assert_as_outlined(
            b,
            common::REVEALED,
            &Vec::from_iter(revealed.iter().flat_map(padded)),
        );
    }
}
