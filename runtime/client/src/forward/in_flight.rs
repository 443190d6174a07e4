//! The requests that a connection has sealed, until their responses are whole.

use tokio::time::{Instant, timeout};

use super::request::{Progress, QueuedRequest};
use crate::codec::{Codec, Decoded, Encoded, Protocol, RequestId};
use crate::{Error, Link};

const MAX_IN_FLIGHT: usize = 64;
/// How often a server may turn one request down, unread.
const MAX_REFUSALS: u32 = 8;

struct Entry<P: Protocol> {
    id: RequestId,
    request: QueuedRequest<P>,
    /// When it was sent, or when one that went before it was last answered.
    waits_since: Instant,
}

/// A request that needs no more of its connection.
pub(super) enum Done<P: Protocol> {
    Answered(QueuedRequest<P>),
    /// The server has not acted on it, so it may go again.
    Unprocessed(QueuedRequest<P>),
}

pub(super) struct InFlight<P: Protocol> {
    codec: Box<dyn Codec<P>>,
    /// The oldest first. The last may still be being proved.
    entries: Vec<Entry<P>>,
    /// Requests that were given up, and may yet be answered.
    abandoned: Vec<RequestId>,
    /// An application has stopped reading in the middle of a response.
    is_interrupted: bool,
}

impl<P: Protocol> InFlight<P> {
    pub fn new(codec: Box<dyn Codec<P>>) -> Self {
        Self {
            codec,
            entries: Vec::new(),
            abandoned: Vec::new(),
            is_interrupted: false,
        }
    }

    pub fn codec(&self) -> &dyn Codec<P> {
        &*self.codec
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn has_room(&self) -> bool {
        self.len() < MAX_IN_FLIGHT && self.codec.has_room() && !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        let is_clogged = self.is_empty() && !self.codec.has_room();
        self.is_interrupted || is_clogged || self.codec.is_spent()
    }

    pub fn requests(&self) -> impl Iterator<Item = &QueuedRequest<P>> {
        self.entries.iter().map(|it| &it.request)
    }

    pub fn awaits_response(&self) -> bool {
        self.waits_since().is_some()
    }

    /// Whether the server has any request left to answer.
    pub fn expects_bytes(&self) -> bool {
        self.awaits_response() || !self.abandoned.is_empty()
    }

    /// Since when the oldest request has been the server's next.
    pub fn waits_since(&self) -> Option<Instant> {
        let oldest = self.entries.first()?;
        (oldest.request.progress != Progress::Unsent).then_some(oldest.waits_since)
    }

    pub fn is_congested(&self) -> bool {
        self.requests().any(QueuedRequest::is_congested)
    }

    /// Ends when nobody waits for the oldest request's response any more.
    pub fn oldest_cancelled(&self) -> impl Future<Output = ()> + use<P> {
        let cancelled = self.entries.first().map(|it| it.request.cancelled());
        async {
            match cancelled {
                Some(cancelled) => cancelled.await,
                None => std::future::pending().await,
            }
        }
    }

    pub fn add(&mut self, request: QueuedRequest<P>, encoded: &Encoded) {
        self.entries.push(Entry {
            id: self.codec.commit(&request.content, encoded),
            request,
            waits_since: Instant::now(),
        });
    }

    pub fn mark_sent(&mut self) {
        for entry in &mut self.entries {
            if entry.request.progress == Progress::Unsent {
                (entry.request.progress, entry.waits_since) = (Progress::Sent, Instant::now());
            }
        }
    }

    /// Fails the oldest request, and no other.
    pub fn abandon_oldest(&mut self) {
        let Entry { id, request, .. } = self.entries.remove(0);
        request.fail(Error::Unanswered);
        self.abandoned.push(id);
    }

    /// Fails every request. The connection must then end.
    pub fn fail_all(&mut self, error: &Error) {
        (self.entries.drain(..)).for_each(|it| it.request.fail(error.clone()));
    }

    pub fn push(&mut self, plaintext: &[u8]) {
        self.codec.push(plaintext);
    }

    /// Hands on what has come, and returns the next request that needs no more.
    pub async fn deliver(&mut self) -> Result<Option<Done<P>>, Error> {
        while !self.is_interrupted
            && let Some(decoded) = self.codec.decode()?
        {
            if let Some(done) = self.deliver_part(decoded).await? {
                return Ok(Some(done));
            }
        }
        Ok(None)
    }

    /// Ends a response that lasts until the server closes, and returns its request.
    pub async fn deliver_close(&mut self) -> Option<QueuedRequest<P>> {
        let decoded = self.codec.decode_close()?;
        match self.deliver_part(decoded).await.ok()?? {
            Done::Answered(request) | Done::Unprocessed(request) => Some(request),
        }
    }

    pub fn take_unanswered(&mut self) -> Vec<QueuedRequest<P>> {
        self.entries.drain(..).map(|it| it.request).collect()
    }

    /// Gives up a connection that may be dead, or held up by its oldest request, and returns
    /// twins of its requests for another. A suspect gets none. The server may only be slow, so
    /// what it still answers is delivered.
    pub fn set_aside(mut self, mut link: Link) -> Vec<QueuedRequest<P>> {
        let twin = |(place, request): (usize, &QueuedRequest<P>)| {
            let mut twin =
                (!request.is_suspect && !request.is_keep_alive()).then(|| request.twin())?;
            twin.is_suspect = place == 0;
            Some(twin)
        };
        let twins = self.requests().enumerate().filter_map(twin).collect();
        tokio::spawn(async move {
            let listening = async {
                while !self.is_empty() {
                    self.push(&link.receive().await?);
                    while self.deliver().await?.is_some() {}
                }
                Ok(())
            };
            if timeout(P::MAX_SILENCE, listening).await == Ok(Err(Error::Closed)) {
                self.deliver_close().await;
            }
            let suspects = self.requests().filter(|it| it.is_suspect);
            suspects.for_each(|it| it.fail(Error::Unanswered));
        });
        twins
    }

    async fn deliver_part(
        &mut self,
        Decoded { id, part, is_last }: Decoded<P::Part>,
    ) -> Result<Option<Done<P>>, Error> {
        if self.abandoned.extract_if(.., |it| *it == id).count() > 0 {
            return Ok(None);
        }
        let is_unprocessed = matches!(part, Err(Error::Unprocessed));
        let place = (self.entries.iter())
            .position(|it| {
                it.id == id && (it.request.progress != Progress::Unsent || is_unprocessed)
            })
            .ok_or_else(|| Error::response("it answers no query"))?;
        let now = Instant::now();
        self.entries[place..]
            .iter_mut()
            .for_each(|it| it.waits_since = now);
        let request = &mut self.entries[place].request;
        if is_unprocessed && request.refusals < MAX_REFUSALS {
            (request.refusals, request.progress) = (request.refusals + 1, Progress::Unsent);
            return Ok(Some(Done::Unprocessed(self.entries.remove(place).request)));
        }
        let is_wanted = request.deliver(part).await;
        self.is_interrupted |= !is_wanted && !is_last;
        Ok((is_last || !is_wanted).then(|| Done::Answered(self.entries.remove(place).request)))
    }
}
