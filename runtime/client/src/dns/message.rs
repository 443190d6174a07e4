//! DNS messages (RFC 1035). Records are passed on as bytes, never re-encoded.

use hickory_proto::op::{Header, Message, MessageType, OpCode, Query as Question, ResponseCode};
use hickory_proto::rr::Name;
use hickory_proto::serialize::binary::{BinDecodable, BinDecoder};

use super::reply::EmptyReply;

const HEADER_LEN: usize = 12;
/// An OPT record up to its options (RFC 6891).
const OPT_LEN: usize = 11;
const OPT: u16 = 41;
const SOA: u16 = 6;
const NO_SUCH_NAME: u16 = 3;
pub(super) const UDP_SIZE: u16 = 1232;
const PADDING: u16 = 12;
/// RFC 8467, section 4.1.
const PADDING_BLOCK: usize = 128;

const RESPONSE: u16 = 0x8000;
const TRUNCATED: u16 = 0x0200;
const RECURSION_DESIRED: u16 = 0x0100;
const AUTHENTIC_DATA: u16 = 0x0020;
const CHECKING_DISABLED: u16 = 0x0010;

#[derive(Clone, Copy)]
struct Edns {
    udp_size: u16,
    dnssec_ok: bool,
}

/// What is kept of an application's query. Its EDNS options, such as a client subnet, are not.
pub(crate) struct Query {
    header: Header,
    /// Those that the server is sent.
    flags: u16,
    /// As the application wrote it.
    question: Vec<u8>,
    parsed_question: Question,
    edns: Option<Edns>,
}

