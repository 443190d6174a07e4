//! The proofs that an opening, a request or a response owes, in their order.

use std::ops::Range;

use zkmbc_r1cs::Inputs;

use super::layout::{Group, Layout};
use super::{GROUP_LEN, PIECE_LEN, circuit};
use crate::{Cipher, CircuitId, Role, input};

/// A text that one parser reads from its start to its end.
pub(super) struct Section {
    pub role: Role,
    pub length: usize,
    pub marks: Option<Marks>,
    /// Those that each of its pieces has.
    pub inputs: Inputs,
}

/// Rows of a bit for each byte of a section.
pub(super) struct Marks {
    pub input: &'static str,
    /// The bits that are set in each.
    pub rows: Vec<Vec<Range<usize>>>,
}

enum Entry {
    Decrypt(Range<usize>),
    Read { section: usize, at: usize },
    End,
}

pub struct Script {
    cipher: Cipher,
    /// With the name of the cell that holds its key.
    layout: Option<(Layout, &'static str)>,
    groups: Vec<Group>,
    sections: Vec<Section>,
    end: (Role, Inputs),
    entries: Vec<Entry>,
}

/// One statement of a script.
pub struct ScriptStep {
    pub circuit: CircuitId,
    pub inputs: Inputs,
    pub(super) wiring: Wiring,
}

/// What becomes of plaintext around a step.
pub(super) enum Wiring {
    /// These of its bytes wait for parsers.
    Decrypts {
        key: &'static str,
        routes: Vec<Range<usize>>,
    },
    /// It takes so many of the bytes that wait.
    Reads(usize),
    Neither,
}

impl Section {
    pub fn plain(role: Role, length: usize) -> Self {
        Self {
            role,
            length,
            marks: None,
            inputs: Inputs::new(),
        }
    }

    fn piece(&self, at: usize) -> (Inputs, usize) {
        let length = PIECE_LEN.min(self.length - at);
        let inputs = (self.inputs.clone())
            .with(input::CONTENT_LENGTH, [length as u64])
            .with(input::IS_FIRST, [u64::from(at == 0)]);
        let Some(Marks { input, rows }) = &self.marks else {
            return (inputs, length);
        };
        let mut bits = vec![0u64; rows.len() * PIECE_LEN];
        for (row, bits) in rows.iter().zip(bits.chunks_mut(PIECE_LEN)) {
            let within = |it: usize| it.clamp(at, at + length) - at;
            (row.iter()).for_each(|it| bits[within(it.start)..within(it.end)].fill(1));
        }
        (inputs.with(input, bits), length)
    }
}

impl Script {
    pub(super) fn single(cipher: Cipher, role: Role, inputs: Inputs) -> Self {
        Self {
            cipher,
            layout: None,
            groups: Vec::new(),
            sections: Vec::new(),
            end: (role, inputs),
            entries: vec![Entry::End],
        }
    }

    /// Puts the sections before its one step. They must be the bytes that the layout routes, in order.
    pub(super) fn after_reading(
        mut self,
        layout: Layout,
        key: &'static str,
        sections: Vec<Section>,
    ) -> Self {
        const GROUPS: usize = PIECE_LEN / GROUP_LEN;
        let (groups, mut entries, mut waiting) = (layout.groups(), Vec::new(), 0);
        let mut batches = (0..groups.len())
            .step_by(GROUPS)
            .map(|it| it..groups.len().min(it + GROUPS));
        for (section, it) in sections.iter().enumerate() {
            for at in (0..it.length).step_by(PIECE_LEN) {
                let length = PIECE_LEN.min(it.length - at);
                while waiting < length {
                    let batch = batches.next().expect("the layout routes every section");
                    let routes = layout.routes(&groups[batch.clone()]);
                    waiting += routes.iter().map(Range::len).sum::<usize>();
                    entries.push(Entry::Decrypt(batch));
                }
                waiting -= length;
                entries.push(Entry::Read { section, at });
            }
        }
        self.entries
            .splice(..0, entries.into_iter().chain(batches.map(Entry::Decrypt)));
        (self.layout, self.groups, self.sections) = (Some((layout, key)), groups, sections);
        self
    }

    /// How many proofs it has.
    pub fn steps(&self) -> usize {
        self.entries.len()
    }

    pub fn circuit(&self, index: usize) -> CircuitId {
        let role = match self.entries[index] {
            Entry::Decrypt(_) => Role::Decrypt,
            Entry::Read { section, .. } => self.sections[section].role,
            Entry::End => self.end.0,
        };
        circuit(role, self.cipher)
    }

    pub fn step(&self, index: usize) -> ScriptStep {
        let (inputs, wiring) = match &self.entries[index] {
            Entry::Decrypt(batch) => {
                let (layout, key) = self.layout.as_ref().expect("groups come from a layout");
                let groups = &self.groups[batch.clone()];
                let routes = layout.routes(groups);
                (layout.inputs(groups), Wiring::Decrypts { key, routes })
            }
            &Entry::Read { section, at } => {
                let (inputs, length) = self.sections[section].piece(at);
                (inputs, Wiring::Reads(length))
            }
            Entry::End => (self.end.1.clone(), Wiring::Neither),
        };
        ScriptStep {
            circuit: self.circuit(index),
            inputs,
            wiring,
        }
    }
}
