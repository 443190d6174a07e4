//! A position automaton with no conditions on its edges: a look-around becomes a state that reads
//! the character in question. So it needs no memory of a last character, of which there may be two.

use std::collections::{BTreeMap, HashMap, HashSet};

use regex_syntax::hir::Hir;

use super::graph::{Graph, Node};
use super::{ByteSet, MAX_NODES};
use crate::Error;

/// Bounds the nodes visited and the edges made.
const MOST_WORK: usize = 1 << 21;

/// Active after a character of its class, if one of `from` was active before it.
#[derive(Clone)]
pub(super) struct Position {
    /// If it has the edge, the position is active before the first byte.
    pub class: ByteSet,
    pub from: Vec<usize>,
    /// It needs no position before it.
    pub starts: bool,
    /// The text matches, whatever follows.
    pub accepts: bool,
    /// The text matches if it ends here.
    pub ends: bool,
}

/// Nodes that read a byte or accept, each with what the next byte must be.
type Targets = Vec<(usize, ByteSet)>;

struct Builder {
    graph: Graph,
    positions: Vec<Position>,
    targets: Vec<Targets>,
    entered: HashMap<(usize, ByteSet), Vec<usize>>,
    work: usize,
}

pub(super) fn of(rules: &[Hir], decodes: bool) -> Result<Vec<Position>, Error> {
    let (graph, first) = Graph::new(rules, decodes)?;
    let mut builder = Builder {
        graph,
        positions: Vec::new(),
        targets: Vec::new(),
        entered: HashMap::new(),
        work: 0,
    };
    // The character before a match, or the text's start.
    let before = builder.add(ByteSet::EVERYTHING, first)?;
    (before.iter()).for_each(|&it| builder.positions[it].starts = true);
    let mut done = 0;
    while done < builder.positions.len() {
        builder.follow(done)?;
        done += 1;
    }
    Ok(super::reduce::reduced(builder.positions))
}

impl Builder {
    fn spend(&mut self, work: usize) -> Result<(), Error> {
        self.work += work;
        (self.work <= MOST_WORK && self.positions.len() <= MAX_NODES)
            .then_some(())
            .ok_or(Error::TooLarge)
    }

    /// A position for each part of the class that a look behind tells apart.
    fn add(&mut self, class: ByteSet, next: usize) -> Result<Vec<usize>, Error> {
        let mut parts = BTreeMap::<ByteSet, Targets>::new();
        let (mut stack, mut seen) = (vec![(next, class, ByteSet::EVERYTHING)], HashSet::new());
        while let Some(step @ (node, behind, ahead)) = stack.pop() {
            self.spend(1)?;
            if behind == ByteSet::NONE || ahead == ByteSet::NONE || !seen.insert(step) {
                continue;
            }
            match self.graph.nodes[node] {
                Node::Accept => parts.entry(behind).or_default().push((node, ahead)),
                Node::Byte(own, _) if own.meets(ahead) => {
                    (parts.entry(behind).or_default()).push((node, own.and(ahead)));
                }
                Node::Byte(..) => {}
                Node::Behind(set, next) => stack.push((next, behind.and(set), ahead)),
                Node::Ahead(set, next) => stack.push((next, behind, ahead.and(set))),
                Node::Split(ref all) => stack.extend(all.iter().map(|&it| (it, behind, ahead))),
            }
        }
        let first = self.positions.len();
        for (class, targets) in parts {
            let mut last = targets.iter().filter(|it| it.0 == Graph::ACCEPT);
            let allowed = last.clone().fold(ByteSet::NONE, |all, it| all.or(it.1));
            self.positions.push(Position {
                class,
                from: Vec::new(),
                starts: false,
                accepts: allowed == ByteSet::EVERYTHING,
                ends: last.any(|it| it.1.has_edge),
            });
            self.targets.push(targets);
        }
        Ok((first..self.positions.len()).collect())
    }

    fn follow(&mut self, index: usize) -> Result<(), Error> {
        // Once there is a match, a longer one adds nothing.
        if self.positions[index].accepts {
            return Ok(());
        }
        for (node, class) in std::mem::take(&mut self.targets[index]) {
            let key @ (_, class) = (node, class.with_edge(false));
            if !self.entered.contains_key(&key) {
                let next = match self.graph.nodes[node] {
                    Node::Byte(_, next) => next,
                    _ => Graph::ACCEPT,
                };
                let added = self.add(class, next)?;
                self.entered.insert(key, added);
            }
            self.spend(self.entered[&key].len())?;
            for &to in &self.entered[&key] {
                self.positions[to].from.push(index);
            }
        }
        Ok(())
    }
}

/// For each position, those that follow it.
pub(super) fn successors(positions: &[Position]) -> Vec<Vec<usize>> {
    let mut all = vec![Vec::new(); positions.len()];
    for (index, position) in positions.iter().enumerate() {
        position.from.iter().for_each(|&it| all[it].push(index));
    }
    all
}

/// Whether every match holds one of the keywords, in any case. They are in lower case.
pub(super) fn imply(positions: &[Position], keywords: &[&[u8]]) -> bool {
    let (successors, letters) = (successors(positions), ByteSet::of(&keywords.concat()));
    let firsts = (0..positions.len()).filter(|&it| positions[it].starts);
    // Each with the longest end of the text before it that begins a keyword.
    let mut stack = Vec::from_iter(firsts.map(|it| (it, Vec::new())));
    let mut seen = HashSet::new();
    while let Some((index, before)) = stack.pop() {
        if seen.len() > MAX_NODES {
            return false;
        } else if !seen.insert((index, before.clone())) {
            continue;
        }
        let position = &positions[index];
        let bytes = Vec::from_iter(position.class.bytes().map(|it| it.to_ascii_lowercase()));
        let texts = match position.class.has_edge || bytes.iter().any(|&it| !letters.has(it)) {
            true => vec![Vec::new()],
            false => (bytes.iter().map(|&it| [&before[..], &[it]].concat())).collect(),
        };
        for mut text in texts {
            if keywords.iter().any(|it| text.ends_with(it)) {
                continue;
            } else if position.accepts || position.ends {
                return false;
            }
            while !text.is_empty() && !keywords.iter().any(|it| it.starts_with(&text)) {
                text.remove(0);
            }
            stack.extend(successors[index].iter().map(|&it| (it, text.clone())));
        }
    }
    true
}
