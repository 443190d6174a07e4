//! A middlebox with a known flaw, to show that the search can find one.

use zkmbc_r1cs::scalar;

use super::exchange::Exchange;
use super::middlebox::{Passed, tracker};
use super::piece::Piece;
use super::prover::Prover;
use crate::advisories::opening::read_loosely;

/// The tracker, except that it verifies an opening whose inner states have the wrong length.
pub fn any_length(exchange: &Exchange, pieces: &[Piece], prover: &mut Prover) -> Passed {
    let field = |name| {
        let mut fields = pieces.iter().flat_map(|it| &it.fields);
        Some(&fields.find(|it| it.name == name)?.bytes[..])
    };
    let mut public = exchange.opening.public.clone();
    let length = public.inner_states.to_bytes().len();
    let Some(states) = field("inner states").filter(|it| it.len() != length) else {
        return tracker(exchange, pieces, prover);
    };
    let commitment = field("commitment").unwrap().try_into().unwrap();
    public.commitment = scalar::from_bytes(commitment).unwrap();

    let (bundles, id) = (&exchange.bundles, public.circuit());
    let inputs = read_loosely(&public, states, bundles.prover.manifest().context());
    let interface = bundles.prover.circuit(id).unwrap().interface();
    if let Ok(public) = interface.pack(&inputs)
        && let Some(proof) = prover.prove(exchange, pieces, id, &public)
    {
        let verifier = bundles.verifier.verifier(id).unwrap();
        verifier.verify(&public, &proof).unwrap();
    }
    Passed::default()
}
