//! Drops the positions that a search does not need, and merges those that are active together.

use std::collections::HashMap;

use super::ByteSet;
use super::positions::Position;

/// A further round would only find merges inside loops.
const ROUNDS: usize = 4;

pub(super) fn reduced(mut positions: Vec<Position>) -> Vec<Position> {
    // A match may start anywhere, so what can start one needs no optional prefix before it.
    let is_constant = Vec::from_iter(positions.iter().map(|it| it.class == ByteSet::EVERYTHING));
    for position in &mut positions {
        if position.from.iter().any(|&it| is_constant[it]) {
            (position.starts, position.from) = (true, Vec::new());
        }
    }
    (0..ROUNDS).fold(useful(positions), |all, _| useful(merged(all)))
}

/// Those from which a match can be reached.
fn useful(positions: Vec<Position>) -> Vec<Position> {
    let mut is_useful = vec![false; positions.len()];
    let is_last = |&it: &usize| positions[it].accepts || positions[it].ends;
    let mut stack = Vec::from_iter((0..positions.len()).filter(is_last));
    while let Some(index) = stack.pop() {
        if !std::mem::replace(&mut is_useful[index], true) {
            stack.extend(&positions[index].from);
        }
    }
    let count = |kept: &mut usize, &it| Some(std::mem::replace(kept, *kept + usize::from(it)));
    let places = Vec::from_iter(is_useful.iter().scan(0, count));
    let moved = |(mut position, _): (Position, bool)| {
        position.from.iter_mut().for_each(|it| *it = places[*it]);
        position.from.sort_unstable();
        position.from.dedup();
        position
    };
    (positions.into_iter().zip(is_useful).filter(|it| it.1))
        .map(moved)
        .collect()
}

/// Leaves the later of two twins with nothing that depends on it.
fn merged(mut positions: Vec<Position>) -> Vec<Position> {
    let (mut twins, mut known) = (Vec::from_iter(0..positions.len()), HashMap::new());
    for index in 0..positions.len() {
        let position = &mut positions[index];
        let other = |&it: &usize| (it != index).then_some(twins[it]);
        let mut from = Vec::from_iter(position.from.iter().map(other));
        from.sort_unstable();
        from.dedup();
        let key = (position.class, position.starts, from);
        twins[index] = *known.entry(key).or_insert(index);
        let accepts = std::mem::take(&mut position.accepts);
        let ends = std::mem::take(&mut position.ends);
        positions[twins[index]].accepts |= accepts;
        positions[twins[index]].ends |= ends;
    }
    for position in &mut positions {
        position.from.iter_mut().for_each(|it| *it = twins[*it]);
    }
    positions
}
