//! Encrypts a connection's requests, and runs each policy's proving machine on the records.

use zkmbc_driver::{piece_sizes, seal_piece};
use zkmbc_lang::stream::Writer;
use zkmbc_prover::{Owed, Preference, ProvingMachine, Witness};
use zkmbc_statement::{Feature, RecordPublic, TrafficKey};
use zkmbc_wire::Frame;

use super::stream::StreamDenial;
use super::{PadOrder, Pads, PolicySlot, Sealed, Terms};
use crate::{Error, Link, blocking};

/// Numbers a connection's records. What it seals must be sent, or the connection dropped.
pub(crate) struct Sealer {
    key: TrafficKey,
    sequence: u64,
    offers_http2: bool,
    /// One for each of [`Terms::policies`]. `None` once its trial is conceded.
    machines: Vec<Option<ProvingMachine>>,
    /// The frames that say so, until a record takes them along.
    concessions: Vec<u8>,
    /// A trial has denied a request, and its search would remember a match.
    has_denied_search: bool,
    /// Set if a policy streams.
    writer: Option<Writer>,
    pub pads: Pads,
}

impl Sealer {
    pub fn new(
        key: TrafficKey,
        terms: &Terms,
        pads_wanted: usize,
        offers_http2: bool,
    ) -> Result<Self, Error> {
        let start = |it: PolicySlot| ProvingMachine::new(it.plan().clone(), key.clone()).map(Some);
        let machines: Result<_, _> = terms.policies().map(start).collect();
        let sizes = piece_sizes(terms.plans().map(|it| &**it), key.cipher());
        Ok(Self {
            writer: terms.has_stream().then(|| Writer::new(sizes)),
            pads: Pads::new(terms, key.cipher(), pads_wanted),
            machines: machines.map_err(Error::proving)?,
            concessions: Vec::new(),
            has_denied_search: false,
            key,
            sequence: 0,
            offers_http2,
        })
    }

    /// Of the next record.
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    /// If so, no later request on this connection could count as allowed.
    pub fn is_spoilt(&self) -> bool {
        self.has_denied_search || self.machines.iter().any(Option::is_none)
    }

    pub fn next_pad(&self, terms: &Terms) -> Option<PadOrder> {
        self.pads.next_order(terms, &self.key, self.sequence)
    }

    /// After [`Error::Denied`] the connection can go on, as if there had been no such request.
    ///
    /// If [`Terms::has_side_inputs`], Finished must not be partly sent.
    pub async fn seal(
        &mut self,
        terms: &Terms,
        link: &mut Link,
        request: &[u8],
    ) -> Result<Vec<Sealed>, Error> {
        if let Some(writer) = self.writer.clone() {
            return self.seal_stream(writer, terms, request);
        }
        let (key, mut sealed, mut records) = (&self.key, Vec::new(), Vec::new());
        for (sequence, content) in (self.sequence..).zip(terms.cut(request, self.offers_http2)) {
            let record = key.seal(sequence, content).map_err(Error::proving)?;
            let public = RecordPublic::new(key.cipher(), &record[5..], sequence, key.commitment());
            records.push(
                public
                    .map_err(Error::proving)?
                    .offering_http2(self.offers_http2),
            );
            sealed.push(Sealed::new(record));
        }
        let (mut machines, http2) = (
            self.machines.clone(),
            self.offers_http2.then_some(self.sequence == 0),
        );
        for (policy, place) in terms.policies().zip(&mut machines) {
            let Some(machine) = place else { continue };
            let needs_check = policy.plan().has_side_inputs()
                || policy.is_trial() && !terms.screen_allows(&policy, request, http2);
            match self
                .witnesses(&policy, machine, &records, needs_check, link)
                .await
            {
                Ok(all) => {
                    let is_denied = all
                        .iter()
                        .flatten()
                        .filter_map(Witness::side)
                        .any(|it| it.report.is_denied);
                    self.has_denied_search |= is_denied && policy.plan().has(Feature::ContentRules);
                    for (record, witnesses) in sealed.iter_mut().zip(all) {
                        record
                            .witnesses
                            .extend(witnesses.into_iter().map(|it| (policy.clone(), it)));
                    }
                }
                Err(error) if error.is_denial() && policy.is_trial() => {
                    *place = None;
                    sealed[0]
                        .concessions
                        .extend(Frame::Concede(policy.slot).encode(policy.hop));
                }
                Err(error) => return Err(error),
            }
        }
        self.machines = machines;
        self.sequence += sealed.len() as u64;
        self.pads.advance(sealed.len());
        Ok(sealed)
    }

