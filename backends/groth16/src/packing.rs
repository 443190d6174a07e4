//! A proving key as it travels: each point as its x and one bit of its y, in half the bytes.
//!
//! All else is as in the key. The top bit of a packed point is the lowest bit of its y as the key
//! stores it, or of y's imaginary part if the real one is zero.

use std::io::{self, Read, Write};
use std::ops::Range;

use ff::Field;
use halo2curves::CurveAffine;
use halo2curves::bn256::{Fq, Fq2, G1Affine, G2Affine};
use rayon::prelude::*;
use zkmbc_curve::{Point, Roots};
use zkmbc_r1cs::R1cs;

use crate::domain::domain_size;
use crate::encoding::{Coordinate, Reader, are_reduced, malformed};

const SIGN: u8 = 0x80;
/// One bit for each wire of the largest domain.
const MAX_BITMAP: u64 = 1 << 25;
/// Of packed points, read and unpacked together.
const BATCH_BYTES: u64 = 1 << 19;
const POINTS_PER_TASK: usize = 256;

/// What a stretch of a key holds.
#[derive(Clone, Copy)]
enum Content {
    Plain,
    G1,
    G2,
}

impl Content {
    /// The bytes of an item when packed, and in the key.
    fn sizes(self) -> (u64, u64) {
        match self {
            Self::Plain => (1, 1),
            Self::G1 => (Fq::BYTES as u64, 2 * Fq::BYTES as u64),
            Self::G2 => (Fq2::BYTES as u64, 2 * Fq2::BYTES as u64),
        }
    }
}

/// A key in either form, from its start.
trait Walk {
    fn plain(&mut self, len: u64) -> io::Result<Vec<u8>>;
    fn points(&mut self, content: Content, count: u64) -> io::Result<()>;

    fn count(&mut self) -> io::Result<u64> {
        let bytes = self.plain(4)?;
        Ok((bytes.iter()).rfold(0, |high, &byte| high << 8 | u64::from(byte)))
    }

    /// In the order of [`crate::keys::write_proving`].
    fn walk(&mut self) -> io::Result<()> {
        Reader::new(&self.plain(4)?).map_err(io::Error::other)?;
        let powers = self.count()?;
        self.points(Content::G1, powers)?;
        for content in [Content::G1, Content::G1, Content::G1, Content::G2] {
            let len = self.count()?;
            if len > MAX_BITMAP {
                return Err(invalid("a list of wires is too long"));
            }
            let bitmap = self.plain(len)?;
            let wires = bitmap.iter().map(|it| u64::from(it.count_ones()));
            self.points(content, wires.sum())?;
        }
        Ok(())
    }
}

fn invalid(reason: &str) -> io::Error {
    io::Error::other(malformed(reason))
}

/// Gives exactly the bytes in a range of a key.
pub type KeyBytes<'a> = &'a dyn Fn(Range<u64>) -> io::Result<Vec<u8>>;

/// Where a key's points lie. With it, any piece of the packed key is made when it is asked for.
pub struct Packing(Vec<(Content, u64)>);

struct Survey<'a> {
    key: KeyBytes<'a>,
    rest: Range<u64>,
    stretches: Vec<(Content, u64)>,
}

impl Walk for Survey<'_> {
    fn plain(&mut self, len: u64) -> io::Result<Vec<u8>> {
        let start = self.rest.start;
        self.points(Content::Plain, len)?;
        (self.key)(start..self.rest.start)
    }

    fn points(&mut self, content: Content, count: u64) -> io::Result<()> {
        self.stretches.push((content, count));
        self.rest.start += count * content.sizes().1;
        match self.rest.start <= self.rest.end {
            true => Ok(()),
            false => Err(invalid("it is cut short")),
        }
    }
}

impl Packing {
    /// Reads all of a key of `len` bytes but its points.
    pub fn of(key: KeyBytes, len: u64) -> io::Result<Self> {
        let mut survey = Survey {
            key,
            rest: 0..len,
            stretches: Vec::new(),
        };
        survey.walk()?;
        match survey.rest.is_empty() {
            true => Ok(Self(survey.stretches)),
            false => Err(invalid("bytes follow its end")),
        }
    }

    /// No packed key of this circuit is longer.
    pub fn max_size(r1cs: &R1cs) -> u64 {
        let (powers, wires) = (domain_size(r1cs) as u64, r1cs.wires() as u64);
        let (g1, g2) = (Content::G1.sizes().0, Content::G2.sizes().0);
        8 + powers * g1 + 4 * (4 + wires.div_ceil(8)) + wires * (3 * g1 + g2)
    }

    /// The length of the packed key.
    pub fn size(&self) -> u64 {
        (self.0.iter().map(|(it, count)| count * it.sizes().0)).sum()
    }

