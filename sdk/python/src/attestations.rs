//! Attesting and verifying.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use pyo3::prelude::*;
use serde_json::json;
use zkmbc_sdk::PublicKey;
use zkmbc_sdk::attestation::{self, Attestation, Expectations, ExpectedPolicy};
use zkmbc_sdk::prove::{self, AttestingPolicy, Page, Route, Trust, UncheckedBundle};

use crate::error::{detached, exception};

/// How often a long call lets Python handle a signal, such as Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

#[pyclass(frozen, module = "zkmbc._native")]
pub struct Prover {
    prover: prove::Prover,
    policy: AttestingPolicy,
    route: Route,
}

#[pymethods]
impl Prover {
    #[new]
    fn new(
        py: Python,
        bundle: PathBuf,
        via: &str,
        ca: Option<PathBuf>,
        trust: Vec<String>,
    ) -> PyResult<Self> {
        detached(py, || {
            zkmbc_sdk::require_cpu()?;
            let bundle = UncheckedBundle::open(bundle)?;
            let policy = AttestingPolicy::of(&bundle)?;
            let route =
                ca.map_or_else(prove::route_with_system_roots, prove::route_with_roots_from);
            let route = route?.via(via);
            let keys = Result::from_iter(trust.iter().map(|it| PublicKey::from_argument(it)))?;
            let prover = prove::Prover::new(Trust::new(keys, Vec::new()));
            prover.add(bundle)?;
            Ok(Self {
                prover,
                policy,
                route,
            })
        })
    }

    #[getter]
    fn reveals_query(&self) -> bool {
        self.policy.reveals_query()
    }

    fn attest(
        &self,
        py: Python,
        url: &str,
        headers: Vec<String>,
        method: Option<&str>,
        body: Option<Vec<u8>>,
        purpose: (Option<String>, Option<String>),
    ) -> PyResult<String> {
        let page = detached(py, || {
            let (nonce, recipient) = (purpose.0.as_deref(), purpose.1.as_deref());
            let page = Page::new(url, &headers)?.bound_to(nonce, recipient)?;
            let page = method.into_iter().try_fold(page, Page::with_method)?;
            Ok(body.into_iter().fold(page, Page::with_body))
        })?;
        let outcome = py.detach(|| {
            let runtime = tokio::runtime::Runtime::new()?;
            let outcome = runtime.block_on(async {
                tokio::select! {
                    outcome = self.prover.attest(&self.policy, &self.route, &page) => Ok(outcome),
                    interruption = interruption() => Err(interruption),
                }
            });
            runtime.shutdown_background();
            outcome
        })?;
        (outcome.map(|it| it.to_json())).or_else(|error| Err(exception(py, &error)?))
    }
}

/// What a signal's handler raises.
async fn interruption() -> PyErr {
    loop {
        tokio::time::sleep(SIGNAL_INTERVAL).await;
        if let Some(Err(raised)) = Python::try_attach(|py| py.check_signals()) {
            return raised;
        }
    }
}

/// The facts, and the known weaknesses of the policy's bundle.
#[pyfunction]
pub fn verify(
    py: Python,
    file: &[u8],
    key: &str,
    policy: PathBuf,
    texts: (Option<String>, Option<String>, Option<String>),
    max_age: Option<u64>,
    now: Option<SystemTime>,
) -> PyResult<(String, Vec<String>)> {
    let mut expected = Expectations::default();
    (expected.host, expected.nonce, expected.recipient) = texts;
    expected.max_age = max_age.map(Duration::from_secs);
    detached(py, || {
        let (key, policy) = (
            PublicKey::from_argument(key)?,
            ExpectedPolicy::open(policy)?,
        );
        let signed = Attestation::from_bytes(file)?;
        let facts = attestation::verify(&signed, &key, &policy)?;
        facts.require(&expected, now.unwrap_or_else(SystemTime::now))?;
        let weaknesses = policy.manifest().map(|it| it.weaknesses());
        Ok((json!(facts).to_string(), weaknesses.unwrap_or_default()))
    })
}
