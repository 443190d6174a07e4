//! Statements from good and bad TLS bytes. The conformance suite adds real servers.

mod handshake;
mod machine;
mod record;
mod scope;
