//! Lowers IR to a program of xors and ANDs.
//!
//! `demand` finds the lanes that matter and `clauses` what to forbid. `logic` makes the gates,
//! `emitter` joins them into steps on words, and `slots` lays out their memory. The prover chooses
//! only inputs and answers: every other bit of witness comes with the claim that fixes it.

mod bit;
mod clauses;
mod demand;
mod emitter;
mod logic;
mod slots;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use bit::Bit;
use clauses::Literal;
use demand::{Demand, width};
use emitter::Emitter;
use zkmbc_bits::{Action, Circuit, Guards, Source, WORD};
use zkmbc_ir::{Computation, Op, Sort, Target, Term};
use zkmbc_r1cs::Label;

use crate::Error;

struct Lowering<'a> {
    graph: &'a Computation,
    demand: &'a Demand,
    emitter: Emitter,
    /// By term, while it is needed. A lane that nothing reads is 0.
    words: Vec<Vec<Bit>>,
    lookups: Vec<Term>,
}

/// The computation must have been built for [`Target::Bits`].
pub fn lower_to_bits(graph: &Computation) -> Result<Circuit, Error> {
    lower_to_bits_traced(graph, &mut |_, _| ())
}

/// Tells `charge` of each term that adds bits of witness, and how many.
pub fn lower_to_bits_traced(
    graph: &Computation,
    charge: &mut dyn FnMut(Term, usize),
) -> Result<Circuit, Error> {
    if graph.target() != Target::Bits {
        return Err(Error::Target(graph.target()));
    }
    let is_foreign =
        |it: &Term| *graph.sort(*it) == Sort::Field || matches!(graph.op(*it), Op::Hint { .. });
    if let Some(term) = graph.terms().find(is_foreign) {
        return Err(unsupported(
            graph,
            term,
            "on bits, a field element or a hint",
        ));
    }
    let demand = &Demand::new(graph);
    let mut lowering = Lowering {
        graph,
        demand,
        emitter: Emitter::default(),
        words: vec![Vec::new(); graph.terms().len()],
        lookups: Vec::new(),
    };
    let mut live = BinaryHeap::new();
    let mut charged = 0;
    let mut charge_for = |term, emitter: &Emitter| {
        let before = std::mem::replace(&mut charged, emitter.witness_bits());
        if charged > before {
            charge(term, charged - before);
        }
    };
    for term in graph.terms() {
        let used = demand.uses[term.index()];
        if used.lanes != 0 {
            lowering.lower(term)?;
            live.push(Reverse((used.until, term)));
        }
        for (assertion, clause) in demand.clauses.get(&term).into_iter().flatten() {
            let bits = lowering.literals(clause);
            lowering.emitter.forbid(&bits, *assertion);
        }
        charge_for(term, &lowering.emitter);
        while let Some(&Reverse((_, dead))) = live.peek().filter(|it| it.0.0 <= term.index()) {
            lowering.words[dead.index()] = Vec::new();
            live.pop();
        }
    }
    for &term in &demand.entries {
        lowering.entry(term);
        charge_for(term, &lowering.emitter);
    }
    lowering.cells();

    let (mut program, blocks, assertions) = lowering.emitter.finish();
    slots::assign(&mut program, blocks);
    program.interface = graph.interface().clone();
    program.held = graph.held().to_vec();
    program.kept = graph.kept().iter().map(|it| it.0.clone()).collect();
    Ok(Circuit::new(program, guards(graph, &assertions)))
}

/// Neighbours with one label share it, so the labels keep the order of the assertions.
fn guards(graph: &Computation, assertions: &[u32]) -> Guards {
    let (mut labels, mut places) = (Vec::new(), Vec::new());
    for assertion in graph.assertions() {
        let label = Label {
            stage: assertion.origin.stage.to_string(),
            line: assertion.origin.line,
            guard: Some(assertion.guard.clone()),
        };
        if labels.last() != Some(&label) {
            labels.push(label);
        }
        places.push(labels.len() as u32 - 1);
    }
    let lanes = assertions.iter().map(|it| places[*it as usize]).collect();
    Guards { labels, lanes }
}

fn unsupported(graph: &Computation, term: Term, what: &'static str) -> Error {
    let origin = graph.origin(term);
    let place = Label {
        stage: origin.stage.to_string(),
        line: origin.line,
        guard: None,
    };
    Error::Unsupported { what, place }
}

fn joined(words: &[Vec<Bit>], terms: &[Term]) -> Vec<Bit> {
    terms
        .iter()
        .flat_map(|it| &words[it.index()])
        .copied()
        .collect()
}

