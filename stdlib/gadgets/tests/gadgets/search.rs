use rand::Rng;
use rand::seq::SliceRandom;
use zkmbc_gadgets::{RecordTerms, search};
use zkmbc_patterns::{Error, Pattern};
use zkmbc_r1cs::{Inputs, Scalar};
use zkmbc_statement::{Channel, Coverage, Memory, SideWitness, input};

use crate::harness::{Compiled, changed, rng};

const ROOM: usize = 10;
const ATOMS: [&str; 22] = [
    "a",
    "b",
    "ab",
    "A",
    "1",
    ".",
    "(?s:.)",
    r"\d",
    r"\W",
    r"\s",
    "[a-c]",
    "[^a]",
    r"\x00",
    "é",
    "(?u:[à-é])",
    "^",
    "$",
    "(?m:^)",
    "(?m:$)",
    r"\b",
    r"\B",
    r"\<",
];
const PIECES: [&str; 10] = ["a", "a", "b", "ab", "A", "1", " ", "\n", "\0", "é"];

fn source(rng: &mut impl Rng, depth: usize) -> String {
    let kind = if depth == 0 { 0 } else { rng.gen_range(0..8) };
    let suffix = ["*", "+", "?", "{2}", "{1,3}", "{2,}", "{0,2}", "+?"]
        .choose(rng)
        .unwrap();
    match kind {
        0 => ATOMS.choose(rng).unwrap().to_string(),
        1..=3 => source(rng, depth - 1) + &source(rng, depth - 1),
        4 => format!("({}|{})", source(rng, depth - 1), source(rng, depth - 1)),
        5 => format!("(?i:{})", source(rng, depth - 1)),
        _ => format!("({}){suffix}", source(rng, depth - 1)),
    }
}

fn text(rng: &mut impl Rng) -> Vec<u8> {
    let mut text = Vec::from_iter((0..ROOM).flat_map(|_| PIECES.choose(rng).unwrap().bytes()));
    text.truncate(rng.gen_range(0..=ROOM));
    text
}

fn oracle(source: &str) -> regex::bytes::Regex {
    regex::bytes::RegexBuilder::new(source)
        .unicode(false)
        .build()
        .unwrap()
}

#[test]
fn the_constraints_agree_with_the_regex_crate() {
    let (mut rng, mut verdicts) = (rng(), [0; 2]);
    for _ in 0..400 {
        let source = source(&mut rng, 3);
        let (pattern, oracle) = (Pattern::new(&source).unwrap(), oracle(&source));
        let circuit = Compiled::function(|b| {
            let record = RecordTerms::from_inputs(b, ROOM, Coverage::EveryRecord);
            vec![search::matches(b, &pattern, &record.bytes, record.length)]
        });
        for text in (0..25).map(|_| text(&mut rng)) {
            let expected = oracle.is_match(&text);
            assert_eq!(pattern.is_match(&text), expected, "{source} in {text:?}");
            circuit.gives(RecordTerms::inputs(&text, ROOM), [u64::from(expected)]);
            verdicts[usize::from(expected)] += 1;
        }
    }
    assert!(verdicts.iter().all(|&it| it > 2000), "{verdicts:?}");
}

fn watching(sources: &[String]) -> (Compiled, Memory) {
    let patterns = Vec::from_iter(sources.iter().map(|it| Pattern::new(it).unwrap()));
    let circuit = Compiled::function(|b| {
        let record = RecordTerms::from_inputs(b, ROOM, Coverage::EveryRecord);
        search::watch(b, &patterns, &record.bytes, record.length)
    });
    let channel = Channel {
        watched: sources.to_vec(),
        ..Channel::new(Vec::new(), ROOM, Coverage::EveryRecord)
    };
    (circuit, Memory::new(&channel).unwrap().unwrap())
}

fn witness(memory: &mut Memory, record: &[u8]) -> Inputs {
    SideWitness {
        memory: Some(memory.advance(record)),
        lookup: None,
    }
    .added_to(RecordTerms::inputs(record, ROOM))
    .unwrap()
}

#[test]
fn a_watched_pattern_sees_the_stream_however_it_is_cut() {
    let mut rng = rng();
    for round in 0..60 {
        // The first has more states than one element holds.
        let sources = [
            if round == 0 {
                "(?s).{250}|1".to_owned()
            } else {
                source(&mut rng, 2)
            },
            source(&mut rng, 3),
        ];
        let ((circuit, start), oracles) =
            (watching(&sources), sources.each_ref().map(|it| oracle(it)));
        for _ in 0..4 {
            let (mut memory, mut stream) = (start.clone(), Vec::new());
            for record in (0..4).map(|_| text(&mut rng)) {
                stream.extend(&record);
                circuit.gives(
                    witness(&mut memory, &record),
                    oracles.iter().map(|it| u64::from(it.is_match(&stream))),
                );
            }
        }
    }
}

#[test]
fn a_prover_can_neither_forget_nor_leave_out_the_start_of_a_match() {
    let (circuit, start) = watching(&["secret".to_owned()]);
    let [mut honest, mut forgetful] = [start.clone(), start];
    let (first, innocent) = (
        witness(&mut honest, b"a sec"),
        witness(&mut forgetful, b"a bit"),
    );
    let commitment =
        |inputs: &Inputs, index: usize| inputs.get(input::MEMORY_COMMITMENTS).unwrap()[index];
    let second = witness(&mut forgetful, b"ret").with("expected", [0]);
    let forgotten = second.clone().with(
        input::MEMORY_COMMITMENTS,
        [commitment(&first, 1), commitment(&second, 1)],
    );
    circuit.is_stopped_by("the memory is the committed one", [forgotten]);

    let left_out = first.clone().with(
        input::MEMORY_COMMITMENTS,
        [Scalar::from(0).into(), commitment(&innocent, 1)],
    );
    let blindings = innocent.get(input::MEMORY_BLINDINGS).unwrap().to_vec();
    circuit.is_stopped_by(
        "the next commitment holds the new memory",
        [left_out
            .with(input::MEMORY_BLINDINGS, blindings)
            .with("expected", [0])],
    );
    // Before the first record there is nothing to remember.
    circuit.accepts(changed(&first, input::MEMORY, 0).with("expected", [0]));
}

#[test]
fn a_pattern_that_would_blow_up_is_refused_before_it_is_built() {
    assert_eq!(
        Pattern::new("(a{1000}){1000}"),
        Err(Error::TooManyStates(1_000_000))
    );
    assert_eq!(
        Pattern::new("a{4000000000,}"),
        Err(Error::TooManyStates(4_000_000_000))
    );
    assert_eq!(Pattern::new("(a?b?){1000}"), Err(Error::TooManyEdges));
    assert!(matches!(
        Pattern::new(r"(?u)\b"),
        Err(Error::Unsupported(_))
    ));
    assert!(matches!(
        Pattern::new("a(?=b)"),
        Err(Error::Syntax { offset: 1, .. })
    ));
    // A deterministic automaton for it has a billion states.
    assert_eq!(Pattern::new("[ab]*a[ab]{30}").unwrap().states().len(), 32);
}
