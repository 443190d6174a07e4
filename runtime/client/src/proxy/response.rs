//! What the application gets: its server's response as it comes, or one of our own.

use std::pin::Pin;
use std::task::{Context, Poll};

use http_body_util::{Either, Full};
use hyper::body::{Body, Bytes, Frame};
use hyper::ext::ReasonPhrase;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Response, StatusCode};

use super::HOP_BY_HOP;
use crate::Error;
use crate::codec::response::ResponsePart;
use crate::forward::{Parts, Reply};

pub(super) type ResponseBody = Either<Full<Bytes>, RelayedBody>;

/// Why a request gets a response of our own.
pub(super) struct Failure {
    status: StatusCode,
    text: String,
}

impl Failure {
    pub fn new(status: StatusCode, text: impl ToString) -> Self {
        Self {
            status,
            text: text.to_string(),
        }
    }

    pub fn into_response(self) -> Response<ResponseBody> {
        let mut response = Response::new(Either::Left(Full::from(self.text + "\n")));
        *response.status_mut() = self.status;
        (response.headers_mut()).insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
        response
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Denied { .. } => StatusCode::FORBIDDEN,
            Error::Busy => StatusCode::SERVICE_UNAVAILABLE,
            Error::Timeout(_) => StatusCode::GATEWAY_TIMEOUT,
            _ => StatusCode::BAD_GATEWAY,
        };
        Self::new(status, error)
    }
}

pub(super) fn relay(reply: Reply<ResponsePart>) -> Result<Response<ResponseBody>, Error> {
    let ResponsePart::Head(head) = reply.first else {
        return Err(Error::response("it has no head"));
    };
    let mut response = Response::builder()
        .status(head.status)
        .extension(ReasonPhrase::try_from(head.reason).map_err(Error::response)?);
    for (name, value) in head.headers {
        if !HOP_BY_HOP.iter().any(|it| name.eq_ignore_ascii_case(it)) {
            response = response.header(name, value);
        }
    }
    (response.body(Either::Right(RelayedBody(reply.rest)))).map_err(Error::response)
}

/// If the server fails midway, the application sees a body that is cut short.
pub(super) struct RelayedBody(Parts<ResponsePart>);

impl Body for RelayedBody {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        self.0.poll_next(context).map(|part| match part {
            Ok(ResponsePart::Body(bytes)) => Some(Ok(Frame::data(bytes.into()))),
            Ok(ResponsePart::End) => None,
            Ok(ResponsePart::Head(_)) => Some(Err(Error::response("it has a second head"))),
            Err(error) => Some(Err(error)),
        })
    }
}
