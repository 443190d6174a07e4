//! Estimates against the circuits that they stand for.

use zkmbc_bundle::ProofSystem;
use zkmbc_driver::costs::{Estimate, Machine};
use zkmbc_driver::{circuit, program_ids, programs};
use zkmbc_lang::Document;
use zkmbc_r1cs::CostModel;
use zkmbc_statement::Cipher::{Aes128, ChaCha20};
use zkmbc_statement::{CircuitId, Role};

use crate::example;

#[test]
fn a_circuit_is_within_half_again_of_its_estimate() {
    let of_exchange = |role| {
        let ids = program_ids(&example("attest/graphql")).unwrap();
        ids.into_iter().find(|it| it.role == role).unwrap()
    };
    let cases = [
        ("dot-blocklist", CircuitId::record(ChaCha20, 130), true),
        ("doh-blocklist", CircuitId::record(Aes128, 130), true),
        (
            "https/egress",
            CircuitId::piece(Role::Head, Aes128, 64),
            true,
        ),
        (
            "https/egress",
            CircuitId::piece(Role::Body, Aes128, 64),
            true,
        ),
        ("attest/graphql", of_exchange(Role::ResponseBody), true),
        ("attest/graphql", of_exchange(Role::ResponseEnd), true),
        ("dot-blocklist", CircuitId::online(ChaCha20, 130), false),
        ("odoh-allowlist", CircuitId::online(Aes128, 130), false),
    ];
    for (name, id, is_on_bits) in cases {
        let policy = example(name);
        let real = match is_on_bits {
            true => programs(&policy, vec![id]).unwrap()[0].1.witness_bits(),
            false => circuit(&policy, id, CostModel::CONSTRAINTS)
                .unwrap()
                .r1cs()
                .constraints(),
        };
        let estimate = Estimate::size_of(&policy, id, is_on_bits);
        let ratio = real.max(estimate) as f64 / real.min(estimate) as f64;
        assert!(ratio < 1.5, "{name}, {id}: {real}, estimated as {estimate}");
    }
}

#[test]
fn less_memory_means_fewer_threads_before_it_means_a_refusal() {
    let text = "policy p { scope any check doh.qname not in domains[\"a.example\"] }";
    let policy = Document::parse("", text).unwrap().policies.remove(0);
    let sets = policy.load_sets("".as_ref(), &Default::default()).unwrap();
    let [ample, tight, scant] = [64 << 30, 1 << 30, 200 << 20].map(|bytes| {
        let machine = Machine {
            threads: 16,
            free_bytes: Some(bytes),
        };
        Estimate::of(&policy, &sets, ProofSystem::QuickSilver, machine)
    });
    assert!(ample.threads == 16 && ample.warning().is_none());
    assert!(tight.threads < 4 && tight.obstacle().is_none());
    assert!(scant.obstacle().unwrap().message.contains("200 MiB free"));
}
