//! One request, from its queue to its response.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::Instant;

use super::pool::Counted;
use crate::codec::{Encoded, Protocol, Repeat};
use crate::proving::Terms;
use crate::{Error, blocking};

/// How long an application may leave its response unread.
const LOCAL_TIMEOUT: Duration = Duration::from_secs(60);
const UNREAD_PARTS: usize = 8;

/// What the policies judge before anything is sealed, and what they judge as it is sealed.
pub(super) fn first_and_rest<'a>(encoded: &'a Encoded, terms: &Terms) -> (&'a [u8], &'a [u8]) {
    match terms.streams() && !terms.0.is_empty() {
        true => encoded.head_and_body(),
        false => (encoded.bytes(), &[]),
    }
}

/// Bytes that passed the policies' check. A connection seals no others.
pub(super) struct Allowed {
    encoded: Encoded,
    fingerprint: Vec<u8>,
}

impl Allowed {
    pub async fn check(encoded: Encoded, terms: Arc<Terms>) -> Result<Self, Error> {
        blocking(move || {
            let (first, _) = first_and_rest(&encoded, &terms);
            terms.check(first, encoded.http2())?;
            let fingerprint = terms.fingerprint();
            Ok(Self {
                encoded,
                fingerprint,
            })
        })
        .await
    }

    pub fn encoded(&self) -> &Encoded {
        &self.encoded
    }

    /// Whether these terms have the policies and the lists that allowed it.
    pub fn holds_under(&self, terms: &Terms) -> bool {
        self.fingerprint == terms.fingerprint()
    }
}

/// The parts of a response. Dropping it cancels the request.
pub(crate) struct Parts<T>(mpsc::Receiver<Result<T, Error>>);

impl<T> Parts<T> {
    pub async fn next(&mut self) -> Result<T, Error> {
        self.0.recv().await.unwrap_or(Err(Error::Closed))
    }
}

/// Who waits for a response.
struct Caller<T> {
    parts: mpsc::Sender<Result<T, Error>>,
    deadline: Instant,
}

impl<T> Clone for Caller<T> {
    fn clone(&self) -> Self {
        Self {
            parts: self.parts.clone(),
            deadline: self.deadline,
        }
    }
}

/// How far a request has come on its latest connection.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Progress {
    Unsent,
    Sent,
    PartlyAnswered,
}

pub(super) struct QueuedRequest<P: Protocol> {
    pub content: Arc<P::Request>,
    /// Its latest encoding.
    pub allowed: Option<Allowed>,
    pub progress: Progress,
    /// Connections that have ended without answering it.
    pub attempts: u32,
    /// How often a server has said that it did not take it.
    pub refusals: u32,
    /// It was the first that a connection left unanswered, so others go before it.
    pub is_suspect: bool,
    pub came: Instant,
    /// It needs several records, which only HTTP/1.1 allows.
    pub is_too_long_for_http2: bool,
    /// Its place in the pool's count, which its upload may hold for longer.
    pub counted: Option<Arc<Counted>>,
    /// `None` for a keep-alive.
    caller: Option<Caller<P::Part>>,
}

impl<P: Protocol> QueuedRequest<P> {
    pub fn new(content: Arc<P::Request>, deadline: Instant) -> (Self, Parts<P::Part>) {
        let (parts, receiver) = mpsc::channel(UNREAD_PARTS);
        let request = Self {
            caller: Some(Caller { parts, deadline }),
            ..Self::keep_alive(content)
        };
        (request, Parts(receiver))
    }

    pub fn keep_alive(content: Arc<P::Request>) -> Self {
        Self {
            content,
            allowed: None,
            progress: Progress::Unsent,
            attempts: 0,
            refusals: 0,
            is_suspect: false,
            came: Instant::now(),
            is_too_long_for_http2: false,
            counted: None,
            caller: None,
        }
    }

    /// The same request for another connection. The application takes the first answer.
    pub fn twin(&self) -> Self {
        Self {
            caller: self.caller.clone(),
            came: self.came,
            attempts: self.attempts,
            ..Self::keep_alive(self.content.clone())
        }
    }

    pub fn is_keep_alive(&self) -> bool {
        self.caller.is_none()
    }

    /// It gets one try, so that a server with only HTTP/2 does not fail the requests behind it.
    pub fn awaits_http1(&self) -> bool {
        self.is_too_long_for_http2 && self.attempts == 0
    }

    pub fn repeat(&self) -> Repeat {
        P::repeat(&self.content)
    }

    /// Whether it is cancelled or past its deadline.
    pub fn is_stale(&self, now: Instant) -> bool {
        (self.caller.as_ref()).is_some_and(|it| it.parts.is_closed() || it.deadline <= now)
    }

    /// Ends when nobody waits for the response any more.
    pub fn cancelled(&self) -> impl Future<Output = ()> + use<P> {
        let caller = self.caller.clone();
        async {
            match caller {
                Some(caller) => caller.parts.closed().await,
                None => std::future::pending().await,
            }
        }
    }

    /// Whether sending it on another connection is harmless.
    pub fn may_repeat(&self) -> bool {
        match self.progress {
            Progress::Unsent => true,
            Progress::Sent => self.repeat() != Repeat::Never,
            Progress::PartlyAnswered => false,
        }
    }

    /// Whether [`Self::deliver`] would wait for the application.
    pub fn is_congested(&self) -> bool {
        (self.caller.as_ref()).is_some_and(|it| it.parts.capacity() == 0)
    }

    /// Returns whether anyone still wants the rest.
    pub async fn deliver(&mut self, part: Result<P::Part, Error>) -> bool {
        self.progress = Progress::PartlyAnswered;
        match &self.caller {
            Some(caller) => caller.parts.send_timeout(part, LOCAL_TIMEOUT).await.is_ok(),
            None => true,
        }
    }

    /// With no room for the error, the application reads that the connection closed.
    pub fn fail(&self, error: Error) {
        if let Some(caller) = &self.caller {
            let _ = caller.parts.try_send(Err(error));
        }
    }
}
