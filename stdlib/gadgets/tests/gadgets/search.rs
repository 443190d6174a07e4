use rand::Rng;
use rand::seq::SliceRandom;
use zkmbc_gadgets::{RecordTerms, search};
use zkmbc_patterns::{Detector, Error, Pattern};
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

pub fn source(rng: &mut impl Rng, depth: usize) -> String {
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

pub fn oracle(source: &str) -> regex::bytes::Regex {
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
        report: Default::default(),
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
        Pattern::new("a(?b)"),
        Err(Error::Syntax { offset: 3, .. })
    ));
    // A deterministic automaton for it has a billion states.
    assert_eq!(Pattern::new("[ab]*a[ab]{30}").unwrap().states().len(), 32);
}

#[test]
fn a_machine_gives_the_native_verdicts_and_memory_however_a_text_is_cut() {
    let sources = [r"(?<!\d)a b(?!c)", r"4\d{11}$", r"\bab\b", "c b"];
    let mut patterns = Vec::from_iter(sources[..2].iter().map(|it| Pattern::decoding(it).unwrap()));
    patterns.extend(sources[2..].iter().map(|it| Pattern::new(it).unwrap()));
    patterns.extend(Detector::ALL.map(|it| Pattern::of_detector(it).unwrap()));
    let filler = (0..200).map(|it| format!("|key{it:03}"));
    patterns.push(Pattern::decoding(&format!("ab411{}", String::from_iter(filler))).unwrap());
    let pieces =
        "a+b,key0%317,a%20b,c b, ab ,\\n,%,x,4111111111111111,411111111111,NO9386011117947, , , ";
    let (pieces, mut rng) = (Vec::from_iter(pieces.split(',')), rng());
    for pattern in patterns {
        let (watcher, start) = watching(&[pattern.source().to_owned()]);
        let finder = Compiled::function(|b| {
            let record = RecordTerms::from_inputs(b, ROOM, Coverage::EveryRecord);
            let memory = b.private("before", zkmbc_ir::Sort::Bool, search::memory_len(&pattern));
            vec![search::resume(b, &pattern, &memory, &record.bytes, record.length).found]
        });
        let mut verdicts = [0; 2];
        for _ in 0..100 {
            let text = String::from_iter((0..3).map(|_| *pieces.choose(&mut rng).unwrap()));
            let (mut memory, mut progress) = (start.clone(), pattern.start());
            for record in text.as_bytes().chunks(rng.gen_range(3..=ROOM)) {
                let inputs = witness(&mut memory, record);
                let before = inputs.get(input::MEMORY).unwrap().to_vec();
                progress = pattern.read(progress, record);
                let matches = pattern.matches_at_end(&progress);
                watcher.gives(inputs, [u64::from(matches)]);
                finder.gives(
                    RecordTerms::inputs(record, ROOM).with("before", before),
                    [u64::from(pattern.is_found(&progress))],
                );
                verdicts[usize::from(matches)] += 1;
            }
        }
        assert!(verdicts.iter().all(|&it| it > 0), "{pattern}");
    }
}

/// Of one more byte, with the memory kept in a cell.
fn bits_for_a_byte(pattern: &Pattern) -> usize {
    let [short, long] = [16, 32].map(|room| {
        let b = zkmbc_ir::Builder::for_target(zkmbc_ir::Target::Bits);
        let text = crate::harness::private_bytes(&b, "text", room);
        let length = crate::harness::private_word(&b, "length", 8);
        let matches = search::watch(&b, std::slice::from_ref(pattern), &text, length);
        b.assert("nothing matches", b.not(matches[0]));
        zkmbc_lower::lower_to_bits(&b.finish())
            .unwrap()
            .witness_bits()
    });
    (long - short) / 16 - 8
}

#[test]
fn rules_that_share_a_machine_cost_less_than_apart() {
    let rules = [
        Pattern::decoding("AKIA[0-9A-Z]{16}"),
        Pattern::decoding("-----BEGIN [A-Z ]*PRIVATE KEY-----"),
        Pattern::of_detector(Detector::CardNumber),
    ]
    .map(Result::unwrap);
    let together = bits_for_a_byte(&Pattern::any_of(&rules).unwrap());
    let iban = bits_for_a_byte(&Pattern::of_detector(Detector::Iban).unwrap());
    assert_eq!(
        (rules.each_ref().map(bits_for_a_byte), together, iban),
        ([111, 130, 205], 290, 409)
    );
}

#[test]
fn a_long_list_of_keywords_costs_far_less_than_its_length() {
    let mut rng = rng();
    let costs = [10, 100, 1000].map(|count| {
        let keyword = |_| {
            let length = rng.gen_range(6..=12);
            String::from_iter((0..length).map(|_| rng.gen_range('a'..='z')))
        };
        let source = zkmbc_patterns::keywords_expression(&Vec::from_iter((0..count).map(keyword)));
        bits_for_a_byte(&Pattern::decoding(&source).unwrap())
    });
    assert_eq!(costs, [215, 1046, 1462]);
}
