//! Finds where an HTTP response ends, and takes off its framing.

use crate::Error;

const MAX_HEAD: usize = 64 * 1024;
const MAX_HEADERS: usize = 256;
/// For a chunk's size line, or a trailer.
const MAX_LINE: usize = 8 * 1024;

/// The form of the response that a request expects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Framing {
    WithBody,
    /// The response to HEAD.
    HeadOnly,
    /// After status 101, all that comes is its body.
    Upgrade,
}

#[derive(Debug, PartialEq)]
pub(crate) struct ResponseHead {
    pub status: u16,
    pub reason: String,
    pub headers: Vec<(String, Vec<u8>)>,
    pub chunked: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) enum ResponsePart {
    Head(ResponseHead),
    /// Never empty.
    Body(Vec<u8>),
    End,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Head(Framing),
    Counted { left: usize },
    UntilClose,
    ChunkSize,
    Chunk { left: usize },
    ChunkEnd,
    Trailers,
    Done,
}

pub(crate) struct ResponseReader {
    state: State,
    buffer: Vec<u8>,
    keeps_alive: bool,
}

impl ResponseReader {
    pub fn new(framing: Framing) -> Self {
        Self::at(State::Head(framing))
    }

    /// For a body alone, which a request frames in the same way. `None` means chunks.
    pub fn of_body(length: Option<usize>) -> Self {
        Self::at(length.map_or(State::ChunkSize, |left| State::Counted { left }))
    }

    /// What was pushed and lies beyond the end.
    pub fn into_rest(self) -> Vec<u8> {
        self.buffer
    }

