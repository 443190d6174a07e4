//! Proves the small circuit. Folding it with a random instance makes its witness uniform, so the
//! folded instance can be proved in the open.

use ff::Field;
use zkmbc_curve::Secret;
use zkmbc_r1cs::Scalar;

use super::ProofWriter;
use super::commit::Tables;
use super::masks::FoldingMask;
use super::rounds::Rounds;
use super::sumcheck::{ZeroCheck, prove_product};
use crate::multilinear::{eq_table, split_eq};
use crate::shape::{SHORT_ROW, Shape};
use crate::small_circuit::Side;
use crate::sums::dot;
use crate::transcript::Transcript;

/// A relaxed witness: A·z times B·z is u C·z + E, where u stands at the constant's wire.
struct Folded {
    wires: Vec<Scalar>,
    wire_blinds: Vec<Scalar>,
    errors: Vec<Scalar>,
    error_blinds: Vec<Scalar>,
}

pub(super) fn prove(
    shape: &Shape,
    rounds: &Rounds,
    mask: &FoldingMask,
    transcript: &mut Transcript,
    proof: &mut ProofWriter,
) {
    let (challenges, public) = rounds.wires[rounds.circuit.one + 1..].split_at(shape.challenges());
    proof.points(&rounds.commitments);
    proof.scalars(public);
    proof.scalars(challenges);
    let folded = fold(shape, rounds, mask, transcript, proof);
    prove_relaxed(shape, rounds, folded, transcript, proof);
}

fn products(shape: &Shape, constraints: &[[Side; 3]], wires: &[Scalar]) -> [Secret<Scalar>; 3] {
    [0, 1, 2].map(|side| {
        let value = |row| {
            constraints
                .get(row)
                .map_or(Scalar::ZERO, |sides: &[Side; 3]| sides[side].value(wires))
        };
        Secret((0..shape.short_constraints()).map(value).collect())
    })
}

fn fold(
    shape: &Shape,
    rounds: &Rounds,
    mask: &FoldingMask,
    transcript: &mut Transcript,
    proof: &mut ProofWriter,
) -> Folded {
    let (u, inputs) = (
        mask.wires[rounds.circuit.one],
        &mask.wires[rounds.circuit.one + 1..],
    );
    let [a1, b1, c1] = products(shape, &rounds.circuit.constraints, &mask.wires);
    let [a2, b2, c2] = products(shape, &rounds.circuit.constraints, &rounds.wires);
    let errors = Secret((0..a1.len()).map(|i| a1[i] * b1[i] - u * c1[i]).collect());
    let cross = Secret(
        (0..a1.len())
            .map(|i| a1[i] * b2[i] + a2[i] * b1[i] - u * c2[i] - c1[i])
            .collect(),
    );
    let tables = Tables::get();
    let (error_commitment, cross_commitment) = rayon::join(
        || tables.commit_short_rows(&errors, &mask.error_blinds),
        || tables.commit_short_rows(&cross, &mask.cross_blinds),
    );

    let one = rounds.circuit.one;
    let r = transcript.folding(
        (&mask.commitment, &error_commitment, &mask.wires[one..]),
        (&rounds.commitments, &rounds.wires[one + 1..]),
        &cross_commitment,
    );
    proof.points(&mask.commitment);
    proof.points(&error_commitment);
    proof.scalars(inputs);
    proof.scalars(&[u]);
    proof.points(&cross_commitment);

    let fold = |random: &[Scalar], secret: &[Scalar]| {
        random
            .iter()
            .zip(secret)
            .map(|(random, secret)| random + r * secret)
            .collect()
    };
    Folded {
        wires: fold(&mask.wires, &rounds.wires),
        wire_blinds: fold(&mask.wire_blinds, &rounds.blinds),
        errors: fold(&errors, &cross),
        error_blinds: fold(&mask.error_blinds, &mask.cross_blinds),
    }
}

fn prove_relaxed(
    shape: &Shape,
    rounds: &Rounds,
    folded: Folded,
    transcript: &mut Transcript,
    proof: &mut ProofWriter,
) {
    let u = folded.wires[rounds.circuit.one];
    transcript.scalars(b"u_relaxed", &[u]);
    transcript.scalars(b"X_relaxed", &folded.wires[rounds.circuit.one + 1..]);

    let [mut a, mut b, mut c] = products(shape, &rounds.circuit.constraints, &folded.wires);
    c.iter_mut()
        .zip(&folded.errors)
        .for_each(|(c, error)| *c = u * *c + error);
    let taus = transcript.taus(shape.short_outer_rounds());
    let mut check = ZeroCheck::new(&taus);
    let mut eq = eq_table(&taus, Scalar::ONE);
    let claims = check.finish([&mut a, &mut b, &mut c], &mut eq, &mut |polynomial| {
        send(polynomial, transcript, proof)
    });
    transcript.scalars(b"claims_outer", &claims);
    proof.scalars(&claims);

    let r = transcript.challenge(b"r");
    let by_row = eq_table(&check.point, Scalar::ONE);
    let mut columns = rounds.circuit.columns(&by_row, [Scalar::ONE, r, r * r * u]);
    columns.resize(shape.short_wires(), Scalar::ZERO);
    let mut wires = folded.wires.clone();
    wires.resize(columns.len(), Scalar::ZERO);
    let point = prove_product(
        dot(&columns, &wires),
        &mut columns,
        &mut wires,
        &mut |polynomial| send(polynomial, transcript, proof),
    );

    transcript.scalars(
        b"v_W",
        &open(
            &folded.wires[..rounds.circuit.one],
            &folded.wire_blinds,
            &point[1..],
            proof,
        ),
    );
    transcript.scalars(
        b"v_E",
        &open(&folded.errors, &folded.error_blinds, &check.point, proof),
    );
}

/// A round in the open. The verifier works out the linear coefficient.
fn send(polynomial: &[Scalar], transcript: &mut Transcript, proof: &mut ProofWriter) -> Scalar {
    let sent = [&polynomial[..1], &polynomial[2..]].concat();
    proof.scalars(&sent);
    transcript.open_round(&sent)
}

/// Reveals the combination of short rows that `point` asks for, and its blind.
fn open(
    values: &[Scalar],
    blinds: &[Scalar],
    point: &[Scalar],
    proof: &mut ProofWriter,
) -> [Scalar; SHORT_ROW] {
    let [weights, _] = split_eq(point, SHORT_ROW);
    let combined = std::array::from_fn(|column| {
        values
            .chunks(SHORT_ROW)
            .zip(&weights)
            .map(|(row, weight)| row[column] * weight)
            .sum()
    });
    proof.scalars(&combined);
    proof.scalars(&[dot(&weights, blinds)]);
    combined
}
