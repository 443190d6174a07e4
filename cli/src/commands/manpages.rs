//! `zkmbc manpages`: the command line's help, as man pages.

use std::path::PathBuf;

use clap::CommandFactory;
use miette::{IntoDiagnostic, WrapErr};

use crate::output::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write zkmbc.1, zkmbc-client.1 and the others
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> miette::Result<Outcome> {
    std::fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(crate::Cli::command(), &folder))
        .into_diagnostic()
        .wrap_err_with(|| format!("cannot write to {}", folder.display()))?;
    Ok(Outcome::Success)
}
