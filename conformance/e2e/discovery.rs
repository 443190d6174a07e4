//! Clients that start with no bundle, under several policies and behind two middleboxes.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;

use tempfile::TempDir;
use zkmbc_bundle::SigningKey;

use crate::harness::bundles::Bundles;
use crate::harness::servers::Server;
use crate::harness::*;
use crate::operations::site::Site;

/// An administrator's folder, with a key and signed bundles.
pub struct Owner {
    pub folder: TempDir,
    key: String,
    pub files: Bundles,
}

impl Owner {
    pub fn of(files: &Bundles) -> Self {
        let (folder, key) = (TempDir::new().unwrap(), SigningKey::generate().unwrap());
        key.create(folder.path().join("admin.key")).unwrap();
        let copy = files.copy_to(folder.path());
        files.open().signed(&key).write(&folder).unwrap();
        Self {
            folder,
            key: key.public_key().to_string(),
            files: copy,
        }
    }

    pub fn site(&self, settings: &str) -> Site {
        Site::start(&self.files.verifier(), settings)
    }

    /// Signs a new list that blocks these names.
    pub fn publish(&self, names: &str, options: &[&str]) {
        fs::write(self.folder.path().join("blocked.txt"), names).unwrap();
        stdout(
            zkmbc(["update", "policy.zkmb", "--key=admin.key"])
                .args(options)
                .current_dir(&self.folder),
        );
    }
}

pub fn unbound() -> Option<Server> {
    let suites = "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256";
    (!lacks(&["kdig", "unbound"])).then(|| servers::unbound(suites))
}

pub fn newcomer(via: SocketAddr, server: &Server, state: &Path, more: &[&str]) -> Process {
    let (via, state) = (
        format!("--via={via}"),
        format!("--state={}", state.display()),
    );
    let options = [
        &via,
        &state,
        &format!("--upstream=tls://{HOST}"),
        "--pads=1",
    ];
    bare_client(server.address(), &[&options, more].concat())
}

#[track_caller]
pub fn assert_fails(client: &Process, words: &str) {
    let answer = kdig(client, ALLOWED, &["+edns"]);
    assert_contains(&answer, "SERVFAIL");
    assert_contains(&answer, words);
}

/// Denies TXT queries, and has another name.
fn no_text(backend: &str) -> Bundles {
    let changes = [
        ("dot_blocklist", "no_text"),
        ("port 853", "any"),
        ("check name not in blocked", "check dot.qtype != TXT"),
    ];
    bundles::compile("dot-blocklist", backend, &changes)
}

#[track_caller]
fn assert_obeys_both(client: &Process, server: &Server) {
    for name in [ALLOWED, "a.any.example.org", "b.any.example.org"] {
        assert_contains(&kdig(client, name, &[]), ANSWER);
    }
    assert_contains(
        &kdig(client, BLOCKED, &["+edns"]),
        "denied by policy dot_blocklist",
    );
    let text = kdig(client, "long.example.org", &["+edns", "-t", "TXT"]);
    assert_contains(&text, "denied by policy no_text");
    assert!(!server.seen().contains(BLOCKED) && !server.seen().contains("long.example.org"));
}

fn a_client_fetches_and_shows_the_policy_pins_its_key_and_refuses_an_older_list(backend: &str) {
    let _turn = turn();
    let Some(server) = unbound() else { return };
    let (owner, state) = (
        Owner::of(&bundles::small_dot(backend)),
        TempDir::new().unwrap(),
    );
    let start = |site: &Site| newcomer(site.address, &server, state.path(), &[]);
    let old = owner.site("");
    let client = start(&old);
    assert_contains(&kdig(&client, ALLOWED, &[]), ANSWER);
    assert_contains(&kdig(&client, BLOCKED, &[]), "REFUSED");
    assert_contains(&client.log(), "check name not in blocked");
    assert_contains(&read(&state.path().join("pinned-keys")), &owner.key);
    drop(client);

    assert_eq!(
        old.metric("refused_total"),
        0.0,
        "{:?}",
        old.decisions("refused")
    );

    owner.publish("any.example.org", &[]);
    let new = owner.site("");
    let client = start(&new);
    assert_contains(&kdig(&client, "any.example.org", &[]), "REFUSED");
    assert!((1.0..100_000.0).contains(&new.metric("served_bytes_total")));
    drop(client);

    assert_fails(&start(&old), "which is older than version");
    let stranger = Owner::of(&no_text(backend)).site("");
    assert_fails(&start(&stranger), "which is not trusted");
    assert_eq!(stranger.metric("served_bytes_total"), 0.0);
}

#[test]
fn a_client_fetches_and_shows_the_policy_pins_its_key_and_refuses_an_older_list_on_r1cs() {
    a_client_fetches_and_shows_the_policy_pins_its_key_and_refuses_an_older_list(STAND_IN);
}

#[test]
fn a_client_fetches_and_shows_the_policy_pins_its_key_and_refuses_an_older_list_on_bits() {
    a_client_fetches_and_shows_the_policy_pins_its_key_and_refuses_an_older_list(ON_BITS);
}

fn an_unsigned_bundle_is_fetched_only_under_a_pinned_digest(backend: &str) {
    let _turn = turn();
    let Some(server) = unbound() else { return };
    let (files, state) = (bundles::small_dot(backend), TempDir::new().unwrap());
    let site = Site::start(&files.verifier(), "");
    assert_fails(
        &newcomer(site.address, &server, state.path(), &[]),
        "which is not signed",
    );
    let pinned = newcomer(
        site.address,
        &server,
        state.path(),
        &["--pin", &files.digest()],
    );
    assert_contains(&kdig(&pinned, BLOCKED, &[]), "REFUSED");
}

