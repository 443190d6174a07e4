//! Reads conditions as conjunctions of bits, and assertions as conjunctions that must not hold.
//!
//! A term that only one other reads is opened up, so that it needs no bit of witness of its own.

use zkmbc_bits::DEGREE;
use zkmbc_ir::{Computation, Op, Term};

/// That one lane of a term, or its xor with the same lane of another, has a value.
#[derive(Clone, Copy)]
pub(super) struct Literal {
    pub term: Term,
    pub other: Option<Term>,
    pub lane: u32,
    pub value: bool,
}

impl Literal {
    pub fn terms(&self) -> impl Iterator<Item = Term> + use<> {
        [self.term].into_iter().chain(self.other)
    }
}

pub(super) struct Clauses<'a> {
    graph: &'a Computation,
    /// By term: whether several others read it.
    is_shared: Vec<bool>,
}

/// A condition without the negations around it.
#[derive(Clone, Copy)]
struct Condition {
    term: Term,
    value: bool,
    is_shared: bool,
}

impl<'a> Clauses<'a> {
    pub fn new(graph: &'a Computation) -> Self {
        let conditions = graph.assertions().iter().map(|it| it.condition);
        let roots = conditions.chain(graph.kept().iter().flat_map(|it| it.1.iter().copied()));
        let reached = graph.reachable(roots.clone(), true);
        let terms = graph.terms().filter(|it| reached[it.index()]);
        let mut readers = vec![0u32; reached.len()];
        for term in terms
            .flat_map(|it| graph.operands(it))
            .copied()
            .chain(roots)
        {
            readers[term.index()] += 1;
        }
        let is_shared = readers.into_iter().map(|it| it > 1).collect();
        Self { graph, is_shared }
    }

    fn condition(&self, term: Term, value: bool) -> Condition {
        let mut condition = match self.graph.op(term) {
            Op::Not => self.condition(self.graph.operands(term)[0], !value),
            _ => Condition {
                term,
                value,
                is_shared: false,
            },
        };
        condition.is_shared |= self.is_shared[term.index()];
        condition
    }

    fn is_conjunction(&self, it: Condition) -> bool {
        matches!(
            (self.graph.op(it.term), it.value),
            (Op::And | Op::Eq, true) | (Op::Or, false)
        )
    }

    /// Literals that all hold exactly if `term`, an And, Or or Eq, has the value that is given too.
    pub fn conjunction(&self, term: Term) -> (Vec<Literal>, bool) {
        let (value, mut literals) = (*self.graph.op(term) != Op::Or, Vec::new());
        self.open(
            Condition {
                term,
                value,
                is_shared: false,
            },
            &mut literals,
        );
        (literals, value)
    }

    /// Adds literals that all hold exactly if the condition does.
    fn open(&self, condition: Condition, literals: &mut Vec<Literal>) {
        // Chains of conditions are as long as a record, so this does not recurse.
        let mut stack = vec![condition];
        while let Some(it @ Condition { term, value, .. }) = stack.pop() {
            match (self.graph.op(term), self.graph.operands(term)) {
                _ if it.is_shared || !self.is_conjunction(it) => {
                    literals.push(Literal {
                        term,
                        other: None,
                        lane: 0,
                        value,
                    });
                }
                (Op::Eq, &[term, other]) => {
                    let (other, lanes) =
                        (Some(other), 0..self.graph.sort(term).width().unwrap_or(1));
                    literals.extend(lanes.map(|lane| Literal {
                        term,
                        other,
                        lane,
                        value: false,
                    }));
                }
                (_, parts) => stack.extend(parts.iter().rev().map(|it| self.condition(*it, value))),
            }
        }
    }

    /// Lists of literals. An assertion holds exactly if no list holds whole.
    pub fn forbidden_by(&self, assertion: Term) -> Vec<Vec<Literal>> {
        let mut clauses = Vec::new();
        // If all the premises hold, the condition must.
        let mut stack = vec![(Vec::new(), self.condition(assertion, true))];
        while let Some((mut premises, it)) = stack.pop() {
            let (parts, value) = (self.graph.operands(it.term), it.value);
            let denied = |it: Condition| Condition {
                value: !it.value,
                ..it
            };
            // Each clause would repeat the witness for the product of more premises.
            let splits = |it: Condition, premises: &[Literal]| {
                self.is_conjunction(it) && !it.is_shared && premises.len() < DEGREE
            };
            match self.graph.op(it.term) {
                Op::Eq if splits(it, &premises) => {
                    for lane in self.conjunction(it.term).0 {
                        clauses.push(
                            [
                                &premises[..],
                                &[Literal {
                                    value: true,
                                    ..lane
                                }],
                            ]
                            .concat(),
                        );
                    }
                }
                _ if splits(it, &premises) => {
                    let parts = parts.iter().map(|part| self.condition(*part, value));
                    stack.extend(parts.rev().map(|part| (premises.clone(), part)));
                }
                Op::And | Op::Or
                    if !it.is_shared && !self.is_conjunction(it) && !parts.is_empty() =>
                {
                    // One part must hold if all the others fail.
                    let mut parts =
                        Vec::from_iter(parts.iter().map(|it| self.condition(*it, value)));
                    let last = parts.iter().position(|it| splits(*it, &[])).unwrap_or(0);
                    let last = parts.remove(last);
                    parts
                        .into_iter()
                        .for_each(|it| self.open(denied(it), &mut premises));
                    stack.push((premises, last));
                }
                _ => {
                    self.open(denied(it), &mut premises);
                    clauses.push(premises);
                }
            }
        }
        clauses
    }
}
