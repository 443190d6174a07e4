//! The arguments that say whom a client trusts: certificates, keys and digests.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use miette::IntoDiagnostic;
use zkmbc_sdk::PublicKey;
use zkmbc_sdk::prove::{self, Permission, Prover, Route, Trust};

use crate::advice::WithAdvice;
use crate::output::Progress;

#[derive(clap::Args)]
pub struct TrustArgs {
    /// Trust these PEM certificates instead of the system's
    #[arg(long, value_name = "FILE")]
    pub ca: Option<PathBuf>,
    /// Accept only bundles signed by these keys, as text or .pub files [default: pin the first seen]
    #[arg(long, value_name = "KEY")]
    trust: Vec<String>,
    /// Accept only bundles with these policy digests, and recompile them only if their text chooses what is sent
    #[arg(long, value_name = "DIGEST", value_parser = digest)]
    pin: Vec<[u8; 32]>,
    /// Let a policy learn more than that requests obey it: a field that it logs, such as dot.qname, or
    /// `monitor`, under which it stops nothing and learns which requests it would deny
    #[arg(long, value_name = "monitor|FIELD")]
    accept: Vec<Permission>,
    /// Where to keep fetched bundles and pinned keys [default: ~/.local/state/zkmbc]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
}

pub fn host_and_port(text: &str) -> Result<String, &'static str> {
    match text
        .rsplit_once(':')
        .map(|(host, port)| (host, port.parse::<u16>()))
    {
        Some((host, Ok(1..))) if !host.is_empty() && !host.contains('/') => Ok(text.to_owned()),
        _ => Err("expected HOST:PORT, such as 192.0.2.1:8080"),
    }
}

fn digest(text: &str) -> Result<[u8; 32], &'static str> {
    hex::FromHex::from_hex(text).map_err(|_| "expected 64 hexadecimal digits")
}

pub fn direct_route(args: &TrustArgs) -> miette::Result<Route> {
    let route = match &args.ca {
        Some(file) => prove::route_with_roots_from(file),
        None => prove::route_with_system_roots(),
    };
    route.with_advice()
}

pub fn prover(args: &TrustArgs) -> miette::Result<Prover> {
    let keys = args.trust.iter().map(|key| PublicKey::from_argument(key));
    let keys = keys.collect::<Result<_, _>>().into_diagnostic()?;
    let prover = Prover::new(Trust::new(keys, args.pin.clone()).accepting(args.accept.clone()));
    let bar = Mutex::new(None);
    let prover = prover.with_progress(move |step, done, total| {
        let mut bar = bar.lock().unwrap_or_else(PoisonError::into_inner);
        if done < total {
            bar.get_or_insert_with(Progress::new)
                .report(step, done, total);
        } else {
            *bar = None;
        }
    });
    let folder = args.state.clone().or_else(prove::default_state_folder);
    Ok(folder.into_iter().fold(prover, Prover::stored_in))
}
