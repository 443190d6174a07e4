//! A whole compiled circuit.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::encoding::{StoredR1cs, decode, encode};
use crate::program::Program;
use crate::{Assignment, Digest, Error, HintOverrides, Inputs, Interface, Oracle, R1cs};

const MAX_INPUT_VALUES: u64 = 1 << 20;

/// What a backend pays for, as far as lowering has a choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CostModel {
    /// How many more matrix entries it is worth to save one constraint and one wire.
    pub entries_per_constraint: usize,
}

impl CostModel {
    /// For a backend that pays by the constraint.
    pub const CONSTRAINTS: Self = Self {
        entries_per_constraint: 512,
    };
    /// For a backend that pays by the matrix entry.
    pub const ENTRIES: Self = Self {
        entries_per_constraint: 16,
    };
}

impl Default for CostModel {
    fn default() -> Self {
        Self::CONSTRAINTS
    }
}

/// Where a constraint came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Label {
    /// Nested stages are joined by `/`.
    pub stage: String,
    pub line: Option<u32>,
    /// The name of the assertion, if the constraint states one.
    pub guard: Option<String>,
}

impl Label {
    /// The stage in which the compiler asserts a policy's checks.
    pub const CHECK_STAGE: &str = "check";

    /// The policy's line, if the constraint asserts the check on it.
    pub fn failed_check(&self) -> Option<u32> {
        self.line.filter(|_| self.stage == Self::CHECK_STAGE)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A bundle's labels are another party's text.
        write!(f, "stage {}", self.stage.escape_debug())?;
        if let Some(line) = self.line {
            write!(f, ", policy line {line}")?;
        }
        match &self.guard {
            Some(guard) => write!(f, ": {}", guard.replace(char::is_control, " ")),
            None => Ok(()),
        }
    }
}

/// The labels of all constraints, as runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Labels {
    pub labels: Vec<Label>,
    /// Each run's end and its index in `labels`.
    pub runs: Vec<(u32, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("constraint {constraint} does not hold ({label})")]
pub struct Unsatisfied {
    pub constraint: usize,
    pub label: Label,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Circuit {
    r1cs: Arc<R1cs>,
    program: Program,
    interface: Interface,
    labels: Labels,
}

impl Circuit {
    pub fn new(
        r1cs: R1cs,
        program: Program,
        interface: Interface,
        labels: Labels,
    ) -> Result<Self, Error> {
        let values: u64 = interface.inputs.iter().map(|i| u64::from(i.count)).sum();
        if values > MAX_INPUT_VALUES || interface.layout().len() != r1cs.public_inputs() {
            return Err(Error::Malformed("its inputs do not match its wires"));
        }
        if !program.is_valid(&interface, r1cs.counts()) {
            return Err(Error::Malformed("its witness program is ill-typed"));
        }
        let known = |&(_, label): &(u32, u32)| (label as usize) < labels.labels.len();
        if labels.runs.last().map_or(0, |run| run.0 as usize) != r1cs.constraints()
            || !labels.runs.is_sorted_by_key(|run| run.0)
            || !labels.runs.iter().all(known)
        {
            return Err(Error::Malformed("its labels do not match its constraints"));
        }
        Ok(Self {
            r1cs: Arc::new(r1cs),
            program,
            interface,
            labels,
        })
    }

    pub fn r1cs(&self) -> &Arc<R1cs> {
        &self.r1cs
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// Runs of constraints with their labels, in order.
    pub fn labels(&self) -> impl Iterator<Item = (Range<usize>, &Label)> {
        self.labels.runs.iter().scan(0, |start, &(end, label)| {
            let rows = std::mem::replace(start, end as usize)..end as usize;
            Some((rows, &self.labels.labels[label as usize]))
        })
    }

    /// Fills every wire. It refuses no statement: that is for the constraints to do.
    pub fn solve(&self, inputs: &Inputs, oracle: &dyn Oracle) -> Result<Assignment, Error> {
        self.solve_with(inputs, oracle, &HintOverrides::new())
    }

    /// Fills every wire as a prover would who lies about these hints.
    pub fn solve_with(
        &self,
        inputs: &Inputs,
        oracle: &dyn Oracle,
        overrides: &HintOverrides,
    ) -> Result<Assignment, Error> {
        self.program.run(&self.interface, inputs, oracle, overrides)
    }

    /// Names the first constraint that an assignment of this circuit fails.
    pub fn check(&self, assignment: &Assignment) -> Result<(), Unsatisfied> {
        let Some(constraint) = self.r1cs.first_unsatisfied(assignment) else {
            return Ok(());
        };
        let run = self.labels().find(|(rows, _)| rows.contains(&constraint));
        let label = run.map(|(_, label)| label.clone()).unwrap_or_default();
        Err(Unsatisfied { constraint, label })
    }

    /// Covers constraints, witness program and interface. Labels are left out,
    /// so that moving a line of the policy changes nothing.
    pub fn digest(&self) -> Digest {
        let parts = (self.r1cs.digest(), &self.program, &self.interface);
        Digest::of(&encode(&parts))
    }

    /// A versioned encoding. It is not compressed, and compresses well.
    pub fn to_bytes(&self) -> Vec<u8> {
        let r1cs = StoredR1cs::new(&self.r1cs);
        encode(&(r1cs, &self.program, &self.interface, &self.labels))
    }

    /// Takes memory in proportion to the length of `bytes`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (r1cs, program, interface, labels): (StoredR1cs, _, _, _) = decode(bytes)?;
        Self::new(r1cs.into_r1cs()?, program, interface, labels)
    }
}
