//! From plaintext to records, and to the frames that prove them.

mod asides;
mod openings;
mod pads;
mod terms;

use std::sync::Arc;

use rayon::prelude::*;
use zkmbc_statement::{Backlog, Pad, RecordPublic, SideWitness, TrafficKey};
use zkmbc_wire::Frame;

pub(crate) use self::asides::{Asides, Memories};
pub(crate) use self::openings::{prove_early_flight, prove_openings};
pub(crate) use self::pads::{PadOrder, Pads, ProvedPad};
pub(crate) use self::terms::{Hop, PolicySlot, Screen, Terms};
use crate::{Error, Monitor};

/// The most plaintext in a TLS record.
const MAX_CONTENT: usize = 1 << 14;

/// Numbers a connection's records. What it seals must be sent, or the connection dropped.
pub(crate) struct Sealer {
    key: TrafficKey,
    sequence: u64,
    offers_http2: bool,
    pub pads: Pads,
}

impl Sealer {
    pub fn new(key: TrafficKey, terms: &Terms, pads_wanted: usize, offers_http2: bool) -> Self {
        Self {
            pads: Pads::new(terms, key.cipher(), pads_wanted),
            key,
            sequence: 0,
            offers_http2,
        }
    }

    /// Of the next record.
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    pub fn next_pad(&self, terms: &Terms) -> Option<PadOrder> {
        self.pads.next_order(terms, &self.key, self.sequence)
    }

    pub fn seal(
        &mut self,
        terms: &Terms,
        request: &[u8],
        asides: &Asides,
    ) -> Result<Vec<Sealed>, Error> {
        let contents: Vec<_> = request.chunks(terms.record_len()).collect();
        let mut backlogs: Vec<_> = terms
            .duties()
            .map(|it| Backlog::new(it.channel()).filter(|_| contents.len() > 1))
            .collect();
        let seal = |(index, content): (usize, &&[u8])| {
            let (key, sequence, mut duties) = (self.key.clone(), self.sequence, Vec::new());
            for (place, (duty, backlog)) in terms
                .duties()
                .zip(&mut backlogs)
                .enumerate()
                .filter(|(_, (it, _))| it.applies_to(sequence))
            {
                let Some(backlog) = backlog else {
                    let aside = Box::new(asides.of(index, place));
                    let way = match self.pads.first_for(&duty, content.len()) {
                        Some(pad) => Way::Online(pad, aside),
                        None => Way::Whole(aside),
                    };
                    duties.push((duty, way));
                    continue;
                };
                let before =
                    std::mem::replace(backlog, backlog.with(content).map_err(Error::proving)?);
                duties.push((duty.clone(), Way::Append([before, backlog.clone()])));
                if index + 1 == contents.len() {
                    duties.push((
                        duty,
                        Way::Request([backlog.clone(), backlog.without(request.len())]),
                    ));
                }
            }
            self.pads.advance();
            self.sequence += 1;
            Ok(Sealed {
                record: key.seal(sequence, content).map_err(Error::proving)?,
                offers_http2: self.offers_http2,
                duties,
                key,
                sequence,
            })
        };
        contents.iter().enumerate().map(seal).collect()
    }
}

/// How a record is proved under one policy. The backlogs are those before and after.
enum Way {
    Whole(Box<SideWitness>),
    Online(Arc<Pad>, Box<SideWitness>),
    Append([Backlog; 2]),
    Request([Backlog; 2]),
}

/// A record, and what must be proved of it.
pub(crate) struct Sealed {
    pub record: Vec<u8>,
    key: TrafficKey,
    sequence: u64,
    offers_http2: bool,
    duties: Vec<(PolicySlot, Way)>,
}

impl Sealed {
    pub fn needs_proof(&self) -> bool {
        !self.duties.is_empty()
    }

    /// The frames that go before the record, and those that follow it.
    pub fn prove(&self, monitor: &Monitor) -> Result<[Vec<u8>; 2], Error> {
        let (key, payload) = (&self.key, &self.record[5..]);
        let public = RecordPublic::new(key.cipher(), payload, self.sequence, key.commitment());
        let public = public
            .map_err(Error::proving)?
            .offering_http2(self.offers_http2);
        let mut frames = [Vec::new(), Vec::new()];
        for (duty @ PolicySlot { bundle, .. }, way) in &self.duties {
            if let Way::Whole(aside) | Way::Online(_, aside) = way {
                frames[0].extend(
                    Frame::shown(duty.slot, aside.shown())
                        .iter()
                        .flat_map(|it| it.encode(duty.hop)),
                );
            }
            let frame = match way {
                Way::Whole(aside) => {
                    Frame::Record(duty.wrap(bundle.prove_record_with(&public, key, aside))?)
                }
                Way::Online(pad, aside) => {
                    Frame::Online(duty.wrap(bundle.prove_online_with(&public, pad, aside))?)
                }
                Way::Append([before, after]) => Frame::append(
                    &before.step_to(after),
                    duty.wrap(bundle.prove_append(&public, key, [before, after]))?,
                ),
                Way::Request([before, after]) => Frame::request(
                    &before.step_to(after),
                    duty.wrap(bundle.prove_request(key.cipher(), [before, after]))?,
                ),
            };
            frames[usize::from(matches!(way, Way::Request(_)))].extend(frame.encode(duty.hop));
            monitor.count(|it| match way {
                Way::Whole(_) => it.record_proofs += 1,
                Way::Online(..) => it.online_proofs += 1,
                Way::Append(_) => it.append_proofs += 1,
                Way::Request(_) => it.request_proofs += 1,
            });
        }
        Ok(frames)
    }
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
