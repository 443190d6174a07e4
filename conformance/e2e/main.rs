//! The `zkmbc` binary between real programs on loopback, with real proofs or on the
//! [stand-in backend](harness::STAND_IN).

mod adversary;
mod advisories;
mod attestation;
mod bad_input;
mod channels;
mod cheating;
mod content;
mod discovery;
mod dns;
mod download;
mod embedded;
mod everyday_dns;
mod exchanges;
mod harness;
mod http;
mod https;
mod interop;
mod middlebox;
mod mishaps;
mod on_bits;
mod operations;
mod oracle;
mod pairs;
mod private_list;
mod released;
mod resolver;
mod school;
mod snarkjs;
mod stand_in;

#[test]
fn the_demo_tells_the_whole_story_outside_the_checkout() {
    let _turn = harness::turn();
    let elsewhere = tempfile::tempdir().unwrap();
    for arguments in [&["demo"][..], &["demo", "--backend", "spartan"]] {
        let story = harness::stdout(harness::zkmbc(arguments).current_dir(elsewhere.path()));
        for words in [
            "192.0.2.1",
            "REFUSED",
            "does not verify",
            "proof of a query",
        ] {
            harness::assert_contains(&story, words);
        }
    }
    assert_eq!(elsewhere.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_demo_shows_content_rules_a_private_list_and_an_attestation() {
    let _turn = harness::turn();
    for (story, words) in [
        ("content", "denied by policy content_rules"),
        ("private", "REFUSED"),
        ("attest", "which is not the attestor's key"),
    ] {
        harness::assert_contains(
            &harness::stdout(&mut harness::zkmbc(["demo", story])),
            words,
        );
    }
}
