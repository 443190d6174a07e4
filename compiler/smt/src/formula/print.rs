//! Queries as SMT-LIB 2 text, and the values in a solver's answer.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use num_bigint::BigUint;

use zkmbc_r1cs::Scalar;

use super::linear::Atom;
use super::{Bit, Formula, Linear, NodeId, Word, element_of};

/// How Z3 goes about a query. It changes the time, and never the answer.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Strategy {
    #[default]
    Standard,
    /// Straight to the SAT solver: three times as fast on long chains of boolean state.
    Bits,
    /// The core solver, which follows an equality of words through a chain of choices at once.
    Words,
    /// Some wide sums are trivial once equal terms are merged, which only the core solver does.
    Sums,
}

const BITS: &str = "(check-sat-using (then simplify bit-blast sat))";

impl Strategy {
    /// Commands to try in turn, each with the most seconds that it is worth.
    fn attempts(self) -> &'static [(&'static str, u64)] {
        match self {
            Self::Standard => &[("(check-sat)", u64::MAX)],
            Self::Bits => &[(BITS, u64::MAX)],
            Self::Words => &[("(check-sat-using smt)", u64::MAX)],
            // Z3's own timers are quickest, but may cut off the right tactic or end in `unknown`.
            Self::Sums => &[
                (
                    "(check-sat-using (or-else (try-for qfbv 500) (try-for smt 1500) (then simplify bit-blast sat)))",
                    30,
                ),
                ("(check-sat-using qfbv)", 15),
                ("(check-sat-using smt)", 15),
                (BITS, u64::MAX),
            ],
        }
    }
}

/// A script that ends by asking whether it is satisfiable. It declares `w0`, `w1`, … for the words to be read back.
pub(crate) struct Query {
    pub script: String,
    pub observed: usize,
    strategy: Strategy,
}

/// The values of a query's observed words, in order.
pub(crate) type Model = Vec<BigUint>;

/// Reads the values of linear forms from a model.
pub(crate) struct Reader {
    forms: Vec<Linear>,
    places: BTreeMap<NodeId, usize>,
}

impl Reader {
    pub fn values(&self, model: &Model) -> Vec<Scalar> {
        let atom = |atom: &Atom| match *atom {
            Atom::Bit(bit) => Scalar::from(u64::from(
                model[self.places[&bit.node]].bit(bit.index.into()),
            )),
            Atom::Element(node) => element_of(&model[self.places[&node]].clone().into()),
        };
        let value = |form: &Linear| {
            form.terms
                .iter()
                .fold(form.offset, |sum, (a, factor)| sum + atom(a) * factor)
        };
        self.forms.iter().map(value).collect()
    }
}

impl Formula {
    /// The words that a query must observe for these forms to be read.
    pub fn reader(&self, forms: Vec<Linear>) -> (Vec<Word>, Reader) {
        let atoms = forms.iter().flat_map(|form| form.terms.keys());
        let nodes: BTreeSet<_> = atoms.map(|atom| atom.word().0[0].node).collect();
        let words = nodes
            .iter()
            .map(|&node| Word::of(node, self.width(node).max(1)))
            .collect();
        (
            words,
            Reader {
                forms,
                places: nodes.into_iter().zip(0..).collect(),
            },
        )
    }

    /// Asks whether all of `assertions` can hold. With `exact`, only among the special cases
    /// in which nothing is approximated, so that a model is a real one.
    pub fn query(&mut self, assertions: &[Bit], observed: &[Word], exact: bool) -> Query {
        let words: Vec<_> = observed
            .iter()
            .map(|word| self.word_node(&word.0))
            .collect();
        let mut conjuncts: Vec<_> = assertions
            .iter()
            .map(|&bit| self.boolean_node(bit))
            .collect();
        let mut reached = BTreeSet::new();
        let mut pending = [&conjuncts[..], &words].concat();
        while let Some(node) = pending.pop() {
            if !reached.insert(node) {
                continue;
            }
            pending.extend(&self.nodes[node as usize].arguments);
            let mut facts = self.facts.get(&node).cloned().unwrap_or_default();
            facts.extend(self.exact_cases.get(&node).filter(|_| exact));
            for fact in facts {
                let fact = self.boolean_node(fact);
                conjuncts.push(fact);
                pending.push(fact);
            }
        }

        let (mut script, mut bindings) = ("(set-logic QF_BV)\n".to_owned(), String::new());
        let mut open = 0;
        for &id in &reached {
            let node = &self.nodes[id as usize];
            if node.head.is_empty() {
                let _ = writeln!(script, "(declare-const n{id} {})", self.sort(id));
            } else if !node.arguments.is_empty() {
                let _ = writeln!(
                    bindings,
                    "(let ((n{id} ({}{})))",
                    node.head,
                    self.names(&node.arguments)
                );
                open += 1;
            }
        }
        let mut body = format!("(and true{}", self.names(&conjuncts));
        for (index, &word) in words.iter().enumerate() {
            let _ = writeln!(script, "(declare-const w{index} {})", self.sort(word));
            let _ = write!(body, "\n (= w{index}{})", self.names(&[word]));
        }
        let _ = writeln!(
            script,
            "(assert\n{bindings}{body}){})\n{}",
            ")".repeat(open),
            self.strategy.attempts()[0].0
        );
        Query {
            script,
            observed: words.len(),
            strategy: self.strategy,
        }
    }

    fn sort(&self, node: NodeId) -> String {
        match self.width(node) {
            0 => "Bool".to_owned(),
            width => format!("(_ BitVec {width})"),
        }
    }

    fn names(&self, nodes: &[NodeId]) -> String {
        let name = |&id: &NodeId| match &self.nodes[id as usize] {
            literal if !literal.head.is_empty() && literal.arguments.is_empty() => {
                format!(" {}", literal.head)
            }
            _ => format!(" n{id}"),
        };
        nodes.iter().map(name).collect()
    }
}

impl Query {
    /// The script with each command of its strategy, and the most seconds that it is worth.
    pub fn attempts(&self) -> impl Iterator<Item = (String, u64)> {
        let attempts = self.strategy.attempts();
        let script = |command| self.script.replace(attempts[0].0, command) + &self.model_request();
        attempts
            .iter()
            .map(move |&(command, seconds)| (script(command), seconds))
    }

    /// The command that asks for the observed words.
    pub fn model_request(&self) -> String {
        match (0..self.observed)
            .map(|index| format!(" w{index}"))
            .collect::<String>()
        {
            names if names.is_empty() => names,
            names => format!("(get-value ({names}))\n"),
        }
    }

    /// Reads the answer to [`Self::model_request`].
    pub fn read_model(&self, answer: &str) -> Option<Model> {
        let tokens = answer.split(|c: char| c.is_whitespace() || c == ')');
        let values = tokens.filter_map(|token| match token.split_at_checked(2)? {
            ("#b", digits) => BigUint::parse_bytes(digits.as_bytes(), 2),
            ("#x", digits) => BigUint::parse_bytes(digits.as_bytes(), 16),
            _ => None,
        });
        Some(values.collect::<Model>()).filter(|values| values.len() == self.observed)
    }
}
