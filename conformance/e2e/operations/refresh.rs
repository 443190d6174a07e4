//! The tutorial's five commands, and then its list kept up to date from nginx.

use std::fs;
use std::process::Command;

use super::site::eventually;
use crate::harness::servers::{Identity, Tls};
use crate::harness::*;

fn hosts(count: usize) -> String {
    String::from_iter((0..count).map(|it| format!("0.0.0.0 n{it}.any.example.org\n")))
}

#[test]
fn a_list_from_a_web_server_reaches_a_device_unless_it_is_cut_short() {
    if lacks(&["nginx", "unbound", "kdig"]) {
        return;
    }
    let _turn = turn();
    let (folder, ca) = (
        tempfile::tempdir().unwrap(),
        Identity::shared().certificate_file(),
    );
    let publish = |count| fs::write(folder.path().join("hosts"), hosts(count)).unwrap();
    publish(50);
    let nginx = servers::bare_nginx(&Tls::default(), |own| {
        let root = folder.path().display();
        [
            format!("log_format seen '$status'; access_log {own}/seen.log seen;"),
            format!("ssl_protocols TLSv1.2; root {root}; gzip on; gzip_types *;"),
        ]
    });
    let unbound = servers::unbound("TLS_AES_128_GCM_SHA256");
    // Only the proxy leads to nginx's port, and only the next hop to unbound's.
    let (url, proxy) = (
        format!("https://{}/hosts", free_address()),
        servers::next_hop(nginx.address()),
    );
    let (gateway, device) = (free_address(), free_address());
    let typed = |line: &str| {
        let line = (line.replace("https://lists.example/hosts", &url))
            .replace("127.0.0.1:8080", &gateway.to_string())
            .replace("127.0.0.1:5353", &device.to_string())
            .replace("198.51.100.53", "127.0.0.1");
        let mut command = zkmbc(line.split_whitespace().skip(1).filter(|it| *it != "&"));
        for name in [
            "ALL_PROXY",
            "all_proxy",
            "NO_PROXY",
            "no_proxy",
            "SSL_CERT_DIR",
        ] {
            command.env_remove(name);
        }
        command.env("HTTPS_PROXY", format!("http://{proxy}"));
        command.env("SSL_CERT_FILE", ca.path()).current_dir(&folder);
        command
    };
    let tutorial = include_str!("../../../docs/tutorial.md");
    let block = tutorial
        .split("```sh\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let lines = Vec::from_iter(block.replace("\\\n", "").lines().map(typed));
    let [mut new, mut keygen, mut compile, mut middlebox, mut client] = lines.try_into().unwrap();
    for command in [&mut new, &mut keygen, &mut compile] {
        stdout(command);
    }
    middlebox.arg(format!(
        "--next-hop={}",
        servers::next_hop(unbound.address())
    ));
    let mut middlebox = Process::spawn(&mut middlebox, gateway);
    middlebox.wait_for("listening on");
    let mut client = Process::spawn(&mut client, device);
    client.wait_for("listening on");
    let is_answered =
        |number| kdig(&client, &format!("n{number}.any.example.org"), &[]).contains(ANSWER);
    assert!(is_answered(50) && !is_answered(49));

    let refresh = |more: &str| -> Command {
        let mut command = typed(&format!(
            "zkmbc refresh home.zkmb -o out --key admin.key {more}"
        ));
        command.arg(format!("--reload=kill -HUP {}", middlebox.id()));
        command
    };
    assert_contains(&stdout(&mut refresh("")), "up to date");
    assert!(nginx.soon_logs("304"));
    publish(52);
    assert_contains(&stdout(&mut refresh("")), "2 joined, 0 left");
    eventually("the longer list", || !is_answered(51));

    publish(1);
    let bundle = || fs::read(folder.path().join("out/home.verifier")).unwrap();
    let (before, cut_short) = (bundle(), refresh("").output().unwrap());
    assert_contains(
        &String::from_utf8_lossy(&cut_short.stderr),
        "51 would leave",
    );
    assert!(cut_short.status.code() == Some(1) && bundle() == before);
    assert!(is_answered(52) && !is_answered(49));

    let mut distrustful = refresh("--accept https://lists.example/hosts");
    let other = Identity(rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap())
        .certificate_file();
    let refusal = distrustful
        .env("SSL_CERT_FILE", other.path())
        .output()
        .unwrap();
    assert_contains(&String::from_utf8_lossy(&refusal.stderr), "certificate");

    stdout(&mut refresh("--accept https://lists.example/hosts"));
    eventually("the shorter list", || is_answered(49));
    assert!(!is_answered(0));
}