    /// Up to `most` bytes of the packed key, from `offset`.
    pub fn read_at(&self, key: KeyBytes, offset: u64, most: usize) -> io::Result<Vec<u8>> {
        let (stop, mut piece) = (offset.saturating_add(most as u64), Vec::new());
        let (mut start, mut start_in_key) = (0, 0);
        for &(content, count) in &self.0 {
            let (packed, stored) = content.sizes();
            let end = start + count * packed;
            if start.max(offset) < end.min(stop) {
                let (from, to) = (start.max(offset) - start, end.min(stop) - start);
                let place = |item: u64| start_in_key + item * stored;
                let mut items = key(place(from / packed)..place(to.div_ceil(packed)))?;
                if packed < stored {
                    items = pack(&items, packed as usize);
                }
                piece.extend(&items[(from % packed) as usize..][..(to - from) as usize]);
            }
            (start, start_in_key) = (end, start_in_key + count * stored);
        }
        Ok(piece)
    }

    /// Writes the key whose packed form comes from a party that is not trusted. It holds one batch
    /// of points at a time. Each lies on its curve, but those of G2 may lie outside the subgroup.
    pub fn unpack(packed: &mut dyn Read, key: &mut dyn Write) -> io::Result<()> {
        let mut unpacker = Unpacker { packed, key };
        unpacker.walk()?;
        match unpacker.packed.read(&mut [0])? {
            0 => Ok(()),
            _ => Err(invalid("bytes follow its end")),
        }
    }
}

fn pack(points: &[u8], coordinate: usize) -> Vec<u8> {
    let mut packed = Vec::with_capacity(points.len() / 2);
    for point in points.chunks(2 * coordinate) {
        let (x, y) = point.split_at(coordinate);
        packed.extend(&x[..coordinate - 1]);
        packed.push(x[coordinate - 1] | sign(y));
    }
    packed
}

/// The modulus is odd, so this differs between y and -y.
fn sign(y: &[u8]) -> u8 {
    let first = y.chunks(Fq::BYTES).find(|it| **it != [0; Fq::BYTES]);
    first.map_or(0, |it| (it[0] & 1) * SIGN)
}

struct Unpacker<'a> {
    packed: &'a mut dyn Read,
    key: &'a mut dyn Write,
}

impl Unpacker<'_> {
    /// Allocates only for bytes that are really there.
    fn take(&mut self, len: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match self.packed.take(len).read_to_end(&mut bytes)? as u64 == len {
            true => Ok(bytes),
            false => Err(invalid("it is cut short")),
        }
    }
}

impl Walk for Unpacker<'_> {
    fn plain(&mut self, len: u64) -> io::Result<Vec<u8>> {
        let bytes = self.take(len)?;
        self.key.write_all(&bytes).map(|()| bytes)
    }

    fn points(&mut self, content: Content, count: u64) -> io::Result<()> {
        let mut left = count * content.sizes().0;
        while left > 0 {
            let batch = self.take(left.min(BATCH_BYTES))?;
            left -= batch.len() as u64;
            let points = match content {
                Content::Plain => Some(batch),
                Content::G1 => unpack_batch::<G1Affine>(&batch),
                Content::G2 => unpack_batch::<G2Affine>(&batch),
            };
            let no_point = || invalid("a point is off the curve or not canonical");
            self.key.write_all(&points.ok_or_else(no_point)?)?;
        }
        Ok(())
    }
}

fn unpack_batch<C: CurveAffine<Base: Coordinate + Roots>>(packed: &[u8]) -> Option<Vec<u8>> {
    let (mut points, task) = (vec![0; 2 * packed.len()], POINTS_PER_TASK * C::Base::BYTES);
    let tasks = packed.par_chunks(task).zip(points.par_chunks_mut(2 * task));
    (tasks.all(|(packed, points)| unpack_points::<C>(packed, points))).then_some(points)
}

/// Returns whether each x is a point's. `points` must hold zeros.
fn unpack_points<C: CurveAffine<Base: Coordinate + Roots>>(
    packed: &[u8],
    points: &mut [u8],
) -> bool {
    let size = C::Base::BYTES;
    for (point, x) in points.chunks_mut(2 * size).zip(packed.chunks(size)) {
        point[..size].copy_from_slice(x);
        point[size - 1] &= !SIGN;
    }
    if !(points.chunks(2 * size)).all(|it| are_reduced(&it[..size])) {
        return false;
    }
    let xs = C::Base::stored(points).iter().map(|it| it.affine().x);
    let squares = Vec::from_iter(xs.map(|x| x.square() * x + C::b()));
    let roots = C::Base::roots(&squares);
    let slots = points.chunks_mut(2 * size).zip(packed.chunks(size));
    for ((point, x), root) in slots.zip(&roots) {
        let y = &mut point[size..];
        root.write(y);
        if sign(y) != x[size - 1] & SIGN {
            (-*root).write(y);
        }
    }
    roots.iter().map(Field::square).eq(squares)
}
