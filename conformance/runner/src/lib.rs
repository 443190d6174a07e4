//! The conformance suite: it runs the same checks on every engine and backend.
//!
//! In: case files and policies, or the built-in ones. Out: a [`Report`]. `docs/conformance.md`
//! defines the formats, so that another implementation can run them too.

mod case;
mod connection;
mod corpus;
mod engine;
mod error;
mod exchange;
mod jsonl;
mod judge;
mod on_bits;
mod options;
mod privacy;
mod released;
mod report;
mod run;
mod subject;
mod tampering;
mod verdicts;

pub use engine::Engine;
pub use error::Error;
pub use options::{Options, Suite};
pub use report::{Check, Report};
pub use run::run;
