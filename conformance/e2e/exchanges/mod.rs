//! Attestations under a policy with no `channel`, from real servers.

mod cheating;

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::Value;
use tempfile::TempDir;
use zkmbc_bundle::{AttestationError, Expectations, PublicKey};
use zkmbc_r1cs::Digest;

use crate::attestation::{exits, verify};
use crate::harness::bundles::Bundles;
use crate::harness::servers::{Identity, PEERS, Server, Tls, nginx_with};
use crate::harness::*;

const BALANCE: &str = r#"policy balance {
    scope any

    extract owner = response.json("data.account.owner")
    check http.path == "/graphql"
    check response.status == 200 else "Sign in first."
    check response.decimal("data.account.balance") > 1000.50
    reveal owner
}
"#;
const TOKEN: &str = "Authorization: Bearer hunter2";
const QUERY: &str = r#"{"query": "{ account(pin: \"hunter3\") { owner balance } }"}"#;

struct Attestor {
    bundles: Bundles,
    process: Process,
    folder: TempDir,
}

impl Attestor {
    fn start() -> Self {
        Self::trusting(&Identity::shared().0.cert.pem())
    }

    fn trusting(roots: &str) -> Self {
        let (folder, bundles) = (
            TempDir::new().unwrap(),
            bundles::compile_text(BALANCE, ON_BITS),
        );
        let [key, own_roots] =
            ["attestor.key", "roots.pem"].map(|it| folder.path().join(it).display().to_string());
        stdout(&mut zkmbc(["keygen", &key]));
        fs::write(&own_roots, roots).unwrap();
        fs::write(
            folder.path().join("ca.pem"),
            Identity::shared().0.cert.pem(),
        )
        .unwrap();
        Self {
            process: middlebox(
                &[&bundles],
                &["--attestor-key", &key, "--attestor-ca", &own_roots],
            ),
            bundles,
            folder,
        }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn attest(&self, server: SocketAddr, target: &str) -> Command {
        let url = format!("https://localhost:{}{target}", server.port());
        let mut command = zkmbc(["attest", "--ca=ca.pem", "-d", QUERY]);
        command
            .arg(self.bundles.prover())
            .arg(url)
            .current_dir(&self.folder);
        command.arg(format!("--via={}", self.process.address));
        command
    }

    fn verify(&self, file: &str) -> Command {
        verify(
            &self.file(file),
            &self.file("attestor.pub"),
            &self.bundles.policy(),
        )
    }

    /// As a backend reads them, with a library for JSON Web Tokens.
    fn claims(&self, recipient: &str) -> jsonwebtoken::errors::Result<Value> {
        let file: Value = serde_json::from_str(&read(&self.file("attestation.json"))).unwrap();
        let key = DecodingKey::from_ed_der(&PublicKey::read(self.file("attestor.pub")).unwrap().0);
        let mut validation = Validation::new(Algorithm::EdDSA);
        validation.set_required_spec_claims(&["aud"]);
        validation.set_audience(&[recipient]);
        jsonwebtoken::decode(file["token"].as_str().unwrap(), &key, &validation).map(|it| it.claims)
    }

    /// Attests to the server's GraphQL answer, and looks for the secrets wherever they must not be.
    fn attests_to(&self, server: SocketAddr) {
        let mut command = self.attest(server, "/graphql?api_key=hunter4");
        let said = exits(
            0,
            command.args(["-H", TOKEN, "--nonce=n-1", "--recipient=shop.example"]),
        );
        assert_contains(&said, "reveals owner = \"Zoë\"");
        let claims = self.claims("shop.example").unwrap();
        let facts = &claims["facts"];
        assert_eq!(
            (&claims["nonce"], &facts["revealed"][0]["value"]),
            (&"n-1".into(), &"Zoë".into())
        );
        assert_eq!(
            facts["certificates"][0],
            Digest::of(Identity::shared().0.cert.der()).to_string()
        );
        let shown = exits(0, &mut self.verify("attestation.json"));
        assert_contains(&shown, "POST https://localhost/graphql at");
        for text in [claims.to_string(), said, self.process.log()] {
            assert!(
                !text.contains("hunter") && !text.contains("1234.5"),
                "{text}"
            );
        }
    }
}

/// Its answers have 2 kB of headers, and 30 kB of JSON in chunks.
fn nginx(openssl: &str) -> (Server, TempDir) {
    let folder = TempDir::new().unwrap();
    let items = r#"{"id": 1, "pair": "EUR\/USD", "rate": -1.08E+0}, "#.repeat(620);
    let answer = format!(
        r#"{{"data": {{"items": [{items}0], "account": {{"owner": "Zo\u00eb", "balance": 1234.50}}}}}}"#
    );
    fs::write(folder.path().join("answer"), answer).unwrap();
    let (root, cookie) = (folder.path().display(), "s".repeat(2000));
    let locations = format!(
        "location /graphql {{
            if ($http_authorization != 'Bearer hunter2') {{ return 426; }}
            error_page 405 =200 /answer; root {root}; try_files /answer =404;
        }}
        location /answer {{
            root {root}; ssi on; ssi_types *; gzip on; gzip_types *; output_buffers 1 4k;
            add_header x_request_id 7; add_header Set-Cookie 'name=Zoë; s={cookie}';
        }}"
    );
    let tls = Tls {
        openssl: openssl.into(),
        ..Tls::default()
    };
    (nginx_with(&tls, &locations), folder)
}

