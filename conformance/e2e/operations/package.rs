//! The Debian package, installed by dpkg on a system of its own. `package/life.sh` has the steps.

use std::fs;
use std::process::Command;

use crate::harness::servers::{Identity, unbound_config};
use crate::harness::*;

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
/// With no `channel` it is on QuickSilver, which needs no setup.
const POLICY: &str = "policy dot_blocklist {
    scope port 853
    check dot.qname not in domains(\"blocked.txt\")
}
";

#[test]
fn the_package_filters_a_devices_queries_until_it_is_removed() {
    let programs = [
        "dpkg-shlibdeps",
        "ip",
        "kdig",
        "unbound",
        "unshare",
        "useradd",
    ];
    if lacks(&programs) {
        return;
    }
    let _turn = turn();
    let scratch = tempfile::tempdir().unwrap();
    let file = |name: &str| scratch.path().join(name);
    let mut build = Command::new(format!("{PROJECT}/packaging/build"));
    build.arg("--binary").arg(zkmbc([""; 0]).get_program());
    build.arg("--output").arg(scratch.path());
    let package = stdout(build.env("DPKG_DEB_COMPRESSOR_TYPE", "none"));
    fs::rename(package.trim_end(), file("zkmbc.deb")).unwrap();

    let [certificate, key] = Identity::shared().files();
    let resolver = unbound_config(
        scratch.path().to_str().unwrap(),
        ([198, 51, 100, 53], 853).into(),
        "TLS_AES_128_GCM_SHA256",
    ) + "server:\n  access-control: 198.51.100.53 allow\n";
    for (name, text) in [
        ("cert.pem", &*certificate),
        ("key.pem", &key),
        ("unbound.conf", &resolver),
        ("policy.zkmb", POLICY),
        ("systemctl", include_str!("package/systemctl")),
    ] {
        fs::write(file(name), text).unwrap();
    }
    let mut life = Command::new("unshare");
    life.args(["--map-root-user", "--mount", "--net", "--pid"]);
    life.args(["--kill-child", "--mount-proc", "bash", "-c"]);
    life.arg(include_str!("package/life.sh")).env_clear();
    life.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    stdout(life.env("ZKMBC_CACHE", file("cache")).current_dir(&scratch));
    assert_eq!(
        Vec::from_iter(read(&file("left")).lines()),
        [
            "/etc/zkmbc/admin.key",
            "/etc/zkmbc/admin.pub",
            "/etc/zkmbc/blocked.txt",
            "/etc/zkmbc/dot_blocklist.zkmb",
            "/var/lib/zkmbc/.zkmbc.lock",
            "/var/lib/zkmbc/dot_blocklist.prover",
            "/var/lib/zkmbc/dot_blocklist.verifier",
        ]
    );
}
