//! Makes terms: checks their sorts, rewrites them, and shares equal ones.

mod aggregates;
mod operators;

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use zkmbc_r1cs::{InputDeclaration, InputKind};

use crate::computation::Node;
use crate::rewrite::{self, Candidate, Replacement};
use crate::{Assertion, Computation, Error, Op, Origin, Sort, Target, Term, Value};

/// Methods take `&self`, so that calls nest. Operands of the wrong sort are a
/// mistake in the calling code, and panic; only [`Builder::apply`] returns an error.
#[derive(Default)]
pub struct Builder(RefCell<State>);

#[derive(Default)]
struct State {
    graph: Computation,
    shared: FxHashMap<(Op, Vec<Term>), Term>,
    hint_counts: FxHashMap<String, u32>,
    asserted: FxHashSet<Term>,
    lookups: u32,
    origin: Origin,
    verbatim: bool,
}

impl State {
    fn push(&mut self, op: Op, operands: &[Term], sort: Sort) -> Term {
        self.graph.nodes.push(Node {
            op,
            operands: operands.into(),
            sort,
            origin: self.origin.clone(),
        });
        Term(self.graph.nodes.len() as u32 - 1)
    }

    fn apply(&mut self, op: Op, mut operands: Vec<Term>) -> Result<Term, Error> {
        let sorts: Vec<_> = operands.iter().map(|&t| self.graph.sort(t)).collect();
        let sort = op.sort(&sorts).ok_or_else(|| Error::Sorts {
            op: crate::text::operator_name(&op),
            sorts: sorts
                .iter()
                .map(|s| s.to_string())
                .collect::<Vec<_>>()
                .join(", "),
        })?;
        if !self.verbatim {
            if op.is_commutative() {
                operands.sort_unstable();
            }
            let candidate = Candidate {
                graph: &self.graph,
                op: &op,
                operands: &operands,
                sort: &sort,
            };
            if let Some((name, replacement)) = rewrite::first_match(&candidate) {
                self.graph.rewrites.insert(name);
                return match replacement {
                    Replacement::Term(term) => Ok(term),
                    Replacement::Constant(value) => self.apply(Op::Constant(value), Vec::new()),
                    Replacement::Apply(op, operands) => self.apply(op, operands),
                };
            }
        }
        let key = (op, operands);
        if let Some(&term) = self.shared.get(&key) {
            return Ok(term);
        }
        let term = self.push(key.0.clone(), &key.1, sort);
        self.shared.insert(key, term);
        Ok(term)
    }
}

impl Builder {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn for_target(target: Target) -> Self {
        let builder = Self::new();
        builder.0.borrow_mut().graph.target = target;
        builder
    }

    pub fn target(&self) -> Target {
        self.0.borrow().graph.target
    }

    pub fn finish(self) -> Computation {
        self.0.into_inner().graph
    }

    /// Makes any term but an input.
    pub fn apply(&self, op: Op, operands: &[Term]) -> Result<Term, Error> {
        self.0.borrow_mut().apply(op, operands.to_vec())
    }

    #[track_caller]
    fn make(&self, op: Op, operands: &[Term]) -> Term {
        match self.apply(op, operands) {
            Ok(term) => term,
            Err(error) => panic!("{error}"),
        }
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.0.borrow().graph.sort(term).clone()
    }

    /// The width of a bit-vector.
    #[track_caller]
    pub fn width(&self, term: Term) -> u32 {
        self.sort(term).width().expect("a bit-vector")
    }

    /// The term's value, if it has folded to a constant.
    pub fn constant(&self, term: Term) -> Option<Value> {
        self.0.borrow().graph.constant(term).cloned()
    }

    /// `count` values of a scalar sort that the verifier supplies.
    pub fn public(&self, name: &str, sort: Sort, count: usize) -> Vec<Term> {
        self.input(name, sort, count, true)
    }

    /// `count` values of a scalar sort that the prover supplies.
    pub fn private(&self, name: &str, sort: Sort, count: usize) -> Vec<Term> {
        self.input(name, sort, count, false)
    }

    /// `count` secret values that an earlier proof [kept](Self::keep) under this name.
    pub fn held(&self, name: &str, sort: Sort, count: usize) -> Vec<Term> {
        assert_eq!(self.target(), Target::Bits, "cell `{name}`");
        let terms = self.private(name, sort, count);
        let graph = &mut self.0.borrow_mut().graph;
        graph.held.push(graph.interface.inputs.len() as u32 - 1);
        terms
    }

