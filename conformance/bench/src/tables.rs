//! The report as Markdown tables, aligned so that they read well in a terminal too.

use indicatif::HumanCount;

use super::report::{BrowsingReport, CircuitReport, DelayReport, ListReport, PolicyReport, Report};
use crate::attestations::AttestationReport;
use crate::download::DownloadReport;
use crate::requests::RequestReport;

pub fn render(report: &Report) -> String {
    let Report {
        machine,
        runs,
        policies,
        delays,
        lists,
        ..
    } = report;
    let circuits = || {
        policies
            .iter()
            .flat_map(|policy| policy.circuits.iter().map(move |circuit| (policy, circuit)))
    };
    let parts = [
        format!(
            "{}, {} threads. Kernels: {} for curves, and {} for QuickSilver. {} are medians of {runs}.",
            machine.processor,
            machine.threads,
            machine.curve_kernel,
            machine.kernel,
            if policies.is_empty() {
                "Times"
            } else {
                "Witness, proving and verifying times"
            }
        ),
        table(
            [
                "Policy",
                "Backend",
                "Circuit",
                "Constraints",
                "Setup",
                "Witness",
                "Check",
                "Prove",
                "Verify",
                "In a batch",
                "Proof",
                "Prover peak",
                "Verifier peak",
            ],
            3,
            circuits().map(|(policy, circuit)| circuit_row(policy, circuit)),
        ),
        table(
            [
                "Policy",
                "Backend",
                "Compile",
                "Compile peak",
                "Prover bundle",
                "Verifier bundle",
                "Client start",
                "Restart",
                "Client peak",
                "Verifier start",
            ],
            2,
            policies.iter().map(policy_row),
        ),
        table(
            [
                "Policy",
                "Circuit",
                "Backends",
                "Proving, with witness and check",
            ],
            3,
            circuits().filter_map(|(policy, circuit)| comparison_row(policies, policy, circuit)),
        ),
        table(
            [
                "Backend",
                "Mode",
                "Queries",
                "Added delay, median",
                "99th percentile",
            ],
            2,
            delays.iter().map(delay_row),
        ),
        table(
            [
                "Names",
                "List",
                "Read",
                "Hash",
                "Store",
                "Peak",
                "In the bundle",
                "Client load",
                "One path",
            ],
            0,
            lists.iter().map(list_row),
        ),
        browsing(report),
        downloads(report),
        table(
            [
                "Request",
                "Backend",
                "Body",
                "Time",
                "A second",
                "On the link",
                "Peak",
                "Speed to the peer's",
            ],
            2,
            report
                .requests
                .iter()
                .map(|it| request_row(it, &report.requests)),
        ),
        table(
            [
                "Backend",
                "Response",
                "Whole command",
                "Speed to Spartan's",
                "Each further byte",
                "Client's peak",
                "Attestor's peak",
            ],
            1,
            (report.attestations.iter()).map(|it| attestation_row(it, &report.attestations)),
        ),
    ];
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// A row for each figure, and a column for each backend.
fn browsing(Report { browsing: all, .. }: &Report) -> String {
    type Figure = fn(&BrowsingReport) -> String;
    let Some(first) = all.first() else {
        return String::new();
    };
    fn against_check(it: &BrowsingReport, list: usize) -> String {
        format!(
            "{} ({})",
            time(it.compile_seconds[list]),
            time(it.check_seconds[list])
        )
    }
    let figures: [(&str, Figure); 16] = [
        ("120 queries at once", |it| time(it.page_seconds)),
        ("The same, at 5 ms each way and 50 Mbit/s", |it| {
            time(it.slow_link_page_seconds)
        }),
        ("Delay added to one query", |it| {
            time(it.added_delay_seconds)
        }),
        ("First answer on a new connection", |it| {
            time(it.reconnection_seconds)
        }),
        ("Queries a second for each middlebox core", |it| {
            it.queries_per_core_second
                .map_or("unknown".into(), |it| format!("{it:.0}"))
        }),
        ("Answers a second at 3 times capacity (at capacity)", |it| {
            format!(
                "{:.0} ({:.0})",
                it.overload.answers_per_second, it.overload.capacity
            )
        }),
        ("One query 2 s after that (from rest)", |it| {
            format!(
                "{} ({})",
                time(it.overload.seconds_afterwards),
                time(it.query_seconds)
            )
        }),
        ("Bytes for a query under load", |it| {
            size(it.bytes_per_query)
        }),
        ("A new device's first answer", |it| {
            format!(
                "{}, {}",
                time(it.first_answer_seconds),
                size(it.first_answer_bytes)
            )
        }),
        ("Prover bundle, beside its list", |it| {
            size(it.prover_bundle_bytes)
        }),
        ("Client's peak", |it| memory(it.client_peak_bytes)),
        ("The same, when it checks a new bundle", |it| {
            memory(it.first_client_peak_bytes)
        }),
        ("Middlebox's peak", |it| match it.devices {
            0 => memory(it.middlebox_peak_bytes),
            devices => format!("{}, {devices} devices", memory(it.middlebox_peak_bytes)),
        }),
        ("Middlebox after 0, 25 and 50 list updates", |it| {
            it.middlebox_resident_bytes.map(memory).join(", ")
        }),
        ("`compile` (`check`), two names", |it| against_check(it, 0)),
        ("`compile` (`check`), the whole list", |it| {
            against_check(it, 1)
        }),
    ];
    let head = ("", (|it| it.backend.to_owned()) as Figure);
    let row = |(name, figure): (&str, Figure)| {
        [name.to_owned()]
            .into_iter()
            .chain(all.iter().map(figure))
            .collect()
    };
    format!(
        "DNS over TLS under AES-128, with {} names.\n\n{}",
        HumanCount(first.names as u64),
        aligned([head].into_iter().chain(figures).map(row).collect(), 1)
    )
}

/// The peer is the same case with another backend, or with none.
fn request_row(own: &RequestReport, all: &[RequestReport]) -> [String; 8] {
    let rate = |it: &RequestReport| it.body_bytes.max(1) as f64 / it.seconds;
    let peer = all.iter().rfind(|it| it.case == own.case);
    let of_body = |text: String| {
        if own.body_bytes == 0 {
            String::new()
        } else {
            text
        }
    };
    [
        own.case.clone(),
        own.backend.clone().unwrap_or("plain TLS".into()),
        of_body(size(own.body_bytes as u64)),
        time(own.seconds),
        of_body(size(rate(own) as u64)),
        own.link_bytes.map(size).unwrap_or_default(),
        memory(own.peak_bytes),
        (peer.filter(|it| it.backend != own.backend))
            .map_or(String::new(), |it| format!("{:.2}", rate(own) / rate(it))),
    ]
}

fn circuit_row(
    policy: &PolicyReport,
    CircuitReport {
        setup,
        proving,
        verifying,
    }: &CircuitReport,
) -> [String; 13] {
    [
        policy.name.clone(),
        policy.backend.to_owned(),
        setup.name.clone(),
        HumanCount(setup.constraints as u64).to_string(),
        time(setup.setup_seconds),
        time(proving.witness_seconds),
        time(proving.check_seconds),
        time(proving.prove_seconds),
        time(verifying.verify_seconds),
        verifying
            .batch_verify_seconds
            .map_or_else(String::new, time),
        size(proving.proof_bytes as u64),
        memory(proving.prove_peak_bytes),
        memory(verifying.verify_peak_bytes),
    ]
}

fn policy_row(
    PolicyReport {
        name,
        backend,
        compile,
        client,
        circuits,
    }: &PolicyReport,
) -> [String; 10] {
    [
        name.clone(),
        (*backend).to_owned(),
        time(compile.compile_seconds),
        memory(compile.compile_peak_bytes),
        size(compile.prover_bundle_bytes),
        size(compile.verifier_bundle_bytes),
        time(client.client_start_seconds),
        time(client.client_restart_seconds),
        memory(client.client_peak_bytes),
        time(
            circuits
                .iter()
                .map(|circuit| circuit.verifying.verifier_start_seconds)
                .sum(),
        ),
    ]
}

/// Against the first backend that was measured on the same circuit.
fn comparison_row(
    all: &[PolicyReport],
    policy: &PolicyReport,
    circuit: &CircuitReport,
) -> Option<[String; 4]> {
    let first = all
        .iter()
        .find(|other| other.name == policy.name)
        .filter(|first| first.backend != policy.backend)?;
    let base = first
        .circuits
        .iter()
        .find(|other| other.setup.name == circuit.setup.name)?;
    let ratio = base.proving.total_seconds() / circuit.proving.total_seconds();
    let backends = format!("{} against {}", policy.backend, first.backend);
    Some([
        policy.name.clone(),
        circuit.setup.name.clone(),
        backends,
        format!("{ratio:.1} times as fast"),
    ])
}

fn delay_row(delay: &DelayReport) -> [String; 5] {
    [
        delay.backend.clone(),
        delay.mode.clone(),
        delay.queries.to_string(),
        time(delay.median_seconds),
        time(delay.p99_seconds),
    ]
}

fn attestation_row(own: &AttestationReport, all: &[AttestationReport]) -> [String; 7] {
    let is_peer = |it: &&AttestationReport| it.backend == "spartan" && it.backend != own.backend;
    let peer = (all.iter().filter(is_peer)).find(|it| it.response_bytes == own.response_bytes);
    let shorter =
        (all.iter()).find(|it| it.backend == own.backend && it.response_bytes < own.response_bytes);
    let rate = |it: &AttestationReport| {
        (own.response_bytes - it.response_bytes) as f64 / (own.seconds - it.seconds)
    };
    [
        own.backend.to_owned(),
        size(own.response_bytes as u64),
        time(own.seconds),
        peer.map_or(String::new(), |it| {
            format!("{:.1}", it.seconds / own.seconds)
        }),
        shorter.map_or(String::new(), |it| size(rate(it) as u64) + "/s"),
        memory(own.client_peak_bytes),
        memory(own.attestor_peak_bytes),
    ]
}

fn list_row(list: &ListReport) -> [String; 9] {
    [
        HumanCount(list.names as u64).to_string(),
        size(list.list_bytes),
        time(list.read_seconds),
        time(list.hash_seconds),
        time(list.write_seconds),
        memory(list.peak_bytes),
        size(list.bundle_bytes),
        time(list.load_seconds),
        time(list.lookup_seconds),
    ]
}

/// The first `text_columns` are aligned left. Without rows there is no table.
fn downloads(report: &Report) -> String {
    let row = |it: &DownloadReport| {
        let share = it.download_bytes as f64 / it.prover_bundle_bytes as f64;
        [
            it.policy.clone(),
            if it.is_pinned { "--pin" } else { "default" }.to_owned(),
            size(it.prover_bundle_bytes),
            size(it.download_bytes),
            format!("{:.1}%", 100.0 * share),
            time(it.first_answer_seconds),
            time(it.restart_seconds),
        ]
    };
    let head = [
        "Policy",
        "Client",
        "Prover bundle",
        "Download",
        "Share",
        "First answer",
        "After a restart",
    ];
    table(head, 2, report.downloads.iter().map(row))
}

fn table<const N: usize>(
    head: [&str; N],
    text_columns: usize,
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let rows = [head.map(str::to_owned)].into_iter().chain(rows);
    aligned(rows.map(Vec::from).collect(), text_columns)
}

/// The first row is the head.
fn aligned(mut rows: Vec<Vec<String>>, text_columns: usize) -> String {
    if rows.len() == 1 {
        return String::new();
    }
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..rows[0].len()).map(width));
    let rule = |column: usize| {
        "-".repeat(widths[column] - 1) + if column < text_columns { "-" } else { ":" }
    };
    rows.insert(1, (0..widths.len()).map(rule).collect());
    let line = |row: &Vec<String>| {
        let cell = |(column, (text, width)): (usize, (&String, usize))| {
            if column < text_columns {
                format!("{text:<width$}")
            } else {
                format!("{text:>width$}")
            }
        };
        format!(
            "| {} |",
            row.iter()
                .zip(widths.iter().copied())
                .enumerate()
                .map(cell)
                .collect::<Vec<_>>()
                .join(" | ")
        )
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn time(seconds: f64) -> String {
    match seconds {
        ..0.001 => format!("{:.2} ms", seconds * 1e3),
        0.001..0.01 => format!("{:.1} ms", seconds * 1e3),
        0.01..1.0 => format!("{:.0} ms", seconds * 1e3),
        1.0..10.0 => format!("{seconds:.2} s"),
        _ => format!("{seconds:.1} s"),
    }
}

fn size(bytes: u64) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

fn memory(bytes: Option<u64>) -> String {
    bytes.map_or_else(
        || "unknown".to_owned(),
        |bytes| format!("{} MiB", bytes >> 20),
    )
}
