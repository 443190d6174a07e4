//! Checks the small circuit. Its instance is folded with a random one, and the folded instance,
//! in which A·z times B·z is u C·z + E, is proved in the open.

use ff::Field;
use zkmbc_r1cs::Scalar;

use super::Check;
use super::commitments::opens;
use super::proof::{BlindedRow, Proof};
use crate::Point;
use crate::multilinear::{eq, eq_table, split_eq};
use crate::shape::{SHORT_ROW, Shape};
use crate::small_circuit::SmallCircuit;
use crate::sums::dot;
use crate::transcript::Transcript;

/// A proof's folded instance, with the challenges of its two sum-checks.
pub(super) struct Folded<'a> {
    proof: &'a Proof,
    /// The weight of the small circuit's own instance.
    weight: Scalar,
    /// u, which stands at the constant's wire, then the inputs.
    public: Vec<Scalar>,
    taus: Vec<Scalar>,
    outer: Sumcheck,
    /// Joins the three claims.
    r: Scalar,
    inner: Sumcheck,
}

struct Sumcheck {
    point: Vec<Scalar>,
    /// What the summand must be at that point, if the sum is as claimed.
    value: Scalar,
}

impl Sumcheck {
    /// A round leaves out its linear coefficient, which is the one that makes its values at 0 and 1
    /// add up to the claim. So no round can fail, and a false claim carries over to the end.
    fn replay(sum: Scalar, rounds: &[Scalar], degree: usize, transcript: &mut Transcript) -> Self {
        let (mut value, mut point) = (sum, Vec::new());
        for sent in rounds.chunks(degree) {
            let (constant, higher) = (sent[0], &sent[1..]);
            let linear = value - constant.double() - higher.iter().sum::<Scalar>();
            let x = transcript.open_round(sent);
            let coefficients = higher.iter().rev().chain([&linear, &constant]);
            value = coefficients.fold(Scalar::ZERO, |high, low| high * x + low);
            point.push(x);
        }
        Self { point, value }
    }
}

impl<'a> Folded<'a> {
    pub fn replay(shape: &Shape, proof: &'a Proof, transcript: &mut Transcript) -> Self {
        let folding = &proof.folding;
        let random = [&[folding.random_u], &folding.random_inputs[..]].concat();
        let own = [&[Scalar::ONE], &proof.challenges[..], &proof.public_values].concat();
        let weight = transcript.folding(
            (&folding.random_wires, &folding.random_errors, &random),
            (&proof.rounds, &own[1..]),
            &folding.cross,
        );
        let fold = |(random, own): (&Scalar, Scalar)| random + weight * own;
        let public: Vec<_> = random.iter().zip(own).map(fold).collect();
        transcript.scalars(b"u_relaxed", &public[..1]);
        transcript.scalars(b"X_relaxed", &public[1..]);

        let taus = transcript.taus(shape.short_outer_rounds());
        let outer = Sumcheck::replay(Scalar::ZERO, &folding.outer_rounds, 3, transcript);
        transcript.scalars(b"claims_outer", &folding.claims);
        let r = transcript.challenge(b"r");

        let [a, b, c] = folding.claims;
        let error = value_at(&folding.errors, &outer.point);
        let joint = a + r * (b + r * (c - error));
        let inner = Sumcheck::replay(joint, &folding.inner_rounds, 2, transcript);
        transcript.scalars(b"v_W", &folding.wires.values);
        transcript.scalars(b"v_E", &folding.errors.values);
        Self {
            proof,
            weight,
            public,
            taus,
            outer,
            r,
            inner,
        }
    }

    pub fn checks(&self, small: &SmallCircuit) -> [(Check, bool); 4] {
        let (folding, r, u) = (&self.proof.folding, self.r, self.public[0]);
        let (x, y) = (&self.outer.point, &self.inner.point);
        let [a, b, c] = folding.claims;
        let outer = eq(&self.taus, x) * (a * b - c);

        let by_wire = eq_table(y, Scalar::ONE);
        let columns = small.columns(&eq_table(x, Scalar::ONE), [Scalar::ONE, r, r * r * u]);
        // The variables lie in the lower half. No row is committed to where u and the inputs stand.
        let variables = (Scalar::ONE - y[0]) * value_at(&folding.wires, &y[1..]);
        let wires = variables + dot(&self.public, &by_wire[small.one..]);
        let inner = dot(&columns, &by_wire) * wires;

        let wire_rows = [&folding.random_wires[..], &self.proof.rounds];
        let error_rows = [&folding.random_errors[..], &folding.cross];
        let (wires_open, errors_open) = rayon::join(
            || self.opens_at(wire_rows, &y[1..], &folding.wires),
            || self.opens_at(error_rows, x, &folding.errors),
        );
        [
            (Check::FoldedOuter, self.outer.value == outer),
            (Check::FoldedInner, self.inner.value == inner),
            (Check::FoldedWires, wires_open),
            (Check::FoldedErrors, errors_open),
        ]
    }

    /// Whether `row` is the combination that `point` asks for, of two commitments folded.
    fn opens_at(&self, [random, own]: [&[Point]; 2], point: &[Scalar], row: &BlindedRow) -> bool {
        let [by_row, _] = split_eq(point, SHORT_ROW);
        let terms = (random.iter().zip(own).zip(by_row))
            .flat_map(|((random, own), eq)| [(*random, eq), (*own, eq * self.weight)]);
        opens(terms, &row.values, row.blind)
    }
}

/// The value at `point` of a table whose rows, combined as the point asks, give `row`.
fn value_at(row: &BlindedRow, point: &[Scalar]) -> Scalar {
    let [_, by_place] = split_eq(point, SHORT_ROW);
    dot(&row.values, &by_place)
}
