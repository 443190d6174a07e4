//! What the application gets: its server's response as it comes, or one of our own.

use bytes::Bytes;
use http::StatusCode;

use super::headers::Headers;
use crate::Error;
use crate::codec::response::ResponsePart;
use crate::forward::{Parts, Reply};

pub(super) struct Response {
    pub status: StatusCode,
    pub reason: String,
    /// With none of the server's hop.
    pub headers: Headers,
    content: Content,
}

enum Content {
    Own(Option<Bytes>),
    Relayed(Parts<ResponsePart>),
}

impl Response {
    pub fn own(status: StatusCode, text: impl ToString) -> Self {
        let (text, mut headers) = (text.to_string() + "\n", Headers::default());
        headers.add("Content-Type", "text/plain; charset=utf-8");
        headers.add("X-Content-Type-Options", "nosniff");
        headers.add("Content-Length", text.len().to_string());
        Self {
            status,
            reason: status.canonical_reason().unwrap_or_default().to_owned(),
            headers,
            content: Content::Own(Some(text.into())),
        }
    }

    pub fn relay(reply: Reply<ResponsePart>) -> Result<Self, Error> {
        let ResponsePart::Head(head) = reply.first else {
            return Err(Error::response("it has no head"));
        };
        let mut headers = Headers(head.headers);
        headers.remove_hop_by_hop();
        Ok(Self {
            status: StatusCode::from_u16(head.status).map_err(Error::response)?,
            reason: head.reason,
            headers,
            content: Content::Relayed(reply.rest),
        })
    }

    /// The next piece of its body. After an error the body is cut, and the application must see that.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        match &mut self.content {
            Content::Own(text) => Ok(text.take()),
            Content::Relayed(parts) => match parts.next().await? {
                ResponsePart::Body(bytes) => Ok(Some(bytes.into())),
                ResponsePart::End => Ok(None),
                ResponsePart::Head(_) => Err(Error::response("it has a second head")),
            },
        }
    }
}

impl From<Error> for Response {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Request(_) => StatusCode::BAD_REQUEST,
            Error::Denied { .. } | Error::Rewritten(_) => StatusCode::FORBIDDEN,
            Error::BodyTooLong(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Error::Busy | Error::PoliciesChanged => StatusCode::SERVICE_UNAVAILABLE,
            Error::Timeout(_) => StatusCode::GATEWAY_TIMEOUT,
            _ => StatusCode::BAD_GATEWAY,
        };
        Self::own(status, error)
    }
}
