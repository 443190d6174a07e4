//! A whole network in one process, for `zkmbc demo` and `zkmbc bench`.
//!
//! In: a policy's text. Out: a TLS server, a middlebox, and honest or cheating clients, all on
//! loopback ports.

pub mod by_hand;
pub mod cheater;
pub mod examples;
pub mod network;
pub mod resolver;
pub mod server;
pub mod tap;
