//! What compiling and proving will take.

use serde::Serialize;
use zkmbc_bundle::ProofSystem;
use zkmbc_lang::{Diagnostic, Policy, Sets, Severity};
use zkmbc_statement::CircuitId;

use super::machine::Machine;
use super::rates::{Names, Rates, Resources};
use super::reach::{MARGIN, Model};
use super::sketch::Sketcher;
use crate::tree_uses;

const LONG_SECONDS: f64 = 10.0;

/// It builds no circuit.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    pub backend: &'static str,
    /// As many as the memory has room for.
    pub threads: usize,
    pub compile: Resources,
    /// Of the longest record, under the cheapest cipher.
    pub proof: Resources,
    #[serde(skip)]
    finding: Option<Diagnostic>,
}

impl Estimate {
    pub fn of(policy: &Policy, sets: &Sets, system: ProofSystem, machine: Machine) -> Self {
        let rates = Rates::of(system);
        let is_on_bits = rates == Rates::QuickSilver;
        let mut names = Names::default();
        for set in tree_uses(policy).into_iter().map(|it| it.set) {
            match policy.sets[set].is_private() {
                true => names.private += sets.get(set).len(),
                false => names.public += sets.get(set).len(),
            }
        }
        let circuits = Sketcher { policy, is_on_bits }.circuits();
        let model = Model {
            system,
            policy,
            sets,
            rates,
            names,
        };
        let compile = |threads| rates.compile(&circuits, names, threads);
        let fits = |&threads: &usize| {
            let bytes = compile(threads).bytes as f64 * MARGIN;
            machine.free_bytes.is_none_or(|it| bytes <= it as f64)
        };
        let threads = (1..=machine.threads).rev().find(fits).unwrap_or(1);
        Self {
            backend: system.name(),
            threads,
            compile: compile(threads),
            proof: model.proof(&circuits),
            finding: model.finding(&circuits, machine),
        }
    }

    /// About how many constraints, or bits of witness, one circuit has.
    pub fn size_of(policy: &Policy, id: CircuitId, is_on_bits: bool) -> usize {
        Sketcher { policy, is_on_bits }.circuit(id).size()
    }

    /// Why compiling on this machine would fail.
    pub fn obstacle(&self) -> Option<&Diagnostic> {
        (self.finding.as_ref()).filter(|it| it.severity == Severity::Error)
    }

    /// That, or else what clients could hardly bear.
    pub fn warning(&self) -> Option<Diagnostic> {
        let mut warning = self.finding.clone()?;
        warning.severity = Severity::Warning;
        Some(warning)
    }

    /// Whether someone who waits for the compiler should be told beforehand.
    pub fn is_long(&self) -> bool {
        self.compile.seconds > LONG_SECONDS
    }
}
