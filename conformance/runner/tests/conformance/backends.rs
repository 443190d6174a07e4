use std::fs;
use std::sync::Arc;

use zkmbc_backend::{Backend, Error, Keys, Progress, Prover, Verifier};
use zkmbc_conformance::{Engine, Suite};
use zkmbc_r1cs::{Assignment, CostModel, R1cs, Scalar};

use crate::{assert_passes, data, options, run};

/// For each of three circuits, 13 and one for each public input.
const CHECKS_OF_PROOFS: usize = 3 * 13 + 7 + 4 + 6;

fn proving_engines() -> Vec<Engine> {
    let backends = zkmbc_bundle::backends().iter().copied();
    backends.map(Engine::Backend).collect()
}

#[test]
fn quicksilver_passes_a_sample_of_every_suite() {
    let mut options = options(&[Engine::QuickSilver], &[]);
    options.sample = true;
    let report = run(&options).unwrap();
    for suite in [
        Suite::Plaintext,
        Suite::Sessions,
        Suite::Tampering,
        Suite::Privacy,
    ] {
        assert!(
            report.checks().iter().any(|it| it.suite == suite),
            "{suite}"
        );
    }
    assert!(report.passed(), "{report}");
}

#[test]
fn backends_agree_on_a_sample_of_cases() {
    let mut options = options(&proving_engines(), &[]);
    options.cases = vec![data("cases/dot-blocklist.jsonl")];
    options.sample = true;
    assert_passes(run(&options), 2 * options.engines.len());
}

#[test]
fn backends_refuse_tampering_and_make_fresh_proofs_of_one_size() {
    let mut options = options(&proving_engines(), &[Suite::Tampering, Suite::Privacy]);
    options.sample = true;
    assert_passes(run(&options), CHECKS_OF_PROOFS * options.engines.len());
}

#[test]
fn what_each_release_wrote_still_verifies() {
    let releases = fs::read_dir(data("released")).unwrap();
    let indexes = releases
        .map(|release| fs::read_to_string(release.unwrap().path().join("index.jsonl")).unwrap());
    let entries = indexes.map(|index| index.lines().count()).sum();
    assert_passes(
        run(&options(&proving_engines(), &[Suite::Released])),
        entries,
    );
}

#[test]
fn a_released_proof_that_no_longer_verifies_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("copy");
    fs::create_dir(&copy).unwrap();
    for file in fs::read_dir(data("released/0.1.0"))
        .unwrap()
        .map(Result::unwrap)
    {
        let mut bytes = fs::read(file.path()).unwrap();
        if file.path().extension().unwrap() == "proof" {
            *bytes.last_mut().unwrap() ^= 1;
        }
        fs::write(copy.join(file.file_name()), bytes).unwrap();
    }
    let mut options = options(&proving_engines(), &[Suite::Released]);
    options.released = Some(folder.path().into());
    let report = run(&options).unwrap();
    assert_eq!(report.failures().count(), report.checks().len(), "{report}");
}

/// Accepts anything, and its proofs are a function of the witness.
struct Broken;

impl Backend for Broken {
    fn name(&self) -> &'static str {
        "broken"
    }

    fn cost_model(&self) -> CostModel {
        CostModel::default()
    }

    fn padded_size(&self, r1cs: &R1cs) -> usize {
        zkmbc_bundle::backends()[0].padded_size(r1cs)
    }

    fn class_size(&self, r1cs: &R1cs) -> usize {
        zkmbc_bundle::backends()[0].class_size(r1cs)
    }

    fn setup(&self, _: &R1cs, _: Progress) -> Result<Keys, Error> {
        Ok(Keys {
            proving: Vec::new(),
            verifying: Vec::new(),
        })
    }

    fn prover(&self, _: Arc<R1cs>, _: &[u8], _: &[u8]) -> Result<Box<dyn Prover>, Error> {
        Ok(Box::new(Self))
    }

    fn verifier(&self, _: &[u8]) -> Result<Box<dyn Verifier>, Error> {
        Ok(Box::new(Self))
    }
}

impl Prover for Broken {
    fn prove_unchecked(&self, assignment: &Assignment) -> Result<Vec<u8>, Error> {
        let mut witness = zkmbc_r1cs::iden3::witness_file(assignment);
        witness.retain(|&byte| byte != 0);
        Ok(witness)
    }
}

impl Verifier for Broken {
    fn verify(&self, _: &[Scalar], _: &[u8]) -> Result<(), Error> {
        Ok(())
    }

    fn max_proof_len(&self) -> usize {
        usize::MAX
    }
}

#[test]
fn every_check_of_a_backend_can_fail() {
    let mut options = options(
        &[Engine::Backend(&Broken)],
        &[Suite::Tampering, Suite::Privacy],
    );
    options.sample = true;
    let report = run(&options).unwrap();
    let passed: Vec<_> = report
        .checks()
        .iter()
        .filter(|check| check.failure.is_none())
        .map(|check| &check.name)
        .collect();
    assert_eq!(passed, ["honest proofs verify"; 3], "{report}");
}
