//! What an administrator sees: decisions, metrics, health and status.

pub mod admin;
mod decisions;
mod metrics;
mod prometheus;

pub use self::decisions::{DecisionLog, Event, Subject};
pub use self::metrics::Metrics;
use crate::shared::Shared;

impl Shared {
    pub fn report(&self, subject: &Subject, event: Event) {
        self.metrics.count_event(&event);
        if event.level() <= self.config().log.decisions {
            self.log.write(subject, &event);
        }
    }
}
