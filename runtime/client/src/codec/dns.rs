//! DNS, and which of its codecs an upstream gets.

use std::time::Duration;

use zkmbc_statement::Edition;

use super::doh::{DohMethod, DohOnHttp1, DohOnHttp2};
use super::dot::Dot;
use super::{Codec, Encoded, Protocol, Repeat};
use crate::dns::Query;
use crate::{Error, Options, Upstream};

pub(crate) struct Dns {
    upstream: Upstream,
    method: DohMethod,
    offers_http2: bool,
}

impl Dns {
    pub fn new(upstream: &Upstream, options: &Options) -> Self {
        Self {
            upstream: upstream.clone(),
            method: options.doh_method,
            offers_http2: options.http2 && DohOnHttp2::carries(upstream, options.doh_method),
        }
    }
}

impl Protocol for Dns {
    type Request = Query;
    /// The whole answer.
    type Part = Vec<u8>;

    const NOUN: &'static str = "the query";
    const MAX_SILENCE: Duration = Duration::from_secs(10);
    const IS_PERISHABLE: bool = true;
    const MAX_WAITING: usize = 1024;

    fn repeat(_: &Query) -> Repeat {
        Repeat::Freely
    }

    fn offers_http2(&self) -> bool {
        self.offers_http2
    }

    fn codec(&self, is_http2: bool, edition: Edition) -> Box<dyn Codec<Self>> {
        match self.upstream.doh_path() {
            None => Box::new(Dot::default()),
            Some(path) if is_http2 => Box::new(DohOnHttp2::new(&self.upstream, path, edition)),
            Some(path) => Box::new(DohOnHttp1::new(&self.upstream, path, self.method)),
        }
    }
}

/// The best padded form of the query that fits a record, or else the shortest.
pub(super) fn best_padded(
    query: &Query,
    max_record: usize,
    encode: impl Fn(Vec<u8>) -> Result<Encoded, Error>,
) -> Result<Encoded, Error> {
    for message in query.padded() {
        let encoded = encode(message)?;
        if encoded.bytes.len() <= max_record {
            return Ok(encoded);
        }
    }
    encode(query.shortest())
}
