//! The administrator's folder and the client's, restored or used twice at once.

use std::fs;

use tempfile::TempDir;
use zkmbc_bundle::{Delta, FolderLock};

use crate::discovery::{Owner, assert_fails, newcomer, unbound};
use crate::harness::namespace::start;
use crate::harness::*;
use crate::operations::site::{Site, eventually};

const LOST: &str = "lost.any.example.org";
const RESTORED: &str = "restored.any.example.org";

#[test]
fn a_client_that_holds_a_lost_list_gets_the_restored_one() {
    let _turn = turn();
    let Some(server) = unbound() else { return };
    for backend in [STAND_IN, ON_BITS] {
        let (owner, backup, state) = (
            Owner::of(&bundles::small_dot(backend)),
            TempDir::new().unwrap(),
            TempDir::new().unwrap(),
        );
        let backup = owner.files.copy_to(backup.path());
        let restore = || {
            for file in fs::read_dir(&owner.folder).unwrap().flatten() {
                if !file.file_name().to_string_lossy().starts_with("admin") {
                    fs::remove_file(file.path()).unwrap();
                }
            }
            backup.copy_to(owner.folder.path());
        };
        let device = |site: &Site| newcomer(site.address, &server, state.path(), &[]);
        let blocks_only = |client: &Process, blocked: &str, allowed| {
            eventually("the new list", || {
                kdig(client, allowed, &[]).contains(ANSWER)
            });
            assert_contains(&kdig(client, blocked, &[]), "REFUSED");
        };
        owner.publish(LOST, &[]);
        blocks_only(&device(&owner.site("")), LOST, RESTORED);

        // Another list under the same version.
        restore();
        owner.publish(RESTORED, &[]);
        let site = owner.site("");
        blocks_only(&device(&site), RESTORED, LOST);
        assert_eq!(site.metric("refused_total"), 0.0);

        // A lower version, which only the administrator's word makes good.
        owner.publish(LOST, &[]);
        assert!(site.reload());
        let client = device(&site);
        blocks_only(&client, LOST, RESTORED);
        restore();
        owner.publish(RESTORED, &[]);
        assert!(!site.reload());
        assert_contains(&site.process.log(), "--roll-back");
        assert_fails(&device(&owner.site("")), "--roll-back");
        owner.publish(RESTORED, &["--roll-back"]);
        assert!(site.reload());
        blocks_only(&client, RESTORED, LOST);
    }
}

#[test]
fn an_update_waits_for_the_folder_before_it_reads_the_list_and_tidies_up() {
    let _turn = turn();
    let owner = Owner::of(&bundles::small_dot(STAND_IN));
    let (folder, lock) = (
        owner.folder.path(),
        FolderLock::take(&owner.folder, || ()).unwrap(),
    );
    let orphan = folder.join(".zkmbc-killed");
    fs::write(&orphan, "half a bundle").unwrap();
    let mut update = start(zkmbc(["update", "policy.zkmb"]).current_dir(folder));
    update.wait_for("waiting for another zkmbc");
    fs::write(folder.join("blocked.txt"), LOST).unwrap();
    drop(lock);
    assert!(update.wait().success() && !orphan.exists());
    assert_contains(&update.log(), "updated dot_blocklist");

    let first = Delta::paths(folder, "dot_blocklist")[0].0;
    (0..Delta::KEPT).for_each(|it| owner.publish(&format!("{it}.example"), &[]));
    let kept = Delta::paths(folder, "dot_blocklist");
    assert_eq!((kept.len(), kept[0].0), (Delta::KEPT, first + 1));
}

#[test]
fn two_clients_with_one_state_folder_fetch_a_bundle_once() {
    let _turn = turn();
    let Some(server) = unbound() else { return };
    let (owner, state) = (
        Owner::of(&bundles::small_dot(ON_BITS)),
        TempDir::new().unwrap(),
    );
    let (site, lock) = (owner.site(""), FolderLock::take(&state, || ()).unwrap());
    let mut clients = [(); 2].map(|()| newcomer(site.address, &server, state.path(), &[]));
    clients
        .iter_mut()
        .for_each(|it| drop(it.wait_for("waiting for another client")));
    drop(lock);
    clients
        .iter()
        .for_each(|it| assert_contains(&kdig(it, ALLOWED, &[]), ANSWER));
    assert_eq!(
        site.metric("served_bytes_total"),
        owner.files.open().prover.size() as f64
    );
    assert_eq!(site.metric("refused_total"), 0.0);
}
