//! How far each watched pattern has come in the records so far.

use ff::Field;
use zkmbc_patterns::{Neighbour, Pattern, Progress};
use zkmbc_r1cs::{Inputs, Scalar};

use crate::{Cell, CellValue, Channel, Error, input};

/// What a client keeps of its searches between two proofs.
pub type Memory = Cell<Searches>;

#[derive(Clone)]
pub struct Searches {
    all: Vec<(Pattern, Progress)>,
    has_read: bool,
}

impl Searches {
    /// For each pattern: whether it is found, the kind of the last byte, and the active states.
    fn bits(&self) -> impl Iterator<Item = Vec<u64>> {
        self.all.iter().map(|(_, it)| {
            let kinds = Neighbour::ALL[1..].iter().map(|&kind| kind == it.previous);
            [it.found]
                .into_iter()
                .chain(kinds)
                .chain(it.active.iter().copied())
                .map(u64::from)
                .collect()
        })
    }
}

impl CellValue for Searches {
    fn elements(&self) -> Option<Vec<Scalar>> {
        let number = |bits: &[u64]| {
            bits.iter()
                .rfold(Scalar::ZERO, |sum, &bit| sum.double() + Scalar::from(bit))
        };
        let elements = |bits: Vec<u64>| {
            Vec::from_iter(
                [&bits[..1]]
                    .into_iter()
                    .chain(bits[1..].chunks(Memory::BITS_PER_ELEMENT))
                    .map(number),
            )
        };
        (self.has_read).then(|| self.bits().flat_map(elements).collect())
    }
}

impl Memory {
    /// Bits in one element of the commitment.
    pub const BITS_PER_ELEMENT: usize = 248;

    /// `None` if the channel watches no pattern.
    pub fn new(channel: &Channel) -> Result<Option<Self>, Error> {
        let start = |source: &String| Pattern::new(source).map(|it| (it.clone(), it.start()));
        let all: Vec<_> = (channel.watched.iter().map(start)).collect::<Result<_, _>>()?;
        let has_read = false;
        Ok((!all.is_empty()).then(|| Self::holding(Searches { all, has_read })))
    }

    /// Reads more plaintext, and gives the memory before and after.
    pub fn advance(&mut self, content: &[u8]) -> [Self; 2] {
        let mut searches = self.value.clone();
        for (pattern, progress) in &mut searches.all {
            *progress = pattern.read(progress.clone(), content);
        }
        searches.has_read = true;
        [
            std::mem::replace(self, Self::holding(searches)),
            self.clone(),
        ]
    }

    pub(crate) fn secrets(pair: &[Self; 2], inputs: Inputs) -> Inputs {
        inputs
            .with(input::MEMORY, pair[0].value.bits().flatten())
            .with(input::MEMORY_BLINDINGS, pair.iter().map(Self::blinding))
    }
}
