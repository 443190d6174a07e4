//! Where each revealed value comes from.

use super::{BadOutline, MAX_SHOWN};
use crate::{Plan, Reveal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RevealSource {
    Method,
    Host,
    Path,
    Version,
    Target,
    Parameter,
    RequestHeader,
    RequestBody,
    Status,
    ResponseHeader,
    ResponseBody,
}

impl RevealSource {
    pub fn of(reveal: &Reveal) -> Self {
        match (&*reveal.field.protocol, &*reveal.field.field) {
            ("http", "method") => Self::Method,
            ("http", "host") => Self::Host,
            ("http", "path") => Self::Path,
            ("http", "version") => Self::Version,
            ("http", "target") => Self::Target,
            ("http", "query") => Self::Parameter,
            ("http", "header") => Self::RequestHeader,
            ("http", _) => Self::RequestBody,
            (_, "status") => Self::Status,
            (_, "header") => Self::ResponseHeader,
            _ => Self::ResponseBody,
        }
    }

    pub fn is_of_response(self) -> bool {
        matches!(
            self,
            Self::Status | Self::ResponseHeader | Self::ResponseBody
        )
    }

    /// Whether it has a row of marks in the request's head.
    pub fn is_marked_in_request(self) -> bool {
        matches!(self, Self::Target | Self::Parameter | Self::RequestHeader)
    }
}

pub(super) fn reveals(plan: &Plan) -> impl Iterator<Item = (&Reveal, RevealSource)> {
    (plan.channel().reveals.iter()).map(|it| (it, RevealSource::of(it)))
}

impl Reveal {
    /// The text that an attestation of an exchange shows for these bytes.
    pub fn text_of(&self, bytes: &[u8]) -> Result<String, BadOutline> {
        let text = str::from_utf8(bytes)
            .ok()
            .filter(|it| it.len() <= MAX_SHOWN);
        (text.map(str::to_owned)).ok_or_else(|| BadOutline::Reveal(self.name.clone()))
    }
}
