//! The module `zkmbc._native`: calls of `zkmbc-sdk`, made without Python's lock.
//!
//! In: Python's values. Out: JSON, of which the package in `../zkmbc` makes its classes.

mod attestations;
mod error;
mod policies;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::attestations::{Prover, verify};
    #[pymodule_export]
    use crate::policies::{Policy, check, record};
}
