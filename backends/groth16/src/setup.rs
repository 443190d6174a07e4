//! Makes the parameters that bellman's generator would, from tables of the two generators.

use std::sync::atomic::{AtomicU64, Ordering};

use bellman::groth16::VerifyingKey;
use ff::{Field, PrimeField};
use group::{Curve, prime::PrimeCurveAffine};
use halo2curves::CurveAffine;
use pairing::Engine;
use rand_core::{OsRng, RngCore};
use rayon::prelude::*;
use zkmbc_backend::{Error, Progress};
use zkmbc_curve::{Affine, Butterflies, FixedBase, Secret};
use zkmbc_field::Arithmetic;
use zkmbc_r1cs::R1cs;

use crate::domain::{Domain, Points, domain_size};
use crate::keys::{ProvingKey, WirePoints};

/// A product in G2 takes about as long as this many in G1.
const G2_COST: usize = 3;

/// α, β, γ, δ and τ, none of them zero. Whoever knows them can forge proofs.
pub(crate) struct Trapdoor<F: Field>(pub Secret<F>);

impl<F: Field> Trapdoor<F> {
    pub fn random() -> Result<Self, Error> {
        // Sampling panics where the operating system fails, so ask it first.
        OsRng
            .try_fill_bytes(&mut [0])
            .map_err(crate::no_randomness)?;
        let nonzero =
            std::iter::repeat_with(|| F::random(OsRng)).filter(|secret| *secret != F::ZERO);
        let mut secrets = Secret::zeros(5);
        secrets
            .iter_mut()
            .zip(nonzero)
            .for_each(|(secret, random)| *secret = random);
        Ok(Self(secrets))
    }
}

type KeyPair<E> = (
    ProvingKey<<E as Engine>::G1Affine, <E as Engine>::G2Affine>,
    VerifyingKey<E>,
);

/// `coefficients` stands in for the R1CS's own table, so that any engine will do.
pub(crate) fn generate<E: Engine>(
    r1cs: &R1cs,
    coefficients: &[E::Fr],
    trapdoor: &Trapdoor<E::Fr>,
    progress: Progress,
) -> Result<KeyPair<E>, Error>
where
    E::G1Affine: CurveAffine<ScalarExt = E::Fr>,
    E::G2Affine: CurveAffine<ScalarExt = E::Fr>,
{
    let [alpha, beta, gamma, delta, tau] = std::array::from_fn(|i| &trapdoor.0[i]);
    let inverse = |secret: &E::Fr| secret.invert().expect("no secret is zero");
    let domain = Domain::new(domain_size(r1cs), Butterflies::fastest())?;
    let inputs = 1 + r1cs.public_inputs();

    let mut powers = Secret::zeros(domain.size());
    let mut power = E::Fr::ONE;
    for slot in powers.iter_mut() {
        *slot = power;
        power = power.times(tau);
    }
    let [a, b, mut combined] =
        wire_polynomials(r1cs, coefficients, &lagrange_basis(&domain, &powers));
    let divisors = Secret(vec![inverse(gamma), inverse(delta)]);
    combined.par_iter_mut().enumerate().for_each(|(wire, c)| {
        let sum = a[wire].times(beta).plus(&b[wire].times(alpha)).plus(c);
        *c = sum.times(&divisors[usize::from(wire >= inputs)]);
    });
    let public = Secret(combined[..inputs].to_vec());
    combined[..inputs].fill(E::Fr::ZERO);
    let vanishing = Secret(vec![(power - E::Fr::ONE) * divisors[1]]);
    powers
        .par_iter_mut()
        .for_each(|power| *power = power.times(&vanishing[0]));
    let h = &powers[..domain.size() - 1];

    let [(a_wires, a), (b_wires, b), (l_wires, l)] =
        [a, b, combined].map(|all| WirePoints::<E::G1Affine>::nonzero(&all));
    let g1_products = h.len() + a.len() + b.len() + l.len();
    let (done, total) = (AtomicU64::new(0), (g1_products + G2_COST * b.len()) as u64);
    let report = |work: usize| {
        progress(
            done.fetch_add(work as u64, Ordering::Relaxed) + work as u64,
            total,
        )
    };

    let (g1, g2) = (E::G1Affine::generator(), E::G2Affine::generator());
    let b_g2 = FixedBase::for_products(Affine::from_library(g2), b.len())
        .products(&b, &|count| report(G2_COST * count));
    let table = FixedBase::for_products(Affine::from_library(g1), g1_products);
    let proving = ProvingKey {
        h: table.products(h, &report),
        l: WirePoints {
            wires: l_wires,
            points: table.products(&l, &report),
        },
        a: WirePoints {
            wires: a_wires,
            points: table.products(&a, &report),
        },
        b_g1: WirePoints {
            wires: b_wires.clone(),
            points: table.products(&b, &report),
        },
        b_g2: WirePoints {
            wires: b_wires,
            points: b_g2,
        },
    };
    let verifying = VerifyingKey {
        alpha_g1: (g1 * alpha).to_affine(),
        beta_g1: (g1 * beta).to_affine(),
        beta_g2: (g2 * beta).to_affine(),
        gamma_g2: (g2 * gamma).to_affine(),
        delta_g1: (g1 * delta).to_affine(),
        delta_g2: (g2 * delta).to_affine(),
        ic: table
            .products(&public, &|_| ())
            .iter()
            .map(Affine::to_library)
            .collect(),
    };
    Ok((proving, verifying))
}

/// Each row's Lagrange polynomial at τ, which is the inverse transform of τ's powers.
fn lagrange_basis<F: PrimeField>(domain: &Domain<F>, powers: &[F]) -> Secret<F> {
    let mut basis = Secret::zeros(domain.size());
    domain.arrange(powers, &mut basis);
    domain.interpolate(&mut basis, Points::Subgroup);
    let scale = F::TWO_INV.pow_vartime([u64::from(domain.size().ilog2())]);
    basis
        .par_iter_mut()
        .for_each(|value| *value = value.times(&scale));
    basis
}

/// Each wire's column of A, B and C, as a polynomial at τ.
fn wire_polynomials<F: Field>(r1cs: &R1cs, coefficients: &[F], basis: &[F]) -> [Secret<F>; 3] {
    let mut columns = [(); 3].map(|()| Secret::<F>::zeros(r1cs.wires()));
    columns
        .par_iter_mut()
        .zip(r1cs.matrices())
        .for_each(|(columns, matrix)| {
            for (row, weight) in matrix.rows().zip(basis) {
                for entry in row {
                    let column = &mut columns[entry.wire as usize];
                    *column = column.plus(&coefficients[entry.coefficient as usize].times(weight));
                }
            }
        });
    // The rows input · 0 = 0 keep the public inputs' polynomials independent, as soundness needs.
    for input in 0..=r1cs.public_inputs() {
        columns[0][input] += basis[r1cs.constraints() + input];
    }
    columns
}
