//! Builds a machine's gates, and shares equal ones.

use std::collections::HashMap;
use std::ops::Not;

use super::Machine;

/// The most operands of an AND.
const DEGREE: usize = 4;

/// A gate's output, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Wire(u32);

impl Wire {
    pub(crate) const FALSE: Self = Self(0);
    pub(crate) const TRUE: Self = Self(1);

    pub fn gate(self) -> usize {
        self.0 as usize / 2
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub(crate) fn negated_if(self, condition: bool) -> Self {
        Self(self.0 ^ u32::from(condition))
    }

    pub(crate) fn constant(value: bool) -> Self {
        Self::FALSE.negated_if(value)
    }
}

impl Not for Wire {
    type Output = Self;

    fn not(self) -> Self {
        self.negated_if(true)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    False,
    /// A bit of the byte that is read.
    Bit(u8),
    /// Whether the byte is part of the text. If not, the step changes nothing.
    Inside,
    /// A bit of the memory.
    Latch(u32),
    Xor([Wire; 2]),
    /// Unused places hold true.
    And([Wire; DEGREE]),
}

impl Gate {
    fn operands(&mut self) -> &mut [Wire] {
        match self {
            Self::Xor(it) => it,
            Self::And(it) => it,
            Self::False | Self::Bit(_) | Self::Inside | Self::Latch(_) => &mut [],
        }
    }
}

pub(crate) struct Logic {
    gates: Vec<Gate>,
    shared: HashMap<Gate, Wire>,
    next: Vec<Wire>,
}

impl Logic {
    pub fn new() -> Self {
        Self {
            gates: vec![Gate::False],
            shared: HashMap::new(),
            next: Vec::new(),
        }
    }

    pub fn gate(&mut self, gate: Gate) -> Wire {
        *self.shared.entry(gate).or_insert_with(|| {
            self.gates.push(gate);
            Wire(2 * (self.gates.len() as u32 - 1))
        })
    }

    /// A bit of memory that starts false. Its negation serves as one that starts true.
    pub fn latch(&mut self) -> Wire {
        self.next.push(Wire::FALSE);
        self.gate(Gate::Latch(self.next.len() as u32 - 1))
    }

    pub fn latches(&mut self, count: usize) -> Vec<Wire> {
        (0..count).map(|_| self.latch()).collect()
    }

    /// What a latch holds after the step.
    pub fn set(&mut self, latch: Wire, value: Wire) {
        let Gate::Latch(index) = self.gates[latch.gate()] else {
            unreachable!("only latches are set");
        };
        self.next[index as usize] = value.negated_if(latch.is_negated());
    }

    pub fn set_if(&mut self, condition: Wire, latches: &[Wire], values: &[Wire]) {
        for (&latch, &value) in latches.iter().zip(values) {
            let next = self.choose(condition, value, latch);
            self.set(latch, next);
        }
    }

    pub fn xor(&mut self, a: Wire, b: Wire) -> Wire {
        let [low, high] = [a.min(b), a.max(b)].map(|it| Wire(it.0 & !1));
        let sum = match low {
            _ if low == high => Wire::FALSE,
            Wire::FALSE => high,
            _ => self.gate(Gate::Xor([low, high])),
        };
        sum.negated_if(a.is_negated() != b.is_negated())
    }

    /// The xor of all. Of wires that exclude each other, this is their OR, and costs no AND.
    pub fn sum(&mut self, wires: &[Wire]) -> Wire {
        (wires.iter()).fold(Wire::FALSE, |sum, &it| self.xor(sum, it))
    }

    pub fn all(&mut self, wires: &[Wire]) -> Wire {
        let mut wires = Vec::from_iter(wires.iter().copied().filter(|&it| it != Wire::TRUE));
        wires.sort_unstable();
        wires.dedup();
        if wires.contains(&Wire::FALSE) || wires.windows(2).any(|it| it[0] == !it[1]) {
            return Wire::FALSE;
        }
        let mut done = 0;
        while wires.len() - done > 1 {
            let operands = std::array::from_fn(|it| *wires.get(done + it).unwrap_or(&Wire::TRUE));
            done = wires.len().min(done + DEGREE);
            wires.push(self.gate(Gate::And(operands)));
        }
        wires.pop().unwrap_or(Wire::TRUE)
    }

    pub fn and(&mut self, a: Wire, b: Wire) -> Wire {
        self.all(&[a, b])
    }

    pub fn any(&mut self, wires: &[Wire]) -> Wire {
        !self.all(&Vec::from_iter(wires.iter().map(|&it| !it)))
    }

    pub fn choose(&mut self, condition: Wire, then: Wire, otherwise: Wire) -> Wire {
        let difference = self.xor(then, otherwise);
        let change = self.and(condition, difference);
        self.xor(otherwise, change)
    }

    /// For each place, whether two words agree there.
    pub fn agreement(&mut self, a: &[Wire], b: &[Wire]) -> Vec<Wire> {
        a.iter().zip(b).map(|(&a, &b)| !self.xor(a, b)).collect()
    }

    /// Words have their lowest bit first.
    pub fn equals(&mut self, word: &[Wire], value: usize) -> Wire {
        let bit = |(place, it): (usize, &Wire)| it.negated_if(value >> place & 1 == 0);
        self.all(&Vec::from_iter(word.iter().enumerate().map(bit)))
    }

    /// The value of the one case that holds, or zero.
    pub fn select(&mut self, cases: &[(Wire, usize)], width: usize) -> Vec<Wire> {
        let bit = |place: usize| {
            let those = cases.iter().filter(|it| it.1 >> place & 1 == 1);
            self.sum(&Vec::from_iter(those.map(|it| it.0)))
        };
        (0..width).map(bit).collect()
    }

    /// Drops unused gates, and orders the rest by depth, so that a prover can run neighbours together.
    pub fn finish(mut self, found: Wire, matches: Wire) -> Machine {
        let mut is_used = vec![false; self.gates.len()];
        for root in self.next.iter().chain(&[found, matches, Wire::FALSE]) {
            is_used[root.gate()] = true;
        }
        for (index, gate) in self.gates.iter_mut().enumerate().rev() {
            if is_used[index] {
                (gate.operands().iter()).for_each(|it| is_used[it.gate()] = true);
            }
        }
        let mut depths = Vec::<usize>::new();
        for gate in &mut self.gates {
            let below = gate.operands().iter().map(|it| depths[it.gate()] + 1);
            depths.push(below.max().unwrap_or(0));
        }
        let mut order = Vec::from_iter((0..self.gates.len()).filter(|&it| is_used[it]));
        order.sort_by_key(|&it| depths[it]);
        let mut places = vec![0; self.gates.len()];
        (order.iter().zip(0..)).for_each(|(&old, new)| places[old] = new);
        let moved = |it: Wire| Wire(2 * places[it.gate()]).negated_if(it.is_negated());
        let gate = |&old: &usize| {
            let mut gate = self.gates[old];
            gate.operands().iter_mut().for_each(|it| *it = moved(*it));
            gate
        };
        Machine {
            gates: order.iter().map(gate).collect(),
            next: self.next.iter().copied().map(moved).collect(),
            found: moved(found),
            matches: moved(matches),
        }
    }
}
