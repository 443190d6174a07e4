//! A request's body on its way from the application, and its framing towards the server.

use bytes::Bytes;
use tokio::sync::{Mutex, mpsc, oneshot, watch};

use crate::Error;

/// The most that is sealed at once.
pub(crate) const MAX_PART: usize = 256 * 1024;
const MAX_PIECE: usize = 64 * 1024;
const WAITING_PIECES: usize = 16;
/// A WebSocket frame has at least so many bytes.
const MIN_FRAME: usize = 2;

pub(crate) const ABANDONED: Error = Error::Request("the application abandoned its body");
pub(crate) const WRONG_LENGTH: Error =
    Error::Request("its body does not have the length that it declares");

/// `None` is the end. A body that stops without it is abandoned.
type Piece = Result<Option<Bytes>, Error>;

/// How a body has ended, which is known before its pieces are read.
type Outcome = Option<Result<(), Error>>;

pub(crate) struct BodySender {
    pieces: mpsc::Sender<Piece>,
    outcome: watch::Sender<Outcome>,
}

/// A body's content, with no framing.
pub(crate) struct Body {
    pieces: mpsc::Receiver<Piece>,
    outcome: watch::Receiver<Outcome>,
    wanted: Option<oneshot::Sender<()>>,
}

impl BodySender {
    /// Returns whether the body is still wanted.
    pub async fn send(&self, mut bytes: Bytes) -> bool {
        while !bytes.is_empty() {
            let piece = bytes.split_to(bytes.len().min(MAX_PIECE));
            if self.pieces.send(Ok(Some(piece))).await.is_err() {
                return false;
            }
        }
        true
    }

    pub async fn finish(self, outcome: Result<(), Error>) {
        self.outcome.send_replace(Some(outcome.clone()));
        let _ = self.pieces.send(outcome.map(|()| None)).await;
    }
}

impl Body {
    /// Also gives a signal for when the body is first read.
    pub fn channel() -> (BodySender, Self, oneshot::Receiver<()>) {
        let ((sending, pieces), (wanted, signal)) =
            (mpsc::channel(WAITING_PIECES), oneshot::channel());
        let sender = BodySender {
            pieces: sending,
            outcome: watch::Sender::new(None),
        };
        let body = Self {
            pieces,
            outcome: sender.outcome.subscribe(),
            wanted: Some(wanted),
        };
        (sender, body, signal)
    }

    /// For a body that is made from `source`, and so fails as soon as that does.
    pub fn fail_with(&mut self, source: &Self) {
        self.outcome = source.outcome.clone();
    }

    /// Cancelling it loses nothing.
    pub async fn next(&mut self) -> Piece {
        self.wanted.take().map(|it| it.send(()));
        self.pieces.recv().await.unwrap_or(Err(ABANDONED))
    }
}

/// How a server finds the end of a body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Delimiter {
    Length(usize),
    Chunks,
    /// The bytes of a WebSocket, which last as long as its connection.
    WebSocket,
}

/// A body as the server is to get it. It can be read only once.
pub(crate) struct Upload {
    delimiter: Delimiter,
    outcome: watch::Receiver<Outcome>,
    progress: Mutex<Progress>,
}

struct Progress {
    body: Body,
    gathered: Vec<u8>,
    given: usize,
    has_ended: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct UploadPart {
    /// At most [`MAX_PART`], and whole chunks if it has any.
    pub bytes: Vec<u8>,
    pub is_last: bool,
}

impl Upload {
    pub fn new(body: Body, delimiter: Delimiter) -> Self {
        let outcome = body.outcome.clone();
        let progress = Mutex::new(Progress {
            body,
            gathered: Vec::new(),
            given: 0,
            has_ended: false,
        });
        Self {
            delimiter,
            outcome,
            progress,
        }
    }

    pub fn is_websocket(&self) -> bool {
        self.delimiter == Delimiter::WebSocket
    }

