//! Computes proofs that are distributed as those of bellman's prover, with less work.

use std::ops::Range;
use std::sync::Arc;

use ff::{Field, PrimeField};
use group::Curve;
use halo2curves::bn256::{Fq, G1, G1Affine, G2Affine};
use rayon::prelude::*;
use zkmbc_backend::{Error, KeyCheck, Prover, SharedBytes, Verifier};
use zkmbc_curve::{Butterflies, Limbs, Pool, Secret, fresh_rng, limbs};
use zkmbc_field::{Arithmetic, Prime};
use zkmbc_r1cs::{Assignment, R1cs, Scalar};

use crate::domain::{Domain, Points, SERIAL, domain_size};
use crate::encoding::Coordinate;
use crate::keys::Layout;
use crate::query::{Query, Table};
use crate::verifier::{PairingVerifier, write_proof};
use crate::{Proof, VerifyingKey};

/// Tables take about 20 times the key's memory, and gain little on a larger circuit.
const MAX_DOMAIN_WITH_TABLES: usize = 1 << 14;

pub(crate) struct TunedProver {
    r1cs: Arc<R1cs>,
    domain: Domain<Scalar>,
    key: SharedBytes,
    h: Range<usize>,
    h_table: Table<Fq>,
    l: Query<G1Affine>,
    a: Query<G1Affine>,
    b: Query<G2Affine>,
    verifying_key: VerifyingKey,
    verifier: PairingVerifier,
}

/// By the logarithm of their size. Circuits of one size share theirs, which saves the client 80 MB.
static WORKSPACES: [Pool<Workspace>; Scalar::S as usize + 1] = [const { Pool::new() }; _];

/// Buffers of the domain's size.
struct Workspace {
    products: [Secret<Scalar>; 3],
    spare: Secret<Scalar>,
    quotient: Secret<Limbs>,
}

impl TunedProver {
    pub fn new(
        r1cs: Arc<R1cs>,
        key: SharedBytes,
        verifying_key: VerifyingKey,
        check: KeyCheck,
    ) -> Result<Self, Error> {
        let bytes = (*key).as_ref();
        let layout = Layout::read(bytes, &r1cs)?;
        if check == KeyCheck::Now {
            layout.check_points(bytes)?;
        }
        let [l, a, _] = layout.g1;
        Ok(Self {
            domain: Domain::new(domain_size(&r1cs), Butterflies::fastest())?,
            h: layout.h,
            h_table: Table::new(),
            l: Query::new(&r1cs, &l.0, bytes, l.1),
            a: Query::new(&r1cs, &a.0, bytes, a.1),
            b: Query::new(&r1cs, &layout.b_g2.0, bytes, layout.b_g2.1),
            verifier: PairingVerifier::new(&verifying_key),
            r1cs,
            key,
            verifying_key,
        })
    }

    fn h_points(&self) -> &[[u8; 64]] {
        Fq::stored(&(*self.key).as_ref()[self.h.clone()])
    }

    /// The proof that bellman makes with the blinding scalars 0 and `s`, with A divided by `t` and B
    /// multiplied by it. That hides A as well as its own scalar would, and needs no sum for B in G1.
    pub fn prove_with(&self, assignment: &Assignment, s: &Scalar, t: &Scalar) -> Proof {
        let (key, constants) = ((*self.key).as_ref(), &self.verifying_key);
        let in_g1 = || {
            let a = self.a.sum(key, assignment) + constants.alpha_g1;
            let divided = a * t.invert().unwrap_or(Scalar::ZERO);
            (divided, a * s + self.l.sum(key, assignment))
        };
        let in_g2 = || {
            let (sum, blind) =
                rayon::join(|| self.b.sum(key, assignment), || constants.delta_g2 * s);
            (sum + constants.beta_g2 + blind) * t
        };
        let (h, (b, (a, c))) = rayon::join(
            || self.quotient_term(assignment),
            || rayon::join(in_g2, in_g1),
        );
        Proof {
            a: a.to_affine(),
            b: b.to_affine(),
            c: (c + h).to_affine(),
        }
    }

