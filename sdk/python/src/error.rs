//! The library's errors as the exceptions of `zkmbc._errors`.

use pyo3::prelude::*;
use serde_json::json;
use zkmbc_sdk::Error;
use zkmbc_sdk::attestation::cause_name;
use zkmbc_sdk::error::ClientError;

/// Runs `work` while Python's other threads go on.
pub fn detached<T: Send>(
    py: Python,
    work: impl FnOnce() -> zkmbc_sdk::Result<T> + Send,
) -> PyResult<T> {
    py.detach(work).or_else(|error| Err(exception(py, &error)?))
}

pub fn exception(py: Python, error: &Error) -> PyResult<PyErr> {
    let (module, words) = (py.import("zkmbc._errors")?, error.with_causes());
    let plain = |class: &str| module.call_method1(class, (&words,));
    let value = match error {
        Error::Policy(mistakes) => {
            module.call_method1("policy_error", (json!(mistakes.errors()).to_string(),))
        }
        Error::Attestation(cause) => {
            module.call_method1("AttestationError", (&words, cause_name(cause)))
        }
        Error::Client(ClientError::Denied { .. } | ClientError::Response(_)) => {
            plain("DeniedError")
        }
        Error::Client(ClientError::Url(_) | ClientError::Request(_)) | Error::Record(_) => {
            plain("ArgumentError")
        }
        Error::Client(
            ClientError::Bundle { .. }
            | ClientError::UnknownKey { .. }
            | ClientError::Unsigned(_)
            | ClientError::NotAccepted { .. },
        )
        | Error::Bundle(_)
        | Error::Read(..)
        | Error::UnexpectedDelta(_)
        | Error::AttestsNothing(_)
        | Error::Certificates(..)
        | Error::NoCertificates(_) => plain("FileError"),
        Error::Client(
            ClientError::MiddleboxUnreachable(..)
            | ClientError::ServerUnreachable(..)
            | ClientError::Tunnel(_)
            | ClientError::Refused(_)
            | ClientError::NoAttestor(_)
            | ClientError::Tls(_)
            | ClientError::Lost(_)
            | ClientError::Closed
            | ClientError::Timeout(_),
        ) => plain("NetworkError"),
        _ => plain("Error"),
    };
    value.map(PyErr::from_value)
}
