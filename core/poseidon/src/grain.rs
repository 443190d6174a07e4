//! The self-shrinking Grain LFSR from which Poseidon's constants are drawn
//! (Grassi et al., USENIX Security 2021).

use ff::PrimeField;

use crate::Scalar;

const STATE_BITS: u32 = 80;

/// Bit 0 of the state is the oldest.
pub(crate) struct Grain(u128);

impl Grain {
    pub(crate) fn new(width: usize, full_rounds: usize, partial_rounds: usize) -> Self {
        const PRIME_FIELD: usize = 1;
        const POWER_SBOX: usize = 0;
        let fields = [
            (PRIME_FIELD, 2),
            (POWER_SBOX, 4),
            (Scalar::NUM_BITS as usize, 12),
            (width, 12),
            (full_rounds, 10),
            (partial_rounds, 10),
            ((1 << 30) - 1, 30),
        ];
        let seed = fields
            .iter()
            .fold(0u128, |seed, &(value, bits)| seed << bits | value as u128);
        let mut grain = Self(seed.reverse_bits() >> (128 - STATE_BITS));
        for _ in 0..2 * STATE_BITS {
            grain.step();
        }
        grain
    }

    /// A uniform element: numbers past the modulus are discarded.
    pub(crate) fn uniform(&mut self) -> Scalar {
        loop {
            if let Some(element) = Scalar::from_repr(self.number().into()).into() {
                return element;
            }
        }
    }

    /// The next number, reduced by the modulus.
    pub(crate) fn reduced(&mut self) -> Scalar {
        let radix = Scalar::from(256);
        (self.number().iter().rev()).fold(Scalar::zero(), |sum, &byte| {
            sum * radix + Scalar::from(u64::from(byte))
        })
    }

    /// Little-endian bytes of a number that is drawn from its top bit down.
    fn number(&mut self) -> [u8; 32] {
        let mut bytes = [0; 32];
        for position in (0..Scalar::NUM_BITS as usize).rev() {
            bytes[position / 8] |= self.bit() << (position % 8);
        }
        bytes
    }

    fn bit(&mut self) -> u8 {
        loop {
            let (keep, bit) = (self.step(), self.step());
            if keep == 1 {
                return bit;
            }
        }
    }

    fn step(&mut self) -> u8 {
        let state = self.0;
        let bit = (state ^ state >> 13 ^ state >> 23 ^ state >> 38 ^ state >> 51 ^ state >> 62) & 1;
        self.0 = state >> 1 | bit << (STATE_BITS - 1);
        bit as u8
    }
}
