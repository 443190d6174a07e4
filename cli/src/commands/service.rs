//! What the commands that use the network share.

use std::net::SocketAddr;

use miette::{IntoDiagnostic, WrapErr};
use tokio::runtime::Runtime;

pub fn runtime() -> miette::Result<Runtime> {
    Runtime::new()
        .into_diagnostic()
        .wrap_err("cannot start the I/O threads")
}

/// An address, or `off`.
#[derive(Clone, Copy)]
pub struct AdminPort(pub Option<SocketAddr>);

impl std::str::FromStr for AdminPort {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let address = (text != "off").then(|| text.parse()).transpose();
        address
            .map(Self)
            .map_err(|_| "expected an address and port such as 127.0.0.1:9853, or off")
    }
}
