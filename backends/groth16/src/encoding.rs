//! Points of keys as bytes: x, then y. The identity has no form.
//!
//! An element is its product with 2^256, reduced and little-endian. That is how the arithmetic
//! holds it, so a mapped key is used where it lies.

#[cfg(feature = "prover")]
use std::ops::Range;

use ff::Field;
use halo2curves::CurveAffine;
use halo2curves::bn256::{Fq, Fq2};
use rayon::prelude::*;
use zkmbc_backend::Error;
use zkmbc_curve::{Affine, Point};
use zkmbc_field::Arithmetic;

const VERSION: u32 = 1;
const POINTS_PER_TASK: usize = 4096;

pub(crate) fn malformed(reason: &str) -> Error {
    Error::MalformedKey(reason.to_owned())
}

pub(crate) trait Coordinate: Field {
    const BYTES: usize;
    type Stored: Point<Self>;
    fn stored(bytes: &[u8]) -> &[Self::Stored];
    #[cfg(feature = "prover")]
    fn write(&self, bytes: &mut [u8]);
}

/// The library's reader of plain numbers knows the modulus.
pub(crate) fn are_reduced(bytes: &[u8]) -> bool {
    bytes
        .as_chunks()
        .0
        .iter()
        .all(|it| Fq::from_bytes(it).is_some().into())
}

impl Coordinate for Fq {
    const BYTES: usize = 32;
    type Stored = [u8; 64];

    fn stored(bytes: &[u8]) -> &[[u8; 64]] {
        bytes.as_chunks().0
    }

    #[cfg(feature = "prover")]
    fn write(&self, bytes: &mut [u8]) {
        bytes.copy_from_slice(self.0.map(u64::to_le_bytes).as_flattened());
    }
}

impl Coordinate for Fq2 {
    const BYTES: usize = 64;
    type Stored = [u8; 128];

    fn stored(bytes: &[u8]) -> &[[u8; 128]] {
        bytes.as_chunks().0
    }

    #[cfg(feature = "prover")]
    fn write(&self, bytes: &mut [u8]) {
        self.c0().write(&mut bytes[..Fq::BYTES]);
        self.c1().write(&mut bytes[Fq::BYTES..]);
    }
}

/// Checks that they lie on the curve, but not that they lie in its subgroup.
pub(crate) fn check_points<C: CurveAffine<Base: Coordinate>>(bytes: &[u8]) -> Result<(), Error> {
    let is_on_curve =
        |Affine { x, y }: Affine<C::Base>| y.squared() == x.squared().times(&x).plus(&C::b());
    let are_points = |bytes: &[u8]| {
        are_reduced(bytes)
            && C::Base::stored(bytes)
                .iter()
                .all(|it| is_on_curve(it.affine()))
    };
    match bytes
        .par_chunks(POINTS_PER_TASK * 2 * C::Base::BYTES)
        .all(are_points)
    {
        true => Ok(()),
        false => Err(malformed(
            "a point is the identity, off the curve or not canonical",
        )),
    }
}

#[cfg(feature = "prover")]
pub(crate) struct Writer(pub Vec<u8>);

#[cfg(feature = "prover")]
impl Writer {
    pub fn new() -> Self {
        Self(VERSION.to_le_bytes().to_vec())
    }

    pub fn count(&mut self, count: usize) {
        self.0.extend((count as u32).to_le_bytes());
    }

    pub fn points<F: Coordinate>(&mut self, points: &[Affine<F>]) {
        let start = self.0.len();
        self.0.resize(start + points.len() * 2 * F::BYTES, 0);
        let slots = self.0[start..].par_chunks_mut(2 * F::BYTES).zip(points);
        slots
            .with_min_len(POINTS_PER_TASK)
            .for_each(|(slot, point)| {
                let (x, y) = slot.split_at_mut(F::BYTES);
                point.x.write(x);
                point.y.write(y);
            });
    }

    pub fn point<C: CurveAffine<Base: Coordinate>>(&mut self, point: C) {
        self.points(&[Affine::from_library(point)]);
    }
}

/// Allocates only for bytes that are really there.
pub(crate) struct Reader<'a> {
    rest: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self, Error> {
        let mut reader = Self {
            rest: bytes,
            position: 0,
        };
        match reader.count()? {
            version if version == VERSION as usize => Ok(reader),
            version => Err(malformed(&format!(
                "its version is {version}, and this release reads {VERSION}"
            ))),
        }
    }

    pub fn bytes(&mut self, len: usize) -> Result<&'a [u8], Error> {
        let bytes = (self.rest.split_off(..len)).ok_or_else(|| malformed("it is cut short"))?;
        self.position += len;
        Ok(bytes)
    }

    pub fn count(&mut self) -> Result<usize, Error> {
        Ok(self
            .bytes(4)?
            .iter()
            .rev()
            .fold(0, |high, &byte| high << 8 | usize::from(byte)))
    }

    /// Where the next points lie. They are not looked at.
    #[cfg(feature = "prover")]
    pub fn skip<F: Coordinate>(&mut self, count: usize) -> Result<Range<usize>, Error> {
        let start = self.position;
        self.bytes(count.saturating_mul(2 * F::BYTES))?;
        Ok(start..self.position)
    }

    /// As [`check_points`] checks it.
    pub fn point<C: CurveAffine<Base: Coordinate>>(&mut self) -> Result<C, Error> {
        let bytes = self.bytes(2 * C::Base::BYTES)?;
        check_points::<C>(bytes)?;
        Ok(C::Base::stored(bytes)[0].affine().to_library())
    }

    pub fn finish(self) -> Result<(), Error> {
        if self.rest.is_empty() {
            Ok(())
        } else {
            Err(malformed("bytes follow its end"))
        }
    }
}
