//! The keys as the setup writes them, and the checks that a proving key from another party must pass.

use std::ops::Range;

use ff::Field;
use halo2curves::CurveAffine;
use halo2curves::bn256::{Fq, Fq2, G1Affine, G2Affine};
use rand_core::RngCore;
use rayon::prelude::*;
use zkmbc_backend::Error;
use zkmbc_curve::{Affine, Buckets, Point, Secret, fresh_rng};
use zkmbc_r1cs::R1cs;

use crate::domain::domain_size;
use crate::encoding::{Coordinate, Reader, Writer, check_points, malformed};
use crate::{VerifyingKey, subgroup};

/// Fewer values than the least prime factor of the twist's cofactor, 10069.
const WEIGHTS: u32 = 1 << 13;
const ROUNDS: usize = 6;

/// The points of bellman's `Parameters`, under the same names.
pub(crate) struct ProvingKey<G1: CurveAffine, G2: CurveAffine> {
    pub h: Vec<Affine<G1::Base>>,
    pub l: WirePoints<G1>,
    pub a: WirePoints<G1>,
    pub b_g1: WirePoints<G1>,
    pub b_g2: WirePoints<G2>,
}

/// One point for each wire, leaving out the identity.
pub(crate) struct WirePoints<C: CurveAffine> {
    /// Ascending.
    pub wires: Vec<u32>,
    pub points: Vec<Affine<C::Base>>,
}

impl<C: CurveAffine> WirePoints<C> {
    /// The wires whose scalar is not zero, and those scalars.
    pub fn nonzero(scalars: &[C::ScalarExt]) -> (Vec<u32>, Secret<C::ScalarExt>) {
        let is_nonzero = |wire: &u32| scalars[*wire as usize] != Field::ZERO;
        let wires: Vec<u32> = (0..scalars.len() as u32).filter(is_nonzero).collect();
        let scalars = Secret(wires.iter().map(|&wire| scalars[wire as usize]).collect());
        (wires, scalars)
    }
}

/// Some wires, and the bytes of their points.
pub(crate) type Place = (Vec<u32>, Range<usize>);

/// Where the parts of a [`ProvingKey`] lie in its bytes.
pub(crate) struct Layout {
    pub h: Range<usize>,
    /// L, A and B.
    pub g1: [Place; 3],
    pub b_g2: Place,
}

/// Takes the key, to free each part as soon as it is written.
pub(crate) fn write_proving(key: ProvingKey<G1Affine, G2Affine>) -> Vec<u8> {
    let mut writer = Writer::new();
    writer.count(key.h.len());
    writer.points(&{ key.h });
    for query in [key.l, key.a, key.b_g1] {
        write_query(&mut writer, query);
    }
    write_query(&mut writer, key.b_g2);
    writer.0
}

impl Layout {
    pub fn read(bytes: &[u8], r1cs: &R1cs) -> Result<Self, Error> {
        let mut reader = Reader::new(bytes)?;
        let powers = reader.count()?;
        if powers != domain_size(r1cs) - 1 {
            return Err(malformed("it belongs to another circuit"));
        }
        let h = reader.skip::<Fq>(powers)?;
        let mut in_g1 = || read_query::<Fq>(&mut reader, r1cs);
        let g1 = [in_g1()?, in_g1()?, in_g1()?];
        let b_g2 = read_query::<Fq2>(&mut reader, r1cs)?;
        reader.finish().map(|()| Self { h, g1, b_g2 })
    }

    pub fn check_points(&self, bytes: &[u8]) -> Result<(), Error> {
        for place in self.g1.iter().map(|(_, place)| place).chain([&self.h]) {
            check_points::<G1Affine>(&bytes[place.clone()])?;
        }
        // G1 is the whole curve, so only G2 has a subgroup to leave.
        let in_g2 = &bytes[self.b_g2.1.clone()];
        check_points::<G2Affine>(in_g2)?;
        match all_in_subgroup(Fq2::stored(in_g2))? {
            true => Ok(()),
            false => Err(malformed(subgroup::OUTSIDE)),
        }
    }
}

/// The length of a bitmap, the bitmap of the wires that have a point, then the points.
fn write_query<C: CurveAffine<Base: Coordinate>>(writer: &mut Writer, query: WirePoints<C>) {
    let mut bitmap = vec![0u8; query.wires.last().map_or(0, |&last| last as usize / 8 + 1)];
    for wire in query.wires {
        bitmap[wire as usize / 8] |= 1 << (wire % 8);
    }
    writer.count(bitmap.len());
    writer.0.extend(bitmap);
    writer.points(&query.points);
}

fn read_query<F: Coordinate>(reader: &mut Reader, r1cs: &R1cs) -> Result<Place, Error> {
    let len = reader.count()?;
    let bitmap = reader.bytes(len)?;
    match bitmap.last() {
        Some(0) => return Err(malformed("a list of wires is not canonical")),
        Some(last) if 8 * (len - 1) + last.ilog2() as usize >= r1cs.wires() => {
            return Err(malformed("it belongs to another circuit"));
        }
        _ => {}
    }
    let present = (0..8 * len).filter(|wire| bitmap[wire / 8] >> (wire % 8) & 1 == 1);
    let wires: Vec<u32> = present.map(|wire| wire as u32).collect();
    let place = reader.skip::<F>(wires.len())?;
    Ok((wires, place))
}

pub(crate) fn write_verifying(key: &VerifyingKey) -> Vec<u8> {
    let mut writer = Writer::new();
    [key.alpha_g1, key.beta_g1, key.delta_g1]
        .into_iter()
        .for_each(|point| writer.point(point));
    [key.beta_g2, key.gamma_g2, key.delta_g2]
        .into_iter()
        .for_each(|point| writer.point(point));
    writer.count(key.ic.len());
    key.ic.iter().for_each(|&point| writer.point(point));
    writer.0
}

/// Tests random sums. At most one of a stray point's weights cancels its stray part, so a round
/// misses it once in 2^13, and all rounds once in 2^78. The key's maker cannot foresee the weights.
pub(crate) fn all_in_subgroup(points: &[impl Point<Fq2>]) -> Result<bool, Error> {
    let round = |_| {
        let mut rng = fresh_rng().map_err(crate::no_randomness)?;
        let mut buckets = Buckets::new(WEIGHTS as usize / 2);
        let weight = || (rng.next_u32() % WEIGHTS) as i32 - WEIGHTS as i32 / 2;
        buckets.add_multiples(std::iter::repeat_with(weight), points);
        Ok(subgroup::contains(buckets.weighted_sum::<G2Affine>()))
    };
    (0..ROUNDS)
        .into_par_iter()
        .map(round)
        .try_reduce(|| true, |a, b| Ok(a && b))
}
