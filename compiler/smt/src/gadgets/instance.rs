//! A whole circuit beside its specification.
//!
//! A circuit declares its own inputs, so it is built apart and then copied, term by term, into
//! the specification's builder. There the specification can read its inputs, or stand in for them.

use std::collections::{BTreeMap, BTreeSet};

use zkmbc_ir::{Builder, Computation, Op, Term};

/// A set's public table, with one entry.
#[derive(Clone)]
pub(crate) struct Entry {
    pub set: usize,
    pub index: Term,
    pub bytes: Vec<Term>,
}

impl Entry {
    /// What [`Op::IsEntry`] means in that table.
    pub fn is(&self, b: &Builder, set: u32, operands: &[Term]) -> Term {
        let (high, low) = self.bytes.split_at(8);
        let own = [self.index, b.concat(high), b.concat(low)];
        b.and(
            b.bool(set as usize == self.set),
            super::same(b, operands, &own),
        )
    }
}

pub(crate) struct Instance<'a> {
    b: &'a Builder,
    circuit: Computation,
    inputs: BTreeMap<String, Vec<Term>>,
    set: Option<(Vec<Term>, Entry)>,
}

impl<'a> Instance<'a> {
    /// Runs `build`, and declares its inputs in `b`. The terms in its result are not yet `b`'s.
    pub fn new<T>(b: &'a Builder, build: impl FnOnce(&Builder) -> T) -> (Self, T) {
        let own = Builder::for_target(b.target());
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
        let set = None;
        (
            Self {
                b,
                circuit,
                inputs,
                set,
            },
            result,
        )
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

    /// On bits, gives the circuit this answer to its lookup, and this table.
    pub fn supply_set(&mut self, answer: Vec<Term>, entry: Entry) {
        assert_eq!(answer.len(), self.answers().len());
        self.set = Some((answer, entry));
    }

    /// Whether exactly these inputs are public, and exactly these are cells of earlier proofs.
    pub fn has_interface(&self, public: &[&str], held: &[&str]) -> Term {
        let inputs = &self.circuit.interface().inputs;
        let shown = inputs.iter().filter(|it| it.public).map(|it| &*it.name);
        let cells = self
            .circuit
            .held()
            .iter()
            .map(|&it| &*inputs[it as usize].name);
        self.b.bool(
            BTreeSet::from_iter(shown) == public.iter().copied().collect()
                && BTreeSet::from_iter(cells) == held.iter().copied().collect(),
        )
    }

    /// The one cell that the circuit keeps, if it has this name. These terms are not yet `b`'s.
    pub fn kept(&self, cell: &str) -> Vec<Term> {
        self.kept_all(&[cell])
    }

    /// Likewise, of several cells, one after the other.
    pub fn kept_all(&self, cells: &[&str]) -> Vec<Term> {
        let (names, terms): (Vec<_>, Vec<_>) = self.circuit.kept().iter().cloned().unzip();
        assert_eq!(
            names, cells,
            "the circuit must keep these cells, and no other"
        );
        terms.concat()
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
        let Self {
            b,
            circuit,
            inputs,
            set,
        } = self;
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
                    copies.push(match (circuit.op(term), set) {
                        (&Op::Input { input, index }, _) => {
                            inputs[&circuit.interface().inputs[input as usize].name][index as usize]
                        }
                        (Op::Lookup { .. }, Some((answer, _))) => b.tuple(answer),
                        (&Op::Answer(index), Some((answer, _))) => answer[index as usize],
                        (&Op::IsEntry(set), Some((_, entry))) => entry.is(b, set, &operands),
                        (op, _) => b
                            .apply(op.clone(), &operands)
                            .expect("the sorts are those of the original"),
                    });
                }
            });
        }
        copies
    }
}
