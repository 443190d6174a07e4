//! The client's side: it blinds a name's suffixes, and unblinds the answers.

use std::fmt;

use ff::Field;
use halo2curves::group::Curve;
use halo2curves::grumpkin::G1Affine;
use rand_core::{OsRng, RngCore};
use zeroize::Zeroizing;
use zkmbc_r1cs::{Inputs, Scalar};

use super::curve::{self, DIGITS, MAP_VALUES};
use super::evaluation::encode;
use super::{Evaluation, SUFFIXES, digest};
use crate::{Error, input};

struct Suffix {
    point: G1Affine,
    values: [Scalar; MAP_VALUES],
    digits: Zeroizing<Vec<bool>>,
}

/// A question that awaits its answer. Use it once: the same points again would show the same name.
pub struct Blinded(Vec<Suffix>);

/// An answered question, ready for a proof.
#[derive(Clone)]
pub struct Lookup {
    pub(crate) evaluation: Evaluation,
    pub(crate) secrets: Inputs,
}

impl Blinded {
    /// `key` is a name backwards, with a dot after each label. A short name fills the
    /// last places itself, under fresh blinding, so that the number of its labels is hidden.
    pub fn new(key: &[u8]) -> Self {
        let ends = (1..=key.len()).filter(|&end| key[end - 1] == b'.');
        let suffix = |end: usize| {
            let mut random = Zeroizing::new([0; DIGITS]);
            OsRng.fill_bytes(&mut *random);
            let (point, values) = curve::map(digest(&key[..end]));
            Suffix {
                point,
                values,
                digits: Zeroizing::new(random.iter().map(|it| it & 1 == 1).collect()),
            }
        };
        Self(
            ends.chain(std::iter::repeat(key.len()))
                .take(SUFFIXES)
                .map(suffix)
                .collect(),
        )
    }

    /// What the middlebox is sent.
    pub fn points(&self) -> Vec<u8> {
        encode(
            self.0
                .iter()
                .map(|it| it.point * curve::exponent(&it.digits)),
        )
    }

    /// Fails unless `evaluation` answers this question under the published key. With a key for
    /// each client, a middlebox could tell clients apart, or give each its own list.
    pub fn finish(self, evaluation: Evaluation, public: &[u8; 32]) -> Result<Lookup, Error> {
        evaluation.check(public)?;
        if !evaluation.as_bytes().starts_with(&self.points()) {
            return Err(Error::Evaluation);
        }
        let mut values = Vec::new();
        for (it, answer) in self.0.iter().zip(&evaluation.points()?[SUFFIXES..]) {
            let inverse = curve::exponent(&it.digits)
                .invert()
                .expect("it is between 0 and the order");
            let unblinded = (answer * inverse).to_affine();
            values.extend(it.values.into_iter().chain([unblinded.x, unblinded.y]));
            values.extend(
                [it.point, unblinded]
                    .iter()
                    .flat_map(|base| curve::slopes(base, &it.digits)),
            );
        }
        let digits = self
            .0
            .iter()
            .flat_map(|it| it.digits.iter())
            .map(|&it| u64::from(it));
        Ok(Lookup {
            evaluation,
            secrets: Inputs::new()
                .with(input::CURVE_VALUES, values)
                .with(input::BLINDING_DIGITS, digits),
        })
    }
}

impl fmt::Debug for Lookup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Lookup(..)")
    }
}
