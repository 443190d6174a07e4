//! Our verifier against spartan2's.

use ff::Field;
use rand_chacha::ChaCha8Rng;
use rand_core::{RngCore, SeedableRng};
use zkmbc_r1cs::{Assignment, Entry, Matrix, Scalar, WireCounts};

use super::*;
use crate::reference::{StockProver, StockVerifier};

/// Ours, which panics where spartan2's gives another verdict.
struct BothVerifiers(Box<dyn Verifier>, StockVerifier);

pub(super) fn fixture_with_oracle(bits: usize) -> Fixture {
    let fixture = Fixture::new(&Spartan, bits);
    let stock = StockVerifier::from_key(&fixture.keys.verifying).unwrap();
    Fixture {
        verifier: Box::new(BothVerifiers(fixture.verifier, stock)),
        ..fixture
    }
}

impl Verifier for BothVerifiers {
    fn verify(&self, public: &[Scalar], proof: &[u8]) -> Result<(), Error> {
        let verdict = self.0.verify(public, proof);
        assert_eq!(verdict, self.1.verify(public, proof));
        verdict
    }

    fn max_proof_len(&self) -> usize {
        assert_eq!(self.0.max_proof_len(), self.1.max_proof_len());
        self.0.max_proof_len()
    }
}

/// Random products of earlier wires, which fill the private wires and then repeat. Some
/// coefficients are zero, and some stand twice in the table.
fn random_circuit(public: u32, private: u32, constraints: u32) -> (R1cs, Assignment) {
    let mut rng = ChaCha8Rng::seed_from_u64(constraints.into());
    let largest_small = Scalar::from((1 << 40) - 1);
    let mut coefficients = vec![Scalar::ONE, Scalar::ZERO, -Scalar::ONE, Scalar::ONE];
    coefficients.extend([largest_small, -largest_small, Scalar::random(&mut rng)]);
    let mut wires = vec![Scalar::ONE];
    wires.extend((0..public).map(|_| Scalar::random(&mut rng)));
    let mut matrices = <[Matrix; 3]>::default();
    for row in 0..constraints {
        if row >= private {
            for matrix in &mut matrices {
                matrix.push_row(matrix.row((row - private) as usize).to_vec());
            }
            continue;
        }
        let (wire, mut product) = (wires.len() as u32, Scalar::ONE);
        for matrix in &mut matrices[..2] {
            let named = BTreeSet::from([(); 3].map(|()| rng.next_u32() % wire));
            matrix.push_row(named.into_iter().map(|wire| Entry {
                wire,
                coefficient: rng.next_u32() % coefficients.len() as u32,
            }));
            let term = |it: &Entry| wires[it.wire as usize] * coefficients[it.coefficient as usize];
            product *= (matrix.row(row as usize).iter().map(term)).sum::<Scalar>();
        }
        let coefficient = 0;
        matrices[2].push_row([Entry { wire, coefficient }]);
        wires.push(product);
    }
    let counts = WireCounts {
        public,
        fields: private,
        ..Default::default()
    };
    let assignment = Assignment {
        fields: wires.split_off(1 + public as usize),
        public: wires.split_off(1),
        words: Vec::new(),
    };
    let r1cs = R1cs::new(counts, coefficients, matrices).unwrap();
    (r1cs, assignment)
}

#[test]
fn circuits_of_odd_shapes_get_the_same_label_and_verdicts() {
    for (public, private, constraints) in [
        (0, 0, 0),
        (700, 1, 1),
        (15, 16, 17),
        (0, 2048, 2048),
        (1, 2049, 2049),
        // The small circuit's variables fill half of its wires exactly.
        (3, 8200, 16_384),
        // Its constraints pass a power of two.
        (3, 8200, 16_385),
    ] {
        let (r1cs, assignment) = random_circuit(public, private, constraints);
        let (r1cs, mut public) = (Arc::new(r1cs), assignment.public.clone());
        let keys = Spartan.setup(&r1cs, &|_, _| ()).unwrap();
        let stock = StockVerifier::new(&r1cs).unwrap();
        assert!(keys.proving.ends_with(&stock.key_digest().unwrap()));

        let verifier = BothVerifiers(Spartan.verifier(&keys.verifying).unwrap(), stock);
        let prover = Spartan.prover(r1cs, &keys.proving, &[]).unwrap();
        let proof = prover.prove(&assignment).unwrap();
        assert_eq!(verifier.verify(&public, &proof), Ok(()), "{constraints}");
        if let Some(last) = public.last_mut() {
            *last += Scalar::ONE;
            assert_eq!(verifier.verify(&public, &proof), Err(Error::Rejected));
        }
    }
}

/// The witness has one row, so there is no padding, which spartan2 would blind at random.
#[test]
fn a_proof_by_spartan2_is_accepted() {
    let stock = StockProver::new(&SMALL.r1cs).unwrap();
    let proof = stock.prove(&SMALL.assignment).unwrap();
    assert!(stock.accepts(&SMALL.assignment.public, &proof));
    assert!(!stock.accepts(&sample(100, 2).1.public, &proof));
    assert_eq!(SMALL.verify(&stock.encode(&proof)), Ok(()));
}
