//! Turns the requests of a connection into the records that a stream proves, and judges them.

use zkmbc_parsers::stream::{Event, Head, Reader};
use zkmbc_patterns::Progress;
use zkmbc_statement::stream::{BodyKind, FIRST_FRAME, Piece};

use super::{Denial, Rules};
use crate::evaluate::TLS_RECORD_BYTES;

/// So that no chunk is longer than a middlebox takes.
const MOST_AT_ONCE: usize = 1 << 20;

/// The bytes that the smallest circuit takes, and the largest.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub head: [usize; 2],
    pub body: [usize; 2],
}

impl Default for Sizes {
    fn default() -> Self {
        Self {
            head: [TLS_RECORD_BYTES; 2],
            body: [TLS_RECORD_BYTES; 2],
        }
    }
}

pub struct Record {
    pub piece: Piece,
    pub content: Vec<u8>,
    /// Of the end of a head.
    pub host: Option<String>,
}

/// After a denial, the records are those that a client would need who ignored it.
#[derive(Default)]
pub struct Written {
    pub records: Vec<Record>,
    pub denial: Option<Denial>,
    /// Of the requests that have begun.
    pub heads: Vec<Head>,
}

/// Every call must give it the same policies. To try some bytes, give them to a clone.
#[derive(Clone)]
pub struct Writer {
    sizes: Sizes,
    reader: Reader,
    request: Option<Request>,
}

#[derive(Clone)]
struct Request {
    head: Head,
    /// By policy and pattern, after the bytes that are written.
    searches: Vec<Vec<Progress>>,
    unwritten: Vec<u8>,
    has_written: bool,
}

/// A proof pays for all of its circuit, so the largest must be nearly full.
fn next_length(left: usize, [least, most]: [usize; 2]) -> usize {
    left.min(if 4 * left > 3 * most { most } else { least })
}

fn first_denial(
    all: &[Rules],
    judge: impl Fn(usize, Rules) -> Result<(), Denial>,
) -> Option<Denial> {
    let denial = |(policy, &rules)| judge(policy, rules).err().map(|it| Denial { policy, ..it });
    all.iter().enumerate().find_map(denial)
}

impl Written {
    fn push(&mut self, piece: Piece, content: impl Into<Vec<u8>>) {
        self.records.push(Record {
            piece,
            content: content.into(),
            host: None,
        });
    }

    fn deny(&mut self, denial: Option<Denial>) {
        self.denial = self.denial.take().or(denial);
    }
}

impl Writer {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            sizes,
            reader: Reader::default(),
            request: None,
        }
    }

    /// Why the connection's requests cannot end here.
    pub fn unfinished(&self) -> Option<Denial> {
        let may_end = self.reader.is_between_requests() || self.reader.is_upgraded();
        (!may_end).then(|| Denial::because("the last request is not finished"))
    }

    /// Later calls leave out the policy at this place.
    pub fn forget(&mut self, policy: usize) {
        if let Some(request) = &mut self.request {
            request.searches.remove(policy);
        }
    }

    /// Takes the next bytes, cut anywhere. It keeps back those that could end a match.
    pub fn write(&mut self, rules: &[Rules], bytes: &[u8]) -> Written {
        let mut written = Written::default();
        for mut input in bytes.chunks(MOST_AT_ONCE) {
            while written.denial.is_none() {
                match (self.reader.next(&mut input), &mut self.request) {
                    (Err(cause), _) => written.deny(Some(Denial::because(cause))),
                    (Ok(Some(Event::Head(head))), _) => self.start(rules, head, &mut written),
                    (Ok(Some(Event::Data(data))), Some(request)) => request.unwritten.extend(data),
                    (Ok(Some(_)), Some(request)) => {
                        request.flush(rules, self.sizes, true, &mut written);
                        self.request = None;
                    }
                    (Ok(None), Some(request)) => {
                        request.flush(rules, self.sizes, false, &mut written);
                        break;
                    }
                    (Ok(_), _) => break,
                }
            }
        }
        written
    }

    fn start(&mut self, rules: &[Rules], head: Head, written: &mut Written) {
        written.deny(first_denial(rules, |_, it| it.judge_head(&head)));
        let mut lines = &head.lines()[..];
        while !lines.is_empty() {
            let part;
            (part, lines) = lines.split_at(next_length(lines.len(), self.sizes.head));
            written.push(Piece::Head, part);
        }
        let piece = Piece::HeadEnd {
            port: head.port,
            body: head.body,
        };
        let content = piece
            .known_text(&head.host, false)
            .unwrap_or_default()
            .into();
        written.records.push(Record {
            piece,
            content,
            host: Some(head.host.clone()),
        });
        written.heads.push(head.clone());
        let start =
            |it: &Rules| Vec::from_iter(it.policy.body_patterns().iter().map(|it| it.start()));
        self.request = Some(Request {
            head,
            searches: rules.iter().map(start).collect(),
            unwritten: Vec::new(),
            has_written: false,
        });
    }
}

