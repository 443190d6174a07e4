//! Plays an exchange to a middlebox, which builds each statement and verifies its proof.

use std::time::Instant;

use zkmbc_bundle::Facts;
use zkmbc_wire::{Action, CallerTask, Tracker};

use super::exchange::Exchange;
use super::piece::Piece;
use super::prover::Prover;

/// What a middlebox let out.
#[derive(Default)]
pub struct Passed {
    pub to_server: Vec<u8>,
    pub attested: Option<Facts>,
    pub refusal: Option<String>,
}

pub type Middlebox = fn(&Exchange, &[Piece], &mut Prover) -> Passed;

/// The product's own.
pub fn tracker(exchange: &Exchange, pieces: &[Piece], prover: &mut Prover) -> Passed {
    let (now, mut passed, mut sequence) = (Instant::now(), Passed::default(), 0);
    let mut tracker = Tracker::new(&exchange.rules, ([127, 0, 0, 1], 443).into()).unwrap();
    for (at, piece) in pieces.iter().enumerate() {
        piece.feed(&mut tracker, &exchange.key, &mut sequence, now);
        while let Some(action) = tracker.next_action() {
            match action {
                Action::Verify(job) => {
                    let mut has_witness = false;
                    let verified = job.run_with(|id, public| {
                        let proof = prover.prove(exchange, &pieces[..=at], id, public);
                        has_witness = proof.is_some();
                        proof.unwrap_or_default()
                    });
                    assert_eq!(verified.is_valid(), has_witness);
                    tracker.resume(verified, now);
                }
                Action::ToServer(bytes) => passed.to_server.extend(bytes),
                Action::Close(refusal) => passed.refusal = Some(refusal.to_string()),
                Action::ToClient(_) | Action::Serve(_) | Action::CloseServer => {}
            }
        }
        if let Some(CallerTask::Attest(facts)) = tracker.next_task() {
            passed.attested = Some(*facts);
        }
    }
    passed
}
