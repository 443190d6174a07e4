//! Runs a program on plain bits, to say which guard a witness fails. It convinces nobody else.

use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;
use zkmbc_r1cs::{Inputs, Label, Oracle};
use zkmbc_vole::WORD;

use crate::inputs::BitString;
use crate::s_box::substitute_word;
use crate::{Action, Circuit, Error, Piece, Source};

/// The assertions that a program was made from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Guards {
    pub labels: Vec<Label>,
    /// For each lane that the program forbids, in order, its place in `labels`.
    pub lanes: Vec<u32>,
}

fn low_lanes(count: u8) -> u64 {
    u64::MAX.unbounded_shr(WORD as u32 - u32::from(count))
}

fn load(slots: &[u8], piece: &Piece) -> u64 {
    let slots = &slots[piece.slot as usize..];
    let word = match piece.repeats {
        true => u64::from(slots[0]).wrapping_neg() & low_lanes(piece.count),
        false => {
            (slots[..piece.count.into()].iter().rev()).fold(0, |all, it| all << 1 | u64::from(*it))
        }
    };
    word << piece.lane
}

impl Circuit {
    /// The first assertion that fails, if any. `inputs` has each cell's value too, under its name.
    pub fn check(&self, inputs: &Inputs, oracle: &dyn Oracle) -> Result<Option<Label>, Error> {
        let program = self.program();
        let inputs = (program.interface.inputs.iter()).map(|it| BitString::of(it, inputs));
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
        let mut slots = Zeroizing::new(vec![0u8; program.slots as usize]);
        let (mut operands, mut pieces) = (program.operands.iter(), program.pieces.iter());
        let (mut words, mut answers) = (Zeroizing::new(Vec::new()), Vec::<BitString>::new());
        let (mut forbidden, mut failures) = (0, Vec::new());
        for step in &program.steps {
            words.clear();
            for operand in (&mut operands).take(step.operands.into()) {
                let parts = (&mut pieces).take(operand.pieces.into());
                let word = parts.fold(operand.constant, |sum, it| sum ^ load(&slots, it));
                words.push(word & low_lanes(step.width));
            }
            let product = words.iter().fold(u64::MAX, |all, it| all & it);
            let result = match step.action {
                Action::Read(source, start) => match source {
                    Source::Public(it) | Source::Private(it) => &inputs[it as usize],
                    Source::Cell(it) => &inputs[program.held[it as usize] as usize],
                    Source::Answer(it) => &answers[it as usize],
                }
                .word_at(start),
                Action::Copy | Action::Mask | Action::Product => product,
                Action::Carries => {
                    let [a, b, carry] = [words[0], words[1], words[2] & 1].map(u128::from);
                    (((a + b + carry) ^ a ^ b) >> 1) as u64
                }
                Action::Substitute => substitute_word(words[0]),
                Action::Forbid => {
                    let failed = (0..usize::from(step.width)).filter(|it| product >> it & 1 == 1);
                    failures
                        .extend(failed.map(|it| self.guards.lanes.get(forbidden + it).copied()));
                    forbidden += usize::from(step.width);
                    continue;
                }
                Action::Lookup { set, query, .. } => {
                    let bytes = words.iter().flat_map(|it| it.to_le_bytes());
                    let query = Zeroizing::new(Vec::from_iter(bytes.take(query as usize)));
                    answers.push(BitString(oracle.answer_bytes(set as usize, &query).into()));
                    continue;
                }
                Action::Entry { set, index_bits } => {
                    let index = (words[0] & low_lanes(index_bits)) as usize;
                    let entry = u128::from(words[2]) << WORD | u128::from(words[1]);
                    if oracle.table(set as usize).get(index) != Some(&entry) {
                        failures.push(None);
                    }
                    continue;
                }
                Action::Keep(_) => continue,
            };
            let out = &mut slots[step.out as usize..][..step.width.into()];
            (out.iter_mut().zip(0..)).for_each(|(slot, lane)| *slot = (result >> lane & 1) as u8);
        }
        let first = (failures.into_iter())
            .map(|it| it.unwrap_or(u32::MAX))
            .min();
        Ok(first.map(|it| (self.guards.labels.get(it as usize).cloned()).unwrap_or_default()))
    }
}
