//! The server's name, which a request's Host must equal.

use std::fmt;

use zkmbc_r1cs::Inputs;

use crate::input;

/// As a circuit holds a name: in lower case and backwards, then a dot, then zeros.
#[derive(Clone, PartialEq, Eq)]
pub struct ServerName(Box<[u8; ServerName::LEN]>);

impl ServerName {
    pub const LEN: usize = 254;

    /// `None` unless it is 1 to 253 letters, digits, `-`, `_` and dots.
    pub fn new(name: &[u8]) -> Option<Self> {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
        if !(1..Self::LEN).contains(&name.len()) || !name.iter().all(is_plain) {
            return None;
        }
        let mut key = Box::new([0; Self::LEN]);
        key[..name.len()].copy_from_slice(&name.to_ascii_lowercase());
        key[..name.len()].reverse();
        key[name.len()] = b'.';
        Some(Self(key))
    }

    /// What a prover claims that knows only its request. It decides nothing: the circuit parses
    /// the request, and a verifier supplies the name that it saw.
    pub fn claimed_by(request: &[u8]) -> Self {
        const START: &[u8] = b"\r\nhost:";
        let host = || {
            let mut starts = request.windows(START.len());
            let value =
                &request[starts.position(|it| it.eq_ignore_ascii_case(START))? + START.len()..];
            Self::new(
                value
                    .trim_ascii_start()
                    .split(|it| b":\r".contains(it))
                    .next()?,
            )
        };
        host().unwrap_or_else(|| Self(Box::new([0; Self::LEN])))
    }

    /// In lower case.
    pub fn text(&self) -> String {
        let name = self.0.iter().rev().skip_while(|&&it| it == 0).skip(1);
        name.map(|&it| char::from(it)).collect()
    }

    pub(crate) fn key(&self) -> &[u8] {
        &*self.0
    }

    /// Only circuits that bind the name read it, and they verify nothing without it.
    pub fn added_to(&self, inputs: Inputs) -> Inputs {
        inputs.with(input::SERVER_NAME, input::pack(&*self.0))
    }
}

impl fmt::Debug for ServerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ServerName({})", self.text())
    }
}
