//! A backend that notes what each setup cost, so that one real compile gives those figures too.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Instant;

use zkmbc_backend::{Backend, Error, Keys, Progress, Prover, Verifier};
use zkmbc_r1cs::{CostModel, Digest, R1cs};

pub struct TimedBackend {
    pub backend: &'static dyn Backend,
    pub costs: Sender<SetupCost>,
}

pub struct SetupCost {
    pub verifying_key: Digest,
    pub seconds: f64,
    pub proving_key_bytes: usize,
    pub verifying_key_bytes: usize,
}

impl Backend for TimedBackend {
    fn name(&self) -> &'static str {
        self.backend.name()
    }

    fn cost_model(&self) -> CostModel {
        self.backend.cost_model()
    }

    fn padded_size(&self, r1cs: &R1cs) -> usize {
        self.backend.padded_size(r1cs)
    }

    fn class_size(&self, r1cs: &R1cs) -> usize {
        self.backend.class_size(r1cs)
    }

    fn setup(&self, r1cs: &R1cs, progress: Progress) -> Result<Keys, Error> {
        let start = Instant::now();
        let keys = self.backend.setup(r1cs, progress)?;
        // Without a receiver, nobody wants the figures.
        let _ = self.costs.send(SetupCost {
            seconds: start.elapsed().as_secs_f64(),
            verifying_key: Digest::of(&keys.verifying),
            proving_key_bytes: keys.proving.len(),
            verifying_key_bytes: keys.verifying.len(),
        });
        Ok(keys)
    }

    fn prover(
        &self,
        r1cs: Arc<R1cs>,
        proving_key: &[u8],
        verifying_key: &[u8],
    ) -> Result<Box<dyn Prover>, Error> {
        self.backend.prover(r1cs, proving_key, verifying_key)
    }

    fn verifier(&self, verifying_key: &[u8]) -> Result<Box<dyn Verifier>, Error> {
        self.backend.verifier(verifying_key)
    }
}
