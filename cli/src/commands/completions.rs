//! `zkmbc completions`: a completion script for a shell.

use clap::CommandFactory;

use crate::output::{Outcome, print};

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "zkmbc", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())?;
    Ok(Outcome::Success)
}