    fn at(state: State) -> Self {
        Self {
            state,
            buffer: Vec::new(),
            keeps_alive: true,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// Whether closing the connection is how this response ends.
    pub fn ends_at_close(&self) -> bool {
        self.state == State::UntilClose
    }

    pub fn leaves_connection_usable(&self) -> bool {
        self.state == State::Done && self.keeps_alive && self.buffer.is_empty()
    }

    /// `None` asks for more bytes.
    pub fn next_part(&mut self) -> Result<Option<ResponsePart>, Error> {
        loop {
            self.state = match self.state {
                State::Done => return Ok(Some(ResponsePart::End)),
                State::Counted { left: 0 } => State::Done,
                State::Chunk { left: 0 } => State::ChunkEnd,
                _ if self.buffer.is_empty() => return Ok(None),
                State::Head(framing) => match self.head(framing)? {
                    Some(head) if head.status < 200 && head.status != 101 => State::Head(framing),
                    head => return Ok(head.map(ResponsePart::Head)),
                },
                State::UntilClose => return Ok(Some(ResponsePart::Body(self.take(usize::MAX)))),
                State::Counted { left } | State::Chunk { left } => {
                    let body = self.take(left);
                    if let State::Counted { left } | State::Chunk { left } = &mut self.state {
                        *left -= body.len();
                    }
                    return Ok(Some(ResponsePart::Body(body)));
                }
                state => match self.line()? {
                    Some(line) => after_line(state, &line)?,
                    None => return Ok(None),
                },
            };
        }
    }

    fn take(&mut self, limit: usize) -> Vec<u8> {
        if limit >= self.buffer.len() {
            return std::mem::take(&mut self.buffer);
        }
        let taken = self.buffer[..limit].to_vec();
        self.buffer.drain(..limit);
        taken
    }

    fn line(&mut self) -> Result<Option<Vec<u8>>, Error> {
        match self.buffer.windows(2).position(|pair| pair == b"\r\n") {
            Some(end) => Ok(Some(self.take(end + 2))),
            None if self.buffer.len() > MAX_LINE => Err(Error::response("a line exceeds 8 KiB")),
            None => Ok(None),
        }
    }

    /// RFC 9112, section 6.3.
    fn head(&mut self, framing: Framing) -> Result<Option<ResponseHead>, Error> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut response = httparse::Response::new(&mut headers);
        let length = match response.parse(&self.buffer).map_err(Error::response)? {
            httparse::Status::Complete(length) => length,
            _ if self.buffer.len() > MAX_HEAD => {
                return Err(Error::response("its head exceeds 64 KiB"));
            }
            _ => return Ok(None),
        };
        let status = response.code.unwrap_or_default();
        let codings = tokens(response.headers, "transfer-encoding");
        self.state = match (&codings[..], content_length(response.headers)) {
            _ if status == 101 && framing == Framing::Upgrade => State::UntilClose,
            _ if status == 101 => return Err(Error::response("it switches protocols")),
            _ if framing == Framing::HeadOnly || matches!(status, 204 | 304) => State::Done,
            ([only], Ok(None)) if only == "chunked" => State::ChunkSize,
            ([], Ok(Some(left))) => State::Counted { left },
            ([], Ok(None)) => State::UntilClose,
            _ => return Err(Error::response("its length is unclear")),
        };
        self.keeps_alive = response.version == Some(1)
            && !tokens(response.headers, "connection")
                .iter()
                .any(|token| token == "close");
        let head = ResponseHead {
            status,
            reason: response.reason.unwrap_or_default().to_owned(),
            headers: response
                .headers
                .iter()
                .map(|header| (header.name.into(), header.value.into()))
                .collect(),
            chunked: self.state == State::ChunkSize,
        };
        self.take(length);
        Ok(Some(head))
    }
}

fn after_line(state: State, line: &[u8]) -> Result<State, Error> {
    let bad_chunk = || Error::response("a chunk is ill-formed");
    match (state, line) {
        (State::ChunkSize, _) => match httparse::parse_chunk_size(line) {
            Ok(httparse::Status::Complete((_, 0))) => Ok(State::Trailers),
            Ok(httparse::Status::Complete((_, size))) => Ok(State::Chunk {
                left: size.try_into().map_err(|_| bad_chunk())?,
            }),
            _ => Err(bad_chunk()),
        },
        (State::ChunkEnd, b"\r\n") => Ok(State::ChunkSize),
        (State::Trailers, b"\r\n") => Ok(State::Done),
        (State::Trailers, _) => Ok(State::Trailers),
        _ => Err(bad_chunk()),
    }
}

/// The comma-separated values of every header of this name, in lower case.
pub(crate) fn tokens(headers: &[httparse::Header], name: &str) -> Vec<String> {
    let named = headers
        .iter()
        .filter(|header| header.name.eq_ignore_ascii_case(name));
    let values = named.flat_map(|header| header.value.split(|&byte| byte == b','));
    values
        .map(|value| String::from_utf8_lossy(value.trim_ascii()).to_ascii_lowercase())
        .collect()
}

/// Fails unless there is at most one, and it is a number.
pub(crate) fn content_length(headers: &[httparse::Header]) -> Result<Option<usize>, ()> {
    match &tokens(headers, "content-length")[..] {
        [] => Ok(None),
        [only] if !only.starts_with('+') => only.parse().map(Some).map_err(drop),
        _ => Err(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The body, and whether the connection can be used again.
    fn read(framing: Framing, bytes: &[u8], step: usize) -> Result<(Vec<u8>, bool), Error> {
        let (mut reader, mut body) = (ResponseReader::new(framing), Vec::new());
        let mut input = bytes.chunks(step);
        loop {
            match reader.next_part()? {
                Some(ResponsePart::End) => return Ok((body, reader.leaves_connection_usable())),
                Some(ResponsePart::Body(bytes)) => body.extend(bytes),
                Some(ResponsePart::Head(head)) => assert!(head.status >= 200),
                None => match input.next() {
                    Some(bytes) => reader.push(bytes),
                    None if reader.ends_at_close() => return Ok((body, false)),
                    None => return Err(Error::Closed),
                },
            }
        }
    }

    #[test]
    fn every_framing_gives_its_body_however_it_is_split() {
        let chunked = "Transfer-Encoding: chunked\r\n\r\n1;x\r\na\r\n2\r\nbc\r\n0\r\nT: v\r\n\r\n";
        for (framing, text, body, usable) in [
            (
                Framing::WithBody,
                "HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\nabc".to_owned(),
                "abc",
                true,
            ),
            (
                Framing::WithBody,
                format!("HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\n{chunked}"),
                "abc",
                true,
            ),
            (
                Framing::WithBody,
                "HTTP/1.1 200 OK\r\n\r\nabc".into(),
                "abc",
                false,
            ),
            (
                Framing::WithBody,
                "HTTP/1.1 204 No\r\nConnection: Close\r\n\r\n".into(),
                "",
                false,
            ),
            (
                Framing::HeadOnly,
                "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n".into(),
                "",
                true,
            ),
        ] {
            for step in 1..=text.len() {
                assert_eq!(
                    read(framing, text.as_bytes(), step),
                    Ok((body.into(), usable)),
                    "{text}"
                );
            }
        }
    }

    #[test]
    fn an_unclear_or_endless_response_is_an_error() {
        for rest in [
            "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab".to_owned(),
            "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n".into(),
            "Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n".into(),
            format!("Transfer-Encoding: chunked\r\n\r\n{}", "0".repeat(9000)),
            format!("X: {}", "x".repeat(70_000)),
        ] {
            let result = read(
                Framing::WithBody,
                format!("HTTP/1.1 200 OK\r\n{rest}").as_bytes(),
                999,
            );
            assert!(matches!(result, Err(Error::Response(_))), "{result:?}");
        }
    }
}
