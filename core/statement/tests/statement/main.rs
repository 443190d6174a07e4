//! Statements from good and bad TLS bytes. The conformance suite adds real servers.

mod handshake;
mod hours;
mod machine;
mod record;
mod scope;
