//! The example policies, scoped to any port and compiled once for all tests.

use std::collections::HashMap;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use zkmbc_bundle::CheckCache;
use zkmbc_lang::Document;
use zkmbc_lists::ListOptions;

use super::{HOST, UNCERTIFIED_HOST, cache_folder, other_binary, read, scratch, stdout, zkmbc};

/// The backend for a test of the protocol's logic. It checks every constraint, and proves nothing.
pub const STAND_IN: &str = "stand-in";

pub const ON_BITS: &str = "quicksilver";

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");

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
        let mut pair = zkmbc_bundle::Bundles::open(self.stem.parent().unwrap(), name).unwrap();
        pair.prover = (pair.prover).with_cache(CheckCache::at(cache_folder().join("checked")));
        pair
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

/// With no `channel`, and so with every cipher.
pub fn dns_on_bits() -> Bundles {
    let text = "policy dns {\n scope any\n check dot.qname not in domains(\"blocked.txt\")\n}\n";
    compile_text(text, ON_BITS)
}

/// The quickest to load, and scoped by host.
pub fn small_dot(backend: &str) -> Bundles {
    let scope = format!("host \"{HOST}\" or host \"{UNCERTIFIED_HOST}\"");
    compile("dot-blocklist", backend, &[("port 853", &scope)])
}

pub fn doh(backend: &str) -> Bundles {
    compile("doh-blocklist", backend, &[("port 443 and ", "")])
}

pub fn odoh(backend: &str) -> Bundles {
    compile("odoh-allowlist", backend, &[("port 443 and ", "")])
}

pub fn firewall(backend: &str) -> Bundles {
    compile("http-firewall", backend, &[])
}

/// An example policy, with each old text in `changes` replaced by the new one.
pub fn compile(example: &str, backend: &str, changes: &[(&str, &str)]) -> Bundles {
    let mut text = read(&Path::new(EXAMPLES).join(format!("{example}.zkmb")));
    for (old, new) in changes {
        assert!(text.contains(old), "{example} has no {old:?}");
        text = text.replace(old, new);
    }
    compile_text(&text, backend)
}

/// The policy may read the examples' `blocked.txt`.
pub fn compile_text(text: &str, backend: &str) -> Bundles {
    type Slot = Arc<OnceLock<Bundles>>;
    static COMPILED: LazyLock<Mutex<HashMap<PathBuf, Slot>>> = LazyLock::new(Mutex::default);
    // No other binary has the stand-in, and no optimised build.
    let has_stand_in = cfg!(debug_assertions) && other_binary().is_none();
    let backend = match backend {
        STAND_IN if !has_stand_in => "spartan",
        _ => backend,
    };
    let name = text.lines().find_map(|line| line.strip_prefix("policy "));
    let name = name.unwrap().trim_end_matches([' ', '{']);
    let variant = BuildHasherDefault::<DefaultHasher>::default().hash_one(text);
    let folder = scratch().join(format!("e2e-{name}-{backend}-{variant:016x}"));
    let slot = Arc::clone(COMPILED.lock().unwrap().entry(folder.clone()).or_default());
    (slot.get_or_init(|| compile_in(&folder, name, text, backend))).clone()
}

/// The folder is kept between runs. Its bundles serve until the binary changes, and their keys after that.
fn compile_in(folder: &Path, name: &str, text: &str, backend: &str) -> Bundles {
    let bundles = Bundles {
        stem: folder.join(name),
    };
    let mut command = zkmbc(["compile", "policy.zkmb", "--backend", backend, "-o", "."]);
    let built = fs::metadata(command.get_program())
        .unwrap()
        .modified()
        .unwrap();
    let list = read(&Path::new(EXAMPLES).join("blocked.txt"));
    let sources = format!("{built:?}\n{text}\n{list}");
    if read(&folder.join("sources")) == sources {
        return bundles;
    }
    fs::create_dir_all(folder).unwrap();
    fs::write(bundles.policy(), text).unwrap();
    fs::write(folder.join("blocked.txt"), list).unwrap();
    // `compile` takes keys from the bundle that it replaces, and the opening's are the slowest to make.
    let borrows_keys = backend == "groth16" && name != "dot_blocklist" && text.contains("chacha20");
    if borrows_keys && !bundles.prover().exists() {
        fs::copy(dot(backend).prover(), bundles.prover()).unwrap();
    }
    match backend {
        STAND_IN => compile_for_the_stand_in(folder, text),
        _ => drop(stdout(command.current_dir(folder))),
    }
    // A client would only run the same compiler again. `recompiling_client` still does.
    if other_binary().is_none() {
        let prover = bundles.open().prover;
        prover.check_once(|_| Ok::<_, ()>(())).unwrap();
    }
    fs::write(folder.join("sources"), sources).unwrap();
    bundles
}

/// As `zkmbc compile` would, if it took that backend's name.
fn compile_for_the_stand_in(folder: &Path, text: &str) {
    let policy = &Document::parse("policy.zkmb", text).unwrap().policies[0];
    let sets = policy.load_sets(folder, &ListOptions::default()).unwrap();
    let backend = zkmbc_bundle::backend(STAND_IN).unwrap();
    let bundles = zkmbc_driver::compile(policy, &sets, backend, None, &|_, _, _| ());
    bundles.unwrap().write(folder).unwrap();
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
    early_under("aes256")
}

pub fn early_under(cipher: &str) -> Bundles {
    let changes = [
        ("port 853", "any"),
        ("cipher chacha20", &format!("cipher {cipher} early_data")),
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
