//! The sizes of everything in a proof. They follow from the circuit alone.

use zkmbc_backend::Error;
use zkmbc_r1cs::{R1cs, Scalar};

/// Private wires are committed to in rows of this length.
pub(crate) const ROW: usize = 2048;
/// The same for the small circuit that checks the sum-check rounds.
pub(crate) const SHORT_ROW: usize = 16;
/// The first three rounds of each sum-check combine this many values, while they are small.
pub(crate) const GROUP: usize = 8;
pub(crate) const MIN_CONSTRAINTS: usize = 2 * GROUP;
/// Those of the small circuit, beside its challenges.
pub(crate) const PUBLIC_VALUES: usize = 3;
/// The length of a scalar, and of a compressed point.
pub(crate) const ELEMENT: usize = 32;

const MAX_SIZE: usize = 1 << 24;
const MAX_ENTRIES: usize = 1 << 26;

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub public: usize,
    /// Constraints, padded to a power of two.
    pub constraints: usize,
    /// The rows that hold private wires.
    pub used_rows: usize,
}

impl Shape {
    pub fn of(r1cs: &R1cs) -> Result<Self, Error> {
        let public = r1cs.public_inputs();
        if r1cs.constraints().max(r1cs.wires()) > MAX_SIZE || r1cs.nonzero_entries() > MAX_ENTRIES {
            let limits = "it has over 2^24 constraints or wires, or over 2^26 matrix entries";
            return Err(Error::UnsupportedCircuit(limits.into()));
        }
        Ok(Self {
            public,
            constraints: r1cs.constraints().next_power_of_two().max(MIN_CONSTRAINTS),
            used_rows: (r1cs.wires() - 1 - public)
                .max(GROUP * (1 + public))
                .div_ceil(ROW),
        })
    }

    pub fn rows(&self) -> usize {
        self.used_rows.next_power_of_two()
    }

    /// Private wires, padded to a power of two.
    pub fn variables(&self) -> usize {
        self.rows() * ROW
    }

    /// Which of our constraints spartan2 sees at a position. Its first rounds combine positions an
    /// eighth of the matrix apart, and this order makes them neighbours, which are alike.
    pub fn constraint_at(&self, position: usize) -> usize {
        let groups = self.constraints / GROUP;
        position % groups * GROUP + position / groups
    }

    /// A point over those positions, as one over our constraints.
    pub fn by_constraint(&self, point: &[Scalar]) -> Vec<Scalar> {
        let (in_group, group) = point.split_at(GROUP.ilog2() as usize);
        [group, in_group].concat()
    }

    /// The private wires stand in the lower half of the columns. The constant starts the upper.
    #[inline(always)]
    pub fn column_of(&self, wire: u32) -> usize {
        let wire = wire as usize;
        (wire.checked_sub(1 + self.public)).unwrap_or(self.variables() + wire)
    }

    pub fn outer_rounds(&self) -> usize {
        self.constraints.ilog2() as usize
    }

    /// The first one chooses between private and public wires.
    pub fn inner_rounds(&self) -> usize {
        self.variables().ilog2() as usize + 1
    }

    pub fn challenges(&self) -> usize {
        self.outer_rounds() + 1 + self.inner_rounds()
    }

    /// The small circuit has a row of variables for each challenge, and two at the end.
    pub fn short_rows(&self) -> usize {
        self.challenges() + 2
    }

    pub fn short_constraints(&self) -> usize {
        (4 * self.outer_rounds() + 3 * self.inner_rounds() + 10 + SHORT_ROW).next_power_of_two()
    }

    /// The rows of a commitment to one value for each of those constraints.
    pub fn error_rows(&self) -> usize {
        self.short_constraints() / SHORT_ROW
    }

    pub fn short_outer_rounds(&self) -> usize {
        self.short_constraints().ilog2() as usize
    }

    pub fn short_inner_rounds(&self) -> usize {
        self.short_wires().ilog2() as usize
    }

    /// The small circuit's variables, then its public values, each padded to one power of two.
    pub fn short_wires(&self) -> usize {
        2 * (self.short_rows() * SHORT_ROW).next_power_of_two()
    }
}
