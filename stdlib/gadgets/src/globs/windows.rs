//! A name as its text, and the places where its labels start.
//!
//! At level `l`, the text is cut into blocks of 2^l places. A block's *window* is the text from the
//! block's last dot on. A dot with 2^l - 1 other characters after it is the last of its block, so a
//! literal that starts that way is in the text exactly if it starts some window.

use std::collections::HashMap;

use zkmbc_ir::{Builder, Target, Term};

use crate::bytes;

pub(super) struct Windows<'a> {
    b: &'a Builder,
    /// At least one zero, and then a dot and the name, unless that is the root.
    text: Vec<Term>,
    /// By level, block and offset.
    bytes: HashMap<(u32, usize, usize), Term>,
    /// By level and block.
    dots: HashMap<(u32, usize), Term>,
    equalities: HashMap<(Term, u8), Term>,
}

impl<'a> Windows<'a> {
    pub fn new(b: &'a Builder, key: &[Term]) -> Self {
        Self {
            b,
            text: Vec::from_iter([b.byte(0)].iter().chain(key.iter().rev()).copied()),
            bytes: HashMap::new(),
            dots: HashMap::new(),
            equalities: HashMap::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn at_end(&mut self, literal: &[u8]) -> Term {
        match self.len().checked_sub(literal.len()) {
            Some(place) => self.reads(0, place, literal),
            None => self.b.bool(false),
        }
    }

    pub fn anywhere(&mut self, level: u32, literal: &[u8]) -> Term {
        let (b, places) = (self.b, (self.len() + 1).saturating_sub(literal.len()));
        let blocks = 0..places.div_ceil(1 << level);
        b.any(&Vec::from_iter(
            blocks.map(|it| self.reads(level, it, literal)),
        ))
    }

    /// Whether a window starts with the literal. At level 0 a block is one place, dot or not.
    pub fn reads(&mut self, level: u32, block: usize, literal: &[u8]) -> Term {
        let b = self.b;
        let window = Vec::from_iter((0..literal.len()).map(|it| self.byte(level, block, it)));
        b.all(&match b.target() {
            Target::Field => {
                let wanted = bytes::pack(b, &bytes::constant(b, literal));
                let pairs = bytes::pack(b, &window).into_iter().zip(wanted);
                Vec::from_iter(pairs.map(|(found, wanted)| b.eq(found, wanted)))
            }
            Target::Bits => {
                Vec::from_iter((window.iter().zip(literal)).map(|(&it, &is)| self.equals(it, is)))
            }
        })
    }

    fn byte(&mut self, level: u32, block: usize, offset: usize) -> Term {
        if level == 0 {
            return (self.text.get(block + offset).copied()).unwrap_or_else(|| self.b.byte(0));
        }
        if let Some(&known) = self.bytes.get(&(level, block, offset)) {
            return known;
        }
        let [early, late] = [0, 1].map(|half| self.byte(level - 1, 2 * block + half, offset));
        let is_late = self.has_dot(level - 1, 2 * block + 1);
        let byte = self.b.ite(is_late, late, early);
        self.bytes.insert((level, block, offset), byte);
        byte
    }

    fn has_dot(&mut self, level: u32, block: usize) -> Term {
        if let Some(&known) = self.dots.get(&(level, block)) {
            return known;
        }
        let b = self.b;
        let has_dot = match level {
            0 => self.reads(0, block, b"."),
            _ => b.any(&[0, 1].map(|half| self.has_dot(level - 1, 2 * block + half))),
        };
        self.dots.insert((level, block), has_dot);
        has_dot
    }

    /// Each test of two bits is an xor of them and their product. So on bits, all tests of one byte
    /// share four ANDs, and each adds one.
    fn equals(&mut self, byte: Term, value: u8) -> Term {
        let b = self.b;
        let digit = |place: u32| {
            let [low, high] = [place, place + 1].map(|it| b.bit(byte, it));
            let both = b.and(low, high);
            match value >> place & 3 {
                0 => b.not(b.xor(b.xor(low, high), both)),
                1 => b.xor(low, both),
                2 => b.xor(high, both),
                _ => both,
            }
        };
        *(self.equalities.entry((byte, value))).or_insert_with(|| b.all(&[0, 2, 4, 6].map(digit)))
    }
}
