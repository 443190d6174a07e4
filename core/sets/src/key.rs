//! Keys: names as reversed bytes, so that a domain's key begins the key of every name below it.

use rayon::prelude::*;
use zkmbc_poseidon::Scalar;

use crate::name::{MAX_LABEL, MAX_NAME};

/// Field elements in a key or a bound.
pub const KEY_LIMBS: usize = 9;
/// Bytes in each of them.
pub const LIMB_BYTES: usize = 31;
/// The length to which keys and bounds are padded with zeros.
pub const KEY_BYTES: usize = KEY_LIMBS * LIMB_BYTES;

/// Pads a key with zeros and packs it into big-endian limbs, which compare as its bytes do.
/// Bytes past [`KEY_BYTES`] are ignored.
pub fn key_limbs(key: &[u8]) -> [Scalar; KEY_LIMBS] {
    let mut limbs = [Scalar::zero(); KEY_LIMBS];
    for (limb, chunk) in limbs.iter_mut().zip(key.chunks(LIMB_BYTES)) {
        let mut bytes = [0; LIMB_BYTES + 1];
        bytes[1..=chunk.len()].copy_from_slice(chunk);
        let words = bytes.as_chunks().0;
        *limb = Scalar::from_raw([3, 2, 1, 0].map(|i| u64::from_be_bytes(words[i])));
    }
    limbs
}

/// The inverse of [`key_limbs`], without the padding.
pub(crate) fn from_limbs(limbs: &[Scalar]) -> Vec<u8> {
    let mut key: Vec<u8> = limbs
        .iter()
        .flat_map(|limb| limb.to_bytes().into_iter().take(LIMB_BYTES).rev())
        .collect();
    key.truncate(key.iter().rposition(|&b| b != 0).map_or(0, |last| last + 1));
    key
}

/// Whether this is the key of a name other than the root.
pub(crate) fn is_valid(key: &[u8]) -> bool {
    let is_label = |label: &[u8]| {
        (1..=MAX_LABEL).contains(&label.len())
            && (label.iter()).all(|byte| byte.is_ascii_graphic() && !byte.is_ascii_uppercase())
    };
    key.len() <= MAX_NAME + 1
        && (key.strip_suffix(b".")).is_some_and(|rest| rest.split(|&b| b == b'.').all(is_label))
}

pub(crate) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// Many keys, each with a byte of flags, in two allocations.
#[derive(Clone, Debug, Default)]
pub(crate) struct Keys {
    bytes: Vec<u8>,
    slots: Vec<Slot>,
}

/// A key's offset, length and flags, in 48, 8 and 8 bits.
#[derive(Clone, Copy, Debug)]
struct Slot(u64);

impl Slot {
    fn key(self, bytes: &[u8]) -> &[u8] {
        &bytes[(self.0 >> 16) as usize..][..usize::from((self.0 >> 8) as u8)]
    }

    fn flags(self) -> u8 {
        self.0 as u8
    }
}

impl Keys {
    pub(crate) fn push(&mut self, key: &[u8], flags: u8) {
        debug_assert!(key.len() <= MAX_NAME + 1);
        let place = (self.bytes.len() as u64) << 16 | (key.len() as u64) << 8;
        self.slots.push(Slot(place | u64::from(flags)));
        self.bytes.extend_from_slice(key);
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&[u8], u8)> {
        (self.slots.iter()).map(|slot| (slot.key(&self.bytes), slot.flags()))
    }

    /// Sorts, and merges equal keys into one that has the flags of all.
    pub(crate) fn sort(&mut self) {
        let bytes = &self.bytes;
        (self.slots).par_sort_unstable_by(|a, b| a.key(bytes).cmp(b.key(bytes)));
        self.slots.dedup_by(|next, kept| {
            let equal = next.key(bytes) == kept.key(bytes);
            if equal {
                kept.0 |= u64::from(next.flags());
            }
            equal
        });
    }

    /// A key's flags, or zero if it is absent. The keys must be sorted.
    pub(crate) fn flags(&self, key: &[u8]) -> u8 {
        (self.slots)
            .binary_search_by(|slot| slot.key(&self.bytes).cmp(key))
            .map_or(0, |index| self.slots[index].flags())
    }
}

/// While sorted keys are visited, what each inherits from the nearest domain above it.
pub(crate) struct Ancestors<'a, T> {
    outermost: T,
    open: Vec<(&'a [u8], T)>,
}

impl<'a, T: Copy> Ancestors<'a, T> {
    pub(crate) fn new(outermost: T) -> Self {
        Self {
            outermost,
            open: Vec::new(),
        }
    }

    pub(crate) fn inherited_by(&mut self, key: &[u8]) -> T {
        while (self.open.pop_if(|(domain, _)| !key.starts_with(domain))).is_some() {}
        self.open.last().map_or(self.outermost, |&(_, state)| state)
    }

    pub(crate) fn bequeath(&mut self, key: &'a [u8], state: T) {
        self.open.push((key, state));
    }
}
