//! The administrator's Ed25519 keys, and their files.

pub(crate) mod list_key;
#[cfg(feature = "pem")]
mod pem;

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use ring::rand::{SecureRandom, SystemRandom};
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use zeroize::Zeroizing;

use crate::Error;
#[cfg(feature = "prover")]
use crate::disk::atomic;
use crate::disk::is_private;
#[cfg(feature = "pem")]
use crate::keys::pem::parse as parse_pem;

const ALGORITHM: &str = "ed25519:";
const PUBLIC_HEADING: &str = "zkmbc public key";
const SECRET_HEADING: &str = "zkmbc signing key";
const VERSION: &str = "1";
const MAX_FILE: usize = 4096;

/// Names an administrator. Its text form is `ed25519:` and 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PublicKey(pub [u8; 32]);

/// What is wrong with a key or its file. It never quotes the file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeyFault {
    #[error("cannot read it: {0}")]
    Read(String),
    #[error("this is not a zkmbc key file; `zkmbc keygen` writes them")]
    Foreign,
    #[error("this is a public key; signing needs the key file that it was made with")]
    Public,
    #[error("this is a secret signing key; give its .pub file, and keep this one to yourself")]
    Secret,
    #[error("the key file is from a newer release; upgrade zkmbc")]
    NewerVersion,
    #[error("a public key is `{ALGORITHM}` and 64 hexadecimal digits")]
    Spelling,
    #[error("the key file is damaged; restore it from a backup")]
    Damaged,
    #[error("other users can read or change this key; run `chmod 600` on it")]
    Exposed,
    #[error("this is not a list key; `zkmbc compile` writes one beside the bundles")]
    NoListKey,
    #[error("this list key does not belong with the bundle; copy both from one run of compile")]
    OtherListKey,
    #[error("it exists, and a key is never overwritten; choose another name")]
    Exists,
    #[error(
        "the key's algorithm is {0}, not Ed25519; `openssl genpkey -algorithm ed25519` makes one"
    )]
    Algorithm(String),
    #[error(
        "the key is encrypted; `openssl pkey -in FILE -out NEW` writes it without its passphrase"
    )]
    Encrypted,
    #[error("this key is in OpenSSH's format; give one in PKCS#8, or one from `zkmbc keygen`")]
    OpenSsh,
    #[error("this PEM file starts with neither a PRIVATE KEY nor a PUBLIC KEY")]
    NoKeyInPem,
    #[error("this is a secret signing key; give what `openssl pkey -in FILE -pubout` writes")]
    SecretPem,
    #[error("this build does not read keys in PEM; turn on the cargo feature `pem`")]
    PemLeftOut,
}

enum PemKey {
    Public(PublicKey),
    Secret {
        seed: Zeroizing<[u8; 32]>,
        /// Version 2 of PKCS#8 repeats it.
        public: Option<PublicKey>,
    },
}

#[cfg(not(feature = "pem"))]
fn parse_pem(text: &str) -> Option<Result<PemKey, KeyFault>> {
    text.contains("-----BEGIN ")
        .then_some(Err(KeyFault::PemLeftOut))
}

impl KeyFault {
    pub(crate) fn at(self, path: &Path) -> Error {
        Error::Key {
            path: path.to_owned(),
            fault: self,
        }
    }
}

impl PublicKey {
    /// Reads a `.pub` file, a file that holds just the text form, or a PUBLIC KEY in PEM.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        (read_text(path).and_then(|text| Self::parse_file(&text))).map_err(|fault| fault.at(path))
    }

    fn parse_file(text: &str) -> Result<Self, KeyFault> {
        match (parse_pem(text).transpose()?, &words(text)[..]) {
            (Some(PemKey::Public(key)), _) => Ok(key),
            (Some(PemKey::Secret { .. }), _) => Err(KeyFault::SecretPem),
            (None, [key]) => key.parse().map_err(|_| KeyFault::Foreign),
            (None, words) => match fields(words)? {
                (false, [key]) => key.parse(),
                (false, _) => Err(KeyFault::Damaged),
                (true, _) => Err(KeyFault::Secret),
            },
        }
    }

    /// The text form, or the path of a file for [`Self::read`].
    pub fn from_argument(argument: &str) -> Result<Self, Error> {
        match argument.parse::<Self>() {
            Ok(key) => Ok(key),
            Err(fault) if argument.starts_with(ALGORITHM) => Err(fault.at(argument.as_ref())),
            Err(_) => Self::read(argument),
        }
    }

    pub(crate) fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ED25519, self.0)
            .verify(message, signature)
            .is_ok()
    }
}

impl FromStr for PublicKey {
    type Err = KeyFault;

