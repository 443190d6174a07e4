//! Gathers gates into steps on whole words.
//!
//! One step of each kind stays open, and takes gates until it is full or one of its results is read.

use zkmbc_bits::{Action, Operand, Piece, Program, Source, Step, WORD};

use super::bit::{Bit, Variable};

/// A step that can take more lanes.
pub(super) struct Open {
    action: Action,
    block: u32,
    width: usize,
    operands: Vec<Vec<Bit>>,
    /// The one behind each lane that it forbids.
    pub assertions: Vec<u32>,
}

/// Its program has a block in place of each step's slot, and a variable in place of each piece's.
#[derive(Default)]
pub(super) struct Emitter {
    program: Program,
    open: Vec<Open>,
    /// By block.
    is_open: Vec<bool>,
    assertions: Vec<u32>,
    closed_witness: usize,
}

pub(super) fn block_of(variable: Variable) -> usize {
    variable as usize / WORD
}

impl Open {
    fn step(&self) -> Step {
        Step {
            action: self.action,
            width: self.width as u8,
            operands: self.operands.len() as u16,
            out: self.block,
        }
    }

    fn next_variable(&self) -> Variable {
        self.block * WORD as u32 + self.width as u32
    }
}

impl Emitter {
    /// Gives the program, the number of blocks, and the assertion behind each forbidden lane.
    pub fn finish(mut self) -> (Program, usize, Vec<u32>) {
        while !self.open.is_empty() {
            self.close(0);
        }
        (self.program, self.is_open.len(), self.assertions)
    }

    fn start(&mut self, action: Action, operands: usize) -> usize {
        self.open.push(Open {
            action,
            block: self.is_open.len() as u32,
            width: 0,
            operands: vec![Vec::new(); operands],
            assertions: Vec::new(),
        });
        self.is_open.push(true);
        self.open.len() - 1
    }

    fn close(&mut self, place: usize) {
        let step = self.open.remove(place);
        let closed = step.step();
        self.closed_witness += closed.witness_bits();
        self.is_open[step.block as usize] = false;
        step.operands.iter().for_each(|it| self.write_operand(it));
        self.assertions.extend(step.assertions);
        self.program.steps.push(closed);
    }

    /// Of all gates so far.
    pub fn witness_bits(&self) -> usize {
        let open = self.open.iter().map(|it| it.step().witness_bits());
        self.closed_witness + open.sum::<usize>()
    }

    fn close_where(&mut self, wanted: impl Fn(&Open) -> bool) {
        if let Some(place) = self.open.iter().position(wanted) {
            self.close(place);
        }
    }

    /// Makes sure that these bits are worked out before any step that is open now or later.
    fn need(&mut self, bits: &[Bit]) {
        for &variable in bits.iter().flat_map(Bit::variables) {
            if self.is_open[block_of(variable)] {
                self.close_where(|it| it.block as usize == block_of(variable));
            }
        }
    }

    fn write_operand(&mut self, word: &[Bit]) {
        let pieces = &mut self.program.pieces;
        let (first, mut constant) = (pieces.len(), 0);
        // The pieces that reach the lane before, and this one.
        let (mut before, mut now) = (Vec::<usize>::new(), Vec::new());
        for (lane, bit) in (0..).zip(word) {
            constant |= u64::from(bit.is_negated) << lane;
            for &slot in bit.variables() {
                let goes_on = |it: &Piece| {
                    let runs = it.slot + u32::from(it.count) == slot
                        && block_of(it.slot) == block_of(slot);
                    runs && !it.repeats || it.slot == slot && (it.repeats || it.count == 1)
                };
                if let Some(at) = before.iter().position(|it| goes_on(&pieces[*it])) {
                    let piece = &mut pieces[before[at]];
                    (piece.count, piece.repeats) = (piece.count + 1, piece.slot == slot);
                    now.push(before.swap_remove(at));
                } else {
                    now.push(pieces.len());
                    pieces.push(Piece {
                        slot,
                        lane,
                        count: 1,
                        repeats: false,
                    });
                }
            }
            std::mem::swap(&mut before, &mut now);
            now.clear();
        }
        let pieces = (pieces.len() - first) as u16;
        self.program.operands.push(Operand { constant, pieces });
    }

    /// The open step of this kind, if it has room for so many lanes, or else a new one.
    pub fn step_for(&mut self, action: Action, operands: usize, lanes: usize) -> &mut Open {
        let is_alike = |it: &Open| it.action == action && it.operands.len() == operands;
        self.close_where(|it| is_alike(it) && it.width + lanes > WORD);
        let place = self.open.iter().position(is_alike);
        let place = place.unwrap_or_else(|| self.start(action, operands));
        &mut self.open[place]
    }

    /// One lane of an action that treats each lane alone.
    pub fn gate(&mut self, action: Action, operands: &[Bit]) -> Bit {
        self.need(operands);
        let step = self.step_for(action, operands.len(), 1);
        let variable = step.next_variable();
        (step.operands.iter_mut().zip(operands)).for_each(|(word, bit)| word.push(*bit));
        step.width += 1;
        let is_free = matches!(action, Action::Copy | Action::Mask);
        Bit::variable(variable, is_free && operands.iter().all(|it| it.is_public))
    }

    pub fn substitute(&mut self, byte: &[Bit]) -> Vec<Bit> {
        self.need(byte);
        let step = self.step_for(Action::Substitute, 1, 8);
        let first = step.next_variable();
        step.operands[0].extend(byte);
        step.width += 8;
        (first..first + 8)
            .map(|it| Bit::variable(it, false))
            .collect()
    }

    /// The majority of three bits. It joins the step whose last result `carry` is.
    pub fn carry(&mut self, a: Bit, b: Bit, carry: Bit) -> Bit {
        self.need(&[a, b]);
        let goes_on =
            |it: &Open| it.width < WORD && carry == Bit::variable(it.next_variable() - 1, false);
        self.close_where(|it| it.action == Action::Carries && !goes_on(it));
        if !self.open.iter().any(|it| it.action == Action::Carries) {
            self.need(&[carry]);
            self.step_for(Action::Carries, 3, 1).operands[2].push(carry);
        }
        let step = self.step_for(Action::Carries, 3, 1);
        let variable = step.next_variable();
        step.operands[0].push(a);
        step.operands[1].push(b);
        step.width += 1;
        Bit::variable(variable, false)
    }

    /// Bit `at` of a source.
    pub fn read(&mut self, source: Source, at: u32) -> Bit {
        let end = |it: &Open| match it.action {
            Action::Read(from, start) if from == source => Some(start + it.width as u32),
            _ => None,
        };
        self.close_where(|it| end(it).is_some_and(|end| end != at || it.width == WORD));
        let place = self.open.iter().position(|it| end(it).is_some());
        let place = place.unwrap_or_else(|| self.start(Action::Read(source, at), 0));
        let variable = self.open[place].next_variable();
        self.open[place].width += 1;
        Bit::variable(variable, matches!(source, Source::Public(_)))
    }

    /// A step with no result, on whole words.
    pub fn whole<'a>(&mut self, action: Action, words: impl IntoIterator<Item = &'a [Bit]>) {
        let operands = Vec::from_iter(words.into_iter().map(<[Bit]>::to_vec));
        operands.iter().for_each(|it| self.need(it));
        let place = self.start(action, 0);
        (self.open[place].width, self.open[place].operands) = (WORD, operands);
        self.close(place);
    }
}
