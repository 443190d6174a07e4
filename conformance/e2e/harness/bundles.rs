//! The example policies, scoped to any port and compiled once for all tests.

use std::collections::HashMap;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use super::{HOST, UNCERTIFIED_HOST, scratch, stdout, zkmbc};

#[derive(Clone)]
pub struct Bundles {
    /// Without its extension.
    stem: PathBuf,
}

impl Bundles {
    pub fn prover(&self) -> PathBuf {
        self.stem.with_extension("prover")
    }

    pub fn open(&self) -> zkmbc_bundle::Bundles {
        let name = self.stem.file_name().unwrap().to_str().unwrap();
        zkmbc_bundle::Bundles::open(self.stem.parent().unwrap(), name).unwrap()
    }

    /// A copy that a test may sign or update, beside `policy.zkmb` and `blocked.txt`.
    pub fn copy_to(&self, folder: &Path) -> Self {
        let sources = ["policy.zkmb", "blocked.txt"].map(|name| self.stem.with_file_name(name));
        for file in [self.prover(), self.verifier()].iter().chain(&sources) {
            fs::copy(file, folder.join(file.file_name().unwrap())).unwrap();
        }
        Self {
            stem: folder.join(self.stem.file_name().unwrap()),
        }
    }

    pub fn policy(&self) -> PathBuf {
        self.stem.with_file_name("policy.zkmb")
    }

    pub fn digest(&self) -> String {
        let bundle = zkmbc_bundle::VerifierBundle::open(self.verifier()).unwrap();
        bundle.manifest().policy_digest().to_string()
    }

    pub fn verifier(&self) -> PathBuf {
        self.stem.with_extension("verifier")
    }
}

/// With both ciphers.
pub fn dot(backend: &str) -> Bundles {
    let changes = [
        ("port 853", "any"),
        ("cipher chacha20", "cipher chacha20, aes128"),
    ];
    compile("dot-blocklist", backend, &changes)
}

/// The quickest to load, and scoped by host.
pub fn small_dot() -> Bundles {
    let scope = format!("host \"{HOST}\" or host \"{UNCERTIFIED_HOST}\"");
    compile("dot-blocklist", "spartan", &[("port 853", &scope)])
}

pub fn doh() -> Bundles {
    compile("doh-blocklist", "spartan", &[("port 443 and ", "")])
}

pub fn odoh() -> Bundles {
    compile("odoh-allowlist", "spartan", &[("port 443 and ", "")])
}

pub fn firewall() -> Bundles {
    compile("http-firewall", "spartan", &[])
}

/// An example policy, with each old text in `changes` replaced by the new one.
pub fn compile(example: &str, backend: &str, changes: &[(&str, &str)]) -> Bundles {
    static COMPILED: LazyLock<Mutex<HashMap<PathBuf, Bundles>>> = LazyLock::new(Mutex::default);
    // Kept between runs, since `compile` reuses the keys of unchanged circuits.
    let variant = BuildHasherDefault::<DefaultHasher>::default().hash_one(changes);
    let folder = scratch().join(format!("e2e-{example}-{backend}-{variant:016x}"));
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    let bundles = compiled.entry(folder.clone()).or_insert_with(|| {
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
        let mut text = fs::read_to_string(examples.join(format!("{example}.zkmb"))).unwrap();
        for (old, new) in changes {
            assert!(text.contains(old), "{example} has no {old:?}");
            text = text.replace(old, new);
        }
        let name = text.lines().find_map(|line| line.strip_prefix("policy "));
        let stem = folder.join(name.unwrap().trim_end_matches([' ', '{']));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("policy.zkmb"), text).unwrap();
        fs::copy(examples.join("blocked.txt"), folder.join("blocked.txt")).unwrap();
        stdout(
            zkmbc(["compile", "policy.zkmb", "--backend", backend, "-o", "."]).current_dir(&folder),
        );
        Bundles { stem }
    });
    bundles.clone()
}

/// The DoT policy, for any port, with more settings in its channel.
pub fn dot_with(settings: &str) -> Bundles {
    compile(
        "dot-blocklist",
        "spartan",
        &[
            ("port 853", "any"),
            ("max_record 255", &format!("max_record 255 {settings}")),
        ],
    )
}

pub fn early() -> Bundles {
    let changes = [
        ("port 853", "any"),
        ("cipher chacha20", "cipher aes256 early_data"),
        ("max_record 255", "max_record 130"),
    ];
    compile("dot-blocklist", "spartan", &changes)
}

/// It allows `localhost` too: the middlebox resolves a name that is bound.
pub fn uploads() -> Bundles {
    let changes = [
        ("port 443", "any"),
        (
            "[\"school.example\"]",
            "[\"school.example\", \"localhost\"]",
        ),
    ];
    compile("http-uploads", "spartan", &changes)
}

pub fn content(backend: &str) -> Bundles {
    compile("content-rules", backend, &[("port 443", "any")])
}

pub fn private(backend: &str) -> Bundles {
    compile("private-blocklist", backend, &[("port 853", "any")])
}

pub fn attest(backend: &str) -> Bundles {
    compile("attest-balance", backend, &[("port 443", "any")])
}
