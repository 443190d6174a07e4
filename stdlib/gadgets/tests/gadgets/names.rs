//! Searches of a name's key, against the `regex` crate on its text.

use rand::Rng;
use rand::seq::SliceRandom;
use zkmbc_gadgets::globs::{self, Layout};
use zkmbc_gadgets::search;
use zkmbc_patterns::{Glob, Pattern, Start};
use zkmbc_r1cs::Inputs;

use crate::harness::{Compiled, private_bytes, rng};
use crate::search::{oracle, source};

const ROOM: usize = 24;
const PIECES: [&str; 7] = ["a", "a", "b", "ab", ".", ".", "aaaaaaa"];

fn text(rng: &mut impl Rng, pieces: usize) -> String {
    String::from_iter((0..pieces).map(|_| *PIECES.choose(rng).unwrap()))
}

/// Some fill the room, and some are the root.
fn name(rng: &mut impl Rng) -> String {
    let pieces = rng.gen_range(0..14);
    let text = text(rng, pieces);
    let mut name = Vec::from_iter(text.split('.').filter(|it| !it.is_empty())).join(".");
    name.truncate(ROOM - 1);
    name.trim_end_matches('.').to_owned()
}

fn inputs(name: &str) -> Inputs {
    let dot = (!name.is_empty()).then_some(b'.');
    let mut key = Vec::from_iter(name.bytes().rev().chain(dot));
    key.resize(ROOM, 0);
    Inputs::default().with_bytes("key", &key)
}

#[test]
fn a_pattern_matches_a_key_where_it_matches_the_name() {
    let (mut rng, mut verdicts) = (rng(), [0; 2]);
    let fixed = [r"\.a", "^$", r"^[^a]", r"\x00", r"(^|\.)ab$"].map(String::from);
    let sources = Vec::from_iter((0..100).map(|_| source(&mut rng, 2)).chain(fixed));
    for (index, source) in sources.iter().enumerate() {
        // The mark makes it a machine.
        let mark = if index % 5 == 0 { "(*raw)" } else { "" };
        let (pattern, oracle) = (
            Pattern::new(&format!("{mark}{source}")).unwrap(),
            oracle(source),
        );
        let circuit = Compiled::function(|b| {
            vec![search::in_name(b, &pattern, &private_bytes(b, "key", ROOM))]
        });
        for name in (0..12).map(|_| name(&mut rng)) {
            let expected = oracle.is_match(name.as_bytes());
            circuit.gives(inputs(&name), [u64::from(expected)]);
            verdicts[usize::from(expected)] += 1;
        }
    }
    assert!(verdicts.iter().all(|&it| it > 200), "{verdicts:?}");
}

#[test]
fn globs_match_as_their_expressions_do_under_every_layout() {
    let (mut rng, mut verdicts) = (rng(), [0; 2]);
    for levels in 0..16 {
        let mut random = || {
            let starts = [
                (Start::Label, r"(^|\.)"),
                (Start::Label, r"(^|\.)"),
                (Start::Name, "^"),
                (Start::Anywhere, ""),
            ];
            let ((start, before), ends) = (*starts.choose(&mut rng).unwrap(), rng.gen_bool(0.5));
            let counts = Vec::from_iter((0..rng.gen_range(1..4)).map(|_| rng.gen_range(1..4)));
            let text = Vec::from_iter(counts.into_iter().map(|it| text(&mut rng, it))).join("*");
            let middle = text.replace('.', r"\.").replace('*', ".*");
            let source = format!("{before}{middle}{}", if ends { "$" } else { "" });
            (Glob::new(start, &text, ends).unwrap(), oracle(&source))
        };
        let all = Vec::from_iter((0..30).map(|_| random()));
        let layout = Layout {
            levels: levels << 1,
            width: 16,
        };
        let circuit = Compiled::function(|b| {
            let globs = Vec::from_iter(all.iter().map(|it| &it.0));
            globs::matches_under(b, layout, &globs, &private_bytes(b, "key", ROOM))
        });
        for name in (0..30).map(|_| name(&mut rng)) {
            let expected = Vec::from_iter(all.iter().map(|it| it.1.is_match(name.as_bytes())));
            for ((glob, _), &is_match) in all.iter().zip(&expected) {
                assert_eq!(glob.is_match(name.as_bytes()), is_match, "{glob:?} {name}");
                verdicts[usize::from(is_match)] += 1;
            }
            circuit.gives(inputs(&name), expected.into_iter().map(u64::from));
        }
    }
    assert!(verdicts.iter().all(|&it| it > 500), "{verdicts:?}");
}
