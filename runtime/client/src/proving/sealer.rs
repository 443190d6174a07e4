//! Encrypts a connection's requests, and runs each policy's proving machine on the records.

use zkmbc_driver::{piece_sizes, seal_piece};
use zkmbc_lang::stream::Writer;
use zkmbc_prover::{Owed, Preference, ProvingMachine, Witness};
use zkmbc_statement::{RecordPublic, TrafficKey};
use zkmbc_wire::Frame;

use super::{PadOrder, Pads, PolicySlot, Sealed, Terms};
use crate::{Error, Link, blocking};

/// Numbers a connection's records. What it seals must be sent, or the connection dropped.
pub(crate) struct Sealer {
    key: TrafficKey,
    sequence: u64,
    offers_http2: bool,
    /// One for each of [`Terms::policies`].
    machines: Vec<ProvingMachine>,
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
        let start = |it: PolicySlot| ProvingMachine::new(it.plan().clone(), key.clone());
        let machines: Result<_, _> = terms.policies().map(start).collect();
        let sizes = piece_sizes(terms.plans().map(|it| &**it), key.cipher());
        Ok(Self {
            writer: terms.has_stream().then(|| Writer::new(sizes)),
            pads: Pads::new(terms, key.cipher(), pads_wanted),
            machines: machines.map_err(Error::proving)?,
            key,
            sequence: 0,
            offers_http2,
        })
    }

    /// Of the next record.
    pub fn sequence(&self) -> u64 {
        self.sequence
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
        let mut machines = self.machines.clone();
        for (policy, machine) in terms.policies().zip(&mut machines) {
            let prefer = |record: &RecordPublic| {
                let pad = self
                    .pads
                    .ahead(&policy, (record.sequence - self.sequence) as usize);
                pad.map_or(Preference::Key, Preference::Pad)
            };
            let owed = machine.request(&records, prefer);
            let owed = owed.map_err(|it| policy.error(zkmbc_bundle::Error::of_witness(it)))?;
            for (record, owed) in sealed.iter_mut().zip(owed) {
                for owed in owed {
                    let witness = complete(&policy, owed, link).await?;
                    record.witnesses.push((policy.clone(), witness));
                }
            }
        }
        self.machines = machines;
        self.sequence += sealed.len() as u64;
        self.pads.advance(sealed.len());
        Ok(sealed)
    }

    /// `bytes` may be any part of a request. A denial leaves the stream where it was.
    fn seal_stream(
        &mut self,
        mut writer: Writer,
        terms: &Terms,
        bytes: &[u8],
    ) -> Result<Vec<Sealed>, Error> {
        let records = super::stream::write(&mut writer, terms, bytes)?;
        self.writer = Some(writer);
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
            for (policy, machine) in terms.policies().zip(&mut self.machines) {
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

/// A verdict that depends on the connection cannot be had before, so it is checked here.
async fn complete(policy: &PolicySlot, owed: Owed, link: &mut Link) -> Result<Witness, Error> {
    if !policy.plan().has_side_inputs() {
        return owed.witness(None).map_err(Error::proving);
    }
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
        if witness.side().is_some() {
            (policy.bundle.check(&witness)).map_err(|it| policy.error(it))?;
        }
        Ok(witness)
    })
    .await
}
