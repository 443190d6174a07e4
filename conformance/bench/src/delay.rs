//! What client and middlebox add to a DNS query, on loopback and under the demo's policy.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use miette::{IntoDiagnostic, WrapErr, ensure};
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use zkmbc_bundle::Bundles;
use zkmbc_client::Options;
use zkmbc_loopback::network::{Network, POLICY, compile, exchange, pads_proved};
use zkmbc_middlebox::Audit;

use super::report::DelayReport;

/// Lets the middlebox finish verifying what the client proved while idle.
const SETTLING: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
struct Mode {
    name: &'static str,
    pads: usize,
    /// Queries that are asked at once. The delay is until the last answer.
    burst: usize,
    is_audited: bool,
    /// Slow modes make only a share of the queries.
    divisor: usize,
}

const PADS: Mode = Mode {
    name: "pads ready",
    pads: 1,
    burst: 1,
    is_audited: false,
    divisor: 1,
};
const MODES: [Mode; 4] = [
    PADS,
    Mode {
        name: "8 at once, pads ready",
        pads: 8,
        burst: 8,
        divisor: 20,
        ..PADS
    },
    Mode {
        name: "no pads",
        pads: 0,
        divisor: 5,
        ..PADS
    },
    Mode {
        name: "audit",
        pads: 0,
        is_audited: true,
        divisor: 2,
        ..PADS
    },
];

pub fn measure(
    backend: &str,
    queries: usize,
    progress: impl Fn(&str, u64, u64) + Sync,
) -> miette::Result<Vec<DelayReport>> {
    let bundles = compile(
        POLICY,
        zkmbc_bundle::ProofSystem::named(backend).into_diagnostic()?,
        progress,
    )?;
    let report = |mode: Mode| {
        let runtime = Runtime::new()
            .into_diagnostic()
            .wrap_err("cannot start the I/O threads")?;
        let added = runtime.block_on(added_delays(&bundles, mode, queries.div_ceil(mode.divisor)));
        runtime.shutdown_background();
        let added = added?;
        Ok(DelayReport {
            backend: backend.to_owned(),
            mode: mode.name.to_owned(),
            queries: added.len() * mode.burst,
            median_seconds: percentile(&added, 50),
            p99_seconds: percentile(&added, 99),
        })
    };
    MODES.into_iter().map(report).collect()
}

/// Each round's time, less the median of the same client's with no middlebox.
async fn added_delays(bundles: &Bundles, mode: Mode, rounds: usize) -> miette::Result<Vec<f64>> {
    let network = Network::start(bundles, mode.is_audited.then(Audit::default)).await?;
    let mut options = Options::default();
    (options.pads, options.cache_size) = (mode.pads, 0);
    let (plain, _) = network.client(None, options).await?;
    let (proving, monitor) = network.client(Some(network.middlebox), options).await?;
    let (mut base, mut proved) = (Vec::new(), Vec::new());
    // The first round also ends the handshakes, and is not counted.
    for _ in 0..=rounds {
        pads_proved(&monitor, mode.pads).await?;
        tokio::time::sleep(SETTLING).await;
        base.push(round(plain, mode.burst).await?);
        // Both then start from an idle processor.
        tokio::time::sleep(SETTLING).await;
        proved.push(round(proving, mode.burst).await?);
    }
    let base = percentile(&base[1..], 50);
    Ok(proved[1..].iter().map(|time| time - base).collect())
}

async fn round(client: SocketAddr, burst: usize) -> miette::Result<f64> {
    let ask = |number| async move { exchange(client, &format!("www{number}.example.org.")).await };
    let start = Instant::now();
    for answer in JoinSet::from_iter((0..burst).map(ask)).join_all().await {
        ensure!(
            answer?.answer_count() == 1,
            "an allowed query was not answered"
        );
    }
    Ok(start.elapsed().as_secs_f64())
}

/// By nearest rank.
pub fn percentile(times: &[f64], percent: usize) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}
