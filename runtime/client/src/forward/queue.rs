//! The requests that wait for a connection, and which of them are shed under overload.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::request::QueuedRequest;
use crate::Error;
use crate::codec::Protocol;

/// A perishable request that has waited longer is late: newer ones go first.
pub(super) const FRESH: Duration = Duration::from_secs(1);
/// A burst is worked off for so long, which is less than stub resolvers wait. A queue that has not
/// emptied by then is overloaded, and sheds what is late.
pub(super) const BURST_TIME: Duration = Duration::from_secs(4);
/// However slow the machine, so many requests of a burst are served.
pub(super) const BURST_REQUESTS: usize = 16;

/// A time in which connections have taken requests, and always left some.
#[derive(Clone, Copy)]
struct Backlog {
    since: Instant,
    served: usize,
}

struct State<P: Protocol> {
    /// The oldest first.
    waiting: VecDeque<QueuedRequest<P>>,
    backlog: Option<Backlog>,
    /// No new request will come.
    is_closed: bool,
}

impl<P: Protocol> State<P> {
    fn take_perishable(&mut self, now: Instant) -> Option<QueuedRequest<P>> {
        let is_late = |it: &QueuedRequest<P>| now - it.came > FRESH;
        let backlog = self.backlog.get_or_insert(Backlog {
            since: now,
            served: 0,
        });
        if backlog.served >= BURST_REQUESTS && now - backlog.since > BURST_TIME {
            self.fail_where(is_late, &Error::Busy);
        } else {
            backlog.served += 1;
        }
        let mut others = (0..self.waiting.len()).filter(|&it| !self.waiting[it].is_suspect);
        let place = match others.next() {
            Some(oldest) if is_late(&self.waiting[oldest]) => others.next_back().unwrap_or(oldest),
            oldest => oldest.unwrap_or(0),
        };
        self.waiting.remove(place)
    }

    fn fail_where(&mut self, holds: impl Fn(&QueuedRequest<P>) -> bool, error: &Error) {
        self.waiting.retain(|request| {
            let fails = holds(request);
            if fails {
                request.fail(error.clone());
            }
            !fails
        });
    }
}

/// A request that is cancelled or past its deadline takes no room in it, and never comes out.
pub(super) struct RequestQueue<P: Protocol>(watch::Sender<State<P>>);

impl<P: Protocol> RequestQueue<P> {
    pub fn new() -> Self {
        Self(watch::Sender::new(State {
            waiting: VecDeque::new(),
            backlog: None,
            is_closed: false,
        }))
    }

    /// If it is full, a perishable request takes the room of the oldest.
    pub fn push(&self, request: QueuedRequest<P>) -> Result<(), Error> {
        self.change(|State { waiting, .. }| {
            if waiting.len() >= P::MAX_WAITING {
                let oldest = waiting.pop_front_if(|_| P::IS_PERISHABLE);
                oldest.ok_or(Error::Busy)?.fail(Error::Busy);
            }
            waiting.push_back(request);
            Ok(())
        })
    }

    /// Puts requests back at the front, in their order.
    pub fn put_back(&self, requests: impl DoubleEndedIterator<Item = QueuedRequest<P>>) {
        self.change(|state| requests.rev().for_each(|it| state.waiting.push_front(it)));
    }

    /// Says that the wait so far was for a failed connection, and shows no overload.
    pub fn forgive_backlog(&self) {
        self.change(|state| state.backlog = None);
    }

    /// The request to serve next.
    pub fn pop(&self) -> Option<QueuedRequest<P>> {
        self.change(|state| match P::IS_PERISHABLE {
            true => state.take_perishable(Instant::now()),
            false => state.waiting.pop_front(),
        })
    }

    /// The request that has waited longest, for a connection that is yet to be made.
    pub fn pop_oldest(&self) -> Option<QueuedRequest<P>> {
        self.change(|State { waiting, .. }| {
            let is_alone = waiting.len() == 1;
            waiting.pop_front_if(|it| is_alone || !it.is_suspect)
        })
    }

    pub fn take_all(&self) -> VecDeque<QueuedRequest<P>> {
        self.change(|state| std::mem::take(&mut state.waiting))
    }

    pub fn is_empty(&self) -> bool {
        self.change(|state| state.waiting.is_empty())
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

    fn change<T>(&self, change: impl FnOnce(&mut State<P>) -> T) -> T {
        let (mut result, now) = (None, Instant::now());
        self.0.send_if_modified(|state| {
            let was_empty = state.waiting.is_empty();
            state.fail_where(|it| it.is_stale(now), &Error::Timeout(P::NOUN));
            result = Some(change(state));
            state.backlog.take_if(|_| state.waiting.is_empty());
            state.waiting.is_empty() != was_empty
        });
        result.expect("the closure has run")
    }
}
