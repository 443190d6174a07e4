//! Records `conformance/sessions` anew, from rustls and OpenSSL servers on loopback.

#[path = "../tests/conformance/recorder.rs"]
mod recorder;

use std::error::Error;
use std::path::Path;

use recorder::{Identity, OpenSsl, Recorder, Server, rustls_server};
use serde_json::Value;
use zkmbc_statement::Cipher::{Aes128, ChaCha20};

const DOT: &str = "dot-blocklist.zkmb";
const FIREWALL: &str = "http-firewall.zkmb";

fn request(kind: &str, arguments: &[&str]) -> Vec<u8> {
    let arguments: Vec<_> = arguments
        .iter()
        .map(|&argument| argument.to_owned())
        .collect();
    zkmbc_parsers::example(kind, &arguments).expect("a valid example")
}

/// What is asked of both servers.
fn common(identity: &Identity, server: &str, connect: &dyn Fn() -> Server) -> Vec<Value> {
    let open = |cipher, stretch| Recorder::handshake(identity, connect(), cipher, stretch);
    let name = |what| format!("{server}: {what}");
    let [allowed, blocked] =
        ["www.example.org", "www.blocked.example"].map(|name| request("dot", &[name]));
    let long_request = request(
        "http",
        &[
            "GET / HTTP/1.1",
            "Host: a.example",
            &format!("Cookie: {}", "x".repeat(500)),
        ],
    );
    vec![
        open(ChaCha20, 0).send(&allowed).send(&allowed).into_case(
            DOT,
            &name("two queries"),
            "allow",
        ),
        open(ChaCha20, 10).send(&allowed).send(&blocked).into_case(
            DOT,
            &name("a blocked second query"),
            "deny",
        ),
        open(ChaCha20, 20)
            .send(&allowed)
            .update_key()
            .into_case(DOT, &name("a KeyUpdate"), "deny"),
        open(Aes128, 30).send(&allowed).into_case(
            DOT,
            &name("a cipher that the policy does not list"),
            "deny",
        ),
        open(Aes128, 40)
            .send(&long_request)
            .send(b"anything")
            .into_case(
                FIREWALL,
                &name("a request past max_record, then other data"),
                "allow",
            ),
        open(Aes128, 50).send(b"SSH-2.0-client\r\n").into_case(
            FIREWALL,
            &name("another protocol"),
            "deny",
        ),
    ]
}

fn main() -> Result<(), Box<dyn Error>> {
    let identity = Identity::generate();
    let query = |server, name| {
        let recorder = Recorder::handshake(&identity, server, ChaCha20, 0);
        recorder
            .send(&request("dot", &["example.org"]))
            .into_case(DOT, name, "allow")
    };
    let start = |options| OpenSsl::start(&identity, options).ok_or("openssl is not installed");

    let mut rustls = common(&identity, "rustls", &|| rustls_server(&identity, None));
    rustls.push(query(
        rustls_server(&identity, Some(200)),
        "rustls: a flight in short records",
    ));

    let plain = start(&[])?;
    let mut openssl = common(&identity, "OpenSSL", &|| plain.connect());
    for (options, name) in [
        (&["-groups", "P-384"], "OpenSSL: a HelloRetryRequest"),
        (
            &["-record_padding", "256"],
            "OpenSSL: padded handshake records",
        ),
    ] {
        let server = start(options)?;
        openssl.push(query(server.connect(), name));
    }

    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../sessions");
    for (file, cases) in [("rustls.jsonl", rustls), ("openssl.jsonl", openssl)] {
        let lines: String = cases.iter().map(|case| format!("{case}\n")).collect();
        zkmbc_bundle::write_atomically(folder.join(file), lines)?;
    }
    Ok(())
}
