//! When a server gets another connection, for requests that cannot share one.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use crate::lock;

/// A connection costs an opening, so a request first waits so long for one that there is.
pub(super) const FIRST_WAIT: Duration = Duration::from_millis(20);
/// As many as a browser opens.
const USUAL_CONNECTIONS: usize = 6;
/// More come one at a time, when no response has begun for so long: lasting requests hold them all.
pub(super) const STANDSTILL: Duration = Duration::from_secs(1);
const MAX_CONNECTIONS: usize = 32;

/// It counts until it is dropped.
pub(super) type Counted = Arc<()>;

pub(super) struct Pool {
    /// The count of each includes this handle. For connections it stands for the server's first.
    requests: Counted,
    connections: Counted,
    last_progress: Mutex<Instant>,
}

impl Pool {
    pub fn new() -> Self {
        Self {
            requests: Counted::default(),
            connections: Counted::default(),
            last_progress: Mutex::new(Instant::now()),
        }
    }

    pub fn count_request(&self) -> Counted {
        self.requests.clone()
    }

    pub fn note_response(&self) {
        *lock(&self.last_progress) = Instant::now();
    }

    /// The place of a further connection, if one is due.
    pub fn grow(&self) -> Option<Counted> {
        let mut last_progress = lock(&self.last_progress);
        let connections = Arc::strong_count(&self.connections);
        let limit = match last_progress.elapsed() < STANDSTILL {
            true => USUAL_CONNECTIONS,
            false => MAX_CONNECTIONS,
        };
        (connections < limit.min(Arc::strong_count(&self.requests) - 1)).then(|| {
            *last_progress = Instant::now();
            self.connections.clone()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn connections_follow_requests_up_to_six_and_then_only_at_a_standstill() {
        let pool = Pool::new();
        let grow = || Vec::from_iter(std::iter::from_fn(|| pool.grow()));
        let _first = pool.count_request();
        assert!(grow().is_empty());
        let _others = vec![pool.count_request(); 99];
        let mut extra = grow();
        assert_eq!(extra.len() + 1, USUAL_CONNECTIONS);
        for count in USUAL_CONNECTIONS + 1..50 {
            tokio::time::sleep(STANDSTILL).await;
            extra.extend(grow());
            assert_eq!(extra.len() + 1, count.min(MAX_CONNECTIONS));
        }
    }
}
