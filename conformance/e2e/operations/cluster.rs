//! Several instances, behind HAProxy and around Redis.

use std::io::{Read, Write};
use std::path::Path;
use std::process::Command;

use super::site::{Site, eventually, haproxy};
use super::tape::dial;
use super::{assert_refused, player, site};
use crate::harness::*;

/// It listens on a socket in `folder`, and on no port.
fn redis(folder: &Path) -> Process {
    let mut command = Command::new("redis-server");
    command.args(["--port", "0", "--save", "", "--unixsocket"]);
    command.arg(folder.join("redis")).current_dir(folder);
    let mut process = Process::spawn(&mut command, ([127, 0, 0, 1], 0).into());
    process.wait_for("eady to accept connections");
    process
}

fn store(folder: &Path) -> String {
    format!("store.url = 'unix://{}/redis'\n", folder.display())
}

fn await_store(site: &Site, is_up: bool) {
    eventually("the store's state", || {
        site.metric("store_up") == f64::from(is_up)
    });
}

fn behind_haproxy_queries_go_on_when_an_instance_is_killed(backend: &str) {
    if lacks(&["haproxy", "redis-server", "unbound", "kdig"]) {
        return;
    }
    let _turn = alone();
    let folder = tempfile::tempdir().unwrap();
    let _redis = redis(folder.path());
    let settings = store(folder.path()) + "proxy_protocol_from = '127.0.0.2'";
    let files = bundles::small_dot(backend);
    let mut sites = [(); 2].map(|()| Site::start(&files.verifier(), &settings));
    let server = |site: &Site, version| {
        let (address, admin) = (site.address, site.admin.port());
        format!(
            " server s{admin} {address} source 127.0.0.2 {version} check port {admin} inter 200\n"
        )
    };
    // One version of the PROXY protocol each.
    let backends = server(&sites[0], "send-proxy") + &server(&sites[1], "send-proxy-v2");
    let balancer = haproxy(&format!(
        " option httpchk GET /health\n option redispatch 1\n{backends}"
    ));
    let unbound = servers::unbound("TLS_CHACHA20_POLY1305_SHA256");
    let options = [&format!("--upstream=tls://{HOST}"), "--cache-size=0"];
    let client = client(&files, balancer.address, unbound.address(), &options);

    assert_contains(&kdig(&client, ALLOWED, &[]), ANSWER);
    sites.sort_by_key(|site| site.metric("opened_total") as u32);
    let [spare, serving] = &sites;
    let name = |number| format!("{number}.any.example.org");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (0..6).for_each(|it| assert_contains(&kdig(&client, &name(it), &[]), ANSWER))
        });
        eventually("a query in mid-run", || unbound.seen().contains(&name(1)));
        serving.process.signal("KILL");
    });
    assert_contains(&kdig(&client, ALLOWED, &[]), ANSWER);
    assert_contains(&kdig(&client, BLOCKED, &[]), "REFUSED");
    assert!(!unbound.seen().contains(BLOCKED));
    for site in [spare, serving] {
        let named = &site.decision("opened", 0)["client"];
        assert!(named.as_str().unwrap().starts_with("127.0.0.1:"), "{named}");
    }
}

#[test]
fn behind_haproxy_queries_go_on_when_an_instance_is_killed_on_r1cs() {
    behind_haproxy_queries_go_on_when_an_instance_is_killed(STAND_IN);
}

#[test]
fn behind_haproxy_queries_go_on_when_an_instance_is_killed_on_bits() {
    behind_haproxy_queries_go_on_when_an_instance_is_killed(ON_BITS);
}

#[test]
fn only_a_trusted_address_may_name_the_client_and_it_must() {
    let _turn = alone();
    let site = site("proxy_protocol_from = '127.0.0.2'\nlimits.connections_per_client = 1");
    let server = player();
    let request = |from, client: Option<&str>| {
        let header = match client {
            Some("UNKNOWN") => "PROXY UNKNOWN\r\n".to_owned(),
            Some(it) => format!("PROXY TCP4 {it} 127.0.0.1 1 1\r\n"),
            None => String::new(),
        };
        let (mut stream, mut answer) = (dial(site.address, from), [0; 12]);
        let text = format!("{header}CONNECT {} HTTP/1.1\r\n\r\n", server.address);
        stream.write_all(text.as_bytes()).unwrap();
        stream.read_exact(&mut answer).unwrap();
        (String::from_utf8_lossy(&answer[9..]).into_owned(), stream)
    };
    let answers = [
        request(3, Some("192.0.2.1")),
        request(2, None),
        request(2, Some("192.0.2.1")),
        request(2, Some("192.0.2.2")),
        request(2, Some("192.0.2.1")),
        // The load balancer itself is the client, and has a client's limits.
        request(2, Some("UNKNOWN")),
        request(2, Some("UNKNOWN")),
    ];
    assert_eq!(
        answers.map(|(status, _)| status),
        ["400", "400", "200", "200", "503", "200", "503"]
    );
}

#[test]
fn instances_share_bans_and_quotas() {
    if lacks(&["redis-server", "redis-cli"]) {
        return;
    }
    let _turn = alone();
    let (server, folder) = (player(), tempfile::tempdir().unwrap());
    let _redis = redis(folder.path());
    let settings = store(folder.path()) + "audit.enabled = true\nlimits.proofs_per_minute = 2";
    let [one, other] = [site(&settings), site(&settings)];

    server
        .call(one.address, 1)
        .unwrap()
        .send(&[&server.tape.records[0]]);
    one.decision("banned", 0);
    assert_refused(server.call(other.address, 1), "403");
    let lift = ["-s", "redis", "del", "zkmbc:1:ban:127.0.0.1"];
    stdout(Command::new("redis-cli").args(lift).current_dir(&folder));
    server.greet(one.address, 1).unwrap();

    let proofs = one.metric("proofs_total");
    let _calls = [(); 2].map(|()| server.call(one.address, 2).unwrap());
    eventually("two openings", || {
        one.metric("proofs_total") == proofs + 2.0
    });
    assert_refused(server.call(other.address, 2).unwrap().receive(), "limit");
}

