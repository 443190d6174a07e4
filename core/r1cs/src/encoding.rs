//! The stored form of matrices, and digests.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::{Entry, Error, Matrix, R1cs, Scalar, WireCounts};

const FORMAT_VERSION: u32 = 1;

/// A SHA-256 digest, shown in hexadecimal.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Digest(#[serde(with = "hex")] pub [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::str::FromStr for Digest {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(&(FORMAT_VERSION, value)).expect("plain data always serialises")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    let damaged = |_| Error::Malformed("its encoding is cut short or invalid");
    let (version, rest) = postcard::take_from_bytes::<u32>(bytes).map_err(damaged)?;
    if version != FORMAT_VERSION {
        return Err(Error::Version(version));
    }
    match postcard::take_from_bytes(rest).map_err(damaged)? {
        (value, []) => Ok(value),
        _ => Err(Error::Malformed("bytes follow its end")),
    }
}

/// Field elements as 32 little-endian bytes, accepted only in canonical form.
pub(crate) mod scalars {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    use crate::{Scalar, scalar};

    pub fn serialize<S: Serializer>(values: &[Scalar], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(values.iter().map(scalar::to_bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Scalar>, D::Error> {
        let values = Vec::<[u8; 32]>::deserialize(from)?.into_iter();
        let values = values.map(scalar::from_bytes).collect::<Option<_>>();
        values.ok_or_else(|| D::Error::custom("a field element is not canonical"))
    }
}

/// Columns of small, repetitive numbers, which compress far better than rows of entries.
#[derive(Serialize, Deserialize)]
struct StoredMatrix {
    row_lengths: Vec<u32>,
    /// Each wire less the one at the same place in the last row of that length.
    wire_steps: Vec<i32>,
    coefficients: Vec<u32>,
}

/// Predicts a wire from the last row of the same length: neighbouring bits give like rows.
#[derive(Default)]
struct WirePredictor {
    last_rows: Vec<Vec<u32>>,
}

impl WirePredictor {
    const LONGEST_ROW: usize = 16;

    /// Calls `wire` with each place's prediction; a long row predicts from its previous entry.
    fn row(&mut self, length: usize, mut wire: impl FnMut(usize, u32) -> u32) {
        if length > Self::LONGEST_ROW {
            (0..length).fold(0, |previous, place| wire(place, previous));
            return;
        }
        while self.last_rows.len() <= length {
            self.last_rows.push(vec![0; self.last_rows.len()]);
        }
        for (place, last) in self.last_rows[length].iter_mut().enumerate() {
            *last = wire(place, *last);
        }
    }
}

impl StoredMatrix {
    fn new(matrix: &Matrix) -> Self {
        let mut predictor = WirePredictor::default();
        let mut wire_steps = Vec::with_capacity(matrix.entries().len());
        for row in matrix.rows() {
            predictor.row(row.len(), |place, predicted| {
                wire_steps.push(row[place].wire.wrapping_sub(predicted) as i32);
                row[place].wire
            });
        }
        Self {
            row_lengths: matrix.rows().map(|row| row.len() as u32).collect(),
            wire_steps,
            coefficients: matrix.entries().iter().map(|e| e.coefficient).collect(),
        }
    }

    fn into_matrix(self) -> Result<Matrix, Error> {
        let total: u64 = self.row_lengths.iter().map(|&n| u64::from(n)).sum();
        if total != self.wire_steps.len() as u64
            || total != self.coefficients.len() as u64
            || total > u64::from(u32::MAX)
        {
            return Err(Error::Malformed("its rows do not add up to its entries"));
        }
        let (mut matrix, mut predictor) = (Matrix::default(), WirePredictor::default());
        let (mut start, mut row) = (0, Vec::new());
        for length in self.row_lengths {
            predictor.row(length as usize, |place, predicted| {
                let wire = predicted.wrapping_add(self.wire_steps[start + place] as u32);
                let coefficient = self.coefficients[start + place];
                row.push(Entry { wire, coefficient });
                wire
            });
            start += row.len();
            matrix.push_row(row.drain(..));
        }
        Ok(matrix)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredR1cs {
    counts: WireCounts,
    #[serde(with = "scalars")]
    coefficients: Vec<Scalar>,
    matrices: [StoredMatrix; 3],
}

impl StoredR1cs {
    pub(crate) fn new(r1cs: &R1cs) -> Self {
        Self {
            counts: r1cs.counts(),
            coefficients: r1cs.coefficients().to_vec(),
            matrices: r1cs.matrices().each_ref().map(StoredMatrix::new),
        }
    }

    pub(crate) fn into_r1cs(self) -> Result<R1cs, Error> {
        let [a, b, c] = self.matrices.map(StoredMatrix::into_matrix);
        R1cs::new(self.counts, self.coefficients, [a?, b?, c?])
    }
}

impl R1cs {
    /// A versioned encoding. It is not compressed, and compresses well.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(&StoredR1cs::new(self))
    }

    /// Takes memory in proportion to the length of `bytes`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        decode::<StoredR1cs>(bytes)?.into_r1cs()
    }

    /// Equal digests mean that the same keys serve.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.to_bytes())
    }
}
