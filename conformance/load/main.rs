//! The middlebox under load, on loopback: memory, fairness, relay speed and endurance.
//!
//! `cargo bench --bench load -- --help`

mod floods;
#[allow(dead_code, unused_imports)]
#[path = "../e2e/harness/mod.rs"]
mod harness;
mod holding;
#[allow(dead_code, unused_imports)]
#[path = "../e2e/operations/site.rs"]
mod site;
#[allow(dead_code, unused_imports)]
#[path = "../e2e/operations/tape.rs"]
mod tape;
mod throughput;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};

use crate::harness::{HOST, bundles};
use crate::site::Site;
use crate::tape::Tape;

#[derive(Parser)]
struct Args {
    /// Run only these parts
    #[arg(long, value_enum, value_delimiter = ',')]
    only: Vec<Part>,
    /// The proof system
    #[arg(long, default_value = "groth16", value_parser = ["groth16", "spartan"])]
    backend: String,
    /// How many connections to hold open
    #[arg(long, default_value_t = 10_000)]
    connections: u32,
    /// The length of each measurement of delay or throughput
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..))]
    seconds: u64,
    /// The length of the long run
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u64).range(1..))]
    soak_seconds: u64,
    /// Be the process that holds connections to this middlebox
    #[arg(long, hide = true)]
    hold: Option<SocketAddr>,
    #[arg(long, hide = true)]
    tape: Option<PathBuf>,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Memory,
    Floods,
    Relay,
    Soak,
}

/// No quota, so that the floods are verified and not just turned away.
const SETTINGS: &str = "uncovered = 'relay'
log.decisions = 'refusals'
[limits]
connections = 1_000_000
proofs_per_minute = 1_000_000_000
";

fn main() {
    let args = Args::parse();
    if let (Some(middlebox), Some(tape)) = (args.hold, &args.tape) {
        return holding::hold(middlebox, tape, args.connections);
    }
    eprintln!("compiling the policy, and proving one session");
    let scope = format!("host \"{HOST}\"");
    let files = bundles::compile("dot-blocklist", &args.backend, &[("port 853", &scope)]);
    let server = Tape::record(&files.open().prover, 3).play();
    let start = || Site::start(&files.verifier(), SETTINGS);
    let wanted = |part| args.only.is_empty() || args.only.contains(&part);
    let time = Duration::from_secs(args.seconds);

    println!("backend: {}", args.backend);
    if wanted(Part::Memory) {
        holding::measure(start, &server.tape, args.connections);
    }
    if wanted(Part::Floods) {
        floods::measure(&start(), &server, time);
    }
    if wanted(Part::Relay) && !harness::lacks(&["haproxy"]) {
        throughput::measure(&start(), time);
    }
    if wanted(Part::Soak) {
        floods::soak(&start(), &server, Duration::from_secs(args.soak_seconds));
    }
}

/// Resident memory, in millions of bytes.
fn megabytes(site: &Site) -> f64 {
    let status = harness::read(format!("/proc/{}/status", site.process.id()).as_ref());
    let line = status.split_once("VmRSS:").expect("the middlebox runs").1;
    line.split_whitespace()
        .next()
        .unwrap()
        .parse::<f64>()
        .unwrap()
        * 1024.0
        / 1e6
}
