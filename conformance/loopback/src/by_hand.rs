//! A client of a policy on bits that is driven step by step, so that it can cheat at any of them.

use miette::{IntoDiagnostic, miette};
use zkmbc_bundle::{Cells, ProverBundle};
use zkmbc_client::{Handshake, Link};
use zkmbc_prover::Witness;
use zkmbc_statement::{RecordPublic, SideWitness};
use zkmbc_vole::{Prover, ProverLease};
use zkmbc_wire::{Frame, Proof};

pub struct ClientOnBits {
    pub link: Link,
    pub handshake: Handshake,
    pub prover: Prover,
    pub bundle: ProverBundle,
    /// Those that the next proof reads.
    pub cells: Cells,
}

impl ClientOnBits {
    /// Ends the handshake, up to the client's Finished.
    pub async fn new(mut link: Link, bundle: &ProverBundle) -> miette::Result<Self> {
        Ok(Self {
            handshake: link.handshake().await.into_diagnostic()?,
            link,
            prover: Prover::new(),
            bundle: bundle.clone(),
            cells: Cells::default(),
        })
    }

    pub async fn send(&mut self, frame: &Frame) -> miette::Result<()> {
        self.link.send(&frame.encode(0)).await.into_diagnostic()
    }

    /// Sends a message of the association, and gives the reply.
    pub async fn exchange(&mut self, message: Vec<u8>) -> miette::Result<Vec<u8>> {
        self.send(&Frame::Correlation(message)).await?;
        match self.link.association_frame().await.into_diagnostic()? {
            (_, Frame::Correlation(reply)) => Ok(reply),
            _ => Err(miette!("the middlebox's reply is out of turn")),
        }
    }

    pub async fn lease(&mut self, witness: &Witness) -> miette::Result<ProverLease> {
        let bits = self.bundle.witness_bits(witness).into_diagnostic()?;
        let mut next = self.prover.request(bits);
        while let Some(message) = next {
            let reply = self.exchange(message).await?;
            next = (self.prover.receive(&reply).into_diagnostic()?)
                .or_else(|| self.prover.request(bits));
        }
        self.prover.lease(bits).into_diagnostic()
    }

    /// The frame with a proof of the witness, true or false.
    pub fn prove(&mut self, witness: &Witness, lease: ProverLease) -> miette::Result<Frame> {
        let proved = (self.bundle).dangerously_prove_on_bits(witness, lease, &self.cells);
        let ((bytes, cells, _), manifest) = (proved.into_diagnostic()?, self.bundle.manifest());
        self.cells = match witness.side() {
            Some(_) => cells,
            None => Cells::first(&cells, manifest),
        };
        let frame = Frame::carrying_on_bits(&witness.statement(), Proof::new(0, manifest, bytes));
        frame.ok_or(miette!("that statement has no form on bits"))
    }

    pub async fn frame(&mut self, witness: &Witness) -> miette::Result<Frame> {
        let lease = self.lease(witness).await?;
        self.prove(witness, lease)
    }

    pub fn opening(&self) -> Witness {
        let opening = &self.handshake.opening;
        Witness::Opening(opening.public.clone(), opening.secret.clone())
    }

    /// A record, and its witness. The search's state is in the cells.
    pub fn record(&self, sequence: u64, content: &[u8]) -> miette::Result<(Vec<u8>, Witness)> {
        let key = &self.handshake.opening.key;
        let public = RecordPublic::sealing(key, sequence, content).into_diagnostic()?;
        let witness = Witness::Record(public, key.clone(), SideWitness::default());
        Ok((key.seal(sequence, content).into_diagnostic()?, witness))
    }

    /// Sends the opening and Finished. The association must have been named.
    pub async fn open(&mut self) -> miette::Result<()> {
        let opening = self.frame(&self.opening()).await?.encode(0);
        let bytes = [opening, self.handshake.finished.clone()].concat();
        self.link.send(&bytes).await.into_diagnostic()
    }
}
