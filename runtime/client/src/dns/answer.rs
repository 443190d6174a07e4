//! Reading a server's answer. Its records are passed on as bytes, never re-encoded.

use hickory_proto::rr::{Name, RData, RecordType};
use hickory_proto::serialize::binary::{BinDecodable, BinDecoder, Restrict};

use super::message::{HEADER_LEN, OPT, OPT_LEN, PADDING, question, word};

const SOA: u16 = 6;
const CNAME: u16 = 5;
const INTERNET: u16 = 1;
const NO_SUCH_NAME: u16 = 3;
/// With the opcode, which must be that of a standard query.
const KIND: u16 = 0xf800;
const RESPONSE: u16 = 0x8000;
const TRUNCATED: u16 = 0x0200;

/// Where one resource record lies in its message.
struct Place {
    start: usize,
    kind: u16,
    ttl: usize,
    end: usize,
}

impl Place {
    fn data(&self) -> usize {
        self.ttl + 6
    }
}

/// A well-formed response.
pub(super) struct Answer<'a> {
    bytes: &'a [u8],
    flags: u16,
    /// Servers may leave it out of an error.
    pub question: Option<&'a [u8]>,
    /// How many records the first two sections have.
    counts: [usize; 2],
    /// Those before OPT.
    records: Vec<Place>,
    opt: Option<Place>,
}

impl<'a> Answer<'a> {
    /// `None` unless its records fill it, and those of the common types can be read.
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let flags = word(bytes, 1).filter(|it| it & KIND == RESPONSE)?;
        let question = match word(bytes, 2)? {
            0 => None,
            _ => Some(question(bytes)?),
        };
        let counts = [word(bytes, 3)?, word(bytes, 4)?, word(bytes, 5)?].map(usize::from);
        let mut decoder = BinDecoder::new(bytes);
        decoder
            .read_slice(HEADER_LEN + question.map_or(0, <[u8]>::len))
            .ok()?;
        let (mut records, mut opt) = (Vec::new(), None);
        for index in 0..counts.iter().sum() {
            let place = record(&mut decoder)?;
            let may_be_opt = index >= counts[0] + counts[1] && bytes[place.start] == 0;
            match (place.kind, &opt) {
                (OPT, None) if may_be_opt => opt = Some(place),
                (OPT, _) => return None,
                (_, None) => records.push(place),
                (_, Some(_)) => {}
            }
        }
        decoder.is_empty().then_some(Self {
            bytes,
            flags,
            question,
            counts: [counts[0], counts[1]],
            records,
            opt,
        })
    }

    /// With its upper bits, which are the first byte of OPT's TTL (RFC 6891, section 6.1.3).
    pub fn code(&self) -> u16 {
        let upper = self.opt.as_ref().map_or(0, |it| self.bytes[it.ttl]);
        u16::from(upper) << 4 | self.flags & 0xf
    }

    /// Its EDNS options but padding. `None` if they are ill-formed.
    pub fn options(&self) -> Option<Vec<u8>> {
        let mut options =
            (self.opt.as_ref()).map_or(&[][..], |it| &self.bytes[it.start + OPT_LEN..it.end]);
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

    /// The message with `opt`, which may be empty, in place of its own. Any additional records
    /// after that are left out, since their names may point at one another.
    pub fn with_opt(&self, opt: &[u8]) -> Vec<u8> {
        let end = self.opt.as_ref().map_or(self.bytes.len(), |it| it.start);
        let mut bytes = [&self.bytes[..end], opt].concat();
        let additional =
            self.records.len() - self.counts[0] - self.counts[1] + usize::from(!opt.is_empty());
        bytes[10..12].copy_from_slice(&(additional as u16).to_be_bytes());
        bytes
    }

    /// The names to which its CNAME records lead.
    pub fn aliases(&self) -> impl Iterator<Item = Name> {
        let records = self.records[..self.counts[0]]
            .iter()
            .filter(|it| it.kind == CNAME);
        records.filter_map(|it| {
            let mut decoder = BinDecoder::new(self.bytes);
            decoder.read_slice(it.data()).ok()?;
            Name::read(&mut decoder).ok()
        })
    }
}

fn record(decoder: &mut BinDecoder) -> Option<Place> {
    use RecordType::{A, AAAA, CNAME, MX, NS, PTR, SOA, SRV, TXT};
    let start = decoder.index();
    Name::read(decoder).ok()?;
    let ttl = decoder.index() + 4;
    let fields = decoder.read_slice(10).ok()?.unverified();
    let (kind, class, length) = (word(fields, 0)?, word(fields, 1)?, word(fields, 4)?);
    // hickory is stricter with other types than their own readers are.
    match (RecordType::from(kind), class) {
        (known @ (CNAME | MX | NS | PTR | SOA | TXT), _) | (known @ (A | AAAA | SRV), INTERNET) => {
            RData::read(decoder, known, Restrict::new(length)).ok()?;
        }
        _ => _ = decoder.read_slice(length.into()).ok()?,
    }
    Some(Place {
        start,
        kind,
        ttl,
        end: decoder.index(),
    })
}

/// Whether its header sends the application to TCP. The rest may then be cut anywhere.
pub(super) fn is_truncated(message: &[u8]) -> bool {
    word(message, 1).is_some_and(|it| it & TRUNCATED != 0)
}

/// A value with its top bit set counts as zero (RFC 2181, section 8).
fn seconds_at(message: &[u8], at: usize) -> u32 {
    let bytes = message[at..].first_chunk().copied().unwrap_or_default();
    i32::from_be_bytes(bytes).try_into().unwrap_or(0)
}

/// For how many seconds an answer may be reused. A negative one needs an SOA record (RFC 2308).
pub(super) fn lifetime(message: &[u8]) -> Option<u32> {
    let answer = Answer::read(message)?;
    let (code, answers) = (answer.code(), answer.counts[0]);
    let soa = answer.records[answers..].iter().find(|it| it.kind == SOA);
    let is_positive = code == 0 && answers > 0;
    let is_negative = matches!(code, 0 | NO_SUCH_NAME) && soa.is_some();
    if is_truncated(message) || !(is_positive || is_negative) {
        return None;
    }
    let (ttls, minimum) = (
        answer.records.iter().map(|it| it.ttl),
        soa.map(|it| it.end - 4),
    );
    ttls.chain(minimum).map(|at| seconds_at(message, at)).min()
}

/// The answer as it stands after so many seconds.
pub(crate) fn aged(message: &[u8], seconds: u32) -> Vec<u8> {
    with_lifetimes(message, |it| it.saturating_sub(seconds))
}

/// The answer, which no application may then keep for more than so many seconds.
pub(super) fn ending_within(message: &[u8], seconds: u64) -> Vec<u8> {
    with_lifetimes(message, |it| it.min(seconds.try_into().unwrap_or(u32::MAX)))
}

fn with_lifetimes(message: &[u8], change: impl Fn(u32) -> u32) -> Vec<u8> {
    let mut changed = message.to_vec();
    for record in Answer::read(message).into_iter().flat_map(|it| it.records) {
        let left = change(seconds_at(message, record.ttl));
        changed[record.ttl..][..4].copy_from_slice(&left.to_be_bytes());
    }
    changed
}