#[test]
fn a_chunked_answer_from_nginx_is_attested_under_each_cipher_and_with_padding() {
    if lacks(&["nginx"]) {
        return;
    }
    let (_turn, attestor) = (turn(), Attestor::start());
    for settings in [
        "RecordPadding = 256",
        "Ciphersuites = TLS_AES_256_GCM_SHA384",
        "Ciphersuites = TLS_CHACHA20_POLY1305_SHA256",
    ] {
        let (server, _files) = nginx(settings);
        attestor.attests_to(server.address());
    }
    let (server, _files) = nginx("");
    for (target, headers, words) in [
        ("/graphql", &[][..], "the status is 426"),
        ("/graphql", &[], "Sign in first."),
        (
            "/graphql",
            &[TOKEN, "Accept-Encoding: gzip"],
            "Content-Encoding",
        ),
        ("/other", &[TOKEN], "fails on `http.path`"),
    ] {
        let mut command = attestor.attest(server.address(), target);
        assert_contains(
            &exits(1, command.args(headers.iter().flat_map(|it| ["-H", it]))),
            words,
        );
    }
    assert!(!server.seen().contains("/other") && !server.seen().contains("HTTP/1.0"));
}

#[test]
fn a_policy_that_attests_does_not_waive_another_that_covers_the_connection() {
    let (_turn, mut attestor) = (turn(), Attestor::start());
    let other = "policy no_posts {\n    scope any\n    check http.method == \"GET\"\n}\n";
    let other = bundles::compile_text(other, ON_BITS);
    let key = format!("--attestor-key={}", attestor.file("attestor.key").display());
    let roots = format!("--attestor-ca={}", attestor.file("roots.pem").display());
    attestor.process = middlebox(&[&attestor.bundles, &other], &[&key, &roots]);
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = attestor.attest(server.local_addr().unwrap(), "/graphql");
    assert_contains(&exits(2, &mut command), "must be alone");
}

#[test]
fn an_answer_from_node_is_attested_for_one_verifier_and_not_if_it_is_cut_short() {
    if lacks(&["node"]) {
        return;
    }
    let (_turn, attestor, script) = (
        turn(),
        Attestor::start(),
        format!("{PEERS}/nodehttp/api.mjs"),
    );
    let server = Server::start(&Tls::default(), "node", &[&script, "PORT"], |_, _| {
        String::new()
    });
    let mut crashing = attestor.attest(server.address(), "/graphql");
    assert_contains(
        &exits(1, crashing.args(["-H", TOKEN, "-H", "X-Crash: 1"])),
        "cut short",
    );
    assert!(!attestor.file("attestation.json").exists());
    attestor.attests_to(server.address());

    assert!(attestor.claims("rival.example").is_err());
    for (code, options, words) in [
        (
            0,
            &["--nonce=n-1", "--recipient=shop.example", "--max-age=600"][..],
            "valid",
        ),
        (0, &["--host=Localhost"], "valid"),
        (1, &["--host=bank.example"], "another server"),
        (1, &["--nonce=n-2"], "nonce"),
        (1, &["--recipient=rival.example"], "recipient"),
    ] {
        assert_contains(
            &exits(code, attestor.verify("attestation.json").args(options)),
            words,
        );
    }
    let signed = zkmbc_sdk::attestation::read(attestor.file("attestation.json")).unwrap();
    let (facts, mut expected) = (
        signed.facts(&signed.attestor()).unwrap(),
        Expectations::default(),
    );
    let (now, hour) = (SystemTime::now(), Duration::from_secs(3600));
    expected.max_age = Some(hour / 2);
    assert!(matches!(
        facts.require(&expected, now + hour),
        Err(AttestationError::TooOld { .. })
    ));
    assert_eq!(
        facts.require(&expected, now - hour),
        Err(AttestationError::Future)
    );

    let text = read(&attestor.file("attestation.json"));
    let [header, claims, _] = text
        .split('"')
        .nth(5)
        .unwrap()
        .split('.')
        .collect::<Vec<_>>()[..]
    else {
        panic!("{text}");
    };
    let engine = base64::engine::general_purpose::URL_SAFE_NO_PAD;
    let changed = |part: &str, old: &str, new: &str| {
        let plain = String::from_utf8(base64::Engine::decode(&engine, part).unwrap()).unwrap();
        text.replace(
            part,
            &base64::Engine::encode(&engine, plain.replace(old, new)),
        )
    };
    for (code, forged, words) in [
        (
            1,
            changed(claims, "Zoë", "Eve"),
            "changed after it was signed",
        ),
        (
            1,
            changed(claims, "n-1", "n-2"),
            "changed after it was signed",
        ),
        (2, changed(header, "EdDSA", "none"), "header"),
    ] {
        fs::write(attestor.file("forged.json"), forged).unwrap();
        assert_contains(&exits(code, &mut attestor.verify("forged.json")), words);
    }
}
