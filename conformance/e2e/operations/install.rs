//! The manual's steps of installation, as they are written, on a system that has nothing yet.

use std::process::Command;

use super::manual_block;
use crate::harness::*;

/// Private mounts and a private network. `cargo` copies the binary under test, and `systemctl`
/// runs the unit's command. There is only one user here, so the modes must show what the service could read.
const SYSTEM: &str = r#"
mkdir "$SCRATCH/etc"
cp -a /etc/ld.so.cache /etc/alternatives "$SCRATCH/etc"
echo root:x:0:0::/root:/bin/sh > "$SCRATCH/etc/passwd"
echo root:x:0: > "$SCRATCH/etc/group"
touch "$SCRATCH/etc/login.defs"
mkdir -p "$SCRATCH/etc/systemd/system"
mount --bind "$SCRATCH/etc" /etc
for folder in /usr/local/bin /var/lib /var/log; do mount -t tmpfs none $folder; done
ip link set lo up
ip address add 192.0.2.1/32 dev lo
umask 022
PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

cargo() {
    [ "$*" = "install --locked --path cli --root /usr/local" ]
    [ -f cli/Cargo.toml ]
    cp "$BINARY" /usr/local/bin/zkmbc
}
systemctl() {
    unit=/etc/systemd/system/$3.service
    id "$(sed -n 's/^User=//p' "$unit")"
    [ -z "$(find /etc/zkmbc /var/lib/zkmbc ! -name admin.key ! -perm -o=r)" ]
    $(sed -n 's/^ExecStart=//p' "$unit") &
    trap "kill $!" EXIT
    until zkmbc status; do kill -0 $!; sleep 0.1; done
}
"#;

#[test]
fn the_manuals_steps_lead_to_a_healthy_middlebox() {
    if lacks(&["unshare", "mount", "ip", "useradd"]) {
        return;
    }
    let _turn = turn();
    let scratch = tempfile::tempdir().unwrap();
    let mut shell = Command::new("unshare");
    shell.args(["--map-root-user", "--mount", "--net", "sh", "-ec"]);
    shell.arg(SYSTEM.to_owned() + manual_block("sh"));
    shell
        .env("SCRATCH", scratch.path())
        .env("BINARY", zkmbc([""; 0]).get_program());
    shell
        .env("ZKMBC_CACHE", scratch.path().join("cache"))
        .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    let output = stdout(shell.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/..")));
    for words in ["listening on 192.0.2.1:8080", "serves bundle       yes"] {
        assert_contains(&output, words);
    }
}
