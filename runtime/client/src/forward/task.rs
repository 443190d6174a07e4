//! One piece of work that goes on beside a connection.

use std::pin::Pin;

use crate::Error;

type Work<T> = Pin<Box<dyn Future<Output = Result<T, Error>> + Send>>;

pub(super) struct Task<T>(Option<Work<T>>);

impl<T> Task<T> {
    pub fn idle() -> Self {
        Self(None)
    }

    pub fn start(&mut self, work: impl Future<Output = Result<T, Error>> + Send + 'static) {
        self.0 = Some(Box::pin(work));
    }

    pub fn is_idle(&self) -> bool {
        self.0.is_none()
    }

    /// Never ends while it is idle. Cancelling it loses nothing.
    pub async fn finished(&mut self) -> Result<T, Error> {
        let Some(work) = &mut self.0 else {
            return std::future::pending().await;
        };
        let result = work.await;
        self.0 = None;
        result
    }
}
