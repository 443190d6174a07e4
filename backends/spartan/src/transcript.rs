//! The Fiat-Shamir transcript of spartan2, byte for byte, for the prover and the verifier.

use ff::FromUniformBytes;
use sha3::{Digest, Keccak256};
use zkmbc_r1cs::Scalar;

use crate::Point;
use crate::label::Label;
use crate::shape::Shape;

const SEPARATOR: &[u8] = b"NoDS";

/// Names and data are simply concatenated, which is unambiguous because the circuit fixes every
/// length. An empty name continues the item before it.
pub(crate) struct Transcript {
    /// Has read all that was said since the last challenge.
    hasher: Keccak256,
    /// The hash that the last challenge came from.
    state: [u8; 64],
    challenges: u16,
}

impl Transcript {
    /// Starts with the statement: a circuit and its public inputs.
    pub fn new(label: &Label, public: &[Scalar]) -> Self {
        let mut transcript = Self {
            hasher: Keccak256::new(),
            state: [0; 64],
            challenges: 0,
        };
        transcript.bytes(b"NoTR", b"SpartanZkSNARK");
        transcript.finish_hash();
        transcript.bytes(b"vk", label);
        transcript.scalars(b"public_values", public);
        transcript
    }

    fn finish_hash(&mut self) {
        let hasher = std::mem::take(&mut self.hasher);
        for (half, suffix) in self.state.chunks_mut(32).zip([[0], [1]]) {
            half.copy_from_slice(&hasher.clone().chain_update(suffix).finalize());
        }
    }

    fn bytes(&mut self, name: &[u8], bytes: &[u8]) {
        self.hasher.update(name);
        self.hasher.update(bytes);
    }

    fn big_endian(&mut self, name: &[u8], elements: impl Iterator<Item = [u8; 32]>) {
        self.hasher.update(name);
        for mut element in elements {
            element.reverse();
            self.hasher.update(element);
        }
    }

    pub fn scalars(&mut self, name: &[u8], scalars: &[Scalar]) {
        self.big_endian(name, scalars.iter().map(Scalar::to_bytes));
    }

    fn points(&mut self, name: &[u8], points: &[Point]) {
        let coordinates = points.iter().flat_map(|point| [point.x, point.y]);
        self.big_endian(name, coordinates.map(|value| value.to_bytes()));
    }

    pub fn commitment(&mut self, name: &[u8], rows: &[Point]) {
        self.bytes(name, b"poly_commitment_begin");
        self.points(b"", rows);
        self.bytes(b"", b"poly_commitment_end");
    }

    pub fn challenge(&mut self, name: &[u8]) -> Scalar {
        self.bytes(SEPARATOR, &self.challenges.to_le_bytes());
        self.hasher.update(self.state);
        self.hasher.update(name);
        self.finish_hash();
        // The largest circuit's proof has under 200.
        self.challenges += 1;
        Scalar::from_uniform_bytes(&self.state)
    }

    /// The point that weighs the constraints of a sum-check.
    pub fn taus(&mut self, count: usize) -> Vec<Scalar> {
        (0..count).map(|_| self.challenge(b"t")).collect()
    }

    /// Takes the commitment to the witness, with its padding, and gives the first sum-check's τ.
    pub fn witness(&mut self, shape: &Shape, rows: &[Point]) -> Vec<Scalar> {
        let (used, padding) = rows.split_at(shape.used_rows);
        self.commitment(b"comm_W_precommitted", used);
        self.commitment(b"comm_W_rest", padding);
        self.taus(shape.outer_rounds())
    }

    /// Takes the random instance, the small circuit's own, and their cross term. Gives the weight
    /// that folds them.
    pub fn folding(
        &mut self,
        (wires, errors, u_and_inputs): (&[Point], &[Point], &[Scalar]),
        (rounds, inputs): (&[Point], &[Scalar]),
        cross: &[Point],
    ) -> Scalar {
        self.commitment(b"U1", wires);
        self.commitment(b"", errors);
        self.scalars(b"", u_and_inputs);
        self.commitment(b"U2", rounds);
        self.scalars(b"", inputs);
        self.commitment(b"comm_T", cross);
        self.challenge(b"r")
    }

    /// A sum-check round in the open: all coefficients but the linear one, in little-endian form.
    pub fn open_round(&mut self, sent: &[Scalar]) -> Scalar {
        self.bytes(
            b"p",
            &Vec::from_iter(sent.iter().flat_map(Scalar::to_bytes)),
        );
        self.challenge(b"c")
    }

    /// The inner-product argument's challenge. `claim` commits to a row and to its inner product,
    /// and `masks` to a random row and to that one's.
    pub fn inner_product(&mut self, claim: [Point; 2], masks: [Point; 2]) -> Scalar {
        self.bytes(SEPARATOR, b"inner product argument (linear)");
        self.points(b"U", &claim);
        self.points(b"delta", &masks[..1]);
        self.points(b"beta", &masks[1..]);
        self.challenge(b"r")
    }
}