    /// Leaves these values for later proofs. The verifier does not learn them.
    pub fn keep(&self, name: &str, terms: &[Term]) {
        assert_eq!(self.target(), Target::Bits, "cell `{name}`");
        (self.0.borrow_mut().graph.kept).push((name.to_owned(), terms.to_vec()));
    }

    fn input(&self, name: &str, sort: Sort, count: usize, public: bool) -> Vec<Term> {
        assert!(sort.is_scalar(), "input `{name}` is not of a scalar sort");
        let mut state = self.0.borrow_mut();
        let inputs = &mut state.graph.interface.inputs;
        assert!(inputs.iter().all(|i| i.name != name), "two inputs `{name}`");
        let (input, count) = (inputs.len() as u32, count as u32);
        let width = sort.width().unwrap_or(1) as u8;
        inputs.push(InputDeclaration {
            name: name.to_owned(),
            kind: match sort {
                Sort::Field => InputKind::Field,
                _ => InputKind::Word { width },
            },
            count,
            public,
        });
        let term = |index| state.push(Op::Input { input, index }, &[], sort.clone());
        (0..count).map(term).collect()
    }

    /// A value that the prover chooses freely; an honest one computes `value`.
    /// Hints of one name are numbered from 0 as they are made.
    #[track_caller]
    pub fn hint(&self, name: &str, value: Term) -> Term {
        let index = {
            let mut state = self.0.borrow_mut();
            let count = state.hint_counts.entry(name.to_owned()).or_default();
            std::mem::replace(count, *count + 1)
        };
        let name = name.into();
        self.make(Op::Hint { name, index }, &[value])
    }

    /// Values of the query's sort that the prover chooses freely; an honest one asks its oracle.
    #[track_caller]
    pub fn lookup(&self, set: usize, query: &[Term], answers: usize) -> Vec<Term> {
        let serial = self.0.borrow().lookups;
        self.0.borrow_mut().lookups += 1;
        let (set, answers) = (set as u32, answers as u32);
        let lookup = self.make(
            Op::Lookup {
                set,
                answers,
                serial,
            },
            query,
        );
        let answer = |index| self.make(Op::Answer(index), &[lookup]);
        (0..answers).map(answer).collect()
    }

    /// Requires `condition`. `guard` names it when it fails. Asserting it again adds nothing.
    #[track_caller]
    pub fn assert(&self, guard: &str, condition: Term) {
        assert_eq!(self.sort(condition), Sort::Bool, "assertion `{guard}`");
        let trivial = self.constant(condition) == Some(Value::Bool(true));
        let mut state = self.0.borrow_mut();
        if !trivial && state.asserted.insert(condition) {
            let assertion = Assertion {
                guard: guard.to_owned(),
                condition,
                origin: state.origin.clone(),
            };
            state.graph.assertions.push(assertion);
        }
    }

    #[track_caller]
    pub fn assert_eq(&self, guard: &str, a: Term, b: Term) {
        self.assert(guard, self.eq(a, b));
    }

    /// Attributes what `build` makes to a stage within the current one.
    pub fn stage<T>(&self, name: &str, build: impl FnOnce() -> T) -> T {
        let mut origin = self.0.borrow().origin.clone();
        origin.stage = match &*origin.stage {
            "" => Arc::from(name),
            outer => format!("{outer}/{name}").into(),
        };
        self.with_origin(origin, build)
    }

    /// Attributes what `build` makes to a line of the policy.
    pub fn line<T>(&self, line: u32, build: impl FnOnce() -> T) -> T {
        let mut origin = self.0.borrow().origin.clone();
        origin.line = Some(line);
        self.with_origin(origin, build)
    }

    fn with_origin<T>(&self, origin: Origin, build: impl FnOnce() -> T) -> T {
        let outer = std::mem::replace(&mut self.0.borrow_mut().origin, origin);
        let result = build();
        self.0.borrow_mut().origin = outer;
        result
    }

    /// Runs `build` with rewriting off, so that a rewrite can be compared with what it replaces.
    pub fn verbatim<T>(&self, build: impl FnOnce() -> T) -> T {
        let outer = std::mem::replace(&mut self.0.borrow_mut().verbatim, true);
        let result = build();
        self.0.borrow_mut().verbatim = outer;
        result
    }
}
