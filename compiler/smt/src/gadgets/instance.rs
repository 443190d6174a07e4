//! A whole circuit beside its specification.
//!
//! A circuit declares its own inputs, so it is built apart and then copied, term by term, into
//! the specification's builder. There the specification can read its inputs, or stand in for them.

use std::collections::BTreeMap;

use zkmbc_ir::{Builder, Computation, Op, Term};

pub(crate) struct Instance<'a> {
    b: &'a Builder,
    circuit: Computation,
    inputs: BTreeMap<String, Vec<Term>>,
}

impl<'a> Instance<'a> {
    /// Runs `build`, and declares its inputs in `b`. The terms in its result are not yet `b`'s.
    pub fn new<T>(b: &'a Builder, build: impl FnOnce(&Builder) -> T) -> (Self, T) {
        let own = Builder::new();
        let result = build(&own);
        let (circuit, mut inputs) = (own.finish(), BTreeMap::new());
        for term in circuit.terms() {
            if let Op::Input { input, index: 0 } = *circuit.op(term) {
                let declared = &circuit.interface().inputs[input as usize];
                let terms = b.private(
                    &declared.name,
                    circuit.sort(term).clone(),
                    declared.count as usize,
                );
                inputs.insert(declared.name.clone(), terms);
            }
        }
        (Self { b, circuit, inputs }, result)
    }

    pub fn all(&self, input: &str) -> Vec<Term> {
        self.inputs[input].clone()
    }

    pub fn one(&self, input: &str) -> Term {
        self.inputs[input][0]
    }

    /// What the circuit's lookups answer. These terms are not yet `b`'s.
    pub fn answers(&self) -> Vec<Term> {
        let is_answer = |term: &Term| matches!(self.circuit.op(*term), Op::Answer(_));
        self.circuit.terms().filter(is_answer).collect()
    }

    /// Gives the circuit these values in place of an input.
    pub fn supply(&mut self, input: &str, values: Vec<Term>) {
        assert_eq!(values.len(), self.inputs[input].len());
        self.inputs.insert(input.to_owned(), values);
    }

    /// Makes the circuit's assertions, and gives the copy of each of its terms, by index.
    pub fn run(self) -> Vec<Term> {
        self.run_asserting(|_| true)
    }

    /// Like [`Self::run`], with only the assertions of some stages.
    pub fn run_asserting(self, is_wanted: impl Fn(&str) -> bool) -> Vec<Term> {
        let copies = self.copies();
        let assertions = self.circuit.assertions().iter();
        for assertion in assertions.filter(|it| is_wanted(&it.origin.stage)) {
            self.b.stage(&assertion.origin.stage, || {
                (self.b).assert(&assertion.guard, copies[assertion.condition.index()])
            });
        }
        copies
    }

    /// Like [`Self::run`], but asserts nothing, and also gives whether the circuit is satisfied.
    pub fn observe(self) -> (Vec<Term>, Term) {
        let (copies, assertions) = (self.copies(), self.circuit.assertions().iter());
        let conditions = Vec::from_iter(assertions.map(|it| copies[it.condition.index()]));
        (copies, self.b.all(&conditions))
    }

    fn copies(&self) -> Vec<Term> {
        let Self { b, circuit, inputs } = self;
        let mut copies: Vec<Term> = Vec::with_capacity(circuit.terms().len());
        let terms: Vec<_> = circuit.terms().collect();
        let stage = |term: Term| &circuit.origin(term).stage;
        for run in terms.chunk_by(|&x, &y| stage(x) == stage(y)) {
            b.stage(stage(run[0]), || {
                for &term in run {
                    let operands: Vec<_> = circuit
                        .operands(term)
                        .iter()
                        .map(|t| copies[t.index()])
                        .collect();
                    copies.push(match *circuit.op(term) {
                        Op::Input { input, index } => {
                            inputs[&circuit.interface().inputs[input as usize].name][index as usize]
                        }
                        ref op => b
                            .apply(op.clone(), &operands)
                            .expect("the sorts are those of the original"),
                    });
                }
            });
        }
        copies
    }
}
