//! From a response's outline to its script (RFC 9112, sections 6.3 and 7.1).

use std::ops::Range;

use zkmbc_r1cs::Inputs;

use super::layout::{Layout, READ, READ_LAST};
use super::reveals::reveals;
use super::script::{Marks, Section};
use super::{
    ALERT, APPLICATION_DATA, BadOutline, CLOSE_NOTIFY, ChunkLine, HANDSHAKE, MAX_INTERIM,
    MAX_PARTS, NEW_SESSION_TICKET, Records, ResponseOutline, RevealSource, Script, input,
};
use crate::stream::MAX_HEAD;
use crate::{Cipher, Plan, Role};

/// The attestor sees every line that has one of these names.
pub const FRAMING_HEADERS: [&str; 3] = ["content-length", "transfer-encoding", "content-encoding"];
const CRLF: &[u8] = b"\r\n";

/// An encoding matters only to a policy that reads the body.
pub fn framing_headers(reads_body: bool) -> &'static [&'static str] {
    &FRAMING_HEADERS[..2 + usize::from(reads_body)]
}

/// From what stands between a header's colon and LF.
pub fn header_value(written: &[u8]) -> &[u8] {
    let is_solid = |it: &u8| !b" \t\r".contains(it);
    let end = written.iter().rposition(is_solid).map_or(0, |it| it + 1);
    &written[written.iter().position(is_solid).unwrap_or(0)..end]
}

/// Where a response's body ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyFraming {
    Length(usize),
    Chunked,
    /// At the server's close_notify.
    Close,
}

impl BodyFraming {
    /// `values` gives those of each of [`FRAMING_HEADERS`], by its place there.
    pub fn of<'a>(
        lacks_body: bool,
        reads_body: bool,
        values: impl Fn(usize) -> Vec<&'a [u8]>,
    ) -> Result<Self, BadOutline> {
        let is_plain = |it: &&[u8]| it.is_empty() || it.eq_ignore_ascii_case(b"identity");
        if lacks_body {
            // A client can bring this about, and an empty body holds no forbidden word.
            return (!reads_body)
                .then_some(Self::Length(0))
                .ok_or(BadOutline::NoBody);
        } else if reads_body && !values(2).iter().all(is_plain) {
            return Err(BadOutline::ContentEncoding);
        }
        match (&values(0)[..], &values(1)[..]) {
            ([], []) => Ok(Self::Close),
            ([], [coding]) if coding.eq_ignore_ascii_case(b"chunked") => Ok(Self::Chunked),
            ([first, rest @ ..], []) => number(first, 10)
                .filter(|_| rest.iter().all(|it| it == first))
                .map(Self::Length)
                .ok_or(BadOutline::ContentLength),
            _ => Err(BadOutline::TransferEncoding),
        }
    }
}

fn number(digits: &[u8], radix: u32) -> Option<usize> {
    let text = str::from_utf8(digits)
        .ok()
        .filter(|it| !it.starts_with('+'));
    usize::from_str_radix(text?, radix).ok()
}

impl ChunkLine {
    /// From a line without its CRLF.
    pub fn of(line: &[u8]) -> Option<Self> {
        let digits = line.iter().take_while(|it| it.is_ascii_hexdigit()).count();
        let (start, hidden) = line.split_at(line.len().min(digits + 1));
        Some(Self {
            start: (start.len() <= u8::MAX.into()).then(|| start.into())?,
            hidden: hidden.len().try_into().ok()?,
        })
    }

    /// No digit can be hidden, since a byte that is none comes first.
    pub fn size(&self) -> Option<usize> {
        match self.start.split_last()? {
            (b';' | b' ' | b'\t', digits) => number(digits, 16),
            _ => number(&self.start, 16).filter(|_| self.hidden == 0),
        }
    }
}

