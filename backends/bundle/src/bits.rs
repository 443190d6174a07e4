//! What both bundles of the backend `quicksilver` hold: programs on bits, and the tops of the trees.
//!
//! A program takes the place of a verifying key, so the setup digest covers it.

use std::fmt;

use zkmbc_bits::{Circuit, Guards, Statement, Table};
use zkmbc_r1cs::{Digest, Inputs, Scalar, scalar};
use zkmbc_statement::exchange::{Held, ScriptStep};
use zkmbc_statement::{CircuitId, input};
use zkmbc_vole::{Cell, MAX_WITNESS};

use crate::container::VERIFYING_KEY;
use crate::contents::Contents;
use crate::manifest::element_of;
use crate::{CircuitInfo, Error, Manifest};

/// What one end keeps of one connection under one policy: the key, and how far each search has come.
#[derive(Clone, Default)]
pub struct Cells(pub(crate) zkmbc_bits::Cells);

impl Cells {
    /// Those before a connection's first record, from the ones that its opening kept.
    pub fn first(opened: &Self, manifest: &Manifest) -> Self {
        let inputs = || manifest.circuits.iter().flat_map(|it| &it.interface.inputs);
        let names = [input::MEMORY, input::HEAD_STATE, input::BODY_STATE].into_iter();
        let states = names.filter_map(|name| inputs().find(|it| it.name == name));
        // The manifest is not yet compared with each of its programs.
        let zeros = |count| Cell::zeros(MAX_WITNESS.min(count));
        let states = states.map(|it| (it.name.clone(), zeros(it.count as usize)));
        Self(opened.0.clone().into_iter().chain(states).collect())
    }

    pub(crate) fn after(&self, kept: zkmbc_bits::Cells) -> Self {
        Self(self.0.clone().into_iter().chain(kept).collect())
    }
}

/// What one end keeps from step to step of an attested exchange.
pub struct ExchangeCells(Held<Cell>);

impl ExchangeCells {
    pub fn new(manifest: &Manifest) -> Self {
        let zeros = |name: &str| {
            let mut inputs = manifest.circuits.iter().flat_map(|it| &it.interface.inputs);
            let state = inputs.find(|it| it.name == name)?;
            Some(Cell::zeros(MAX_WITNESS.min(state.count as usize)))
        };
        Self(Held::new(zeros, |parts, bytes| {
            let wires = parts
                .iter()
                .map(|(cell, it)| (*cell, 8 * it.start..8 * it.end));
            let joined = Cell::join(&Vec::from_iter(wires), 8 * bytes);
            // No circuit takes an empty cell.
            joined.unwrap_or_else(|| Cell::zeros(0))
        }))
    }

    /// `work` proves or verifies the step, and gives the cells that it keeps.
    pub(crate) fn advance<T>(
        &mut self,
        (manifest, tables): (&Manifest, &[Table]),
        (step, witness): (&ScriptStep, &Inputs),
        work: impl FnOnce(Statement) -> Result<(T, zkmbc_bits::Cells), zkmbc_bits::Error>,
    ) -> Result<T, Error> {
        let inputs =
            (step.inputs.clone().merged(witness)).with_bytes(input::ROOTS, &manifest.salts());
        Ok(self.0.advance(step, |cells| {
            work(Statement {
                context: &scalar::to_bytes(&manifest.context()),
                inputs: &inputs,
                tables,
                cells,
            })
        })?)
    }
}

impl fmt::Debug for Cells {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cells(..)")
    }
}

pub(crate) fn root_of(table: &Table) -> Scalar {
    element_of(Digest(table.digest()))
}

impl CircuitInfo {
    fn describes_program(&self, circuit: &Circuit) -> bool {
        self.interface == circuit.program().interface
            && self.constraints == circuit.witness_bits()
            && self.digest.0 == circuit.digest()
    }
}

impl Manifest {
    /// Like [`Self::check_circuits`], on bits.
    pub fn check_programs(&self, circuits: &[(CircuitId, Circuit)]) -> Result<(), Error> {
        self.check_each(circuits, CircuitInfo::describes_program)
    }

    pub(crate) fn salts(&self) -> Vec<u8> {
        let salts = self.trees.iter().filter_map(|it| it.salt);
        salts.flat_map(|it| it.0).collect()
    }

    /// Gives `work` the statement that both ends must agree on.
    pub(crate) fn with_statement<T>(
        &self,
        inputs: &Inputs,
        tables: &[Table],
        Cells(cells): &Cells,
        work: impl FnOnce(Statement) -> T,
    ) -> T {
        work(Statement {
            context: &scalar::to_bytes(&self.context()),
            inputs,
            tables,
            cells,
        })
    }
}

impl Contents {
    pub(crate) fn program(&self, info: &CircuitInfo, guards: Guards) -> Result<Circuit, Error> {
        if !self.manifest.is_on_bits() {
            return Err(Error::NotOnBits);
        }
        let read = |bytes: &[u8]| Circuit::from_bytes(bytes, guards);
        let circuit = self.container.expand(VERIFYING_KEY, info, read)?;
        if !info.describes_program(&circuit) {
            let what = format!("{} is not its manifest's circuit", info.id);
            return Err(self.container.damaged(what));
        }
        Ok(circuit)
    }
}
