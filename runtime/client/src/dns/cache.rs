//! Answers, each kept until the shortest of its TTLs ends.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use super::answer::{aged, lifetime};

const MAX_SECONDS: u32 = 24 * 3600;
const MAX_ANSWER: usize = 8192;

struct Entry {
    answer: Vec<u8>,
    came: Instant,
    ends: Instant,
}

pub(super) struct Cache {
    capacity: usize,
    entries: HashMap<Vec<u8>, Entry>,
    by_end: BTreeSet<(Instant, Vec<u8>)>,
}

impl Cache {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            entries: HashMap::new(),
            by_end: BTreeSet::new(),
        }
    }

    pub fn get(&self, key: &[u8], now: Instant) -> Option<Vec<u8>> {
        let entry = self.entries.get(key).filter(|it| now < it.ends)?;
        Some(aged(&entry.answer, (now - entry.came).as_secs() as u32))
    }

    /// When it is full, the answer that ends first makes room.
    pub fn insert(&mut self, key: Vec<u8>, answer: Vec<u8>, now: Instant) {
        let Some(seconds @ 1..) = lifetime(&answer).filter(|_| answer.len() <= MAX_ANSWER) else {
            return;
        };
        let ends = now + Duration::from_secs(seconds.min(MAX_SECONDS).into());
        let entry = Entry {
            answer,
            came: now,
            ends,
        };
        if let Some(replaced) = self.entries.insert(key.clone(), entry) {
            self.by_end.remove(&(replaced.ends, key.clone()));
        }
        self.by_end.insert((ends, key));
        if self.entries.len() > self.capacity
            && let Some((_, first)) = self.by_end.pop_first()
        {
            self.entries.remove(&first);
        }
    }
}
