//! Runs a program on either end's wires.

use std::slice::Iter;

use zeroize::{Zeroize, Zeroizing};
use zkmbc_r1cs::Oracle;
use zkmbc_vole::{DEGREE, Gates, WORD, Wire, value_of, with_vectors};

use crate::inputs::BitString;
use crate::{Action, Operand, Piece, Program, Source, Table, s_box};

/// What one end knows. The verifier has no oracle, and empty strings for the private inputs.
pub(crate) struct Knowledge<'a> {
    pub inputs: &'a [BitString],
    pub tables: &'a [Table],
    pub oracle: Option<&'a dyn Oracle>,
}

struct Memory<'a, 'p> {
    slots: Zeroizing<Vec<Wire<'p>>>,
    operands: Iter<'a, Operand>,
    pieces: &'a [Piece],
}

impl<'p> Memory<'_, 'p> {
    /// Works out the next operand.
    #[inline(always)]
    fn load(&mut self, gates: &Gates<'p>, word: &mut [Wire<'p>]) {
        let operand = self.operands.next().expect("each step has its operands");
        let (pieces, rest) = self.pieces.split_at(operand.pieces.into());
        self.pieces = rest;
        word.fill(Wire::ZERO);
        if operand.constant != 0 {
            gates.add_constant(operand.constant, word);
        }
        for piece in pieces {
            // Most pieces of an automaton have one lane, for which a loop costs more than the xor.
            if piece.count == 1 {
                word[usize::from(piece.lane)] ^= self.slots[piece.slot as usize];
                continue;
            }
            let lanes = &mut word[piece.lane.into()..][..piece.count.into()];
            let slots = &self.slots[piece.slot as usize..];
            if piece.repeats {
                lanes.iter_mut().for_each(|lane| *lane ^= slots[0]);
            } else {
                Wire::add(lanes, slots);
            }
        }
    }

    /// Joins so many whole words.
    fn load_all(&mut self, gates: &Gates<'p>, count: u16) -> Zeroizing<Vec<Wire<'p>>> {
        let mut wires = Zeroizing::new(vec![Wire::ZERO; usize::from(count) * WORD]);
        wires
            .chunks_mut(WORD)
            .for_each(|word| self.load(gates, word));
        wires
    }
}

/// An oracle's answer of the wrong length is an error. The run goes on with zeros for the rest.
pub(crate) fn run(
    program: &Program,
    knowledge: &Knowledge,
    gates: &mut Gates,
) -> Result<(), zkmbc_r1cs::Error> {
    let mut memory = Memory {
        slots: Zeroizing::new(vec![Wire::ZERO; program.slots as usize]),
        operands: program.operands.iter(),
        pieces: &program.pieces,
    };
    let (mut words, mut answers, mut result) = ([[Wire::ZERO; WORD]; DEGREE], Vec::new(), Ok(()));
    for step in &program.steps {
        let (width, count) = (usize::from(step.width), usize::from(step.operands));
        match step.action {
            Action::Lookup { set, query, answer } => {
                let wires = memory.load_all(gates, step.operands);
                let bytes = wires
                    .chunks(8)
                    .take(query as usize)
                    .map(|it| value_of(it) as u8);
                let (set, query) = (set as usize, Zeroizing::new(Vec::from_iter(bytes)));
                let bytes = knowledge.oracle.map(|it| it.answer_bytes(set, &query));
                let (expected, given) = (answer as usize, bytes.as_ref().map(Vec::len));
                if let Some(given) = given.filter(|it| *it != expected) {
                    result = Err(zkmbc_r1cs::Error::LookupAnswer {
                        set,
                        expected,
                        given,
                    });
                }
                answers.push(BitString(bytes.unwrap_or_default().into()));
                continue;
            }
            Action::Keep(bits) => {
                let wires = memory.load_all(gates, step.operands);
                gates.keep(&wires[..bits as usize]);
                continue;
            }
            _ => with_vectors(
                #[inline(always)]
                || {
                    for word in &mut words[..count] {
                        memory.load(gates, &mut word[..width]);
                    }
                },
            ),
        }
        let operands = words.each_ref().map(|it| &it[..width]);
        let [a, b, c, _] = operands;
        let slots = if step.action.has_result() { width } else { 0 };
        let out = &mut memory.slots[step.out as usize..][..slots];
        match step.action {
            Action::Read(Source::Public(input), start) => {
                out.fill(Wire::ZERO);
                gates.add_constant(knowledge.inputs[input as usize].word_at(start), out);
            }
            Action::Read(Source::Private(input), start) => {
                gates.witness(knowledge.inputs[input as usize].word_at(start), out);
            }
            Action::Read(Source::Answer(lookup), start) => {
                gates.witness(answers[lookup as usize].word_at(start), out);
            }
            Action::Read(Source::Cell(cell), start) => {
                gates.read(cell as usize, start as usize, out)
            }
            Action::Copy => out.copy_from_slice(a),
            Action::Mask => {
                for ((out, public), any) in out.iter_mut().zip(a).zip(b) {
                    *out = any.times_public(*public);
                }
            }
            Action::Product => gates.product(&operands[..count], out),
            Action::Forbid => {
                gates.assert_product(&operands[..count], &[Wire::ZERO; WORD][..width])
            }
            Action::Carries => gates.carries(a, b, c[0], out),
            Action::Substitute => s_box::substitute(gates, a, out),
            Action::Entry { set, index_bits } => {
                let entry = std::array::from_fn(|i| [b, c][i / WORD][i % WORD]);
                let table = knowledge.tables[set as usize].entries();
                gates.assert_entry(table, &a[..index_bits.into()], &entry);
            }
            Action::Lookup { .. } | Action::Keep(_) => unreachable!("done above"),
        }
    }
    words.zeroize();
    result
}
