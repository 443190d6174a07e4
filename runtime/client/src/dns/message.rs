//! An application's query (RFC 1035): what of it is sent, and what it is told.

use hickory_proto::op::{Header, Message, MessageType, OpCode, Query as Question, ResponseCode};
use hickory_proto::rr::Name;
use hickory_proto::serialize::binary::BinDecodable;

use super::answer::Answer;
use super::reply::EmptyReply;

pub(super) const HEADER_LEN: usize = 12;
/// An OPT record up to its options (RFC 6891).
pub(super) const OPT_LEN: usize = 11;
pub(super) const OPT: u16 = 41;
pub(super) const UDP_SIZE: u16 = 1232;
pub(super) const PADDING: u16 = 12;
/// RFC 8467, section 4.1.
const PADDING_BLOCK: usize = 128;

const RECURSION_DESIRED: u16 = 0x0100;
const AUTHENTIC_DATA: u16 = 0x0020;
const CHECKING_DISABLED: u16 = 0x0010;

#[derive(Clone, Copy)]
struct Edns {
    version: u8,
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

pub(super) fn word(bytes: &[u8], index: usize) -> Option<u16> {
    bytes
        .get(2 * index..)?
        .first_chunk()
        .copied()
        .map(u16::from_be_bytes)
}

fn option(code: u16, data: &[u8]) -> Vec<u8> {
    [&words(&[code, data.len() as u16]), data].concat()
}

/// Of version 0.
fn opt_record(code: u16, dnssec_ok: bool, options: &[u8]) -> Vec<u8> {
    let fields = words(&[
        OPT,
        UDP_SIZE,
        code >> 4 << 8,
        u16::from(dnssec_ok) << 15,
        options.len() as u16,
    ]);
    [&[0][..], &fields, options].concat()
}

/// The one question, uncompressed.
pub(crate) fn question(message: &[u8]) -> Option<&[u8]> {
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
        let query = Self::standard(bytes).ok_or_else(|| reply(ResponseCode::FormErr))?;
        match query.edns {
            Some(Edns { version: 1.., .. }) => {
                Err(query.empty_reply().with_code(ResponseCode::BADVERS))
            }
            _ => Ok(query),
        }
    }

    fn standard(bytes: &[u8]) -> Option<Self> {
        let message = Message::from_vec(bytes).ok()?;
        Some(Self {
            header: *message.header(),
            flags: word(bytes, 1)? & (RECURSION_DESIRED | AUTHENTIC_DATA | CHECKING_DISABLED),
            question: question(bytes)?.to_vec(),
            parsed_question: message.query()?.clone(),
            edns: message.extensions().as_ref().map(|edns| Edns {
                version: edns.version(),
                udp_size: edns.max_payload(),
                dnssec_ok: edns.flags().dnssec_ok,
            }),
        })
    }

    pub(super) fn name(&self) -> &Name {
        self.parsed_question.name()
    }

    /// With escapes for all that is not printable ASCII.
    pub(super) fn shown_name(&self) -> String {
        let labels = self.name().iter().map(|it| it.escape_ascii().to_string());
        Vec::from_iter(labels).join(".")
    }

    /// The same query, for another name.
    pub(super) fn about(&self, name: Name) -> Self {
        let labels = name
            .iter()
            .flat_map(|label| [&[label.len() as u8], label].concat());
        let root_and_kind = &self.question[self.question.len() - 5..];
        let question = labels.chain(root_and_kind.iter().copied()).collect();
        let mut parsed_question = self.parsed_question.clone();
        parsed_question.set_name(name);
        Self {
            question,
            parsed_question,
            ..*self
        }
    }

    pub(super) fn parsed_question(&self) -> &Question {
        &self.parsed_question
    }

    /// The query to send where nothing hides it, with EDNS only if the application used it.
    pub(super) fn in_the_clear(&self, id: u16) -> Vec<u8> {
        let opt = self.edns.map(|it| opt_record(0, it.dnssec_ok, &[]));
        [
            &id.to_be_bytes(),
            &self.outgoing(&opt.unwrap_or_default())[2..],
        ]
        .concat()
    }

    /// The query to send, with ID 0 and EDNS, from the best padded to the unpadded.
    pub fn padded(&self) -> impl Iterator<Item = Vec<u8>> {
        let least = HEADER_LEN + self.question.len() + OPT_LEN + 4;
        let paddings = (0..=least.next_multiple_of(PADDING_BLOCK) - least).rev();
        paddings
            .map(|count| option(PADDING, &vec![0; count]))
            .chain([Vec::new()])
            .map(|options| self.outgoing(&opt_record(0, self.dnssec_ok(), &options)))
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

    /// The server's answer as the application expects it, or `None` if it is ill-formed or
    /// answers something else.
    pub(super) fn adopt(&self, answer: &[u8]) -> Option<Vec<u8>> {
        let answer = Answer::read(answer)?;
        let (code, options, name_len) = (answer.code(), answer.options()?, self.question.len() - 4);
        let is_own = |echoed: &[u8]| {
            echoed.eq_ignore_ascii_case(&self.question)
                && echoed[name_len..] == self.question[name_len..]
        };
        if !answer.question.map_or(code != 0, is_own) {
            return None;
        }
        // Without OPT, the code's low bits alone would say something else.
        if code > 0xf && self.edns.is_none() {
            return self.empty_reply().with_code(ResponseCode::ServFail);
        }
        if answer.question.is_none() {
            return self.empty_reply().with_code(code.into());
        }
        let opt = self.edns.map(|it| opt_record(code, it.dnssec_ok, &options));
        let mut adopted = answer.with_opt(&opt.unwrap_or_default());
        adopted[..2].copy_from_slice(&self.header.id().to_be_bytes());
        adopted[HEADER_LEN..][..self.question.len()].copy_from_slice(&self.question);
        (adopted.len() <= u16::MAX.into()).then_some(adopted)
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
