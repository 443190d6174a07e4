//! How many tests run at once, whatever the number of the runner's threads.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// A test spends much of its time in one process at a time, so two keep two cores busy.
/// More would not fit in memory.
const PLACES: usize = 2;

static FREE: Mutex<usize> = Mutex::new(PLACES);
static FREED: Condvar = Condvar::new();

pub struct Turn(usize);

/// Beside one other test.
pub fn turn() -> Turn {
    Turn::take(1)
}

/// For a test in which a proof must be made or verified before a real timeout.
pub fn alone() -> Turn {
    Turn::take(PLACES)
}

fn free() -> MutexGuard<'static, usize> {
    FREE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Turn {
    fn take(places: usize) -> Self {
        // First come, first served, so that a test that needs every place gets them.
        static LINE: Mutex<()> = Mutex::new(());
        let _first = LINE.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = FREED.wait_while(free(), |free| *free < places);
        *waited.unwrap_or_else(PoisonError::into_inner) -= places;
        Self(places)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *free() += self.0;
        FREED.notify_all();
    }
}
