//! The verifying middlebox: sockets, deadlines, limits and reports around the tracker.
//!
//! In: TCP connections, by HTTP CONNECT or a firewall's redirect, that carry TLS records and proofs.
//! Out: plain TLS 1.3 to the server, holding only records whose proofs verified.

mod admission;
mod catalogue;
mod config;
mod connection;
mod entrance;
mod error;
mod http;
mod ledger;
mod report;
mod roots;
mod server;
mod shared;
mod system;
mod verifiers;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use config::{
    Audit, Config, Decisions, Limits, Log, MAX_SECONDS, Store, Uncovered, parse_network,
};
pub use error::Error;
pub use report::admin::{serve_status, serve_status_and_page};
pub use server::{Control, Middlebox};

/// Goes on after another thread's panic, so that one connection cannot take the others with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn seconds(count: u32) -> std::time::Duration {
    std::time::Duration::from_secs(count.into())
}
