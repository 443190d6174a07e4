//! Finds the heads and the bodies in a connection's bytes.

use zkmbc_statement::stream::{BodyKind, MAX_HEAD};

use super::Head;
use crate::{Malformed, guard};

/// Of a chunk's size with its extensions, and of a trailer.
const MAX_LINE: usize = 8192;

pub enum Event<'a> {
    Head(Head),
    /// Part of a body without its chunks' framing, or of a WebSocket's frames.
    Data(&'a [u8]),
    /// Of a request. Extensions of chunks and trailers are dropped.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unreadable {
    #[error("the request breaks the rule: {0}")]
    Malformed(#[from] Malformed),
    #[error("the request's head has {0} bytes or more, and the limit is {MAX_HEAD}")]
    LongHead(usize),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Expected {
    #[default]
    Head,
    Data {
        left: u64,
        is_chunk: bool,
    },
    ChunkSize,
    ChunkEnd,
    Trailer,
    Frames,
    End,
}

#[derive(Clone, Default)]
pub struct Reader {
    expected: Expected,
    /// Of the head or the line that is not yet whole.
    text: Vec<u8>,
}

impl Reader {
    pub fn is_between_requests(&self) -> bool {
        self.expected == Expected::Head && self.text.is_empty()
    }

    pub fn is_upgraded(&self) -> bool {
        self.expected == Expected::Frames
    }

    /// Takes the next event from the front of `input`. `None` once that is used up.
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Event<'a>>, Unreadable> {
        loop {
            match self.expected {
                Expected::End => {
                    self.expected = Expected::Head;
                    return Ok(Some(Event::End));
                }
                _ if input.is_empty() => return Ok(None),
                Expected::Frames => return Ok(Some(Event::Data(std::mem::take(input)))),
                Expected::Data { left, is_chunk } => {
                    let data;
                    (data, *input) = input.split_at(left.min(input.len() as u64) as usize);
                    self.expected = match left - data.len() as u64 {
                        0 if is_chunk => Expected::ChunkEnd,
                        0 => Expected::End,
                        left => Expected::Data { left, is_chunk },
                    };
                    return Ok(Some(Event::Data(data)));
                }
                Expected::Head => {
                    self.take_line(input);
                    if let Some(head) = self.head(input.len())? {
                        return Ok(Some(Event::Head(head)));
                    }
                }
                Expected::ChunkSize | Expected::ChunkEnd | Expected::Trailer => {
                    self.take_line(input);
                    guard::CHUNK.unless(self.text.len() <= MAX_LINE)?;
                    if self.text.ends_with(b"\n") {
                        let line = std::mem::take(&mut self.text);
                        self.expected = self.after(&line)?;
                    }
                }
            }
        }
    }

    fn take_line(&mut self, input: &mut &[u8]) {
        let end = input.iter().position(|&it| it == b'\n');
        let line;
        (line, *input) = input.split_at(end.map_or(input.len(), |it| it + 1));
        self.text.extend(line);
    }

    /// `more` bytes have come and are not yet read.
    fn head(&mut self, more: usize) -> Result<Option<Head>, Unreadable> {
        let is_whole = self.text.ends_with(b"\n\r\n") || self.text.ends_with(b"\n\n");
        // What has come is read to its end, so that the error has the true size.
        if self.text.len() > MAX_HEAD && (is_whole || more == 0) {
            return Err(Unreadable::LongHead(self.text.len()));
        }
        if self.text == b"\r\n" {
            self.text.clear();
        }
        if !is_whole {
            return Ok(None);
        }
        let head = Head::parse(&std::mem::take(&mut self.text))?;
        if let length @ 1.. = head.lines().len().saturating_sub(MAX_HEAD) {
            return Err(Unreadable::LongHead(MAX_HEAD + length));
        }
        self.expected = match head.body {
            BodyKind::None => Expected::End,
            BodyKind::Length(left) => Expected::Data {
                left,
                is_chunk: false,
            },
            BodyKind::Chunked => Expected::ChunkSize,
            BodyKind::WebSocket => Expected::Frames,
        };
        Ok(Some(head))
    }

    fn after(&self, line: &[u8]) -> Result<Expected, Malformed> {
        Ok(match (self.expected, line) {
            (Expected::ChunkEnd, b"\r\n") => Expected::ChunkSize,
            (Expected::Trailer, b"\r\n") => Expected::End,
            (Expected::Trailer, _) => Expected::Trailer,
            (Expected::ChunkSize, [first, ..]) if first.is_ascii_hexdigit() => {
                match httparse::parse_chunk_size(line) {
                    Ok(httparse::Status::Complete((_, 0))) => Expected::Trailer,
                    Ok(httparse::Status::Complete((_, left))) => Expected::Data {
                        left,
                        is_chunk: true,
                    },
                    _ => return Err(guard::CHUNK),
                }
            }
            _ => return Err(guard::CHUNK),
        })
    }
}
