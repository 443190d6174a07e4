//! The time to attest to a JSON answer from nginx on loopback, beside curl's for the same page.
//!
//! `cargo bench --bench attest`

#[allow(dead_code, unused_imports)]
#[path = "e2e/harness/mod.rs"]
mod harness;

use std::process::Command;
use std::time::Instant;

use crate::harness::attestor::Attestor;
use crate::harness::bundles;

const BODIES: [usize; 4] = [16, 256, 1024, 2048];
/// Room for nginx's headers.
const HEAD: usize = 175;
const RUNS: usize = 5;

fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}

/// How long it took, and its standard error.
fn timed(command: &mut Command) -> (f64, String) {
    let (start, output) = (Instant::now(), command.output().unwrap());
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{log}");
    (start.elapsed().as_secs_f64(), log)
}

fn main() {
    if harness::lacks(&["curl", "nginx"]) {
        return;
    }
    println!(
        "| Backend | Body | Connection to attestation | Whole command | First command | curl | Command ÷ curl |\n|---|---|---|---|---|---|---|"
    );
    for (backend, size) in ["spartan", "groth16"]
        .into_iter()
        .flat_map(|it| BODIES.map(|size| (it, size)))
    {
        let limit = format!("max_response {}", size + HEAD);
        let changes = [
            ("port 443", "any"),
            ("max_response 511", &limit),
            ("account.owner", "o"),
            ("account.balance", "b"),
            ("100_000", "100"),
        ];
        let body = format!(r#"{{"o":"a",{}"b":2}}"#, " ".repeat(size - 15));
        let site = Attestor::start(
            &bundles::compile("attest-balance", backend, &changes),
            &format!("location /me {{ return 200 '{body}'; }}"),
        );
        let attest = || {
            let (whole, log) = timed(site.attest("/me").env("ZKMBC_CACHE", site.file("cache")));
            (
                whole,
                log.rsplit(" in ")
                    .next()
                    .unwrap()
                    .trim_end_matches([' ', 's', '\n'])
                    .parse::<f64>()
                    .unwrap(),
            )
        };
        // It recompiles the policy and checks the keys, once for a bundle.
        let (first, _) = attest();
        let (whole, inner): (Vec<f64>, Vec<f64>) = (0..RUNS).map(|_| attest()).unzip();
        let fetch = |_| {
            timed(
                Command::new("curl")
                    .args(["-q", "-sS", "--noproxy", "*", &site.url("/me"), "--cacert"])
                    .arg(site.ca.path()),
            )
            .0
        };
        let [inner, whole, curl] = [inner, whole, (0..RUNS).map(fetch).collect()].map(median);
        println!(
            "| {backend} | {size} | {inner:.2} s | {whole:.2} s | {first:.1} s | {:.0} ms | {:.0} |",
            1000.0 * curl,
            whole / curl
        );
    }
}
