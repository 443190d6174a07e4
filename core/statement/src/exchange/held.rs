//! The cells of an exchange, and the plaintext that waits for its parser.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use super::script::Wiring;
use super::{PIECE_LEN, ScriptStep, input};

/// Puts some bytes of some cells side by side, with zeros after them up to so many bytes.
pub type Join<C> = fn(&[(&C, Range<usize>)], usize) -> C;

/// Each end has one. It must see every step of every script, once and in order.
pub struct Held<C> {
    cells: BTreeMap<String, C>,
    waiting: VecDeque<(Arc<C>, Range<usize>)>,
    join: Join<C>,
}

impl<C: Clone> Held<C> {
    /// `zeros` gives the start of each state that the policy's circuits have.
    pub fn new(zeros: impl Fn(&str) -> Option<C>, join: Join<C>) -> Self {
        let state = |name: &str| Some((name.to_owned(), zeros(name)?));
        Self {
            cells: input::STATES.into_iter().filter_map(state).collect(),
            waiting: VecDeque::new(),
            join,
        }
    }

    /// Gives `run` the step's cells, and takes those that it keeps. After an error it is of no use.
    pub fn advance<T, E>(
        &mut self,
        step: &ScriptStep,
        run: impl FnOnce(&BTreeMap<String, C>) -> Result<(T, BTreeMap<String, C>), E>,
    ) -> Result<T, E> {
        match step.wiring {
            Wiring::Decrypts { key, .. } => {
                let name = crate::input::key_cell(step.circuit.cipher);
                let key = self.cells.get(key).cloned();
                self.cells.extend(key.map(|it| (name, it)));
            }
            Wiring::Reads(length) => {
                let text = self.take(length);
                self.cells.insert(input::TEXT.to_owned(), text);
            }
            Wiring::Neither => {}
        }
        let (result, mut kept) = run(&self.cells)?;
        if let (Wiring::Decrypts { routes, .. }, Some(bytes)) =
            (&step.wiring, kept.remove(input::DECRYPTED))
        {
            // Only the routed bytes are kept, or a byte in each of many records would hold a cell each.
            let parts = Vec::from_iter(routes.iter().map(|it| (&bytes, it.clone())));
            let length = routes.iter().map(Range::len).sum();
            if length > 0 {
                let joined = Arc::new((self.join)(&parts, length));
                self.waiting.push_back((joined, 0..length));
            }
        }
        self.cells.append(&mut kept);
        Ok(result)
    }

    fn take(&mut self, mut length: usize) -> C {
        let mut parts = Vec::new();
        while length > 0 {
            let (cell, bytes) = (self.waiting.pop_front()).expect("a script decrypts first");
            let end = bytes.end.min(bytes.start + length);
            if end < bytes.end {
                self.waiting.push_front((cell.clone(), end..bytes.end));
            }
            length -= end - bytes.start;
            parts.push((cell, bytes.start..end));
        }
        let parts = Vec::from_iter(parts.iter().map(|(cell, it)| (&**cell, it.clone())));
        (self.join)(&parts, PIECE_LEN)
    }
}
