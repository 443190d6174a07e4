use ff::Field;
use zeroize::Zeroize;

use crate::Scalar;

/// A value for every wire but the constant 1, in wire order. It holds secrets, and is wiped.
#[derive(Clone)]
pub struct Assignment {
    pub public: Vec<Scalar>,
    /// The bit wires, then the word wires.
    pub words: Vec<u64>,
    pub fields: Vec<Scalar>,
}

impl Assignment {
    /// The value of a wire. Panics if there is no such wire.
    pub fn wire(&self, wire: usize) -> Scalar {
        let Some(index) = wire.checked_sub(1) else {
            return Scalar::ONE;
        };
        let Some(index) = index.checked_sub(self.public.len()) else {
            return self.public[index];
        };
        match index.checked_sub(self.words.len()) {
            None => crate::scalar::from_i128(self.words[index].into()),
            Some(index) => self.fields[index],
        }
    }

    /// Every wire as a field element, the constant 1 first.
    pub fn to_scalars(&self) -> Vec<Scalar> {
        let wires = 1 + self.public.len() + self.words.len() + self.fields.len();
        (0..wires).map(|wire| self.wire(wire)).collect()
    }
}

impl Drop for Assignment {
    fn drop(&mut self) {
        self.words.zeroize();
        wipe(&mut self.fields);
    }
}

pub(crate) fn wipe(elements: &mut [Scalar]) {
    elements.fill(Scalar::ZERO);
    std::hint::black_box(elements);
}
