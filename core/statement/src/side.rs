//! What a proof of the checks needs besides the plaintext, under content rules and private lists.

use zkmbc_r1cs::Inputs;

use crate::private::{Evaluation, Lookup};
use crate::{Error, Memory, Report, Step, input};

/// The client's side of it. Most policies need none, which is the default.
#[derive(Clone, Debug, Default)]
pub struct SideWitness {
    /// Before and after the plaintext.
    pub memory: Option<[Memory; 2]>,
    pub lookup: Option<Lookup>,
    pub report: Report,
}

/// The middlebox's side of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SideInputs {
    /// It must start where the connection's last one ended.
    pub memory: Option<Step>,
    pub evaluation: Option<Evaluation>,
    pub report: Report,
}

impl SideWitness {
    pub fn shown(&self) -> SideInputs {
        SideInputs {
            memory: self
                .memory
                .as_ref()
                .map(|[before, after]| before.step_to(after)),
            evaluation: self.lookup.as_ref().map(|it| it.evaluation.clone()),
            report: self.report.clone(),
        }
    }

    /// Completes the witness of a circuit that holds the checks.
    pub fn added_to(&self, inputs: Inputs) -> Result<Inputs, Error> {
        let inputs = self
            .memory
            .iter()
            .fold(self.shown().added_to(inputs)?, |all, it| {
                Memory::secrets(it, all)
            });
        Ok(self
            .lookup
            .iter()
            .fold(inputs, |all, it| all.merged(&it.secrets)))
    }
}

impl SideInputs {
    /// Completes the verifier's inputs. It does not check whose evaluation it is.
    pub fn added_to(&self, inputs: Inputs) -> Result<Inputs, Error> {
        let mut inputs = self.report.added_to(inputs);
        if let Some(step) = self.memory {
            inputs = inputs.with(input::MEMORY_COMMITMENTS, [step.before, step.after]);
        }
        match &self.evaluation {
            Some(evaluation) => Ok(inputs.with(input::EVALUATION, evaluation.abscissas()?)),
            None => Ok(inputs),
        }
    }
}
