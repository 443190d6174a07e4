//! An honest exchange, piece by piece, and what each end knows of it.

use std::ops::Range;

use zkmbc_bundle::Bundles;
use zkmbc_client::Handshake;
use zkmbc_r1cs::{Inputs, Scalar};
use zkmbc_statement::{BaselinePublic, END_OF_EARLY_DATA, Opening, TrafficKey, input};
use zkmbc_wire::{ContentType, Record, Rules, Settings};

use super::piece::{APPLICATION_DATA, Field, HANDSHAKE, Piece, Shape};
use super::recording::{ANSWER, Recording};
use super::server::Server;
use crate::cheating::cheater::query;
use crate::harness::{BLOCKED, bundles};

const REVEALED: [&str; 4] = ["GET", "localhost", "/me", "a-17"];

pub struct Exchange {
    pub bundles: Bundles,
    pub rules: Rules,
    pub pieces: Vec<Piece>,
    /// The pieces that the search changes.
    pub focus: Range<usize>,
    /// The client's key, and its other private inputs that no change affects.
    pub key: TrafficKey,
    pub secrets: Inputs,
    /// Each that the client sends, whatever records it lies in.
    pub requests: Vec<Vec<u8>>,
    /// A content that the policy denies.
    pub denied: Vec<u8>,
    pub opening: Opening,
    pub server: Server,
    /// The server's records after the client's Finished.
    later: Vec<Record>,
}

impl Exchange {
    /// Up to and with the opening that the policy asks for.
    pub fn opened(files: &bundles::Bundles) -> Self {
        Self::record(files, false)
    }

    /// A first flight, with `content` as its early data.
    pub fn early(files: &bundles::Bundles, content: &[u8]) -> Self {
        let mut it = Self::record(files, true).proved(content);
        let (end, _) = END_OF_EARLY_DATA.split_at(4);
        it.pieces.push(Piece::record(end, HANDSHAKE));
        it.focus.end = it.pieces.len();
        it
    }

    fn record(files: &bundles::Bundles, is_early: bool) -> Self {
        let bundles = files.open();
        let manifest = bundles.prover.manifest();
        let (channel, context) = (&manifest.channel, manifest.context());
        let Recording {
            handshake,
            early,
            mut records,
            keys: [reads, writes],
        } = Recording::new(channel, is_early);
        let (opening, mut frames, mut later) = (&handshake.opening, Vec::new(), Vec::new());
        let (key, secrets);
        if let Some(early) = early {
            records.truncate(
                records
                    .iter()
                    .take_while(|(is_client, _)| *is_client)
                    .count(),
            );
            let fields = [
                Field::commitment(early.public.commitment),
                Field::new("binder key", Shape::Vector, &early.public.binder_key[..]),
            ];
            frames.push(Piece::frame("EarlyOpening", 11, fields));
            (key, secrets) = (early.key.clone(), early.witness(context));
        } else {
            let is_finished = |(is_client, it): &(bool, Record)| {
                *is_client && it.kind() == ContentType::Encrypted
            };
            let rest = records.drain(records.iter().position(is_finished).unwrap() + 1..);
            later.extend(rest.filter(|(is_client, _)| !is_client).map(|(_, it)| it));
            if channel.max_response.is_some() {
                let commitment = Field::commitment(opening.server_key.commitment());
                frames.push(Piece::frame("ServerKey", 17, [commitment]));
            }
            let (frame, inputs) = match manifest.is_on_bits() {
                true => (opening_on_bits(opening), Inputs::new()),
                false => opening_of(&handshake, channel.max_flight, context),
            };
            frames.push(frame);
            (key, secrets) = (opening.key.clone(), inputs);
        }

        let last = frames.pop().unwrap().with_proof(manifest.list_version);
        let recorded = |(is_client, it): (_, Record)| Piece::recorded(is_client, it.into_bytes());
        let (first, recorded) = (records.len() - 1, records.into_iter().map(recorded));
        let pieces = Vec::from_iter(recorded.chain(frames).chain([last]));
        let server_key = [opening.server_key.key(), opening.server_key.iv()].concat();
        Self {
            rules: Rules::new([bundles.verifier.clone()], Settings::default()).unwrap(),
            focus: first..pieces.len(),
            pieces,
            secrets: secrets
                .with_bytes(input::KEY, key.key())
                .with_bytes(input::IV, key.iv())
                .with_bytes(input::SERVER_KEY, &server_key),
            key,
            requests: Vec::new(),
            denied: query(BLOCKED),
            server: Server {
                reads,
                writes,
                finished: (!is_early).then_some(handshake.finished),
                answer: ANSWER.concat().into(),
                facts: REVEALED.map(String::from).into(),
            },
            opening: handshake.opening,
            later,
            bundles,
        }
    }

