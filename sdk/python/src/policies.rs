//! Checking and evaluating.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::json;
use zkmbc_sdk::compile::{LoadedPolicy, Loader};
use zkmbc_sdk::policy;

use crate::error::detached;

#[pyclass(frozen, module = "zkmbc._native")]
pub struct Policy(LoadedPolicy);

#[pymethods]
impl Policy {
    #[getter]
    fn name(&self) -> &str {
        &self.0.policy.name
    }

    fn evaluate(&self, py: Python, records: Vec<Vec<u8>>) -> (bool, String) {
        let evaluation = py.detach(|| policy::evaluate(&self.0, &records));
        (evaluation.is_allowed, json!(evaluation.reasons).to_string())
    }
}

/// The policies, and the warnings.
#[pyfunction]
pub fn check(py: Python, path: PathBuf, strict: bool) -> PyResult<(Vec<Policy>, String)> {
    detached(py, || {
        let (mut loader, mut warnings) = (Loader::default(), Vec::new());
        loader.strict = strict;
        let policies = policy::check(&loader, path, &mut |it| warnings.push(it.clone()))?;
        let policies = policies.into_iter().map(Policy).collect();
        Ok((policies, json!(warnings).to_string()))
    })
}

#[pyfunction]
pub fn record(py: Python, kind: &str, arguments: Vec<String>) -> PyResult<Vec<u8>> {
    detached(py, || policy::record(kind, &arguments))
}
