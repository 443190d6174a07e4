//! Cheating under content rules and private lists.

use zkmbc_client::Error;
use zkmbc_sets::CanonicalName;
use zkmbc_statement::private::{Blinded, Evaluation, ListKey, Lookup};
use zkmbc_statement::{Memory, RecordPublic, SideWitness};
use zkmbc_wire::{Frame, Reason};

use super::FALSE_RECORD;
use super::cheater::{Cheater, EVALUATIONS, Stage, force, query};
use crate::harness::recorder::Recorder;
use crate::harness::{ALLOWED, BLOCKED, bundles};

/// What is shown, a proof whether or not it holds, and the record. Also whether it holds.
fn attempt(
    stage: &Stage,
    cheater: &Cheater,
    sequence: u64,
    content: &[u8],
    side: &SideWitness,
) -> ([Vec<u8>; 3], bool) {
    let (bundle, key) = (&stage.bundles.prover, cheater.key());
    let (manifest, public) = (
        bundle.manifest(),
        RecordPublic::sealing(key, sequence, content).unwrap(),
    );
    let id = manifest.record_circuit(key.cipher(), content.len());
    let inputs = public.witness(
        &manifest.channel.with_max_record(id.max_record.unwrap()),
        manifest.context(),
        &manifest.roots(),
        key,
    );
    let (proof, holds) = force(bundle, id, &side.added_to(inputs.unwrap()).unwrap());
    let shown = Frame::shown(0, side.shown()).unwrap().encode(0);
    (
        [
            shown,
            Frame::Record(stage.wrap(proof)).encode(0),
            key.seal(sequence, content).unwrap(),
        ],
        holds,
    )
}

/// The control: a connection on which record 0 has just been echoed.
fn after_first<'a>(
    stage: &'a Stage,
    content: &[u8],
    side: impl FnOnce(&mut Cheater) -> SideWitness,
) -> Cheater<'a> {
    let mut cheater = stage.after_finished();
    cheater.open();
    let side = side(&mut cheater);
    let (bytes, _) = attempt(stage, &cheater, 0, content, &side);
    cheater.delivers(&bytes.concat(), &bytes[2], content);
    cheater
}

fn a_match_that_straddles_two_records(backend: &str, cheats: &[(bool, usize)]) {
    let stage = Stage::with(|| bundles::content(backend), Recorder::start());
    let fresh = || {
        Memory::new(&stage.bundles.prover.manifest().channel)
            .unwrap()
            .unwrap()
    };
    let reading = |memory: &mut Memory, content: &[u8]| SideWitness {
        report: Default::default(),
        memory: Some(memory.advance(content)),
        lookup: None,
    };
    for &(forgets, first_frame) in cheats {
        let mut memory = fresh();
        let cheater = after_first(&stage, b"this is CONFI", |_| {
            reading(&mut memory, b"this is CONFI")
        });
        let mut memory = if forgets { fresh() } else { memory };
        let (bytes, holds) = attempt(
            &stage,
            &cheater,
            1,
            b"DENTIAL",
            &reading(&mut memory, b"DENTIAL"),
        );
        assert_eq!(holds, forgets);
        cheater.expect_refusal(&bytes[first_frame..].concat(), FALSE_RECORD);
    }
}

/// It forces a proof, or proves the record as if it were the first, or does so and shows no memory.
#[test]
fn a_keyword_cannot_leave_in_two_halves() {
    a_match_that_straddles_two_records("spartan", &[(false, 0), (true, 0), (true, 1)]);
    a_match_that_straddles_two_records("groth16", &[(true, 0)]);
}

fn blinded(name: &str) -> Blinded {
    Blinded::new(&CanonicalName::parse(name).unwrap().key())
}

pub fn looked_up(stage: &Stage, cheater: &mut Cheater, name: &str) -> SideWitness {
    let question = blinded(name);
    let Ok(Frame::Evaluated(evaluation)) = cheater.ask(Frame::Evaluate {
        slot: 0,
        points: question.points(),
    }) else {
        panic!("no evaluation");
    };
    let key = stage.bundles.prover.manifest().list_key.unwrap();
    SideWitness {
        report: Default::default(),
        memory: None,
        lookup: Some(question.finish(evaluation, &key.0).unwrap()),
    }
}

type Cheat = fn(&Stage, &mut Cheater) -> SideWitness;

pub fn lookup_under_its_own_key(name: &str) -> Lookup {
    let (key, question) = (ListKey::generate(), blinded(name));
    let evaluation = key.evaluate(&question.points()).unwrap();
    question.finish(evaluation, &key.public()).unwrap()
}

/// Under any other key no name is listed, so the witness holds.
pub fn under_its_own_key(_: &Stage, _: &mut Cheater) -> SideWitness {
    SideWitness {
        report: Default::default(),
        memory: None,
        lookup: Some(lookup_under_its_own_key(BLOCKED)),
    }
}

#[test]
fn a_listed_name_passes_under_no_evaluation() {
    let cheats: [(Cheat, bool); 4] = [
        (under_its_own_key, true),
        (|stage, cheater| looked_up(stage, cheater, BLOCKED), false),
        (|stage, cheater| looked_up(stage, cheater, ALLOWED), false),
        // Its parent's suffixes leave the listed one out.
        (|stage, cheater| looked_up(stage, cheater, "example"), false),
    ];
    for (backend, cheats) in [("spartan", &cheats[..]), ("groth16", &cheats[..1])] {
        let stage = Stage::with(|| bundles::private(backend), Recorder::start());
        for (cheat, satisfies) in cheats {
            let mut cheater =
                after_first(&stage, &query(ALLOWED), |it| looked_up(&stage, it, ALLOWED));
            let side = cheat(&stage, &mut cheater);
            let (bytes, holds) = attempt(&stage, &cheater, 1, &query(BLOCKED), &side);
            assert_eq!(holds, *satisfies);
            cheater.expect_refusal(&bytes.concat(), FALSE_RECORD);
        }
    }
}

#[test]
fn guesses_at_a_private_list_need_an_opening_and_run_out() {
    let stage = Stage::with(|| bundles::private("spartan"), Recorder::start());
    let guess = || Frame::Evaluate {
        slot: 0,
        points: blinded(ALLOWED).points(),
    };
    stage
        .after_finished()
        .expect_refusal(&guess().encode(0), "must follow the opening");

    let mut cheater = stage.after_finished();
    cheater.open();
    cheater.expect_refusal(
        &Frame::Evaluate {
            slot: 0,
            points: vec![0; Evaluation::QUESTION_LEN],
        }
        .encode(0),
        "not on the curve",
    );

    // The quota is the client's, and that one has counted.
    let mut cheater = stage.after_finished();
    cheater.open();
    assert!((1..EVALUATIONS).all(|_| cheater.ask(guess()).is_ok()));
    assert!(
        matches!(cheater.ask(guess()), Err(Error::Refused(it)) if it.reason() == Reason::Limit)
    );
}