impl Lowering<'_> {
    fn literals(&mut self, literals: &[Literal]) -> Vec<Bit> {
        let bit = |it: &Literal| {
            let lanes = it
                .terms()
                .map(|term| self.words[term.index()][it.lane as usize]);
            lanes.fold(Bit::constant(!it.value), |sum, lane| {
                self.emitter.xor(sum, lane)
            })
        };
        literals.iter().map(bit).collect()
    }

    fn entry(&mut self, term: Term) {
        let (&Op::IsEntry(set), &[index, high, low]) =
            (self.graph.op(term), self.graph.operands(term))
        else {
            unreachable!("only entries are listed");
        };
        let index_bits = width(self.graph, index) as u8;
        let words = [index, low, high].map(|it| &self.words[it.index()][..]);
        self.emitter.whole(Action::Entry { set, index_bits }, words);
    }

    fn cells(&mut self) {
        for (_, terms) in self.graph.kept() {
            let bits = joined(&self.words, terms);
            self.emitter
                .whole(Action::Keep(bits.len() as u32), bits.chunks(WORD));
        }
    }

    fn source(&self, input: u32) -> Source {
        match self.graph.held().iter().position(|it| *it == input) {
            Some(cell) => Source::Cell(cell as u32),
            None if self.graph.interface().inputs[input as usize].public => Source::Public(input),
            None => Source::Private(input),
        }
    }

    fn lower(&mut self, term: Term) -> Result<(), Error> {
        let mut word = match self.graph.op(term) {
            Op::And | Op::Or | Op::Eq => {
                let (literals, value) = &self.demand.conjunctions[&term];
                let bits = self.literals(literals);
                let all = self.emitter.all(&bits);
                vec![if *value { all } else { !all }]
            }
            Op::BvAdd | Op::BvSub | Op::BvMul | Op::BvUlt => self.arithmetic(term)?,
            Op::Table(table) => {
                let index = &self.words[self.graph.operands(term)[0].index()];
                self.emitter.table(&table.values, table.width, index)
            }
            &Op::Lookup { set, answers, .. } => {
                let bits = joined(&self.words, self.graph.operands(term));
                let (query, answer) = (bits.len() as u32 / 8, answers);
                self.emitter
                    .whole(Action::Lookup { set, query, answer }, bits.chunks(WORD));
                self.lookups.push(term);
                Vec::new()
            }
            Op::Concat => {
                let parts = self.graph.operands(term).iter().rev();
                let part = |it: &Term| {
                    let bits = self.words[it.index()]
                        .iter()
                        .copied()
                        .chain(std::iter::repeat(Bit::ZERO));
                    bits.take(width(self.graph, *it) as usize)
                };
                parts.flat_map(part).collect()
            }
            _ => {
                let (wanted, lanes) = (
                    self.demand.uses[term.index()].lanes,
                    width(self.graph, term),
                );
                let lane = |lane| match wanted >> lane & 1 {
                    0 => Ok(Bit::ZERO),
                    _ => self.lane(term, lane),
                };
                (0..lanes).map(lane).collect::<Result<_, _>>()?
            }
        };
        let used = self.demand.uses[term.index()];
        for (lane, bit) in word.iter_mut().enumerate() {
            if used.lanes >> lane & 1 == 0 {
                *bit = Bit::ZERO;
            } else if used.is_repeated {
                *bit = self.emitter.settle(*bit);
            }
        }
        self.words[term.index()] = word;
        Ok(())
    }

    /// Of an operator that treats each lane alone.
    fn lane(&mut self, term: Term, lane: u32) -> Result<Bit, Error> {
        let (graph, operands) = (self.graph, self.graph.operands(term));
        let at = |operand: usize, lane: u32| self.words[operands[operand].index()][lane as usize];
        Ok(match *graph.op(term) {
            Op::Constant(ref value) => Bit::constant(value.word() >> lane & 1 == 1),
            Op::Input { input, index } => {
                (self.emitter).read(self.source(input), index * width(graph, term) + lane)
            }
            Op::Answer(index) => {
                let lookup = self.lookups.iter().position(|it| *it == operands[0]);
                let lookup = lookup.expect("a lookup comes before its answers");
                self.emitter
                    .read(Source::Answer(lookup as u32), 8 * index + lane)
            }
            Op::Not | Op::BvNot => !at(0, lane),
            Op::Xor | Op::BvXor => self.emitter.xor(at(0, lane), at(1, lane)),
            Op::BvAnd => self.emitter.all(&[at(0, lane), at(1, lane)]),
            Op::BvOr => !self.emitter.all(&[!at(0, lane), !at(1, lane)]),
            Op::Ite => self.emitter.choose(at(0, 0), at(1, lane), at(2, lane)),
            Op::Extract { low, .. } | Op::Bit(low) => at(0, low + lane),
            Op::BoolToBv => at(0, 0),
            _ => {
                return Err(unsupported(
                    graph,
                    term,
                    "a table's entry that is not asserted",
                ));
            }
        })
    }

    fn arithmetic(&mut self, term: Term) -> Result<Vec<Bit>, Error> {
        let (graph, operands) = (self.graph, self.graph.operands(term));
        let negated = |word: &[Bit]| Vec::from_iter(word.iter().map(|it| !*it));
        let whole = |operand: usize| &self.words[operands[operand].index()];
        if *graph.op(term) == Op::BvUlt {
            let carries = self
                .emitter
                .carries(&negated(whole(0)), whole(1), Bit::ZERO);
            return Ok(vec![carries[carries.len() - 1]]);
        }
        // Lanes above the highest that is read need no carries.
        let lanes = self.demand.uses[term.index()].lanes.ilog2() as usize + 1;
        let word = |operand: usize| whole(operand)[..lanes].to_vec();
        let mut summands: Vec<_> = match graph.op(term) {
            Op::BvSub => return Ok(self.emitter.add(&word(0), &negated(&word(1)), Bit::ONE)),
            Op::BvMul => {
                let factor = (0..2)
                    .find_map(|it| Some((graph.constant(operands[it])?.word(), word(1 - it))));
                let (factor, word) = factor
                    .ok_or_else(|| unsupported(graph, term, "a product of two variable words"))?;
                let shifted = |by| [&vec![Bit::ZERO; by], &word[..lanes - by]].concat();
                (0..lanes)
                    .filter(|it| factor >> it & 1 == 1)
                    .map(shifted)
                    .collect()
            }
            _ => (0..operands.len()).map(word).collect(),
        };
        // Public words add up for nothing, so they go first.
        summands.sort_by_key(|it| it.iter().filter(|it| !it.is_public).count());
        let sum = summands.into_iter().reduce(|sum, next| {
            let sum = Vec::from_iter(sum.into_iter().map(|it| self.emitter.settle(it)));
            self.emitter.add(&sum, &next, Bit::ZERO)
        });
        Ok(sum.unwrap_or_else(|| vec![Bit::ZERO; lanes]))
    }
}
