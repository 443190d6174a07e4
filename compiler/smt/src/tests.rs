//! The checker itself: that it refutes what is false, and counts nothing else as proved.

use std::io::Write;

use tempfile::TempDir;
use zkmbc_ir::{Builder, Scalar, Sort, Target};
use zkmbc_lower::Rule;

use crate::cache::Cache;
use crate::contract::{Contract, Gadget};
use crate::subject::Subject;
use crate::*;

/// With a cache of its own. In CI, a missing solver is a failure.
pub(crate) fn solver() -> Option<(Solver, TempDir)> {
    let folder = TempDir::new().unwrap();
    let program = std::env::var_os("ZKMBC_Z3").unwrap_or("z3".into());
    let solver = Solver::at(program.into(), Cache::at(folder.path()));
    if solver.is_err() {
        assert!(std::env::var_os("CI").is_none(), "z3 is not installed");
        // Written past the test runner's capture, so that it shows.
        let test = std::thread::current();
        writeln!(
            std::io::stderr(),
            "skipped {}: z3 is not installed",
            test.name().unwrap()
        )
        .unwrap();
    }
    Some((solver.ok()?, folder))
}

#[track_caller]
pub(crate) fn assert_verdicts(build: fn(&Builder) -> Contract, expected: &[Verdict]) {
    let Some((solver, _folder)) = solver() else {
        return;
    };
    let suite = Suite(vec![Gadget::new("test", "test", build).into()]);
    let findings = suite.prove(&solver, &|_, _| {}).unwrap();
    assert_eq!(
        Vec::from_iter(findings.iter().map(|it| it.result)),
        expected
    );
    let is_recorded = evidence::recorded(&solver.cache, suite.0[0].digest()).is_some();
    assert_eq!(
        is_recorded,
        expected.iter().all(|it| *it == Verdict::Proved)
    );
}

#[test]
fn a_gadget_that_is_wrong_for_one_input_is_refuted() {
    fn doubling(b: &Builder, exception: u64) -> Contract {
        let x = b.private("x", Sort::BitVector(32), 1)[0];
        let wrong = b.ite(b.eq(x, b.bv(32, exception)), b.bv(32, 0), b.add(x, x));
        Contract::function(b, &[wrong], &[b.shl(x, 1)])
    }
    assert_verdicts(|b| doubling(b, 1 << 31), &[Verdict::Proved]);
    assert_verdicts(|b| doubling(b, 0x1234_5678), &[Verdict::Refuted]);
}

#[test]
fn a_claim_that_holds_only_without_wrap_around_is_refuted() {
    let successor_is_not_zero = |b: &Builder| {
        let x = b.private("x", Sort::Field, 1)[0];
        let successor = b.field_add(x, b.field(Scalar::from(1)));
        Contract::property(b, b.not(b.eq(successor, b.field(Scalar::from(0)))))
    };
    assert_verdicts(successor_is_not_zero, &[Verdict::Refuted]);
}

#[test]
fn a_circuit_that_accepts_nothing_is_neither_sound_nor_complete() {
    let contradiction = |b: &Builder| {
        let x = b.private("x", Sort::BYTE, 1)[0];
        b.assert("small", b.ult(x, b.byte(3)));
        b.assert("large", b.ult(b.byte(5), x));
        Contract::property(b, b.bool(true))
    };
    assert_verdicts(contradiction, &[Verdict::Vacuous, Verdict::Refuted]);
}

#[test]
fn a_rule_or_a_rewrite_with_no_obligation_is_refused() {
    let mut usage = Usage::default();
    usage.rules.insert(Rule::Split { bits: 8 });
    assert!(evidence(&usage).is_ok_and(|it| it[0].name == "rule/split(bits 8)"));
    let mut unknown_rule = usage.clone();
    let (added, subtracted, scaled) = (2, 0, false);
    unknown_rule.rules.insert(Rule::Sum {
        width: 8,
        added,
        subtracted,
        scaled,
        bits: 60,
    });
    assert!(matches!(
        evidence(&unknown_rule),
        Err(Error::NoObligation(_))
    ));
    usage.rewrites.insert("guess");
    assert!(matches!(evidence(&usage), Err(Error::UnknownRewrite(_))));
}

