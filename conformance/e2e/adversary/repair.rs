//! Makes the client's commitments fit a changed statement.
//!
//! Where a constraint fails on a commitment, the constraint itself says which value it wants. So the
//! search needs no model of what is committed to, and follows the circuit wherever a change leads it.

use zkmbc_bundle::ProverBundle;
use zkmbc_r1cs::{Assignment, Circuit, Entry, Inputs, R1cs, Scalar, scalar};

use super::piece::{Piece, Shape};
use super::values::named;

/// A new value for one field of one piece.
pub struct Repair {
    place: (usize, usize),
    value: Scalar,
}

impl Repair {
    pub fn apply(&self, pieces: &mut [Piece]) {
        let field = &mut pieces[self.place.0].fields[self.place.1];
        (field.bytes, field.is_settled) = (scalar::to_bytes(&self.value).into(), true);
    }
}

/// An assignment that satisfies the circuit, once `sent` has had these repairs.
pub fn solve(
    bundle: &ProverBundle,
    circuit: &Circuit,
    mut inputs: Inputs,
    sent: &[Piece],
) -> Option<(Assignment, Vec<Repair>)> {
    let (mut sent, mut repairs) = (sent.to_vec(), Vec::new());
    loop {
        let mut assignment = circuit.solve(&inputs, bundle.forest().unwrap()).unwrap();
        let Err(failure) = circuit.check(&assignment) else {
            return Some((assignment, repairs));
        };
        let repair = (0..assignment.public.len()).find_map(|index| {
            let place = chosen_at(&sent, &assignment.public[index])?;
            let value = fit(circuit.r1cs(), failure.constraint, &mut assignment, index)?;
            Some(Repair { place, value })
        })?;
        repair.apply(&mut sent);
        repairs.push(repair);
        inputs = inputs.merged(&named(circuit.interface(), &assignment.public));
    }
}

/// The latest commitment with this value, if the client is still free to choose it.
fn chosen_at(sent: &[Piece], value: &Scalar) -> Option<(usize, usize)> {
    let bytes = scalar::to_bytes(value);
    let (piece, field) = sent.iter().enumerate().rev().find_map(|(at, piece)| {
        let mut fields = piece.fields.iter();
        let index = fields.position(|it| it.shape == Shape::Commitment && it.bytes == bytes)?;
        Some((at, index))
    })?;
    (!sent[piece].fields[field].is_settled).then_some((piece, field))
}

/// Sets one public input so that the constraint holds, if it has a coefficient of 1 or -1 there.
fn fit(r1cs: &R1cs, row: usize, assignment: &mut Assignment, index: usize) -> Option<Scalar> {
    let error = |assignment: &Assignment| {
        let term = |it: &Entry| {
            r1cs.coefficients()[it.coefficient as usize] * assignment.wire(it.wire as usize)
        };
        let [a, b, c]: [Scalar; 3] =
            (r1cs.matrices().each_ref()).map(|it| it.row(row).iter().map(term).sum());
        a * b - c
    };
    let (old, excess) = (assignment.public[index], error(assignment));
    for value in [old + excess, old - excess] {
        assignment.public[index] = value;
        if error(assignment) == Scalar::from(0) {
            return Some(value);
        }
    }
    assignment.public[index] = old;
    None
}
