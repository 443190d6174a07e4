//! What a client fetches of a Groth16 bundle that has circuits for two ciphers.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use tempfile::TempDir;
use zkmbc_bundle::ProverBundle;
use zkmbc_statement::Cipher;
use zkmbc_wire::{Chunk, Frame};

use crate::discovery::{Owner, assert_fails, newcomer};
use crate::harness::*;
use crate::on_bits::cheating::relay;
use crate::operations::site::eventually;

/// More than the core or any circuit has, and less than the key of an opening.
const LARGE: u64 = 50_000_000;

fn files(state: &Path, ending: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(state).unwrap().map(|it| it.unwrap().path());
    (paths.filter(|it| it.extension().is_some_and(|it| it == ending))).collect()
}

fn missing(state: &Path) -> Vec<Cipher> {
    let stored = ProverBundle::open(&files(state, "prover")[0]).unwrap();
    let ids = stored.missing_parts().into_iter().map(|it| it.circuit);
    ids.map(|it| it.cipher).collect()
}

#[test]
fn a_client_fetches_each_key_once_when_a_handshake_calls_for_it_and_keeps_no_damaged_one() {
    if lacks(&["kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    let chacha = servers::unbound("TLS_CHACHA20_POLY1305_SHA256");
    let (owner, state) = (Owner::of(&bundles::dot("groth16")), TempDir::new().unwrap());
    let (site, state) = (owner.site(""), state.path());
    let whole = fs::metadata(owner.files.prover()).unwrap().len();

    static IS_SPOILT: AtomicBool = AtomicBool::new(false);
    let (hostile, _) = relay(site.address, 1, |frame| {
        if let Frame::Chunk(it) = frame
            && it.total > LARGE
            && !it.bytes.is_empty()
            && !IS_SPOILT.swap(true, Ordering::Relaxed)
        {
            it.bytes[8..].fill(0xff);
        }
    });
    let mut client = newcomer(hostile, &chacha, state, &[]);
    client.wait_for("a point is off the curve");
    eventually("an answer", || kdig(&client, ALLOWED, &[]).contains(ANSWER));
    assert_contains(&kdig(&client, BLOCKED, &[]), "REFUSED");
    drop(client);
    assert!(files(state, "part").is_empty());
    assert_eq!(missing(state), [Cipher::Aes128; 5]);

    owner.publish("any.example.org", &[]);
    let site = owner.site("");
    let client = newcomer(site.address, &chacha, state, &[]);
    assert_contains(&kdig(&client, ALLOWED, &[]), ANSWER);
    assert_contains(&kdig(&client, "any.example.org", &[]), "REFUSED");
    assert!((1.0..100_000.0).contains(&site.metric("served_bytes_total")));
    drop(client);

    let aes = servers::unbound("TLS_AES_128_GCM_SHA256");
    let (endless, _) = relay(site.address, 1, |frame| match frame {
        Frame::Chunk(it) if it.total > LARGE => it.total *= 2,
        _ => {}
    });
    assert_fails(&newcomer(endless, &aes, state, &[]), "and the limit is");

    let (stored, copy) = (&files(state, "prover")[0], TempDir::new().unwrap());
    fs::copy(stored, copy.path().join(stored.file_name().unwrap())).unwrap();
    let lacked = (whole - fs::metadata(stored).unwrap().len()) as f64;
    let site = owner.site("");
    for client in [(); 2].map(|()| newcomer(site.address, &aes, state, &[])) {
        eventually("an answer", || kdig(&client, ALLOWED, &[]).contains(ANSWER));
    }
    assert!((0.49..0.51).contains(&(site.metric("served_bytes_total") / lacked)));
    assert_eq!(site.metric("refused_total"), 0.0);
    assert!(missing(state).is_empty());

    // An earlier release has no file but the whole bundle.
    let (earlier_release, _) = relay(site.address, 1, |frame| match frame {
        Frame::Chunk(it) if it.total < 4 * LARGE => *it = Chunk::missing(),
        _ => {}
    });
    let client = newcomer(earlier_release, &aes, copy.path(), &[]);
    eventually("an answer", || kdig(&client, ALLOWED, &[]).contains(ANSWER));
    assert!(missing(copy.path()).is_empty());
}
