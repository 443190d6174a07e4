//! The protocol between client and middlebox, without I/O.
//!
//! In: the bytes of one TCP connection, in both directions, and the time.
//! Out: [`Action`]s, which say what to forward, what to verify and when to refuse.
//!
//! To embed zkmbc in another middlebox, make [`Rules`] from verifier bundles,
//! and drive one [`Tracker`] for each connection.

mod cursor;
mod frame;
mod hello;
mod record;
mod refusal;
mod rules;
#[cfg(test)]
mod tests;
mod tracker;
mod verification;

pub use frame::{
    Announcement, Audit, Binding, Chunk, ExchangeFrame, Fetch, FileName, Frame, FrameReader,
    ListName, MAX_CHUNK, Offer, OlderList, Proof,
};
pub use hello::{ALPN, HelloTranscript};
pub use record::{ContentType, Record, RecordReader};
pub use refusal::{Reason, Refusal};
pub use rules::{Rules, RulesError, Settings, Uncovered};
pub use tracker::{
    Action, BundleRequest, CallerTask, Correlation, Examination, Finding, Phase, Question, Tracker,
    Verdict,
};
// The first release's names.
#[doc(hidden)]
pub use tracker::{BundleRequest as Request, CallerTask as Errand};
pub use verification::{Verification, Verified};