    fn from_str(text: &str) -> Result<Self, KeyFault> {
        let text = text.trim().to_ascii_lowercase();
        let digits = text.strip_prefix(ALGORITHM).unwrap_or(&text);
        (hex::FromHex::from_hex(digits).map(Self)).map_err(|_| KeyFault::Spelling)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{ALGORITHM}{}", hex::encode(self.0)))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for PublicKey {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for PublicKey {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}

/// Signs bundles and deltas.
pub struct SigningKey {
    /// `ring` does not erase a key pair, so one is made only for the moment that it is used.
    seed: Zeroizing<[u8; 32]>,
}

impl SigningKey {
    pub fn generate() -> Result<Self, Error> {
        let mut seed = Zeroizing::new([0; 32]);
        SystemRandom::new()
            .fill(&mut *seed)
            .map_err(|_| Error::NoRandomness)?;
        Ok(Self { seed })
    }

    /// Reads a file from [`Self::create`], or PKCS#8 in PEM. Refuses one that other users can read.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let key = read_text(path).and_then(|text| Self::parse(&text));
        let key = key.map_err(|fault| fault.at(path))?;
        if !is_private(path) {
            return Err(KeyFault::Exposed.at(path));
        }
        Ok(key)
    }

    fn parse(text: &str) -> Result<Self, KeyFault> {
        match parse_pem(text).transpose()? {
            Some(PemKey::Secret { seed, public }) => Some(Self { seed })
                .filter(|key| public.is_none_or(|it| it == key.public_key()))
                .ok_or(KeyFault::Damaged),
            Some(PemKey::Public(_)) => Err(KeyFault::Public),
            None => Self::parse_words(text),
        }
    }

    fn parse_words(text: &str) -> Result<Self, KeyFault> {
        let words = words(text);
        let (public, secret) = match fields(&words)? {
            (true, [public, secret]) => (public, secret),
            (true, _) => return Err(KeyFault::Damaged),
            (false, _) => return Err(KeyFault::Public),
        };
        let mut key = Self {
            seed: Zeroizing::default(),
        };
        let is_whole = hex::decode_to_slice(secret, &mut *key.seed).is_ok();
        if !is_whole || public.parse() != Ok(key.public_key()) {
            return Err(KeyFault::Damaged);
        }
        Ok(key)
    }

    /// Writes the key for its owner alone, and the public key beside it with the ending `.pub`.
    /// Gives that path. It replaces neither file.
    #[cfg(feature = "prover")]
    pub fn create(&self, path: impl AsRef<Path>) -> Result<std::path::PathBuf, Error> {
        let path = path.as_ref();
        let public_path = match path.extension() {
            Some(ending) if ending == "key" => path.with_extension("pub"),
            _ => path.with_added_extension("pub"),
        };
        let public = self.public_key().to_string();
        let seed = Zeroizing::new(hex::encode(self.seed.as_slice()));
        let secret = [
            SECRET_HEADING,
            " ",
            VERSION,
            "\n",
            &public,
            "\n",
            &seed,
            "\n",
        ]
        .concat();
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).map_err(|cause| atomic::failed(folder, cause))?;
        }
        let create = |path: &Path, text: &str, private| {
            atomic::create_new(path, text.as_bytes(), private).map_err(|cause| match cause.kind() {
                std::io::ErrorKind::AlreadyExists => KeyFault::Exists.at(path),
                _ => atomic::failed(path, cause),
            })
        };
        create(path, &Zeroizing::new(secret), true)?;
        create(
            &public_path,
            &format!("{PUBLIC_HEADING} {VERSION}\n{public}\n"),
            false,
        )
        .inspect_err(|_| drop(std::fs::remove_file(path)))?;
        Ok(public_path)
    }

    pub fn public_key(&self) -> PublicKey {
        let bytes = self.pair().public_key().as_ref().try_into();
        PublicKey(bytes.expect("an Ed25519 key has 32 bytes"))
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.pair().sign(message).as_ref().to_vec()
    }

    fn pair(&self) -> Ed25519KeyPair {
        Ed25519KeyPair::from_seed_unchecked(&*self.seed).expect("any 32 bytes are a seed")
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SigningKey({}, ..)", self.public_key())
    }
}

pub(crate) fn read_text(path: &Path) -> Result<Zeroizing<String>, KeyFault> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(2 * MAX_FILE));
    File::open(path)
        .and_then(|file| file.take(MAX_FILE as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| KeyFault::Read(cause.to_string()))?;
    if bytes.len() > MAX_FILE {
        return Err(KeyFault::Foreign);
    }
    let mut text = Zeroizing::new(zkmbc_text::decode(&bytes).text.into_owned());
    // A key is all ASCII, and one that was pasted may have brought invisible characters along.
    text.retain(|it| it.is_ascii() && it != '\0');
    Ok(text)
}

pub(crate) fn words(text: &str) -> Vec<&str> {
    let lines = text
        .split(['\r', '\n'])
        .filter(|line| !line.trim_start().starts_with('#'));
    lines.flat_map(str::split_whitespace).collect()
}

/// Whether the heading is a signing key's, and the words after it.
fn fields<'a>(words: &'a [&'a str]) -> Result<(bool, &'a [&'a str]), KeyFault> {
    match words {
        [
            "zkmbc",
            kind @ ("signing" | "public"),
            "key",
            VERSION,
            rest @ ..,
        ] => Ok((*kind == "signing", rest)),
        ["zkmbc", _, "key", version, ..] if version.parse::<u32>().is_ok_and(|it| it > 1) => {
            Err(KeyFault::NewerVersion)
        }
        _ => Err(KeyFault::Foreign),
    }
}
