//! Replies that the client makes itself.

use std::net::{Ipv4Addr, Ipv6Addr};

use hickory_proto::op::{Edns, Header, Message, Query as Question, ResponseCode};
use hickory_proto::rr::rdata::opt::EdnsOption;
use hickory_proto::rr::{RData, Record, RecordType};

use super::message::UDP_SIZE;

const EXTENDED_ERROR: u16 = 15;
/// A code, a length and the kind of error.
const EXTENDED_ERROR_OVERHEAD: usize = 6;
/// Every application takes so many bytes over UDP.
const ALWAYS_FITS: usize = 512;

/// So that a name works soon after it is let through.
const NULL_SECONDS: u32 = 2;

/// Codes of RFC 8914.
#[derive(Clone, Copy)]
pub(super) enum ExtendedError {
    Other = 0,
    Blocked = 15,
    NetworkError = 23,
}

/// A reply with no records of a server's. Its methods give `None` if hickory cannot write it.
pub(super) struct EmptyReply(Message);

impl EmptyReply {
    /// To a query of which only the header is understood.
    pub fn to_header(query: &Header) -> Self {
        let mut message = Message::new();
        message
            .set_header(Header::response_from_request(query))
            .set_recursion_available(true);
        Self(message)
    }

    /// `dnssec_ok` is `None` if the query has no EDNS.
    pub fn to_query(query: &Header, question: &Question, dnssec_ok: Option<bool>) -> Self {
        let Self(mut message) = Self::to_header(query);
        message.add_query(question.clone());
        if let Some(dnssec_ok) = dnssec_ok {
            let mut edns = Edns::new();
            edns.set_max_payload(UDP_SIZE).set_dnssec_ok(dnssec_ok);
            message.set_edns(edns);
        }
        Self(message)
    }

    /// Answers a query for an address with the unspecified one.
    pub fn with_null_address(mut self) -> Self {
        let record = self.0.query().and_then(|question| {
            let data = match question.query_type() {
                RecordType::A => RData::A(Ipv4Addr::UNSPECIFIED.into()),
                RecordType::AAAA => RData::AAAA(Ipv6Addr::UNSPECIFIED.into()),
                _ => return None,
            };
            Some(Record::from_rdata(
                question.name().clone(),
                NULL_SECONDS,
                data,
            ))
        });
        self.0.add_answers(record);
        self
    }

    pub fn with_code(mut self, code: ResponseCode) -> Option<Vec<u8>> {
        self.0.set_response_code(code).to_vec().ok()
    }

    /// Only a query with EDNS can be told the reason.
    pub fn with_reason(
        mut self,
        code: ResponseCode,
        kind: ExtendedError,
        text: &str,
    ) -> Option<Vec<u8>> {
        let room = ALWAYS_FITS - EXTENDED_ERROR_OVERHEAD - self.0.to_vec().ok()?.len();
        let text = &text[..text.floor_char_boundary(room)];
        let data = [&(kind as u16).to_be_bytes(), text.as_bytes()].concat();
        if let Some(edns) = self.0.extensions_mut() {
            (edns.options_mut()).insert(EdnsOption::Unknown(EXTENDED_ERROR, data));
        }
        self.with_code(code)
    }

    pub fn truncated(mut self) -> Option<Vec<u8>> {
        self.0.set_truncated(true).to_vec().ok()
    }
}
