//! The subcommands, one module each.

mod attest;
mod bench;
mod check;
mod client;
mod compile;
mod completions;
mod conformance;
mod demo;
mod diff;
mod enroll;
mod eval;
mod export;
mod fetch;
mod fmt;
mod inspect;
mod keygen;
mod list;
mod lock;
mod lsp;
mod manpages;
mod middlebox;
mod new;
mod refresh;
mod run;
mod service;
mod sign;
mod smt;
mod stats;
mod status;
mod test;
mod trust;
mod update;
mod verify;

use crate::output::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the whole story on loopback, with nothing else installed
    Demo(demo::Args),
    /// Write a policy from a template
    New(new::Args),
    /// Download the lists that a policy names by URL
    Fetch(fetch::Args),
    /// Parse and check a policy, read its lists, and estimate its cost
    Check(check::Args),
    /// Format policies, keeping their comments
    Fmt(fmt::Args),
    /// Run a policy's own examples
    Test(test::Args),
    /// Give the verdict on plaintext records, with the reason
    Eval(eval::Args),
    /// Print a list's entries as understood
    List(list::Args),
    /// Show what a policy costs, by stage and line
    Stats(stats::Args),
    /// Compare two policies or bundles
    Diff(diff::Args),
    /// Compile a policy to prover and verifier bundles
    Compile(compile::Args),
    /// Describe a bundle or a list delta
    Inspect(inspect::Args),
    /// Give bundles a new list, with no new setup
    Update(update::Args),
    /// Fetch lists, update and sign the bundles, and reload the middlebox
    Refresh(refresh::Args),
    /// Make a key for signing bundles
    Keygen(keygen::Args),
    /// Sign bundles and list deltas
    Sign(sign::Args),
    /// Enforce verifier bundles
    Middlebox(middlebox::Args),
    /// Serve unchanged applications locally, and prove their traffic
    Client(Box<client::Args>),
    /// Make the client this device's DNS resolver, or undo that
    Enroll(enroll::Args),
    /// Run a program whose HTTPS goes through a client of its own
    Run(Box<run::Args>),
    /// Fetch a page through an attestor, and prove facts about the response
    Attest(attest::Args),
    /// Check an attestation offline
    Verify(verify::Args),
    /// Show the state of a running middlebox or client
    Status(status::Args),
    /// Run cases on engines and backends, and compare
    Conformance(conformance::Args),
    /// Write a witness, key and proof in snarkjs's formats
    Export(export::Args),
    /// Check lowering rules and gadgets with Z3
    Smt(smt::Args),
    /// Measure witness, proving and verification costs
    Bench(bench::Args),
    /// Run the language server on standard input and output
    Lsp(lsp::Args),
    /// Print shell completions
    Completions(completions::Args),
    /// Write a man page for each command
    Manpages(manpages::Args),
}

impl Command {
    pub fn run(self) -> miette::Result<Outcome> {
        match self {
            Self::Demo(args) => demo::run(args),
            Self::New(args) => new::run(args),
            Self::Fetch(args) => fetch::run(args),
            Self::Check(args) => check::run(args),
            Self::Fmt(args) => fmt::run(args),
            Self::Test(args) => test::run(args),
            Self::Eval(args) => eval::run(args),
            Self::List(args) => list::run(args),
            Self::Stats(args) => stats::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Compile(args) => compile::run(args),
            Self::Inspect(args) => inspect::run(args),
            Self::Update(args) => update::run(args),
            Self::Refresh(args) => refresh::run(args),
            Self::Keygen(args) => keygen::run(args),
            Self::Sign(args) => sign::run(args),
            Self::Middlebox(args) => middlebox::run(args),
            Self::Client(args) => client::run(*args),
            Self::Enroll(args) => enroll::run(args),
            Self::Run(args) => run::run(*args),
            Self::Attest(args) => attest::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Status(args) => status::run(args),
            Self::Conformance(args) => conformance::run(args),
            Self::Export(args) => export::run(args),
            Self::Smt(args) => smt::run(args),
            Self::Bench(args) => bench::run(args),
            Self::Lsp(args) => lsp::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Manpages(args) => manpages::run(args),
        }
    }
}
