//! Repeats a step, with its gates in an order that the machine for bits runs quickly.
//!
//! That machine does up to 64 gates at once if they come together and none needs another. Most of a
//! step's gates do not depend on themselves in an earlier round. Each of those is made for all
//! rounds at once, as a column. Only the loops that remain are made round by round.

use zkmbc_ir::{Builder, Computation, Op, Sort, Term};

pub struct Template {
    graph: Computation,
    /// By term, for those that the step is given.
    sources: Vec<Option<Source>>,
    after: Vec<Term>,
    outputs: Vec<Term>,
    /// Columns and loops in turn. Each needs only those before it.
    groups: Vec<Vec<Term>>,
}

#[derive(Clone, Copy)]
enum Source {
    State(usize),
    Input(usize),
}

impl Template {
    /// `step` takes so many bits of state and inputs of these sorts. It gives the next state, and outputs.
    pub fn new(
        b: &Builder,
        (state_len, sorts): (usize, Vec<Sort>),
        step: impl FnOnce(&Builder, &[Term], &[Term]) -> [Vec<Term>; 2],
    ) -> Self {
        let own = Builder::for_target(b.target());
        let state = own.private("state", Sort::Bool, state_len);
        let input = |(place, sort): (usize, Sort)| own.private(&place.to_string(), sort, 1)[0];
        let inputs = Vec::from_iter(sorts.into_iter().enumerate().map(input));
        let [after, outputs] = step(&own, &state, &inputs);
        let graph = own.finish();
        let mut sources = vec![None; graph.terms().len()];
        (state.iter().zip(0..)).for_each(|(it, at)| sources[it.index()] = Some(Source::State(at)));
        (inputs.iter().zip(0..)).for_each(|(it, at)| sources[it.index()] = Some(Source::Input(at)));
        let mut template = Self {
            graph,
            sources,
            after,
            outputs,
            groups: Vec::new(),
        };
        template.groups = template.schedule();
        template
    }

    /// What a term needs, in its round or in the one before.
    fn needs(&self, term: Term) -> &[Term] {
        match self.sources[term.index()] {
            Some(Source::State(at)) => &self.after[at..=at],
            Some(Source::Input(_)) | None => self.graph.operands(term),
        }
    }

    /// The strongly connected components, each after those that it needs (Gabow's algorithm).
    fn components(&self) -> Vec<Vec<Term>> {
        const DONE: Option<usize> = Some(usize::MAX);
        let conditions = self.graph.assertions().iter().map(|it| it.condition);
        let roots = conditions.chain([&self.outputs[..], &self.after].concat());
        // By term, its place in `open`. Each of `starts` is the place where a component may start.
        let mut places = vec![None; self.sources.len()];
        let (mut open, mut starts, mut components) = (Vec::new(), Vec::new(), Vec::new());
        let mut work = Vec::from_iter(roots.map(|it| (it, false)));
        while let Some((term, is_leaving)) = work.pop() {
            match places[term.index()] {
                None => {
                    places[term.index()] = Some(open.len());
                    starts.push(open.len());
                    open.push(term);
                    work.push((term, true));
                    work.extend(self.needs(term).iter().map(|&it| (it, false)));
                }
                Some(place) if !is_leaving => {
                    starts.truncate(starts.partition_point(|&it| it <= place))
                }
                Some(place) if starts.pop_if(|it| *it == place).is_some() => {
                    open[place..]
                        .iter()
                        .for_each(|it| places[it.index()] = DONE);
                    components.push(open.split_off(place));
                }
                Some(_) => {}
            }
        }
        components
    }

    fn schedule(&self) -> Vec<Vec<Term>> {
        let (mut ranks, mut groups) = (vec![0; self.sources.len()], Vec::<Vec<Term>>::new());
        for component in self.components() {
            let is_loop = component.len() > 1 || self.needs(component[0]) == component;
            let needed = component.iter().flat_map(|&it| self.needs(it));
            let least = needed.map(|it| ranks[it.index()]).max().unwrap_or(0);
            let rank = least + usize::from((least % 2 == 1) != is_loop);
            component.iter().for_each(|it| ranks[it.index()] = rank);
            groups.resize(groups.len().max(rank + 1), Vec::new());
            groups[rank].extend(component);
        }
        // Within a round, the products that have as many products before them go together.
        let mut levels = vec![0; self.sources.len()];
        for group in groups.iter_mut().skip(1).step_by(2) {
            group.sort();
            for &term in &*group {
                let operands = self.graph.operands(term).iter().map(|it| it.index());
                let own = operands.filter(|&it| ranks[it] == ranks[term.index()]);
                let level: usize = own.map(|it| levels[it]).max().unwrap_or(0);
                levels[term.index()] = match self.graph.op(term) {
                    Op::And | Op::Or | Op::Ite => (level + 1) | 1,
                    _ => level.next_multiple_of(2),
                };
            }
            group.sort_by_key(|it| levels[it.index()]);
        }
        groups
    }

    /// Does a round for each list of inputs, and gives the outputs of each.
    pub fn run(&self, b: &Builder, state: &mut Vec<Term>, inputs: &[Vec<Term>]) -> Vec<Vec<Term>> {
        let (mut made, rounds) = (vec![Vec::new(); self.sources.len()], 0..inputs.len());
        let mut make = |term: Term, round: usize| {
            let new = match self.sources[term.index()] {
                Some(Source::Input(at)) => inputs[round][at],
                Some(Source::State(at)) if round == 0 => state[at],
                Some(Source::State(at)) => made[self.after[at].index()][round - 1],
                None => {
                    let operands = self.graph.operands(term).iter();
                    self.copy(
                        b,
                        term,
                        &Vec::from_iter(operands.map(|it| made[it.index()][round])),
                    )
                }
            };
            made[term.index()].push(new);
        };
        for (rank, group) in self.groups.iter().enumerate() {
            for together in group.chunks(if rank % 2 == 0 { 1 } else { group.len() }) {
                (rounds.clone()).for_each(|round| together.iter().for_each(|&it| make(it, round)));
            }
        }
        for round in rounds.clone() {
            for assertion in self.graph.assertions() {
                b.assert(&assertion.guard, made[assertion.condition.index()][round]);
            }
        }
        let of_round = |terms: &[Term], round: usize| {
            Vec::from_iter(terms.iter().map(|it| made[it.index()][round]))
        };
        *state = of_round(&self.after, rounds.end - 1);
        rounds.map(|it| of_round(&self.outputs, it)).collect()
    }

    /// A term stays in its stage, which selects the obligations that speak of it.
    fn copy(&self, b: &Builder, term: Term, operands: &[Term]) -> Term {
        let apply =
            || (b.apply(self.graph.op(term).clone(), operands)).expect("the sorts are the same");
        match &*self.graph.origin(term).stage {
            "" => apply(),
            stage => b.stage(stage, apply),
        }
    }
}
