use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tempfile::TempDir;
use zkmbc_bundle::{PublicKey, SigningKey};

use crate::fuzz::{mutate, rounds};
use crate::toy::assert_fails;

struct OpenSsl(TempDir);

impl OpenSsl {
    /// `None` skips the test. In CI that is a failure.
    fn find() -> Option<Self> {
        if Command::new("openssl").arg("version").output().is_ok() {
            return Some(Self(tempfile::tempdir().unwrap()));
        }
        assert!(std::env::var_os("CI").is_none(), "openssl is not installed");
        let note = b"skipped a test of PEM keys: openssl is not installed\n";
        std::io::stderr().write_all(note).unwrap();
        None
    }

    fn write(&self, name: &str, arguments: &str) -> PathBuf {
        let output = Command::new("openssl")
            .args(arguments.split(' ').chain(["-out", name]))
            .current_dir(&self.0)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        self.0.path().join(name)
    }

    /// The secret file, the public file, and the public key as OpenSSL computes it.
    fn ed25519(&self) -> ([PathBuf; 2], PublicKey) {
        let secret = self.write("key", "genpkey -algorithm ed25519");
        let public = self.write("pub", "pkey -in key -pubout");
        let der = fs::read(self.write("der", "pkey -in key -pubout -outform DER")).unwrap();
        ([secret, public], PublicKey(*der.last_chunk().unwrap()))
    }
}

#[test]
fn ed25519_keys_are_read_however_they_were_saved() {
    let Some(openssl) = OpenSsl::find() else {
        return;
    };
    let ([secret, public], key) = openssl.ed25519();
    let annotated = openssl.write("annotated", "pkey -in key -text");
    assert_eq!(SigningKey::read(annotated).unwrap().public_key(), key);
    let saves: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| text.trim_end().into(),
        |text| format!("\u{feff}Ours\r\n{}", text.replace('\n', " \r\n\r\n  ")).into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let texts = [&secret, &public].map(|path| fs::read_to_string(path).unwrap());
    for save in saves {
        fs::write(&secret, save(&texts[0])).unwrap();
        fs::write(&public, save(&texts[1])).unwrap();
        assert_eq!(SigningKey::read(&secret).unwrap().public_key(), key);
        assert_eq!(PublicKey::read(&public).unwrap(), key);
    }
    assert_fails(SigningKey::read(&public), "this is a public key");
    assert_fails(PublicKey::read(&secret), "-pubout");
    #[cfg(unix)]
    {
        fs::set_permissions(&secret, std::os::unix::fs::PermissionsExt::from_mode(0o640)).unwrap();
        assert_fails(SigningKey::read(&secret), "chmod 600");
    }
}

#[test]
fn another_kind_of_key_is_named_for_what_it_is() {
    let Some(openssl) = OpenSsl::find() else {
        return;
    };
    for (algorithm, name) in [
        ("x25519", "X25519"),
        ("ed448", "Ed448"),
        ("EC -pkeyopt ec_paramgen_curve:P-256", "ECDSA"),
        ("RSA -pkeyopt rsa_keygen_bits:2048", "RSA"),
    ] {
        let secret = openssl.write("key", &format!("genpkey -algorithm {algorithm}"));
        let public = openssl.write("pub", "pkey -in key -pubout");
        let words = format!("algorithm is {name}, not Ed25519");
        assert_fails(SigningKey::read(secret), &words);
        assert_fails(PublicKey::read(public), &words);
    }
    for (arguments, words) in [
        ("pkey -in key -traditional", "algorithm is RSA"),
        ("ecparam -name prime256v1 -genkey", "algorithm is ECDSA"),
        (
            "genpkey -algorithm ed25519 -aes256 -pass pass:word",
            "is encrypted",
        ),
        (
            "req -x509 -key key -subj /CN=a",
            "neither a PRIVATE KEY nor",
        ),
    ] {
        assert_fails(SigningKey::read(openssl.write("other", arguments)), words);
    }
}

#[test]
fn a_version_2_key_must_agree_with_its_public_half() {
    use pkcs8::{LineEnding, SecretDocument};
    use ring::signature::{Ed25519KeyPair, KeyPair};

    let (seed, file) = ([7; 32], tempfile::NamedTempFile::new().unwrap());
    let pair = Ed25519KeyPair::from_seed_unchecked(&seed).unwrap();
    let read = |public: &[u8]| {
        let info = pkcs8::PrivateKeyInfo {
            algorithm: pkcs8::AlgorithmIdentifierRef {
                oid: "1.3.101.112".parse().unwrap(),
                parameters: None,
            },
            private_key: &[&[4, 32], &seed[..]].concat(),
            public_key: Some(public),
        };
        let document = SecretDocument::encode_msg(&info).unwrap();
        fs::write(
            &file,
            document.to_pem("PRIVATE KEY", LineEnding::LF).unwrap(),
        )
        .unwrap();
        SigningKey::read(&file)
    };
    let public = pair.public_key().as_ref();
    assert_eq!(read(public).unwrap().public_key().0, public);
    assert_fails(read(&[9; 32]), "damaged");
}

#[test]
fn a_changed_key_never_shows_in_its_error() {
    let Some(openssl) = OpenSsl::find() else {
        return;
    };
    let ([secret, _], _) = openssl.ed25519();
    let text = fs::read_to_string(&secret).unwrap();
    let part_of_seed = &text.lines().nth(1).unwrap()[30..40];
    fs::write(&secret, &text[..text.len() / 2]).unwrap();
    assert_fails(SigningKey::read(&secret), "damaged");
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    for _ in 0..10 * rounds() {
        let mut bytes = text.clone().into_bytes();
        mutate(&mut rng, &mut bytes);
        fs::write(&secret, bytes).unwrap();
        assert!(!format!("{:?}", SigningKey::read(&secret)).contains(part_of_seed));
    }
}
