//! Proofs on bits, with the correlations of an association.

use zkmbc_bits::{Circuit, Guards};
use zkmbc_prover::Witness;
use zkmbc_r1cs::Inputs;
use zkmbc_statement::CircuitId;
use zkmbc_statement::exchange::ScriptStep;
use zkmbc_vole::ProverLease;

use super::prove::failure;
use crate::container::CIRCUIT;
use crate::{Cells, Error, ExchangeCells, ProverBundle};

impl ProverBundle {
    /// What [`Self::prove_on_bits`] needs a lease for.
    pub fn witness_bits(&self, witness: &Witness) -> Result<usize, Error> {
        let id = witness.statement().circuit(self.manifest().plan());
        Ok(self.manifest().circuit(id)?.1.constraints)
    }

    /// Gives the proof, and the connection's cells as it leaves them. As [`Self::prove`] does, it
    /// gives [`Error::Denied`] and no proof if the policy does not allow what the witness holds.
    pub fn prove_on_bits(
        &self,
        witness: &Witness,
        lease: ProverLease,
        cells: &Cells,
    ) -> Result<(Vec<u8>, Cells), Error> {
        let (proof, cells, is_true) = self.dangerously_prove_on_bits(witness, lease, cells)?;
        if !is_true {
            // A stream's cells have no twin in the clear, so no check can say what fails.
            if !self.manifest().plan().streams() {
                self.check_on_bits(witness)?;
            }
            return Err(zkmbc_bits::Error::from(zkmbc_vole::Error::Unsatisfied).into());
        }
        Ok((proof, cells))
    }

    /// For tests: also proves what is false, and says whether it is true. Such a proof reveals secrets.
    #[doc(hidden)]
    pub fn dangerously_prove_on_bits(
        &self,
        witness: &Witness,
        lease: ProverLease,
        cells: &Cells,
    ) -> Result<(Vec<u8>, Cells, bool), Error> {
        let (inputs, (forest, tables)) = (self.inputs_on_bits(witness)?, self.trees()?.on_bits()?);
        let program = self.program_of(witness)?;
        let (proof, kept, is_true) =
            (self.manifest()).with_statement(&inputs, tables, cells, |it| {
                program.prove_unchecked(lease, it, forest)
            })?;
        Ok((proof, cells.after(kept), is_true))
    }

    /// What a step with this circuit needs a lease for.
    pub fn step_bits(&self, circuit: CircuitId) -> Result<usize, Error> {
        Ok(self.manifest().circuit(circuit)?.1.constraints)
    }

    /// Proves the next step of an exchange, and says whether it is true. A false proof reveals
    /// secrets, so only a test may send one.
    pub fn prove_step(
        &self,
        (step, witness): (&ScriptStep, &Inputs),
        lease: ProverLease,
        cells: &mut ExchangeCells,
    ) -> Result<(Vec<u8>, bool), Error> {
        let (program, (forest, tables)) = (self.program(step.circuit)?, self.trees()?.on_bits()?);
        cells.advance((self.manifest(), tables), (step, witness), |it| {
            let (proof, kept, is_true) = program.prove_unchecked(lease, it, forest)?;
            Ok(((proof, is_true), kept))
        })
    }

    pub(super) fn check_on_bits(&self, witness: &Witness) -> Result<(), Error> {
        let (inputs, (forest, _)) = (self.inputs_on_bits(witness)?, self.trees()?.on_bits()?);
        match self.program_of(witness)?.check(&inputs, forest)? {
            Some(label) => Err(failure(&witness.statement(), label)),
            None => Ok(()),
        }
    }

    /// Like [`Self::adopt`], on bits.
    pub fn adopt_programs(&self, recompiled: Vec<(CircuitId, Circuit)>) -> Result<(), Error> {
        self.manifest().check_programs(&recompiled)?;
        for (id, circuit) in recompiled {
            self.slots[self.manifest().circuit(id)?.0]
                .program
                .offer(circuit);
        }
        Ok(())
    }

    pub(super) fn program(&self, id: CircuitId) -> Result<&Circuit, Error> {
        let (position, info) = self.manifest().circuit(id)?;
        self.slots[position].program.get(|| {
            let guards = (self.contents.container).expand(CIRCUIT, info, Guards::from_bytes)?;
            self.contents.program(info, guards)
        })
    }

    fn program_of(&self, witness: &Witness) -> Result<&Circuit, Error> {
        self.program(witness.statement().circuit(self.manifest().plan()))
    }

    fn inputs_on_bits(&self, witness: &Witness) -> Result<Inputs, Error> {
        let manifest = self.manifest();
        (witness.inputs_on_bits(manifest.plan(), &manifest.salts())).map_err(Error::of_witness)
    }
}