#[test]
fn an_unsigned_bundle_is_fetched_only_under_a_pinned_digest_on_r1cs() {
    an_unsigned_bundle_is_fetched_only_under_a_pinned_digest(STAND_IN);
}

#[test]
fn an_unsigned_bundle_is_fetched_only_under_a_pinned_digest_on_bits() {
    an_unsigned_bundle_is_fetched_only_under_a_pinned_digest(ON_BITS);
}

#[test]
fn a_fetch_resumes_and_a_damaged_start_is_thrown_away() {
    let _turn = turn();
    let Some(server) = unbound() else { return };
    let owner = Owner::of(&bundles::small_dot(STAND_IN));
    let (whole, tag) = (
        fs::read(owner.files.prover()).unwrap(),
        owner.files.open().prover.checksum(),
    );
    let name = format!(
        "dot_blocklist-{}.{tag:.32}.part",
        &owner.key["ed25519:".len()..]
    );
    let half = whole.len() / 2;
    for (start, refetched) in [(whole[..half].to_vec(), 0), (vec![7; half], whole.len())] {
        let (site, state) = (owner.site(""), TempDir::new().unwrap());
        fs::write(state.path().join(&name), start).unwrap();
        let mut client = newcomer(
            site.address,
            &server,
            state.path(),
            &["--trust", &owner.key],
        );
        client.wait_for("this network enforces policy dot_blocklist");
        assert_eq!(
            site.metric("served_bytes_total"),
            (whole.len() - half + refetched) as f64
        );
    }
}

fn overlapping_policies_all_apply_on_one_opening(backend: &str) {
    let _turn = turn();
    let Some(server) = unbound() else { return };
    let (owners, state) = (
        [bundles::small_dot(backend), no_text(backend)].map(|it| Owner::of(&it)),
        TempDir::new().unwrap(),
    );
    let middlebox = middlebox(&[&owners[0].files, &owners[1].files], &[]);
    let client = newcomer(middlebox.address, &server, state.path(), &[]);
    assert_obeys_both(&client, &server);
    assert_eq!(status(&client)["counters"]["opening_proofs"], 1);
}

#[test]
fn overlapping_policies_all_apply_on_one_opening_on_r1cs() {
    overlapping_policies_all_apply_on_one_opening(STAND_IN);
}

#[test]
fn overlapping_policies_all_apply_on_one_opening_on_bits() {
    overlapping_policies_all_apply_on_one_opening(ON_BITS);
}

#[test]
fn two_middleboxes_of_different_owners_each_get_their_own_proofs() {
    chain(STAND_IN, STAND_IN);
}

#[test]
fn a_chain_may_have_proofs_on_bits_at_either_hop_or_both() {
    chain(ON_BITS, ON_BITS);
    chain(ON_BITS, STAND_IN);
    chain(STAND_IN, ON_BITS);
}

#[test]
fn a_request_that_the_first_hop_holds_whole_never_waits_for_the_second_hops_correlations() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let _turn = turn();
    let (server, state) = (servers::nginx(), TempDir::new().unwrap());
    let [school, provider] =
        [bundles::uploads(), bundles::content(ON_BITS)].map(|it| Owner::of(&it));
    let far = provider.site("");
    // A round then outlasts the proofs of a request's first records.
    let (far_away, _) = crate::on_bits::cheating::relay(far.address, 1, |frame| {
        if matches!(frame, zkmbc_wire::Frame::Correlation(it) if it.len() > 1000) {
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
    });
    let near = school.site(&format!("next_hop = '{far_away}'"));
    let (via, state) = (
        format!("--via={}", near.address),
        format!("--state={}", state.path().display()),
    );
    let options = [
        &via,
        &state,
        "--trust",
        &school.key,
        "--trust",
        &provider.key,
    ];
    let proxy = bare_client(server.address(), &options);
    // The round's correlations run out in the middle of one of them.
    for body in [800, 800, 800, 500, 800, 800].map(|it| "x".repeat(it)) {
        let answer = crate::http::curl(&proxy, "http://localhost/", &["-d", &body]);
        assert_contains(&answer, "status 200");
    }
}

#[test]
fn policies_of_both_kinds_on_one_connection_are_refused_by_name() {
    let _turn = turn();
    let Some(server) = unbound() else { return };
    let (files, state) = (bundles::small_dot(ON_BITS), TempDir::new().unwrap());
    let middlebox = middlebox(&[&files, &no_text(STAND_IN)], &[]);
    let client = newcomer(middlebox.address, &server, state.path(), &[]);
    assert_fails(
        &client,
        "policies dot_blocklist and no_text cover this connection",
    );
}

fn chain(near: &str, far: &str) {
    let _turn = turn();
    let Some(server) = unbound() else { return };
    let (school, provider) = (
        Owner::of(&bundles::small_dot(near)),
        Owner::of(&no_text(far)),
    );
    let far = provider.site("");
    let near = school.site(&format!("next_hop = '{}'", far.address));
    let (state, trust) = (
        TempDir::new().unwrap(),
        ["--trust", &school.key, "--trust", &provider.key],
    );
    let client = newcomer(near.address, &server, state.path(), &trust);
    assert_obeys_both(&client, &server);
    drop(client);
    for (site, policy) in [(near, "dot_blocklist"), (far, "no_text")] {
        let proofs =
            |role| site.metric(&format!(r#"proofs_total{{policy="{policy}",role="{role}""#));
        assert_eq!(
            (proofs("opening"), proofs("online") + proofs("record")),
            (1.0, 3.0)
        );
    }
}
