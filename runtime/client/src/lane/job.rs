//! One request, from its queue to its response.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use zkmbc_parsers::http2::Post;

use crate::Error;
use crate::proving::Terms;
use crate::response::{Framing, Piece};

/// How long an application may leave its response unread.
const LOCAL_TIMEOUT: Duration = Duration::from_secs(60);

/// Plaintext to send.
#[derive(Clone)]
pub(crate) struct Request {
    pub bytes: Vec<u8>,
    pub framing: Framing,
    pub repeat: Repeat,
    /// The same request for HTTP/2.
    pub post: Option<Post>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Repeat {
    Never,
    /// If the connection closes before any response.
    OnLoss,
    /// Also as a keep-alive: it is allowed, and tells the server nothing new.
    Freely,
}

/// Ends with `Piece::End` or an error. Dropping it withdraws the request.
pub(crate) struct Response(mpsc::Receiver<Result<Piece, Error>>);

impl Response {
    pub async fn next(&mut self) -> Result<Piece, Error> {
        self.0.recv().await.unwrap_or(Err(Error::Closed))
    }
}

pub(super) struct Job {
    pub request: Request,
    /// The terms that are known to allow it.
    pub allowed_by: Arc<Terms>,
    /// `None` for a keep-alive.
    pieces: Option<mpsc::Sender<Result<Piece, Error>>>,
    pub attempts: u32,
    pub is_sent: bool,
    /// On HTTP/2.
    pub stream: u32,
    is_answered: bool,
}

impl Job {
    pub fn new(request: Request, allowed_by: Arc<Terms>) -> (Self, Response) {
        let (pieces, response) = mpsc::channel(8);
        let pieces = Some(pieces);
        (
            Self {
                pieces,
                ..Self::unheard(request, allowed_by)
            },
            Response(response),
        )
    }

    fn unheard(request: Request, allowed_by: Arc<Terms>) -> Self {
        Self {
            request,
            allowed_by,
            pieces: None,
            attempts: 0,
            is_sent: false,
            stream: 0,
            is_answered: false,
        }
    }

    /// It is never sent: it asks only for a connection, and is told if there is none.
    pub fn probe() -> (Self, Response) {
        let request = Request {
            bytes: Vec::new(),
            framing: Framing::Dns,
            repeat: Repeat::Never,
            post: None,
        };
        Self::new(request, Arc::default())
    }

    pub fn is_probe(&self) -> bool {
        self.request.bytes.is_empty()
    }

    pub fn keep_alive(&self) -> Option<Self> {
        let again = || Self::unheard(self.request.clone(), self.allowed_by.clone());
        (self.request.repeat == Repeat::Freely).then(again)
    }

    pub fn is_keep_alive(&self) -> bool {
        self.pieces.is_none()
    }

    pub fn is_withdrawn(&self) -> bool {
        self.pieces.as_ref().is_some_and(mpsc::Sender::is_closed)
    }

    /// Whether sending it on another connection is harmless.
    pub fn may_repeat(&self) -> bool {
        !self.is_sent || (!self.is_answered && self.request.repeat != Repeat::Never)
    }

    /// Whether [`Self::deliver`] would wait for the application.
    pub fn is_congested(&self) -> bool {
        self.pieces.as_ref().is_some_and(|it| it.capacity() == 0)
    }

    /// Returns whether anyone still wants the rest.
    pub async fn deliver(&mut self, piece: Piece) -> bool {
        self.is_answered = true;
        match &self.pieces {
            Some(pieces) => pieces.send_timeout(Ok(piece), LOCAL_TIMEOUT).await.is_ok(),
            None => true,
        }
    }

    /// With no room for the error, the application reads that the connection closed.
    pub fn fail(self, error: Error) {
        if let Some(pieces) = self.pieces {
            let _ = pieces.try_send(Err(error));
        }
    }
}
