//! Keeps panics from reaching C.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};

pub const FAILED: &str = "the verifier failed, which is a bug in zkmbc";

pub fn caught<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(FAILED.into()))
}

/// A value that is never used again once a panic may have left it half changed.
pub struct Guarded<T> {
    value: T,
    has_failed: AtomicBool,
}

impl<T> Guarded<T> {
    pub fn new(value: T) -> Self {
        let has_failed = AtomicBool::new(false);
        Self { value, has_failed }
    }

    pub fn with<R>(&self, work: impl FnOnce(&T) -> Result<R, String>) -> Result<R, String> {
        if self.has_failed.load(Ordering::SeqCst) {
            return Err(FAILED.into());
        }
        caught(|| Ok(work(&self.value)))
            .inspect_err(|_| self.has_failed.store(true, Ordering::SeqCst))?
    }
}
