//! A response as servers write it (RFC 9112). A line that nothing reads may hold any bytes.

use zkmbc_statement::Reveal;
use zkmbc_statement::exchange::{
    BadOutline, BodyFraming, ChunkLine, FRAMING_HEADERS, MAX_INTERIM, MAX_PARTS, ResponseOutline,
    RevealSource, ShownValue, framing_headers, header_value,
};
use zkmbc_statement::stream::MAX_HEAD;

use super::Unattestable;
use crate::guard;
use crate::stream::Text;

#[derive(Default)]
pub struct Response {
    pub status: u16,
    /// Without its chunks' lines.
    pub body: Vec<u8>,
    head: Vec<u8>,
    /// The lengths of the interim responses, and of the head.
    heads: Vec<u32>,
    chunks: Vec<ChunkLine>,
    reads_body: bool,
}

/// One line of a header.
struct Line<'a> {
    colon_at: usize,
    /// Between the colon and LF.
    written: &'a [u8],
    /// The next line goes on with it.
    is_folded: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Head,
    Body(BodyFraming),
    Chunk(usize),
    Nothing,
}

/// Takes a response's bytes, cut anywhere.
pub struct ResponseReader {
    response: Response,
    is_for_head_request: bool,
    expected: Expected,
    /// What has come since the last whole part, of which so much holds no end of one.
    pending: Vec<u8>,
    searched: usize,
}

impl ResponseReader {
    pub fn new(method: &str, reads_body: bool) -> Self {
        Self {
            response: Response {
                reads_body,
                ..Response::default()
            },
            is_for_head_request: method == "HEAD",
            expected: Expected::Head,
            pending: Vec::new(),
            searched: 0,
        }
    }

    /// Tells whether the response is whole. Trailers, and all else after it, are not read.
    pub fn push(&mut self, bytes: &[u8]) -> Result<bool, Unattestable> {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend(bytes);
        let mut taken = 0;
        while let Some(length) = self.take(&pending[taken..])? {
            (taken, self.searched) = (taken + length, 0);
        }
        pending.drain(..taken);
        self.pending = pending;
        Ok(self.expected == Expected::Nothing)
    }

    /// `is_closed` says that the server has sent close_notify.
    pub fn finish(mut self, is_closed: bool) -> Result<Response, Unattestable> {
        match self.expected {
            Expected::Nothing => {}
            Expected::Body(BodyFraming::Close) if is_closed => self.response.body = self.pending,
            Expected::Body(BodyFraming::Close) => return Err(BadOutline::Unclosed.into()),
            _ => return Err(BadOutline::CutShort.into()),
        }
        Ok(self.response)
    }

    /// The length of the next part, if all of it has come.
    fn take(&mut self, bytes: &[u8]) -> Result<Option<usize>, Unattestable> {
        let (response, unsearched) = (&mut self.response, self.searched..bytes.len());
        self.searched = bytes.len();
        let number = response.chunks.len();
        let (length, next) = match self.expected {
            Expected::Head => {
                let is_end = |it: &usize| {
                    [&b"\n\n"[..], b"\n\r\n"]
                        .iter()
                        .any(|end| bytes[..=*it].ends_with(end))
                };
                match unsearched.into_iter().find(is_end) {
                    Some(last @ ..MAX_HEAD) => (last + 1, self.take_head(&bytes[..=last])?),
                    _ if bytes.len() > MAX_HEAD => return Err(Unattestable::LongHead),
                    _ => return Ok(None),
                }
            }
            Expected::Body(BodyFraming::Length(length)) if length <= bytes.len() => {
                response.body = bytes[..length].into();
                (length, Expected::Nothing)
            }
            Expected::Body(BodyFraming::Chunked) => {
                let Some(last) = unsearched.into_iter().find(|&it| bytes[it] == b'\n') else {
                    return Ok(None);
                };
                let line = bytes[..last].strip_suffix(b"\r").and_then(ChunkLine::of);
                let size = line.as_ref().and_then(ChunkLine::size);
                let (line, size) = line.zip(size).ok_or(BadOutline::Chunk(number + 1))?;
                response.chunks.push(line);
                match size {
                    _ if number == MAX_PARTS => return Err(BadOutline::Parts.into()),
                    0 => (last + 1, Expected::Nothing),
                    _ => (last + 1, Expected::Chunk(size)),
                }
            }
            Expected::Chunk(size) if size.saturating_add(2) <= bytes.len() => {
                if !bytes[size..].starts_with(b"\r\n") {
                    return Err(Unattestable::ChunkEnd(number));
                }
                response.body.extend(&bytes[..size]);
                (size + 2, Expected::Body(BodyFraming::Chunked))
            }
            Expected::Body(_) | Expected::Chunk(_) | Expected::Nothing => return Ok(None),
        };
        self.expected = next;
        Ok(Some(length))
    }

