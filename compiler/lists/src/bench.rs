//! The cost of a large list, from its text to a lookup.

use std::fmt::Write;
use std::time::Instant;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zkmbc_sets::{DEFAULT_DEPTH, MAX_DEPTH, Tree, capacity, depth_for, key_limbs};

use crate::{Error, ListOptions, parse_list};

/// What [`benchmark`] measured. Times are wall-clock.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Measurement {
    pub names: usize,
    /// Fewer than `names` where one name repeats or covers another.
    pub leaves: usize,
    pub depth: usize,
    /// The list as a hosts file.
    pub list_bytes: usize,
    /// What the tree adds to a prover bundle.
    pub bundle_bytes: usize,
    /// Parsing, sorting and merging.
    pub read_seconds: f64,
    pub hash_seconds: f64,
    pub write_seconds: f64,
    /// What a client spends on the tree when it starts.
    pub load_seconds: f64,
    /// The mean for one path.
    pub lookup_seconds: f64,
}

/// Reads a seeded synthetic blocklist of this many names, and builds, stores, loads and
/// queries the tree of the names that it allows. `progress` is that of [`Tree::build`].
pub fn benchmark(names: usize, progress: &(dyn Fn(u64, u64) + Sync)) -> Result<Measurement, Error> {
    const LOOKUPS: usize = 200;
    let depth = depth_for(names as u64).ok_or(zkmbc_sets::Error::Capacity {
        entries: names as u64,
        capacity: capacity(MAX_DEPTH),
    })?;
    let depth = depth.max(DEFAULT_DEPTH);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let text = hosts_file(&mut rng, names);
    let list_bytes = text.len();
    let queries: Vec<Vec<u8>> = (0..LOOKUPS)
        .map(|_| format!(".{}", domain(&mut rng)).bytes().rev().collect())
        .collect();

    let mut start = Instant::now();
    let mut lap = || std::mem::replace(&mut start, Instant::now()).elapsed();
    let set = parse_list(
        "the synthetic list",
        text.as_bytes(),
        &ListOptions::default(),
    )?
    .set();
    drop(text);
    let read = lap();
    let tree = Tree::build(&set.complement(), depth, progress)?;
    let hash = lap();
    let bytes = tree.to_bytes();
    drop((tree, set));
    let write = lap();
    let tree = Tree::from_bytes(&bytes)?;
    let load = lap();
    for key in &queries {
        std::hint::black_box(tree.path(&key_limbs(key)));
    }
    Ok(Measurement {
        lookup_seconds: lap().as_secs_f64() / LOOKUPS as f64,
        names,
        leaves: tree.leaf_count(),
        depth,
        list_bytes,
        bundle_bytes: bytes.len(),
        read_seconds: read.as_secs_f64(),
        hash_seconds: hash.as_secs_f64(),
        write_seconds: write.as_secs_f64(),
        load_seconds: load.as_secs_f64(),
    })
}

/// A hosts file of so many made-up names, the same each time.
pub fn synthetic_list(names: usize) -> String {
    hosts_file(&mut ChaCha8Rng::seed_from_u64(1), names)
}

/// Registered domains, hosts under them, and customers of a few hosting services.
fn hosts_file(rng: &mut ChaCha8Rng, names: usize) -> String {
    const HOSTS: &str = "www ads cdn track api metrics static mail login pixel stats m";
    let hosts: Vec<&str> = HOSTS.split(' ').collect();
    let services: Vec<String> = (0..200).map(|_| domain(rng)).collect();
    let mut text = String::new();
    for _ in 0..names {
        let name = match rng.gen_range(0..100) {
            0..60 => domain(rng),
            60..80 => format!("{}.{}", pick(rng, &hosts), domain(rng)),
            80..95 => format!("{}.{}", label(rng), pick(rng, &services)),
            _ => format!("{}.{}.{}", token(rng), word(rng), pick(rng, &services)),
        };
        let _ = writeln!(text, "0.0.0.0 {name}");
    }
    text
}

fn domain(rng: &mut ChaCha8Rng) -> String {
    const ENDINGS: [&str; 16] = [
        "net", "org", "ru", "de", "info", "xyz", "top", "cn", "co.uk", "com.br", "online", "io",
        "fr", "shop", "nl", "site",
    ];
    let ending = if rng.gen_bool(0.5) {
        "com"
    } else {
        pick(rng, &ENDINGS)
    };
    format!("{}.{ending}", label(rng))
}

fn label(rng: &mut ChaCha8Rng) -> String {
    match rng.gen_range(0..100) {
        0..60 => word(rng) + &word(rng),
        60..75 => format!("{}-{}", word(rng), word(rng)),
        75..88 => format!("{}{}", word(rng), rng.gen_range(0..1000)),
        _ => token(rng),
    }
}

/// Something that can be pronounced.
fn word(rng: &mut ChaCha8Rng) -> String {
    const CONSONANTS: &[u8] = b"bcccddfghklllmmnnnpprrrssssttttvwz";
    const VOWELS: &[u8] = b"aaaeeeeiiooouy";
    let start = rng.gen_range(0..2);
    (start..start + rng.gen_range(4..9))
        .map(|i| char::from(*pick(rng, [CONSONANTS, VOWELS][i % 2])))
        .collect()
}

/// Something that a program made up.
fn token(rng: &mut ChaCha8Rng) -> String {
    (0..rng.gen_range(8..20))
        .map(|_| char::from(*pick(rng, b"abcdefghijklmnopqrstuvwxyz0123456789")))
        .collect()
}

fn pick<'a, T>(rng: &mut ChaCha8Rng, choices: &'a [T]) -> &'a T {
    choices.choose(rng).expect("there are choices")
}
