//! Hides the sum-checks: each round fills a row of the small circuit, and sends only a blinded
//! commitment to it.

use ff::Field;
use zkmbc_curve::Secret;
use zkmbc_r1cs::Scalar;

use super::commit::Tables;
use crate::Point;
use crate::shape::SHORT_ROW;
use crate::small_circuit::{Side, SmallCircuit, Step};
use crate::transcript::Transcript;

pub(super) struct Rounds<'a> {
    pub circuit: &'a SmallCircuit,
    pub wires: Secret<Scalar>,
    pub commitments: Vec<Point>,
    /// One for each row.
    pub blinds: Secret<Scalar>,
}

impl<'a> Rounds<'a> {
    pub fn new(circuit: &'a SmallCircuit, blinds: Secret<Scalar>) -> Self {
        let mut wires = Secret::zeros(circuit.wires());
        wires[circuit.one] = Scalar::ONE;
        Self {
            circuit,
            wires,
            commitments: Vec::new(),
            blinds,
        }
    }

    /// A round that a challenge answers.
    pub fn send(&mut self, given: &[Scalar], transcript: &mut Transcript) -> Scalar {
        let wire = self.circuit.challenge(self.commitments.len());
        self.commit(given, transcript);
        self.wires[wire] = transcript.challenge(b"challenge");
        self.wires[wire]
    }

    /// The last two rows, from the values of the private and the public wires.
    pub fn finish(&mut self, private: Scalar, public: Scalar, transcript: &mut Transcript) {
        self.commit(&[private, public], transcript);
        self.commit(&[], transcript);
    }

    fn commit(&mut self, given: &[Scalar], transcript: &mut Transcript) {
        let (row, mut given) = (self.commitments.len(), given.iter());
        for &step in &self.circuit.rows[row].steps {
            let sides = |constraint: usize| {
                let sides = &self.circuit.constraints[constraint];
                (sides, sides.each_ref().map(|side| side.value(&self.wires)))
            };
            let (wire, value) = match step {
                Step::Given(wire) => (wire, *given.next().expect("a value for each given wire")),
                // The wire is still zero, so `c` is what the side takes away from it.
                Step::Product(constraint) => {
                    let ([.., result], [a, b, c]) = sides(constraint);
                    (result.plus[0], a * b - c)
                }
                Step::Quotient(constraint) => {
                    let ([result, ..], [_, b, c]) = sides(constraint);
                    (result.plus[0], c * b.invert().unwrap_or(Scalar::ZERO))
                }
            };
            self.wires[wire] = value;
        }
        let values = &self.wires[row * SHORT_ROW..][..self.circuit.rows[row].variables];
        let commitment = Tables::get().commit_short_rows(values, &self.blinds[row..=row]);
        transcript.commitment(b"comm_w_round", &commitment);
        self.commitments.extend(commitment);
    }
}

impl Side {
    pub(super) fn value(&self, wires: &[Scalar]) -> Scalar {
        let sum = |terms: &[usize]| terms.iter().map(|&wire| wires[wire]).sum::<Scalar>();
        sum(&self.plus) - sum(&self.minus)
    }
}
