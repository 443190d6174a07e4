//! From plaintext to records, and to the frames that prove them.

mod correlations;
mod openings;
mod pads;
mod sealer;
mod stream;
mod terms;
mod usage;

use rayon::prelude::*;
use zkmbc_prover::Witness;
use zkmbc_statement::stream::Piece;

pub(crate) use self::correlations::{Associations, Correlations, Lease, Need, Reserve};
pub(crate) use self::openings::{openings, prove_early_flight, prove_openings};
pub(crate) use self::pads::{PadOrder, Pads, ProvedPad};
pub(crate) use self::sealer::Sealer;
pub(crate) use self::terms::{Hop, PolicySlot, Screen, Terms};
pub(crate) use self::usage::Usage;
use crate::{Error, Monitor};

/// The most plaintext in a TLS record.
pub(crate) const MAX_CONTENT: usize = 1 << 14;

/// A record, and what must be proved of it. The openings are one with no bytes.
pub(crate) struct Sealed {
    pub record: Vec<u8>,
    witnesses: Vec<(PolicySlot, Witness)>,
    /// The frames for the trials of which it can prove nothing.
    concessions: Vec<u8>,
    /// One for each of its [needs](Self::needs), before it is proved.
    pub leases: Vec<Lease>,
}

impl Sealed {
    fn new(record: Vec<u8>) -> Self {
        Self {
            record,
            witnesses: Vec::new(),
            concessions: Vec::new(),
            leases: Vec::new(),
        }
    }

    pub fn needs_proof(&self) -> bool {
        !(self.witnesses.is_empty() && self.concessions.is_empty())
    }

    /// One for each of its proofs on bits.
    pub fn needs(&self) -> Result<Vec<Need>, Error> {
        let need = |(policy, witness): &(PolicySlot, Witness)| {
            let bits = policy
                .bundle
                .witness_bits(witness)
                .map_err(Error::proving)?;
            Ok(Need {
                hop: policy.hop,
                bits,
            })
        };
        self.witnesses
            .iter()
            .filter(|it| it.0.is_on_bits())
            .map(need)
            .collect()
    }

    /// Whether it is of a stream, and no middlebox holds it back for a later record.
    pub fn is_released_at_once(&self) -> bool {
        (self.witnesses.iter()).any(|(_, it)| matches!(it, Witness::Record(it, ..) if it.piece.is_some_and(|it| it.piece() != Piece::Head)))
    }

    /// Whether a proof of it reads a cell that the record before has changed.
    fn follows_cells(&self) -> bool {
        (self.witnesses.iter())
            .any(|(it, witness)| it.is_on_bits() && witness.statement().keeps_cells(it.plan()))
    }

    /// The frames that go before the record, and those that follow it.
    pub fn prove(&mut self, monitor: &Monitor) -> Result<[Vec<u8>; 2], Error> {
        let (mut frames, mut leases) = (
            [self.concessions.clone(), Vec::new()],
            self.leases.drain(..),
        );
        for (policy, witness) in &self.witnesses {
            let follows = matches!(witness, Witness::Request(..));
            let lease = policy.is_on_bits().then(|| leases.next()).flatten();
            frames[usize::from(follows)].extend(match lease {
                Some(lease) => policy.prove_on_bits(witness, lease)?,
                None => policy.prove(witness)?,
            });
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
pub(crate) fn prove_burst(mut records: Vec<Sealed>, monitor: &Monitor) -> Result<Vec<u8>, Error> {
    let prove = |it: &mut Sealed| {
        let [before, after] = it.prove(monitor)?;
        Ok([&before[..], &it.record, &after].concat())
    };
    let proved: Result<Vec<_>, Error> =
        match records.len() == 1 || records.iter().any(Sealed::follows_cells) {
            true => records.iter_mut().map(prove).collect(),
            false => records.par_iter_mut().map(prove).collect(),
        };
    Ok(proved?.concat())
}
