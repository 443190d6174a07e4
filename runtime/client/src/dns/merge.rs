//! Equal queries that are asked at the same time share one proof.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;

use crate::{Error, Monitor, lock};

type Outcome = Result<Vec<u8>, Error>;

#[derive(Default)]
pub(super) struct Merger(Mutex<HashMap<Vec<u8>, Arc<OnceCell<Outcome>>>>);

/// Takes an entry out when it is answered, or when nobody waits for it any more.
struct Waiter<'a> {
    merger: &'a Merger,
    key: Vec<u8>,
    outcome: Option<Arc<OnceCell<Outcome>>>,
}

impl Merger {
    /// Runs `ask`, unless that is under way for the same key. If its caller leaves, another runs its own.
    pub async fn once(
        &self,
        key: Vec<u8>,
        monitor: &Monitor,
        ask: impl Future<Output = Outcome>,
    ) -> Outcome {
        let shared = lock(&self.0).entry(key.clone()).or_default().clone();
        let mut waiter = Waiter {
            merger: self,
            key,
            outcome: None,
        };
        let mut is_merged = true;
        let first = || {
            is_merged = false;
            ask
        };
        let outcome = waiter
            .outcome
            .insert(shared)
            .get_or_init(first)
            .await
            .clone();
        monitor.count(|it| it.merged += u64::from(is_merged));
        outcome
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut entries = lock(&self.merger.0);
        self.outcome = None;
        if (entries.get(&self.key)).is_some_and(|it| it.initialized() || Arc::strong_count(it) == 1)
        {
            entries.remove(&self.key);
        }
    }
}
