//! Both ends of a connection under a policy on bits, in one process and with real proofs.

use zkmbc_bundle::{Association, Bundles, Cells, Denial, Error};
use zkmbc_lang::stream::Record;
use zkmbc_prover::{Preference, ProvingMachine, Witness};
use zkmbc_statement::{Cipher, Opening, RecordPublic, ServerName, Statement};
use zkmbc_vole::{Prover, ProverLease};

use super::Judgement;

/// The prover is made to try, so only the verifier says no. After that it says no to everything.
pub struct LocalConnection<'a> {
    bundles: &'a Bundles,
    prover: Prover,
    verifier: Association,
    /// The prover's and the verifier's.
    cells: [Cells; 2],
    machine: ProvingMachine,
    opening: Opening,
}

impl<'a> LocalConnection<'a> {
    /// Makes an association, and proves the opening in it.
    pub fn open(bundles: &'a Bundles, opening: &Opening) -> Result<Self, crate::Error> {
        let manifest = bundles.prover.manifest();
        let mut this = Self {
            bundles,
            prover: Prover::new(),
            verifier: Association::start().expect("the feature `prover` brings it"),
            cells: Default::default(),
            machine: ProvingMachine::new(manifest.plan().clone(), opening.key.clone())?,
            opening: opening.clone(),
        };
        let witness = Witness::Opening(opening.public.clone(), opening.secret.clone());
        let proof = this.prove(&witness)?;
        if !this.accepts(&witness.statement(), &proof) {
            return Err(zkmbc_backend::Error::Rejected.into());
        }
        this.cells = this.cells.map(|it| Cells::first(&it, manifest));
        Ok(this)
    }

    /// A proof of the witness, true or false.
    pub fn prove(&mut self, witness: &Witness) -> Result<Vec<u8>, Error> {
        let bundle = &self.bundles.prover;
        let lease = lease(
            &mut self.prover,
            &mut self.verifier,
            bundle.witness_bits(witness)?,
        )?;
        let (proof, cells, _) = bundle.dangerously_prove_on_bits(witness, lease, &self.cells[0])?;
        self.cells[0] = cells;
        Ok(proof)
    }

    pub fn accepts(&mut self, statement: &Statement, proof: &[u8]) -> bool {
        let cells = self.cells[1].clone();
        let claim = (self.verifier).claim(&self.bundles.verifier, statement, proof, cells);
        claim
            .and_then(|it| it.verify())
            .map(|it| self.cells[1] = it)
            .is_ok()
    }

    /// The denial of a stream's next record, if the verifier refuses it.
    pub(super) fn judge_piece(
        &mut self,
        sequence: u64,
        record: &Record,
    ) -> Result<Option<Judgement>, crate::Error> {
        let denial = |cause: &dyn ToString| {
            Some(Judgement::unprovable(
                sequence as usize + 1,
                cause.to_string(),
            ))
        };
        let public = RecordPublic::sealing(&self.opening.key, sequence, &record.content);
        let witness = match public.and_then(|it| crate::seal_piece(&mut self.machine, it, record)) {
            Ok(witness) => witness,
            Err(cause) => return Ok(denial(&cause)),
        };
        let proof = self.prove(&witness)?;
        let is_accepted = self.accepts(&witness.statement(), &proof);
        Ok(denial(&"the verifier rejects a proof").filter(|_| !is_accepted))
    }

    /// The verdict on the next record, as if it went to the server that it names. The witness is
    /// checked only to explain a refusal.
    pub fn judge(&mut self, mut record: RecordPublic) -> Result<Judgement, crate::Error> {
        let number = record.sequence as usize + 1;
        record.server_name = Some(ServerName::claimed_by(&record.content(&self.opening.key)));
        for owed in self.machine.record(&record, Preference::Key)? {
            let witness = owed.witness(None)?;
            record.shown.report = witness
                .side()
                .map(|it| it.report.clone())
                .unwrap_or_default();
            let refusal = match self.prove(&witness) {
                Ok(proof) if self.accepts(&Statement::Record(record.clone()), &proof) => continue,
                Ok(_) => self.bundles.prover.check(&witness).err(),
                Err(error) => Some(error),
            };
            return match refusal {
                Some(Error::Denied(Denial::Constraint(label))) => {
                    Ok(Judgement::failing(number, label))
                }
                Some(Error::Denied(other)) => Ok(Judgement::unprovable(number, other)),
                Some(error) => Err(error.into()),
                None => Err(zkmbc_backend::Error::Rejected.into()),
            };
        }
        Ok(Judgement::Allow)
    }
}

pub(super) fn lease(
    prover: &mut Prover,
    verifier: &mut Association,
    bits: usize,
) -> Result<ProverLease, Error> {
    let failed = |cause| Error::Bits(zkmbc_bits::Error::Proof(cause));
    let mut next = prover.request(bits);
    while let Some(message) = next {
        next = (prover.receive(&verifier.receive(&message)?)).map_err(failed)?;
        next = next.or_else(|| prover.request(bits));
    }
    prover.lease(bits).map_err(failed)
}

pub(super) fn judge(
    bundles: &Bundles,
    cipher: Cipher,
    records: &[impl AsRef<[u8]>],
    offers_http2: bool,
) -> Result<Judgement, crate::Error> {
    let (plan, opening) = (bundles.prover.manifest().plan(), Opening::sample(cipher, 0));
    let mut connection = LocalConnection::open(bundles, &opening)?;
    for (sequence, content) in (0..).zip(records).take_while(|it| plan.needs_proof(it.0)) {
        let judgement = match RecordPublic::sealing(&opening.key, sequence, content.as_ref()) {
            Ok(record) => connection.judge(record.offering_http2(offers_http2))?,
            Err(cause) => Judgement::unprovable(sequence as usize + 1, cause),
        };
        if !judgement.allowed() {
            return Ok(judgement);
        }
    }
    Ok(Judgement::Allow)
}
