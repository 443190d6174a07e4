//! A list with wildcards, between a client and a middlebox.

use std::fs;
use std::process::Command;

use super::{AES128, UPSTREAM};
use crate::harness::*;
use crate::operations::site::eventually;

#[test]
fn a_wildcard_blocks_and_its_exception_passes_also_after_an_update() {
    if lacks(&["kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    let folder = tempfile::tempdir().unwrap();
    let files = bundles::dns_on_bits().copy_to(folder.path());
    let publish = |command: &[&str], more: &str| {
        let list = format!("||ad*.any.example.org^\n@@||adm*.any.example.org^\n{more}");
        fs::write(folder.path().join("blocked.txt"), list).unwrap();
        stdout(zkmbc(command).current_dir(&folder))
    };
    publish(&["compile", "policy.zkmb", "--backend=quicksilver"], "");
    let (server, middlebox) = (servers::unbound(AES128), middlebox(&[&files], &[]));
    // The update must reach it from the middlebox, and not through a shared file.
    let device = tempfile::tempdir().unwrap();
    let own = files.copy_to(device.path());
    let client = client(&own, middlebox.address, server.address(), &UPSTREAM);
    let is_answered =
        |label: &str| kdig(&client, &format!("{label}.any.example.org"), &[]).contains(ANSWER);
    let labels = ["www", "ads1", "admin", "new", "adopt"];
    assert_eq!(labels.map(is_answered), [true, false, true, true, false]);

    let names = "new.any.example.org\n@@||adopt.any.example.org^\n";
    assert_contains(&publish(&["update", "policy.zkmb"], names), "updated dns");
    stdout(Command::new("kill").args(["-HUP", &middlebox.id().to_string()]));
    eventually("the new names", || is_answered("adopt"));
    assert_eq!(labels.map(is_answered), [true, false, true, false, true]);
    assert!(!middlebox.log().contains("refused"));
}
