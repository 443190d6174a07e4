//! Whether a flight is from the server that it should be from.

use std::time::{SystemTime, UNIX_EPOCH};

use rustls_pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, TrustAnchor, UnixTime,
};
use webpki::{ALL_VERIFICATION_ALGS, EndEntityCert, KeyUsage, ring};
use zkmbc_r1cs::Digest;
use zkmbc_statement::exchange::ServerFlight;

use crate::{Reason, Refusal};

/// Those of RFC 8446, section 4.2.3, that may sign a handshake and that `ring` has.
fn algorithm(scheme: u16) -> Option<&'static dyn SignatureVerificationAlgorithm> {
    Some(match scheme {
        0x0403 => ring::ECDSA_P256_SHA256,
        0x0503 => ring::ECDSA_P384_SHA384,
        0x0804 => ring::RSA_PSS_2048_8192_SHA256_LEGACY_KEY,
        0x0805 => ring::RSA_PSS_2048_8192_SHA384_LEGACY_KEY,
        0x0806 => ring::RSA_PSS_2048_8192_SHA512_LEGACY_KEY,
        0x0807 => ring::ED25519,
        _ => return None,
    })
}

/// Gives SHA-256 of the server's certificate, and of each between it and the root.
pub(super) fn check(
    flight: &ServerFlight,
    host: &str,
    roots: &[TrustAnchor],
    now: SystemTime,
) -> Result<Vec<Digest>, Refusal> {
    let refusal = |what: &str| Reason::Scope.because(format!("the certificate of {host} {what}"));
    let chain = Vec::from_iter(
        flight
            .certificates
            .iter()
            .map(|it| CertificateDer::from(&it[..])),
    );
    let (own, others) = chain.split_first().ok_or_else(|| refusal("is missing"))?;
    let certificate = EndEntityCert::try_from(own).map_err(|_| refusal("is ill-formed"))?;
    let time = UnixTime::since_unix_epoch(now.duration_since(UNIX_EPOCH).unwrap_or_default());
    let usage = KeyUsage::server_auth();
    let path = certificate
        .verify_for_usage(
            ALL_VERIFICATION_ALGS,
            roots,
            others,
            time,
            usage,
            None,
            None,
        )
        .map_err(|cause| refusal(&format!("is not valid under the attestor's roots: {cause}")))?;
    let name = ServerName::try_from(host).ok();
    (name.and_then(|it| certificate.verify_is_valid_for_subject_name(&it).ok()))
        .ok_or_else(|| refusal("is for another name"))?;
    let signed = |it| {
        certificate
            .verify_signature(it, &flight.signed, &flight.signature)
            .ok()
    };
    (algorithm(flight.scheme).and_then(signed))
        .ok_or_else(|| refusal("has not signed this handshake"))?;
    let between = path
        .intermediate_certificates()
        .map(|it| Digest::of(&it.der()));
    Ok([Digest::of(own)].into_iter().chain(between).collect())
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, SigningKey};
    use zkmbc_statement::{Cipher, Opening};

    use super::*;

    fn authority(name: &str) -> (CertificateParams, KeyPair) {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        (params.distinguished_name).push(rcgen::DnType::CommonName, name);
        (params, KeyPair::generate().unwrap())
    }

    #[test]
    fn a_flight_needs_a_root_its_name_its_time_and_its_signature() {
        let [root, rival] = ["root", "rival"]
            .map(authority)
            .map(|(it, key)| CertifiedIssuer::self_signed(it, key).unwrap());
        let (params, key) = authority("between");
        let between = CertifiedIssuer::signed_by(params, key, &root).unwrap();
        let (mut params, key) = (
            CertificateParams::new(["bank.example".into()]).unwrap(),
            KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap(),
        );
        params.not_before = rcgen::date_time_ymd(2000, 1, 1);
        let own = params.signed_by(&key, &between).unwrap();
        let chain = [own.der(), between.der()];
        let check = |root: &CertificateDer, host, now, signed: &[u8]| {
            let flight = ServerFlight {
                certificates: chain.map(|it| it.to_vec()).into(),
                scheme: 0x0403,
                signature: key.sign(b"this handshake").unwrap(),
                signed: signed.into(),
                records: 1,
                opening: Opening::sample(Cipher::Aes128, 0).for_attestor().unwrap().1,
            };
            let roots = [webpki::anchor_from_trusted_cert(root).unwrap()];
            check(&flight, host, &roots, now).map_err(|it| it.to_string())
        };
        let (now, bank, this) = (SystemTime::now(), "bank.example", b"this handshake");
        assert_eq!(
            check(root.der(), bank, now, this),
            Ok(chain.map(|it| Digest::of(it)).into())
        );
        for (outcome, words) in [
            (check(rival.der(), bank, now, this), "UnknownIssuer"),
            (
                check(root.der(), "other.example", now, this),
                "another name",
            ),
            (check(root.der(), bank, UNIX_EPOCH, this), "NotValidYet"),
            (
                check(root.der(), bank, now, b"another handshake"),
                "has not signed",
            ),
        ] {
            assert!(
                outcome.as_ref().is_err_and(|it| it.contains(words)),
                "{outcome:?}"
            );
        }
    }
}
