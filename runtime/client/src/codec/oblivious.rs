//! Oblivious DoH (RFC 9230): the proxy sees who asks, and only the target what is asked.

use std::sync::{Arc, Mutex};

use odoh_rs::{
    ObliviousDoHConfigContents, ObliviousDoHMessagePlaintext, OdohSecret, compose,
    decrypt_response, encrypt_query, parse,
};
use zeroize::Zeroizing;

use crate::error::printable;
use crate::{Error, Upstream, lock};

pub(crate) const MEDIA_TYPE: &str = odoh_rs::ODOH_HTTP_HEADER;

/// That of RFC 9230.
const VERSION: [u8; 2] = [0, 1];

pub(crate) type Key = ObliviousDoHConfigContents;

/// A resolver behind a proxy. Clones share its key.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub resolver: Box<Upstream>,
    /// What follows the proxy's path.
    pub parameters: String,
    key: Arc<Mutex<Key>>,
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.resolver == other.resolver && self.key() == other.key()
    }
}

impl Eq for Target {}

/// Opens the answer to one query.
pub(super) struct Opener {
    query: ObliviousDoHMessagePlaintext,
    secret: Zeroizing<OdohSecret>,
}

fn unusable(cause: impl ToString) -> Error {
    Error::ObliviousConfig(printable(cause))
}

/// The first key in `ObliviousDoHConfigs` (section 5) whose version and algorithms are known.
pub(crate) fn usable_key(mut configs: &[u8]) -> Result<Key, Error> {
    let cut_short = || unusable("it is cut short, or is no list of keys");
    let mut list = vector(&mut configs).ok_or_else(cut_short)?;
    while let Some(version) = list.split_off(..2) {
        let mut contents = vector(&mut list).ok_or_else(cut_short)?;
        if version == VERSION
            && let Ok(key) = parse::<Key, _>(&mut contents)
            && seal(&key, &[]).is_ok()
        {
            return Ok(key);
        }
    }
    Err(unusable(
        "it has no key of version 1 for X25519, HKDF-SHA256 and AES-128-GCM",
    ))
}

/// Bytes behind a length of two.
fn vector<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u16::from_be_bytes(*rest.split_off(..2)?.first_chunk()?);
    rest.split_off(..usize::from(length))
}

impl Target {
    pub fn new(resolver: &Upstream, configs: &[u8]) -> Result<Self, Error> {
        let path = resolver.doh_path().filter(|it| !it.contains(['&', ';']));
        let path = path.ok_or(Error::Url("an Oblivious DoH target is https://HOST[/PATH]"))?;
        Ok(Self {
            resolver: resolver.clone().into(),
            parameters: Self::parameters_for(resolver, path),
            key: Arc::new(usable_key(configs)?.into()),
        })
    }

    pub fn parameters_for(resolver: &Upstream, path: &str) -> String {
        format!("?targethost={}&targetpath={path}", resolver.authority())
    }

    pub fn key(&self) -> Key {
        lock(&self.key).clone()
    }

    pub fn set_key(&self, key: Key) {
        *lock(&self.key) = key;
    }

    pub(super) fn seal(&self, message: &[u8]) -> Result<(Vec<u8>, Opener), Error> {
        seal(&self.key(), message)
    }
}

fn seal(key: &Key, message: &[u8]) -> Result<(Vec<u8>, Opener), Error> {
    let query = ObliviousDoHMessagePlaintext::new(message, 0);
    let (sealed, secret) = encrypt_query(&query, key, &mut rand10::rng()).map_err(unusable)?;
    Ok((
        compose(&sealed).map_err(unusable)?.to_vec(),
        Opener {
            query,
            secret: secret.into(),
        },
    ))
}

impl Opener {
    pub fn open(&self, mut body: &[u8]) -> Result<Vec<u8>, Error> {
        let answer = parse(&mut body)
            .and_then(|sealed| decrypt_response(&self.query, &sealed, *self.secret));
        Ok(answer
            .map_err(|_| Error::response("it is not the target's oblivious answer"))?
            .into_msg()
            .to_vec())
    }
}
