//! The measurements. Each runs in a process of its own, so that it starts cold and its peak
//! memory is its own.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use miette::{IntoDiagnostic, WrapErr, miette};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use zkmbc_bundle::{Bundles, CheckCache, CircuitInfo, Manifest, ProverBundle, VerifierBundle};
use zkmbc_driver::LoadedPolicy;
use zkmbc_r1cs::Scalar;
use zkmbc_statement::CircuitId;
use zkmbc_statement::private::ListKey;

use super::report::{Client, Compilation, Compile, Proving, Setup, Verifying, peak_bytes};
use super::sample::witness;
use super::subject::Subject;
use super::timed_backend::TimedBackend;

const BATCH: usize = 64;
/// Verifying is quick, so it takes more runs to settle.
const VERIFICATIONS: usize = 9;

/// A policy, and the folder that holds its bundles and proofs.
#[derive(Serialize, Deserialize)]
pub struct Target {
    pub subject: Subject,
    pub folder: PathBuf,
}

/// `circuit` is a place in the manifest.
#[derive(Serialize, Deserialize)]
pub enum Job {
    Compile {
        target: Target,
        backend: String,
    },
    Prove {
        target: Target,
        circuit: usize,
        runs: usize,
    },
    Verify {
        target: Target,
        circuit: usize,
        runs: usize,
    },
    Client {
        target: Target,
    },
    Delay {
        backend: String,
        queries: usize,
    },
    List {
        names: usize,
    },
    Requests(crate::requests::Traffic),
}

/// Does what follows `bench --job` on a command line, and gives what to print.
pub fn perform_job<P: Fn(&str, u64, u64) + Sync>(
    job: &str,
    start_progress: impl FnOnce() -> P,
) -> miette::Result<String> {
    (serde_json::from_str::<Job>(job).into_diagnostic()?).perform(start_progress)
}

fn to_json(value: &impl Serialize) -> miette::Result<String> {
    serde_json::to_string_pretty(value).into_diagnostic()
}

impl Job {
    pub fn spawn<T: DeserializeOwned>(&self) -> miette::Result<T> {
        let job = serde_json::to_string(self).into_diagnostic()?;
        let run = |program| {
            Command::new(program)
                .args(["bench", "--job", &job])
                .stderr(Stdio::inherit())
                .output()
        };
        let output = std::env::current_exe()
            .and_then(run)
            .into_diagnostic()
            .wrap_err("cannot start a measurement")?;
        if !output.status.success() {
            miette::bail!("a measurement failed ({})", output.status);
        }
        serde_json::from_slice(&output.stdout).into_diagnostic()
    }

    fn perform<P: Fn(&str, u64, u64) + Sync>(
        self,
        start_progress: impl FnOnce() -> P,
    ) -> miette::Result<String> {
        match self {
            Self::Compile { target, backend } => to_json(&target.compile(&backend)?),
            Self::Prove {
                target,
                circuit,
                runs,
            } => to_json(&target.prove(circuit, runs)?),
            Self::Verify {
                target,
                circuit,
                runs,
            } => to_json(&target.verify(circuit, runs)?),
            Self::Client { target } => to_json(&target.client()?),
            Self::Delay { backend, queries } => {
                to_json(&super::delay::measure(&backend, queries, start_progress())?)
            }
            Self::Requests(traffic) => to_json(&traffic.measure()?),
            Self::List { names } => {
                let measurement = zkmbc_lists::benchmark(names, &|_, _| ()).into_diagnostic()?;
                let mut report = serde_json::to_value(measurement).into_diagnostic()?;
                report["peak_bytes"] = peak_bytes().into();
                to_json(&report)
            }
        }
    }
}

impl Target {
    fn compile(&self, backend: &str) -> miette::Result<Compilation> {
        let (costs, received) = std::sync::mpsc::channel();
        let backend = zkmbc_bundle::backend(backend).into_diagnostic()?;
        let backend = Box::leak(Box::new(TimedBackend { backend, costs }));

        let start = Instant::now();
        let LoadedPolicy { policy, sets } = self.subject.load()?;
        let bundles = zkmbc_driver::compile(&policy, &sets, backend, None, &|_, _, _| ())
            .into_diagnostic()?;
        bundles.write(&self.folder).into_diagnostic()?;
        let compile = Compile {
            compile_seconds: start.elapsed().as_secs_f64(),
            compile_peak_bytes: peak_bytes(),
            prover_bundle_bytes: bundles.prover.size(),
            verifier_bundle_bytes: bundles.verifier.size(),
        };

        let costs: Vec<_> = received.try_iter().collect();
        let setup = |info: &CircuitInfo| {
            let cost = costs
                .iter()
                .find(|cost| cost.verifying_key == info.verifying_key_digest);
            let cost = cost.ok_or_else(|| miette!("{} had no setup", info.id))?;
            Ok(Setup {
                name: info.id.name(),
                role: info.id.role.name().to_owned(),
                constraints: info.constraints,
                setup_seconds: cost.seconds,
                proving_key_bytes: cost.proving_key_bytes,
                verifying_key_bytes: cost.verifying_key_bytes,
            })
        };
        let setups = bundles
            .prover
            .manifest()
            .circuits
            .iter()
            .map(setup)
            .collect::<miette::Result<_>>()?;
        Ok(Compilation { compile, setups })
    }

