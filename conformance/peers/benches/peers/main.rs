//! Times our provers beside bellman's, arkworks', gnark's and spartan2's, on the circuits of the DoT example.
//!
//! `cargo bench -p zkmbc-peers [-- PEER… PART OF A CIRCUIT'S NAME…]`. Every proof is verified, outside
//! its time. gnark needs Go, and leaves out AVX-512 where `ZKMBC_VECTOR_BITS` does.

mod arkworks;
mod circuits;

use std::error::Error;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bellman::groth16::{create_random_proof, prepare_verifying_key, verify_proof};
use zkmbc_backend::{Backend, Keys};
use zkmbc_groth16::{Groth16, reference};
use zkmbc_r1cs::{Assignment, R1cs, iden3};
use zkmbc_spartan::{Spartan, reference::StockProver};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 3;

/// Each backend, and the provers that it is compared with.
const CONTESTS: [(&dyn Backend, &[Peer]); 2] = [
    (
        &Groth16,
        &[
            ("bellman", bellman),
            ("ark-groth16", arkworks),
            ("gnark", gnark),
        ],
    ),
    (
        &Spartan,
        &[
            ("spartan2", spartan2),
            ("NeutronNova, each of 9", neutron_nova),
        ],
    ),
];

fn main() -> Result<()> {
    let names_peer = |argument: &String, (name, _): &Peer| name.split(',').next() == Some(argument);
    let (chosen, filters): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .partition(|argument| {
            CONTESTS
                .iter()
                .flat_map(|it| it.1)
                .any(|peer| names_peer(argument, peer))
        });
    println!(
        "Median of {RUNS} proofs, on {} threads, with vectors of up to {} bits.\n",
        rayon::current_num_threads(),
        zkmbc_cpu::limit()?
    );
    println!("| Circuit | Constraints | Prover | Time | Against ours |\n|---|--:|---|--:|--:|");
    for (backend, peers) in CONTESTS {
        let is_chosen =
            |peer: &&Peer| chosen.is_empty() || chosen.iter().any(|it| names_peer(it, peer));
        let peers = Vec::from_iter(peers.iter().filter(is_chosen));
        if peers.is_empty() {
            continue;
        }
        for (name, r1cs, assignment) in circuits::dot_example(backend)? {
            if !filters.is_empty() && !filters.iter().any(|it| name.contains(it)) {
                continue;
            }
            let keys = backend.setup(&r1cs, &|_, _| ())?;
            let ours = ours(backend, &r1cs, &keys, &assignment)?;
            let report = |prover: &str, time: Duration| {
                let (seconds, ratio) = (time.as_secs_f64(), time.div_duration_f64(ours));
                println!(
                    "| {name} | {} | {prover} | {seconds:.3} s | {ratio:.1}× |",
                    r1cs.constraints()
                );
            };
            report(&format!("zkmbc {}", backend.name()), ours);
            for (prover, measure) in &peers {
                report(prover, measure(&r1cs, &keys, &assignment)?);
            }
        }
    }
    Ok(())
}

type Peer = (
    &'static str,
    fn(&R1cs, &Keys, &Assignment) -> Result<Duration>,
);

fn median<P>(prove: impl Fn() -> Result<P>, accepts: impl Fn(&P) -> bool) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        let proof = prove()?;
        times.push(start.elapsed());
        if !accepts(&proof) {
            return Err("a proof does not verify".into());
        }
    }
    times.sort();
    Ok(times[RUNS / 2])
}

fn ours(
    backend: &dyn Backend,
    r1cs: &Arc<R1cs>,
    keys: &Keys,
    assignment: &Assignment,
) -> Result<Duration> {
    let prover = backend.prover(r1cs.clone(), &keys.proving, &keys.verifying)?;
    prover.precompute();
    let verifier = backend.verifier(&keys.verifying)?;
    median(
        || Ok(prover.prove(assignment)?),
        |proof| verifier.verify(&assignment.public, proof).is_ok(),
    )
}

fn bellman(r1cs: &R1cs, keys: &Keys, assignment: &Assignment) -> Result<Duration> {
    let parameters = reference::parameters(r1cs, keys)?;
    let (key, wires) = (
        prepare_verifying_key(&parameters.vk),
        assignment.to_scalars(),
    );
    let circuit = || reference::Circuit {
        r1cs,
        coefficients: r1cs.coefficients(),
        wires: &wires,
    };
    median(
        || {
            Ok(create_random_proof(
                circuit(),
                &parameters,
                &mut rand::thread_rng(),
            )?)
        },
        |proof| verify_proof(&key, proof, &assignment.public).is_ok(),
    )
}

fn arkworks(r1cs: &R1cs, _: &Keys, assignment: &Assignment) -> Result<Duration> {
    let prover = arkworks::Arkworks::new(r1cs, assignment)?;
    median(|| Ok(prover.prove()?), |proof| prover.accepts(proof))
}

fn gnark(r1cs: &R1cs, _: &Keys, assignment: &Assignment) -> Result<Duration> {
    let folder = tempfile::tempdir()?;
    let files = ["circuit.r1cs", "witness.wtns"].map(|name| folder.path().join(name));
    std::fs::write(&files[0], iden3::r1cs_file(r1cs))?;
    std::fs::write(&files[1], iden3::witness_file(assignment))?;
    let mut go = Command::new("go");
    go.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/gnark"));
    let tags = if zkmbc_cpu::allows(512) { "" } else { "noavx" };
    go.args(["run", "-tags", tags, "."])
        .args(files)
        .arg(RUNS.to_string());
    let output = go
        .stderr(Stdio::inherit())
        .output()
        .map_err(|cause| format!("cannot run go: {cause}"))?;
    let time = |line: &str| Ok(Duration::from_secs_f64(line.parse()?));
    let mut times: Vec<_> = str::from_utf8(&output.stdout)?
        .lines()
        .map(time)
        .collect::<Result<_>>()?;
    if !output.status.success() {
        return Err("gnark failed".into());
    }
    times.sort();
    Ok(times[RUNS / 2])
}

fn spartan2(r1cs: &R1cs, _: &Keys, assignment: &Assignment) -> Result<Duration> {
    let prover = StockProver::new(r1cs)?;
    median(
        || Ok(prover.prove(assignment)?),
        |proof| prover.accepts(&assignment.public, proof),
    )
}

fn neutron_nova(r1cs: &R1cs, _: &Keys, assignment: &Assignment) -> Result<Duration> {
    Ok(zkmbc_spartan::reference::folding_time(r1cs, assignment, 8)?)
}
