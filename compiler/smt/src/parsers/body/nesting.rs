//! The rings against an array with an entry for each depth.

use zkmbc_ir::{Builder, Sort, Term};
use zkmbc_protocols::body::{BLOCK, parts};

use crate::contract::Contract;

const DEEPEST: usize = 32;
const DEPTH_BITS: usize = 6;
const RING: usize = DEEPEST / BLOCK;

struct Stack {
    depth: Term,
    in_object: Term,
    /// Those from `depth` on mean nothing.
    entries: Vec<Term>,
}

/// The cell of a ring's `row`th entry, when the ring holds so many.
fn cell(row: usize, height: usize) -> usize {
    (row + 1..height).fold(0, |at, push| match at % 2 == push % 2 {
        true => (at + 1) % RING,
        false => (at + RING - 1) % RING,
    })
}

impl Stack {
    fn of(b: &Builder, state: &[Term]) -> Self {
        let bits = state[..DEPTH_BITS].iter().rev().map(|&it| b.from_bool(it));
        let (depth, cells) = (b.concat(&Vec::from_iter(bits)), &state[DEPTH_BITS + 1..]);
        let entry = |index: usize| {
            let (ring, row) = (index % BLOCK, index / BLOCK);
            let at = |it: usize| {
                let height = (it - ring).div_ceil(BLOCK);
                b.and(
                    b.eq(depth, number(b, it)),
                    cells[ring * RING + cell(row, height)],
                )
            };
            b.any(&Vec::from_iter((index + 1..=DEEPEST).map(at)))
        };
        Self {
            depth,
            in_object: state[DEPTH_BITS],
            entries: (0..DEEPEST).map(entry).collect(),
        }
    }

    fn step(&mut self, b: &Builder, [opens, closes, is_curly]: [Term; 3]) {
        let mut top = b.bool(false);
        for (index, entry) in self.entries.iter_mut().enumerate() {
            top = b.ite(b.eq(self.depth, number(b, index + 1)), *entry, top);
            *entry = b.ite(
                b.and(opens, b.eq(self.depth, number(b, index))),
                self.in_object,
                *entry,
            );
        }
        self.in_object = b.ite(opens, is_curly, b.ite(closes, top, self.in_object));
        let (deeper, higher) = (
            b.add(self.depth, number(b, 1)),
            b.sub(self.depth, number(b, 1)),
        );
        self.depth = b.ite(opens, deeper, b.ite(closes, higher, self.depth));
    }
}

fn number(b: &Builder, value: usize) -> Term {
    b.bv(DEPTH_BITS as u32, value as u64)
}

/// It is given what the lexer sees to: nothing closes at depth 0, or opens straight after a close.
pub(super) fn block(b: &Builder) -> Contract {
    let before = b.private("state", Sort::Bool, DEPTH_BITS + 1 + DEEPEST);
    let block = b.private("brackets", Sort::Bool, 3 * BLOCK);
    let block = block.as_chunks().0;
    let (after, contexts) = parts::nesting(b, &before, block);
    let (mut stack, after) = (Stack::of(b, &before), Stack::of(b, &after));
    let mut given = vec![b.ule(stack.depth, number(b, DEEPEST))];
    let (mut accepts, mut agrees, mut has_closed) = (Vec::new(), Vec::new(), b.bool(false));
    for (&byte @ [opens, closes, _], [in_object, is_outermost]) in block.iter().zip(contexts) {
        let is_empty = b.eq(stack.depth, number(b, 0));
        given.push(b.not(b.and(closes, b.or(opens, is_empty))));
        given.push(b.not(b.and(opens, std::mem::replace(&mut has_closed, closes))));
        accepts.push(b.implies(opens, b.ult(stack.depth, number(b, DEEPEST))));
        agrees.extend([
            b.eq(in_object, stack.in_object),
            b.eq(is_outermost, is_empty),
        ]);
        stack.step(b, byte);
    }
    agrees.extend([
        b.eq(after.depth, stack.depth),
        b.eq(after.in_object, stack.in_object),
    ]);
    for (index, (&own, &expected)) in after.entries.iter().zip(&stack.entries).enumerate() {
        agrees.push(b.implies(b.ult(number(b, index), stack.depth), b.eq(own, expected)));
    }
    Contract {
        given,
        accepts: b.all(&accepts),
        agrees: b.all(&agrees),
    }
}