    fn prove(&self, circuit: usize, runs: usize) -> miette::Result<Proving> {
        let bundle = self.prover_bundle()?;
        let id = circuit_id(bundle.manifest(), circuit)?;
        let (circuit, forest) = (
            bundle.circuit(id).into_diagnostic()?,
            bundle.forest().into_diagnostic()?,
        );
        let (prover, inputs) = (
            bundle.prover(id).into_diagnostic()?,
            witness(
                bundle.manifest(),
                id,
                &self.subject,
                self.list_key()?.as_ref(),
            )?,
        );
        prover.precompute();

        let (witness_seconds, assignment) =
            median(runs, |_| circuit.solve(&inputs, forest).into_diagnostic())?;
        let check = |_| {
            circuit
                .check(&assignment)
                .map_err(|failure| miette!("{id} fails in {}", failure.label))
        };
        let (check_seconds, ()) = median(runs, check)?;
        let mut proofs = Vec::new();
        let (prove_seconds, ()) = median(runs, |_| {
            prover
                .prove(&assignment)
                .map(|proof| proofs.push(proof))
                .into_diagnostic()
        })?;
        let claims = serde_json::to_vec(&(&assignment.public, &proofs)).into_diagnostic()?;
        std::fs::write(self.proofs_path(id), claims).into_diagnostic()?;
        Ok(Proving {
            witness_seconds,
            check_seconds,
            prove_seconds,
            proof_bytes: proofs[0].len(),
            prove_peak_bytes: peak_bytes(),
        })
    }

    /// Verifies every proof that [`Self::prove`] timed.
    fn verify(&self, circuit: usize, runs: usize) -> miette::Result<Verifying> {
        let start = Instant::now();
        let [_, path] = Bundles::paths(&self.folder, &self.subject.name);
        let bundle = VerifierBundle::open(path).into_diagnostic()?;
        let id = circuit_id(bundle.manifest(), circuit)?;
        let verifier = bundle.verifier(id).into_diagnostic()?;
        let verifier_start_seconds = start.elapsed().as_secs_f64();

        let claims = std::fs::read(self.proofs_path(id)).into_diagnostic()?;
        let (public, proofs): (Vec<Scalar>, Vec<Vec<u8>>) =
            serde_json::from_slice(&claims).into_diagnostic()?;
        let claim = |run: usize| (&public[..], &proofs[run % runs][..]);
        let verify = |run| verifier.verify(&public, claim(run).1).into_diagnostic();
        let (verify_seconds, ()) = median(runs.max(VERIFICATIONS), verify)?;
        let batch = Vec::from_iter((0..BATCH).map(claim));
        let verify_batch = |_| {
            verifier
                .verify_batch(&batch)
                .into_iter()
                .collect::<Result<(), _>>()
                .into_diagnostic()
        };
        let backend = zkmbc_bundle::backend(&bundle.manifest().backend).into_diagnostic()?;
        let batched = backend
            .has_batches()
            .then(|| median(runs, verify_batch))
            .transpose()?;
        Ok(Verifying {
            verifier_start_seconds,
            verify_seconds,
            batch_verify_seconds: batched.map(|(seconds, ())| seconds / BATCH as f64),
            verify_peak_bytes: peak_bytes(),
        })
    }

    fn client(&self) -> miette::Result<Client> {
        let start = || {
            let (start, cache) = (Instant::now(), CheckCache::at(self.folder.join("checked")));
            let bundle = self.prover_bundle()?.with_cache(cache);
            bundle
                .check_once(zkmbc_driver::check_bundle)
                .into_diagnostic()?;
            bundle.prepare().into_diagnostic()?;
            miette::Result::<_>::Ok((start.elapsed().as_secs_f64(), bundle))
        };
        let (client_start_seconds, bundle) = start()?;
        for &CircuitInfo { id, .. } in &bundle.manifest().circuits {
            let inputs = witness(
                bundle.manifest(),
                id,
                &self.subject,
                self.list_key()?.as_ref(),
            )?;
            let (circuit, forest) = (
                bundle.circuit(id).into_diagnostic()?,
                bundle.forest().into_diagnostic()?,
            );
            let assignment = circuit.solve(&inputs, forest).into_diagnostic()?;
            bundle
                .prover(id)
                .into_diagnostic()?
                .prove(&assignment)
                .into_diagnostic()?;
        }
        let client_peak_bytes = peak_bytes();
        drop(bundle);
        Ok(Client {
            client_start_seconds,
            client_restart_seconds: start()?.0,
            client_peak_bytes,
        })
    }

    fn prover_bundle(&self) -> miette::Result<ProverBundle> {
        let [path, _] = Bundles::paths(&self.folder, &self.subject.name);
        ProverBundle::open(path).into_diagnostic()
    }

    fn list_key(&self) -> miette::Result<Option<ListKey>> {
        zkmbc_bundle::read_list_key(&Bundles::paths(&self.folder, &self.subject.name)[1])
            .into_diagnostic()
    }

    fn proofs_path(&self, id: CircuitId) -> PathBuf {
        self.folder.join(format!("{id}.proofs"))
    }
}

fn circuit_id(manifest: &Manifest, circuit: usize) -> miette::Result<CircuitId> {
    let info = manifest.circuits.get(circuit);
    info.map(|info| info.id)
        .ok_or_else(|| miette!("the bundle has no circuit {circuit}"))
}

/// The median time in seconds, and the last result.
fn median<T>(
    runs: usize,
    mut work: impl FnMut(usize) -> miette::Result<T>,
) -> miette::Result<(f64, T)> {
    let (mut times, mut last) = (Vec::new(), None);
    for run in 0..runs {
        let start = Instant::now();
        let result = work(run)?;
        times.push(start.elapsed().as_secs_f64());
        last = Some(result);
    }
    let last = last.ok_or_else(|| miette!("there must be at least one run"))?;
    times.sort_by(f64::total_cmp);
    Ok(((times[(runs - 1) / 2] + times[runs / 2]) / 2.0, last))
}
