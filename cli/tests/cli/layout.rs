//! Which crates may depend on which.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use crate::repository;

/// A folder depends only on itself and on those after it.
const FOLDERS: [&str; 8] = [
    "cli",
    "conformance",
    "sdk",
    "runtime",
    "compiler",
    "stdlib",
    "backends",
    "core",
];

fn cargo(arguments: &str) -> String {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments.split(' ')).arg("--frozen");
    let output = command.current_dir(repository()).output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{error}");
    String::from_utf8(output.stdout).unwrap()
}

/// One line for each crate that a build takes: its name, its version and, if it is ours, its folder.
fn build_of(selection: &str) -> BTreeSet<String> {
    let tree = cargo(&format!("tree --edges no-dev --prefix none {selection}"));
    let lines = tree.lines().map(|it| it.trim_end_matches(" (*)"));
    lines.map(str::to_owned).collect()
}

#[test]
fn folders_depend_only_on_those_below_them() {
    let metadata = cargo("metadata --no-deps --format-version 1");
    let metadata: serde_json::Value = serde_json::from_str(&metadata).unwrap();
    let rank = |path: &serde_json::Value| {
        let path = Path::new(path.as_str()?);
        let path = path.strip_prefix(metadata["workspace_root"].as_str().unwrap());
        let rank = (FOLDERS.iter()).position(|it| path.as_ref().unwrap().starts_with(it));
        Some(rank.expect("every crate lies in one of the folders"))
    };
    let mut upwards = Vec::new();
    for package in metadata["packages"].as_array().unwrap() {
        let own = rank(&package["manifest_path"]).unwrap();
        for dependency in package["dependencies"].as_array().unwrap() {
            if dependency["kind"] != "dev" && rank(&dependency["path"]).is_some_and(|it| it < own) {
                upwards.push(format!("{} -> {}", package["name"], dependency["name"]));
            }
        }
    }
    assert!(upwards.is_empty(), "{upwards:?}");
}

#[test]
fn the_verifier_alone_brings_no_prover_list_reader_or_compiler() {
    let crates = build_of("-p zkmbc-sdk --no-default-features --features verifier");
    let has = |name: &str| crates.iter().any(|it| it.starts_with(&format!("{name} ")));
    assert!(has("zkmbc-wire"));
    for name in ["prover", "client", "lists", "lang", "lower", "driver"] {
        assert!(!has(&format!("zkmbc-{name}")), "{name}");
    }
    let outside = crates.iter().filter(|it| !it.starts_with("zkmbc")).count();
    assert!(outside < 88, "{outside} outside crates");
}

#[test]
fn the_checkout_holds_no_symbolic_link() {
    let mut folders = Vec::from(FOLDERS.map(|it| repository().join(it)));
    folders.extend(["docs", "examples"].map(|it| repository().join(it)));
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (kind, name) = (entry.file_type().unwrap(), entry.file_name());
            assert!(!kind.is_symlink(), "{}", entry.path().display());
            let is_hidden = name.as_encoded_bytes().starts_with(b".");
            if kind.is_dir() && !is_hidden && name != "target" && name != "node_modules" {
                folders.push(entry.path());
            }
        }
    }
}

/// It turns on assembly in halo2curves that needs a processor with ADX.
#[test]
fn spartan2_is_only_for_tests_and_benchmarks() {
    let crates = build_of("--workspace");
    assert!(crates.iter().any(|it| it.starts_with("zkmbc-spartan ")));
    assert!(!crates.iter().any(|it| it.starts_with("spartan2 ")));
}

/// That feature uses ADX without asking the processor, and any crate could turn it on.
#[test]
fn the_product_leaves_the_assembly_of_halo2curves_off() {
    let target = "--target x86_64-unknown-linux-gnu";
    let features = |edges| {
        cargo(&format!(
            "tree {target} --edges {edges} --prefix none --format {{p}}:{{f}}"
        ))
    };
    let has_assembly = |line: &str| line.starts_with("halo2curves ") && line.contains("asm");
    assert!(!features("no-dev").lines().any(has_assembly));
    // The tests' oracle, spartan2, shows that this would be seen.
    assert!(features("all").lines().any(has_assembly));
}
