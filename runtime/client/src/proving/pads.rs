//! Keystream that is proved while the connection is idle.

use std::collections::VecDeque;
use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};
use zkmbc_prover::Witness;
use zkmbc_statement::{Cipher, Pad, TrafficKey};

use super::{PolicySlot, Terms};
use crate::Error;

/// The pads of one length that one middlebox holds. Its policies share them.
struct Stock {
    hop: u8,
    slot: u8,
    length: usize,
    wanted: usize,
    /// For consecutive records, from the next on.
    ready: VecDeque<Pad>,
}

pub(crate) struct Pads {
    cipher: Cipher,
    stocks: Vec<Stock>,
}

pub(crate) struct PadOrder {
    stock: usize,
    policy: PolicySlot,
    key: TrafficKey,
    sequence: u64,
    length: usize,
}

pub(crate) struct ProvedPad {
    stock: usize,
    pad: Pad,
    frame: Vec<u8>,
}

impl Pads {
    pub(super) fn new(terms: &Terms, cipher: Cipher, wanted: usize) -> Self {
        let mut stocks: Vec<Stock> = Vec::new();
        // In audit mode no request waits for its proof, so a pad would only add work.
        let is_audited = terms.0.iter().all(|hop| hop.audit.is_some());
        for PolicySlot {
            hop, slot, bundle, ..
        } in terms.policies().filter(|_| !is_audited)
        {
            if let Some(length) = bundle.manifest().pad_length(cipher)
                && stocks.iter().all(|it| (it.hop, it.length) != (hop, length))
            {
                let wanted = wanted.min(terms.0[usize::from(hop)].pad_quota.into());
                let ready = VecDeque::new();
                stocks.push(Stock {
                    hop,
                    slot,
                    length,
                    wanted,
                    ready,
                });
            }
        }
        Self { cipher, stocks }
    }

    /// How many records can go with no whole proof.
    pub fn ready(&self) -> usize {
        self.stocks
            .iter()
            .map(|it| it.ready.len())
            .min()
            .unwrap_or(0)
    }

    /// Returns the frame to send, unless the pad's record has gone in the meantime.
    pub fn store(&mut self, proved: ProvedPad, next_record: u64) -> Option<Vec<u8>> {
        let ready = &mut self.stocks[proved.stock].ready;
        (proved.pad.public().sequence == next_record + ready.len() as u64).then(|| {
            ready.push_back(proved.pad);
            proved.frame
        })
    }

    pub(super) fn next_order(
        &self,
        terms: &Terms,
        key: &TrafficKey,
        next_record: u64,
    ) -> Option<PadOrder> {
        let short = self
            .stocks
            .iter()
            .enumerate()
            .filter(|(_, it)| it.ready.len() < it.wanted);
        let (index, stock) = short.min_by_key(|(_, it)| it.ready.len())?;
        Some(PadOrder {
            stock: index,
            policy: (terms.policies()).find(|it| (it.hop, it.slot) == (stock.hop, stock.slot))?,
            key: key.clone(),
            sequence: next_record + stock.ready.len() as u64,
            length: stock.length,
        })
    }

    /// The pad for the record that has so many others before it, if it is proved.
    pub(super) fn ahead(&self, policy: &PolicySlot, records: usize) -> Option<Pad> {
        let place = (policy.hop, policy.plan().pad_length(self.cipher)?);
        let stock = (self.stocks.iter()).find(|it| (it.hop, it.length) == place)?;
        stock.ready.get(records).cloned()
    }

    /// Drops the pads of so many sealed records, used or not.
    pub(super) fn advance(&mut self, records: usize) {
        for Stock { ready, .. } in &mut self.stocks {
            ready.drain(..records.min(ready.len()));
        }
    }
}

impl PadOrder {
    /// Runs on threads of its own, which give way to a request's proof.
    pub fn prove(self) -> Result<ProvedPad, Error> {
        static BACKGROUND: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
            let builder = ThreadPoolBuilder::new().start_handler(|_| lower_priority());
            builder.build().ok()
        });
        let pad = Pad::new(&self.key, self.sequence, self.length);
        let witness = Witness::Pad(pad.clone(), self.key);
        let prove = || self.policy.prove(&witness);
        let frame = BACKGROUND
            .as_ref()
            .map_or_else(prove, |pool| pool.install(prove))?;
        let stock = self.stock;
        Ok(ProvedPad { stock, pad, frame })
    }
}

/// Only Linux has a priority for each thread.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(19);
}
