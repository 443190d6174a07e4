//! Works back from the assertions and the cells to the lanes of each term that matter.

use rustc_hash::FxHashMap;
use zkmbc_ir::{Computation, Op, Term, mask};

use super::clauses::{Clauses, Literal};

#[derive(Clone, Copy, Default)]
pub(super) struct Use {
    /// A bit for each lane that is read.
    pub lanes: u64,
    /// Whether any lane is read twice.
    pub is_repeated: bool,
    /// The index of the last term at which it is read.
    pub until: usize,
}

pub(super) struct Demand {
    /// By term.
    pub uses: Vec<Use>,
    /// For each And, Or and Eq that is needed: see [`Clauses::conjunction`].
    pub conjunctions: FxHashMap<Term, (Vec<Literal>, bool)>,
    /// The forbidden lists of literals, each under the last term that it reads, with its assertion's number.
    pub clauses: FxHashMap<Term, Vec<(u32, Vec<Literal>)>>,
    /// The table entries that are asserted as they stand.
    pub entries: Vec<Term>,
}

pub(super) fn width(graph: &Computation, term: Term) -> u32 {
    graph.sort(term).width().unwrap_or(1)
}

impl Demand {
    pub fn new(graph: &Computation) -> Self {
        let mut demand = Self {
            uses: vec![Use::default(); graph.terms().len()],
            conjunctions: FxHashMap::default(),
            clauses: FxHashMap::default(),
            entries: Vec::new(),
        };
        let clauses = Clauses::new(graph);
        for (number, condition) in (0..).zip(graph.assertions().iter().map(|it| it.condition)) {
            if let Op::IsEntry(_) = graph.op(condition) {
                demand.entries.push(condition);
                demand.read_whole(graph, graph.operands(condition), usize::MAX);
                continue;
            }
            for clause in clauses.forbidden_by(condition) {
                let last = clause
                    .iter()
                    .flat_map(Literal::terms)
                    .max()
                    .unwrap_or(condition);
                demand.read_literals(&clause, last.index());
                demand
                    .clauses
                    .entry(last)
                    .or_default()
                    .push((number, clause));
            }
        }
        (graph.kept().iter()).for_each(|(_, terms)| demand.read_whole(graph, terms, usize::MAX));
        for term in graph.terms().rev() {
            if demand.uses[term.index()].lanes != 0 {
                demand.read_operands(graph, &clauses, term);
            }
        }
        demand
    }

    fn read(&mut self, term: Term, lanes: u64, at: usize) {
        let used = &mut self.uses[term.index()];
        used.is_repeated |= used.lanes & lanes != 0;
        used.lanes |= lanes;
        used.until = used.until.max(at);
    }

    fn read_whole(&mut self, graph: &Computation, terms: &[Term], at: usize) {
        terms
            .iter()
            .for_each(|it| self.read(*it, mask(width(graph, *it)), at));
    }

    fn read_literals(&mut self, literals: &[Literal], at: usize) {
        for literal in literals {
            literal
                .terms()
                .for_each(|it| self.read(it, 1 << literal.lane, at));
        }
    }

    fn read_operands(&mut self, graph: &Computation, clauses: &Clauses, term: Term) {
        let (operands, at) = (graph.operands(term), term.index());
        let lanes = self.uses[at].lanes;
        match *graph.op(term) {
            Op::And | Op::Or | Op::Eq => {
                let conjunction = clauses.conjunction(term);
                self.read_literals(&conjunction.0, at);
                self.conjunctions.insert(term, conjunction);
            }
            Op::Not | Op::Xor | Op::BvNot | Op::BvAnd | Op::BvOr | Op::BvXor | Op::BoolToBv => {
                operands.iter().for_each(|it| self.read(*it, lanes, at));
            }
            Op::Ite => {
                self.read(operands[0], 1, at);
                self.uses[operands[0].index()].is_repeated |= lanes.count_ones() > 1;
                operands[1..]
                    .iter()
                    .for_each(|it| self.read(*it, lanes, at));
                self.uses[operands[2].index()].is_repeated = true;
            }
            Op::BvAdd | Op::BvSub | Op::BvMul => {
                let below = u64::MAX >> lanes.leading_zeros();
                operands.iter().for_each(|it| self.read(*it, below, at));
            }
            Op::Extract { low, .. } | Op::Bit(low) => self.read(operands[0], lanes << low, at),
            Op::Concat => {
                let mut rest = lanes;
                for &part in operands.iter().rev() {
                    self.read(part, rest & mask(width(graph, part)), at);
                    rest = rest.unbounded_shr(width(graph, part));
                }
            }
            _ => self.read_whole(graph, operands, at),
        }
    }
}
