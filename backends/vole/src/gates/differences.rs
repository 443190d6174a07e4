//! The bits that a prover sends, in the order in which both ends come to them.

pub(super) struct Differences {
    /// A window of 16 bytes can be read at any position.
    bytes: Vec<u8>,
    pub position: usize,
    hashed: usize,
    scratch: Vec<u8>,
}

fn low(count: usize) -> u128 {
    (1 << count) - 1
}

impl Differences {
    pub fn new(mut bytes: Vec<u8>, bits: usize) -> Self {
        bytes.resize(bits / 8 + size_of::<u128>(), 0);
        Self {
            bytes,
            position: 0,
            hashed: 0,
            scratch: Vec::new(),
        }
    }

    /// Adds `bits` to the next `count`, and gives the sum. The prover starts from zeros, and the
    /// verifier adds zeros.
    #[inline]
    pub fn exchange(&mut self, bits: u64, count: usize) -> u64 {
        let (at, shift) = (self.position / 8, self.position % 8);
        let window = &mut self.bytes[at..at + size_of::<u128>()];
        let added = (u128::from(bits) & low(count)) << shift;
        let sum = bytemuck::pod_read_unaligned::<u128>(window) ^ added;
        window.copy_from_slice(&sum.to_le_bytes());
        self.position += count;
        (sum >> shift & low(count)) as u64
    }

    /// The bytes that hold the bits since the last call, without any later bit.
    pub fn take_unhashed(&mut self) -> &[u8] {
        let (end, spare) = (self.position / 8, self.position % 8);
        self.scratch.clear();
        self.scratch.extend(&self.bytes[self.hashed..end]);
        self.scratch.push(self.bytes[end] & low(spare) as u8);
        self.hashed = end;
        &self.scratch
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.bytes.truncate(self.position.div_ceil(8));
        self.bytes
    }
}