    /// Adds a frame that ends with a proof.
    pub fn proof(mut self, name: &'static str, kind: u8, fields: Vec<Field>) -> Self {
        let version = self.bundles.prover.manifest().list_version;
        self.pieces
            .push(Piece::frame(name, kind, fields).with_proof(version));
        self
    }

    /// Adds a record, and a whole request if `is_request`.
    pub fn content(mut self, content: &[u8], is_request: bool) -> Self {
        self.requests.extend(is_request.then(|| content.to_vec()));
        self.pieces.push(Piece::record(content, APPLICATION_DATA));
        self
    }

    pub fn proved(self, content: &[u8]) -> Self {
        self.proof("Record", 4, Vec::new()).content(content, true)
    }

    /// Adds the server's answer, and the frame that asks for its attestation.
    pub fn attested(mut self) -> Self {
        let tickets = self.later.len() - ANSWER.len();
        let answers = self.later.drain(..).map(Record::into_bytes);
        self.pieces
            .extend(answers.map(|it| Piece::recorded(false, it)));
        let counts = [
            ("tickets", tickets),
            ("records", ANSWER.len()),
            ("values", REVEALED.len()),
        ];
        let counts = counts.map(|(name, count)| Field::new(name, Shape::Number, [count as u8]));
        let values = REVEALED.map(|it| Field::new("revealed value", Shape::Vector, it));
        self.proof("Response", 18, [&counts[..], &values].concat())
    }

    /// A commitment that is left to the search's own repair.
    pub fn blank(&self) -> Field {
        Field::commitment(Scalar::from(self.pieces.len() as u64))
    }

    /// Moves the focus from the opening to all that follows it.
    pub fn after_the_opening(mut self) -> Self {
        self.focus = self.focus.end..self.pieces.len();
        self
    }
}

/// The opening's frame, and its private inputs.
fn opening_of(
    handshake: &Handshake,
    max_flight: Option<usize>,
    context: Scalar,
) -> (Piece, Inputs) {
    let (public, secret) = (&handshake.opening.public, &handshake.opening.secret);
    let mut fields = vec![
        Field::new(
            "record",
            Shape::Number,
            (public.sequence as u32).to_be_bytes(),
        ),
        Field::new("offset", Shape::Number, public.offset.to_be_bytes()),
        Field::commitment(public.commitment),
    ];
    let Some(max_flight) = max_flight else {
        let disclosure = public.disclosure.as_ref().unwrap();
        fields.extend([
            Field::new(
                "inner states",
                Shape::Vector,
                public.inner_states.to_bytes(),
            ),
            Field::new("disclosure", Shape::Vector, disclosure.to_bytes()),
        ]);
        return (
            Piece::frame("Opening", 9, fields),
            public.witness(context, secret),
        );
    };
    let (exchange, share_secret) = handshake.exchange.as_ref().unwrap();
    let public = BaselinePublic::of(exchange.clone(), &handshake.opening);
    fields.push(Field::new(
        "secret",
        Shape::Vector,
        &public.client_secret[..],
    ));
    let inputs = public.witness(context, max_flight, secret, share_secret);
    (Piece::frame("BaselineOpening", 10, fields), inputs.unwrap())
}

fn opening_on_bits(Opening { public, .. }: &Opening) -> Piece {
    let shown = public.disclosure.as_ref().unwrap();
    let fields = [
        Field::new(
            "record",
            Shape::Number,
            (public.sequence as u32).to_be_bytes(),
        ),
        Field::new("offset", Shape::Number, public.offset.to_be_bytes()),
        Field::new("secret", Shape::Vector, &shown.client_secret[..]),
        Field::new("transcript hash", Shape::Vector, &shown.transcript_hash[..]),
    ];
    Piece::frame("BitsOpening", 23, fields)
}
