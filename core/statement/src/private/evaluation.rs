//! The middlebox's key, and its answers, each with a proof that it used that key.

use std::fmt;

use ff::{Field, FromUniformBytes, PrimeField};
use halo2curves::group::prime::PrimeCurveAffine;
use halo2curves::group::{Curve, GroupEncoding};
use halo2curves::grumpkin::{Fr as Exponent, G1, G1Affine};
use rand_core::OsRng;
use sha2::{Digest, Sha512};
use zeroize::Zeroizing;
use zkmbc_r1cs::Scalar;

use super::{SUFFIXES, TOKEN_LEN, curve, digest, token};
use crate::Error;

const WORD: usize = 32;

/// Whoever holds it can test any name against the list.
#[derive(Clone)]
pub struct ListKey(Zeroizing<[u8; WORD]>);

/// The blinded points, the answers, and one Chaum–Pedersen proof for all of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evaluation(Box<[u8; Evaluation::LEN]>);

pub(super) fn encode(points: impl IntoIterator<Item = G1>) -> Vec<u8> {
    points
        .into_iter()
        .flat_map(|it| it.to_affine().to_bytes().as_ref().to_vec())
        .collect()
}

/// `None` unless each is a point other than the identity.
fn decode(bytes: &[u8]) -> Option<Vec<G1Affine>> {
    let point = |word: &[u8]| {
        let mut repr = <G1Affine as GroupEncoding>::Repr::default();
        repr.as_mut().copy_from_slice(word);
        G1Affine::from_bytes(&repr)
            .into_option()
            .filter(|it| !bool::from(it.is_identity()))
    };
    bytes.chunks_exact(WORD).map(point).collect()
}

fn exponent(bytes: &[u8]) -> Option<Exponent> {
    Exponent::from_repr(<[u8; WORD]>::try_from(bytes).ok()?.into()).into_option()
}

/// Each caller passes parts of fixed lengths.
fn challenge(purpose: u8, parts: &[&[u8]]) -> Exponent {
    let start = Sha512::new_with_prefix("zkmbc private list 1").chain_update([purpose]);
    Exponent::from_uniform_bytes(
        &parts
            .iter()
            .fold(start, Sha512::chain_update)
            .finalize()
            .into(),
    )
}

/// A combination whose weights neither side can choose, since they hash the key and every point.
fn combined(points: &[G1Affine], public: &[u8], all: &[u8]) -> G1 {
    (1..)
        .zip(points)
        .map(|(index, point)| point * challenge(index, &[public, all]))
        .sum()
}

impl ListKey {
    pub fn generate() -> Self {
        Self(Zeroizing::new(Exponent::random(OsRng).to_repr().into()))
    }

    pub fn from_bytes(bytes: [u8; WORD]) -> Option<Self> {
        exponent(&bytes)
            .filter(|it| !it.is_zero_vartime())
            .map(|_| Self(bytes.into()))
    }

    pub fn as_bytes(&self) -> &[u8; WORD] {
        &self.0
    }

    fn exponent(&self) -> Exponent {
        exponent(&*self.0).expect("it was checked")
    }

    /// What a bundle publishes.
    pub fn public(&self) -> [u8; WORD] {
        encode([G1Affine::generator() * self.exponent()])
            .try_into()
            .expect("one point")
    }

    /// The tokens of the name with this key: for the names below it, and for itself.
    pub fn tokens(&self, key: &[u8]) -> [[u8; TOKEN_LEN]; 2] {
        let digest = digest(key);
        let point = (curve::map(digest).0 * self.exponent()).to_affine();
        [true, false].map(|is_below| token(digest, &point, is_below))
    }

    /// `None` unless `blinded` is what [`Blinded::points`](super::Blinded::points) could give.
    pub fn evaluate(&self, blinded: &[u8]) -> Option<Evaluation> {
        let points = decode(blinded).filter(|_| blinded.len() == Evaluation::QUESTION_LEN)?;
        let (key, public, nonce) = (self.exponent(), self.public(), Exponent::random(OsRng));
        let all = [blinded, &encode(points.iter().map(|it| it * key))].concat();
        let commitments = encode([
            G1Affine::generator() * nonce,
            combined(&points, &public, &all) * nonce,
        ]);
        let challenge = challenge(0, &[&public, &all, &commitments]);
        let response = nonce - challenge * key;
        Evaluation::from_bytes(
            &[
                &all,
                challenge.to_repr().as_ref(),
                response.to_repr().as_ref(),
            ]
            .concat(),
        )
    }
}

impl fmt::Debug for ListKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ListKey(..)")
    }
}

impl Evaluation {
    pub const QUESTION_LEN: usize = SUFFIXES * WORD;
    pub const LEN: usize = 2 * Self::QUESTION_LEN + 2 * WORD;

    /// It checks only the length.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Some(Self(Box::new(bytes.try_into().ok()?)))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &*self.0
    }

    /// Fails unless each answer is its point times the secret of this published key.
    pub fn check(&self, public: &[u8; WORD]) -> Result<(), Error> {
        let (all, proof) = self.0.split_at(2 * Self::QUESTION_LEN);
        let holds = || {
            let (key, points) = (decode(public)?[0], decode(all)?);
            let (claimed, response) = (exponent(&proof[..WORD])?, exponent(&proof[WORD..])?);
            let [asked, answered] =
                [&points[..SUFFIXES], &points[SUFFIXES..]].map(|it| combined(it, public, all));
            let commitments = encode([
                G1Affine::generator() * response + key * claimed,
                asked * response + answered * claimed,
            ]);
            (challenge(0, &[public, all, &commitments]) == claimed).then_some(())
        };
        holds().ok_or(Error::Evaluation)
    }

    /// The blinded points, and then the answers.
    pub(super) fn points(&self) -> Result<Vec<G1Affine>, Error> {
        decode(&self.0[..2 * Self::QUESTION_LEN]).ok_or(Error::Evaluation)
    }

    pub(crate) fn abscissas(&self) -> Result<Vec<Scalar>, Error> {
        Ok(self.points()?.iter().map(|it| it.x).collect())
    }
}
