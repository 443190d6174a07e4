//! Sets and trees as bytes. Numbers are little-endian.
//!
//! A set: a version byte, the root's flags, the number of other marks (u32), and two DEFLATE
//! streams, each after its length (u32). The first gives for each mark how many bytes its key
//! shares with the key before. The second gives the rest of each key, with the mark's flags in
//! place of the final dot.
//!
//! A tree: its depth (u8), its set, and the node above each block of 64 leaves (32 bytes).

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::Arc;

use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use sha2::{Digest as _, Sha256};
use zkmbc_poseidon::Scalar;
use zkmbc_r1cs::Digest;

use crate::intervals::Intervals;
use crate::key::{self, Keys, common_prefix};
use crate::set::DOMAIN;
use crate::tree::{check_fit, leaf_slots};
use crate::{Error, MAX_DEPTH, NameSet, Tree};

const VERSION: u8 = 1;
/// What a stored set may expand to.
pub(crate) const MAX_KEY_BYTES: usize = 512 << 20;

const CUT_SHORT: Error = Error::Damaged("it is cut short");

impl NameSet {
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut shared_lengths, mut suffixes) = (Vec::new(), Vec::new());
        let mut previous: &[u8] = &[];
        for (key, flags) in self.marks.iter() {
            let shared = common_prefix(previous, key);
            shared_lengths.push(shared as u8);
            suffixes.extend_from_slice(&key[shared..key.len() - 1]);
            suffixes.push(flags);
            previous = key;
        }
        let mut bytes = vec![VERSION, self.root];
        bytes.extend((self.marks.len() as u32).to_le_bytes());
        for stream in [shared_lengths, suffixes] {
            let stream = deflate(&stream);
            bytes.extend((stream.len() as u32).to_le_bytes());
            bytes.extend(stream);
        }
        bytes
    }

    /// Equal sets have equal digests, however a release compresses them.
    pub fn digest(&self) -> Digest {
        let mut hasher = Sha256::new_with_prefix([VERSION, self.root]);
        for (key, flags) in self.marks.iter() {
            hasher.update(&key[..key.len() - 1]);
            hasher.update([flags]);
        }
        Digest(hasher.finalize().into())
    }

    /// Reads the output of [`Self::to_bytes`], up to twice the entries of the deepest tree:
    /// that is how far two sets can differ.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self, Error> {
        let set = read_set(&mut bytes, 2 * leaf_slots(MAX_DEPTH))?;
        if !bytes.is_empty() {
            return Err(Error::Damaged("bytes follow its end"));
        }
        Ok(set)
    }
}

impl Tree {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![self.depth() as u8];
        bytes.extend(self.set().to_bytes());
        bytes.extend(self.block_nodes().iter().flat_map(Scalar::to_bytes));
        bytes
    }

    /// Hashes only the top of the tree. If the stored nodes are not those of the names, paths
    /// do not lead to the root, and [`Self::verify`] fails.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self, Error> {
        let depth = u8::from_le_bytes(take(&mut bytes)?).into();
        let set = read_set(&mut bytes, leaf_slots(depth))?;
        check_fit(&set, depth)?;
        let intervals = Intervals::of(&set);
        if bytes.len() != 32 * intervals.block_count() {
            return Err(Error::Damaged("its nodes do not match its size"));
        }
        let nodes = (bytes.as_chunks().0.iter())
            .map(|node| Scalar::from_bytes(node).into_option())
            .collect::<Option<_>>()
            .ok_or(Error::Damaged("a node is not a field element"))?;
        Ok(Self::assemble(set, depth, intervals, nodes))
    }
}

fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    (encoder.write_all(bytes))
        .and_then(|()| encoder.finish())
        .expect("writing to memory succeeds")
}

fn read_set(bytes: &mut &[u8], max_marks: u64) -> Result<NameSet, Error> {
    let [version, root] = take(bytes)?;
    if version != VERSION || root > DOMAIN {
        return Err(Error::Damaged("its version is unknown"));
    }
    let count = u32::from_le_bytes(take(bytes)?);
    if u64::from(count) > max_marks {
        return Err(Error::Damaged("it has more entries than its tree holds"));
    }
    let mut shared_lengths = take_stream(bytes)?;
    let mut suffixes = take_stream(bytes)?;

    let mut marks = Keys::default();
    let (mut key, mut previous) = (Vec::new(), Vec::new());
    for _ in 0..count {
        let shared = next_byte(&mut shared_lengths)?.into();
        key.clear();
        key.extend_from_slice(previous.get(..shared).ok_or(CUT_SHORT)?);
        let flags = loop {
            match next_byte(&mut suffixes)? {
                flags @ 1..=DOMAIN => break flags,
                _ if key.len() > u8::MAX.into() => return Err(Error::Damaged("a name is long")),
                byte => key.push(byte),
            }
        };
        key.push(b'.');
        if !key::is_valid(&key) || key <= previous {
            return Err(Error::Damaged("its names are not canonical and in order"));
        }
        if marks.byte_len() + key.len() > MAX_KEY_BYTES {
            return Err(Error::SetSize);
        }
        marks.push(&key, flags);
        std::mem::swap(&mut key, &mut previous);
    }
    for mut stream in [shared_lengths, suffixes] {
        if !stream.fill_buf().is_ok_and(<[u8]>::is_empty) {
            return Err(Error::Damaged("bytes follow its last name"));
        }
    }
    Ok(NameSet {
        root,
        marks: Arc::new(marks),
    })
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Error> {
    let (&taken, rest) = bytes.split_first_chunk().ok_or(CUT_SHORT)?;
    *bytes = rest;
    Ok(taken)
}

fn take_stream<'a>(bytes: &mut &'a [u8]) -> Result<BufReader<DeflateDecoder<&'a [u8]>>, Error> {
    let length = u32::from_le_bytes(take(bytes)?) as usize;
    let stream = bytes.split_off(..length).ok_or(CUT_SHORT)?;
    Ok(BufReader::new(DeflateDecoder::new(stream)))
}

fn next_byte(stream: &mut impl Read) -> Result<u8, Error> {
    let mut byte = [0];
    stream.read_exact(&mut byte).map_err(|_| CUT_SHORT)?;
    Ok(byte[0])
}
