//! The correlations that are ready, and the rule that each is spent at most once.
//!
//! Batches are numbered through all rounds. A proof spends a run of whole batches, and names the
//! first, so proofs can be made and checked in any order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Error;
use crate::block::{self, Block, Secrets};
use crate::ferret::{BATCH, BATCHES, Round, Scratch};
use crate::gates::DEGREE;

/// The correlations that hide the polynomial of a proof.
pub(crate) const MASK: usize = (DEGREE - 1) * 128;

/// The correlations that one exchange of messages makes.
pub const ROUND: usize = BATCHES * BATCH;

/// The most bits of witness in one proof: three rounds, which an opening under SHA-384 needs.
pub const MAX_WITNESS: usize = 3 * ROUND - MASK;

/// A prover holds at most four rounds. The fifth is for proofs that are still on their way.
pub(crate) const MAX_ROUNDS: usize = 5;

/// Shared by an association and its leases, so that all end together.
#[derive(Clone)]
pub(crate) struct Life {
    ended: Arc<AtomicBool>,
    /// A forked child holds the same correlations as its parent, so it may use none.
    process: u32,
}

impl Life {
    pub fn new() -> Self {
        Self {
            ended: Arc::default(),
            process: std::process::id(),
        }
    }

    #[cfg(test)]
    pub fn pretend_to_be_forked(&mut self) {
        self.process += 1;
    }

    pub fn check(&self) -> Result<(), Error> {
        let has_ended = self.ended.load(Ordering::SeqCst) || self.process != std::process::id();
        if has_ended { Err(Error::Ended) } else { Ok(()) }
    }

    pub fn end(&self) {
        self.ended.store(true, Ordering::SeqCst);
    }
}

struct Held {
    round: Arc<Round>,
    spent: [bool; BATCHES],
}

#[derive(Default)]
pub(crate) struct Supply {
    rounds: VecDeque<Held>,
    /// The number of the first batch of the first round that is held.
    start: u64,
}

/// The correlations that a proof with so many bits of witness spends.
pub fn lease_size(bits: usize) -> usize {
    (bits + MASK).next_multiple_of(BATCH)
}

pub(crate) fn batches_for(bits: usize) -> Result<usize, Error> {
    let batches = (bits <= MAX_WITNESS).then(|| lease_size(bits) / BATCH);
    batches.ok_or(Error::TooLong)
}

impl Supply {
    /// The number after the last batch.
    pub fn end(&self) -> u64 {
        self.start + (self.rounds.len() * BATCHES) as u64
    }

    pub fn rounds(&self) -> usize {
        self.rounds.len()
    }

    /// Counts every batch before this one as spent.
    pub fn skip_to(&mut self, batch: u64) {
        let batches = self.rounds.iter_mut().flat_map(|it| &mut it.spent);
        ((self.start..batch).zip(batches)).for_each(|(_, spent)| *spent = true);
        self.release();
    }

    pub fn next_base(&self) -> Option<Secrets> {
        self.rounds.back().map(|it| it.round.next_base())
    }

    pub fn add(&mut self, round: Round) {
        self.rounds.push_back(Held {
            round: Arc::new(round),
            spent: [false; BATCHES],
        });
        self.release();
    }

    /// The last round stays even when it is spent, for the base of the next.
    fn release(&mut self) {
        while self.rounds.len() > MAX_ROUNDS
            || self.rounds.len() > 1 && !self.rounds[0].spent.contains(&false)
        {
            self.rounds.pop_front();
            self.start += BATCHES as u64;
        }
    }

    pub fn spend(&mut self, first: u64, count: usize) -> Result<Correlations, Error> {
        let is_held =
            (self.start..self.end()).contains(&first) && count as u64 <= self.end() - first;
        if !is_held {
            return Err(Error::Spent);
        }
        let first = (first - self.start) as usize;
        let mut batches = VecDeque::with_capacity(count);
        for at in first..first + count {
            let held = &mut self.rounds[at / BATCHES];
            if std::mem::replace(&mut held.spent[at % BATCHES], true) {
                return Err(Error::Spent);
            }
            batches.push_back((held.round.clone(), at % BATCHES));
        }
        self.release();
        Ok(Correlations(batches))
    }
}

/// The batches of one proof, not yet expanded.
pub(crate) struct Correlations(VecDeque<(Arc<Round>, usize)>);

impl Correlations {
    /// Covers every message that fixed any of these bits.
    pub fn history(&self) -> &[u8] {
        &self.0.back().expect("every proof has a mask").0.history
    }
}

/// Expands one batch at a time.
pub(crate) struct Stream {
    batches: Correlations,
    scratch: Scratch,
    batch: Secrets,
    position: usize,
}

impl Stream {
    pub fn new(batches: Correlations) -> Self {
        Self {
            batches,
            scratch: Scratch::new(),
            batch: block::zeros(BATCH),
            position: BATCH,
        }
    }

    /// The caller counts, and takes no more than was leased.
    #[inline]
    pub fn fill(&mut self, mut out: &mut [Block]) {
        while !out.is_empty() {
            if self.position == BATCH {
                let (round, batch) = self.batches.0.pop_front().expect("the lease covers it");
                round.expand(batch, &mut self.scratch, &mut self.batch);
                self.position = 0;
            }
            let count = out.len().min(BATCH - self.position);
            let (now, later) = out.split_at_mut(count);
            now.copy_from_slice(&self.batch[self.position..][..count]);
            self.position += count;
            out = later;
        }
    }
}
