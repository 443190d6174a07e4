//! Clients that lie to a real attestor, with real proofs.

use std::io::Write;

use rustls::ServerConnection;
use zkmbc_client::{AttestorLink, Error, Library, Page, Trust};
use zkmbc_parsers::exchange::{Received, ResponseReader};
use zkmbc_r1cs::Inputs;
use zkmbc_statement::exchange::{ChunkLine, HANDSHAKE, Records, ResponseOutline};
use zkmbc_statement::{ServerName, input};
use zkmbc_wire::{ExchangeFrame, Frame};

use super::*;
use crate::harness::recorder::Recorder;
use crate::harness::servers::direct_route;

const RICH: &str = r#"{"data":{"account":{"owner":"a-17","balance":2000}}}"#;
const FALSE_TEXT: &str = "the proof of decrypt does not verify";

/// Each body starts with a rich account, and is not one.
fn answer(_: usize, text: &mut Vec<u8>, tls: &mut ServerConnection) {
    let request = String::from_utf8_lossy(text).into_owned();
    let case = request.split(['?', ' ']).nth(2).unwrap_or_default();
    let with_length = |body: &str| {
        format!(
            "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
    };
    *text = match case {
        "chunked" => {
            let body = format!("{RICH}\r\n0\r\n\r\nand more");
            format!(
                "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n{body}\r\n0\r\n\r\n",
                body.len()
            )
        }
        "long" => with_length(&format!("{RICH} and more")),
        "poor" => with_length(&RICH.replace("2000", "1000")),
        "echo" => {
            // It passes for a ticket by its first four bytes.
            tls.writer().write_all(&[4, 0, 0, 0]).unwrap();
            with_length(RICH)
        }
        "rekey" => {
            tls.refresh_traffic_keys().unwrap();
            with_length(RICH)
        }
        _ => with_length(RICH),
    }
    .into();
}

struct Stage {
    attestor: Attestor,
    server: Recorder,
    library: Library,
    runtime: tokio::runtime::Runtime,
}

impl Stage {
    fn new(attestor: Attestor) -> Self {
        let mut config = Recorder::config(
            rustls::crypto::ring::DEFAULT_KX_GROUPS,
            &Identity::shared().files(),
        );
        config.send_tls13_tickets = 0;
        let library = Library::new(Trust::default());
        library
            .dangerously_add_unchecked(attestor.bundles.open().prover)
            .unwrap();
        Self {
            attestor,
            server: Recorder::with(config, answer),
            library,
            runtime: tokio::runtime::Runtime::new().unwrap(),
        }
    }

    /// Why the attestor ends the connection, on which `act` has done its worst.
    fn refusal(
        &self,
        target: &str,
        act: impl AsyncFnOnce(&mut AttestorLink, &Page) -> Result<(), Error>,
    ) -> String {
        self.outcome(target, act).unwrap_err().to_string()
    }

    fn outcome(
        &self,
        target: &str,
        act: impl AsyncFnOnce(&mut AttestorLink, &Page) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let page = Page::new(
            &format!("https://localhost:{}{target}", self.server.address.port()),
            &[],
        )
        .unwrap();
        let (route, bundles) = (
            direct_route().via(self.attestor.process.address),
            self.attestor.bundles.open(),
        );
        self.runtime.block_on(async {
            let mut link =
                AttestorLink::connect(&self.library, &route, bundles.prover.manifest(), &page)
                    .await?;
            link.dangerously_sends_false_proofs = true;
            act(&mut link, &page).await?;
            link.attestation().await.map(drop)
        })
    }
}

/// Sends the request with `more` behind it, and proves it as if that were not there.
async fn ask(link: &mut AttestorLink, page: &Page, more: &[u8]) -> Result<(), Error> {
    let request = AttestorLink::request_of(page).unwrap();
    let (outline, host) = (
        request.outline(&[]).unwrap(),
        ServerName::new(b"localhost").unwrap(),
    );
    let (plan, cipher) = (link.bundle.manifest().plan(), link.opening.key.cipher());
    let script = outline
        .script(plan, cipher, &host, link.seal(&request.bytes())?)
        .unwrap();
    link.send_records(&link.seal(&[&request.bytes(), more].concat())?);
    link.prove(
        ExchangeFrame::Request(outline.into()),
        script,
        Inputs::new(),
    )
    .await
}

async fn fetch(link: &mut AttestorLink, page: &Page) -> Result<(ResponseOutline, Records), Error> {
    link.open().await?;
    ask(link, page, b"").await?;
    let received: Received = link.receive(ResponseReader::new("GET", true)).await?;
    let outline =
        (received.response).outline(&link.bundle.manifest().channel.reveals, vec!["a-17".into()]);
    Ok((received.complete(outline.unwrap()), received.records))
}

async fn claim(
    link: &mut AttestorLink,
    outline: ResponseOutline,
    records: Records,
) -> Result<(), Error> {
    let (plan, cipher) = (link.bundle.manifest().plan(), link.opening.key.cipher());
    let (script, frame) = (
        outline.script(plan, cipher, "GET", (records, 0)),
        ExchangeFrame::Response(outline.into()),
    );
    match script {
        Ok(script) => link.prove(frame, script, Inputs::new()).await,
        Err(_) => link.link.send(&Frame::Exchange(frame).encode(0)).await,
    }
}

#[test]
fn no_false_outline_of_a_response_is_attested() {
    let (_turn, stage) = (turn(), Stage::new(Attestor::start()));
    let attempt = |case: &str, cheat: fn(&mut ResponseOutline)| {
        stage.outcome(&format!("/graphql?{case}"), async |link, page| {
            let (mut outline, records) = fetch(link, page).await?;
            cheat(&mut outline);
            claim(link, outline, records).await
        })
    };
    assert_eq!(attempt("rich", |_| ()), Ok(()));
    type Case = (&'static str, fn(&mut ResponseOutline), &'static str);
    let cases: [Case; 7] = [
        ("poor", |_| (), "the proof of response_end"),
        (
            "rich",
            |it| it.revealed[0] = "a-18".into(),
            "the proof of response_end",
        ),
        (
            "chunked",
            |it| it.chunks[0] = ChunkLine::of(format!("{:x}", RICH.len()).as_bytes()).unwrap(),
            FALSE_TEXT,
        ),
        ("chunked", |it| it.chunks.truncate(1), "cut short"),
        (
            "long",
            |it| it.shown[0].text = format!(" {}\r", RICH.len()).into(),
            FALSE_TEXT,
        ),
        ("long", |it| it.shown.clear(), "cut short"),
        // The last chunk's CRLF and the type would be padding.
        ("chunked", |it| it.records[0].length -= 2, FALSE_TEXT),
    ];
    for (case, cheat, words) in cases {
        assert_contains(&attempt(case, cheat).unwrap_err().to_string(), words);
    }
}

#[test]
fn only_the_answer_to_the_one_request_is_attested() {
    let (_turn, stage) = (turn(), Stage::new(Attestor::start()));
    let mut rich = None;
    _ = stage.outcome("/graphql?rich", async |link, page| {
        let (outline, records) = fetch(link, page).await?;
        rich = Some((
            outline,
            link.opening
                .server_key
                .open(0, records.payloads().next().unwrap())
                .unwrap()
                .1,
        ));
        Err(Error::Closed)
    });
    stage.server.next();
    let (outline, answer) = rich.unwrap();
    // Under this connection's key, the other answer makes every proof true of the client's own copy.
    let refusal = stage.refusal("/graphql?poor", async |link, page| {
        fetch(link, page).await?;
        let record = link
            .opening
            .server_key
            .seal(0, &answer)
            .unwrap()
            .split_off(5);
        claim(link, outline.clone(), [record].into_iter().collect()).await
    });
    assert_contains(&refusal, "does not verify");
    stage.server.next();

    let second = b"GET /graphql?rich HTTP/1.1\r\nHost: localhost\r\n\r\n";
    let refusal = stage.refusal("/graphql?poor", async |link, page| {
        link.open().await?;
        ask(link, page, second).await
    });
    assert_contains(&refusal, "exactly one request");
    assert!(stage.server.next().plaintext.is_empty());
    let refusal = stage.refusal("/graphql?poor", async |link, page| {
        fetch(link, page).await?;
        link.link
            .send(&link.opening.key.seal(1, second).unwrap())
            .await
    });
    assert_contains(&refusal, "the one request");
    assert!(!String::from_utf8_lossy(&stage.server.next().plaintext).contains("rich"));
    let refusal = stage.refusal("/denied", async |link, page| {
        fetch(link, page).await.map(drop)
    });
    assert_contains(&refusal, "the proof of request_end");
    assert!(stage.server.next().plaintext.is_empty());

    // A record of data goes for a ticket, so that the response starts after it.
    let refusal = stage.refusal("/graphql?echo", async |link, page| {
        link.open().await?;
        ask(link, page, b"").await?;
        assert!(
            link.receive(ResponseReader::new("GET", true))
                .await
                .is_err()
        );
        let (mut outline, key) = (outline.clone(), &link.opening.server_key);
        let records =
            [key.seal(0, &[4, 0, 0, 0]), key.seal(1, &answer)].map(|it| it.unwrap().split_off(5));
        outline.records.insert(0, outline.records[0]);
        (outline.records[0].content_type, outline.records[0].length) = (HANDSHAKE, 4);
        outline.tickets.push(0);
        claim(link, outline, records.into_iter().collect()).await
    });
    assert_contains(&refusal, FALSE_TEXT);
    let refusal = stage.refusal("/graphql?rekey", async |link, page| {
        fetch(link, page).await.map(drop)
    });
    assert_contains(&refusal, "KeyUpdate");
}

#[test]
fn the_keys_are_those_of_a_handshake_with_the_certified_server() {
    let (_turn, stage) = (turn(), Stage::new(Attestor::start()));
    let unreadable = "cannot be read with the disclosed secret";
    for (part, words) in [
        ("server", unreadable),
        ("client", "duplex_opening"),
        ("keys", "duplex_opening"),
    ] {
        let refusal = stage.refusal("/graphql", async |link, _| {
            let (mut secrets, script, mut witness) = link.opening.for_attestor().unwrap();
            match part {
                "server" => secrets.server[0] ^= 1,
                "client" => secrets.client[0] ^= 1,
                _ => witness = witness.with_bytes(input::HANDSHAKE_SECRET, &[7; 32]),
            }
            let list_version = link.bundle.manifest().list_version;
            link.prove(
                ExchangeFrame::Disclosure {
                    list_version,
                    secrets,
                },
                script,
                witness,
            )
            .await
        });
        assert_contains(&refusal, words);
    }
    let refusal = stage.refusal("/graphql", async |link, page| {
        link.finished[9] ^= 1;
        link.open().await?;
        ask(link, page, b"").await
    });
    assert_contains(&refusal, "is not Finished");
    let refusal = stage.refusal("/graphql", async |link, page| {
        link.link.send(&link.finished.clone()).await?;
        ask(link, page, b"").await
    });
    assert_contains(&refusal, "follows the opening");

    // The client trusts a certificate of its own making, and the attestor does not.
    let real = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let stage = Stage::new(Attestor::trusting(&real.cert.pem()));
    let said = exits(
        2,
        &mut stage.attestor.attest(stage.server.address, "/graphql"),
    );
    assert_contains(&said, "the certificate of localhost");
    assert!(stage.server.next().plaintext.is_empty());
}
