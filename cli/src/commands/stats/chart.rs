//! One circuit's cost as a bar chart.

use std::cmp::Reverse;

use zkmbc_bundle::ProofSystem;
use zkmbc_lang::Policy;
use zkmbc_statement::{Coverage, Role};

use super::{Cost, grouped};

const LABEL_WIDTH: usize = 40;
const BAR_WIDTH: usize = 24;

pub fn draw(cost: &Cost, policy: &Policy, system: ProofSystem) -> String {
    let when = match cost.role {
        Role::Opening | Role::BaselineOpening | Role::DuplexOpening => "once a connection",
        Role::EarlyOpening => "once a connection with early data",
        Role::Append => "for each record that is not one whole request",
        Role::Request => "for each request in such records",
        Role::Response => "for each attestation",
        Role::Head => "for each part of a request's head",
        Role::HeadEnd => "for each request",
        Role::Known => "for each chunk",
        Role::Body | Role::Unread => "for each part of a body",
        Role::RequestEnd | Role::ResponseEnd => "once an attestation",
        Role::Decrypt => "for each part of all that is read",
        role if role.reads_plaintext() => "for each part",
        Role::Pad => "ahead of each record, while idle",
        Role::Online => "for each record whose pad is ready",
        _ if policy.channel.coverage == Coverage::FirstRecord => "for the first record",
        _ if matches!(system, ProofSystem::QuickSilver) => "for each record",
        _ => "for each record with no pad",
    };
    let (count, padded) = (grouped(cost.constraints), grouped(cost.padded));
    let size = match system {
        ProofSystem::R1cs(_) => format!("{count} constraints, padded to {padded}"),
        ProofSystem::QuickSilver => format!("{count} bits"),
    };
    let mut chart = format!("{} {}: {size}, {when}\n", cost.policy, cost.name);

    let mut stages: Vec<_> = cost.stages.iter().collect();
    stages.sort_by_key(|&(_, &count)| Reverse(count));
    chart.extend(
        stages
            .into_iter()
            .map(|(stage, &count)| row(stage, count, cost.constraints)),
    );
    if !cost.lines.is_empty() {
        chart += "  of which, by line:\n";
    }
    for (&line, &count) in &cost.lines {
        chart += &row(
            &format!("{line:>3}  {}", policy.line_text(line as usize)),
            count,
            cost.constraints,
        );
    }
    chart
}

fn row(label: &str, count: usize, total: usize) -> String {
    let label = match label.char_indices().nth(LABEL_WIDTH - 1) {
        Some((end, _)) => format!("{}…", &label[..end]),
        None => label.to_owned(),
    };
    let eighths = (8 * BAR_WIDTH * count).div_ceil(total.max(1));
    let bar = "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
    let percent = 100.0 * count as f64 / total as f64;
    format!(
        "  {label:LABEL_WIDTH$} {:>9} {percent:>3.0}% {bar}\n",
        grouped(count)
    )
}
