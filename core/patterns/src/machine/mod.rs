//! A search as gates that read one byte and update a memory. A circuit repeats the same gates.
//!
//! Rules go from `graph` through `positions` and `reduce` to `flags`, which take their characters
//! from `reader`. Long lists of keywords go to `dictionary`. The measure of cost is the number of ANDs.

mod class;
mod counter;
mod dictionary;
mod flags;
mod graph;
mod logic;
mod positions;
mod reader;
mod readings;
mod reduce;
mod runs;
mod set;
mod window;

use regex_syntax::hir::Hir;

pub(crate) use self::{class::Character, logic::Logic, reader::Reader, set::ByteSet};
use crate::{Detector, Error};
pub use logic::{Gate, Wire};

/// Of the graph of some rules, and of their automaton.
pub const MAX_NODES: usize = 1 << 16;

/// Each gate reads only earlier ones. The memory starts as zeros.
pub struct Machine {
    pub gates: Vec<Gate>,
    /// The memory after the step.
    pub next: Vec<Wire>,
    /// Whether the text before the step matches, whatever follows. It reads only the memory.
    pub found: Wire,
    /// Whether that text matches if it ends there. It reads only the memory.
    pub matches: Wire,
}

/// The outputs of one part of a machine.
pub(crate) struct Finding {
    pub found: Wire,
    pub matches: Wire,
}

/// What to search for. Any one of them makes a match.
#[derive(Default)]
pub(crate) struct Rules {
    pub expressions: Vec<Hir>,
    /// Both must match, anywhere in the text.
    pub pairs: Vec<[Hir; 2]>,
    pub detectors: Vec<Detector>,
}

impl Machine {
    pub(crate) fn new(rules: &Rules, decodes: bool) -> Result<Self, Error> {
        let logic = &mut Logic::new();
        let reader = &mut Reader::new(logic, decodes);
        let mut findings = Vec::from_iter(rules.detectors.iter().map(|it| it.build(logic, reader)));
        let split = dictionary::Dictionary::of(&rules.expressions).filter(|_| decodes);
        if let Some((dictionary, _)) = &split {
            let reader = Reader::of_ascii(logic);
            findings.push(dictionary.build(logic, &reader));
        }
        let expressions = split.as_ref().map_or(&rules.expressions, |it| &it.1);
        let mut count = 0;
        let mut search = |logic: &mut Logic, expressions: &[Hir]| {
            let positions = positions::of(expressions, decodes)?;
            count += positions.len();
            match count {
                ..=MAX_NODES => Ok(flags::build(logic, reader, &positions)),
                _ => Err(Error::TooLarge),
            }
        };
        findings.push(search(logic, expressions)?);
        for pair in &rules.pairs {
            let (first, second) = (search(logic, &pair[..1])?, search(logic, &pair[1..])?);
            findings.push(Finding {
                found: logic.and(first.found, second.found),
                matches: logic.and(first.matches, second.matches),
            });
        }
        let found = logic.any(&Vec::from_iter(findings.iter().map(|it| it.found)));
        let matches = logic.any(&Vec::from_iter(findings.iter().map(|it| it.matches)));
        Ok(std::mem::replace(logic, Logic::new()).finish(found, matches))
    }

    pub fn and_gates(&self) -> usize {
        let is_and = |it: &&Gate| matches!(it, Gate::And(_));
        self.gates.iter().filter(is_and).count()
    }

    pub(crate) fn read(&self, memory: &mut [bool], text: &[u8]) {
        let mut values = vec![false; self.gates.len()];
        for &byte in text {
            self.evaluate(memory, byte, &mut values);
            (memory.iter_mut().zip(&self.next)).for_each(|(bit, &it)| *bit = value(&values, it));
        }
    }

    pub(crate) fn output(&self, memory: &[bool], wire: Wire) -> bool {
        let mut values = vec![false; self.gates.len()];
        self.evaluate(memory, 0, &mut values);
        value(&values, wire)
    }

    fn evaluate(&self, memory: &[bool], byte: u8, values: &mut [bool]) {
        for (index, gate) in self.gates.iter().enumerate() {
            let of = |wire| value(values, wire);
            values[index] = match *gate {
                Gate::False => false,
                Gate::Bit(place) => byte >> place & 1 == 1,
                Gate::Inside => true,
                Gate::Latch(place) => memory[place as usize],
                Gate::Xor([a, b]) => of(a) ^ of(b),
                Gate::And([a, b, c, d]) => of(a) & of(b) & of(c) & of(d),
            };
        }
    }
}

/// Whether a condition on the memory holds now, or held before some earlier byte.
fn lasting(logic: &mut Logic, reader: &Reader, holds: Wire) -> Wire {
    // What only padding has seen is not stored, so that the memory does not depend on the padding.
    let (held, is_seen) = (logic.latch(), logic.and(holds, reader.raw.is_there));
    let next = logic.any(&[held, is_seen]);
    logic.set(held, next);
    logic.any(&[held, holds])
}

fn value(values: &[bool], wire: Wire) -> bool {
    values[wire.gate()] != wire.is_negated()
}

/// Whether every match of `expression` holds one of the keywords, which are in lower case.
pub(crate) fn implies(expression: Hir, keywords: &[&[u8]]) -> Result<bool, Error> {
    let positions = positions::of(&[expression], false)?;
    Ok(positions::imply(&positions, keywords))
}
