//! The permutation, rearranged so that partial rounds are sparse.
//!
//! In a partial round all elements but the first change linearly. So their round constants can
//! be pushed ahead into the next full round, and they can be kept in another basis. In the basis
//! that makes their matrix a companion matrix, they are a shift register: a round costs two dot
//! products, each with one modular reduction.

use std::iter::{once, successors};
use std::sync::OnceLock;

use crate::matrix::{Matrix, inverse, row_times, times_column};
use crate::parameters::{FULL_ROUNDS, MAX_PARTIAL_ROUNDS, slot};
use crate::{MAX_INPUTS, MAX_WIDTH, Parameters, Scalar};

/// One field element, or several that are hashed side by side.
pub(crate) trait Element: Copy {
    type Constant;
    fn zero() -> Self;
    fn plus(&self, other: &Self) -> Self;
    fn plus_constant(&self, constant: &Self::Constant) -> Self;
    fn fifth_power(&self) -> Self;
    /// Takes at most `MAX_WIDTH` terms: as many as there are constants.
    fn dot(constants: &[Self::Constant], values: &[Self]) -> Self;
}

/// Matrices are flat, row after row.
pub(crate) struct Schedule<C> {
    width: usize,
    full_constants: Vec<C>,
    partial_constants: Vec<C>,
    mds: Vec<C>,
    /// Replaces `mds` before the partial rounds, and changes to the register's basis.
    enter: Vec<C>,
    /// Over the register: the value to shift in, less the S-box's output.
    feedback: Vec<C>,
    /// Over the register and then the S-box's output: the next first element.
    output: Vec<C>,
    /// Changes the register back to the usual basis.
    leave: Vec<C>,
}

impl Schedule<Scalar> {
    pub(crate) fn of_width(width: usize) -> &'static Self {
        static CACHE: [OnceLock<Schedule<Scalar>>; MAX_INPUTS] =
            [const { OnceLock::new() }; MAX_INPUTS];
        CACHE[slot(width)].get_or_init(|| {
            Self::derive(Parameters::of_width(width))
                .expect("Poseidon's matrices leave no subspace out of the S-box's reach")
        })
    }

    fn derive(parameters: &Parameters) -> Option<Self> {
        let mds = &parameters.mds;
        let length = parameters.width - 1;
        let inner: Matrix = mds[1..].iter().map(|row| row[1..].to_vec()).collect();
        let from_sbox: Vec<Scalar> = mds[1..].iter().map(|row| row[0]).collect();

        // The first basis row sees the S-box's output only once it has crossed the register.
        let responses: Matrix = successors(Some(from_sbox), |v| Some(times_column(&inner, v)))
            .take(length)
            .collect();
        let first: Vec<Scalar> = (inverse(&responses)?.iter())
            .map(|row| row[length - 1])
            .collect();
        let rows: Matrix = successors(Some(first), |row| Some(row_times(row, &inner)))
            .take(length + 1)
            .collect();
        let basis = &rows[..length];
        let leave = inverse(basis)?;

        let (full_constants, partial_constants) = push_constants_ahead(parameters);
        Some(Self {
            width: parameters.width,
            full_constants,
            partial_constants,
            mds: mds.concat(),
            enter: once(mds[0].clone())
                .chain(basis.iter().map(|row| row_times(row, &mds[1..])))
                .flatten()
                .collect(),
            feedback: row_times(&rows[length], &leave),
            output: [row_times(&mds[0][1..], &leave), vec![mds[0][0]]].concat(),
            leave: leave.concat(),
        })
    }

    #[cfg(target_arch = "x86_64")]
    pub(crate) fn map<C>(&self, convert: fn(&Scalar) -> C) -> Schedule<C> {
        let all = |constants: &[Scalar]| constants.iter().map(convert).collect();
        Schedule {
            width: self.width,
            full_constants: all(&self.full_constants),
            partial_constants: all(&self.partial_constants),
            mds: all(&self.mds),
            enter: all(&self.enter),
            feedback: all(&self.feedback),
            output: all(&self.output),
            leave: all(&self.leave),
        }
    }
}

/// The constants of the full rounds, and the one that each partial round keeps.
fn push_constants_ahead(parameters: &Parameters) -> (Vec<Scalar>, Vec<Scalar>) {
    let mut rounds = parameters.round_constants.clone();
    let partial = FULL_ROUNDS / 2..FULL_ROUNDS / 2 + parameters.partial_rounds;
    for round in partial.clone() {
        let mut linear = rounds[round].clone();
        linear[0] = Scalar::zero();
        let pushed = times_column(&parameters.mds, &linear);
        for (constant, extra) in rounds[round + 1].iter_mut().zip(pushed) {
            *constant += extra;
        }
    }
    let kept = rounds.drain(partial).map(|round| round[0]).collect();
    (rounds.concat(), kept)
}

impl<C> Schedule<C> {
    // Inlined so that it is compiled with the vector instructions that its caller enables.
    #[inline(always)]
    pub(crate) fn hash<E: Element<Constant = C>>(&self, inputs: &[E]) -> E {
        let width = self.width;
        let mut state = [E::zero(); MAX_WIDTH];
        let mut powers = [E::zero(); MAX_WIDTH];
        state[1..width].copy_from_slice(inputs);
        for (round, constants) in self.full_constants.chunks(width).enumerate() {
            for (i, constant) in constants.iter().enumerate() {
                powers[i] = state[i].plus_constant(constant).fifth_power();
            }
            let partial_rounds_follow = round + 1 == FULL_ROUNDS / 2;
            let matrix = if partial_rounds_follow {
                &self.enter
            } else if round + 1 == FULL_ROUNDS {
                &self.mds[..width]
            } else {
                &self.mds
            };
            for (element, row) in state.iter_mut().zip(matrix.chunks(width)) {
                *element = E::dot(row, &powers);
            }
            if partial_rounds_follow {
                self.partial_rounds(&mut state[..width]);
            }
        }
        state[0]
    }

    #[inline(always)]
    fn partial_rounds<E: Element<Constant = C>>(&self, state: &mut [E]) {
        let length = self.width - 1;
        // The register is a window that slides along this tape.
        let mut tape = [E::zero(); MAX_INPUTS + MAX_PARTIAL_ROUNDS];
        tape[..length].copy_from_slice(&state[1..]);
        for (round, constant) in self.partial_constants.iter().enumerate() {
            let window = &mut tape[round..=round + length];
            let feedback = E::dot(&self.feedback, window);
            window[length] = state[0].plus_constant(constant).fifth_power();
            state[0] = E::dot(&self.output, window);
            window[length] = window[length].plus(&feedback);
        }
        let register = &tape[self.partial_constants.len()..];
        for (element, row) in state[1..].iter_mut().zip(self.leave.chunks(length)) {
            *element = E::dot(row, register);
        }
    }
}
