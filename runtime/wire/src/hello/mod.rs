//! The two hellos (RFC 8446, section 4.1), read strictly: whatever a server
//! might read differently is refused.

mod transcript;

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

pub use self::transcript::HelloTranscript;
use crate::cursor::Cursor;
use crate::record::HEADER_LEN;
use crate::{Reason, Refusal};

/// The protocol name by which a ClientHello shows that its sender reads frames.
pub const ALPN: &[u8] = b"zkmbc/1";

/// The most that one hello may take on the wire, record headers included.
const MAX_HELLO: usize = 32 * 1024;
const TLS_1_3: [u8; 2] = [3, 4];

const CLIENT_HELLO: u8 = 1;
const SERVER_HELLO: u8 = 2;

const SERVER_NAME: u16 = 0;
const PROTOCOL_NAMES: u16 = 16;
const PRE_SHARED_KEY: u16 = 41;
const EARLY_DATA: u16 = 42;
const SUPPORTED_VERSIONS: u16 = 43;
const KEY_SHARE: u16 = 51;
const P256: u16 = 23;
/// Encrypted Client Hello and its forerunner, Encrypted SNI.
const HIDDEN_NAME: [u16; 2] = [0xfe0d, 0xffce];
/// Both numbers of ALPS, and Channel ID: the client then sends more than Finished.
const LONGER_FLIGHT: [u16; 3] = [17513, 17613, 30032];

/// Joins the records of one hello.
#[derive(Default)]
pub(crate) struct HelloReader {
    message: Vec<u8>,
    wire_len: usize,
}

impl HelloReader {
    /// Returns the message once it is whole, with whatever follows it in its last record.
    pub fn push(&mut self, payload: &[u8]) -> Result<Option<Vec<u8>>, Refusal> {
        self.message.extend_from_slice(payload);
        self.wire_len += HEADER_LEN + payload.len();
        let declared = declared_len(&self.message);
        if self.wire_len.max(declared.unwrap_or(0)) > MAX_HELLO {
            return Err(Reason::Malformed.because(format!("a hello exceeds {MAX_HELLO} bytes")));
        }
        let whole = declared.is_some_and(|length| self.message.len() >= length);
        Ok(whole.then(|| std::mem::take(self).message))
    }

    pub fn is_inside_hello(&self) -> bool {
        !self.message.is_empty()
    }
}

fn declared_len(message: &[u8]) -> Option<usize> {
    let &[_, high, middle, low] = message.first_chunk()?;
    Some(4 + u32::from_be_bytes([0, high, middle, low]) as usize)
}

/// The body of a message of this type, and whether other bytes follow it.
fn body(message: &[u8], kind: u8) -> Option<(Cursor<'_>, bool)> {
    let (own, rest) = message.split_at_checked(declared_len(message)?)?;
    (own[0] == kind).then(|| (Cursor(&own[4..]), !rest.is_empty()))
}

/// Reads to the end of a hello. Fails on a repeated type, where servers differ in which they take.
fn extensions<'a>(hello: &mut Cursor<'a>) -> Option<BTreeMap<u16, &'a [u8]>> {
    let mut found = BTreeMap::new();
    if hello.is_empty() {
        return Some(found);
    }
    let mut list = Cursor(hello.vector16()?);
    hello.end()?;
    while !list.is_empty() {
        if found.insert(list.u16()?, list.vector16()?).is_some() {
            return None;
        }
    }
    Some(found)
}

/// That of the first pre-shared key, the only one that early data may use (section 4.2.10).
pub(crate) struct Binder {
    pub value: Vec<u8>,
    /// How many bytes of the hello it covers.
    pub covers: usize,
}

pub(crate) struct ClientHello {
    pub server_name: Option<String>,
    pub suites: Vec<u16>,
    pub reads_frames: bool,
    /// What it offers by ALPN, less [`ALPN`] and GREASE.
    pub protocols: Vec<Vec<u8>>,
    pub offers_http2: bool,
    pub offers_early_data: bool,
    pub binder: Option<Binder>,
    p256_share: Option<Vec<u8>>,
    offers_tls13: bool,
    lengthens_flight: bool,
    /// Browsers send the extension as GREASE too, and no observer can tell.
    may_hide_name: bool,
    has_final_dot: bool,
}

