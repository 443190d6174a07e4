//! Transparent mode across three network namespaces, under the manual's own firewall rules.

use std::fs;

use super::manual_block;
use super::site::eventually;
use crate::harness::namespace::{Namespace, start};
use crate::harness::servers::{Identity, unbound_config};
use crate::harness::*;

const RESOLVERS: [&str; 2] = ["198.51.100.53:853", "[2001:db8:2::53]:853"];

/// A device, its router and a resolver.
fn network() -> [Namespace; 3] {
    let router = Namespace::new(None);
    let [device, resolver] = [(); 2].map(|()| Namespace::new(Some(&router)));
    for (link, host, net, net6) in [
        ("lan0", &device, "203.0.113.", "2001:db8:1::"),
        ("wan0", &resolver, "198.51.100.", "2001:db8:2::"),
    ] {
        let peer = host.0.id();
        router.ip(&[&format!(
            "link add {link} type veth peer name eth0 netns {peer}"
        )]);
        router.configure(link, &format!("{net}1"), &format!("{net6}1"));
        host.configure("eth0", &format!("{net}53"), &format!("{net6}53"));
        host.ip(&[
            &format!("route add default via {net}1"),
            &format!("route add default via {net6}1"),
        ]);
    }
    let forward = "cd /proc/sys/net; echo 1 > ipv4/ip_forward; echo 1 > ipv6/conf/all/forwarding";
    stdout(router.command("sh").args(["-ec", forward]));
    [device, router, resolver]
}

#[test]
fn redirected_traffic_is_proved_over_ipv4_and_ipv6_and_the_ways_around_are_closed() {
    if lacks(&["unshare", "nsenter", "ip", "nft", "unbound", "kdig"]) {
        return;
    }
    let _turn = turn();
    let [device, router, resolver] = network();
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    let identity = &Identity::shared().0;
    let certificate = write("cert.pem", &identity.cert.pem());
    write("key.pem", &identity.signing_key.serialize_pem());
    let (first, suite) = (
        RESOLVERS[1].parse().unwrap(),
        "TLS_CHACHA20_POLY1305_SHA256",
    );
    let mut config = unbound_config(folder.path().to_str().unwrap(), first, suite);
    config += "server:\n access-control: 0.0.0.0/0 allow\n access-control: ::/0 allow\n";
    config += " interface: 198.51.100.53@853\n";
    // Plain DNS on UDP port 443 stands in for QUIC.
    let mut ways_around = Vec::new();
    for ip in ["198.51.100.53", "2001:db8:2::53"] {
        config += &format!(" interface: {ip}@53\n interface: {ip}@443\n");
        let ways = ["-p 53", "-p 53 +tcp", "-p 443", "-p 853", "-p 853 +tls"];
        ways_around.extend(ways.map(|way| format!("@{ip} {way} +timeout=1 {ALLOWED}")));
    }
    let unbound = start(
        resolver
            .command("unbound")
            .args(["-d", "-c"])
            .arg(write("unbound", &config)),
    );
    // The router has a resolver of its own.
    let own = config
        .lines()
        .filter(|it| !it.contains("interface:"))
        .collect::<Vec<_>>()
        .join("\n");
    let own = own + "\n interface: 203.0.113.1@53\n interface: 2001:db8:1::1@53\n";
    let _own = start(
        router
            .command("unbound")
            .args(["-d", "-c"])
            .arg(write("own", &own)),
    );
    for ip in ["203.0.113.1", "2001:db8:1::1"] {
        ways_around
            .extend(["+notcp", "+tcp"].map(|way| format!("@{ip} {way} +timeout=1 {ALLOWED}")));
    }
    for way in &ways_around {
        eventually(way, || device.kdig(way).contains(ANSWER));
    }

    stdout(
        router
            .command("nft")
            .arg("-f")
            .arg(write("rules", manual_block("nft"))),
    );
    let files = bundles::small_dot(STAND_IN);
    let mut command = zkmbc(["middlebox", "--transparent=[::]:8443"]);
    command
        .arg(files.verifier())
        .arg("--allow=198.51.100.0/24,2001:db8:2::/64");
    let mut middlebox = start(&mut router.enter(&command));
    middlebox.wait_for("transparent on ");
    let queries_before = unbound.log().matches(ALLOWED).count();
    for way in &ways_around {
        assert!(!device.kdig(way).contains(ANSWER), "{way}");
    }
    let unaware = format!("@198.51.100.53 +tls +tls-sni={HOST} +timeout=60 {ALLOWED}");
    assert_contains(&device.kdig(&unaware), "alert");
    assert_eq!(unbound.log().matches(ALLOWED).count(), queries_before);

    for server in RESOLVERS {
        let mut command = zkmbc([
            "client",
            "--listen=127.0.0.1:53",
            "--pads=0",
            "--connect-to",
            server,
        ]);
        command
            .arg(files.prover())
            .arg(format!("--upstream=tls://{HOST}"));
        let mut client = start(&mut device.enter(command.arg("--ca").arg(&certificate)));
        client.wait_for("listening on ");
        let ask = |name| device.kdig(&format!("@127.0.0.1 +timeout=70 {name}"));
        assert_contains(&ask(ALLOWED), ANSWER);
        assert_contains(&ask(BLOCKED), "REFUSED");
        let is_opened = |line: &&str| line.contains(r#""event":"opened""#) && line.contains(server);
        middlebox.wait_until(server, |log| log.lines().find(is_opened).map(drop));
    }
    assert!(!unbound.log().contains(BLOCKED));
}

#[test]
fn chromium_browses_past_a_policy_for_another_host_and_not_to_that_host() {
    if lacks(&["unshare", "nsenter", "ip", "nft", "openssl", "chromium"]) {
        return;
    }
    let _turn = turn();
    let ([device, router, web], folder) = (network(), tempfile::tempdir().unwrap());
    let [chain, key] = Identity::shared().files();
    let rules = manual_block("nft").replace("tcp dport 853", "tcp dport { 443, 853 }");
    for (name, text) in [
        ("cert.pem", &chain[..]),
        ("key.pem", &key),
        ("rules", &rules),
        ("page.html", "<p>the page has come"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    stdout(
        router
            .command("nft")
            .args(["-f", "rules"])
            .current_dir(&folder),
    );
    let serve = "s_server -accept 443 -cert cert.pem -key key.pem -WWW";
    let mut server = start(
        web.command("openssl")
            .args(serve.split(' '))
            .current_dir(&folder),
    );
    server.wait_for("ACCEPT");
    let mut command = zkmbc([
        "middlebox",
        "--transparent=[::]:8443",
        "--allow=198.51.100.53",
        "--uncovered=relay",
    ]);
    let mut middlebox = start(&mut router.enter(command.arg(bundles::doh(STAND_IN).verifier())));
    middlebox.wait_for("transparent on ");

    let browse = |host: &str| {
        let mut browser = device.command("chromium");
        browser.args("--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --disable-background-networking --ignore-certificate-errors --dump-dom".split(' '));
        browser.arg("--host-resolver-rules=MAP *.example* 198.51.100.53, MAP * ~NOTFOUND");
        browser
            .arg("--user-data-dir=profile")
            .env("HOME", folder.path())
            .current_dir(&folder);
        let output = browser
            .arg(format!("https://{host}/page.html"))
            .output()
            .unwrap();
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
    };
    for host in ["www.example.org", "www.example.org."] {
        assert_contains(&browse(host), "the page has come");
    }
    assert!(!browse(HOST).contains("the page has come"));
    // So its hellos do have the extension.
    middlebox.wait_for("Encrypted Client Hello");
}
