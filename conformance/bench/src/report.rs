//! What is measured, as `--json` gives it. Times are wall-clock; memory is null where unknown.

use serde::{Deserialize, Serialize};

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    pub machine: Machine,
    pub runs: usize,
    pub policies: Vec<PolicyReport>,
    pub delays: Vec<DelayReport>,
    pub lists: Vec<ListReport>,
    pub browsing: Vec<BrowsingReport>,
    pub requests: Vec<crate::requests::RequestReport>,
    pub attestations: Vec<crate::attestations::AttestationReport>,
    pub downloads: Vec<crate::download::DownloadReport>,
}

#[derive(Serialize)]
pub struct Machine {
    pub processor: String,
    pub threads: usize,
    /// Of carry-less multiplication, in proofs on bits.
    pub kernel: String,
    pub curve_kernel: &'static str,
}

/// One policy on one backend.
#[derive(Serialize)]
pub struct PolicyReport {
    pub name: String,
    pub backend: &'static str,
    #[serde(flatten)]
    pub compile: Compile,
    #[serde(flatten)]
    pub client: Client,
    pub circuits: Vec<CircuitReport>,
}

#[derive(Serialize, Deserialize)]
pub struct Compilation {
    pub compile: Compile,
    pub setups: Vec<Setup>,
}

/// From the policy's text to both files, with no keys to reuse.
#[derive(Serialize, Deserialize)]
pub struct Compile {
    pub compile_seconds: f64,
    pub compile_peak_bytes: Option<u64>,
    pub prover_bundle_bytes: u64,
    pub verifier_bundle_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Client {
    /// Opening the bundle, recompiling its circuits and checking its keys.
    pub client_start_seconds: f64,
    /// The same, with those checks cached.
    pub client_restart_seconds: f64,
    /// After that and a proof of every circuit.
    pub client_peak_bytes: Option<u64>,
}

#[derive(Serialize)]
pub struct CircuitReport {
    #[serde(flatten)]
    pub setup: Setup,
    #[serde(flatten)]
    pub proving: Proving,
    #[serde(flatten)]
    pub verifying: Verifying,
}

#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub name: String,
    pub role: String,
    pub constraints: usize,
    pub setup_seconds: f64,
    pub proving_key_bytes: usize,
    pub verifying_key_bytes: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Proving {
    pub witness_seconds: f64,
    /// Testing the witness against the constraints, which is how a client finds a denial.
    pub check_seconds: f64,
    pub prove_seconds: f64,
    pub proof_bytes: usize,
    pub prove_peak_bytes: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Verifying {
    pub verifier_start_seconds: f64,
    pub verify_seconds: f64,
    /// For each proof of a batch of 64, where the backend has batches.
    pub batch_verify_seconds: Option<f64>,
    pub verify_peak_bytes: Option<u64>,
}

/// What client and middlebox add to a query over plain TLS.
#[derive(Serialize, Deserialize)]
pub struct DelayReport {
    pub backend: String,
    pub mode: String,
    pub queries: usize,
    pub median_seconds: f64,
    pub p99_seconds: f64,
}

/// DNS over TLS on one backend, between a client and a middlebox that are processes of their own.
#[derive(Default, Serialize)]
pub struct BrowsingReport {
    pub backend: &'static str,
    pub names: usize,
    /// Until the last answer to a page's queries, which are asked at once.
    pub page_seconds: f64,
    /// The same over a link with 5 ms each way and 50 Mbit/s.
    pub slow_link_page_seconds: f64,
    pub added_delay_seconds: f64,
    /// From the loss of a connection to the next answer.
    pub reconnection_seconds: f64,
    /// For each second of processor time in the middlebox, under load.
    pub queries_per_core_second: Option<f64>,
    /// Both ways between client and middlebox, under load.
    pub bytes_per_query: u64,
    /// From when a new client listens.
    pub first_answer_seconds: f64,
    pub first_answer_bytes: u64,
    /// With a list of two names.
    pub prover_bundle_bytes: u64,
    /// Of a client that has checked the bundle before, and of one that has not.
    pub client_peak_bytes: Option<u64>,
    pub first_client_peak_bytes: Option<u64>,
    /// With that short list, and with the long one.
    pub check_seconds: [f64; 2],
    pub compile_seconds: [f64; 2],
    /// So many each have a connection. It is 0 on R1CS, where their openings would take minutes.
    pub devices: usize,
    pub middlebox_peak_bytes: Option<u64>,
    /// Of one query, from rest.
    pub query_seconds: f64,
    pub overload: Overload,
    /// With the short list: at the start, and after half and all of so many updates.
    pub list_updates: usize,
    pub middlebox_resident_bytes: [Option<u64>; 3],
}

/// The client under three times its capacity.
#[derive(Default, Serialize)]
pub struct Overload {
    /// Answers a second, with a fixed number of queries in flight.
    pub capacity: f64,
    /// Those that came during the load, and within 5 s of their queries.
    pub answers_per_second: f64,
    /// Queries that got neither an answer nor a failure, by 5 s after the load.
    pub without_reply: usize,
    /// Of one query, 2 s after the load.
    pub seconds_afterwards: f64,
}

/// From a [`zkmbc_lists::Measurement`], with the peak.
#[derive(Serialize, Deserialize)]
pub struct ListReport {
    pub names: usize,
    pub list_bytes: u64,
    pub bundle_bytes: u64,
    pub read_seconds: f64,
    pub hash_seconds: f64,
    pub write_seconds: f64,
    pub load_seconds: f64,
    pub lookup_seconds: f64,
    pub peak_bytes: Option<u64>,
}

impl Proving {
    /// All that a client does for one proof.
    pub fn total_seconds(&self) -> f64 {
        self.witness_seconds + self.check_seconds + self.prove_seconds
    }
}

impl Machine {
    pub fn this() -> Self {
        let processor = linux_fact("/proc/cpuinfo", "model name");
        Self {
            processor: processor.unwrap_or_else(|| std::env::consts::ARCH.to_owned()),
            threads: rayon::current_num_threads(),
            kernel: zkmbc_vole::kernel_name(),
            curve_kernel: zkmbc_curve::kernel_name(),
        }
    }
}

/// The most memory that this process has had resident.
pub fn peak_bytes() -> Option<u64> {
    peak_bytes_of("self")
}

pub fn peak_bytes_of(process: impl std::fmt::Display) -> Option<u64> {
    memory_of(process, "VmHWM")
}

/// `figure` is a line of its status.
pub fn memory_of(process: impl std::fmt::Display, figure: &str) -> Option<u64> {
    let kibibytes: u64 = linux_fact(&format!("/proc/{process}/status"), figure)?
        .strip_suffix(" kB")?
        .parse()
        .ok()?;
    Some(kibibytes * 1024)
}

fn linux_fact(file: &str, key: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    let (_, value) = text
        .lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(name, _)| name.trim() == key)?;
    Some(value.trim().to_owned())
}
