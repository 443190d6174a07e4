//! Whether inputs satisfy one circuit, as each engine sees it.

use std::collections::hash_map::{Entry, HashMap};

use zkmbc_backend::{Backend, Prover, Verifier};
use zkmbc_ir::Computation;
use zkmbc_lang::Policy;
use zkmbc_r1cs::{Circuit, CostModel, Inputs, Oracle};
use zkmbc_statement::{CircuitId, Role};

use crate::{Engine, Error};

pub(crate) enum Judge {
    Ir(Computation),
    R1cs(Circuit),
    Backend(Keyed),
}

impl Judge {
    pub(crate) fn new(engine: Engine, computation: Computation) -> Result<Self, Error> {
        Ok(match engine {
            Engine::Reference | Engine::QuickSilver => unreachable!("{engine:?} needs no judge"),
            Engine::Ir => Self::Ir(computation),
            Engine::R1cs => Self::R1cs(zkmbc_lower::lower(&computation, CostModel::default())?),
            Engine::Backend(backend) => Self::Backend(Keyed::new(backend, &computation)?),
        })
    }

    /// On a backend, only the verifier says no: the prover is made to try.
    pub(crate) fn holds(&self, inputs: &Inputs, oracle: &dyn Oracle) -> Result<bool, Error> {
        match self {
            Self::Ir(computation) => Ok(computation.evaluate(inputs, oracle)?.holds()),
            Self::R1cs(circuit) => Ok(circuit.check(&circuit.solve(inputs, oracle)?).is_ok()),
            Self::Backend(keyed) => keyed.accepts(inputs, &keyed.force_proof(inputs, oracle)?),
        }
    }
}

/// One engine's circuits, each made when it is first needed.
pub(crate) struct Judges {
    engine: Engine,
    made: HashMap<CircuitId, Judge>,
    /// The current policy's circuits, or none yet.
    ids: Vec<CircuitId>,
}

impl Judges {
    pub(crate) fn new(engine: Engine) -> Self {
        Self {
            engine,
            made: HashMap::new(),
            ids: Vec::new(),
        }
    }

    /// Call [`Judges::leave_policy`] before asking about another policy.
    pub(crate) fn get(&mut self, policy: &Policy, id: CircuitId) -> Result<&Judge, Error> {
        Ok(match self.made.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Judge::new(
                self.engine,
                zkmbc_driver::computation(policy, id)?,
            )?),
        })
    }

    /// The circuits that the policy's bundle would have.
    pub(crate) fn ids(&mut self, policy: &Policy) -> Result<Vec<CircuitId>, Error> {
        if self.ids.is_empty() {
            let backend = match self.engine {
                Engine::Backend(backend) => backend,
                _ => zkmbc_bundle::backends()[0],
            };
            self.ids = zkmbc_driver::circuit_ids(policy, backend)?;
        }
        Ok(self.ids.clone())
    }

    /// Keeps only the openings, which all policies share.
    pub(crate) fn leave_policy(&mut self) {
        self.ids.clear();
        self.made.retain(|id, _| id.role == Role::Opening);
    }
}

/// A circuit with its keys for one backend.
pub(crate) struct Keyed {
    pub(crate) circuit: Circuit,
    pub(crate) prover: Box<dyn Prover>,
    pub(crate) verifier: Box<dyn Verifier>,
}

impl Keyed {
    pub(crate) fn new(backend: &dyn Backend, computation: &Computation) -> Result<Self, Error> {
        let circuit = zkmbc_lower::lower(computation, backend.cost_model())?;
        let keys = backend.setup(circuit.r1cs(), &|_, _| {})?;
        Ok(Self {
            prover: backend.prover(circuit.r1cs().clone(), &keys.proving, &keys.verifying)?,
            verifier: backend.verifier(&keys.verifying)?,
            circuit,
        })
    }

    /// A proof as a client makes it.
    pub(crate) fn prove(&self, inputs: &Inputs, oracle: &dyn Oracle) -> Result<Vec<u8>, Error> {
        Ok(self.prover.prove(&self.circuit.solve(inputs, oracle)?)?)
    }

    /// A proof from these inputs, whether or not they satisfy the circuit.
    pub(crate) fn force_proof(
        &self,
        inputs: &Inputs,
        oracle: &dyn Oracle,
    ) -> Result<Vec<u8>, Error> {
        Ok(self
            .prover
            .prove_unchecked(&self.circuit.solve(inputs, oracle)?)?)
    }

    /// Whether the verifier accepts `proof` for the public ones of `inputs`.
    pub(crate) fn accepts(&self, inputs: &Inputs, proof: &[u8]) -> Result<bool, Error> {
        let public = self.circuit.interface().pack(inputs)?;
        Ok(self.verifier.verify(&public, proof).is_ok())
    }
}
