//! Finds the rows of positions of one class, as in `\d{32}`, that a counter can stand for.

use super::positions::{Position, successors};
use super::readings::Readings;

/// Fewer positions cost less than a counter.
const SHORTEST: usize = 9;
const LONGEST: usize = 4095;
/// How far before a run its fixed start is looked for.
const LONGEST_LEAD: usize = 512;

/// Several attempts at a match can be in a run at once. This says which of them matter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attempts {
    /// The first: it matches if any does, or there is never a second.
    First,
    /// The last: the run may be left anywhere, and that one has the most room.
    Last,
    All,
}

pub(super) struct Run {
    pub positions: Vec<usize>,
    pub attempts: Attempts,
}

pub(super) fn find(positions: &[Position], readings: &Readings) -> Vec<Run> {
    let successors = successors(positions);
    let is_plain =
        |it: usize| !(positions[it].starts || readings.has_shadow[it] || readings.is_joined[it]);
    let next = Vec::from_iter((0..positions.len()).map(|index| {
        let goes_on = |&it: &usize| {
            it != index
                && positions[it].from == [index]
                && positions[it].class == positions[index].class
                && is_plain(it)
        };
        (successors[index].iter().copied().find(goes_on)).filter(|_| is_plain(index))
    }));
    // The ways out of a row at this position.
    let exits = |index: usize| {
        let others = successors[index]
            .iter()
            .filter(|&&it| Some(it) != next[index]);
        let it = &positions[index];
        (Vec::from_iter(others), it.accepts, it.ends)
    };
    let is_first =
        |&index: &usize| !matches!(positions[index].from[..], [it] if next[it] == Some(index));
    let mut runs = Vec::new();
    for first in (0..positions.len()).filter(is_first) {
        let mut row = Vec::from_iter(std::iter::successors(Some(first), |&it| next[it]));
        let last = exits(row[row.len() - 1]);
        let alike = row.iter().rev().take_while(|&&it| exits(it) == last);
        let count = alike.take(LONGEST).count();
        if count >= SHORTEST {
            runs.push(Run {
                positions: row.split_off(row.len() - count),
                attempts: Attempts::Last,
            });
        }
        let parts = row.split_inclusive(|&it| exits(it) != (Vec::new(), false, false));
        for part in parts.flat_map(|it| it.chunks(LONGEST)) {
            if part.len() < SHORTEST {
                continue;
            }
            let (last, class) = (part[part.len() - 1], positions[first].class);
            let loops =
                |it: usize| positions[it].class == class && positions[it].from.contains(&it);
            let first_wins = positions[last].accepts
                || !positions[last].ends && matches!(successors[last][..], [it] if loops(it));
            let is_one = first_wins || has_fixed_start(part[0], positions, readings);
            runs.push(Run {
                positions: part.to_vec(),
                attempts: if is_one {
                    Attempts::First
                } else {
                    Attempts::All
                },
            });
        }
    }
    runs
}

/// Whether each attempt enters so many characters after one that ends all earlier attempts.
fn has_fixed_start(first: usize, positions: &[Position], readings: &Readings) -> bool {
    let class = readings.spellings[first];
    let is_within = |&it: &usize| {
        let own = readings.spellings[it];
        own.and(class) == own && !positions[it].starts && !readings.is_mixed[it]
    };
    let mut before = positions[first].from.clone();
    for _ in 0..LONGEST_LEAD {
        if before.iter().all(|&it| readings.exclude(it, first)) {
            return true;
        } else if !before.iter().all(is_within) {
            break;
        }
        before = Vec::from_iter(before.iter().flat_map(|&it| positions[it].from.clone()));
        before.sort_unstable();
        before.dedup();
    }
    false
}
