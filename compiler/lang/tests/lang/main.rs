mod body;
mod conduct;
mod diagnostics;
mod evaluate;
mod format;
mod fuzz;
mod meaning;
mod name_searches;
mod reading;
mod searches;
mod wildcards;

use std::path::{Path, PathBuf};

use zkmbc_lang::{Document, Policy, Sets};
use zkmbc_lists::ListOptions;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The text of a policy that has a scope and a channel, and then `body` from line 4.
fn with_body(body: &str) -> String {
    format!(
        "policy p {{\n    scope port 853\n    channel {{ cipher chacha20 max_record 255 }}\n    {body}\n}}\n"
    )
}

fn load(text: &str) -> (Policy, Sets) {
    let policy = Document::parse("p.zkmb", text).unwrap().policies.remove(0);
    let examples = repository().join("examples");
    policy.load(&examples, &ListOptions::default()).unwrap()
}

fn example_texts() -> Vec<String> {
    let entries = std::fs::read_dir(repository().join("examples")).unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "zkmb")
    });
    paths.sort();
    assert!(paths.len() >= 4);
    paths
        .iter()
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect()
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(853),
        failure_persistence: None,
        ..Default::default()
    }
}