impl ClientHello {
    /// Succeeds only if the name that it shows is beyond doubt.
    pub fn parse(message: &[u8]) -> Result<Self, Refusal> {
        let malformed =
            || Reason::Malformed.because("the ClientHello is ill-formed or repeats an extension");
        let (mut hello, followed) = body(message, CLIENT_HELLO).ok_or_else(malformed)?;
        if followed {
            return Err(
                Reason::Malformed.because("other bytes follow the ClientHello in its record")
            );
        }
        let suites = Self::suites(&mut hello).ok_or_else(malformed)?;
        let extensions = extensions(&mut hello).ok_or_else(malformed)?;
        let has_any = |kinds: &[u16]| kinds.iter().any(|kind| extensions.contains_key(kind));
        let bad_name = || Reason::Malformed.because("the ClientHello must name one plain host");
        let server_name = extensions
            .get(&SERVER_NAME)
            .map(|data| host_name(data).ok_or_else(bad_name));
        let (server_name, final_dot) = server_name.transpose()?.unzip();
        let versions = extensions
            .get(&SUPPORTED_VERSIONS)
            .and_then(|data| Cursor(data).vector8());
        // An ill-formed list offers nothing, so no policy accepts it.
        let offered = extensions
            .get(&PROTOCOL_NAMES)
            .and_then(|data| protocols(data))
            .unwrap_or_default();
        let offers = |name: &[u8]| offered.contains(&name);
        let is_real = |name: &&&[u8]| **name != ALPN && !is_grease(name);
        Ok(Self {
            server_name,
            suites,
            reads_frames: offers(ALPN),
            protocols: offered
                .iter()
                .filter(is_real)
                .map(|it| it.to_vec())
                .collect(),
            offers_http2: offers(b"h2"),
            binder: extensions
                .get(&PRE_SHARED_KEY)
                .and_then(|data| first_binder(message, data)),
            p256_share: extensions
                .get(&KEY_SHARE)
                .and_then(|data| p256_share(Cursor(data).vector16()?)),
            offers_tls13: versions.is_some_and(|list| list.as_chunks().0.contains(&TLS_1_3)),
            offers_early_data: has_any(&[EARLY_DATA]),
            lengthens_flight: has_any(&LONGER_FLIGHT),
            may_hide_name: has_any(&HIDDEN_NAME),
            has_final_dot: final_dot == Some(true),
        })
    }

    /// Reads the fields before the extensions.
    fn suites(hello: &mut Cursor) -> Option<Vec<u16>> {
        let _version_and_random = hello.take(2 + 32)?;
        let session_id = hello.vector8()?;
        let (suites, odd) = hello.vector16()?.as_chunks();
        let _compression = hello.vector8()?;
        (session_id.len() <= 32 && odd.is_empty())
            .then(|| suites.iter().copied().map(u16::from_be_bytes).collect())
    }

    /// Refuses offers after which middlebox and server could disagree on a record's key, or on
    /// the server's name.
    ///
    /// A pre-shared key alone is harmless: the opening starts from the
    /// handshake secret, wherever that came from.
    pub fn require_provable(&self) -> Result<(), Refusal> {
        if self.may_hide_name {
            Err(Reason::Unsupported.because("Encrypted Client Hello hides the server name"))
        } else if self.has_final_dot {
            Err(Reason::Malformed.because(
                "under a policy the ClientHello must name one plain host, with no final dot",
            ))
        } else if !self.offers_tls13 {
            Err(Reason::NotTls13.because("the client does not offer TLS 1.3"))
        } else if self.lengthens_flight {
            Err(Reason::Unsupported.because("ALPS and Channel ID add unproved handshake messages"))
        } else if !self.reads_frames {
            Err(Reason::Unproved.because("the client knows nothing of proofs"))
        } else {
            Ok(())
        }
    }
}

