//! A connection's associations with the middleboxes whose policies are on bits.
//!
//! A connection has each to itself. When it ends they are parked for a later one, in memory only.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use rand_core::{OsRng, RngCore};
use tokio::task::JoinSet;
use zkmbc_bundle::Cells;
use zkmbc_vole::{MAX_WITNESS, Prover, ProverLease, ROUND, lease_size};
use zkmbc_wire::Frame;

use super::{PolicySlot, Terms};
use crate::{Error, Link, lock};

/// Each holds a megabyte or two.
const MAX_PARKED: usize = 16;
/// Another network could pose as the same place, and learn the name. Suspension counts as time.
const MAX_PARKED_TIME: Duration = Duration::from_secs(300);
/// The middlebox forgets the oldest of more than five rounds.
const MOST_AHEAD: usize = 3 * ROUND;

/// An association goes on only where it was made.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    hop: u8,
    instance: [u8; 16],
    /// The client's and the nearest middlebox's.
    addresses: [IpAddr; 2],
}

struct Parked {
    place: Place,
    name: [u8; 16],
    prover: Box<Prover>,
    since: SystemTime,
}

/// The associations that no connection is using, the oldest first.
#[derive(Clone, Default)]
pub(crate) struct Associations(Arc<Mutex<Vec<Parked>>>);

impl Associations {
    fn take(&self, place: Place, now: SystemTime) -> Option<Parked> {
        let mut all = lock(&self.0);
        all.retain(|it| (now.duration_since(it.since)).is_ok_and(|age| age < MAX_PARKED_TIME));
        (all.iter().rposition(|it| it.place == place)).map(|at| all.remove(at))
    }
}

enum State {
    /// The middlebox has yet to say whether it still has its end.
    Resuming(Box<Prover>),
    Ready(Box<Prover>),
    /// The prover is on another thread, with a reply.
    Away,
}

struct Supply {
    place: Place,
    name: [u8; 16],
    state: State,
    cells: Arc<Mutex<HopCells>>,
    /// The correlations of proofs that are not sent yet.
    unsent: usize,
    /// What the last record took, or else what the shortest would.
    usual: usize,
}

/// What one proof on bits needs besides its witness.
pub(crate) struct Lease {
    pub correlations: ProverLease,
    pub cells: Arc<Mutex<HopCells>>,
}

/// What a connection's proofs to one middlebox have kept.
#[derive(Default)]
pub(crate) struct HopCells {
    pub opened: Cells,
    /// By slot, from its first record on.
    pub latest: HashMap<u8, Cells>,
}

/// The middlebox that a proof on bits is for, and its bits of witness.
#[derive(Clone, Copy)]
pub(crate) struct Need {
    pub hop: u8,
    pub bits: usize,
}

/// What to have in hand, beyond need.
#[derive(Clone, Copy)]
pub(crate) enum Reserve {
    Records(usize),
    Round,
}

type Received = (u8, Box<Prover>, Result<Option<Vec<u8>>, zkmbc_vole::Error>);

pub(crate) struct Correlations {
    parked: Associations,
    supplies: Vec<Supply>,
    receiving: JoinSet<Received>,
}

fn out_of_turn() -> Error {
    Error::Tunnel("it sent a message of an association out of turn".into())
}

fn total(needs: &[Need], hop: u8) -> usize {
    let own = needs.iter().filter(|it| it.hop == hop);
    own.map(|it| lease_size(it.bits)).sum()
}

impl Correlations {
    /// Also gives the frames that name each association.
    pub fn start(
        parked: &Associations,
        terms: &Terms,
        link: &Link,
    ) -> Result<(Self, Vec<u8>), Error> {
        let (mut supplies, mut frames) = (Vec::new(), Vec::new());
        for PolicySlot { hop, bundle, .. } in terms
            .policies()
            .filter(|it| it.slot == 0 && it.is_on_bits())
        {
            let instance = link.instance(hop).ok_or_else(out_of_turn)?;
            let place = Place {
                hop,
                instance,
                addresses: link.addresses()?,
            };
            let (earlier, state) = match parked.take(place, SystemTime::now()) {
                Some(Parked { name, prover, .. }) => {
                    (Some((name, prover.position())), State::Resuming(prover))
                }
                None => (None, State::Ready(Box::default())),
            };
            let mut name = [0; 16];
            OsRng.fill_bytes(&mut name);
            frames.extend(Frame::Associate { name, earlier }.encode(hop));
            let records = (bundle.manifest().circuits.iter()).filter(|it| !it.id.role.is_opening());
            let (cells, usual) = (
                Arc::default(),
                records
                    .map(|it| lease_size(it.constraints))
                    .min()
                    .unwrap_or(0),
            );
            supplies.push(Supply {
                place,
                name,
                state,
                cells,
                unsent: 0,
                usual,
            });
        }
        let this = Self {
            parked: parked.clone(),
            supplies,
            receiving: JoinSet::new(),
        };
        Ok((this, frames))
    }

    fn supply(&mut self, hop: u8) -> Result<&mut Supply, Error> {
        (self.supplies.iter_mut().find(|it| it.place.hop == hop)).ok_or_else(out_of_turn)
    }

    /// Takes a middlebox's frame. What follows from it comes out of [`Self::next_frames`].
    pub fn receive(&mut self, hop: u8, frame: Frame) -> Result<(), Error> {
        let state = &mut self.supply(hop)?.state;
        match (std::mem::replace(state, State::Away), frame) {
            (State::Resuming(prover), Frame::Associated { is_resumed }) => {
                *state = State::Ready(if is_resumed { prover } else { Box::default() });
            }
            (State::Ready(mut prover), Frame::Correlation(message)) => {
                self.receiving.spawn_blocking(move || {
                    let next = prover.receive(&message);
                    (hop, prover, next)
                });
            }
            _ => return Err(out_of_turn()),
        }
        Ok(())
    }

