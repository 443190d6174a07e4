//! The rounds: change one thing, prove whatever can be proved, and judge what passed.

use std::fmt;

use rand::SeedableRng;
use rand::rngs::StdRng;

use super::changes::{Change, sweep};
use super::exchange::Exchange;
use super::middlebox::{Middlebox, Passed};
use super::piece::Piece;
use super::prover::Prover;
use super::server::Flaw;

pub struct Finding {
    pub round: usize,
    pub change: String,
    pub flaw: Flaw,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "round {}, {}: {:?}", self.round, self.change, self.flaw)
    }
}

/// How the rounds of a search ended.
#[derive(Debug, Default)]
pub struct Tally {
    /// By the middlebox's own checks.
    pub refused: usize,
    pub without_witness: usize,
    /// With the middlebox and the server in agreement.
    pub accepted: usize,
    /// Of statements that the honest exchange does not have.
    pub new_proofs: usize,
}

pub struct Search {
    exchange: Exchange,
    middlebox: Middlebox,
    prover: Prover,
}

impl Search {
    /// Fills in the honest exchange's commitments, by the same means as a changed one's.
    /// So a search that could find no witness at all fails here.
    pub fn new(exchange: Exchange, middlebox: Middlebox) -> Self {
        let mut pieces = exchange.pieces.clone();
        let mut search = Self {
            exchange,
            middlebox,
            prover: Prover::default(),
        };
        let (passed, read) = search.play(&mut pieces).unwrap();
        assert_eq!(passed.refusal, None);
        assert_eq!(read, search.exchange.requests.concat());
        let asks = pieces.iter().any(|it| it.name == "Response");
        assert_eq!(passed.attested.is_some(), asks);
        for field in pieces.iter_mut().flat_map(|it| &mut it.fields) {
            field.is_settled = false;
        }
        search.exchange.pieces = pieces;
        search
    }

    /// Enough rounds to try every kind of change at every place.
    pub fn whole_sweep(&self, seed: u64) -> usize {
        sweep(&self.exchange, &mut StdRng::seed_from_u64(seed)).len()
    }

    pub fn run(&mut self, seed: u64, rounds: usize) -> Result<Tally, Finding> {
        let (mut rng, mut tally) = (StdRng::seed_from_u64(seed), Tally::default());
        let (mut changes, honest_proofs) = (Vec::new(), self.prover.proofs.len());
        for round in 1..=rounds {
            if changes.is_empty() {
                changes = sweep(&self.exchange, &mut rng);
            }
            let Change { what, mut pieces } = changes.pop().unwrap();
            let (passed, _) = self.play(&mut pieces).map_err(|flaw| Finding {
                round,
                change: what,
                flaw,
            })?;
            *match passed.refusal {
                _ if self.prover.attempt.is_stuck => &mut tally.without_witness,
                Some(_) => &mut tally.refused,
                None => &mut tally.accepted,
            } += 1;
        }
        tally.new_proofs = self.prover.proofs.len() - honest_proofs;
        Ok(tally)
    }

    /// Starts again after each repair, since the middlebox may read the new value in its own way.
    fn play(&mut self, pieces: &mut [Piece]) -> Result<(Passed, Vec<u8>), Flaw> {
        loop {
            self.prover.attempt = Default::default();
            let passed = (self.middlebox)(&self.exchange, pieces, &mut self.prover);
            let (attempt, Exchange { server, denied, .. }) = (&self.prover.attempt, &self.exchange);
            let read = server.judge(&passed, &attempt.proved, denied)?;
            if attempt.repairs.is_empty() {
                return Ok((passed, read));
            }
            attempt.repairs.iter().for_each(|it| it.apply(pieces));
        }
    }
}
