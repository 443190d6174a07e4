//! How far each watched pattern has come in the records so far, under a blinded commitment.

use std::fmt;

use ff::Field;
use rand_core::OsRng;
use zkmbc_patterns::{Neighbour, Pattern, Progress};
use zkmbc_r1cs::{Inputs, Scalar};

use crate::{Channel, Error, Step, input};

/// What a client keeps between two records. Before the first, its commitment is zero.
#[derive(Clone)]
pub struct Memory {
    searches: Vec<(Pattern, Progress)>,
    blinding: Option<Scalar>,
}

impl Memory {
    /// Bits in one element of the commitment.
    pub const BITS_PER_ELEMENT: usize = 248;

    /// `None` if the channel watches no pattern.
    pub fn new(channel: &Channel) -> Result<Option<Self>, Error> {
        let start = |source: &String| Pattern::new(source).map(|it| (it.clone(), it.start()));
        let searches: Vec<_> = channel
            .watched
            .iter()
            .map(start)
            .collect::<Result<_, _>>()?;
        Ok((!searches.is_empty()).then_some(Self {
            searches,
            blinding: None,
        }))
    }

    /// Reads one more record, and gives the memory before and after.
    pub fn advance(&mut self, content: &[u8]) -> [Self; 2] {
        let before = self.clone();
        for (pattern, progress) in &mut self.searches {
            *progress = pattern.read(progress.clone(), content);
        }
        self.blinding = Some(Scalar::random(OsRng));
        [before, self.clone()]
    }

    /// For each pattern: whether it is found, the kind of the last byte, and the active states.
    fn bits(&self) -> impl Iterator<Item = Vec<u64>> {
        self.searches.iter().map(|(_, it)| {
            let kinds = Neighbour::ALL[1..].iter().map(|&kind| kind == it.previous);
            [it.found]
                .into_iter()
                .chain(kinds)
                .chain(it.active.iter().copied())
                .map(u64::from)
                .collect()
        })
    }

    fn commitment(&self) -> Scalar {
        let number = |bits: &[u64]| {
            bits.iter()
                .rfold(Scalar::ZERO, |sum, &bit| sum.double() + Scalar::from(bit))
        };
        let elements = |bits: Vec<u64>| {
            Vec::from_iter(
                [&bits[..1]]
                    .into_iter()
                    .chain(bits[1..].chunks(Self::BITS_PER_ELEMENT))
                    .map(number),
            )
        };
        self.blinding.map_or(Scalar::ZERO, |it| {
            input::hash_chain(it, &Vec::from_iter(self.bits().flat_map(elements)))
        })
    }

    pub(crate) fn step([before, after]: &[Self; 2]) -> Step {
        Step {
            before: before.commitment(),
            after: after.commitment(),
        }
    }

    pub(crate) fn secrets(pair: &[Self; 2], inputs: Inputs) -> Inputs {
        let blindings = pair.iter().map(|it| it.blinding.unwrap_or_default());
        inputs
            .with(input::MEMORY, pair[0].bits().flatten())
            .with(input::MEMORY_BLINDINGS, blindings)
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Memory(..)")
    }
}
