//! Statements from good and bad TLS bytes. The conformance suite adds real servers.

mod handshake;
mod record;
mod scope;
