//! The page `/metrics`, in Prometheus's text format. No label holds anything that a client chose.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, text};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::registry::Registry;

use super::metrics::Counts;
use crate::shared::Shared;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4";

/// All series at one moment.
#[derive(Debug, Default)]
struct Snapshot {
    counts: Counts,
    relayed_bytes: u64,
    connections: usize,
    connection_limit: u32,
    proofs_waiting: usize,
    association_bytes: usize,
    store_is_up: Option<bool>,
    list_versions: Vec<(String, u64)>,
}

pub fn page(shared: &Shared) -> Result<String, fmt::Error> {
    let list_versions = (shared.catalogue().verifiers())
        .map(|it| (it.manifest().name.clone(), it.manifest().list_version))
        .collect();
    let snapshot = Snapshot {
        counts: shared.metrics.counts(),
        relayed_bytes: shared.metrics.relayed_bytes(),
        connections: shared.admission.connections(),
        connection_limit: shared.connection_limit(),
        proofs_waiting: shared.verifiers.waiting(),
        association_bytes: shared.rules.association_memory(),
        store_is_up: shared.ledger.store_is_up(),
        list_versions,
    };
    snapshot.into_page()
}

impl Snapshot {
    fn into_page(self) -> Result<String, fmt::Error> {
        let (mut registry, mut page) = (Registry::with_prefix("zkmbc"), String::new());
        registry.register_collector(Box::new(self));
        text::encode_registry(&mut page, &registry)?;
        // To Prometheus 2, `le="1.0"` is another series than the `le="1"` that it has on record.
        Ok(page.replace(".0\"} ", "\"} "))
    }

    #[rustfmt::skip]
    fn unlabelled(&self) -> [(&'static str, MetricType, u64, &'static str); 15] {
        let counts = &self.counts;
        [
            ("connections", Gauge, self.connections as u64, "Open connections."),
            ("connections_limit", Gauge, self.connection_limit.into(), "The most that may be open."),
            ("connections_total", Counter, counts.connections, "Connections accepted."),
            ("opened_total", Counter, counts.opened, "Connections whose opening verified."),
            ("relayed_total", Counter, counts.relayed, "Connections that no policy covered."),
            ("relayed_bytes_total", Counter, self.relayed_bytes, "Their bytes, both ways."),
            ("served_bytes_total", Counter, counts.served_bytes, "Bytes of bundles and deltas sent."),
            ("proofs_waiting", Gauge, self.proofs_waiting as u64, "Proofs queued for a verifier."),
            ("association_bytes", Gauge, self.association_bytes as u64, "Memory set aside for correlations."),
            ("batches_total", Counter, counts.batches, "Batches verified, of one proof or more."),
            ("bans_total", Counter, counts.bans, "Bans made by this instance."),
            ("unproved_records_total", Counter, counts.unproved_records, "Records that failed their audit."),
            ("lost_log_lines_total", Counter, counts.lost_log_lines, "Decisions that were not written."),
            ("reloads_total", Counter, counts.reloads, "Reloads that took effect."),
            ("last_reload_failed", Gauge, counts.reload_error.is_some().into(), "1 if it did."),
        ]
    }
}

/// Counters have their whole names, and `encode_gauge` writes their values with no suffix.
/// `encode_counter` follows OpenMetrics, where `connections` and `connections_total` would clash.
impl Collector for Snapshot {
    fn encode(&self, mut page: DescriptorEncoder) -> fmt::Result {
        let counts = &self.counts;
        for (name, kind, value, help) in self.unlabelled() {
            (page.encode_descriptor(name, help, None, kind)?).encode_gauge(&value)?;
        }

        let help = "Time that verifier threads were busy.";
        page.encode_descriptor("verifying_seconds_total", help, None, Counter)?
            .encode_gauge(&counts.verifying.as_secs_f64())?;

        if let Some(is_up) = self.store_is_up {
            page.encode_descriptor("store_up", "1 if the store answers.", None, Gauge)?
                .encode_gauge(&u64::from(is_up))?;
        }

        let help = "The newest list version in force.";
        let mut series = page.encode_descriptor("list_version", help, None, Gauge)?;
        for (policy, version) in &self.list_versions {
            (series.encode_family(&[("policy", policy)])?).encode_gauge(version)?;
        }

        let help = "Connections refused or cut off.";
        let mut series = page.encode_descriptor("refused_total", help, None, Counter)?;
        for (reason, count) in &counts.refused {
            (series.encode_family(&[("reason", *reason)])?).encode_gauge(count)?;
        }

        let mut series =
            page.encode_descriptor("proofs_total", "Proofs checked.", None, Counter)?;
        for ((policy, role, is_valid), count) in &counts.proofs {
            let labels = (
                [("policy", &**policy), ("role", role)],
                [("valid", *is_valid)],
            );
            series.encode_family(&labels)?.encode_gauge(count)?;
        }

        let help = "What policies in `mode monitor` would have done.";
        let mut series = page.encode_descriptor("trial_verdicts_total", help, None, Counter)?;
        for (policy, verdicts) in &counts.trials {
            for (verdict, count) in verdicts {
                (series.encode_family(&[("policy", &**policy), ("verdict", verdict)])?)
                    .encode_gauge(count)?;
            }
        }

        let (delays, help) = (&counts.delays.0, "From a proof's arrival to its verdict.");
        let kind = delays.metric_type();
        delays.encode(page.encode_descriptor("proof_delay_seconds", help, None, kind)?)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::report::Metrics;

    #[test]
    fn series_keep_their_released_names_and_labels() {
        let metrics = Metrics::default();
        metrics.count_connection();
        metrics.count_proof("dns", "record", true, Duration::from_millis(250));
        metrics.count_proof("dns", "pad", false, Duration::from_secs(2));
        metrics.count_batch(Duration::from_millis(500));
        let mut counts = metrics.counts();
        counts.refused.insert("timeout", 3);
        counts.trials.insert("staff".into(), [("denied", 2)].into());
        let snapshot = Snapshot {
            counts,
            relayed_bytes: 4,
            connections: 5,
            connection_limit: 6,
            proofs_waiting: 7,
            association_bytes: 9,
            store_is_up: Some(true),
            list_versions: vec![("dns".to_owned(), 8)],
        };
        insta::assert_snapshot!(snapshot.into_page().unwrap());
    }
}