fn words(words: &[u16]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

fn word(bytes: &[u8], index: usize) -> Option<u16> {
    bytes
        .get(2 * index..)?
        .first_chunk()
        .copied()
        .map(u16::from_be_bytes)
}

fn option(code: u16, data: &[u8]) -> Vec<u8> {
    [&words(&[code, data.len() as u16]), data].concat()
}

fn opt_record(dnssec_ok: bool, options: &[u8]) -> Vec<u8> {
    let fields = words(&[
        OPT,
        UDP_SIZE,
        0,
        u16::from(dnssec_ok) << 15,
        options.len() as u16,
    ]);
    [&[0][..], &fields, options].concat()
}

/// The one question, uncompressed.
fn question(message: &[u8]) -> Option<&[u8]> {
    let body = message
        .get(HEADER_LEN..)
        .filter(|_| word(message, 2) == Some(1))?;
    let mut end = 0;
    while let length @ 1..=63 = *body.get(end)? {
        end += 1 + usize::from(length);
    }
    body.get(..end + 5).filter(|_| body[end] == 0)
}

impl Query {
    /// The error is the reply, if the bytes deserve one.
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Option<Vec<u8>>> {
        let header = Header::from_bytes(bytes).map_err(|_| None)?;
        if header.message_type() == MessageType::Response {
            return Err(None);
        }
        let reply = |code| EmptyReply::to_header(&header).with_code(code);
        if header.op_code() != OpCode::Query {
            return Err(reply(ResponseCode::NotImp));
        }
        Self::standard(bytes).ok_or_else(|| reply(ResponseCode::FormErr))
    }

    fn standard(bytes: &[u8]) -> Option<Self> {
        let message = Message::from_vec(bytes).ok()?;
        Some(Self {
            header: *message.header(),
            flags: word(bytes, 1)? & (RECURSION_DESIRED | AUTHENTIC_DATA | CHECKING_DISABLED),
            question: question(bytes)?.to_vec(),
            parsed_question: message.query()?.clone(),
            edns: message.extensions().as_ref().map(|edns| Edns {
                udp_size: edns.max_payload(),
                dnssec_ok: edns.flags().dnssec_ok,
            }),
        })
    }

    /// The query to send, with ID 0 and EDNS, from the best padded to the unpadded.
    pub fn padded(&self) -> impl Iterator<Item = Vec<u8>> {
        let least = HEADER_LEN + self.question.len() + OPT_LEN + 4;
        let paddings = (0..=least.next_multiple_of(PADDING_BLOCK) - least).rev();
        paddings
            .map(|count| option(PADDING, &vec![0; count]))
            .chain([Vec::new()])
            .map(|options| self.outgoing(&opt_record(self.dnssec_ok(), &options)))
    }

    /// The query to send, with ID 0 and no EDNS.
    pub fn shortest(&self) -> Vec<u8> {
        self.outgoing(&[])
    }

    fn outgoing(&self, opt: &[u8]) -> Vec<u8> {
        let header = words(&[0, self.flags, 1, 0, 0, u16::from(!opt.is_empty())]);
        [&header, &self.question, opt].concat()
    }

    fn dnssec_ok(&self) -> bool {
        self.edns.is_some_and(|edns| edns.dnssec_ok)
    }

    /// Equal for queries that have the same answer.
    pub(super) fn cache_key(&self) -> Vec<u8> {
        let (name, kind) = self.question.split_at(self.question.len() - 4);
        let flags = words(&[self.flags, self.dnssec_ok().into()]);
        [&name.to_ascii_lowercase(), kind, &flags].concat()
    }

    pub(super) fn empty_reply(&self) -> EmptyReply {
        let dnssec_ok = self.edns.map(|edns| edns.dnssec_ok);
        EmptyReply::to_query(&self.header, &self.parsed_question, dnssec_ok)
    }

    /// The server's answer as the application expects it, or `None` if it answers something else.
    pub(super) fn adopt(&self, mut answer: Vec<u8>) -> Option<Vec<u8>> {
        let flags = word(&answer, 1).filter(|flags| flags & RESPONSE != 0)?;
        // Servers may leave the question out of an error.
        if word(&answer, 2)? == 0 && flags & 0xf != 0 {
            return self
                .empty_reply()
                .with_code(ResponseCode::from_low(flags as u8 & 0xf));
        }
        let echoed = question(&answer)?;
        let name_len = self.question.len() - 4;
        if !echoed.eq_ignore_ascii_case(&self.question)
            || echoed[name_len..] != self.question[name_len..]
        {
            return None;
        }
        answer[..2].copy_from_slice(&self.header.id().to_be_bytes());
        answer[HEADER_LEN..][..self.question.len()].copy_from_slice(&self.question);
        if let Some(start) = final_opt(&answer) {
            let opt = answer.split_off(start);
            if self.edns.is_some() {
                let options = without_padding(&opt[OPT_LEN..])?;
                answer.extend(
                    [
                        &opt[..OPT_LEN - 2],
                        &words(&[options.len() as u16]),
                        &options,
                    ]
                    .concat(),
                );
            } else {
                let additional = word(&answer, 5)?.checked_sub(1)?;
                answer[10..12].copy_from_slice(&additional.to_be_bytes());
            }
        }
        Some(answer)
    }

    /// Sends the application to TCP if the answer is too long for it.
    pub(super) fn fit_to_udp(&self, answer: Vec<u8>) -> Option<Vec<u8>> {
        let limit = self.edns.map_or(512, |edns| edns.udp_size.clamp(512, 4096));
        match answer.len() > usize::from(limit) {
            true => self.empty_reply().truncated(),
            false => Some(answer),
        }
    }
}

/// Where one resource record lies in its message.
struct Place {
    start: usize,
    kind: u16,
    ttl: usize,
    end: usize,
}

/// `None` unless the records fill the message.
fn records(message: &[u8]) -> Option<Vec<Place>> {
    let mut decoder = BinDecoder::new(message);
    (decoder.read_slice(HEADER_LEN + question(message)?.len())).ok()?;
    let count: usize = (3..6)
        .filter_map(|index| word(message, index))
        .map(usize::from)
        .sum();
    let mut places = Vec::new();
    for _ in 0..count {
        let start = decoder.index();
        Name::read(&mut decoder).ok()?;
        let ttl = decoder.index() + 4;
        let fields = decoder.read_slice(10).ok()?.unverified();
        decoder.read_slice(word(fields, 4)?.into()).ok()?;
        let (kind, end) = (word(fields, 0)?, decoder.index());
        places.push(Place {
            start,
            kind,
            ttl,
            end,
        });
    }
    decoder.is_empty().then_some(places)
}

/// Where the last record starts, if it is OPT.
fn final_opt(message: &[u8]) -> Option<usize> {
    let last = records(message)?.pop()?;
    (last.kind == OPT && message[last.start] == 0).then_some(last.start)
}

/// A value with its top bit set counts as zero (RFC 2181, section 8).
fn seconds_at(message: &[u8], at: usize) -> u32 {
    let bytes = message[at..].first_chunk().copied().unwrap_or_default();
    i32::from_be_bytes(bytes).try_into().unwrap_or(0)
}

/// For how many seconds an answer may be reused. A negative one needs an SOA record (RFC 2308).
pub(super) fn lifetime(answer: &[u8]) -> Option<u32> {
    let (flags, answers) = (word(answer, 1)?, word(answer, 3)?);
    let records = records(answer)?;
    let mut authority = records.iter().skip(answers.into());
    let soa = authority.find(|it| it.kind == SOA);
    let is_positive = flags & 0xf == 0 && answers > 0;
    let is_negative = matches!(flags & 0xf, 0 | NO_SUCH_NAME) && soa.is_some();
    // The first byte of OPT's TTL holds the upper bits of the response code.
    let is_extended_error = records
        .iter()
        .any(|it| it.kind == OPT && answer[it.ttl] != 0);
    if flags & TRUNCATED != 0 || is_extended_error || !(is_positive || is_negative) {
        return None;
    }
    let ttls = records.iter().filter(|it| it.kind != OPT).map(|it| it.ttl);
    let minimum = soa.map(|it| it.end - 4);
    ttls.chain(minimum).map(|at| seconds_at(answer, at)).min()
}

/// The answer as it stands after so many seconds.
pub(super) fn aged(answer: &[u8], seconds: u32) -> Vec<u8> {
    let mut aged = answer.to_vec();
    for record in records(answer)
        .into_iter()
        .flatten()
        .filter(|it| it.kind != OPT)
    {
        let left = seconds_at(answer, record.ttl).saturating_sub(seconds);
        aged[record.ttl..][..4].copy_from_slice(&left.to_be_bytes());
    }
    aged
}

fn without_padding(mut options: &[u8]) -> Option<Vec<u8>> {
    let mut kept = Vec::new();
    while !options.is_empty() {
        let length = 4 + usize::from(word(options, 1)?);
        let option = options.split_off(..length)?;
        if word(option, 0) != Some(PADDING) {
            kept.extend(option);
        }
    }
    Some(kept)
}
