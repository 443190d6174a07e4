//! What an administrator sees: decisions, metrics, health and status.

mod activity;
pub mod admin;
mod decisions;
mod metrics;
mod page;
mod prometheus;

pub use self::activity::Activity;
pub use self::decisions::{DecisionLog, Event, Subject};
pub use self::metrics::Metrics;
use crate::lock;
use crate::shared::Shared;

impl Shared {
    pub fn report(&self, subject: &Subject, event: Event) {
        self.metrics.count_event(&event);
        lock(&self.activity).note(subject.client.ip().into(), &event, self.started.elapsed());
        if event.level() <= self.config().log.decisions {
            self.log.write(subject, &event);
        }
    }
}