    /// Waits until a reply has been worked through. Cancelling it loses nothing.
    pub async fn next_frames(&mut self) -> Result<Vec<u8>, Error> {
        let Some(received) = self.receiving.join_next().await else {
            return std::future::pending().await;
        };
        let (hop, prover, next) = received.map_err(Error::proving)?;
        let next = next.map_err(|it| Error::Tunnel(format!("in making correlations, {it}")))?;
        self.supply(hop)?.state = State::Ready(prover);
        Ok(next.map_or(Vec::new(), |it| Frame::Correlation(it).encode(hop)))
    }

    /// The frames that ask for what the next proofs need, and for a reserve.
    pub fn requests(&mut self, needs: &[Need], reserve: Reserve) -> Vec<u8> {
        let mut frames = Vec::new();
        for supply in &mut self.supplies {
            let wanted = total(needs, supply.place.hop).max(match reserve {
                Reserve::Records(count) => count * supply.usual,
                Reserve::Round => ROUND,
            });
            if let State::Ready(prover) = &mut supply.state
                && prover.stock() < wanted
                && prover.stock() + supply.unsent < MOST_AHEAD
                && let Some(message) = prover.request(MAX_WITNESS)
            {
                frames.extend(Frame::Correlation(message).encode(supply.place.hop));
            }
        }
        frames
    }

    /// Whether [`Self::requests`] might ask for so many records' worth.
    pub fn is_short_of(&self, records: usize) -> bool {
        (self.supplies.iter()).any(|it| matches!(&it.state, State::Ready(prover) if prover.is_idle() && prover.stock() < (records * it.usual).min(MAX_WITNESS)))
    }

    /// Whether there are enough correlations for all.
    pub fn covers(&self, needs: &[Need]) -> Result<bool, Error> {
        for supply in &self.supplies {
            match (total(needs, supply.place.hop), &supply.state) {
                (0, _) => {}
                (needed, _) if needed > MOST_AHEAD => {
                    return Err(Error::proving(
                        "the policies together need too many bits for one request",
                    ));
                }
                (needed, State::Ready(prover)) if prover.stock() >= needed => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// One for each need, or `None` until the stock covers them all.
    pub fn lease(&mut self, needs: &[Need]) -> Result<Option<Vec<Lease>>, Error> {
        if !self.covers(needs)? {
            return Ok(None);
        }
        let mut lease = |need: &Need| {
            let supply = self.supply(need.hop)?;
            let State::Ready(prover) = &mut supply.state else {
                return Err(out_of_turn());
            };
            supply.unsent += lease_size(need.bits);
            Ok(Lease {
                correlations: prover.lease(need.bits).map_err(Error::proving)?,
                cells: supply.cells.clone(),
            })
        };
        needs
            .iter()
            .map(&mut lease)
            .collect::<Result<_, _>>()
            .map(Some)
    }

    /// Like [`Self::lease`], and it sets the size of the reserve.
    pub fn lease_record(&mut self, needs: &[Need]) -> Result<Option<Vec<Lease>>, Error> {
        for supply in &mut self.supplies {
            supply.usual = total(needs, supply.place.hop);
        }
        self.lease(needs)
    }

    /// Every proof that has a lease is on its way.
    pub fn note_sent(&mut self) {
        self.supplies.iter_mut().for_each(|it| it.unsent = 0);
    }

    /// For a caller that has nothing else to do meanwhile, and has sent its earlier proofs.
    pub async fn await_leases(
        &mut self,
        needs: &[Need],
        link: &mut Link,
    ) -> Result<Vec<Lease>, Error> {
        self.note_sent();
        loop {
            if let Some(leases) = self.lease(needs)? {
                return Ok(leases);
            }
            let frames = self.requests(needs, Reserve::Records(0));
            link.send(&frames).await?;
            if self.receiving.is_empty() {
                let (hop, frame) = link.association_frame().await?;
                self.receive(hop, frame)?;
            } else {
                link.send(&self.next_frames().await?).await?;
            }
        }
    }
}

impl Drop for Correlations {
    fn drop(&mut self) {
        let mut parked = lock(&self.parked.0);
        for Supply {
            place, name, state, ..
        } in self.supplies.drain(..)
        {
            if let State::Ready(prover) = state
                && prover.is_idle()
            {
                parked.push(Parked {
                    place,
                    name,
                    prover,
                    since: SystemTime::now(),
                });
            }
        }
        let excess = parked.len().saturating_sub(MAX_PARKED);
        parked.drain(..excess);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_association_goes_on_only_soon_and_where_it_was_made() {
        let place = |middlebox: u8| Place {
            hop: 0,
            instance: [1; 16],
            addresses: [[10, 0, 0, 2].into(), [10, 0, 0, middlebox].into()],
        };
        let since = SystemTime::now();
        let goes_on = |there, now| {
            let parked = Parked {
                place: place(1),
                name: [2; 16],
                prover: Box::default(),
                since,
            };
            (Associations(Arc::new(vec![parked].into())).take(there, now)).is_some()
        };
        assert!(goes_on(place(1), since + MAX_PARKED_TIME / 2));
        assert!(!goes_on(place(3), since));
        assert!(!goes_on(place(1), since + MAX_PARKED_TIME));
        assert!(!goes_on(place(1), since - MAX_PARKED_TIME));
    }
}
