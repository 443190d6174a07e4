//! Whom a client trusts: certificates for servers, and keys or digests for bundles.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use miette::{IntoDiagnostic, WrapErr, bail, ensure};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use zkmbc_bundle::{ProverBundle, PublicKey};
use zkmbc_client::{Library, Route, Trust};

use crate::output::Progress;

const MAX_CA_FILE: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct TrustArgs {
    /// Trust these PEM certificates instead of the system's
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Accept only bundles signed by these keys, as text or .pub files [default: pin the first seen]
    #[arg(long, value_name = "KEY")]
    trust: Vec<String>,
    /// Accept only bundles with these policy digests, and do not recompile them
    #[arg(long, value_name = "DIGEST", value_parser = digest)]
    pin: Vec<[u8; 32]>,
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
    Ok(Route::new(roots(args.ca.as_deref())?))
}

pub fn library(args: &TrustArgs) -> miette::Result<Library> {
    let keys = args.trust.iter().map(|key| PublicKey::from_argument(key));
    let keys = keys.collect::<Result<_, _>>().into_diagnostic()?;
    let pins = args.pin.clone();
    let library = Library::new(Trust::new(keys, pins.clone()), move |bundle| {
        vet(bundle, &pins)
    })
    .with_screen(zkmbc_driver::screen);
    let bar = Mutex::new(None);
    let library = library.with_progress(move |step, done, total| {
        let mut bar = bar.lock().unwrap_or_else(PoisonError::into_inner);
        if done < total {
            bar.get_or_insert_with(Progress::new)
                .report(step, done, total);
        } else {
            *bar = None;
        }
    });
    let folder = args.state.clone().or_else(default_state);
    Ok(folder.into_iter().fold(library, Library::stored_in))
}

/// A circuit of the middlebox's choosing could make a proof reveal the plaintext.
fn vet(bundle: &ProverBundle, pins: &[[u8; 32]]) -> Result<(), String> {
    let digest = bundle.manifest().policy_digest();
    match pins {
        [] => (bundle.check_once(zkmbc_driver::check_bundle)).map_err(|cause| cause.to_string()),
        _ if pins.contains(&digest.0) => Ok(()),
        _ => Err(format!("its policy digest is {digest}, not the pinned one")),
    }
}

/// systemd names a service's folder in `STATE_DIRECTORY`.
fn default_state() -> Option<PathBuf> {
    let variable = |name| {
        std::env::var_os(name)
            .filter(|it| !it.is_empty())
            .map(PathBuf::from)
    };
    let shared =
        variable("XDG_STATE_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    variable("STATE_DIRECTORY").or_else(|| Some(shared?.join("zkmbc")))
}

fn roots(file: Option<&Path>) -> miette::Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    let Some(file) = file else {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        ensure!(
            !roots.is_empty(),
            "this system trusts no certificate; give some with --ca FILE"
        );
        return Ok(roots);
    };
    let unreadable = || format!("cannot read certificates from {}", file.display());
    let pem = std::fs::File::open(file)
        .into_diagnostic()
        .wrap_err_with(unreadable)?;
    for certificate in CertificateDer::pem_reader_iter(pem.take(MAX_CA_FILE)) {
        let certificate = certificate.into_diagnostic().wrap_err_with(unreadable)?;
        roots
            .add(certificate)
            .into_diagnostic()
            .wrap_err_with(unreadable)?;
    }
    if roots.is_empty() {
        bail!("{} holds no certificate in PEM form", file.display());
    }
    Ok(roots)
}
