//! New lists, new settings and shutdowns, under open connections.

use std::fs;
use std::net::TcpStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use zkmbc_sets::Forest;
use zkmbc_wire::Frame;

use super::site::{Site, eventually};
use super::{assert_refused, player, site};
use crate::harness::bundles::Bundles;
use crate::harness::*;

/// Raises the list version in place, by a change of the policy's comments.
fn next_version(files: &Bundles) {
    let bundles = files.open();
    let forest = Forest::new(bundles.prover.forest().unwrap().trees().to_vec());
    let text = format!("{}# Again.\n", bundles.prover.manifest().text);
    let update = bundles.update(&text, forest).unwrap().unwrap();
    update.write(files.verifier().parent().unwrap()).unwrap();
}

fn a_list_update_under_load_loses_no_query(backend: &str) {
    if lacks(&["unbound", "kdig"]) {
        return;
    }
    let _turn = turn();
    let (folder, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let files = bundles::small_dot(backend).copy_to(folder.path());
    let site = Site::start(&files.verifier(), "");
    let unbound = servers::unbound("TLS_CHACHA20_POLY1305_SHA256");
    let options = [
        &format!("--upstream=tls://{HOST}"),
        &format!("--state={}", state.path().display()),
        "--cache-size=0",
    ];
    let client = client(
        &bundles::small_dot(backend),
        site.address,
        unbound.address(),
        &options,
    );
    let newly_blocked = "new.any.example.org";
    assert_contains(&kdig(&client, newly_blocked, &[]), ANSWER);
    fs::write(folder.path().join("blocked.txt"), newly_blocked).unwrap();
    stdout(zkmbc(["update", "policy.zkmb"]).current_dir(&folder));

    let (answered, is_done) = (AtomicUsize::new(0), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let keep_asking = || {
            while !is_done.load(Ordering::SeqCst) {
                assert_contains(&kdig(&client, ALLOWED, &[]), ANSWER);
                answered.fetch_add(1, Ordering::SeqCst);
            }
        };
        (0..3).for_each(|_| drop(scope.spawn(keep_asking)));
        let more_answers = || {
            let enough = answered.load(Ordering::SeqCst) + 4;
            eventually("answers", || answered.load(Ordering::SeqCst) >= enough);
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            more_answers();
            assert!(site.reload());
            eventually("the new list", || {
                kdig(&client, newly_blocked, &[]).contains("REFUSED")
            });
            more_answers();
        }));
        is_done.store(true, Ordering::SeqCst);
        outcome.unwrap();
    });
    assert_eq!(site.metric("refused_total"), 0.0);
    // A delta, and not the bundle.
    assert!((1.0..100_000.0).contains(&site.metric("served_bytes_total")));
}

#[test]
fn a_list_update_under_load_loses_no_query_on_r1cs() {
    a_list_update_under_load_loses_no_query(STAND_IN);
}

#[test]
fn a_list_update_under_load_loses_no_query_on_bits() {
    a_list_update_under_load_loses_no_query(ON_BITS);
}

#[test]
fn the_previous_list_is_accepted_for_the_stated_time_and_no_longer() {
    let _turn = alone();
    let (server, folder) = (player(), tempfile::tempdir().unwrap());
    let files = bundles::small_dot(STAND_IN).copy_to(folder.path());
    let [patient, strict] = [3600, 1].map(|seconds| {
        let site = Site::start(
            &files.verifier(),
            &format!("previous_list_seconds = {seconds}"),
        );
        let mut call = server.call(site.address, 1).unwrap();
        call.ask(0).unwrap();
        (site, call)
    });
    next_version(&files);

    let (site, mut call) = patient;
    assert!(site.reload());
    let Ok(Some(Frame::Announcement(news))) = call.next_frame() else {
        panic!("an idle client must hear of the new list");
    };
    assert_eq!(news.policies[0].older_lists.len(), 1);
    call.ask(1).unwrap();

    let (site, mut call) = strict;
    assert!(site.reload());
    eventually("the old list's end", || {
        site.get("/status").contains(r#""older_lists":[]"#)
    });
    assert_refused(call.ask(1), "stale_list");
    assert_eq!(server.received(), 3);
}

#[test]
fn a_bad_reload_leaves_the_old_bundle_and_settings_in_force() {
    let _turn = turn();
    let (server, folder) = (player(), tempfile::tempdir().unwrap());
    let (old, files) = (
        bundles::small_dot(STAND_IN),
        bundles::small_dot(STAND_IN).copy_to(folder.path()),
    );
    let site = Site::start(&files.verifier(), "");
    let mut call = server.call(site.address, 1).unwrap();
    call.ask(0).unwrap();
    next_version(&files);
    assert!(site.reload());
    let version = site.metric("list_version");
    let replace = |file: std::path::PathBuf, bytes: &[u8]| {
        fs::remove_file(&file).unwrap();
        fs::write(file, bytes).unwrap();
    };
    let assert_fails = |words| {
        assert!(!site.reload());
        assert_contains(&site.get("/status"), words);
        assert_eq!(site.metric("last_reload_failed"), 1.0);
    };

    Site::write_settings(site.folder.path(), &files.verifier(), "uncovered = 'maybe'");
    assert_fails("middlebox.toml:6:13: uncovered");
    Site::write_settings(site.folder.path(), &files.verifier(), "deny = '127.0.0.1'");
    let verifier = fs::read(old.verifier()).unwrap();
    replace(files.verifier(), &verifier[..verifier.len() / 2]);
    assert_fails("truncated");
    replace(files.verifier(), &verifier);
    assert_fails("does not belong with");
    fs::remove_file(files.prover()).unwrap();
    assert_fails("list version");

    call.ask(1).unwrap();
    server.greet(site.address, 1).unwrap();
    assert_eq!(site.metric("list_version"), version);
}

#[test]
fn a_reload_changes_settings_and_opens_the_log_anew() {
    let _turn = turn();
    let (server, site) = (player(), site(""));
    let mut call = server.call(site.address, 1).unwrap();
    site.decision("opened", 0);
    let folder = site.folder.path();
    fs::rename(folder.join("decisions"), folder.join("decisions.1")).unwrap();
    let settings = "deny = '127.0.0.1'\nlog.decisions = 'proofs'";
    Site::write_settings(folder, &bundles::small_dot(STAND_IN).verifier(), settings);
    assert!(site.reload());
    assert_refused(server.call(site.address, 1), "403");
    call.ask(0).unwrap();
    assert_eq!(site.decision("refused", 0)["reason"], "destination");
    assert_eq!(site.decision("proved", 0)["role"], "record");
    assert!(site.decisions("opened").is_empty());
}

#[test]
fn a_shutdown_lets_open_connections_finish_and_takes_no_more() {
    let _turn = turn();
    let (server, mut site) = (player(), site("shutdown_seconds = 600"));
    let mut call = server.call(site.address, 1).unwrap();
    call.ask(0).unwrap();
    site.process.signal("TERM");
    assert!(matches!(call.next_frame(), Ok(Some(Frame::Announcement(it))) if it.closing));
    assert_contains(&site.get("/health"), "503");
    let status = zkmbc(["status", &site.admin.to_string()]).output().unwrap();
    assert_eq!(status.status.code(), Some(1));
    eventually("the port to close", || {
        TcpStream::connect(site.address).is_err()
    });
    call.ask(1).unwrap();
    drop(call);
    assert!(site.process.wait().success());
    assert!(site.decisions("closed").iter().any(|it| it["records"] == 2));
}
