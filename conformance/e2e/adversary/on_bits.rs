//! The same changes, against proofs on bits.
//!
//! A proof spends its correlations as it comes, so it cannot wait for its statement. The adversary
//! plays an exchange again until each proof was made for the statement that the tracker built.

use std::time::Instant;

use rand::SeedableRng;
use rand::rngs::StdRng;
use zkmbc_bundle::Cells;
use zkmbc_prover::Witness;
use zkmbc_statement::{SideWitness, Statement};
use zkmbc_vole::{Prover, ROUND};
use zkmbc_wire::{Action, CallerTask, Frame, Tracker};

use super::changes::{Change, sweep};
use super::exchange::Exchange;
use super::piece::Piece;
use super::{seed, setting};
use crate::cheating::cheater::query;
use crate::harness::{ALLOWED, ON_BITS, bundles, turn};

#[derive(Default)]
struct Outcome {
    to_server: Vec<u8>,
    /// Those that the tracker built, in order.
    statements: Vec<Statement>,
    /// The plaintext of each record whose proof verified.
    proved: Vec<u8>,
    refusal: Option<String>,
}

/// Enough for an opening and a dozen records.
fn associate(tracker: &mut Tracker, now: Instant) -> Prover {
    let (mut prover, name, earlier) = (Prover::new(), [0; 16], None);
    tracker.client_bytes(&Frame::Associate { name, earlier }.encode(0), now);
    let mut next = prover.request(3 * ROUND / 2);
    while let Some(message) = next {
        tracker.client_bytes(&Frame::Correlation(message).encode(0), now);
        let Some(CallerTask::Correlate(work)) = tracker.next_task() else {
            panic!("the tracker makes no correlations");
        };
        let reply = work.answer();
        let Ok(Frame::Correlation(message)) = &reply else {
            panic!("{reply:?}");
        };
        next = prover
            .receive(message)
            .unwrap()
            .or_else(|| prover.request(3 * ROUND / 2));
        tracker.reply(reply, now);
    }
    prover
}

/// Each proof is made for the statement in its place in `expected`, true or not.
fn play(exchange: &Exchange, pieces: &[Piece], expected: &[Statement]) -> Outcome {
    let (now, bundle, mut outcome) = (Instant::now(), &exchange.bundles.prover, Outcome::default());
    let mut tracker = Tracker::new(&exchange.rules, ([127, 0, 0, 1], 443).into()).unwrap();
    let (mut prover, mut cells, mut expected, mut sequence) =
        (None, Cells::default(), expected.iter(), 0);
    for (at, mut piece) in pieces.iter().cloned().enumerate() {
        if at == exchange.focus.start {
            prover = Some(associate(&mut tracker, now));
        }
        if let Some(field) = piece.fields.last_mut().filter(|it| it.name == "proof")
            && let Some(statement) = expected.next()
        {
            let witness = match statement.clone() {
                Statement::Opening(it) => Witness::Opening(it, exchange.opening.secret.clone()),
                Statement::Record(it) => {
                    Witness::Record(it, exchange.key.clone(), SideWitness::default())
                }
                other => panic!("the tracker asks for {other} on bits"),
            };
            let lease = (prover.as_mut().unwrap()).lease(bundle.witness_bits(&witness).unwrap());
            if let Ok((proof, kept, _)) =
                bundle.dangerously_prove_on_bits(&witness, lease.unwrap(), &cells)
            {
                field.bytes = proof;
                cells = match witness.side() {
                    Some(_) => kept,
                    None => Cells::first(&kept, bundle.manifest()),
                };
            }
        }
        piece.feed(&mut tracker, &exchange.key, &mut sequence, now);
        while let Some(action) = tracker.next_action() {
            match action {
                Action::Verify(job) => {
                    let (statement, verified) = (job.statement().clone(), job.run());
                    if let (Statement::Record(record), true) = (&statement, verified.is_valid()) {
                        outcome.proved.extend(&*record.content(&exchange.key));
                    }
                    outcome.statements.push(statement);
                    tracker.resume(verified, now);
                }
                Action::ToServer(bytes) => outcome.to_server.extend(bytes),
                Action::Close(it) => outcome.refusal = Some(it.to_string()),
                Action::ToClient(_) | Action::Serve(_) | Action::CloseServer => {}
            }
        }
    }
    outcome
}

/// Gives what the server has read, which must be what was proved, and not denied.
fn adapt(exchange: &Exchange, change: &Change, mut expected: Vec<Statement>) -> (Outcome, Vec<u8>) {
    loop {
        let (outcome, Exchange { server, denied, .. }) =
            (play(exchange, &change.pieces, &expected), exchange);
        let read = (server.read(&outcome.to_server))
            .unwrap_or_else(|it| panic!("{}: {it:?}", change.what));
        assert!(outcome.proved.starts_with(&read), "{}", change.what);
        assert!(
            !read.windows(denied.len()).any(|it| it == denied),
            "{}",
            change.what
        );
        if expected.starts_with(&outcome.statements) {
            return (outcome, read);
        }
        expected.splice(
            ..outcome.statements.len().min(expected.len()),
            outcome.statements,
        );
    }
}

fn assert_sound(sample: usize, exchange: impl FnOnce() -> Exchange) {
    let (_turn, mut exchange) = (turn(), exchange());
    exchange.focus.end = exchange.pieces.len();
    let (what, pieces) = ("no change".to_owned(), exchange.pieces.clone());
    let (honest, read) = adapt(&exchange, &Change { what, pieces }, Vec::new());
    assert_eq!((honest.refusal, read), (None, exchange.requests.concat()));

    let changes = sweep(&exchange, &mut StdRng::seed_from_u64(seed()));
    let rounds = setting("ZKMBC_FUZZ_ROUNDS")
        .map_or(sample, |it| it as usize)
        .min(changes.len());
    let is_refused = |it: &&Change| {
        adapt(&exchange, it, honest.statements.clone())
            .0
            .refusal
            .is_some()
    };
    let refused = changes[..rounds].iter().filter(is_refused).count();
    println!(
        "seed {}: {refused} of {rounds} refused, {} to a sweep",
        seed(),
        changes.len()
    );
}

#[test]
fn no_change_to_an_opening_or_a_record_on_bits_gives_it_two_meanings() {
    assert_sound(40, || {
        let opened = Exchange::opened(&bundles::small_dot(ON_BITS));
        opened
            .proved(&query(ALLOWED))
            .proved(&query("a.example.org"))
    });
}

#[test]
fn no_change_to_records_on_bits_lets_a_keyword_through() {
    assert_sound(20, || {
        let mut it = Exchange::opened(&bundles::content(ON_BITS));
        it.denied = b"CONFIDENTIAL".into();
        (["CONFI", "RMED RESI", "DENTIAL"].iter()).fold(it, |it, text| it.proved(text.as_bytes()))
    });
}
