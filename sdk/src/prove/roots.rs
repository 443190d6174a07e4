//! The certificates under which a client trusts servers.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use zkmbc_client::Route;

use crate::{Error, Result};

const MAX_FILE: u64 = 16 << 20;

/// A direct route to servers, under the system's root certificates.
pub fn route_with_system_roots() -> Result<Route> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates(None)?);
    if roots.is_empty() {
        return Err(Error::NoSystemCertificates);
    }
    Ok(Route::new(roots))
}

/// A direct route to servers, under only the certificates in the first 16 MiB of a PEM file.
pub fn route_with_roots_from(path: impl AsRef<Path>) -> Result<Route> {
    let (path, mut roots) = (path.as_ref(), RootCertStore::empty());
    for certificate in certificates(Some(path))? {
        (roots.add(certificate)).map_err(|cause| Error::Certificates(path.into(), cause.into()))?;
    }
    if roots.is_empty() {
        return Err(Error::NoCertificates(path.into()));
    }
    Ok(Route::new(roots))
}

/// Those in a PEM file, or else the system's.
pub(super) fn certificates(file: Option<&Path>) -> Result<Vec<CertificateDer<'static>>> {
    let Some(path) = file else {
        return Ok(rustls_native_certs::load_native_certs().certs);
    };
    read(path).map_err(|cause| Error::Certificates(path.into(), cause))
}

fn read(
    path: &Path,
) -> Result<Vec<CertificateDer<'static>>, Box<dyn std::error::Error + Send + Sync>> {
    let file = File::open(path)?.take(MAX_FILE);
    Ok(CertificateDer::pem_reader_iter(file).collect::<Result<_, _>>()?)
}
