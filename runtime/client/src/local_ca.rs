//! The device's own certificate authority, under which applications' TLS ends at the client.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rand_core::{OsRng, RngCore};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::crypto::ring::kx_group;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use zeroize::Zeroizing;
use zkmbc_statement::Cipher;

use crate::{Error, Upstream, crypto_provider};

const KEY_FILE: &str = "ca.key";
const CERTIFICATE_FILE: &str = "ca.pem";
const MAX_FILE: usize = 16 * 1024;
const DAY: Duration = Duration::from_secs(24 * 3600);
const CA_DAYS: u32 = 3650;
const LEAF_DAYS: u32 = 7;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// A key that vouches for any server's name, to the applications that trust its certificate.
pub struct LocalCa {
    issuer: Issuer<'static, KeyPair>,
    certificate: CertificateDer<'static>,
    /// For every server's certificate. It is never stored.
    leaf_key: KeyPair,
}

impl LocalCa {
    /// The one in `folder`, which is made if it is not there. Applications trust its `ca.pem`.
    ///
    /// It fails if other users could read the key, or replace the files.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        Self::stored(folder).map_err(|it| Error::LocalCa(format!("{}: {it}", folder.display())))
    }

    /// A new one, whose key is only ever in memory.
    pub fn temporary() -> Result<Self, Error> {
        let make = || {
            let key = KeyPair::generate()?;
            let certificate = authority(&key).self_signed(&key)?.into();
            Self::new(key, certificate)
        };
        make().map_err(|it| Error::LocalCa(it.to_string()))
    }

    /// Its certificate and then `others`, as PEM.
    pub fn trust_file(&self, others: &[CertificateDer]) -> String {
        let others = String::from_iter(others.iter().map(|it| pem(it)));
        pem(&self.certificate) + &others
    }

    fn stored(folder: &Path) -> Result<Self, Cause> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)?;
        if grants(folder, 0o022)? {
            return Err("other users can write to this folder; `chmod 700` it".into());
        }
        let key = read_or_make(
            folder,
            KEY_FILE,
            || Ok(KeyPair::generate()?.serialize_pem()),
        )?;
        if grants(&folder.join(KEY_FILE), 0o077)? {
            return Err("other users have access to ca.key; delete it and ca.pem".into());
        }
        let key =
            KeyPair::from_pem(&key).map_err(|_| "ca.key holds no key; delete it and ca.pem")?;
        let make = || Ok(pem(authority(&key).self_signed(&key)?.der()));
        let certificate = read_or_make(folder, CERTIFICATE_FILE, make)?;
        if grants(&folder.join(CERTIFICATE_FILE), 0o022)? {
            return Err("other users can write to ca.pem; delete it".into());
        }
        let holds_key = |der: &CertificateDer| {
            let has = |part: &[u8]| der.windows(part.len()).any(|it| it == part);
            has(key.public_key_raw()) && has(common_name(&key).as_bytes())
        };
        let certificate = CertificateDer::from_pem_slice(certificate.as_bytes());
        let certificate = (certificate.ok().filter(holds_key))
            .ok_or("ca.pem is not the certificate that zkmbc made for ca.key; delete it")?;
        Self::new(key, certificate)
    }

    fn new(key: KeyPair, certificate: CertificateDer<'static>) -> Result<Self, Cause> {
        Ok(Self {
            issuer: Issuer::new(authority(&key), key),
            certificate,
            leaf_key: KeyPair::generate()?,
        })
    }

    /// TLS in the name of `server`, and no other.
    pub(crate) fn config_for(&self, server: &Upstream) -> Result<Arc<ServerConfig>, Cause> {
        let mut leaf = valid_for(LEAF_DAYS, "zkmbc client");
        leaf.subject_alt_names =
            CertificateParams::new([server.name.to_str().into_owned()])?.subject_alt_names;
        leaf.is_ca = IsCa::ExplicitNoCa;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        leaf.use_authority_key_identifier_extension = true;
        let chain = vec![leaf.signed_by(&self.leaf_key, &self.issuer)?.into()];
        let key = PrivatePkcs8KeyDer::from(self.leaf_key.serialize_der());
        let mut provider = crypto_provider(&Cipher::ALL);
        // Our own groups have only a client's half.
        provider.kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
        let mut config = ServerConfig::builder_with_provider(provider.into())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_no_client_auth()
            .with_single_cert(chain, key.into())?;
        config.alpn_protocols = [&b"h2"[..], b"http/1.1", b"http/1.0"].map(Vec::from).into();
        config.send_tls13_tickets = 0;
        Ok(config.into())
    }
}

