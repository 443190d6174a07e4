//! DNS as resolvers, applications and networks really use it.

mod bad_queries;
pub mod mock;
mod moving;
mod names;
mod oblivious;
mod overload;
mod public_resolvers;

use self::mock::{Mock, Transport};
use crate::harness::*;

/// A client, its middlebox, and a mock behind them.
struct Path {
    client: Process,
    resolver: Mock,
    _middlebox: Process,
}

impl Path {
    fn new(transport: Transport, backend: &str, options: &[&str]) -> Self {
        let (files, scheme) = match transport {
            Transport::Dot => (bundles::small_dot(backend), "tls"),
            Transport::Http1 | Transport::Http2 => (bundles::doh(backend), "https"),
        };
        let (resolver, middlebox) = (Mock::start(transport), middlebox(&[&files], &[]));
        let upstream = format!("--upstream={scheme}://{HOST}");
        Self {
            client: client(
                &files,
                middlebox.address,
                resolver.address,
                &[&[&upstream[..]], options].concat(),
            ),
            resolver,
            _middlebox: middlebox,
        }
    }
}
