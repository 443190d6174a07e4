//! Decides which proofs a record needs.

use std::sync::Arc;

use zeroize::Zeroizing;
use zkmbc_statement::private::{Blinded, Evaluation};
use zkmbc_statement::stream::{Piece, Position};
use zkmbc_statement::{
    Backlog, BaselinePublic, BoundKey, Error, Exchange, Framing, Memory, Opening, OpeningMethod,
    Pad, Plan, Protocol, RecordPublic, Report, SideWitness, TrafficKey, Violation,
};

use crate::Witness;

/// A full handshake on P-256, and the client's secret in it.
pub type KeyShare = (Exchange, Zeroizing<[u8; 32]>);

/// What a connection owes before any record.
pub fn opening(plan: &Plan, opening: &Opening, share: Option<&KeyShare>) -> Result<Witness, Error> {
    let secret = opening.secret.clone();
    Ok(match plan.opening() {
        OpeningMethod::Baseline { .. } => {
            let (exchange, share) = share.cloned().ok_or(Error::NoExchange)?;
            Witness::BaselineOpening(BaselinePublic::of(exchange, opening), secret, share)
        }
        OpeningMethod::Shortcut if plan.binds(BoundKey::Server) => {
            Witness::Opening(opening.duplex(), secret)
        }
        OpeningMethod::Shortcut => Witness::Opening(opening.public.clone(), secret),
    })
}

/// Follows one key's records under one plan. To try a request, give it to a clone.
#[derive(Clone)]
pub struct ProvingMachine {
    plan: Arc<Plan>,
    key: TrafficKey,
    backlog: Option<Backlog>,
    search: Option<Memory>,
    position: Position,
}

/// Where the caller would like a whole request's plaintext to come from. The key serves if that cannot.
#[derive(Clone)]
pub enum Preference {
    Key,
    /// It must have been proved.
    Pad(Pad),
    Backlog,
}

/// A proof that is owed. Under a private list it first needs an answer from the middlebox.
pub struct Owed {
    question: Option<Blinded>,
    side: SideWitness,
    complete: Box<dyn FnOnce(SideWitness) -> Witness + Send>,
}

impl Owed {
    /// The blinded points to ask about.
    pub fn question(&self) -> Option<Vec<u8>> {
        self.question.as_ref().map(Blinded::points)
    }

    /// `answer` comes with the public key that it must have been made under.
    pub fn witness(mut self, answer: Option<(Evaluation, [u8; 32])>) -> Result<Witness, Error> {
        if let Some(question) = self.question {
            let (evaluation, key) = answer.ok_or(Error::Evaluation)?;
            self.side.lookup = Some(question.finish(evaluation, &key)?);
        }
        Ok((self.complete)(self.side))
    }
}

impl ProvingMachine {
    pub fn new(plan: Arc<Plan>, key: TrafficKey) -> Result<Self, Error> {
        Ok(Self {
            backlog: Backlog::new(plan.channel()),
            search: Memory::new(plan.channel())?,
            position: Position::default(),
            plan,
            key,
        })
    }

    pub fn is_between_requests(&self) -> bool {
        self.backlog.as_ref().is_none_or(|it| it.bytes().is_empty())
    }

    /// What each of the records of one request owes.
    pub fn request(
        &mut self,
        records: &[RecordPublic],
        mut prefer: impl FnMut(&RecordPublic) -> Preference,
    ) -> Result<Vec<Vec<Owed>>, Error> {
        let length = records.iter().map(|it| it.ciphertext.len()).sum();
        if records.len() > 1 {
            self.plan.require_room(length)?;
        }
        let end = |bytes: &[u8]| (bytes.len() == length).then_some(length);
        let owed = |record| self.advance(record, prefer(record), end);
        records.iter().map(owed).collect()
    }

    /// What the next record of a stream owes. The plan's framing says where its requests end.
    pub fn record(
        &mut self,
        record: &RecordPublic,
        prefer: Preference,
    ) -> Result<Vec<Owed>, Error> {
        let protocol = match self.plan.framing(record.offers_http2) {
            Framing::Dot => Some(Protocol::Dot),
            Framing::Http1 => Some(Protocol::Http),
            Framing::Bytes | Framing::Http2 => None,
        };
        let longest = self.plan.channel().longest_request();
        let end = |bytes: &[u8]| zkmbc_parsers::request_end(protocol, longest, bytes);
        self.advance(record, prefer, end)
    }

    /// What the next record owes under a plan that streams. The end of a head needs its `server_name`.
    pub fn piece(&mut self, mut record: RecordPublic, piece: Piece) -> Result<Witness, Error> {
        let placed =
            (self.position).advance(piece, record.ciphertext.len(), self.plan.searches_body());
        record.piece = Some(placed.map_err(Violation::from)?);
        Ok(Witness::Record(
            record,
            self.key.clone(),
            SideWitness::default(),
        ))
    }

    fn advance(
        &mut self,
        record: &RecordPublic,
        prefer: Preference,
        request_end: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<Vec<Owed>, Error> {
        if !self.plan.needs_proof(record.sequence) {
            return Ok(Vec::new());
        }
        let (record, key) = (record.clone(), self.key.clone());
        let content = record.content(&key);
        let is_http2 = self.plan.framing(record.offers_http2) == Framing::Http2;
        let is_whole = self.is_between_requests()
            && request_end(&content) == Some(content.len())
            && !matches!(prefer, Preference::Backlog);

        let Some(before) = self.backlog.clone().filter(|_| !is_whole && !is_http2) else {
            let http2 = is_http2.then_some(record.sequence == 0);
            return Ok(vec![self.checked(
                &content,
                http2,
                move |side| match prefer {
                    Preference::Pad(pad) if content_fits(&record, &pad) => {
                        Witness::Online(record, pad, side)
                    }
                    Preference::Pad(_) | Preference::Key | Preference::Backlog => {
                        Witness::Record(record, key, side)
                    }
                },
            )]);
        };
        let (cipher, mut backlog) = (record.cipher, before.with(&content)?);
        let append = Witness::Append(record, key, [before, backlog.clone()]);
        let mut owed = vec![Owed {
            question: None,
            side: SideWitness::default(),
            complete: Box::new(|_| append),
        }];
        while let Some(end) = request_end(backlog.bytes()).filter(|&end| end > 0) {
            let rest = backlog.without(end);
            let step = [backlog.clone(), rest.clone()];
            let complete = move |side| Witness::Request(cipher, step, side);
            owed.push(self.checked(&backlog.bytes()[..end], None, complete));
            backlog = rest;
        }
        self.backlog = Some(backlog);
        Ok(owed)
    }

    /// Every proof of the checks moves the search on, and asks about its name.
    fn checked(
        &mut self,
        request: &[u8],
        http2: Option<bool>,
        complete: impl FnOnce(SideWitness) -> Witness + Send + 'static,
    ) -> Owed {
        let name = zkmbc_parsers::private_key(self.plan.channel(), request, http2);
        Owed {
            question: name.map(|it| Blinded::new(&it)),
            side: SideWitness {
                memory: self.search.as_mut().map(|it| it.advance(request)),
                lookup: None,
                report: Report {
                    is_denied: false,
                    values: zkmbc_parsers::logged(self.plan.channel(), request, http2),
                },
            },
            complete: Box::new(complete),
        }
    }
}

fn content_fits(record: &RecordPublic, pad: &Pad) -> bool {
    record.ciphertext.len() <= pad.public().length
}
