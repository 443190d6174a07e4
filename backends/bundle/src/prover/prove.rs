//! From a witness to its proof. It is proved only once it has satisfied every constraint.

use zkmbc_prover::{Preference, ProvingMachine, Witness};
use zkmbc_r1cs::{Assignment, Label};
use zkmbc_statement::{CircuitId, Pad, RecordPublic, Statement, TrafficKey};

use crate::{Denial, Error, ProverBundle};

impl ProverBundle {
    /// Gives [`Error::Denied`], and no proof, if the policy does not allow what the witness holds.
    pub fn prove(&self, witness: &Witness) -> Result<Vec<u8>, Error> {
        let (id, assignment) = self.solve(witness)?;
        Ok(self.prover(id)?.prove(&assignment)?)
    }

    /// Whether [`Self::prove`] would succeed. It needs no proving key.
    pub fn check(&self, witness: &Witness) -> Result<(), Error> {
        match self.manifest().is_on_bits() {
            true => self.check_on_bits(witness),
            false => self.solve(witness).map(drop),
        }
    }

    /// [`Self::check`] for a request in these records, with no connection and no lookups.
    ///
    /// `http2` is set on HTTP/2, and tells whether the record is the connection's first.
    pub fn check_request(&self, records: &[&[u8]], http2: Option<bool>) -> Result<(), Error> {
        let plan = self.manifest().plan();
        // Nothing sealed under this key leaves the function.
        let key = TrafficKey::from_traffic_secret(plan.channel().ciphers[0], &[0; 32]);
        let seal = |(sequence, content): (u64, &&[u8])| {
            RecordPublic::sealing(&key, sequence, content)
                .map(|it| it.offering_http2(http2.is_some()))
        };
        let numbered = (u64::from(http2 == Some(false))..).zip(records);
        let records: Vec<_> = numbered.map(seal).collect::<Result<_, _>>()?;
        self.check_sealed(&records, &key)
    }

    /// It asks the cheapest circuit that holds each record.
    pub(crate) fn check_sealed(
        &self,
        records: &[RecordPublic],
        key: &TrafficKey,
    ) -> Result<(), Error> {
        let plan = self.manifest().plan();
        let cheapest = |record: &RecordPublic| match plan.pad_length(record.cipher) {
            Some(length) => Preference::Pad(Pad::new(key, record.sequence, length)),
            None => Preference::Key,
        };
        let mut machine = ProvingMachine::new(plan.clone(), key.clone())?;
        let owed = machine.request(records, cheapest);
        for owed in owed.map_err(Error::of_witness)?.into_iter().flatten() {
            let witness = owed.witness(None)?;
            if witness.side().is_some() {
                self.check(&witness)?;
            }
        }
        Ok(())
    }

    fn solve(&self, witness: &Witness) -> Result<(CircuitId, Assignment), Error> {
        let (manifest, statement) = (self.manifest(), witness.statement());
        let inputs = witness.inputs(manifest.plan(), &manifest.instance());
        let (inputs, id) = (
            inputs.map_err(Error::of_witness)?,
            statement.circuit(manifest.plan()),
        );
        let circuit = self.circuit(id)?;
        let assignment = circuit.solve(&inputs, self.forest()?)?;
        match circuit.check(&assignment) {
            Ok(()) => Ok((id, assignment)),
            Err(row) => Err(failure(&statement, row.label)),
        }
    }
}

pub(super) fn failure(statement: &Statement, label: Label) -> Error {
    match statement {
        Statement::Opening(_) | Statement::BaselineOpening(_) | Statement::EarlyOpening(_) => {
            Error::Opening(label)
        }
        Statement::Pad(_) => Error::Pad(label),
        Statement::Record(_)
        | Statement::Online(..)
        | Statement::Append(..)
        | Statement::Request(_)
        | Statement::Response(_) => Error::Denied(Denial::Constraint(label)),
    }
}

impl Error {
    /// What is too long for its circuit has no witness, and that is a denial.
    pub fn of_witness(error: zkmbc_statement::Error) -> Self {
        match error {
            zkmbc_statement::Error::RecordTooLong { length, max_record } => {
                Self::Denied(Denial::TooLong { length, max_record })
            }
            zkmbc_statement::Error::RequestTooLong {
                length,
                max_request,
            } => Self::Denied(Denial::RequestTooLong {
                length,
                max_request,
            }),
            other => other.into(),
        }
    }
}