    fn take_head(&mut self, head: &[u8]) -> Result<Expected, Unattestable> {
        let response = &mut self.response;
        let status = match head.strip_prefix(b"HTTP/1.") {
            Some(
                [
                    b'0' | b'1',
                    b' ',
                    a @ b'1'..=b'9',
                    b,
                    c,
                    b' ' | b'\r' | b'\n',
                    ..,
                ],
            ) => String::from_utf8_lossy(&[*a, *b, *c]).parse().ok(),
            _ => None,
        };
        response.status = status.ok_or(guard::STATUS_LINE)?;
        guard::SWITCHED.unless(response.status != 101)?;
        guard::PARTIAL.unless(response.status != 206 || !response.reads_body)?;
        response.heads.push(head.len() as u32);
        match response.status {
            ..200 if response.heads.len() > MAX_INTERIM => return Err(BadOutline::Heads.into()),
            ..200 => return Ok(Expected::Head),
            _ => response.head = head.into(),
        }
        for name in framing_headers(response.reads_body) {
            if response.lines(name).iter().any(|it| it.is_folded) {
                return Err(Unattestable::Folded((*name).into()));
            }
        }
        let values = |row: usize| {
            let lines = response.lines(FRAMING_HEADERS[row]).into_iter();
            Vec::from_iter(lines.map(|it| header_value(it.written)))
        };
        let lacks_body = response.lacks_body() || self.is_for_head_request;
        Ok(Expected::Body(BodyFraming::of(
            lacks_body,
            response.reads_body,
            values,
        )?))
    }
}

impl Response {
    fn lacks_body(&self) -> bool {
        matches!(self.status, 204 | 304)
    }

    fn lines(&self, name: &str) -> Vec<Line<'_>> {
        let (mut at, mut lines) = (0, Vec::new());
        for line in self.head.split(|&it| it == b'\n') {
            let next = at + line.len() + 1;
            if let Some((own, [b':', written @ ..])) = line.split_at_checked(name.len())
                && own.eq_ignore_ascii_case(name.as_bytes())
            {
                lines.push(Line {
                    colon_at: at + name.len(),
                    written,
                    is_folded: matches!(self.head.get(next), Some(b' ' | b'\t')),
                });
            }
            at = next;
        }
        lines
    }

    /// Empty if it is absent. In doubt if it is repeated or folded, has a CR within it, or has space at its end.
    pub fn header(&self, name: &str) -> Text {
        match &self.lines(name)[..] {
            [] => Text::default(),
            [line, others @ ..] => {
                let (value, mut rest) = (header_value(line.written), line.written);
                while let [start @ .., b'\r'] = rest {
                    rest = start;
                }
                let is_odd = rest.contains(&b'\r');
                let is_spaced = !value.is_empty() && matches!(rest, [.., b' ' | b'\t']);
                Text::plain(value)
                    .wild_if(is_odd || is_spaced || line.is_folded || !others.is_empty())
            }
        }
    }

    /// `of_body` has the revealed values of the body. It has no records or tickets yet.
    pub fn outline(
        &self,
        reveals: &[Reveal],
        of_body: Vec<String>,
    ) -> Result<ResponseOutline, Unattestable> {
        let mut names = Vec::from(framing_headers(self.reads_body));
        let (mut revealed, mut of_body) = (Vec::new(), of_body.into_iter());
        for reveal in reveals {
            match RevealSource::of(reveal) {
                RevealSource::Status => revealed.push(self.status.to_string()),
                RevealSource::ResponseBody => revealed.extend(of_body.next()),
                RevealSource::ResponseHeader => {
                    let name = reveal.field.argument.as_deref().unwrap_or_default();
                    match &self.lines(name)[..] {
                        [] => {}
                        [line] if line.is_folded => return Err(Unattestable::Folded(name.into())),
                        [line] => drop(reveal.text_of(header_value(line.written))?),
                        _ => return Err(BadOutline::Reveal(reveal.name.clone()).into()),
                    }
                    names.push(name);
                }
                _ => {}
            }
        }
        let mut shown = Vec::new();
        for (row, name) in (0..).zip(names) {
            shown.extend(self.lines(name).into_iter().map(|it| ShownValue {
                row,
                at: it.colon_at as u32,
                text: it.written.into(),
            }));
        }
        Ok(ResponseOutline {
            heads: self.heads.clone(),
            lacks_body: self.lacks_body(),
            shown,
            chunks: self.chunks.clone(),
            revealed,
            ..ResponseOutline::default()
        })
    }
}