#[test]
fn losing_the_store_lets_no_unproved_record_through() {
    if lacks(&["redis-server"]) {
        return;
    }
    let _turn = alone();
    let (server, folder) = (player(), tempfile::tempdir().unwrap());
    let first_store = redis(folder.path());
    let strict = site(&store(folder.path()));
    let lenient = site(&(store(folder.path()) + "store.when_down = 'local'"));
    let mut calls = [&strict, &lenient].map(|site| server.call(site.address, 1).unwrap());
    calls.iter_mut().for_each(|call| call.ask(0).unwrap());
    drop(first_store);

    assert_refused(calls[0].ask(1), "closing");
    assert_refused(server.call(strict.address, 1), "503");
    assert_contains(&strict.get("/health"), "503");
    calls[1].ask(1).unwrap();
    calls[1].send(&[&server.tape.proofs[2], &server.tape.forged(2)]);
    assert_refused(calls[1].receive(), "false_proof");
    assert_contains(&lenient.get("/health"), "200 OK");
    assert_eq!(server.received(), 3);

    let _store = redis(folder.path());
    await_store(&strict, true);
    server.call(strict.address, 1).unwrap().ask(0).unwrap();
}

#[test]
fn a_ban_made_while_the_store_is_down_reaches_it_later() {
    if lacks(&["redis-server"]) {
        return;
    }
    let _turn = alone();
    let (server, folder) = (player(), tempfile::tempdir().unwrap());
    let first_store = redis(folder.path());
    let site = site(&(store(folder.path()) + "audit = { enabled = true, seconds = 600 }"));
    let mut call = server.call(site.address, 1).unwrap();
    call.send(&[&server.tape.records[0]]);
    call.receive().unwrap();
    drop(first_store);
    await_store(&site, false);
    drop(call);
    site.decision("banned", 0);
    let _store = redis(folder.path());
    await_store(&site, true);
    assert_refused(server.call(site.address, 1), "403");
}

#[test]
fn a_hung_store_fails_the_health_check_until_it_answers_again() {
    if lacks(&["redis-server"]) {
        return;
    }
    let _turn = alone();
    let (server, folder) = (player(), tempfile::tempdir().unwrap());
    let store_process = redis(folder.path());
    let site = site(&store(folder.path()));
    store_process.signal("STOP");
    std::thread::scope(|scope| {
        for _ in 0..40 {
            scope.spawn(|| assert_refused(server.call(site.address, 1), "503"));
        }
    });
    assert_contains(&site.get("/health"), "the store is down");
    store_process.signal("CONT");
    await_store(&site, true);
    server.call(site.address, 1).unwrap().ask(0).unwrap();
}

#[test]
fn a_cluster_behind_tls_shares_bans_and_is_down_while_a_shard_is() {
    if lacks(&["redis-server", "redis-cli"]) {
        return;
    }
    let _turn = alone();
    let (server, folder) = (player(), tempfile::tempdir().unwrap());
    for (name, text) in ["cert.pem", "key.pem"]
        .into_iter()
        .zip(servers::Identity::shared().files())
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let nodes = [(); 3].map(|()| {
        let (address, bus) = (free_address(), free_address().port());
        let line = format!(
            "--bind 127.0.0.1 --port 0 --tls-port {0} --tls-cluster yes --tls-auth-clients no --tls-cert-file cert.pem \
             --tls-key-file key.pem --tls-ca-cert-file cert.pem --cluster-enabled yes --cluster-port {bus} --cluster-config-file {0}.conf",
            address.port()
        );
        let mut node = Process::spawn(Command::new("redis-server").args(line.split(' ')).current_dir(&folder), address);
        node.wait_for("eady to accept connections");
        node
    });
    let mut create = Command::new("redis-cli");
    create.args("--tls --cacert cert.pem --cluster-yes --cluster create".split(' '));
    stdout(
        create
            .args(nodes.iter().map(|it| it.address.to_string()))
            .current_dir(&folder),
    );

    let urls = format!(
        "store.url = ['rediss://{}', 'rediss://{}']\n",
        free_address(),
        nodes[0].address
    );
    let untrusting = site(&urls);
    assert_contains(&untrusting.process.log(), "certificate");
    assert_refused(server.call(untrusting.address, 1), "503");
    let settings = format!(
        "{urls}store.ca = {:?}\naudit.enabled = true",
        folder.path().join("cert.pem")
    );
    let [one, other] = [site(&settings), site(&settings)];
    [&one, &other]
        .into_iter()
        .for_each(|it| await_store(it, true));
    // Their keys lie on every shard.
    (2..10).for_each(|from| {
        server
            .call(one.address, from)
            .unwrap()
            .ask(0)
            .map(drop)
            .unwrap()
    });
    server
        .call(one.address, 1)
        .unwrap()
        .send(&[&server.tape.records[0]]);
    eventually("the ban", || {
        one.decisions("banned")
            .iter()
            .any(|it| it["client"].as_str().unwrap().starts_with("127.0.0.1:"))
    });
    assert_refused(server.call(other.address, 1), "403");
    for node in &nodes {
        node.signal("STOP");
        await_store(&other, false);
        node.signal("CONT");
        await_store(&other, true);
    }
}
