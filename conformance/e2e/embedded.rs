//! The example proxies in C and in Go, which enforce bundles through the C interface.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tokio::runtime::Runtime;
use zkmbc_client::Options;
use zkmbc_loopback::cheater;
use zkmbc_loopback::network::{Network, exchange};
use zkmbc_wire::Reason;

use crate::dns::assert_filters;
use crate::harness::bundles::Bundles;
use crate::harness::servers::Identity;
use crate::harness::*;
use crate::http::curl;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const COMPILERS: [&str; 2] = ["cc", "go"];

/// Both programs, linked with the library that cargo has built beside this test.
static PROXIES: LazyLock<[PathBuf; 2]> = LazyLock::new(|| {
    let test = std::env::current_exe().unwrap();
    let link = format!("-L{0} -Wl,-rpath,{0}", test.parent().unwrap().display());
    let [c, go] = ["proxy-c", "proxy-go"].map(|it| Path::new(env!("CARGO_TARGET_TMPDIR")).join(it));
    let flags = "-std=c11 -Wall -Wextra -Wconversion -Wpedantic -Werror -pthread -Isdk/c/generated";
    let line = format!("{flags} examples/proxy-c/proxy.c {link} -lzkmbc_verifier -o");
    let mut cc = Command::new("cc");
    stdout(cc.args(line.split(' ')).arg(&c).current_dir(ROOT));
    let mut build = Command::new("go");
    build.args(["-C", "examples/proxy-go", "build", "-buildvcs=false", "-o"]);
    stdout(build.arg(&go).env("CGO_LDFLAGS", link).current_dir(ROOT));
    [c, go]
});

fn start(program: &Path, servers: &str, bundles: &[&Bundles]) -> Process {
    let any_port = SocketAddr::from(([127, 0, 0, 1], 0));
    let mut command = Command::new(program);
    command.args([&any_port.to_string(), servers]);
    command.args(bundles.iter().map(|it| it.verifier()));
    // Cargo's would lead to the library of another build.
    let mut proxy = Process::spawn(command.env_remove("LD_LIBRARY_PATH"), any_port);
    proxy.address = proxy.wait_for("listening on ").parse().unwrap();
    proxy
}

fn both_pass_an_honest_client_and_stop_a_cheating_one(files: impl FnOnce() -> Bundles) {
    if lacks(&COMPILERS) {
        return;
    }
    let (_turn, files) = (alone(), files());
    let bundles = files.open();
    for program in &*PROXIES {
        Runtime::new().unwrap().block_on(async {
            let mut network = Network::start(&bundles, None).await.unwrap();
            let mut proxy = start(program, &network.resolver.address.to_string(), &[&files]);
            network.middlebox = proxy.address;

            let refusal = cheater::attempt(&bundles, &network).await.unwrap().refusal;
            assert_eq!(refusal.map(|it| it.reason()), Some(Reason::FalseProof));
            assert_contains(&proxy.wait_for("refused: false_proof"), "record 0");

            let mut options = Options::default();
            options.pads = 0;
            let client = network.client(Some(proxy.address), options).await;
            let (client, names) = (client.unwrap().0, ["a.example.org.", "b.example.org."]);
            for name in names {
                assert_eq!(exchange(client, name).await.unwrap().answers().len(), 1);
            }
            assert_eq!(Vec::from_iter(network.resolver.asked.try_iter()), names);
        });
    }
}

#[test]
fn both_proxies_enforce_on_groth16() {
    both_pass_an_honest_client_and_stop_a_cheating_one(|| bundles::dot("groth16"));
}

#[test]
fn both_proxies_enforce_on_spartan() {
    both_pass_an_honest_client_and_stop_a_cheating_one(|| bundles::small_dot("spartan"));
}

#[test]
fn both_proxies_enforce_on_quicksilver() {
    both_pass_an_honest_client_and_stop_a_cheating_one(bundles::dns_on_bits);
}

