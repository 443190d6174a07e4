//! Where a policy's constraints go, and what would make them fewer.

mod estimate;
mod hints;
mod machine;
mod rates;
mod reach;
mod sketch;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;
use zkmbc_backend::Backend;
use zkmbc_lang::Policy;
use zkmbc_r1cs::Circuit;
use zkmbc_statement::{Cipher, CircuitId, Role};

pub use self::estimate::Estimate;
pub use self::hints::{Hint, hints};
pub use self::machine::Machine;
pub use self::rates::Resources;
use crate::{Error, circuit, circuit_ids, computation_on_bits, program_ids};

#[derive(Serialize)]
pub struct Cost {
    pub policy: String,
    pub name: String,
    pub role: Role,
    pub cipher: Cipher,
    pub max_record: Option<usize>,
    /// On bits, the bits of witness.
    pub constraints: usize,
    /// What a prover pays for: a power of two, or on bits, whole batches of correlations.
    pub padded: usize,
    pub stages: BTreeMap<String, usize>,
    pub lines: BTreeMap<u32, usize>,
}

/// One for each of the policy's circuits.
pub fn measure(policy: &Policy, backend: &dyn Backend) -> Result<Vec<Cost>, Error> {
    let model = backend.cost_model();
    let of = |id| Ok(Cost::of(policy, id, &circuit(policy, id, model)?, backend));
    circuit_ids(policy, backend)?
        .into_par_iter()
        .map(of)
        .collect()
}

/// Likewise, for the backend `quicksilver`.
pub fn measure_on_bits(policy: &Policy) -> Result<Vec<Cost>, Error> {
    let of = |id| {
        let (computation, mut cost) = (computation_on_bits(policy, id)?, Cost::new(policy, id));
        let mut charge = |term, bits| {
            let origin = computation.origin(term);
            cost.add(&origin.stage, origin.line, bits);
        };
        zkmbc_lower::lower_to_bits_traced(&computation, &mut charge)
            .map_err(|cause| Error::Circuit { id, cause })?;
        cost.padded = zkmbc_vole::lease_size(cost.constraints);
        Ok(cost)
    };
    program_ids(policy)?.into_par_iter().map(of).collect()
}

impl Cost {
    fn new(policy: &Policy, id: CircuitId) -> Self {
        Self {
            policy: policy.name.clone(),
            name: id.name(),
            role: id.role,
            cipher: id.cipher,
            max_record: id.max_record,
            constraints: 0,
            padded: 0,
            stages: BTreeMap::new(),
            lines: BTreeMap::new(),
        }
    }

    fn of(policy: &Policy, id: CircuitId, circuit: &Circuit, backend: &dyn Backend) -> Self {
        let mut cost = Self::new(policy, id);
        for (rows, label) in circuit.labels() {
            cost.add(&label.stage, label.line, rows.len());
        }
        cost.padded = backend.padded_size(circuit.r1cs());
        cost
    }

    fn add(&mut self, stages: &str, line: Option<u32>, count: usize) {
        let stage = stages.split('/').next().filter(|it| !it.is_empty());
        *self
            .stages
            .entry(stage.unwrap_or("other").to_owned())
            .or_default() += count;
        if let Some(line) = line {
            *self.lines.entry(line).or_default() += count;
        }
        self.constraints += count;
    }
}
