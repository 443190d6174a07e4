//! HTTP/1.1 as programs write it (RFC 9110 and 9112), for policies that stream.
//!
//! A [`Reader`] takes a connection's bytes, cut anywhere. A [`Head`] has the one form that is sent,
//! and says how servers read its parts.

mod head;
mod reader;
mod text;

pub use head::{Head, METHODS_WITHOUT_BODY, OWN_HEADERS, is_token};
pub use reader::{Event, Reader, Unreadable};
pub use text::{
    AFTER_NAME, BEFORE_NAME, DOUBTFUL_IN_PATH, SEGMENT_ENDS, Subject, Test, Text, is_wild_in_path,
    resembles,
};
pub(crate) use text::{plain_parameter, written_parameter};
