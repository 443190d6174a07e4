use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

/// Why a middlebox cannot start, or cannot reload.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is wrong. The text gives the file, the line, the column and the key.
    #[error("{0}")]
    Config(String),
    /// A bundle or a delta cannot be read.
    #[error(transparent)]
    Bundle(#[from] zkmbc_bundle::Error),
    /// The bundles do not go together, or with those in force.
    #[error(transparent)]
    Rules(#[from] zkmbc_wire::RulesError),
    /// A prover bundle that would be served is of no use with its verifier bundle.
    #[error(
        "{} does not belong with {}; copy both from one run of compile, update or sign",
        .0.display(), .1.display()
    )]
    NotAPair(PathBuf, PathBuf),
    /// The port is in use, or the address is not ours.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// The decision log cannot be opened.
    #[error("cannot write the decision log {}: {}", .0.display(), .1)]
    Log(PathBuf, io::Error),
    /// The system gives no more threads.
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
}
