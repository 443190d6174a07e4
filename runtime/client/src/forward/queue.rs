//! The requests that wait for a connection, the oldest first.

use std::collections::VecDeque;

use tokio::sync::watch;

use super::request::QueuedRequest;
use crate::Error;
use crate::codec::Protocol;

pub(super) const MAX_WAITING: usize = 256;

struct State<P: Protocol> {
    waiting: VecDeque<QueuedRequest<P>>,
    /// No new request will come.
    is_closed: bool,
}

/// A request that is cancelled or past its deadline takes no room in it, and never comes out.
pub(super) struct RequestQueue<P: Protocol>(watch::Sender<State<P>>);

impl<P: Protocol> RequestQueue<P> {
    pub fn new() -> Self {
        Self(watch::Sender::new(State {
            waiting: VecDeque::new(),
            is_closed: false,
        }))
    }

    pub fn push(&self, request: QueuedRequest<P>) -> Result<(), Error> {
        self.change(|waiting| {
            if waiting.len() >= MAX_WAITING {
                return Err(Error::Busy);
            }
            waiting.push_back(request);
            Ok(())
        })
    }

    /// Puts requests back at the front, in their order.
    pub fn put_back(&self, requests: impl DoubleEndedIterator<Item = QueuedRequest<P>>) {
        self.change(|waiting| requests.rev().for_each(|it| waiting.push_front(it)));
    }

    pub fn pop(&self) -> Option<QueuedRequest<P>> {
        self.change(VecDeque::pop_front)
    }

    pub fn take_all(&self) -> VecDeque<QueuedRequest<P>> {
        self.change(std::mem::take)
    }

    pub fn is_empty(&self) -> bool {
        self.change(|waiting| waiting.is_empty())
    }

    pub fn close(&self) {
        self.0.send_modify(|state| state.is_closed = true);
    }

    /// Waits for a request, and leaves it in the queue. `false` means that none will ever come.
    pub async fn has_work(&self) -> bool {
        self.wait_until(|state| state.is_closed || !state.waiting.is_empty())
            .await;
        let state = self.0.borrow();
        !state.is_closed || !state.waiting.is_empty()
    }

    /// Cancelling it loses nothing.
    pub async fn next(&self) -> QueuedRequest<P> {
        loop {
            self.wait_until(|state| !state.waiting.is_empty()).await;
            if let Some(request) = self.pop() {
                return request;
            }
        }
    }

    /// Waits until it is closed and empty.
    pub async fn ended(&self) {
        self.wait_until(|state| state.is_closed && state.waiting.is_empty())
            .await;
    }

    async fn wait_until(&self, holds: impl Fn(&State<P>) -> bool) {
        let _ = self.0.subscribe().wait_for(holds).await;
    }

    fn change<T>(&self, change: impl FnOnce(&mut VecDeque<QueuedRequest<P>>) -> T) -> T {
        let mut result = None;
        self.0.send_if_modified(|State { waiting, .. }| {
            let was_empty = waiting.is_empty();
            waiting.retain(|request| {
                let is_stale = request.is_stale();
                if is_stale {
                    request.fail(Error::Timeout(P::NOUN));
                }
                !is_stale
            });
            result = Some(change(waiting));
            waiting.is_empty() != was_empty
        });
        result.expect("the closure has run")
    }
}