impl ResponseOutline {
    /// `records` start after the server's Finished, and the first `unasked` came before the request.
    pub fn script(
        &self,
        plan: &Plan,
        cipher: Cipher,
        method: &str,
        (records, unasked): (Records, usize),
    ) -> Result<Script, BadOutline> {
        if self.records.len().max(self.chunks.len()) > MAX_PARTS {
            return Err(BadOutline::Parts);
        }
        let mut layout = Layout::new(cipher, records, &self.records)?;
        let is_closed = self.know_other_records(&mut layout, unasked)?;
        let (mut sections, start) = self.heads(plan, &mut layout)?;

        let reads_body = plan.has_role(Role::ResponseBody);
        let usage = if reads_body { READ } else { 0 };
        let lacks_body = self.lacks_body || method == "HEAD";
        let framing = BodyFraming::of(lacks_body, reads_body, |row| self.values(row))?;
        let (length, hidden) = match framing {
            BodyFraming::Chunked => self.lay_out_chunks(&mut layout, start, usage)?,
            _ if !self.chunks.is_empty() => return Err(BadOutline::Chunk(1)),
            BodyFraming::Length(length) => (length, 0),
            BodyFraming::Close if is_closed => (layout.data_len() - start, 0),
            BodyFraming::Close => return Err(BadOutline::Unclosed),
        };
        if framing != BodyFraming::Chunked {
            layout.route(start, length, usage)?;
        }
        sections.extend(reads_body.then(|| Section::plain(Role::ResponseBody, length)));
        sections.push(Section::plain(Role::ChunkExtension, hidden));
        let script = Script::single(cipher, Role::ResponseEnd, self.end_inputs(plan)?);
        Ok(script.after_reading(layout, input::SERVER_KEY, sections))
    }

    /// Tells whether the last is close_notify. After a KeyUpdate the key would be another, so the
    /// type of each handshake message is known.
    fn know_other_records(&self, layout: &mut Layout, unasked: usize) -> Result<bool, BadOutline> {
        let mut is_closed = false;
        for (index, record) in self.records.iter().enumerate() {
            match (record.content_type, usize::from(record.length)) {
                _ if is_closed => return Err(BadOutline::Record(index)),
                (APPLICATION_DATA, 1..) if index < unasked => return Err(BadOutline::Unasked),
                (APPLICATION_DATA | HANDSHAKE, _) => {}
                (ALERT, 2) => {
                    layout.know_record(index, &CLOSE_NOTIFY)?;
                    is_closed = true;
                }
                _ => return Err(BadOutline::Record(index)),
            }
        }
        let mut at = 0;
        for length in &self.tickets {
            let [0, high, middle, low] = length.to_be_bytes() else {
                return Err(BadOutline::Tickets);
            };
            (layout.know_handshake(at, &[NEW_SESSION_TICKET, high, middle, low]))
                .map_err(|_| BadOutline::Tickets)?;
            at += 4 + *length as usize;
        }
        (at == layout.handshake_len())
            .then_some(is_closed)
            .ok_or(BadOutline::Tickets)
    }

    /// Also gives where the body starts.
    fn heads(&self, plan: &Plan, layout: &mut Layout) -> Result<(Vec<Section>, usize), BadOutline> {
        if !(1..=MAX_INTERIM + 1).contains(&self.heads.len()) {
            return Err(BadOutline::Heads);
        }
        let revealed = reveals(plan).filter(|it| it.1 == RevealSource::ResponseHeader);
        let count = first_revealed_row(plan) + revealed.count();
        let (mut sections, mut start) = (Vec::new(), 0);
        for (number, &length) in (1..).zip(&self.heads) {
            let (length, is_interim) = (length as usize, number < self.heads.len());
            if !(1..=MAX_HEAD).contains(&length) {
                return Err(BadOutline::HeadLength);
            }
            layout.route(start, length, READ)?;
            let mut rows = vec![Vec::<Range<usize>>::new(); count];
            for value in self.shown.iter().filter(|_| !is_interim) {
                let (at, row) = (value.at as usize, rows.get_mut(usize::from(value.row)));
                let end = at.saturating_add(1 + value.text.len());
                // Two values that touched would be one line.
                let row = row.filter(|it| it.last().is_none_or(|it| it.end < at) && end <= length);
                row.ok_or(BadOutline::Shown)?.push(at..end);
                layout.know_data(start + at, &[b":", &value.text[..]].concat())?;
            }
            rows.insert(0, Vec::from_iter(std::iter::once(length - 1..length)));
            let class = [is_interim, self.lacks_body && !is_interim];
            let input = input::RESPONSE_MARKS;
            sections.push(Section {
                marks: Some(Marks { input, rows }),
                inputs: Inputs::new().with(input::STATUS_CLASS, class.map(u64::from)),
                ..Section::plain(Role::ResponseHead, length)
            });
            start += length;
        }
        Ok((sections, start))
    }

