//! What a tracker tells its caller.

use crate::{Refusal, Verification};

/// What the caller must do next. Actions come in the order in which to do them.
#[derive(Debug)]
pub enum Action {
    /// Write these bytes to the server.
    ToServer(Vec<u8>),
    /// Write these bytes to the client.
    ToClient(Vec<u8>),
    /// Run this on any thread, and give the result to [`Tracker::resume`](crate::Tracker::resume).
    Verify(Verification),
    /// Answer this through [`Tracker::serve`](crate::Tracker::serve), once the client has taken
    /// what was written before.
    Serve(BundleRequest),
    /// Close the server's side only: the client has come to fetch a file.
    CloseServer,
    /// Close both sides. The client's copy of the reason was the action before.
    Close(Refusal),
}

/// A client's request for a piece of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BundleRequest {
    /// The name of a policy that covers the connection. It is not the client's text.
    pub policy: String,
    /// The list version that a delta must start from, or `None` for the prover bundle.
    /// The highest versions name its parts, which need not be served: see [`FileName`](crate::FileName).
    pub from_version: Option<u64>,
    /// Where the piece starts. It may lie past the end.
    pub offset: u64,
}

/// How far a connection has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The opening is not yet verified. Apply a deadline.
    Opening,
    /// Records pass by their proofs.
    Open,
    /// No policy applies. Once the actions are taken, the caller may copy the bytes itself.
    Relay,
    /// The connection carries a file to the client, and no TLS.
    Fetching,
    /// It was refused.
    Closed,
}
