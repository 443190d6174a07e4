//! The stack of open brackets, for 21 bits of witness a byte where a shift register would take 64.
//!
//! Entry `n` says whether the bracket at depth `n` is an object's. It lies in ring `n % 4`. Four
//! bytes touch at most one entry of each ring, so the rings move only once in four bytes.
//!
//! A ring moves by swapping neighbours: the even pairs, or the odd pairs, in turn. That brings each
//! of its cells to the front, and a pop undoes a push by the same swaps, so a pair needs one gate.

use zkmbc_ir::{Builder, Term};
use zkmbc_parsers::body::{MAX_DEPTH, fault};

use super::lexer::Context;
use super::logic::Logic;

/// The bytes between two moves of the rings.
pub const BLOCK: usize = 4;
pub const DEPTH_BITS: usize = MAX_DEPTH.ilog2() as usize + 1;
const RING: usize = MAX_DEPTH / BLOCK;

pub struct Nesting<'a> {
    b: &'a Builder,
    depth: Vec<Term>,
    in_object: Term,
    rings: Vec<Vec<Term>>,
    /// The depth at the start of the block.
    settled: Vec<Term>,
    /// The entry of each ring that the block touches.
    fronts: Vec<Term>,
}

impl<'a> Nesting<'a> {
    pub const LEN: usize = DEPTH_BITS + 1 + MAX_DEPTH;

    /// At the start of a block.
    pub fn new(b: &'a Builder, state: &[Term]) -> Self {
        let (depth, rings) = (&state[..DEPTH_BITS], state[DEPTH_BITS + 1..].chunks(RING));
        Self {
            b,
            depth: depth.into(),
            in_object: state[DEPTH_BITS],
            fronts: rings.clone().map(|it| it[0]).collect(),
            rings: rings.map(Vec::from).collect(),
            settled: depth.into(),
        }
    }

    /// At the end of a block.
    pub fn state(&self) -> Vec<Term> {
        [&self.depth[..], &[self.in_object], &self.rings.concat()].concat()
    }

    pub fn context(&self) -> Context {
        Context {
            in_object: self.in_object,
            is_outermost: self.at(0, self.b.bool(true)),
        }
    }

    /// Whether the event happens while so many brackets are open.
    pub fn at(&self, depth: usize, event: Term) -> Term {
        let (b, (low, high)) = (self.b, self.depth.split_at(2));
        let is_near = b.all(&b.spell(high, depth / 4));
        b.all(&[event, is_near, b.function(low, 4, |it| it == depth % 4)])
    }

    /// It takes no bracket to close at depth 0, and none to open straight after one has closed.
    pub fn step(&mut self, opens: Term, closes: Term, is_curly: Term) {
        let b = self.b;
        b.forbid(fault::DEPTH, &[opens, self.depth[DEPTH_BITS - 1]]);
        let mut flips = vec![b.xor(opens, closes)];
        for (place, &bit) in self.depth[..DEPTH_BITS - 1].iter().enumerate() {
            flips.push(b.and(flips[place], b.xor(bit, closes)));
        }
        let is_even = b.xor(flips[0], flips[1]);
        let is_third = b.and(is_even, self.depth[1]);
        let touched = [
            b.xor(is_even, is_third),
            b.xor(flips[1], flips[2]),
            is_third,
            flips[2],
        ];
        let mut popped = self.in_object;
        for (front, is_touched) in self.fronts.iter_mut().zip(touched) {
            let swap = b.and(is_touched, b.xor(*front, self.in_object));
            (*front, popped) = (b.xor(*front, swap), b.xor(popped, swap));
        }
        self.in_object = b.ite(opens, is_curly, popped);
        (self.depth.iter_mut().zip(flips)).for_each(|(bit, flip)| *bit = b.xor(*bit, flip));
    }

    /// Ends a block.
    pub fn settle(&mut self) {
        let b = self.b;
        // Whether an odd number of the stack's entries are `class` modulo 8.
        let is_odd =
            |depth: &[Term], class| b.xor(depth[3], b.function(&depth[..3], 8, |it| it > class));
        for (index, ring) in self.rings.iter_mut().enumerate() {
            let classes = [index, index + BLOCK];
            let before = classes.map(|it| is_odd(&self.settled, it));
            let moves = [0, 1].map(|it| b.xor(before[it], is_odd(&self.depth, classes[it])));
            let old = ring.clone();
            for cell in (0..RING).step_by(2).chain((1..RING).step_by(2)) {
                let next = (cell + 1) % RING;
                let swap = b.and(moves[cell % 2], b.xor(old[cell], old[next]));
                (ring[cell], ring[next]) = (b.xor(ring[cell], swap), b.xor(ring[next], swap));
            }
            let is_push = b.not(b.parity(&[moves[1], before[0], before[1]]));
            let change = b.xor(ring[0], self.fronts[index]);
            ring[0] = b.xor(ring[0], b.all(&[b.parity(&moves), is_push, change]));
            self.fronts[index] = ring[0];
        }
        self.settled = self.depth.clone();
    }
}
