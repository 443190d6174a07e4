//! Ed25519 keys as OpenSSL writes them (RFC 8410): PKCS#8 and SubjectPublicKeyInfo, in PEM.

use pkcs8::der::asn1::OctetStringRef;
use pkcs8::der::{self, Decode};
use pkcs8::{ObjectIdentifier, PrivateKeyInfo, SecretDocument, SubjectPublicKeyInfoRef};
use zeroize::Zeroizing;

use super::PemKey;
use crate::{KeyFault, PublicKey};

const ED25519: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");
const OTHER_ALGORITHMS: [(&str, &str); 7] = [
    ("1.2.840.113549.1.1.1", "RSA"),
    ("1.2.840.113549.1.1.10", "RSA-PSS"),
    ("1.2.840.10040.4.1", "DSA"),
    ("1.2.840.10045.2.1", "ECDSA"),
    ("1.3.101.110", "X25519"),
    ("1.3.101.111", "X448"),
    ("1.3.101.113", "Ed448"),
];

/// The first block in `text`, or `None` if it is not PEM.
pub(super) fn parse(text: &str) -> Option<Result<PemKey, KeyFault>> {
    let mut lines = (text.split(['\r', '\n']).map(str::trim))
        .filter(|line| !line.is_empty())
        .skip_while(|line| !line.starts_with("-----BEGIN "))
        .peekable();
    let label = lines.peek()?.trim_matches('-').strip_prefix("BEGIN ")?;
    let mut block = Zeroizing::new(String::with_capacity(text.len() + 1));
    for line in lines {
        block.extend([line, "\n"]);
        if line.starts_with("-----END ") {
            break;
        }
    }
    let document = || SecretDocument::from_pem(&block).map(|it| it.1);
    let other = |name: &str| Err(KeyFault::Algorithm(name.to_owned()));
    Some(match label {
        "PRIVATE KEY" => (document().map_err(damaged)).and_then(|it| secret(it.as_bytes())),
        "PUBLIC KEY" => (document().map_err(damaged)).and_then(|it| public(it.as_bytes())),
        "ENCRYPTED PRIVATE KEY" => Err(KeyFault::Encrypted),
        "RSA PRIVATE KEY" | "RSA PUBLIC KEY" => other("RSA"),
        "EC PRIVATE KEY" | "EC PARAMETERS" => other("ECDSA"),
        "OPENSSH PRIVATE KEY" => Err(KeyFault::OpenSsh),
        _ => Err(KeyFault::NoKeyInPem),
    })
}

fn secret(bytes: &[u8]) -> Result<PemKey, KeyFault> {
    let info = PrivateKeyInfo::from_der(bytes).map_err(damaged)?;
    require_ed25519(info.algorithm.oid)?;
    let seed = OctetStringRef::from_der(info.private_key).map_err(damaged)?;
    Ok(PemKey::Secret {
        seed: Zeroizing::new(key_bytes(seed.as_bytes())?),
        public: info.public_key.map(key_bytes).transpose()?.map(PublicKey),
    })
}

fn public(bytes: &[u8]) -> Result<PemKey, KeyFault> {
    let info = SubjectPublicKeyInfoRef::from_der(bytes).map_err(damaged)?;
    require_ed25519(info.algorithm.oid)?;
    let bytes = key_bytes(info.subject_public_key.as_bytes().unwrap_or_default())?;
    Ok(PemKey::Public(PublicKey(bytes)))
}

fn require_ed25519(algorithm: ObjectIdentifier) -> Result<(), KeyFault> {
    if algorithm == ED25519 {
        return Ok(());
    }
    let number = algorithm.to_string();
    Err(KeyFault::Algorithm(
        match OTHER_ALGORITHMS.iter().find(|(known, _)| *known == number) {
            Some((_, name)) => (*name).to_owned(),
            None => "unknown".to_owned(),
        },
    ))
}

fn key_bytes(bytes: &[u8]) -> Result<[u8; 32], KeyFault> {
    bytes.try_into().map_err(|_| KeyFault::Damaged)
}

/// The library's error may quote the key.
fn damaged(_: der::Error) -> KeyFault {
    KeyFault::Damaged
}
