//! The gates of a position automaton: a flag for each position, or a counter for a run of them.

use super::counter::Counter;
use super::positions::Position;
use super::reader::OPENERS;
use super::readings::Readings;
use super::runs::{self, Attempts};
use super::{ByteSet, Finding, Logic, Reader, Wire};

/// More positions than this are not tested for whether they exclude each other.
const MOST_COMPARED: usize = 64;

struct Flags<'a> {
    positions: &'a [Position],
    readings: Readings,
    main: Vec<Wire>,
    /// False for a position that has none, and while no escape is open.
    shadows: Vec<Wire>,
}

pub(super) fn build(logic: &mut Logic, reader: &mut Reader, positions: &[Position]) -> Finding {
    let readings = Readings::of(positions, reader);
    let mut counted = vec![None; positions.len()];
    let mut counters = Vec::new();
    for run in runs::find(positions, &readings) {
        let counter = Counter::new(logic, run.positions.len(), run.attempts);
        for (place, &it) in (1..).zip(&run.positions) {
            let is_exit = run.attempts == Attempts::Last || place == run.positions.len();
            counted[it] = Some(if is_exit {
                counter.is_active
            } else {
                Wire::FALSE
            });
        }
        counters.push((run.positions[0], counter));
    }
    let flag = |(it, counted): (&Position, &Option<Wire>)| {
        counted.unwrap_or_else(|| logic.latch().negated_if(it.class.has_edge))
    };
    let main = positions.iter().zip(&counted).map(flag).collect();
    let shadow = |&has: &bool| if has { logic.latch() } else { Wire::FALSE };
    let flags = Flags {
        shadows: readings.has_shadow.iter().map(shadow).collect(),
        positions,
        readings,
        main,
    };
    for (first, counter) in counters {
        let before = flags.any(logic, &positions[first].from);
        let fits = reader.reads(logic, positions[first].class);
        counter.connect(logic, reader, before, fits);
    }
    for index in (0..positions.len()).filter(|&it| counted[it].is_none()) {
        flags.connect(logic, reader, index);
    }
    let those = |test: fn(&Position) -> bool, wires: &[Wire]| {
        Vec::from_iter((positions.iter().zip(wires).filter(|it| test(it.0))).map(|it| *it.1))
    };
    let [accept, accept_raw] = [&flags.main, &flags.shadows].map(|it| those(|it| it.accepts, it));
    let [end, end_raw] = [&flags.main, &flags.shadows].map(|it| those(|it| it.ends, it));
    // An escape that the text leaves open is none.
    let end = logic.any(&end);
    let end = logic.and(end, !reader.is_open);
    let accepts = logic.any(&[accept, accept_raw].concat());
    let found = super::lasting(logic, reader, accepts);
    Finding {
        found,
        matches: logic.any(&[&end_raw[..], &[found, end]].concat()),
    }
}

impl Flags<'_> {
    fn any(&self, logic: &mut Logic, indices: &[usize]) -> Wire {
        let mut indices = indices.to_vec();
        indices.sort_by_key(|&it| self.main[it]);
        indices.dedup_by_key(|it| self.main[*it]);
        let mut groups = Vec::<Vec<usize>>::new();
        for index in indices {
            let fits =
                |group: &&mut Vec<usize>| group.iter().all(|&it| self.readings.exclude(it, index));
            match groups.iter_mut().take(MOST_COMPARED).find(fits) {
                Some(group) => group.push(index),
                None => groups.push(vec![index]),
            }
        }
        let sum = |it: &Vec<usize>| logic.sum(&Vec::from_iter(it.iter().map(|&it| self.main[it])));
        let sums = Vec::from_iter(groups.iter().map(sum));
        logic.any(&sums)
    }

    fn connect(&self, logic: &mut Logic, reader: &mut Reader, index: usize) {
        let (position, flag) = (&self.positions[index], self.main[index]);
        let (before, fits) = (
            self.any(logic, &position.from),
            reader.reads(logic, position.class),
        );
        let is_alone = |&it: &usize| self.readings.exclude(it, index);
        let decoded = if position.starts {
            reader.or_held(logic, fits, flag)
        } else if position.from.iter().all(is_alone) {
            reader.advance(logic, before, fits, flag)
        } else {
            let enters = logic.all(&[before, fits, !reader.breaks]);
            reader.or_held(logic, enters, flag)
        };
        if !self.readings.has_shadow[index] && !self.readings.is_joined[index] {
            return logic.set(flag, decoded);
        }

        let mut sources = Vec::from_iter(position.from.iter().map(|&it| self.shadows[it]));
        sources.push(Wire::constant(position.starts));
        if position.class.meets(ByteSet::of(&OPENERS)) {
            sources.push(logic.and(before, !reader.is_open));
        }
        let (source, fits) = (logic.any(&sources), reader.reads_raw(logic, position.class));
        let (shadow, waits) = (self.shadows[index], !reader.decoded.is_there);
        if shadow != Wire::FALSE {
            let parts = [
                logic.all(&[source, fits, waits]),
                logic.and(shadow, !reader.raw.is_there),
            ];
            let next = logic.sum(&parts);
            logic.set(shadow, next);
        }
        let joins = logic.all(&[source, fits, reader.is_open, !waits]);
        // One escape breaks another: the raw reading so far is what waits now.
        let takes_over = logic.all(&[shadow, reader.breaks, waits]);
        let raw = logic.xor(joins, takes_over);
        let next = logic.any(&[decoded, raw]);
        logic.set(flag, next);
    }
}
