//! The one encoding of a verifying key and of a proof, and the pairing equation.

#[cfg(feature = "prover")]
use group::GroupEncoding;
use group::prime::PrimeCurveAffine;
use halo2curves::bn256::{Bn256, G2Affine, Gt, multi_miller_loop};
use pairing::{Engine, MillerLoopResult};
use zkmbc_backend::{Error, Verifier};
use zkmbc_r1cs::Scalar;

use crate::batch::{Claim, all_hold, weighted_inputs, weights};
use crate::encoding::{Reader, are_reduced, malformed};
use crate::{Proof, VerifyingKey, subgroup};

const PROOF_LEN: usize = 128;
/// The top two bits of a compressed point mark its sign and the identity.
const COORDINATE_BITS: u8 = 0x3f;

/// Fewer proofs than this are as quickly verified one by one.
const SMALLEST_BATCH: usize = 3;

pub(crate) struct PairingVerifier {
    key: VerifyingKey,
    alpha_beta: Gt,
}

impl PairingVerifier {
    pub fn new(key: &VerifyingKey) -> Self {
        Self {
            key: key.clone(),
            alpha_beta: Bn256::pairing(&key.alpha_g1, &key.beta_g2),
        }
    }

    fn read<'a>(&self, public: &'a [Scalar], proof: &[u8]) -> Result<Claim<'a>, Error> {
        check_input_count(self.key.ic.len() - 1, public)?;
        Ok((public, read_proof(proof)?))
    }

    /// e(A, B) = e(α, β) · e(inputs, γ) · e(C, δ)
    fn verify_one(&self, (public, proof): &Claim) -> Result<(), Error> {
        let inputs = weighted_inputs(&self.key, &[&[Scalar::one()], *public].concat());
        let product = multi_miller_loop(&[
            (&proof.a, &proof.b),
            (&-inputs, &self.key.gamma_g2),
            (&-proof.c, &self.key.delta_g2),
        ]);
        (product.final_exponentiation() == self.alpha_beta)
            .then_some(())
            .ok_or(Error::Rejected)
    }

    /// Halves a batch that fails, until the false proofs stand alone.
    fn verify_many(&self, claims: &[Claim]) -> Vec<Result<(), Error>> {
        if claims.len() < SMALLEST_BATCH {
            return claims.iter().map(|claim| self.verify_one(claim)).collect();
        }
        if weights(claims.len()).is_ok_and(|weights| all_hold(&self.key, claims, &weights)) {
            return vec![Ok(()); claims.len()];
        }
        let (first, second) = claims.split_at(claims.len() / 2);
        [self.verify_many(first), self.verify_many(second)].concat()
    }
}

impl Verifier for PairingVerifier {
    fn verify(&self, public: &[Scalar], proof: &[u8]) -> Result<(), Error> {
        self.verify_one(&self.read(public, proof)?)
    }

    fn verify_batch(&self, claims: &[(&[Scalar], &[u8])]) -> Vec<Result<(), Error>> {
        let read = Vec::from_iter(
            claims
                .iter()
                .map(|(public, proof)| self.read(public, proof)),
        );
        let well_formed = Vec::from_iter(read.iter().flatten().cloned());
        let mut verdicts = self.verify_many(&well_formed).into_iter();
        let verdict = |claim: Result<Claim, Error>| {
            claim.and_then(|_| verdicts.next().ok_or(Error::Rejected)?)
        };
        read.into_iter().map(verdict).collect()
    }

    fn max_proof_len(&self) -> usize {
        PROOF_LEN
    }
}

pub(crate) fn read_verifying(bytes: &[u8]) -> Result<VerifyingKey, Error> {
    let mut reader = Reader::new(bytes)?;
    let (alpha_g1, beta_g1, delta_g1) = (reader.point()?, reader.point()?, reader.point()?);
    let (beta_g2, gamma_g2, delta_g2) = (reader.point()?, reader.point()?, reader.point()?);
    let inputs = reader.count()?;
    let ic: Vec<_> = (0..inputs)
        .map(|_| reader.point())
        .collect::<Result<_, _>>()?;
    reader.finish()?;
    if ic.is_empty() {
        return Err(malformed("it has no point for the constant input"));
    }
    if ![beta_g2, gamma_g2, delta_g2]
        .into_iter()
        .all(|point| subgroup::contains(From::from(point)))
    {
        return Err(malformed(subgroup::OUTSIDE));
    }
    Ok(VerifyingKey {
        alpha_g1,
        beta_g1,
        beta_g2,
        gamma_g2,
        delta_g1,
        delta_g2,
        ic,
    })
}

pub(crate) fn check_input_count(expected: usize, public: &[Scalar]) -> Result<(), Error> {
    let found = public.len();
    if found == expected {
        Ok(())
    } else {
        Err(Error::PublicInputCount { expected, found })
    }
}

#[cfg(feature = "prover")]
pub(crate) fn write_proof(proof: &Proof) -> Vec<u8> {
    [
        proof.a.to_bytes().as_ref(),
        proof.b.to_bytes().as_ref(),
        proof.c.to_bytes().as_ref(),
    ]
    .concat()
}

pub(crate) fn read_proof(bytes: &[u8]) -> Result<Proof, Error> {
    if bytes.len() != PROOF_LEN {
        return Err(Error::MalformedProof(format!(
            "it has {} bytes, not {PROOF_LEN}",
            bytes.len()
        )));
    }
    let invalid =
        |name| Error::MalformedProof(format!("{name} is not a canonical point of its group"));
    Ok(Proof {
        a: read_point(&bytes[..32]).ok_or_else(|| invalid("A"))?,
        b: read_g2(&bytes[32..96]).ok_or_else(|| invalid("B"))?,
        c: read_point(&bytes[96..]).ok_or_else(|| invalid("C"))?,
    })
}

fn read_point<C: PrimeCurveAffine>(bytes: &[u8]) -> Option<C> {
    let mut repr = C::Repr::default();
    repr.as_mut().copy_from_slice(bytes);
    let point = C::from_bytes(&repr).into_option()?;
    (point.to_bytes().as_ref() == bytes && !bool::from(point.is_identity())).then_some(point)
}

fn read_g2(bytes: &[u8]) -> Option<G2Affine> {
    // The library panics on an x that is not canonical.
    let mut x = bytes.to_vec();
    *x.last_mut()? &= COORDINATE_BITS;
    are_reduced(&x)
        .then(|| read_point(bytes))?
        .filter(|point: &G2Affine| subgroup::contains(point.to_curve()))
}