#[test]
fn a_proxy_goes_by_the_clients_group_and_the_hour_and_logs_a_trial() {
    if lacks(&["cc", "go", "kdig", "unbound"]) {
        return;
    }
    let _turn = turn();
    let policy = |name: &str, scope: &str, rest: &str| {
        let channel = "channel { cipher chacha20 max_record 130 }";
        let text = format!("policy {name} {{\n scope {scope}\n {channel}\n {rest}\n}}\n");
        bundles::compile_text(&text, STAND_IN)
    };
    let check = "check dot.qname not in domains(\"blocked.txt\")";
    let always = "time \"Mon-Sun 00:00-24:00 UTC\"";
    let ours = policy(
        "ours",
        &format!("client \"127.0.0.0/8\" and {always}"),
        check,
    );
    let theirs = policy("theirs", "client \"10.0.0.0/8\"", check);
    let trial = "mode monitor\n extract type = dot.qtype\n check type != TXT\n reveal type";
    let trial = policy("trial", "any", trial);
    let upstream = format!("--upstream=tls://{HOST}");
    for program in &*PROXIES {
        let server = servers::unbound("TLS_CHACHA20_POLY1305_SHA256");
        let (address, prover) = (server.address(), trial.prover().display().to_string());
        let mut proxy = start(program, &address.to_string(), &[&ours, &theirs, &trial]);
        let options = [&upstream, "--accept=monitor", "--accept=dot.qtype", &prover];
        let member = client(&ours, proxy.address, address, &options);
        assert_filters(&member, &server);
        kdig(&member, ALLOWED, &["-t", "TXT"]);
        proxy.wait_for(
            r#"{"policy":"trial","revealed":{"type":"16"},"trial":true,"verdict":"denied"}"#,
        );

        let mut proxy = start(program, &address.to_string(), &[&theirs]);
        let _stranger = client(&theirs, proxy.address, address, &[&upstream]);
        assert_contains(&proxy.wait_for("refused: "), "for client 127.0.0.1");
    }
}

#[test]
fn a_check_on_the_host_holds_only_for_a_server_that_the_proxy_found_by_that_name() {
    if lacks(&["cc", "go", "curl", "nginx"]) {
        return;
    }
    let _turn = turn();
    let text = "policy site {\n scope any\n check http.host == \"localhost\"\n}\n";
    let (files, server) = (bundles::compile_text(text, ON_BITS), servers::nginx());
    let (address, ca) = (server.address(), Identity::shared().certificate_file());
    let name = format!("localhost:{}", address.port());
    let upstream = format!("--upstream=https://{name}");
    for program in &*PROXIES {
        let mut proxy = start(program, &format!("{address},{name}"), &[&files]);
        let mut by_name = zkmbc(["client", "--http", &upstream, "--ca"]);
        by_name.arg(ca.path()).arg(files.prover());
        let by_name = Process::listening(by_name.arg(format!("--via={}", proxy.address)));
        let body = "x".repeat(50_000);
        let answer = curl(&by_name, &format!("http://{name}/named"), &["-d", &body]);
        assert_contains(&answer, "status 200");

        let by_address = client(&files, proxy.address, address, &["--http", &upstream]);
        let answer = curl(&by_address, &format!("http://{name}/chosen"), &[]);
        assert_contains(&answer, "not reached by localhost");
        proxy.wait_for("refused: scope");
    }
    assert!(server.soon_logs("/named") && !server.seen().contains("/chosen"));
}

#[test]
fn a_proxy_connects_only_to_the_servers_that_it_is_given() {
    if lacks(&COMPILERS) {
        return;
    }
    let (_turn, files) = (turn(), bundles::dns_on_bits());
    let [allowed, other] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [near, far] = [&allowed, &other].map(|it| it.local_addr().unwrap());
    for program in &*PROXIES {
        // The other address is the start of one in the list, and not in it.
        let proxy = start(program, &format!("{far}0,{near}"), &[&files]);
        for (target, status) in [(far, "HTTP/1.1 403"), (near, "HTTP/1.1 200")] {
            let (mut stream, mut answer) = (TcpStream::connect(proxy.address).unwrap(), [0; 12]);
            write!(
                stream,
                "CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n"
            )
            .unwrap();
            stream.read_exact(&mut answer).unwrap();
            assert_eq!(answer, status.as_bytes());
        }
    }
    other.set_nonblocking(true).unwrap();
    assert!(other.accept().is_err());
}
