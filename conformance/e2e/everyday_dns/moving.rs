//! A device that has local names, and leaves its network.

use std::fs;

use super::Path;
use super::mock::Transport;
use crate::harness::namespace::{Namespace, start};
use crate::harness::servers::{Server, Tls};
use crate::harness::*;
use crate::operations::site::eventually;

fn router_config(address: std::net::SocketAddr, answer: &str) -> String {
    let text = format!("\"{}\" ", "x".repeat(200)).repeat(8);
    format!(
        "server:\n interface: {}@{}\n username: \"\"\n chroot: \"\"\n pidfile: \"\"\n use-syslog: no\n log-queries: yes\n \
         do-ip6: no\n local-zone: . static\n local-data: 'nas.lan. A {answer}'\n local-data: 'wiki.office.example. A {answer}'\n \
         local-data-ptr: '192.168.1.9 nas.lan'\n local-data: 'nas.lan. TXT {text}'\n",
        address.ip(),
        address.port()
    )
}

#[test]
fn local_zones_go_to_the_networks_resolver_and_nothing_else_does() {
    if lacks(&["kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    let router = Server::start(
        &Tls::default(),
        "unbound",
        &["-d", "-c", "CONFIG"],
        |_, address| router_config(address, "192.168.1.9"),
    );
    let options = [
        &format!("--local-resolver={}", router.address()),
        "--local-zone=office.example",
    ];
    let Path {
        client, resolver, ..
    } = &Path::new(Transport::Dot, ON_BITS, &options);
    assert_contains(&kdig(client, "nas.lan", &[]), "192.168.1.9");
    assert_contains(&kdig(client, "wiki.office.example", &[]), "192.168.1.9");
    assert_contains(
        &kdig(client, "9.1.168.192.in-addr.arpa", &["-t", "PTR"]),
        "nas.lan",
    );
    assert_contains(&kdig(client, "nas.lan", &["-t", "TXT"]), "xxxx");
    assert_contains(&kdig(client, "printer.home.arpa", &[]), "NXDOMAIN");
    assert_contains(&kdig(client, ALLOWED, &[]), ANSWER);
    assert!(!router.seen().contains(ALLOWED));
    drop(router);
    assert_contains(
        &kdig(client, "nas.lan", &["+edns"]),
        "own resolver gave no answer",
    );
    assert_eq!(
        ["nas", "wiki", "9", "printer"].map(|it| resolver.count(it)),
        [0; 4]
    );
}

#[test]
fn the_local_resolver_follows_a_file_that_may_also_name_the_client() {
    if lacks(&["unshare", "nsenter", "ip", "kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    let (device, folder) = (Namespace::new(None), tempfile::tempdir().unwrap());
    device.ip(&["link set lo up"]);
    let _routers = [2, 3].map(|host| {
        let file = folder.path().join(format!("unbound{host}"));
        fs::write(
            &file,
            router_config(([127, 0, 0, host], 53).into(), &format!("192.168.{host}.9")),
        )
        .unwrap();
        start(device.command("unbound").args(["-d", "-c"]).arg(file))
    });
    let file = folder.path().join("resolv.conf");
    let mut command = client_command(
        ([127, 0, 0, 9], 853).into(),
        &["--listen=127.0.0.1:53", "--upstream=tls://a.example"],
    );
    let mut client = start(&mut device.enter(command.arg("--local-resolver").arg(&file)));
    client.wait_for("listening on ");
    assert_contains(&device.kdig("@127.0.0.1 +edns nas.lan"), "cannot read");
    for host in [2, 3] {
        let text = format!(
            "# Written by a program.\r\nnameserver 127.0.0.1\noptions new-one\nnameserver 127.0.0.{host}\r\nsearch lan\n"
        );
        fs::write(&file, text).unwrap();
        eventually("the network's answer", || {
            device
                .kdig("@127.0.0.1 nas.lan")
                .contains(&format!("192.168.{host}.9"))
        });
    }
}

#[test]
fn without_its_middlebox_a_client_fails_or_goes_direct_until_that_is_back() {
    if lacks(&["kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    let (files, address) = (bundles::dns_on_bits(), free_address());
    let (server, upstream) = (
        servers::unbound("TLS_AES_128_GCM_SHA256"),
        format!("--upstream=tls://{HOST}"),
    );
    let strict = client(&files, address, server.address(), &[&upstream]);
    assert_contains(
        &kdig(&strict, ALLOWED, &["+edns"]),
        "cannot reach the middlebox",
    );
    assert!(!server.seen().contains(ALLOWED));

    let roaming = client(
        &files,
        address,
        server.address(),
        &[&upstream, "--when-unreachable=direct"],
    );
    assert_contains(&kdig(&roaming, BLOCKED, &[]), "192.0.2.66");
    assert_contains(&roaming.log(), "going direct");
    let mut command = zkmbc([
        "middlebox",
        "--allow=127.0.0.1",
        "--admin=off",
        &format!("--listen={address}"),
    ]);
    let _middlebox = Process::spawn(command.arg(files.verifier()), address);
    // The direct connection is never idle, and the answer is in the cache.
    let mut numbers = 0..;
    eventually("the policy to apply again", || {
        assert_contains(
            &kdig(
                &roaming,
                &format!("{}.any.example.org", numbers.next().unwrap()),
                &[],
            ),
            ANSWER,
        );
        kdig(&roaming, BLOCKED, &[]).contains("REFUSED")
    });
}
