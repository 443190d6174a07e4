//! The prover's end of an association.

use crate::ferret::{self, BATCH, Challenged};
use crate::hash::{self, Digest, History};
use crate::message::Kind;
use crate::proof::{Lease, ProverLease};
use crate::supply::{self, Life, MASK, MAX_WITNESS, Supply};
use crate::{Error, base_ot, block::Secrets, softspoken};

enum State {
    New,
    AwaitingKeys { hello: Digest },
    AwaitingTrees { base: Secrets },
    AwaitingAnswer(Challenged),
    Idle,
    Ended,
}

/// The end that knows the witness. It speaks first, and each of its messages gets one reply.
///
/// Any error from [`receive`](Self::receive) ends the association. It cannot be copied or stored.
pub struct Prover {
    state: State,
    history: History,
    /// The history after the first two messages.
    session: Digest,
    supply: Supply,
    next_batch: u64,
    pub(crate) life: Life,
}

impl Default for Prover {
    fn default() -> Self {
        Self::new()
    }
}

impl Prover {
    /// An association that has sent nothing yet.
    pub fn new() -> Self {
        Self {
            state: State::New,
            history: History::default(),
            session: Digest::default(),
            supply: Supply::default(),
            next_batch: 0,
            life: Life::new(),
        }
    }

    fn ready_batches(&self) -> usize {
        (self.supply.end() - self.next_batch) as usize
    }

    /// The most bits of witness that the correlations in hand would cover.
    pub fn available(&self) -> usize {
        self.stock().saturating_sub(MASK)
    }

    /// The correlations in hand. A proof spends its [`lease_size`](crate::lease_size).
    pub fn stock(&self) -> usize {
        self.ready_batches() * BATCH
    }

    /// Where the next lease starts, for [`Verifier::skip_to`](crate::Verifier::skip_to).
    pub fn position(&self) -> u64 {
        self.next_batch
    }

    /// Whether it has made a round, has not ended, and awaits no reply.
    pub fn is_idle(&self) -> bool {
        matches!(self.state, State::Idle) && self.life.check().is_ok()
    }

    /// The message that asks for a round of correlations. There is none while `bits` are available,
    /// while an exchange is under way, or after the association has ended.
    pub fn request(&mut self, bits: usize) -> Option<Vec<u8>> {
        self.life.check().ok()?;
        match self.state {
            State::New => {
                let mut message = Kind::Hello.start();
                message.extend(*hash::random_seed());
                let hello = self.history.add(&message);
                self.state = State::AwaitingKeys { hello };
                Some(message)
            }
            State::Idle if self.available() < bits.clamp(1, MAX_WITNESS) => {
                let base = self.supply.next_base()?;
                self.state = State::AwaitingTrees { base };
                Some(Kind::Refill.start())
            }
            State::Idle
            | State::AwaitingKeys { .. }
            | State::AwaitingTrees { .. }
            | State::AwaitingAnswer(_)
            | State::Ended => None,
        }
    }

    /// Takes the verifier's reply. Gives the next message, or none when a round is ready.
    pub fn receive(&mut self, message: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        let next = self.life.check().and_then(|()| self.step(message));
        if next.is_err() {
            self.life.end();
            (self.state, self.supply, self.next_batch) = (State::Ended, Supply::default(), 0);
        }
        next
    }

    fn step(&mut self, message: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        match std::mem::replace(&mut self.state, State::Ended) {
            State::AwaitingKeys { hello } => {
                let (mut from, mut out) = (Kind::Keys.open(message)?, Kind::Extension.start());
                self.session = self.history.add(message);
                let keys = base_ot::send(&hello, &self.session, &mut from, &mut out)?;
                let rows = softspoken::Rows::send(&self.session, &keys, &mut out);
                let base = rows.finish(&self.session, &mut out);
                self.history.add(&out);
                self.state = State::AwaitingTrees { base };
                Ok(Some(out))
            }
            State::AwaitingTrees { base } => {
                let (mut from, mut out) = (Kind::Trees.open(message)?, Kind::Challenge.start());
                self.history.add(message);
                let round = ferret::Trees::challenge(base, &mut self.history, &mut from, &mut out);
                self.state = State::AwaitingAnswer(round);
                Ok(Some(out))
            }
            State::AwaitingAnswer(round) => {
                let round = round.accept(&mut Kind::Answer.open(message)?)?;
                self.supply.add(round);
                self.state = State::Idle;
                Ok(None)
            }
            State::New | State::Idle => Err(Error::OutOfTurn),
            State::Ended => Err(Error::Ended),
        }
    }

    /// Sets correlations aside for one proof with exactly so many bits of witness. They count as
    /// spent from now on, whether or not the proof is made.
    pub fn lease(&mut self, bits: usize) -> Result<ProverLease, Error> {
        self.life.check()?;
        let (first, count) = (self.next_batch, supply::batches_for(bits)?);
        if count > self.ready_batches() {
            return Err(Error::Exhausted);
        }
        self.next_batch += count as u64;
        Ok(ProverLease(Lease {
            correlations: self.supply.spend(first, count)?,
            first,
            bits,
            session: self.session,
            life: self.life.clone(),
        }))
    }
}
