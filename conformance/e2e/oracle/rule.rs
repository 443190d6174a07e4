//! A policy, said twice: to the compiler, and of what a server did.

use std::path::Path;

use zkmbc_driver::{Engine, EngineKind};
use zkmbc_lang::{Document, Policy, Sets};
use zkmbc_lists::ListOptions;
use zkmbc_statement::Edition;

/// `A` is what a server makes of one request.
pub struct Rule<A> {
    pub channel: &'static str,
    pub check: &'static str,
    /// Shares no code with the compiler, so that a mistake there cannot hide itself.
    pub obeys: fn(&A) -> bool,
}

pub struct Compiled<'a, A> {
    pub rule: &'a Rule<A>,
    policy: Policy,
    sets: Sets,
    constraints: Engine,
}

impl<A> Rule<A> {
    pub fn compile(&self, edition: Edition) -> Compiled<'_, A> {
        let Self { channel, check, .. } = self;
        let text = format!(
            "policy oracle {{ scope any channel {{ cipher chacha20 {channel} }} check {check} }}"
        );
        let document = Document::parse("oracle.zkmb", &text).unwrap();
        let policy = document.policies[0].in_edition(edition).unwrap();
        let sets = policy
            .load_sets(Path::new("."), &ListOptions::default())
            .unwrap();
        Compiled {
            rule: self,
            constraints: Engine::new(EngineKind::R1cs, &policy, &sets).unwrap(),
            policy,
            sets,
        }
    }
}

impl<A> Compiled<'_, A> {
    /// The reference evaluator goes first, since it is far quicker than the constraints.
    pub fn allows(&self, records: &[Vec<u8>]) -> bool {
        if !self.reference_allows(records) {
            return false;
        }
        let verdict = self.constraints.verdict(records).unwrap();
        assert!(
            verdict.allowed(),
            "under `{}` only the reference allows {}: {verdict:?}",
            self.rule.check,
            shown(records)
        );
        true
    }

    pub fn reference_allows(&self, records: &[Vec<u8>]) -> bool {
        zkmbc_lang::evaluate(&self.policy, &self.sets, records).allowed()
    }
}

pub fn shown(records: &[Vec<u8>]) -> String {
    let quoted = |record: &Vec<u8>| format!("\"{}\"", record.escape_ascii());
    Vec::from_iter(records.iter().map(quoted)).join(", ")
}

/// Whether `name` is `domain` or below it. A dot within a label must be written in another way.
pub fn is_within(name: &str, domain: &str) -> bool {
    name == domain || name.ends_with(&format!(".{domain}"))
}
