//! Our Spartan verifier beside spartan2's, on the circuits of the DoT example: time and memory.
//!
//! `cargo bench -p zkmbc-peers --bench verifiers`, on Linux. Each verifier runs in a process of its
//! own, which reads the same stored key and checks the same proof.

#[path = "peers/circuits.rs"]
mod circuits;

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use zkmbc_backend::Backend;
use zkmbc_r1cs::Scalar;
use zkmbc_spartan::{Spartan, reference::StockVerifier};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 21;
const OURS: &str = "zkmbc";
const STOCK: &str = "spartan2";
/// Each with its unit, in the order in which [`measure`] prints them.
const FIGURES: [(&str, &str); 4] = [
    ("Loading", "ms"),
    ("Verifying", "ms"),
    ("Processor time", "ms"),
    ("Peak memory", "MiB"),
];

fn main() -> Result<()> {
    if let [_, verifier, folder] = &Vec::from_iter(std::env::args())[..]
        && [OURS, STOCK].contains(&verifier.as_str())
    {
        return measure(verifier, Path::new(folder));
    }
    let threads = rayon::current_num_threads();
    println!("{OURS} / {STOCK}, over {RUNS} checks of a proof, on {threads} threads.\n");
    let names = FIGURES.map(|(name, _)| name).join(" | ");
    println!("| Circuit | {names} |\n|---|--:|--:|--:|--:|");
    let folder = tempfile::tempdir()?;
    for (name, r1cs, assignment) in circuits::dot_example(&Spartan)? {
        let keys = Spartan.setup(&r1cs, &|_, _| ())?;
        let prover = Spartan.prover(r1cs, &keys.proving, &keys.verifying)?;
        let public = Vec::from_iter(assignment.public.iter().flat_map(Scalar::to_bytes));
        fs::write(folder.path().join("key"), keys.verifying)?;
        fs::write(folder.path().join("public"), public)?;
        fs::write(folder.path().join("proof"), prover.prove(&assignment)?)?;

        let (ours, stock) = (spawn(OURS, folder.path())?, spawn(STOCK, folder.path())?);
        print!("| {name} |");
        for ((ours, stock), (_, unit)) in ours.iter().zip(stock).zip(FIGURES) {
            print!(" {ours:.1} / {stock:.1} {unit} ({:.1}×) |", stock / ours);
        }
        println!();
    }
    Ok(())
}

fn spawn(verifier: &str, folder: &Path) -> Result<Vec<f64>> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(verifier).arg(folder).stderr(Stdio::inherit());
    let output = command.output()?;
    if !output.status.success() {
        return Err(format!("the verifier of {verifier} failed").into());
    }
    let figures = str::from_utf8(&output.stdout)?.split_whitespace();
    figures.map(|figure| Ok(figure.parse()?)).collect()
}

/// Loading counts the first check too, in which spartan2 hashes its key and builds tables.
/// Memory is the peak of what is resident, less what the process held at its start.
fn measure(verifier: &str, folder: &Path) -> Result<()> {
    let (idle, start) = (mebibytes("VmRSS:")?, Instant::now());
    let [key, public, proof] = ["key", "public", "proof"].map(|it| fs::read(folder.join(it)));
    let (key, public, proof) = (key?, public?, proof?);
    let public = public.as_chunks().0.iter();
    let public: Option<Vec<_>> = public.map(|it| Scalar::from_bytes(it).into()).collect();
    let public = public.ok_or("a public input is not a scalar")?;
    let verifier = match verifier {
        OURS => Spartan.verifier(&key)?,
        _ => Box::new(StockVerifier::from_key(&key)?),
    };
    verifier.verify(&public, &proof)?;
    let loading = start.elapsed().as_secs_f64() * 1e3;

    let (mut times, busy_before) = (Vec::new(), busy_milliseconds()?);
    for _ in 0..RUNS {
        let start = Instant::now();
        verifier.verify(&public, &proof)?;
        times.push(start.elapsed());
    }
    let busy = (busy_milliseconds()? - busy_before) / RUNS as f64;
    times.sort();
    let median = times[RUNS / 2].as_secs_f64() * 1e3;
    println!("{loading} {median} {busy} {}", mebibytes("VmHWM:")? - idle);
    Ok(())
}

fn mebibytes(figure: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(figure));
    Ok(first_number(line.unwrap_or_default())? / 1024.0)
}

/// Of all threads together.
fn busy_milliseconds() -> Result<f64> {
    let mut nanoseconds = 0.0;
    for thread in fs::read_dir("/proc/self/task")? {
        nanoseconds += first_number(&fs::read_to_string(thread?.path().join("schedstat"))?)?;
    }
    Ok(nanoseconds / 1e6)
}

fn first_number(text: &str) -> Result<f64> {
    Ok(text.split_whitespace().next().unwrap_or_default().parse()?)
}
