//! An adversary that adapts. It changes one thing in an honest exchange, lets the real tracker build
//! the statements, and looks for their witnesses. Whatever passes, with real proofs, must leave the
//! middlebox and the server with the same key and plaintext.
//!
//! `ZKMBC_FUZZ_SEED` chooses the changes, and `ZKMBC_FUZZ_ROUNDS` their number for each exchange.
//! The handshakes are fresh in every run.

mod changes;
mod exchange;
mod guesses;
mod loose;
mod middlebox;
mod on_bits;
pub mod piece;
mod prover;
mod recording;
mod repair;
mod search;
mod server;
pub mod values;

use std::time::Instant;

use zkmbc_sets::CanonicalName;
use zkmbc_statement::SideWitness;
use zkmbc_statement::private::Blinded;

use self::exchange::Exchange;
use self::piece::{Field, Piece, Shape};
use self::recording::REQUEST;
use self::search::Search;
use self::server::Flaw;
use crate::cheating::cheater::query;
use crate::harness::{ALLOWED, bundles, turn};

const SHOWN: u8 = 14;

fn setting(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.parse().expect(name))
}

fn seed() -> u64 {
    setting("ZKMBC_FUZZ_SEED").unwrap_or(1)
}

/// With no `sample`, it makes every kind of change at every place.
fn assert_sound(sample: Option<usize>, exchange: impl FnOnce() -> Exchange) {
    let _turn = turn();
    let (mut search, seed) = (Search::new(exchange(), middlebox::tracker), seed());
    let asked = setting("ZKMBC_FUZZ_ROUNDS").map(|it| it as usize);
    let whole = search.whole_sweep(seed);
    let rounds = asked.or(sample).unwrap_or(whole);
    let start = Instant::now();
    match search.run(seed, rounds) {
        Ok(tally) => println!(
            "seed {seed}, {rounds} rounds in {:.1?}, {whole} to a sweep: {tally:?}",
            start.elapsed()
        ),
        Err(finding) => panic!("seed {seed}, {finding}"),
    }
}

#[test]
fn the_search_finds_a_second_key_where_a_length_is_read_loosely() {
    let _turn = turn();
    let mut search = Search::new(
        Exchange::opened(&bundles::small_dot("spartan")),
        loose::any_length,
    );
    let finding = search.run(seed(), search.whole_sweep(seed())).unwrap_err();
    println!("seed {}, {finding}", seed());
    assert_eq!(finding.flaw, Flaw::Key, "{finding}");
}

#[test]
fn no_change_to_the_shortcut_opening_binds_another_key() {
    assert_sound(None, || {
        Exchange::opened(&bundles::small_dot("spartan")).proved(&query(ALLOWED))
    });
}

#[test]
#[ignore = "its proof is large, and only the lengths differ from the shortcut opening's"]
fn no_change_to_an_opening_under_sha384_binds_another_key() {
    assert_sound(None, || Exchange::opened(&bundles::early()));
}

#[test]
fn no_change_to_the_duplex_opening_binds_another_key() {
    assert_sound(None, || Exchange::opened(&bundles::attest("spartan")));
}

#[test]
fn no_change_to_the_baseline_opening_binds_another_key() {
    assert_sound(None, || {
        Exchange::opened(&bundles::dot_with("opening baseline max_flight 640"))
    });
}

#[test]
fn no_change_to_an_early_flight_gives_it_two_meanings() {
    assert_sound(Some(40), || {
        Exchange::early(&bundles::early(), &query(ALLOWED))
    });
}

#[test]
fn no_change_to_records_and_pads_gives_them_two_meanings() {
    assert_sound(Some(12), || {
        let mut it = Exchange::opened(&bundles::small_dot("spartan")).proved(&query(ALLOWED));
        for sequence in [1u64, 2] {
            let number = Field::new("sequence", Shape::Number, sequence.to_be_bytes());
            let fields = vec![number, it.blank()];
            it = it.proof("Pad", 5, fields);
        }
        for name in ["a.example.org", "b.example.org"] {
            it = it
                .proof("Online", 6, Vec::new())
                .content(&query(name), true);
        }
        it.after_the_opening()
    });
}

#[test]
fn no_change_to_requests_that_span_records_gives_them_two_meanings() {
    assert_sound(Some(6), || {
        let mut it = Exchange::opened(&bundles::dot_with("max_request 300"));
        it.requests = vec![query(ALLOWED), query("a.example.org")];
        let stream = it.requests.concat();
        let (first, second) = stream.split_at(stream.len() - 10);
        for (content, is_last) in [(first, false), (second, true)] {
            let after = vec![it.blank()];
            it = it.proof("Append", 12, after).content(content, false);
            let left = if is_last {
                Field::commitment(0.into())
            } else {
                it.blank()
            };
            it = it.proof("Request", 13, vec![left]);
        }
        it.after_the_opening()
    });
}

/// One optional part of a Shown frame.
fn optional(value: Option<Field>) -> impl Iterator<Item = Field> {
    let flag = Field::new("presence", Shape::Number, [value.is_some().into()]);
    [flag].into_iter().chain(value)
}

fn shown(memory: Option<Field>, evaluation: Option<Field>) -> Piece {
    let slot = [Field::new("slot", Shape::Envelope, [0])].into_iter();
    Piece::frame(
        "Shown",
        SHOWN,
        slot.chain(optional(memory)).chain(optional(evaluation)),
    )
}

#[test]
fn no_change_to_a_shown_memory_lets_a_keyword_through() {
    assert_sound(Some(8), || {
        let mut it = Exchange::opened(&bundles::content("spartan"));
        it.denied = b"CONFIDENTIAL".into();
        // Without the second record, or with the third one first, the keyword is whole.
        for content in ["CONFI", "RMED RESI", "DENTIAL"] {
            it.pieces.push(shown(Some(it.blank()), None));
            it = it.proved(content.as_bytes());
        }
        it.after_the_opening()
    });
}

#[test]
fn no_change_to_a_shown_evaluation_lets_a_listed_name_through() {
    assert_sound(Some(8), || {
        let mut it = Exchange::opened(&bundles::private("spartan"));
        let key = it.bundles.verifier.list_key().unwrap();
        let question = Blinded::new(&CanonicalName::parse(ALLOWED).unwrap().key());
        let evaluation = key.evaluate(&question.points()).unwrap();
        let field = Field::new("evaluation", Shape::Fixed, evaluation.as_bytes());
        let side = SideWitness {
            report: Default::default(),
            memory: None,
            lookup: Some(question.finish(evaluation, &key.public()).unwrap()),
        };
        it.secrets = side.added_to(it.secrets).unwrap();
        it.pieces.push(shown(None, Some(field)));
        it.proved(&query(ALLOWED)).after_the_opening()
    });
}

#[test]
fn no_change_to_a_response_gets_a_false_attestation() {
    assert_sound(Some(8), || {
        let opened = Exchange::opened(&bundles::attest("spartan"));
        opened.proved(REQUEST).attested().after_the_opening()
    });
}
