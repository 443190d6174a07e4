//! The certificates under which an attestor trusts servers.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use rustls::RootCertStore;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, TrustAnchor};

use crate::Error;

const MAX_FILE: u64 = 16 << 20;

pub(crate) type Roots = Arc<[TrustAnchor<'static>]>;

/// Those in the first 16 MiB of a PEM file, or else the system's.
pub(crate) fn read(file: Option<&Path>) -> Result<Roots, Error> {
    let mut store = RootCertStore::empty();
    let place = match file {
        Some(path) => {
            add_from(path, &mut store).map_err(|cause| {
                Error::Config(format!(
                    "attestor_ca: cannot read {}: {cause}",
                    path.display()
                ))
            })?;
            path.display().to_string()
        }
        None => {
            store.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            "this system".into()
        }
    };
    if store.is_empty() {
        return Err(Error::Config(format!(
            "attestor_ca: {place} has no root certificate; name a PEM file that has those of the servers"
        )));
    }
    Ok(store.roots.into())
}

fn add_from(path: &Path, store: &mut RootCertStore) -> Result<(), Box<dyn std::error::Error>> {
    for certificate in CertificateDer::pem_reader_iter(File::open(path)?.take(MAX_FILE)) {
        store.add(certificate?)?;
    }
    Ok(())
}
