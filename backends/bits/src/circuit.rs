//! Proves and verifies one program, and ties each proof to all that is public.

use std::collections::BTreeMap;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use zkmbc_r1cs::{Inputs, Oracle};
use zkmbc_vole::{Cell, Gates, ProverLease, VerifierLease};

use crate::inputs::{BitString, width_of};
use crate::machine::{self, Knowledge};
use crate::{Action, Guards, Program, Step};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Input(#[from] zkmbc_r1cs::Error),
    #[error("the circuit reads a cell `{name}` of {bits} bits, and no earlier proof kept one")]
    Cell { name: String, bits: usize },
    #[error("the circuit reads a table of {entries} entries for set {set}, and there is none")]
    Table { set: usize, entries: usize },
    #[error("the stored program is damaged: {0}")]
    Damaged(&'static str),
    #[error(transparent)]
    Proof(#[from] zkmbc_vole::Error),
}

/// The state that one end holds for a connection, by name.
///
/// The verifier must give each proof the cells of its own connection, as the proof before left them.
/// Nothing here can tell a stale cell from a fresh one.
pub type Cells = BTreeMap<String, Cell>;

/// The public top of a set's tree.
#[derive(Clone)]
pub struct Table {
    entries: Arc<[u128]>,
    digest: [u8; 32],
}

impl Table {
    pub fn new(entries: Arc<[u128]>) -> Self {
        let hash = (entries.iter()).fold(Sha256::new(), |hash, it| {
            hash.chain_update(it.to_le_bytes())
        });
        Self {
            entries,
            digest: hash.finalize().into(),
        }
    }

    pub fn digest(&self) -> [u8; 32] {
        self.digest
    }

    pub fn entries(&self) -> &[u128] {
        &self.entries
    }
}

/// What one proof is about, as one end sees it.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    /// Anything else that the proof must not outlive, such as the policy's version.
    pub context: &'a [u8],
    /// The verifier reads only the public ones.
    pub inputs: &'a Inputs,
    pub tables: &'a [Table],
    pub cells: &'a Cells,
}

/// A program, with its digest and its cost.
pub struct Circuit {
    program: Program,
    pub(crate) guards: Guards,
    digest: [u8; 32],
    witness_bits: usize,
    /// For each read of a table, the set and the entries that it must have.
    tables: Vec<(usize, usize)>,
}

/// A statement that fits the circuit.
struct Prepared<'a> {
    digest: [u8; 32],
    inputs: Vec<BitString>,
    cells: Vec<&'a Cell>,
}

impl Circuit {
    pub fn new(program: Program, guards: Guards) -> Self {
        Self::stored_as(&program.to_bytes(), program, guards)
    }

    pub(crate) fn stored_as(bytes: &[u8], program: Program, guards: Guards) -> Self {
        let table = |step: &Step| match step.action {
            Action::Entry { set, index_bits } => Some((set as usize, 1 << index_bits)),
            _ => None,
        };
        Self {
            digest: Sha256::digest(bytes).into(),
            guards,
            witness_bits: program.steps.iter().map(Step::witness_bits).sum(),
            tables: program.steps.iter().filter_map(table).collect(),
            program,
        }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn guards(&self) -> &Guards {
        &self.guards
    }

    /// Covers the program. The guards are left out, so that moving a line of the policy changes nothing.
    pub fn digest(&self) -> [u8; 32] {
        self.digest
    }

    /// What each end must lease for one proof.
    pub fn witness_bits(&self) -> usize {
        self.witness_bits
    }

    fn prepare<'a>(
        &self,
        statement: Statement<'a>,
        is_prover: bool,
    ) -> Result<Prepared<'a>, Error> {
        // The program fixes the length of every part but the last.
        let mut hash = Sha256::new_with_prefix(self.digest);
        let (declared, mut inputs) = (&self.program.interface.inputs, Vec::new());
        for (index, input) in (0..).zip(declared) {
            let is_known = input.public || is_prover && !self.program.held.contains(&index);
            let bits = is_known.then(|| BitString::of(input, statement.inputs));
            let bits = bits.transpose()?.unwrap_or_default();
            if input.public {
                hash.update(&*bits.0);
            }
            inputs.push(bits);
        }
        for &(set, entries) in &self.tables {
            let table = statement
                .tables
                .get(set)
                .filter(|it| it.entries.len() == entries);
            hash.update(table.ok_or(Error::Table { set, entries })?.digest);
        }
        let cell = |index: &u32| {
            let input = &declared[*index as usize];
            let (name, bits) = (input.name.clone(), input.count as usize * width_of(input));
            let cell = statement.cells.get(&name).filter(|it| it.bits() == bits);
            cell.ok_or(Error::Cell { name, bits })
        };
        Ok(Prepared {
            digest: hash.chain_update(statement.context).finalize().into(),
            inputs,
            cells: self
                .program
                .held
                .iter()
                .map(cell)
                .collect::<Result<_, _>>()?,
        })
    }

    fn named(&self, cells: Vec<Cell>) -> Cells {
        self.program.kept.iter().cloned().zip(cells).collect()
    }

    /// Gives the proof, and the cells that it keeps. There is no proof of something false.
    pub fn prove(
        &self,
        lease: ProverLease,
        statement: Statement,
        oracle: &dyn Oracle,
    ) -> Result<(Vec<u8>, Cells), Error> {
        match self.prove_unchecked(lease, statement, oracle)? {
            (proof, cells, true) => Ok((proof, cells)),
            (_, _, false) => Err(zkmbc_vole::Error::Unsatisfied.into()),
        }
    }

    /// Also says whether the proof is true. A false one reveals secrets, so send it only in tests.
    pub fn prove_unchecked(
        &self,
        lease: ProverLease,
        statement: Statement,
        oracle: &dyn Oracle,
    ) -> Result<(Vec<u8>, Cells, bool), Error> {
        let (prepared, mut result) = (self.prepare(statement, true)?, Ok(()));
        let knowledge = Knowledge {
            inputs: &prepared.inputs,
            tables: statement.tables,
            oracle: Some(oracle),
        };
        let run = |gates: &mut Gates| result = machine::run(&self.program, &knowledge, gates);
        let (proved, is_true) = lease.prove_unchecked(&prepared.digest, &prepared.cells, run)?;
        result?;
        Ok((proved.proof, self.named(proved.cells), is_true))
    }

    /// Gives the cells that the proof keeps, if it is valid.
    pub fn verify(&self, lease: VerifierLease, statement: Statement) -> Result<Cells, Error> {
        let prepared = self.prepare(statement, false)?;
        let knowledge = Knowledge {
            inputs: &prepared.inputs,
            tables: statement.tables,
            oracle: None,
        };
        let run = |gates: &mut Gates| {
            machine::run(&self.program, &knowledge, gates).expect("only an oracle can fail a run");
        };
        Ok(self.named(lease.verify(&prepared.digest, &prepared.cells, run)?))
    }
}
