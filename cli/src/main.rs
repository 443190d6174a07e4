//! The `zkmbc` command line: arguments in, results on standard output,
//! progress and logs on standard error.

#![deny(
    clippy::print_stdout,
    clippy::print_stderr,
    reason = "they panic on a closed stream"
)]

mod advice;
mod commands;
mod outlet;
mod output;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

use advice::WithAdvice;
use output::{Outcome, note};

/// musl's allocator takes one lock for all threads.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(name = "zkmbc", version, about)]
#[command(
    after_help = "Exit status: 0 success or allow; 1 a denial, a failed test or a failed \
                        check; 2 an error in usage or input."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    start_logging();
    let status = match zkmbc_sdk::require_cpu()
        .with_advice()
        .and_then(|()| cli.command.run())
    {
        Ok(Outcome::Success) => ExitCode::SUCCESS,
        Ok(Outcome::Failure) => ExitCode::from(1),
        Ok(Outcome::Status(status)) => ExitCode::from(status),
        Err(report) => {
            note!("{report:?}");
            ExitCode::from(2)
        }
    };
    outlet::drain();
    status
}

fn start_logging() {
    // Unwrapped messages keep a path or a name in one piece for `grep`.
    let handler = || miette::MietteHandlerOpts::new().wrap_lines(false).build();
    let _ = miette::set_hook(Box::new(move |_| Box::new(handler())));
    let filter =
        EnvFilter::try_from_env("ZKMBC_LOG").unwrap_or_else(|_| EnvFilter::new("warn,zkmbc=info"));
    // Their lines may hold a server's name, or a URL with its secret.
    let silenced = ["rustls=off", "ureq=off", "ureq_proto=off"].map(str::parse);
    let filter = (silenced.into_iter().flatten()).fold(filter, EnvFilter::add_directive);
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(|| outlet::Log)
        .init();
}
