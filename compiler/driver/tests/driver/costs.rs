//! The size and the digest of each example's circuits.

use std::collections::BTreeMap;
use std::fmt::Write;

use zkmbc_bundle::backend;
use zkmbc_driver::{circuit, circuit_ids, circuits, computation};
use zkmbc_lang::{Document, Policy};
use zkmbc_lower::{audit, lower_traced};
use zkmbc_r1cs::CostModel;
use zkmbc_statement::{Cipher, CircuitId};

use crate::example;

/// Under 2^19, with room for the row that Groth16 adds for each public input.
const OPENING_BUDGET: usize = (1 << 19) - 32;

/// Audits a circuit, pins its cost by stage and its digest, and gives its size.
fn pinned(snapshot: &str, policy: &Policy, id: CircuitId) -> usize {
    let lowered = lower_traced(
        &computation(policy, id).unwrap(),
        Some(CostModel::CONSTRAINTS),
    )
    .unwrap();
    audit(&lowered).unwrap();
    let (circuit, mut stages) = (lowered.circuit, BTreeMap::<_, usize>::new());
    for (rows, label) in circuit.labels() {
        let stage: Vec<_> = label.stage.split('/').take(2).collect();
        *stages.entry(stage.join("/")).or_default() += rows.len();
    }
    let r1cs = circuit.r1cs();
    let mut text = format!("{id}\ndigest {}\n{:?}\n", circuit.digest(), r1cs.counts());
    writeln!(
        text,
        "{} constraints, {} entries",
        r1cs.constraints(),
        r1cs.nonzero_entries()
    )
    .unwrap();
    for (stage, constraints) in stages {
        writeln!(text, "{constraints:>8}  {stage}").unwrap();
    }
    insta::assert_snapshot!(snapshot, text);
    r1cs.constraints()
}

fn record(name: &str) -> usize {
    let policy = example(name);
    let id = CircuitId::record(policy.channel.ciphers[0], policy.channel.max_record);
    pinned(name, &policy, id)
}

fn opening(cipher: Cipher) -> usize {
    pinned(
        &format!("opening-{cipher}"),
        &example("dot-blocklist"),
        CircuitId::opening(cipher),
    )
}

#[test]
fn dns_over_tls_stays_within_its_budget() {
    assert!(opening(Cipher::ChaCha20) <= OPENING_BUDGET);
    assert!(record("dot-blocklist") <= 110_000);
}

#[test]
fn a_padded_query_fits_the_small_class() {
    let policy = example("dot-blocklist");
    let ids = circuit_ids(&policy, backend("groth16").unwrap()).unwrap();
    let names: Vec<_> = ids.iter().map(CircuitId::name).collect();
    assert_eq!(
        names,
        [
            "opening-chacha20",
            "record-chacha20-255",
            "pad-chacha20-191",
            "online-chacha20-191"
        ]
    );
    assert!(pinned("dot-pad", &policy, ids[2]) <= (1 << 16) - 32);
    assert!(pinned("dot-online", &policy, ids[3]) <= (1 << 14) - 32);
}

#[test]
fn both_backends_choose_classes_by_the_released_rule() {
    let (policy, id) = (
        example("dot-blocklist"),
        CircuitId::online(Cipher::ChaCha20, 191),
    );
    for backend in ["groth16", "spartan"].map(|name| backend(name).unwrap()) {
        let circuit = circuit(&policy, id, backend.cost_model()).unwrap();
        let r1cs = circuit.r1cs();
        let rows = r1cs.constraints() + r1cs.public_inputs() + 1;
        assert_eq!(backend.class_size(r1cs), rows.max(r1cs.wires()));
    }
}

#[test]
fn long_records_get_a_cheaper_class_and_first_records_no_pad() {
    let names = |name| {
        let ids = circuit_ids(&example(name), backend("groth16").unwrap()).unwrap();
        ids.iter()
            .map(CircuitId::name)
            .collect::<Vec<_>>()
            .join(" ")
    };
    insta::assert_snapshot!(["doh-blocklist", "http-firewall"].map(names).join("\n"));
}

#[test]
fn dns_over_https_stays_within_its_budget() {
    assert!(record("doh-blocklist") <= 320_000);
    assert!(record("odoh-allowlist") <= 300_000);
}

#[test]
fn the_firewall_with_its_opening_stays_within_its_budget() {
    let opening = opening(Cipher::Aes128);
    assert!(opening <= OPENING_BUDGET);
    assert!(opening + record("http-firewall") <= 930_000);
}

fn small_policy(body: &str) -> Policy {
    let text = format!(
        "policy p {{\n scope port 853\n channel {{ cipher chacha20 max_record 63 }}\n {body}\n}}"
    );
    Document::parse("p.zkmb", &text).unwrap().policies.remove(0)
}

fn small_record(body: &str) -> zkmbc_r1cs::Circuit {
    circuit(
        &small_policy(body),
        CircuitId::record(Cipher::ChaCha20, 63),
        CostModel::CONSTRAINTS,
    )
    .unwrap()
}

#[test]
fn comments_lines_list_files_and_unused_sets_change_no_circuit() {
    let plain = small_record(r#"check dot.qname not in domains("a.txt")"#);
    let decorated = small_record(
        "# a comment\n\n set unused = names[\"a.example\"]\n check dot.qname not in domains(\"b.txt\")",
    );
    assert_eq!(plain.digest(), decorated.digest());
}

#[test]
fn a_policy_pays_only_for_what_it_uses() {
    let size = |body| small_record(body).r1cs().constraints();
    let by_type = size("check dot.qtype != TXT");
    let by_literal = size(r#"check dot.qname not in domains["a.example"]"#);
    let by_list = size(r#"check dot.qname not in domains("a.txt")"#);
    assert!(by_type < by_literal && by_literal < by_list);
}

#[test]
fn compiling_on_several_threads_is_deterministic() {
    let policy = small_policy("check dot.qtype != TXT");
    let (id, record) = circuits(&policy, backend("groth16").unwrap())
        .unwrap()
        .remove(1);
    assert_eq!(
        record,
        circuit(&policy, id, CostModel::CONSTRAINTS).unwrap()
    );
}