    /// The key's H points, weighted by the coefficients of h = (AB - C) / (x^n - 1).
    ///
    /// Modulo x^n + 1, AB is C - 2h. So C need not be evaluated on the coset: six transforms, not
    /// seven. Their factors of n are divided out at the end.
    fn quotient_term(&self, assignment: &Assignment) -> G1 {
        let (domain, size) = (&self.domain, self.domain.size());
        let workspaces = &WORKSPACES[size.ilog2() as usize];
        let mut workspace = workspaces.take(|| Workspace {
            products: [(); 3].map(|()| Secret::zeros(size)),
            spare: Secret::zeros(size),
            quotient: Secret::zeros(size - 1),
        });
        let Workspace {
            products,
            spare,
            quotient,
        } = &mut workspace;

        let (constraints, inputs) = (self.r1cs.constraints(), 1 + self.r1cs.public_inputs());
        let rows = constraints + inputs;
        self.r1cs.products_into(
            assignment,
            products.each_mut().map(|product| &mut product[..rows]),
        );
        for input in 0..inputs {
            products[0][constraints + input] = assignment.wire(input);
        }
        for product in products.iter_mut() {
            domain.arrange(&product[..rows], spare);
            std::mem::swap(product, spare);
            domain.interpolate(product, Points::Subgroup);
        }
        let [a, b, c] = products;
        domain.evaluate(a, Points::Coset);
        domain.evaluate(b, Points::Coset);
        a.par_iter_mut()
            .zip(&b[..])
            .with_min_len(SERIAL)
            .for_each(|(a, b)| *a = a.times(b));
        domain.interpolate(a, Points::Coset);
        // A product with an integer's own words is an integer too, and not a Montgomery form.
        let [for_c, for_ab] = [1, 3].map(|transforms| {
            let halvings = 1 + transforms * size.ilog2();
            Scalar::from_words(limbs(&Scalar::TWO_INV.pow_vartime([halvings.into()])))
        });
        let coefficients = quotient
            .par_iter_mut()
            .zip(&a[..])
            .zip(&c[..])
            .with_min_len(SERIAL);
        coefficients
            .for_each(|((h, ab), c)| *h = *c.times(&for_c).minus(&ab.times(&for_ab)).words());

        let sum = self.h_table.sum::<G1Affine>(self.h_points(), quotient);
        [a, b, c, spare].into_par_iter().for_each(Secret::erase);
        quotient.erase();
        workspaces.put_back(workspace);
        sum
    }
}

impl Prover for TunedProver {
    /// A and B are uniform, and in a proof that verifies they fix C. So whatever the key holds,
    /// such a proof says nothing of the witness. A key could make A the identity, which never verifies.
    fn prove(&self, assignment: &Assignment) -> Result<Vec<u8>, Error> {
        let proof = self.prove_unchecked(assignment)?;
        self.verifier.verify(&assignment.public, &proof).map_err(|_| {
            Error::ProvingFailed("the proof does not verify: the statement is false, or the key is damaged or dishonest".into())
        })?;
        Ok(proof)
    }

    fn precompute(&self) {
        if self.domain.size() <= MAX_DOMAIN_WITH_TABLES {
            self.h_table
                .precompute(self.h_points(), rayon::current_num_threads());
            self.l.precompute();
            self.a.precompute();
            self.b.precompute();
        }
    }

    fn prove_unchecked(&self, assignment: &Assignment) -> Result<Vec<u8>, Error> {
        if !self.r1cs.fits(assignment) {
            return Err(Error::ForeignAssignment);
        }
        let mut rng = fresh_rng().map_err(crate::no_randomness)?;
        let blinds = Secret(vec![Scalar::random(&mut rng), Scalar::random(&mut rng)]);
        Ok(write_proof(
            &self.prove_with(assignment, &blinds[0], &blinds[1]),
        ))
    }
}
