use std::sync::{Mutex, OnceLock, PoisonError};

use crate::Error;

/// A value that is slow to make and may fail. One thread makes it while the others wait.
pub(crate) struct Lazy<T> {
    value: OnceLock<T>,
    turn: Mutex<()>,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self {
            value: OnceLock::new(),
            turn: Mutex::new(()),
        }
    }
}

impl<T> Lazy<T> {
    pub(crate) fn get(&self, make: impl FnOnce() -> Result<T, Error>) -> Result<&T, Error> {
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        let value = make()?;
        Ok(self.value.get_or_init(|| value))
    }

    pub(crate) fn ready(&self) -> Option<&T> {
        self.value.get()
    }

    /// Does nothing if the value is already there.
    pub(crate) fn offer(&self, value: T) {
        let _ = self.value.set(value);
    }
}
