//! The textbook permutation's constants, derived on first use for each width.

use std::sync::OnceLock;

use ff::BatchInvert;

use crate::grain::Grain;
use crate::{MAX_INPUTS, MAX_WIDTH, Scalar};

pub(crate) const FULL_ROUNDS: usize = 8;
/// For widths 2 to 17.
const PARTIAL_ROUNDS: [usize; MAX_INPUTS] = [
    56, 57, 56, 60, 60, 63, 64, 63, 60, 66, 60, 65, 70, 60, 64, 68,
];
pub(crate) const MAX_PARTIAL_ROUNDS: usize = 70;

/// Each round adds its constants, raises to the fifth power, and multiplies by `mds`.
/// A partial round raises only element 0. Half of the full rounds come first and half last.
#[derive(Debug)]
#[non_exhaustive]
pub struct Parameters {
    pub width: usize,
    pub full_rounds: usize,
    pub partial_rounds: usize,
    /// Indexed by round, then by element.
    pub round_constants: Vec<Vec<Scalar>>,
    /// Row `i` gives element `i` of the next state.
    pub mds: Vec<Vec<Scalar>>,
}

impl Parameters {
    /// The parameters for `width - 1` inputs.
    ///
    /// # Panics
    /// If `width` is not in `2..=17`.
    pub fn of_width(width: usize) -> &'static Self {
        static CACHE: [OnceLock<Parameters>; MAX_INPUTS] = [const { OnceLock::new() }; MAX_INPUTS];
        CACHE[slot(width)].get_or_init(|| Self::derive(width))
    }

    fn derive(width: usize) -> Self {
        let partial_rounds = PARTIAL_ROUNDS[slot(width)];
        let mut grain = Grain::new(width, FULL_ROUNDS, partial_rounds);
        let round_constants = (0..FULL_ROUNDS + partial_rounds)
            .map(|_| (0..width).map(|_| grain.uniform()).collect())
            .collect();

        // A Cauchy matrix: 1 / (x_i + y_j).
        let points: Vec<Scalar> = (0..2 * width).map(|_| grain.reduced()).collect();
        let (xs, ys) = points.split_at(width);
        let mut mds: Vec<Vec<Scalar>> = xs
            .iter()
            .map(|x| ys.iter().map(|y| x + y).collect())
            .collect();
        mds.iter_mut().flatten().batch_invert();

        Self {
            width,
            full_rounds: FULL_ROUNDS,
            partial_rounds,
            round_constants,
            mds,
        }
    }
}

/// A width's place in tables that have one entry for each.
pub(crate) fn slot(width: usize) -> usize {
    assert!(
        (2..=MAX_WIDTH).contains(&width),
        "Poseidon takes 1 to {MAX_INPUTS} inputs"
    );
    width - 2
}
