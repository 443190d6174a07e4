//! The middlebox's end of proofs on bits.

use std::sync::Arc;

use zkmbc_bits::{Circuit, Guards, Table};
use zkmbc_r1cs::Inputs;
use zkmbc_statement::exchange::ScriptStep;
use zkmbc_statement::{CircuitId, Statement};
use zkmbc_vole::VerifierLease;

use crate::bits::root_of;
pub use crate::bits::{Cells, ExchangeCells};
use crate::container::TABLE;
use crate::lazy::Lazy;
use crate::{Error, TreeInfo, VerifierBundle};

/// What a bundle has read for such proofs.
pub(crate) struct Loaded {
    /// One for each of the manifest's circuits.
    programs: Arc<[Lazy<Circuit>]>,
    tables: Lazy<Vec<Table>>,
}

impl Loaded {
    pub(crate) fn new(circuits: usize) -> Arc<Self> {
        Arc::new(Self {
            programs: (0..circuits).map(|_| Lazy::default()).collect(),
            tables: Lazy::default(),
        })
    }

    pub(crate) fn for_other_lists(&self) -> Arc<Self> {
        Arc::new(Self {
            programs: self.programs.clone(),
            tables: Lazy::default(),
        })
    }
}

/// The verifier's secret and correlations for one prover. Any bad message or proof ends it.
pub struct Association(zkmbc_vole::Verifier);

/// A proof on bits, and all that its verification needs.
pub struct BitsClaim {
    bundle: VerifierBundle,
    circuit: CircuitId,
    inputs: Inputs,
    lease: VerifierLease,
    cells: Cells,
}

impl Association {
    /// `None` in a build without the feature `quicksilver`.
    pub fn start() -> Option<Self> {
        Some(Self(zkmbc_vole::Verifier::new()))
    }

    /// Answers one of the prover's messages. It keeps a core busy for some milliseconds.
    pub fn receive(&mut self, message: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self.0.receive(message).map_err(zkmbc_bits::Error::from)?)
    }

    /// Whether it has correlations, has not ended, and is in no exchange.
    pub fn is_idle(&self) -> bool {
        self.0.is_idle()
    }

    /// The rounds of correlations in its memory, with any that it is making.
    pub fn rounds(&self) -> usize {
        self.0.rounds()
    }

    /// Gives up the correlations before the prover's position.
    pub fn skip_to(&mut self, position: u64) {
        self.0.skip_to(position);
    }

    /// Spends the correlations that the proof names. `cells` must be the latest of its connection.
    pub fn claim(
        &mut self,
        bundle: &VerifierBundle,
        statement: &Statement,
        proof: &[u8],
        cells: Cells,
    ) -> Result<BitsClaim, Error> {
        let manifest = bundle.manifest();
        let circuit = statement.circuit(manifest.plan());
        let bits = bundle.program(circuit)?.witness_bits();
        Ok(BitsClaim {
            inputs: statement.inputs_on_bits(manifest.plan(), &manifest.salts())?,
            lease: self.0.lease(proof, bits).map_err(zkmbc_bits::Error::from)?,
            bundle: bundle.clone(),
            circuit,
            cells,
        })
    }

    /// Verifies the next step of an exchange.
    pub fn verify_step(
        &mut self,
        bundle: &VerifierBundle,
        step: &ScriptStep,
        proof: &[u8],
        cells: &mut ExchangeCells,
    ) -> Result<(), Error> {
        let (program, tables) = (bundle.program(step.circuit)?, bundle.tables()?);
        cells.advance((bundle.manifest(), tables), (step, &Inputs::new()), |it| {
            let lease = self.0.lease(proof, program.witness_bits())?;
            Ok(((), program.verify(lease, it)?))
        })
    }
}

impl BitsClaim {
    /// Gives the connection's cells as a valid proof leaves them.
    pub fn verify(self) -> Result<Cells, Error> {
        let (program, tables) = (self.bundle.program(self.circuit)?, self.bundle.tables()?);
        let kept =
            (self.bundle.manifest()).with_statement(&self.inputs, tables, &self.cells, |it| {
                program.verify(self.lease, it)
            });
        Ok(self.cells.after(kept?))
    }
}

impl VerifierBundle {
    /// Reads every program and table.
    pub(super) fn longest_proof_on_bits(&self) -> Result<usize, Error> {
        self.tables()?;
        (self.manifest().circuits.iter()).try_fold(0, |longest, info| {
            Ok(zkmbc_vole::proof_length(self.program(info.id)?.witness_bits()).max(longest))
        })
    }

    fn program(&self, id: CircuitId) -> Result<&Circuit, Error> {
        let (position, info) = self.manifest().circuit(id)?;
        self.on_bits.programs[position].get(|| self.contents.program(info, Guards::default()))
    }

    fn tables(&self) -> Result<&[Table], Error> {
        let container = &self.contents.container;
        let read = |(index, info): (usize, &TreeInfo)| {
            let bytes = container.bytes(TABLE, index)?;
            let (entries, rest) = bytes.as_chunks();
            let table = Table::new(entries.iter().map(|it| u128::from_le_bytes(*it)).collect());
            match rest.is_empty() && root_of(&table) == info.root {
                true => Ok(table),
                false => Err(container.damaged(format!("table {index} is not its manifest's"))),
            }
        };
        let all = || self.manifest().trees.iter().enumerate().map(read).collect();
        Ok(self.on_bits.tables.get(all)?)
    }
}
