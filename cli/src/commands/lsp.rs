//! `zkmbc lsp`: the language server.

use miette::IntoDiagnostic;

use crate::output::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// Accepted because editors pass it; there is no other transport
    #[arg(long)]
    stdio: bool,
}

pub fn run(_: Args) -> miette::Result<Outcome> {
    zkmbc_lsp::serve_stdio().into_diagnostic()?;
    Ok(Outcome::Success)
}