    /// What each of a request's records owes one policy.
    async fn witnesses(
        &self,
        policy: &PolicySlot,
        machine: &mut ProvingMachine,
        records: &[RecordPublic],
        needs_check: bool,
        link: &mut Link,
    ) -> Result<Vec<Vec<Witness>>, Error> {
        let prefer = |record: &RecordPublic| {
            let pad = self
                .pads
                .ahead(policy, (record.sequence - self.sequence) as usize);
            pad.map_or(Preference::Key, Preference::Pad)
        };
        let (owed, mut all) = (machine.request(records, prefer), Vec::new());
        for owed in owed.map_err(|it| policy.error(zkmbc_bundle::Error::of_witness(it)))? {
            let mut witnesses = Vec::new();
            for owed in owed {
                witnesses.push(match needs_check {
                    true => complete_and_check(policy, owed, link).await?,
                    false => owed.witness(None).map_err(Error::proving)?,
                });
            }
            all.push(witnesses);
        }
        Ok(all)
    }

    /// `bytes` may be any part of a request. A denial leaves the stream where it was.
    fn seal_stream(
        &mut self,
        mut writer: Writer,
        terms: &Terms,
        bytes: &[u8],
    ) -> Result<Vec<Sealed>, Error> {
        let open = terms
            .policies()
            .enumerate()
            .filter(|it| self.machines[it.0].is_some());
        let ((mut places, mut policies), mut conceded): ((Vec<_>, Vec<_>), _) =
            (open.unzip(), Vec::new());
        let records = loop {
            let mut attempt = writer.clone();
            match super::stream::write(&mut attempt, terms, &policies, bytes)? {
                Ok(records) => {
                    self.writer = Some(attempt);
                    break records;
                }
                Err(StreamDenial { place, .. })
                    if policies.get(place).is_some_and(PolicySlot::is_trial) =>
                {
                    writer.forget(place);
                    conceded.push((places.remove(place), policies.remove(place)));
                }
                Err(denial) => return Err(denial.error),
            }
        };
        for (place, policy) in conceded {
            self.machines[place] = None;
            self.concessions
                .extend(Frame::Concede(policy.slot).encode(policy.hop));
        }
        let (cipher, mut all) = (self.key.cipher(), Vec::new());
        for record in records {
            let mut sealed = Sealed::new(
                (self.key.seal(self.sequence, &record.content)).map_err(Error::proving)?,
            );
            // On bits the key is in a cell, and has no commitment.
            let public = RecordPublic::new(
                cipher,
                &sealed.record[5..],
                self.sequence,
                Default::default(),
            );
            let public = public.map_err(Error::proving)?;
            sealed.concessions = std::mem::take(&mut self.concessions);
            for (policy, machine) in policies
                .iter()
                .cloned()
                .zip(self.machines.iter_mut().flatten())
            {
                let witness =
                    seal_piece(machine, public.clone(), &record).map_err(Error::proving)?;
                sealed.witnesses.push((policy, witness));
            }
            self.sequence += 1;
            all.push(sealed);
        }
        Ok(all)
    }
}

/// A verdict that depends on the connection cannot be had before, and a trial's goes into the witness.
async fn complete_and_check(
    policy: &PolicySlot,
    owed: Owed,
    link: &mut Link,
) -> Result<Witness, Error> {
    let mut answer = None;
    if let Some(points) = owed.question() {
        let slot = policy.slot;
        link.send(&Frame::Evaluate { slot, points }.encode(policy.hop))
            .await?;
        let Frame::Evaluated(evaluation) = link.reply().await? else {
            return Err(Error::Tunnel("it gave no evaluation".into()));
        };
        answer = (policy.bundle.manifest().list_key).map(|key| (evaluation, key.0));
    }
    let policy = policy.clone();
    blocking(move || {
        let witness = owed.witness(answer).map_err(Error::proving)?;
        let check = |witness: Witness| match witness.side().map(|_| policy.bundle.check(&witness)) {
            Some(Err(error)) => Err(policy.error(error)),
            Some(Ok(())) | None => Ok(witness),
        };
        match policy.is_trial() {
            true => check(witness.clone()).or_else(|_| check(witness.denied())),
            false => check(witness),
        }
    })
    .await
}
