//! Sets of bytes.

/// Bytes, and perhaps the text's edge: its start to a look behind, and its end to a look ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ByteSet {
    words: [u128; 2],
    pub has_edge: bool,
}

impl ByteSet {
    pub const NONE: Self = Self {
        words: [0; 2],
        has_edge: false,
    };
    pub const EVERYTHING: Self = Self::NONE.complement();

    pub fn of(bytes: &[u8]) -> Self {
        let mut set = Self::NONE;
        (bytes.iter()).for_each(|it| set.words[usize::from(it >> 7)] |= 1 << (it & 127));
        set
    }

    pub fn matching(holds: impl Fn(u8) -> bool) -> Self {
        Self::of(&Vec::from_iter((0..=255).filter(|&it| holds(it))))
    }

    pub fn range(low: u8, high: u8) -> Self {
        Self::of(&Vec::from_iter(low..=high))
    }

    pub fn has(self, byte: u8) -> bool {
        self.words[usize::from(byte >> 7)] >> (byte & 127) & 1 == 1
    }

    pub fn bytes(self) -> impl Iterator<Item = u8> {
        (0..=255).filter(move |&it| self.has(it))
    }

    pub const fn complement(self) -> Self {
        Self {
            words: [!self.words[0], !self.words[1]],
            has_edge: !self.has_edge,
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            words: [0, 1].map(|it| self.words[it] & other.words[it]),
            has_edge: self.has_edge && other.has_edge,
        }
    }

    pub fn or(self, other: Self) -> Self {
        self.complement().and(other.complement()).complement()
    }

    pub fn with_edge(self, has_edge: bool) -> Self {
        Self { has_edge, ..self }
    }

    /// Whether they have a byte in common.
    pub fn meets(self, other: Self) -> bool {
        self.and(other).words != [0; 2]
    }
}
