//! The one encoding of a proof, in front of spartan2's verifier.
//!
//! That verifier trusts a proof's shape: it indexes lists without checking their lengths, and uses
//! an optional commitment that it has not hashed. So a proof carries no length and no option, only
//! a fixed number of points and scalars, and we put them into the one right shape.

use group::GroupEncoding;
use halo2curves::bn256::{G1, G1Affine};
use spartan2::provider::traits::DlogGroup;
use spartan2::spartan_zk::SpartanVerifierKey;
use spartan2::traits::snark::{DigestHelperTrait, R1CSSNARKTrait};
use zkmbc_backend::{Error, Verifier};
use zkmbc_r1cs::{R1cs, Scalar};

use super::{Circuit, Engine, Snark};
use crate::shape::{ELEMENT, ROW, SHORT_ROW, Shape};

pub struct StockVerifier {
    key: SpartanVerifierKey<Engine>,
    public: usize,
    template: Template,
}

impl StockVerifier {
    pub fn from_key(verifying_key: &[u8]) -> Result<Self, Error> {
        Self::new(&crate::keys::read_verifying(verifying_key)?)
    }

    pub fn new(r1cs: &R1cs) -> Result<Self, Error> {
        let shape = Shape::of(r1cs)?;
        let circuit = Circuit {
            r1cs,
            shape,
            assignment: None,
        };
        let (_, key) = Snark::setup(circuit).map_err(unsupported)?;
        Ok(Self {
            key,
            public: shape.public,
            template: Template::new(&shape),
        })
    }

    pub fn key_digest(&self) -> Result<[u8; 32], Error> {
        self.key.digest().map_err(unsupported)
    }
}

fn unsupported(error: spartan2::errors::SpartanError) -> Error {
    Error::UnsupportedCircuit(error.to_string())
}

impl Verifier for StockVerifier {
    fn verify(&self, public: &[Scalar], proof: &[u8]) -> Result<(), Error> {
        if public.len() != self.public {
            return Err(Error::PublicInputCount {
                expected: self.public,
                found: public.len(),
            });
        }
        let (found, expected) = (proof.len(), self.max_proof_len());
        if found != expected {
            return Err(Error::MalformedProof(format!(
                "it has {found} bytes, not {expected}"
            )));
        }
        let snark: Snark = bincode::deserialize(&self.template.fill(public, proof))
            .map_err(|_| Error::MalformedProof("a point or a scalar is not canonical".into()))?;
        match snark.verify(&self.key) {
            Ok(proved) if proved == public => Ok(()),
            _ => Err(Error::Rejected),
        }
    }

    fn max_proof_len(&self) -> usize {
        self.template.slots.len() * ELEMENT
    }
}

/// The bincode form of spartan2's proof type, with gaps.
#[derive(Default)]
pub(super) struct Template {
    bytes: Vec<u8>,
    /// Where the verifier's own public inputs go.
    public_start: usize,
    /// Where each element of a proof goes.
    pub slots: Vec<usize>,
}

impl Template {
    pub fn new(shape: &Shape) -> Self {
        let mut template = Self::default();
        template.instance(shape, G1::from_label(b"ck", ROW + 1)[ROW]);

        // The small circuit's instance: commitments, three public values, challenges.
        template.lists(shape.short_rows(), |_| 1);
        template.list(3);
        template.lists(shape.short_rows(), |row| {
            usize::from(row < shape.challenges())
        });

        // The random instance (W, E, X, u), and the cross term that folds it in.
        let error_rows = shape.short_constraints() / SHORT_ROW;
        template.list(shape.short_rows());
        template.list(error_rows);
        template.list(shape.challenges() + 3);
        template.elements(1);
        template.list(error_rows);

        // The folded instance's proof: two sum-checks, then the openings of W and E.
        template.lists(shape.short_constraints().ilog2() as usize, |_| 3);
        template.elements(3);
        template.lists(shape.short_wires().ilog2() as usize, |_| 2);
        for _ in 0..2 {
            template.list(SHORT_ROW);
            template.elements(1);
        }

        // The inner-product argument.
        template.elements(2);
        template.list(ROW);
        template.elements(2);
        template
    }

    /// No shared commitment, the rows of private wires, the rows that pad them, the public inputs
    /// and no challenge. Everyone knows that the padding is zero, so its blind is fixed at one.
    fn instance(&mut self, shape: &Shape, padding: G1Affine) {
        self.bytes.extend([0, 1]);
        self.list(shape.used_rows);
        let padding_rows = shape.rows() - shape.used_rows;
        self.length(padding_rows);
        self.bytes
            .extend(padding.to_bytes().as_ref().repeat(padding_rows));
        self.length(shape.public);
        self.public_start = self.bytes.len();
        self.bytes
            .resize(self.public_start + shape.public * ELEMENT, 0);
        self.length(0);
    }

    fn length(&mut self, length: usize) {
        self.bytes.extend((length as u64).to_le_bytes());
    }

    fn elements(&mut self, count: usize) {
        for _ in 0..count {
            self.slots.push(self.bytes.len());
            self.bytes.extend([0; ELEMENT]);
        }
    }

    fn list(&mut self, count: usize) {
        self.length(count);
        self.elements(count);
    }

    fn lists(&mut self, count: usize, length: impl Fn(usize) -> usize) {
        self.length(count);
        (0..count).for_each(|index| self.list(length(index)));
    }

    fn fill(&self, public: &[Scalar], proof: &[u8]) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for (slot, input) in bytes[self.public_start..].chunks_mut(ELEMENT).zip(public) {
            slot.copy_from_slice(&input.to_bytes());
        }
        for (&slot, element) in self.slots.iter().zip(proof.chunks(ELEMENT)) {
            bytes[slot..slot + ELEMENT].copy_from_slice(element);
        }
        bytes
    }
}
