//! That the tables of docs/verification.md say what the catalogue holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::catalogue::SAMPLE_RECORD_SIZE;
use crate::coverage::ONLY_TESTED;
use crate::subject::Claim;
use crate::{Suite, Usage};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

/// The cells of each row of the tables whose first column has this title.
fn rows(title: &str) -> Vec<Vec<String>> {
    let page = std::fs::read_to_string(in_repository("docs/verification.md")).unwrap();
    let header = format!("| {title} |");
    let tables = page.split("\n\n").filter(|it| it.starts_with(&header));
    let cells = |line: &str| {
        line.split('|')
            .skip(1)
            .map(|it| it.trim().to_owned())
            .collect()
    };
    tables
        .flat_map(|it| it.lines().skip(2))
        .map(cells)
        .collect()
}

fn code_spans(cell: &str) -> impl Iterator<Item = &str> {
    cell.split('`').skip(1).step_by(2)
}

/// Expands braces as a shell does.
fn expanded(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else {
        return vec![pattern.to_owned()];
    };
    let (choices, after) = rest.split_once('}').unwrap();
    let with = |choice| expanded(&format!("{before}{choice}{after}"));
    choices.split(',').flat_map(with).collect()
}

#[test]
fn the_page_lists_each_obligation_with_its_bound_and_its_claims() {
    let mut listed = BTreeMap::new();
    for row in rows("Obligation") {
        for pattern in code_spans(&row[0]) {
            let pattern = pattern
                .replace("CIPHER", "{aes,aes256,chacha20}")
                .replace("HASH", "{sha256,sha384}")
                .replace("MAX_RECORD", &SAMPLE_RECORD_SIZE.to_string());
            for name in expanded(&pattern) {
                assert_eq!(listed.insert(name, row[1].clone()), None, "{pattern}");
            }
        }
    }
    let suite = Suite::with_whole_library(&Usage::default()).unwrap();
    let held = suite.0.par_iter().map(|part| {
        let claims = match part.subjects[0].claims()[..] {
            [Claim::Sound] => "sound",
            [Claim::Complete] => "complete",
            _ => "both",
        };
        (part.name.clone(), claims.to_owned())
    });
    let (held, listed) = (held.collect::<BTreeSet<_>>(), BTreeSet::from_iter(listed));
    let (missing, extra) = (&held - &listed, &listed - &held);
    assert!(
        missing.is_empty() && extra.is_empty(),
        "only in the catalogue: {missing:?}\nonly on the page: {extra:?}"
    );
}

#[test]
fn the_page_lists_each_guard_that_is_only_tested_with_a_test_that_exists() {
    let mut listed = BTreeSet::new();
    for row in rows("Guard") {
        listed.extend(code_spans(&row[0]).map(str::to_owned));
        let test = code_spans(&row[2]).next().unwrap();
        assert!(in_repository(test).is_file(), "{test}");
    }
    assert_eq!(
        listed,
        ONLY_TESTED.map(|(_, guard)| guard.to_owned()).into()
    );
}
