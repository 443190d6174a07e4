//! `zkmbc run`: one program, with a client of its own.

mod child;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use miette::{IntoDiagnostic, WrapErr, ensure};
use tempfile::NamedTempFile;
use zkmbc_sdk::prove::{self, LocalCa};

use super::client::{Settings, prepare};
use crate::advice::WithAdvice;
use crate::output::{Outcome, note};

#[derive(clap::Args)]
#[command(mut_arg("http", |it| it.hide(true)))]
pub struct Args {
    /// Where to serve the program; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// Use the certificate authority that is kept in this folder [default: a new one, in memory]
    #[arg(long, value_name = "DIR")]
    local_ca: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    /// The program and its arguments
    #[arg(value_name = "COMMAND", last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    ensure!(!args.settings.http, "--http is only for `zkmbc client`");
    let ca = (args.local_ca.map_or_else(LocalCa::temporary, LocalCa::open)).into_diagnostic()?;
    let trusted = prove::trust_file(&ca, args.settings.trust.ca.as_deref()).with_advice()?;
    let (runtime, ready) = prepare(&args.settings, args.listen, Some(ca))?;
    let file = NamedTempFile::with_suffix(".pem")
        .and_then(|mut it| it.write_all(trusted.as_bytes()).map(|()| it))
        .into_diagnostic()
        .wrap_err("cannot write the certificates for the program to trust")?;
    // Standard output is the program's.
    if let Some(admin) = ready.admin_address() {
        note!("admin on {admin}");
    }
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]);
    command.envs(prove::proxy_environment(ready.address(), file.path()));
    let status = runtime.block_on(ready.serve_until(child::run(command)));
    runtime.shutdown_background();
    Ok(Outcome::Status(status.unwrap_or_else(|error| {
        note!("error: cannot run {}: {error}", args.command[0].display());
        // As a shell does.
        match error.kind() {
            ErrorKind::NotFound => 127,
            _ => 126,
        }
    })))
}
