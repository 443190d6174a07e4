//! The middlebox as a network runs it.

mod audit;
mod cluster;
mod install;
mod limits;
mod package;
mod refresh;
mod reload;
mod settings;
pub mod site;
pub mod tape;
mod transparent;

use std::sync::LazyLock;

use self::site::Site;
use self::tape::{Player, Tape};
use crate::harness::{STAND_IN, bundles};

/// A server for a session of three records under [`bundles::small_dot`].
fn player() -> Player {
    static TAPE: LazyLock<Tape> =
        LazyLock::new(|| Tape::record(&bundles::small_dot(STAND_IN).open().prover, 3));
    TAPE.play()
}

fn site(settings: &str) -> Site {
    Site::start(&bundles::small_dot(STAND_IN).verifier(), settings)
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, String>, reason: &str) {
    assert_eq!(outcome.err().as_deref(), Some(reason));
}

/// The first block of this language in the manual's page on deployment.
fn manual_block(language: &str) -> &'static str {
    let manual = include_str!("../../../docs/deployment.md");
    let (_, rest) = manual.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0
}
