//! What a prover supplies: named inputs, and answers to set lookups.

use std::collections::BTreeMap;

use ff::Field;
use zeroize::Zeroize;

use crate::Scalar;

/// One value of an input or a hint. Booleans are the words 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Datum {
    Word(u64),
    Field(Scalar),
}

impl From<u64> for Datum {
    fn from(word: u64) -> Self {
        Self::Word(word)
    }
}

impl From<Scalar> for Datum {
    fn from(element: Scalar) -> Self {
        Self::Field(element)
    }
}

impl Default for Datum {
    fn default() -> Self {
        Self::Field(Scalar::ZERO)
    }
}

impl zeroize::DefaultIsZeroes for Datum {}

/// Lists of values by input name. They may be keys, so they are wiped and never printed.
#[derive(Clone, Default)]
pub struct Inputs(BTreeMap<String, Vec<Datum>>);

impl Inputs {
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the input `name`, replacing its earlier values.
    pub fn with(mut self, name: &str, values: impl IntoIterator<Item = impl Into<Datum>>) -> Self {
        let values = values.into_iter().map(Into::into).collect();
        self.0.insert(name.to_owned(), values).zeroize();
        self
    }

    pub fn with_bytes(self, name: &str, bytes: &[u8]) -> Self {
        self.with(name, bytes.iter().map(|&byte| u64::from(byte)))
    }

    /// Adds all of `other`, which wins where both have a name.
    pub fn merged(self, other: &Self) -> Self {
        other.iter().fold(self, |all, (name, values)| {
            all.with(name, values.iter().copied())
        })
    }

    pub fn get(&self, name: &str) -> Option<&[Datum]> {
        self.0.get(name).map(Vec::as_slice)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[Datum])> {
        self.0
            .iter()
            .map(|(name, values)| (name.as_str(), values.as_slice()))
    }
}

impl Drop for Inputs {
    fn drop(&mut self) {
        self.0.values_mut().for_each(Zeroize::zeroize);
    }
}

/// Values that a dishonest prover puts in place of hints.
#[derive(Clone, Debug, Default)]
pub struct HintOverrides(BTreeMap<String, BTreeMap<u32, Datum>>);

impl HintOverrides {
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the `index`th hint that the circuit declared under `name`.
    pub fn with(mut self, name: &str, index: u32, value: impl Into<Datum>) -> Self {
        let values = self.0.entry(name.to_owned()).or_default();
        values.insert(index, value.into());
        self
    }

    pub fn get(&self, name: &str, index: u32) -> Option<Datum> {
        self.0.get(name)?.get(&index).copied()
    }
}

/// The prover's sets. The circuit checks every answer.
pub trait Oracle: Sync {
    fn answer(&self, set: usize, query: &[Scalar]) -> Vec<Scalar>;

    /// The same, for a circuit on bits.
    fn answer_bytes(&self, _set: usize, _query: &[u8]) -> Vec<u8> {
        Vec::new()
    }

    /// The public top of a set's tree, for a circuit on bits.
    fn table(&self, _set: usize) -> &[u128] {
        &[]
    }
}

/// The oracle of a circuit that uses no set.
pub struct NoOracle;

impl Oracle for NoOracle {
    fn answer(&self, _: usize, _: &[Scalar]) -> Vec<Scalar> {
        Vec::new()
    }
}
