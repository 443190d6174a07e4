//! Where a policy's constraints go, and what would make them fewer.

mod hints;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;
use zkmbc_backend::Backend;
use zkmbc_lang::Policy;
use zkmbc_r1cs::Circuit;
use zkmbc_statement::{Cipher, CircuitId, Role};

pub use self::hints::{Hint, hints};
use crate::{Error, circuit, circuit_ids};

#[derive(Serialize)]
pub struct Cost {
    pub policy: String,
    pub name: String,
    pub role: Role,
    pub cipher: Cipher,
    pub max_record: Option<usize>,
    pub constraints: usize,
    /// The power of two that a prover pays for.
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

impl Cost {
    fn of(policy: &Policy, id: CircuitId, circuit: &Circuit, backend: &dyn Backend) -> Self {
        let (mut stages, mut lines) = (BTreeMap::new(), BTreeMap::new());
        for (rows, label) in circuit.labels() {
            let stage = label
                .stage
                .split('/')
                .next()
                .filter(|stage| !stage.is_empty());
            *stages
                .entry(stage.unwrap_or("other").to_owned())
                .or_default() += rows.len();
            if let Some(line) = label.line {
                *lines.entry(line).or_default() += rows.len();
            }
        }
        Self {
            policy: policy.name.clone(),
            name: id.name(),
            role: id.role,
            cipher: id.cipher,
            max_record: id.max_record,
            constraints: circuit.r1cs().constraints(),
            padded: backend.padded_size(circuit.r1cs()),
            stages,
            lines,
        }
    }
}
