//! Oblivious DoH (RFC 9230): the proxy sees who asks, and only the target what is asked.

use odoh_rs::{
    ObliviousDoHConfigContents, ObliviousDoHConfigs, ObliviousDoHMessagePlaintext, OdohSecret,
    compose, decrypt_response, encrypt_query, parse,
};
use zeroize::Zeroizing;

use crate::error::printable;
use crate::{Error, Upstream};

pub(super) const MEDIA_TYPE: &str = odoh_rs::ODOH_HTTP_HEADER;

/// A resolver behind a proxy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    /// What follows the proxy's path.
    pub parameters: String,
    key: ObliviousDoHConfigContents,
}

/// Opens the answer to one query.
pub(super) struct Opener {
    query: ObliviousDoHMessagePlaintext,
    secret: Zeroizing<OdohSecret>,
}

fn unusable(cause: impl ToString) -> Error {
    Error::ObliviousConfig(printable(cause))
}

impl Target {
    pub fn new(resolver: &Upstream, mut configs: &[u8]) -> Result<Self, Error> {
        let path = resolver.doh_path().filter(|it| !it.contains(['&', ';']));
        let path = path.ok_or(Error::Url("an Oblivious DoH target is https://HOST[/PATH]"))?;
        let configs: ObliviousDoHConfigs = parse(&mut configs).map_err(unusable)?;
        let key = configs
            .supported()
            .into_iter()
            .next()
            .ok_or_else(|| unusable("it has no key of a known version"))?;
        let target = Self {
            parameters: format!("?targethost={}&targetpath={path}", resolver.authority()),
            key: key.into(),
        };
        target.seal(&[]).map(|_| target)
    }

    pub(super) fn seal(&self, message: &[u8]) -> Result<(Vec<u8>, Opener), Error> {
        let query = ObliviousDoHMessagePlaintext::new(message, 0);
        let (sealed, secret) =
            encrypt_query(&query, &self.key, &mut rand10::rng()).map_err(unusable)?;
        Ok((
            compose(&sealed).map_err(unusable)?.to_vec(),
            Opener {
                query,
                secret: secret.into(),
            },
        ))
    }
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