impl Request {
    fn flush(&mut self, rules: &[Rules], sizes: Sizes, is_end: bool, written: &mut Written) {
        let (unwritten, mut parts) = (std::mem::take(&mut self.unwritten), Vec::new());
        let mut rest = &unwritten[..];
        if self.head.body == BodyKind::WebSocket && !self.has_written && !rest.is_empty() {
            parts.push(FIRST_FRAME);
        }
        while !rest.is_empty() && written.denial.is_none() {
            let length = self.take(rules, rest, sizes.body, is_end, written);
            if length == 0 {
                break;
            }
            parts.push(&rest[..length]);
            rest = &rest[length..];
        }
        if !parts.is_empty() {
            self.frame_chunk(unwritten.len() - rest.len(), written);
        }
        parts
            .into_iter()
            .for_each(|it| written.push(Piece::Body, it));
        self.unwritten = rest.into();
        if is_end && written.denial.is_none() {
            self.frame_chunk(0, written);
        }
    }

    fn frame_chunk(&mut self, size: usize, written: &mut Written) {
        let (piece, is_first) = (
            Piece::Chunk(size as u32),
            !std::mem::replace(&mut self.has_written, true),
        );
        if self.head.body == BodyKind::Chunked {
            written.push(piece, piece.known_text("", is_first).unwrap_or_default());
        }
    }

    /// Searches the next record of `rest`, and gives its length. 0 waits for more bytes.
    ///
    /// A client may stop after any record, so none may end with a match, even one that the next
    /// byte would undo. The cut then moves to an earlier place, or failing that to a later one.
    fn take(
        &mut self,
        rules: &[Rules],
        rest: &[u8],
        sizes: [usize; 2],
        is_end: bool,
        written: &mut Written,
    ) -> usize {
        let wanted = next_length(rest.len(), sizes);
        let searches = read(rules, self.searches.clone(), &rest[..wanted]);
        let Some(denial) = first_denial(rules, |at, it| it.judge_body(&self.head, &searches[at]))
        else {
            self.searches = searches;
            return wanted;
        };
        let mut last = first_denial(rules, |at, it| it.judge_found(&self.head, &searches[at]));
        last = last.or((is_end && wanted == rest.len()).then(|| denial.clone()));
        if last.is_none() {
            if let Some(length) =
                self.take_harmless(rules, &rest[..rest.len().min(sizes[1])], wanted)
            {
                return length;
            }
            if !is_end && rest.len() < sizes[1] {
                return 0;
            }
        }
        written.deny(last.or(Some(denial)));
        wanted
    }

    /// Takes the longest harmless start of up to `wanted` bytes, or else the shortest of any.
    fn take_harmless(&mut self, rules: &[Rules], text: &[u8], wanted: usize) -> Option<usize> {
        let (mut searches, mut best) = (self.searches.clone(), None);
        for (length, byte) in (1..).zip(text.chunks(1)) {
            if length > wanted && best.is_some() {
                break;
            }
            searches = read(rules, searches, byte);
            if first_denial(rules, |at, it| it.judge_body(&self.head, &searches[at])).is_none() {
                best = Some(length);
            }
        }
        self.searches = read(
            rules,
            std::mem::take(&mut self.searches),
            &text[..best.unwrap_or(0)],
        );
        best
    }
}

fn read(rules: &[Rules], searches: Vec<Vec<Progress>>, text: &[u8]) -> Vec<Vec<Progress>> {
    let of_policy = |(rules, searches): (&Rules, Vec<Progress>)| {
        let pairs = rules.policy.body_patterns().into_iter().zip(searches);
        Vec::from_iter(pairs.map(|(pattern, it)| pattern.read(it, text)))
    };
    rules.iter().zip(searches).map(of_policy).collect()
}