/// Trust stores tell authorities apart by name, so it has some of the key.
fn common_name(key: &KeyPair) -> String {
    let end = Vec::from_iter(key.public_key_raw().iter().rev().take(8).copied());
    format!("zkmbc local CA {}", hex::encode(end))
}

fn authority(key: &KeyPair) -> CertificateParams {
    let mut params = valid_for(CA_DAYS, &common_name(key));
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    params
}

fn valid_for(days: u32, name: &str) -> CertificateParams {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let now = rcgen::date_time_ymd(1970, 1, 1) + since_1970;
    let mut params = CertificateParams::default();
    (params.not_before, params.not_after) = (now - DAY, now + days * DAY);
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    // Browsers refuse two certificates with one issuer and number.
    let mut serial = [1; 17];
    OsRng.fill_bytes(&mut serial[1..]);
    params.serial_number = Some(serial.to_vec().into());
    params
}

fn pem(der: &[u8]) -> String {
    let lines = String::from_iter(der.chunks(48).map(|it| BASE64_STANDARD.encode(it) + "\n"));
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}

/// A new file has mode 0600, and appears whole. Of two clients that start at once, the first wins.
fn read_or_make(
    folder: &Path,
    name: &str,
    make: impl FnOnce() -> Result<String, Cause>,
) -> Result<Zeroizing<String>, Cause> {
    let path = folder.join(name);
    if !fs::exists(&path)? {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(Zeroizing::new(make()?).as_bytes())?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(&path) {
            Err(it) if it.error.kind() != ErrorKind::AlreadyExists => return Err(it.error.into()),
            _ => {}
        }
    }
    let mut text = Zeroizing::new(String::with_capacity(MAX_FILE));
    File::open(path)
        .and_then(|it| it.take(MAX_FILE as u64).read_to_string(&mut text))
        .map_err(|it| format!("cannot read {name}: {it}"))?;
    Ok(text)
}

/// Whether the file has any of these permissions, or another owner, who could give them.
#[cfg(unix)]
fn grants(path: &Path, mode: u32) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    let file = fs::metadata(path)?;
    Ok(file.mode() & mode != 0 || file.uid() != rustix::process::geteuid().as_raw())
}

#[cfg(not(unix))]
fn grants(_: &Path, _: u32) -> io::Result<bool> {
    Ok(false)
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn clients_that_start_at_once_share_one_key_that_only_its_owner_reads() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("ca");
        let open = || LocalCa::open(&folder).unwrap().trust_file(&[]);
        let all = std::thread::scope(|it| [(); 4].map(|()| it.spawn(open)).map(|it| it.join()));
        let stored = fs::read_to_string(folder.join(CERTIFICATE_FILE)).unwrap();
        assert!(all.into_iter().all(|it| it.unwrap() == stored));
        assert_eq!(
            [mode(&folder), mode(&folder.join(KEY_FILE))],
            [0o700, 0o600]
        );
        assert_eq!(folder.read_dir().unwrap().count(), 2);
    }

    #[test]
    fn an_exposed_or_damaged_authority_is_refused_with_its_remedy() {
        let other = LocalCa::temporary().unwrap().trust_file(&[]);
        for (file, mode, text, words) in [
            (".", 0o777, None, "chmod 700"),
            (KEY_FILE, 0o640, None, "have access to ca.key"),
            (KEY_FILE, 0o600, Some("x"), "holds no key"),
            (CERTIFICATE_FILE, 0o644, Some(""), "ca.pem is not"),
            (CERTIFICATE_FILE, 0o644, Some(&*other), "ca.pem is not"),
        ] {
            let parent = tempfile::tempdir().unwrap();
            let folder = parent.path().join("ca");
            LocalCa::open(&folder).unwrap();
            if let Some(text) = text {
                fs::write(folder.join(file), text).unwrap();
            }
            fs::set_permissions(folder.join(file), fs::Permissions::from_mode(mode)).unwrap();
            let error = LocalCa::open(&folder).err().unwrap().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
}
