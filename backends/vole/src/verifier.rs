//! The verifier's end of an association.

use zeroize::Zeroizing;

use crate::block::{Block, Secrets};
use crate::hash::{self, Digest, History, Seed};
use crate::message::Kind;
use crate::proof::{Lease, Proof, VerifierLease};
use crate::supply::{self, Life, Supply};
use crate::{Error, base_ot, ferret, softspoken};

enum State {
    New,
    AwaitingExtension { seed: Seed },
    AwaitingChallenge(ferret::Trees),
    Idle,
    Ended,
}

/// The end that holds the secret `Δ`. It only ever replies.
///
/// Any error, here or in a lease, ends the association: a prover gets one guess at `Δ`.
///
/// A request of a few bytes costs it milliseconds, and a lease holds its rounds in memory. The caller
/// must limit how many of each a peer gets.
pub struct Verifier {
    state: State,
    pub(crate) delta: Zeroizing<Block>,
    history: History,
    /// The history after the first two messages.
    session: Digest,
    pub(crate) supply: Supply,
    life: Life,
}

impl Default for Verifier {
    fn default() -> Self {
        Self::new()
    }
}

impl Verifier {
    /// An association that waits for a prover's first message.
    pub fn new() -> Self {
        let delta = hash::block("delta", &[&*hash::random_seed()]).with_low_bit(1);
        Self {
            state: State::New,
            delta: Zeroizing::new(delta),
            history: History::default(),
            session: Digest::default(),
            supply: Supply::default(),
            life: Life::new(),
        }
    }

    /// Takes the prover's message, and gives the reply.
    pub fn receive(&mut self, message: &[u8]) -> Result<Vec<u8>, Error> {
        self.end_on_error(|this| this.step(message))
    }

    /// Sets aside the correlations that a proof names. `bits` is the size of the circuit's witness,
    /// which the verifier must know for itself.
    pub fn lease(&mut self, proof: &[u8], bits: usize) -> Result<VerifierLease, Error> {
        self.end_on_error(|this| {
            let count = supply::batches_for(bits)?;
            let proof = Proof::decode(proof, bits)?;
            let lease = Lease {
                correlations: this.supply.spend(proof.first, count)?,
                first: proof.first,
                bits,
                session: this.session,
                life: this.life.clone(),
            };
            let delta = this.delta.clone();
            Ok(VerifierLease {
                lease,
                proof,
                delta,
            })
        })
    }

    /// Whether it has made a round, has not ended, and is in no exchange.
    pub fn is_idle(&self) -> bool {
        matches!(self.state, State::Idle) && self.life.check().is_ok()
    }

    /// The rounds that it holds, with the one that an exchange is making. Each takes about 1.3 MB.
    pub fn rounds(&self) -> usize {
        self.supply.rounds() + usize::from(!matches!(self.state, State::Idle | State::Ended))
    }

    /// Gives up the correlations before the prover's position, whose proofs will never come.
    pub fn skip_to(&mut self, position: u64) {
        self.supply.skip_to(position);
    }

    fn end_on_error<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let result = self.life.check().and_then(|()| work(self));
        if result.is_err() {
            self.life.end();
            (self.state, self.supply) = (State::Ended, Supply::default());
            *self.delta = Block::ZERO;
        }
        result
    }

    fn step(&mut self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let delta = *self.delta;
        match std::mem::replace(&mut self.state, State::Ended) {
            State::New => {
                Kind::Hello.open(message)?;
                let (hello, seed) = (self.history.add(message), hash::random_seed());
                let mut out = Kind::Keys.start();
                base_ot::write_keys(&seed, delta, &hello, &mut out);
                self.session = self.history.add(&out);
                self.state = State::AwaitingExtension { seed };
                Ok(out)
            }
            State::AwaitingExtension { seed } => {
                let mut from = Kind::Extension.open(message)?;
                let keys = base_ot::receive(&seed, delta, &self.session, &mut from);
                let base = softspoken::receive(&self.session, delta, &keys, message, &mut from)?;
                self.history.add(message);
                Ok(self.start_round(base))
            }
            State::AwaitingChallenge(trees) => {
                let (mut from, mut out) = (Kind::Challenge.open(message)?, Kind::Answer.start());
                let history = self.history.add(message);
                self.supply
                    .add(trees.answer(delta, history, &mut from, &mut out));
                self.state = State::Idle;
                Ok(out)
            }
            State::Idle => {
                Kind::Refill.open(message)?;
                let base = self.supply.next_base().ok_or(Error::OutOfTurn)?;
                Ok(self.start_round(base))
            }
            State::Ended => Err(Error::Ended),
        }
    }

    fn start_round(&mut self, base: Secrets) -> Vec<u8> {
        let mut out = Kind::Trees.start();
        self.state = State::AwaitingChallenge(ferret::Trees::send(base, *self.delta, &mut out));
        self.history.add(&out);
        out
    }
}
