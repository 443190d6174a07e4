//! Ties a name in a request to the server that the verifier saw.

use zkmbc_ir::{Builder, Term};
use zkmbc_statement::{ServerName, input};

use crate::claim::assert_shown;

/// `key` is a name's key and then zeros, in at most [`ServerName::LEN`] bytes.
pub fn bind(b: &Builder, key: &[Term]) {
    assert!(key.len() <= ServerName::LEN);
    b.stage("server name", || {
        let mut key = key.to_vec();
        key.resize(ServerName::LEN, b.byte(0));
        assert_shown(b, "the host is the server's name", input::SERVER_NAME, &key);
    });
}
