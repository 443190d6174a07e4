//! What a bundle says about the parts that it is made of. Nothing here needs the solver.

use std::collections::BTreeSet;
use std::fmt::Write;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use zkmbc_ir::{Computation, Target};
use zkmbc_lower::Rule;
use zkmbc_r1cs::Digest;
use zkmbc_statement::input;

use crate::cache::Cache;
use crate::coverage::Guard;
use crate::gadgets::{Flight, Lookup};
use crate::{Error, Solver, Suite};

const PROVED: &str = "proved";

/// The stage that selects the obligations which every circuit needs.
pub(crate) const EVERY_CIRCUIT: &str = "inputs";

/// What some circuits are made of.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub(crate) rules: BTreeSet<Rule>,
    pub(crate) rewrites: BTreeSet<&'static str>,
    pub(crate) flights: BTreeSet<Flight>,
    pub(crate) salted_lookups: BTreeSet<Lookup>,
    pub(crate) on_field: Contents,
    pub(crate) on_bits: Contents,
}

/// What the circuits of one target have.
#[derive(Clone, Debug, Default)]
pub(crate) struct Contents {
    /// The name of a cell counts as a stage.
    pub stages: BTreeSet<String>,
    pub record_sizes: BTreeSet<usize>,
    pub guards: BTreeSet<Guard>,
}

impl Contents {
    /// `buffer` is the input that is as long as the record.
    fn add(&mut self, computation: &Computation, buffer: &str) {
        let mut paths: Vec<&str> = computation
            .terms()
            .map(|term| computation.origin(term))
            .chain(computation.assertions().iter().map(|it| &it.origin))
            .map(|origin| &*origin.stage)
            .collect();
        paths.dedup();
        let paths = BTreeSet::from_iter(paths);
        let inputs = &computation.interface().inputs;
        let held = computation
            .held()
            .iter()
            .map(|&it| &*inputs[it as usize].name);
        let cells = held.chain(computation.kept().iter().map(|(name, _)| &**name));
        let stages = paths.iter().flat_map(|path| path.split('/'));
        self.stages.extend(stages.chain(cells).map(str::to_owned));
        let buffers = inputs.iter().filter(|declared| declared.name == buffer);
        self.record_sizes
            .extend(buffers.map(|buffer| buffer.count as usize));
        self.guards
            .extend(computation.assertions().iter().map(Guard::of));
    }

    fn merge(&mut self, other: Self) {
        self.stages.extend(other.stages);
        self.record_sizes.extend(other.record_sizes);
        self.guards.extend(other.guards);
    }
}

impl Usage {
    /// Adds a computation for R1CS, with the rules that lowered it.
    pub fn add(&mut self, computation: &Computation, rules: &BTreeSet<Rule>) {
        assert_eq!(computation.target(), Target::Field);
        self.rules.extend(rules.iter().cloned());
        self.rewrites.extend(computation.rewrites_used());
        self.flights.extend(Flight::of(computation));
        self.on_field.add(computation, input::PLAINTEXT);
    }

    /// Adds a computation on bits, with all the rules on bits.
    pub fn add_on_bits(&mut self, computation: &Computation) {
        assert_eq!(computation.target(), Target::Bits);
        self.rewrites.extend(computation.rewrites_used());
        self.salted_lookups.extend(Lookup::all_of(computation));
        self.on_bits.add(computation, input::CIPHERTEXT);
        self.on_bits.stages.insert(EVERY_CIRCUIT.to_owned());
    }

    /// What either of them uses.
    pub fn merged(mut self, other: Self) -> Self {
        self.rules.extend(other.rules);
        self.rewrites.extend(other.rewrites);
        self.flights.extend(other.flights);
        self.salted_lookups.extend(other.salted_lookups);
        self.on_field.merge(other.on_field);
        self.on_bits.merge(other.on_bits);
        self
    }

    pub(crate) fn on(&self, target: Target) -> &Contents {
        match target {
            Target::Field => &self.on_field,
            Target::Bits => &self.on_bits,
        }
    }
}

/// A rule, rewrite or gadget that a circuit uses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Evidence {
    pub name: String,
    /// Covers what the real code emits for the obligation, and the specification.
    pub digest: [u8; 32],
}

/// Lists what these circuits use. Fails if that is a rule, a rewrite or a guard with no obligation.
pub fn evidence(usage: &Usage) -> Result<Vec<Evidence>, Error> {
    let parts = Suite::of(usage)?.0;
    let entries = parts.par_iter().map(|part| Evidence {
        name: part.name.clone(),
        digest: part.digest().0,
    });
    Ok(entries.collect())
}

/// The solver that proved every obligation of this entry on this machine, if one has.
pub fn proved_by(digest: &[u8; 32]) -> Option<String> {
    recorded(&Cache::from_environment(), Digest(*digest))
}

pub(crate) fn recorded(cache: &Cache, digest: Digest) -> Option<String> {
    let is_version = |text: &String| text.starts_with("Z3 ") && !text.contains(char::is_control);
    cache.get(PROVED, digest).filter(is_version)
}

pub(crate) fn record(solver: &Solver, digest: Digest, proved: bool) {
    match proved {
        true => solver.cache.put(PROVED, digest, solver.version()),
        false => solver.cache.remove(PROVED, digest),
    }
}

/// Covers every term, asserted or not, and `context`.
pub(crate) fn digest_of(computation: &Computation, context: &str) -> Digest {
    let assertions: Vec<_> = computation
        .assertions()
        .iter()
        .map(|assertion| assertion.condition)
        .collect();
    let mut text = format!("{context}\n{:?}\n{assertions:?}\n", computation.interface());
    // Spelling each operator only once makes this several times faster.
    let (mut numbers, mut graph) = (FxHashMap::default(), Vec::new());
    for term in computation.terms() {
        let (next, operands) = (numbers.len(), computation.operands(term));
        let op = *numbers
            .entry(computation.op(term))
            .or_insert_with_key(|op| {
                let _ = writeln!(text, "{op:?}");
                next
            });
        let fields = [op, operands.len()]
            .into_iter()
            .chain(operands.iter().map(|operand| operand.index()));
        graph.extend(fields.flat_map(|field| (field as u32).to_le_bytes()));
    }
    Digest::of(&[Digest::of(text.as_bytes()).0, Digest::of(&graph).0].concat())
}
