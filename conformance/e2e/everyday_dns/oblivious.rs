//! Oblivious DoH through nginx, to a target that changes its key.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use odoh_rs::{
    ObliviousDoHConfig, ObliviousDoHKeyPair, ObliviousDoHMessagePlaintext, compose, decrypt_query,
    encrypt_response, parse,
};
use tempfile::NamedTempFile;

use crate::harness::servers::{PROXY_HOST, Server, Tls};
use crate::harness::*;

fn keys(generation: u8) -> ObliviousDoHKeyPair {
    ObliviousDoHKeyPair::from_parameters(32, 1, 1, &[generation; 32])
}

/// Behind a key of a later version, and one for P-256.
fn configs(generation: u8) -> Vec<u8> {
    let own = compose(&ObliviousDoHConfig::from(keys(generation).public().clone())).unwrap();
    let list = [
        &b"\0\x02\0\x03new\0\x01\0\x09\0\x10\0\x01\0\x01\0\x01\x04"[..],
        &own,
    ]
    .concat();
    [&(list.len() as u16).to_be_bytes()[..], &list].concat()
}

/// Gives each query an empty answer, over plain HTTP.
fn answer(mut stream: &TcpStream, generation: u8) {
    let mut reader = BufReader::new(stream);
    let head = Vec::from_iter(
        (reader.by_ref().lines().map(Result::unwrap)).take_while(|it| !it.is_empty()),
    );
    let length = head
        .iter()
        .find_map(|it| it.strip_prefix("Content-Length: "));
    let mut body = vec![0; length.map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    let open = || decrypt_query(&parse(&mut &body[..]).unwrap(), &keys(generation));
    let (status, body) = if head[0].contains("/.well-known/odohconfigs") {
        (200, configs(generation))
    } else if let Ok((query, secret)) = open() {
        let mut message = query.clone().into_msg().to_vec();
        message[2] |= 0x80;
        let sealed = encrypt_response(
            &query,
            &ObliviousDoHMessagePlaintext::new(message, 9),
            secret,
            [7; 16],
        );
        (200, compose(&sealed.unwrap()).unwrap().to_vec())
    } else {
        (401, Vec::new())
    };
    let head = format!(
        "HTTP/1.0 {status} So\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    stream
        .write_all(&[head.as_bytes(), &body].concat())
        .unwrap();
}

struct Site {
    files: bundles::Bundles,
    generation: Arc<AtomicU8>,
    key_file: NamedTempFile,
    /// Both the proxy and the target's own front.
    nginx: Server,
    middlebox: Process,
}

impl Site {
    fn new(files: bundles::Bundles) -> Self {
        let (listener, generation) = (
            TcpListener::bind("127.0.0.1:0").unwrap(),
            Arc::new(AtomicU8::new(1)),
        );
        let target = listener.local_addr().unwrap();
        let locations = ["/proxy", "/.well-known"]
            .map(|it| format!("location {it} {{ proxy_pass http://{target}; }}"));
        let site = Self {
            generation: generation.clone(),
            key_file: NamedTempFile::new().unwrap(),
            nginx: servers::nginx_with(&Tls::default(), &locations.concat()),
            middlebox: middlebox(&[&files], &["--uncovered=relay"]),
            files,
        };
        std::fs::write(&site.key_file, configs(1)).unwrap();
        std::thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .for_each(|it| answer(&it, generation.load(Ordering::SeqCst)))
        });
        site
    }

    fn client(&self, target: &str, more: &[&str]) -> Process {
        let options = [
            &format!("--upstream=https://{PROXY_HOST}/proxy"),
            &format!("--odoh-target=https://{target}"),
            &format!("--odoh-config={}", self.key_file.path().display()),
            "--cache-size=0",
        ];
        client(
            &self.files,
            self.middlebox.address,
            self.nginx.address(),
            &[&options, more].concat(),
        )
    }

    fn rotate(&self) -> u8 {
        self.generation.fetch_add(1, Ordering::SeqCst) + 1
    }
}

#[test]
fn a_query_goes_only_to_a_listed_target_whose_new_keys_come_from_the_proxy_or_the_file() {
    if lacks(&["kdig", "nginx"]) {
        return;
    }
    let _turn = turn();
    for backend in [STAND_IN, ON_BITS] {
        let site = Site::new(bundles::odoh(backend));
        assert_contains(
            &kdig(&site.client("open.example.net", &[]), ALLOWED, &[]),
            "REFUSED",
        );
        let [wary, trusting] =
            [&[][..], &["--odoh-key-via=upstream"]].map(|it| site.client("safe.example.net", it));
        assert_contains(&kdig(&wary, ALLOWED, &[]), "NOERROR");
        assert!(
            (site.nginx).soon_logs("POST /proxy?targethost=safe.example.net&targetpath=/dns-query")
        );

        site.rotate();
        assert_contains(&kdig(&wary, ALLOWED, &["+edns"]), "give --odoh-key-via");
        assert!(!site.nginx.seen().contains("odohconfigs"));
        assert_contains(&kdig(&trusting, ALLOWED, &[]), "NOERROR");
        let generation = site.rotate();
        assert_contains(&kdig(&trusting, ALLOWED, &[]), "NOERROR");
        std::fs::write(&site.key_file, configs(generation)).unwrap();
        assert_contains(&kdig(&wary, ALLOWED, &[]), "NOERROR");
        let seen = site.nginx.seen();
        assert!(!seen.contains("open.example.net") && !seen.contains("GET"));
    }
}

#[test]
fn a_new_key_comes_by_tls_through_a_tunnel_and_never_directly() {
    if lacks(&["kdig", "nginx"]) {
        return;
    }
    let _turn = turn();
    let changes = [("port 443 and ", ""), ("family.example.org", "localhost")];
    let site = Site::new(bundles::compile("odoh-allowlist", ON_BITS, &changes));
    let tunnel = servers::next_hop(site.nginx.address());
    let through = |proxy: SocketAddr, target| {
        site.client(
            target,
            &[
                &format!("--odoh-key-via={proxy}"),
                "--when-unreachable=direct",
            ],
        )
    };
    site.rotate();
    assert_contains(
        &kdig(&through(free_address(), "localhost"), ALLOWED, &["+edns"]),
        "no new one came: cannot reach",
    );
    // nginx has no certificate for this name, as a tunnel that posed as the target would have none.
    assert_contains(
        &kdig(&through(tunnel, "safe.example.net"), ALLOWED, &["+edns"]),
        "certificate",
    );
    assert!(!site.nginx.seen().contains("odohconfigs"));
    assert_contains(
        &kdig(&through(tunnel, "localhost"), ALLOWED, &[]),
        "NOERROR",
    );
    assert!(site.nginx.soon_logs("GET /.well-known/odohconfigs"));
}
