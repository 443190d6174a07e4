//! The progress of a step whose pieces run side by side.

use std::sync::Mutex;

use zkmbc_bundle::Progress;

pub(crate) struct Tally<'a> {
    step: &'a str,
    progress: Progress<'a>,
    /// Done, and in all.
    counts: Mutex<[u64; 2]>,
}

impl<'a> Tally<'a> {
    pub fn start(step: &'a str, total: usize, progress: Progress<'a>) -> Self {
        progress(step, 0, total as u64);
        Self {
            step,
            progress,
            counts: Mutex::new([0, total as u64]),
        }
    }

    /// For a step that learns its size on the way.
    pub fn expect(&self, total: usize) {
        self.change(|counts| counts[1] = total as u64);
    }

    pub fn count(&self) {
        self.change(|counts| counts[0] += 1);
    }

    fn change(&self, change: impl FnOnce(&mut [u64; 2])) {
        if let Ok(mut counts) = self.counts.lock() {
            change(&mut counts);
            (self.progress)(self.step, counts[0], counts[1]);
        }
    }
}