    /// Ends when the body is known never to be whole, however much of it is still unread.
    pub async fn failure(&self) -> Error {
        let outcome = (self.outcome.clone().wait_for(Option::is_some).await).map(|it| it.clone());
        match outcome {
            Ok(Some(Ok(()))) => std::future::pending().await,
            Ok(Some(Err(error))) => error,
            Ok(None) | Err(_) => ABANDONED,
        }
    }

    /// All that has come, since a longer part is cheaper to prove. Cancelling it loses nothing.
    pub async fn next(&self) -> Result<UploadPart, Error> {
        let progress = &mut *self.progress.lock().await;
        let least = match self.is_websocket() && progress.given == 0 {
            true => MIN_FRAME,
            false => 1,
        };
        while !progress.has_ended
            && (progress.gathered.len() < least
                || progress.gathered.len() < MAX_PART / 2 && !progress.body.pieces.is_empty())
        {
            match progress.body.next().await? {
                Some(piece) => progress.gathered.extend_from_slice(&piece),
                None => progress.has_ended = true,
            }
        }
        let content = std::mem::take(&mut progress.gathered);
        progress.given += content.len();
        let (is_last, bytes) = match self.delimiter {
            Delimiter::Length(length) if progress.given == length => (true, content),
            Delimiter::Length(length) if progress.given > length || progress.has_ended => {
                return Err(WRONG_LENGTH);
            }
            Delimiter::Length(_) => (false, content),
            Delimiter::Chunks => {
                let size = format!("{:x}\r\n", content.len());
                let chunk = [size.as_bytes(), &content, b"\r\n"].concat();
                (content.is_empty(), chunk)
            }
            Delimiter::WebSocket if content.len() < least => (true, Vec::new()),
            Delimiter::WebSocket => (progress.has_ended, content),
        };
        Ok(UploadPart { bytes, is_last })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The parts of these pieces, which come one at a time.
    async fn parts(
        delimiter: Delimiter,
        pieces: &[&[u8]],
        ends: bool,
    ) -> Result<Vec<Vec<u8>>, Error> {
        let (sender, body, _) = Body::channel();
        let sending = async move {
            for piece in pieces {
                sender.send(piece.to_vec().into()).await;
                tokio::task::yield_now().await;
            }
            if ends {
                sender.finish(Ok(())).await;
            }
        };
        let reading = async move {
            let (upload, mut parts) = (Upload::new(body, delimiter), Vec::new());
            loop {
                let part = upload.next().await?;
                parts.push(part.bytes);
                if part.is_last {
                    return Ok(parts);
                }
            }
        };
        tokio::join!(sending, reading).1
    }

    #[tokio::test]
    async fn chunks_are_whole_and_bounded_and_the_last_stands_alone() {
        let long = vec![b'x'; 4 * MAX_PART];
        let parts = (parts(Delimiter::Chunks, &[b"", &long], true).await).unwrap();
        let (last, others) = parts.split_last().unwrap();
        assert_eq!(last, b"0\r\n\r\n");
        let size = |part: &Vec<u8>| {
            let (start, size) = httparse::parse_chunk_size(part).unwrap().unwrap();
            assert!(part.len() <= MAX_PART && part.len() == start + size as usize + 2);
            size as usize
        };
        assert_eq!(others.iter().map(size).sum::<usize>(), long.len());
    }

    #[tokio::test]
    async fn a_body_that_stops_or_has_another_length_is_never_ended() {
        for (delimiter, ends, error) in [
            (Delimiter::Chunks, false, ABANDONED),
            (Delimiter::Length(4), false, ABANDONED),
            (Delimiter::Length(4), true, WRONG_LENGTH),
            (Delimiter::Length(2), true, WRONG_LENGTH),
        ] {
            assert_eq!(parts(delimiter, &[b"abc"], ends).await, Err(error));
        }
    }

    #[tokio::test]
    async fn a_websockets_first_part_has_two_bytes() {
        let parts = (parts(Delimiter::WebSocket, &[b"a", b"b", b"c"], true).await).unwrap();
        assert!(parts[0].starts_with(b"ab") && parts.concat() == b"abc");
    }
}
