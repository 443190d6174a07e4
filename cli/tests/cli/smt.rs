use std::io::Write;
use std::process::Command;

use crate::Sandbox;

/// In CI that is a failure.
fn lacks_z3() -> bool {
    let is_missing = zkmbc_smt::Solver::find().is_err();
    if is_missing {
        assert!(std::env::var_os("CI").is_none(), "z3 is not installed");
        // Written past the test runner's capture, so that it shows.
        let note = b"skipped the test of `zkmbc smt`: z3 is not installed\n";
        std::io::stderr().write_all(note).unwrap();
    }
    is_missing
}

#[test]
fn what_smt_proves_is_dumped_and_shows_in_the_bundle() {
    if lacks_z3() {
        return;
    }
    let (sandbox, policy) = (Sandbox::new(), "dot-blocklist.zkmb");
    let run = sandbox.run(&[
        "smt",
        policy,
        "--only",
        "case-folding",
        "--json",
        "--dump",
        "queries",
    ]);
    let report = run.exits(0).json();
    assert_eq!(report["obligations"][0]["name"], "case-folding/sound");
    assert_eq!(report["obligations"][0]["result"], "proved");
    let solver = std::env::var_os("ZKMBC_Z3").unwrap_or("z3".into());
    let queries = sandbox.path("queries").read_dir().unwrap();
    let answer = |file| Command::new(&solver).arg(file).output().unwrap().stdout;
    let mut answers = Vec::from_iter(queries.map(|file| answer(file.unwrap().path())));
    answers.sort();
    assert_eq!(answers, [&b"sat\n"[..], b"unsat\n"]);

    sandbox
        .run(&["compile", policy, "--backend", "spartan"])
        .exits(0);
    let bundle = sandbox
        .run(&["inspect", "--json", "dot_blocklist.verifier"])
        .exits(0)
        .json();
    let evidence = bundle["evidence"].as_array().unwrap();
    let proved = Vec::from_iter(evidence.iter().filter(|it| it["proved"] == true));
    assert!(evidence.len() > 50 && proved.len() == 1);
    assert_eq!(proved[0]["name"], "case-folding");
}

#[cfg(unix)]
#[test]
fn without_z3_smt_says_how_to_install_it_and_check_still_works() {
    let sandbox = Sandbox::new();
    let without = |line: &str| sandbox.shell(&format!("export ZKMBC_Z3=./missing; zkmbc {line}"));
    without("smt").exits(2).complains("apt install z3");
    without("check dot-blocklist.zkmb").exits(0);
}

#[cfg(unix)]
#[test]
fn a_solver_that_gives_no_answer_fails_the_check() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "z3",
        "#!/bin/sh\n[ $1 = --version ] && echo Z3 version 4.8.0 || echo unknown\n",
    );
    let line =
        "chmod +x z3; export ZKMBC_Z3=./z3; zkmbc smt dot-blocklist.zkmb --only case-folding";
    sandbox
        .shell(line)
        .exits(1)
        .prints("unknown    case-folding/sound");
}
