//! From plaintext to records, and to the frames that prove them.

mod openings;
mod pads;
mod sealer;
mod terms;

use rayon::prelude::*;
use zkmbc_prover::Witness;

pub(crate) use self::openings::{prove_early_flight, prove_openings};
pub(crate) use self::pads::{PadOrder, Pads, ProvedPad};
pub(crate) use self::sealer::Sealer;
pub(crate) use self::terms::{Hop, PolicySlot, Screen, Terms};
use crate::{Error, Monitor};

/// The most plaintext in a TLS record.
const MAX_CONTENT: usize = 1 << 14;

/// A record, and what must be proved of it.
pub(crate) struct Sealed {
    pub record: Vec<u8>,
    witnesses: Vec<(PolicySlot, Witness)>,
}

impl Sealed {
    pub fn needs_proof(&self) -> bool {
        !self.witnesses.is_empty()
    }

    /// The frames that go before the record, and those that follow it.
    pub fn prove(&self, monitor: &Monitor) -> Result<[Vec<u8>; 2], Error> {
        let mut frames = [Vec::new(), Vec::new()];
        for (policy, witness) in &self.witnesses {
            let follows = matches!(witness, Witness::Request(..));
            frames[usize::from(follows)].extend(policy.prove(witness)?);
            count(monitor, witness);
        }
        Ok(frames)
    }

    /// Its first witness under that policy.
    pub fn witness(&self, policy: &PolicySlot) -> Option<&Witness> {
        let is_it = |it: &PolicySlot| (it.hop, it.slot) == (policy.hop, policy.slot);
        let found = self.witnesses.iter().find(|(it, _)| is_it(it));
        found.map(|(_, witness)| witness)
    }
}

fn count(monitor: &Monitor, witness: &Witness) {
    monitor.count(|it| match witness {
        Witness::Opening(..) | Witness::BaselineOpening(..) => it.opening_proofs += 1,
        Witness::EarlyOpening(_) => it.early_opening_proofs += 1,
        Witness::Record(..) => it.record_proofs += 1,
        Witness::Online(..) => it.online_proofs += 1,
        Witness::Append(..) => it.append_proofs += 1,
        Witness::Request(..) => it.request_proofs += 1,
        // A pad counts once it is stored, and an attestation has no monitor.
        Witness::Pad(..) | Witness::Response(..) => {}
    });
}

/// Each record with its proofs. Small proofs side by side keep the cores busier than one does.
pub(crate) fn prove_burst(records: &[Sealed], monitor: &Monitor) -> Result<Vec<u8>, Error> {
    let proofs: Result<Vec<_>, _> = records.par_iter().map(|it| it.prove(monitor)).collect();
    let pairs = proofs?.into_iter().zip(records);
    Ok(pairs
        .flat_map(|([before, after], it)| [before, it.record.clone(), after])
        .flatten()
        .collect())
}