/// What a circuit uses whose only guard is this one, in this stage.
fn guarded(stage: &str, guard: &str) -> Usage {
    let (b, mut usage) = (Builder::new(), Usage::default());
    b.stage(stage, || b.assert(guard, b.private("x", Sort::Bool, 1)[0]));
    usage.add(&b.finish(), &Default::default());
    usage
}

fn guarded_on_bits(stage: &str, guard: &str) -> Usage {
    let (b, mut usage) = (Builder::for_target(Target::Bits), Usage::default());
    b.stage(stage, || b.assert(guard, b.private("x", Sort::Bool, 1)[0]));
    usage.add_on_bits(&b.finish());
    usage
}

const REVEALED: &str = "the revealed values are the fields";

#[test]
fn an_obligation_counts_only_for_the_target_whose_form_it_has() {
    for (stage, guard) in [("reveal", REVEALED), ("p256", "the points to add differ")] {
        let usage = guarded(stage, guard).merged(guarded_on_bits(stage, guard));
        assert!(matches!(
            evidence(&usage),
            Err(Error::UncoveredGuardOnBits { .. })
        ));
    }
    let (stage, guard) = ("server name", "the host is the server's name");
    let lists = |usage: &Usage| {
        let entries = evidence(usage).unwrap();
        [
            "server name/40 bytes",
            "bits/server name/40 bytes",
            "bits/rule/and",
        ]
        .map(|name| entries.iter().any(|it| it.name == name))
    };
    assert_eq!(lists(&guarded(stage, guard)), [true, false, false]);
    assert_eq!(lists(&guarded_on_bits(stage, guard)), [false, true, true]);
}

#[test]
fn code_that_counts_for_both_targets_builds_the_same_terms_for_both() {
    let shared = || {
        let library = catalogue::library(&Usage::default(), true).into_iter();
        library.filter(|it| it.holds_on(Target::Field) && it.holds_on(Target::Bits))
    };
    let digest = |it: &Gadget| evidence::digest_of(it.computation(), "");
    let pairs = shared().zip(shared().map(Gadget::on_bits));
    let differing = pairs.filter(|(on_field, on_bits)| digest(on_field) != digest(on_bits));
    assert_eq!(Vec::from_iter(differing.map(|it| it.0.name())), [""; 0]);
}

#[test]
fn each_rule_on_bits_is_sound_and_complete_and_needs_every_claim() {
    let Some((solver, _folder)) = solver() else {
        return;
    };
    let suite = Suite(bit_rules::gadgets().into_iter().map(Into::into).collect());
    for (findings, expected) in [
        (suite.prove(&solver, &|_, _| {}), Verdict::Proved),
        (suite.mutate(&solver, &|_, _| {}), Verdict::Refuted),
    ] {
        let findings = findings.unwrap();
        assert!(findings.len() >= suite.0.len());
        let others = Vec::from_iter(findings.iter().filter(|it| it.result != expected));
        assert!(others.is_empty(), "{others:#?}");
    }
}

#[test]
fn a_guard_that_is_new_or_whose_stage_is_renamed_is_refused() {
    let guard = REVEALED;
    assert!(evidence(&guarded("reveal", guard)).is_ok());
    let elsewhere = guarded("reveal", guard).merged(guarded("disclose", guard));
    for usage in [
        guarded("disclose", guard),
        guarded("reveal", "a new guard"),
        elsewhere,
    ] {
        assert!(matches!(
            evidence(&usage),
            Err(Error::UncoveredGuard { .. })
        ));
    }
}

#[test]
fn each_kind_of_gap_is_found() {
    let found = gaps(&[
        guarded("reveal", "a new guard"),
        guarded_on_bits("reveal", REVEALED),
    ]);
    let (text, guard) = (str::to_owned, || "a new guard".to_owned());
    for gap in [
        Gap::NoObligation {
            stage: text("reveal"),
            guard: guard(),
            on_bits: false,
        },
        Gap::NoMutant {
            guard: guard(),
            on_bits: false,
        },
        Gap::NoObligation {
            stage: text("reveal"),
            guard: text(REVEALED),
            on_bits: true,
        },
        Gap::NoMutant {
            guard: text(REVEALED),
            on_bits: true,
        },
        Gap::UnknownStage {
            obligation: text("chacha20/block"),
            stage: text("chacha20"),
        },
        Gap::UnknownGuard {
            stage: text("check"),
            guard: text("the check holds"),
        },
    ] {
        assert!(found.contains(&gap), "{gap:?}");
    }
}
