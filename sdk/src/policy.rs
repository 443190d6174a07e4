//! Checks a policy and tries it on plaintext, with no circuit and no proof.
//!
//! ```
//! use zkmbc_sdk::compile::Loader;
//! use zkmbc_sdk::policy;
//!
//! let path = "../examples/dot-blocklist.zkmb";
//! let policies = policy::check(&Loader::default(), path, &mut |it| eprintln!("{it}"))?;
//! let query = policy::record("dot", &["www.blocked.example".into()])?;
//! let evaluation = policy::evaluate(&policies[0], &[query]);
//! assert!(!evaluation.is_allowed && evaluation.reasons[0].text.contains("blocked.example"));
//! # Ok::<(), zkmbc_sdk::Error>(())
//! ```

use std::path::Path;

/// What one line of a policy made of one record.
pub use zkmbc_lang::Reason;

use crate::Result;
use crate::compile::{LoadedPolicy, Loader};
use crate::error::Diagnostic;

/// Like [`Loader::load_all`], and also warns of a policy that allows nothing or everything, and of
/// a check that others imply.
pub fn check(
    loader: &Loader,
    path: impl AsRef<Path>,
    warn: &mut dyn FnMut(&Diagnostic),
) -> Result<Vec<LoadedPolicy>> {
    let policies = loader.load_all(path, warn)?;
    for LoadedPolicy { policy, sets } in &policies {
        let warnings = zkmbc_smt::analysis::warnings(policy, sets);
        warnings.iter().for_each(&mut *warn);
    }
    Ok(policies)
}

/// The plaintext that `kind(arguments)` stands for in a policy's `test`, such as `dot("example.org")`.
pub fn record(kind: &str, arguments: &[String]) -> Result<Vec<u8>> {
    Ok(zkmbc_parsers::example(kind, arguments)?)
}

/// A policy's verdict on one connection.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evaluation {
    /// Whether every record passes.
    pub is_allowed: bool,
    /// For a denial, each line that denies, and otherwise each check. They quote the plaintext.
    pub reasons: Vec<Reason>,
}

/// Judges the plaintext of one connection's records, in order, as `zkmbc eval` does.
pub fn evaluate(LoadedPolicy { policy, sets }: &LoadedPolicy, records: &[Vec<u8>]) -> Evaluation {
    let verdict = zkmbc_lang::evaluate(policy, sets, records);
    Evaluation {
        is_allowed: verdict.allowed(),
        reasons: verdict.explain(policy, sets),
    }
}
