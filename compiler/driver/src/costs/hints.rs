//! Small changes that bring a record circuit under the next power of two down.
//! Each is found by compiling the changed policy, and keeps the policy's tests passing.

use serde::Serialize;
use zkmbc_backend::Backend;
use zkmbc_lang::{Policy, evaluate};
use zkmbc_sets::{capacity, depth_for};
use zkmbc_statement::{Cipher, CircuitId, Role};

use super::Cost;
use crate::{Error, LoadedPolicy};

#[derive(Serialize)]
pub struct Hint {
    pub policy: String,
    pub circuit: String,
    /// `max_record`, `capacity` or `cipher`.
    pub setting: &'static str,
    pub value: String,
    /// The set that a capacity is for.
    pub set: Option<String>,
    pub constraints: usize,
    pub padded: usize,
    pub caveat: &'static str,
}

pub fn hints(
    loaded: &LoadedPolicy,
    costs: &[Cost],
    backend: &dyn Backend,
) -> Result<Vec<Hint>, Error> {
    let mut hints = Vec::new();
    // A smaller size class already fills its power of two.
    let longest = (Role::Record, Some(loaded.policy.channel.max_record));
    for cost in costs
        .iter()
        .filter(|it| (it.role, it.max_record) == longest)
    {
        let search = Search {
            loaded,
            cost,
            backend,
        };
        hints.extend(search.shorter_record()?);
        for index in 0..loaded.policy.sets.len() {
            hints.extend(search.smaller_set(index)?);
        }
        hints.extend(search.other_cipher()?);
    }
    Ok(hints)
}

struct Search<'a> {
    loaded: &'a LoadedPolicy,
    cost: &'a Cost,
    backend: &'a dyn Backend,
}

#[derive(Clone, Copy)]
struct Size {
    constraints: usize,
    padded: usize,
}

/// Lengths are tried where they and the content type fill an AES block.
const BLOCK: usize = 16;

impl Search<'_> {
    /// The largest that fits, if it keeps two thirds of the bytes.
    fn shorter_record(&self) -> Result<Option<Hint>, Error> {
        let LoadedPolicy { policy, sets } = self.loaded;
        let with = |blocks| {
            let mut variant = policy.clone();
            variant.channel.max_record = blocks * BLOCK - 1;
            variant
        };
        let bytes = policy.channel.max_record + 1;
        let found =
            self.largest_that_fits((2 * bytes).div_ceil(3 * BLOCK), bytes.div_ceil(BLOCK), with)?;
        let Some((blocks, size)) = found else {
            return Ok(None);
        };
        let variant = with(blocks);
        let same_verdict = |records| {
            evaluate(&variant, sets, records).allowed() == evaluate(policy, sets, records).allowed()
        };
        let keeps_tests = policy.tests.iter().all(|test| same_verdict(&test.records));
        let caveat = "What does not fit in that many bytes is then denied.";
        Ok(keeps_tests.then(|| self.hint("max_record", variant.channel.max_record, size, caveat)))
    }

    /// The largest that fits, if it lets today's list double.
    fn smaller_set(&self, index: usize) -> Result<Option<Hint>, Error> {
        let LoadedPolicy { policy, sets } = self.loaded;
        let set = &policy.sets[index];
        let is_used = crate::tree_uses(policy)
            .iter()
            .any(|tree| tree.set == index);
        let checks = policy
            .checks
            .iter()
            .filter_map(|check| self.cost.lines.get(&(check.line as u32)));
        let could_suffice = self.cost.constraints < self.cost.padded / 2 + checks.sum::<usize>();
        let least =
            depth_for(2 * sets.get(index).len() as u64).filter(|_| is_used && could_suffice);
        let Some(least) = least else { return Ok(None) };
        let found = self.largest_that_fits(least, set.depth(), |depth| {
            let mut variant = policy.clone();
            variant.sets[index] = set
                .with_capacity(capacity(depth))
                .unwrap_or_else(|| set.clone());
            variant
        })?;
        let caveat = "A list that outgrows it needs a new setup.";
        let hint = |(depth, size)| Hint {
            set: Some(set.name.clone()),
            ..self.hint("capacity", capacity(depth), size, caveat)
        };
        Ok(found.map(hint))
    }

    fn other_cipher(&self) -> Result<Option<Hint>, Error> {
        let policy = &self.loaded.policy;
        for cipher in Cipher::ALL
            .into_iter()
            .filter(|cipher| !policy.channel.ciphers.contains(cipher))
        {
            let mut variant = policy.clone();
            variant.channel.ciphers = vec![cipher];
            let size = self.size(&variant, cipher)?;
            if size.padded < self.cost.padded {
                return Ok(Some(self.hint(
                    "cipher",
                    cipher,
                    size,
                    "The servers must offer that cipher.",
                )));
            }
        }
        Ok(None)
    }

    /// Searches from `least` to below `current`, which is known not to fit. Compiling is slow,
    /// so each guess assumes that the size is proportional to the value.
    fn largest_that_fits(
        &self,
        least: usize,
        current: usize,
        variant: impl Fn(usize) -> Policy,
    ) -> Result<Option<(usize, Size)>, Error> {
        let (mut best, mut open) = (None, least..current);
        let (mut value, mut constraints) = (current, self.cost.constraints);
        while !open.is_empty() {
            value = (value * (self.cost.padded / 2) / constraints).clamp(open.start, open.end - 1);
            let size = self.size(&variant(value), self.cost.cipher)?;
            constraints = size.constraints;
            if size.padded < self.cost.padded {
                (best, open.start) = (Some((value, size)), value + 1);
            } else {
                open.end = value;
            }
        }
        Ok(best)
    }

    fn size(&self, variant: &Policy, cipher: Cipher) -> Result<Size, Error> {
        let id = CircuitId::record(cipher, variant.channel.max_record);
        let circuit = crate::circuit(variant, id, self.backend.cost_model())?;
        Ok(Size {
            constraints: circuit.r1cs().constraints(),
            padded: self.backend.padded_size(circuit.r1cs()),
        })
    }

    fn hint(
        &self,
        setting: &'static str,
        value: impl ToString,
        size: Size,
        caveat: &'static str,
    ) -> Hint {
        Hint {
            policy: self.cost.policy.clone(),
            circuit: self.cost.name.clone(),
            setting,
            value: value.to_string(),
            set: None,
            constraints: size.constraints,
            padded: size.padded,
            caveat,
        }
    }
}