/// RFC 7301, section 3.1. Every byte must belong to a name, or a server could find one more.
fn protocols(data: &[u8]) -> Option<Vec<&[u8]>> {
    let mut extension = Cursor(data);
    let (mut list, mut names) = (Cursor(extension.vector16()?), Vec::new());
    extension.end()?;
    while !list.is_empty() {
        names.push(list.vector8()?);
    }
    Some(names)
}

/// RFC 8701, section 2: a name that no server may choose.
fn is_grease(name: &[u8]) -> bool {
    matches!(*name, [first, second] if first == second && first & 0x0f == 0x0a)
}

/// Section 4.2.11. The extension must be the hello's last.
fn first_binder(hello: &[u8], data: &[u8]) -> Option<Binder> {
    let mut extension = Cursor(data);
    let (_identities, binders) = (extension.vector16()?, extension.vector16()?);
    let value = Cursor(binders).vector8()?.to_vec();
    (binders.as_ptr_range().end == hello.as_ptr_range().end).then(|| Binder {
        value,
        covers: hello.len() - binders.len() - 2,
    })
}

/// The only such entry among key shares (section 4.2.8).
fn p256_share(entries: &[u8]) -> Option<Vec<u8>> {
    let mut entries = Cursor(entries);
    let mut shares = std::iter::from_fn(|| Some((entries.u16()?, entries.vector16()?)))
        .filter(|(group, _)| *group == P256);
    let (_, share) = shares.next()?;
    shares.next().is_none().then(|| share.to_vec())
}

/// The only entry of a server name list (RFC 6066, section 3), in lower case and without any
/// final dot, and whether it had one.
fn host_name(data: &[u8]) -> Option<(String, bool)> {
    let mut extension = Cursor(data);
    let mut list = Cursor(extension.vector16()?);
    let (kind, name) = (list.u8()?, list.vector16()?);
    extension.end().and(list.end())?;
    let (name, has_final_dot) = name
        .strip_suffix(b".")
        .map_or((name, false), |it| (it, true));
    let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let mut labels = name.split(|&byte| byte == b'.');
    (kind == 0
        && name.len() <= 253
        && labels.all(|label| !label.is_empty() && label.iter().all(plain)))
    .then(|| {
        (
            String::from_utf8_lossy(name).to_ascii_lowercase(),
            has_final_dot,
        )
    })
}

pub(crate) struct ServerHello {
    pub suite: u16,
    pub is_retry_request: bool,
    pub resumes: bool,
    p256_share: Option<Vec<u8>>,
}

impl ServerHello {
    pub fn parse(message: &[u8]) -> Result<Self, Refusal> {
        let malformed = || Reason::Malformed.because("the ServerHello is ill-formed");
        let (mut hello, followed) = body(message, SERVER_HELLO).ok_or_else(malformed)?;
        let (suite, is_retry_request) = Self::fixed_fields(&mut hello).ok_or_else(malformed)?;
        let extensions = extensions(&mut hello).ok_or_else(malformed)?;
        if extensions.get(&SUPPORTED_VERSIONS) != Some(&&TLS_1_3[..]) {
            return Err(Reason::NotTls13.because("the server chose TLS 1.2 or older"));
        }
        if followed {
            return Err(
                Reason::Malformed.because("other bytes follow the ServerHello in its record")
            );
        }
        Ok(Self {
            suite,
            is_retry_request,
            resumes: extensions.contains_key(&PRE_SHARED_KEY),
            p256_share: extensions.get(&KEY_SHARE).and_then(|data| p256_share(data)),
        })
    }

    /// The suite, and whether it is a retry request.
    fn fixed_fields(hello: &mut Cursor) -> Option<(u16, bool)> {
        let _version = hello.u16()?;
        let random = hello.take(32)?;
        let _session_id = hello.vector8()?;
        let suite = hello.u16()?;
        let _compression = hello.u8()?;
        let is_retry_request = random == &Sha256::digest(b"HelloRetryRequest")[..];
        Some((suite, is_retry_request))
    }
}
