//! What a running middlebox or client says of itself, on its admin port.
//!
//! ```no_run
//! let status = zkmbc_sdk::status::Status::fetch(([127, 0, 0, 1], 9853).into())?;
//! println!("{} is healthy: {}", status.fields()["role"], status.is_healthy());
//! # Ok::<(), zkmbc_sdk::Error>(())
//! ```

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::{Map, Value};

use crate::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ANSWER: u64 = 1 << 20;

/// The answer to `GET /status`.
#[derive(Clone, Debug)]
pub struct Status(Map<String, Value>);

impl Status {
    /// Blocks. Gives up after 5 seconds of silence, and reads at most 1 MiB.
    pub fn fetch(address: SocketAddr) -> Result<Self> {
        let answer = ask(address).map_err(|cause| Error::Unreachable(address, cause))?;
        Self::parse(&answer).ok_or(Error::NoStatus(address))
    }

    fn parse(answer: &[u8]) -> Option<Self> {
        let head = answer.windows(4).position(|it| it == b"\r\n\r\n")?;
        let fields: Map<_, _> = serde_json::from_slice(&answer[head + 4..]).ok()?;
        fields.contains_key("role").then_some(Self(fields))
    }

    /// False if the program reports trouble.
    pub fn is_healthy(&self) -> bool {
        self.0.get("healthy") != Some(&Value::Bool(false))
    }

    /// The whole report. It always has a `role`.
    pub fn fields(&self) -> &Map<String, Value> {
        &self.0
    }
}

fn ask(address: SocketAddr) -> io::Result<Vec<u8>> {
    let mut stream = TcpStream::connect_timeout(&address, TIMEOUT)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    let request = format!("GET /status HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes())?;
    let mut answer = Vec::new();
    match stream.take(MAX_ANSWER).read_to_end(&mut answer) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
            Err(io::ErrorKind::TimedOut.into())
        }
        outcome => outcome.map(|_| answer),
    }
}

#[cfg(test)]
mod tests {
    use super::Status;

    #[test]
    fn a_status_names_its_role_and_is_healthy_unless_it_says_not() {
        let health = |body: &str| {
            Status::parse(format!("HTTP/1.1 200 OK\r\n\r\n{body}").as_bytes())
                .map(|it| it.is_healthy())
        };
        assert_eq!(health("{}"), None);
        assert_eq!(health(r#"{"role": "client"}"#), Some(true));
        assert_eq!(health(r#"{"role": "r", "healthy": false}"#), Some(false));
    }
}
