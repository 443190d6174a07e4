//! The requests that a connection has sealed, until their responses are whole.

use super::request::{Progress, QueuedRequest};
use crate::Error;
use crate::codec::{Codec, Decoded, Encoded, Protocol, RequestId};

const MAX_IN_FLIGHT: usize = 64;

pub(super) struct InFlight<P: Protocol> {
    codec: Box<dyn Codec<P>>,
    /// The oldest first. The last may still be being proved.
    requests: Vec<(RequestId, QueuedRequest<P>)>,
    /// An application has stopped reading in the middle of a response.
    is_interrupted: bool,
}

impl<P: Protocol> InFlight<P> {
    pub fn new(codec: Box<dyn Codec<P>>) -> Self {
        Self {
            codec,
            requests: Vec::new(),
            is_interrupted: false,
        }
    }

    pub fn codec(&self) -> &dyn Codec<P> {
        &*self.codec
    }

    pub fn len(&self) -> usize {
        self.requests.len()
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    pub fn has_room(&self) -> bool {
        self.len() < MAX_IN_FLIGHT && self.codec.has_room() && !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.is_interrupted || self.codec.is_spent()
    }

    pub fn awaits_response(&self) -> bool {
        (self.requests.iter()).any(|(_, it)| it.progress != Progress::Unsent)
    }

    pub fn is_congested(&self) -> bool {
        self.requests.iter().any(|(_, it)| it.is_congested())
    }

    pub fn add(&mut self, request: QueuedRequest<P>, encoded: &Encoded) {
        let id = self.codec.commit(&request.content, encoded);
        self.requests.push((id, request));
    }

    pub fn mark_sent(&mut self) {
        for (_, request) in &mut self.requests {
            if request.progress == Progress::Unsent {
                request.progress = Progress::Sent;
            }
        }
    }

    pub fn push(&mut self, plaintext: &[u8]) {
        self.codec.push(plaintext);
    }

    /// Hands on what has come, and returns the next request that needs no more.
    pub async fn deliver(&mut self) -> Result<Option<QueuedRequest<P>>, Error> {
        while !self.is_interrupted
            && let Some(decoded) = self.codec.decode()?
        {
            if let Some(request) = self.deliver_part(decoded).await? {
                return Ok(Some(request));
            }
        }
        Ok(None)
    }

    /// Ends a response that lasts until the server closes, and returns its request.
    pub async fn deliver_close(&mut self) -> Option<QueuedRequest<P>> {
        let decoded = self.codec.decode_close()?;
        self.deliver_part(decoded).await.ok()?
    }

    pub fn take_unanswered(&mut self) -> Vec<QueuedRequest<P>> {
        self.requests.drain(..).map(|(_, it)| it).collect()
    }

    async fn deliver_part(
        &mut self,
        Decoded { id, part, is_last }: Decoded<P::Part>,
    ) -> Result<Option<QueuedRequest<P>>, Error> {
        let place = (self.requests.iter())
            .position(|(own, it)| *own == id && it.progress != Progress::Unsent)
            .ok_or_else(|| Error::response("it answers no query"))?;
        let is_wanted = self.requests[place].1.deliver(part).await;
        self.is_interrupted |= !is_wanted && !is_last;
        Ok((is_last || !is_wanted).then(|| self.requests.remove(place).1))
    }
}