    fn values(&self, row: usize) -> Vec<&[u8]> {
        let own = self.shown.iter().filter(|it| usize::from(it.row) == row);
        own.map(|it| header_value(&it.text)).collect()
    }

    /// Gives the bytes of the body, and those of the extensions. Trailers are not read.
    fn lay_out_chunks(
        &self,
        layout: &mut Layout,
        mut at: usize,
        usage: u8,
    ) -> Result<(usize, usize), BadOutline> {
        let (mut length, mut hidden) = (0, 0);
        for (number, line) in (1..).zip(&self.chunks) {
            let size = line.size().ok_or(BadOutline::Chunk(number))?;
            layout.know_data(at, &line.start)?;
            at += line.start.len();
            layout.route(at, line.hidden.into(), READ_LAST)?;
            at += usize::from(line.hidden);
            hidden += usize::from(line.hidden);
            layout.know_data(at, CRLF)?;
            at += CRLF.len();
            if size == 0 {
                let is_last = number == self.chunks.len();
                return (is_last.then_some((length, hidden))).ok_or(BadOutline::Chunk(number + 1));
            }
            layout.route(at, size, usage)?;
            layout.know_data(at + size, CRLF)?;
            at += size + CRLF.len();
            length += size;
        }
        Err(BadOutline::CutShort)
    }

    fn end_inputs(&self, plan: &Plan) -> Result<Inputs, BadOutline> {
        let texts = self.revealed(plan)?;
        let (mut statuses, mut of_body) = (Vec::new(), Vec::new());
        for ((reveal, source), text) in reveals(plan).zip(&texts) {
            let unfit = || BadOutline::Reveal(reveal.name.clone());
            match (source, text) {
                (RevealSource::Status, Some(text)) => {
                    let status = text
                        .parse::<u16>()
                        .ok()
                        .filter(|it| it.to_string() == *text);
                    statuses.push(u64::from(status.ok_or_else(unfit)?));
                }
                (RevealSource::ResponseBody, Some(text)) => {
                    of_body.extend(reveal.padded(text).ok_or_else(unfit)?)
                }
                _ => {}
            }
        }
        let inputs = Inputs::new().with(input::STATUS, statuses);
        Ok(inputs.with_bytes(crate::input::REVEALED, &of_body))
    }

    /// For each of the policy's revealed fields, its text if it is the response's.
    pub fn revealed(&self, plan: &Plan) -> Result<Vec<Option<String>>, BadOutline> {
        let (mut given, mut row) = (self.revealed.iter(), first_revealed_row(plan));
        let mut texts = Vec::new();
        for (reveal, source) in reveals(plan) {
            texts.push(match source {
                RevealSource::ResponseHeader => {
                    row += 1;
                    Some(match self.values(row - 1)[..] {
                        [] => String::new(),
                        [value] => reveal.text_of(value)?,
                        _ => return Err(BadOutline::Reveal(reveal.name.clone())),
                    })
                }
                _ if source.is_of_response() => {
                    Some(given.next().ok_or(BadOutline::Shown)?.clone())
                }
                _ => None,
            });
        }
        given.next().map_or(Ok(texts), |_| Err(BadOutline::Shown))
    }
}

fn first_revealed_row(plan: &Plan) -> usize {
    framing_headers(plan.has_role(Role::ResponseBody)).len()
}
