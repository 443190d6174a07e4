//! Programs as bytes. One that is read can make no machine panic, whatever it computes.

use serde::Serialize;
use serde::de::DeserializeOwned;
use zkmbc_r1cs::InputKind;
use zkmbc_vole::{DEGREE, MAX_WITNESS, WORD};

use crate::inputs::width_of;
use crate::{Action, Circuit, Error, Guards, Piece, Program, Source, Step};

const VERSION: u8 = 1;
const MAX_INPUT_VALUES: u64 = 1 << 20;
const MAX_SLOTS: u32 = 1 << 22;
const MAX_INDEX_BITS: u8 = 14;
const MAX_ANSWER: u32 = 1 << 16;

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(&(VERSION, value)).expect("plain data always serialises")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    let Some((&VERSION, rest)) = bytes.split_first() else {
        return Err(Error::Damaged("its version is unknown"));
    };
    match postcard::take_from_bytes(rest) {
        Ok((value, [])) => Ok(value),
        _ => Err(Error::Damaged("its encoding is invalid")),
    }
}

impl Guards {
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        decode(bytes)
    }
}

impl Circuit {
    /// Reads the output of [`Program::to_bytes`].
    pub fn from_bytes(bytes: &[u8], guards: Guards) -> Result<Self, Error> {
        let program: Program = decode(bytes)?;
        if !program.has_valid_inputs() {
            return Err(Error::Damaged("its inputs are not words, or are too many"));
        }
        if program.slots > MAX_SLOTS || !program.has_valid_steps() {
            return Err(Error::Damaged("a step reads or writes what is not there"));
        }
        let circuit = Self::stored_as(bytes, program, guards);
        match circuit.witness_bits() {
            ..=MAX_WITNESS => Ok(circuit),
            _ => Err(zkmbc_vole::Error::TooLong.into()),
        }
    }
}

impl Program {
    /// A versioned encoding. It is not compressed, and compresses well.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    fn has_valid_inputs(&self) -> bool {
        let inputs = &self.interface.inputs;
        let is_private = |it: &u32| inputs.get(*it as usize).is_some_and(|it| !it.public);
        (inputs.iter()).all(|it| matches!(it.kind, InputKind::Word { width: 1..=64 }))
            && inputs.iter().map(|it| u64::from(it.count)).sum::<u64>() <= MAX_INPUT_VALUES
            && self.held.iter().all(is_private)
    }

    fn has_valid_steps(&self) -> bool {
        let (mut operands, mut pieces) = (&self.operands[..], &self.pieces[..]);
        let (mut lookups, mut cells) = (0, 0);
        for step in &self.steps {
            let Some(own) = operands.split_off(..usize::from(step.operands)) else {
                return false;
            };
            let count: usize = own.iter().map(|it| usize::from(it.pieces)).sum();
            let fits = |own: &[Piece]| own.iter().all(|it| self.has_room_for(it, step.width));
            if !pieces.split_off(..count).is_some_and(fits) || !self.can_run(step, lookups) {
                return false;
            }
            lookups += u32::from(matches!(step.action, Action::Lookup { .. }));
            cells += usize::from(matches!(step.action, Action::Keep(_)));
        }
        operands.is_empty() && pieces.is_empty() && cells == self.kept.len()
    }

    fn has_room_for(&self, piece: &Piece, width: u8) -> bool {
        let slots = if piece.repeats { 1 } else { piece.count };
        piece.count > 0
            && u16::from(piece.lane) + u16::from(piece.count) <= width.into()
            && u64::from(piece.slot) + u64::from(slots) <= self.slots.into()
    }

    /// So many lookups come before the step.
    fn can_run(&self, step: &Step, lookups: u32) -> bool {
        let (width, operands) = (usize::from(step.width), usize::from(step.operands));
        let has_bits = |bits: u64| width == WORD && bits <= (operands * WORD) as u64;
        let input = |index: u32| self.interface.inputs.get(index as usize);
        let has_operands = match step.action {
            Action::Read(_, _) if operands > 0 => false,
            Action::Read(Source::Public(it), _) => input(it).is_some_and(|it| it.public),
            Action::Read(Source::Private(it), _) => input(it).is_some(),
            Action::Read(Source::Answer(it), _) => it < lookups,
            Action::Read(Source::Cell(it), start) => (self.held.get(it as usize))
                .and_then(|it| input(*it))
                .is_some_and(|it| {
                    u64::from(start) + width as u64 <= u64::from(it.count) * width_of(it) as u64
                }),
            Action::Copy => operands == 1,
            Action::Mask => operands == 2,
            Action::Product | Action::Forbid => (1..=DEGREE).contains(&operands),
            Action::Carries => operands == 3,
            Action::Substitute => operands == 1 && width.is_multiple_of(8),
            Action::Lookup { query, answer, .. } => {
                has_bits(8 * u64::from(query)) && answer <= MAX_ANSWER
            }
            Action::Entry { index_bits, .. } => {
                operands == 3 && width == WORD && index_bits <= MAX_INDEX_BITS
            }
            Action::Keep(bits) => has_bits(bits.into()),
        };
        let written = if step.action.has_result() { width } else { 0 };
        has_operands
            && (1..=WORD).contains(&width)
            && u64::from(step.out) + written as u64 <= self.slots.into()
    }
}
