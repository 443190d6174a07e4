use std::fs;

use zkmbc_conformance::{Engine, Suite};

use crate::{assert_passes, data, options, run};

fn lines_in(folder: &str) -> usize {
    let files = fs::read_dir(data(folder)).unwrap();
    files
        .map(|file| {
            fs::read_to_string(file.unwrap().path())
                .unwrap()
                .lines()
                .count()
        })
        .sum()
}

#[test]
fn every_plaintext_case_gets_its_verdict_on_the_quick_engines() {
    let only_on_bits = fs::read_to_string(data("cases/attest-bodies.jsonl")).unwrap();
    assert_passes(
        run(&options(&Engine::QUICK, &[Suite::Plaintext])),
        3 * lines_in("cases") - only_on_bits.lines().count(),
    );
}

#[test]
fn every_recorded_session_opens_and_gets_its_verdict_on_the_quick_engines() {
    assert_passes(
        run(&options(&Engine::QUICK, &[Suite::Sessions])),
        3 * lines_in("sessions"),
    );
}
