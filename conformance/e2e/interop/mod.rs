//! Real servers, by cipher and kind of handshake. Every cell is a request through a real middlebox,
//! with proofs whose witnesses were checked against the constraints. The manual has the table.

mod programs;
mod without_exchange;

use std::cell::Cell;
use std::time::{Duration, Instant};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::time::timeout;
use zkmbc_client::{Handshake, Hello, Link, Offer, Route, Tickets};
use zkmbc_statement::{Cipher, RecordPublic};
use zkmbc_wire::{ContentType, Frame};

use self::programs::{LONG_CHAIN, PADDING_BLOCK, Program, Running, Setup};
use crate::cheating::cheater::Stage;
use crate::harness::recorder::Recorder;
use crate::harness::servers::Identity;
use crate::harness::tap::Tap;
use crate::harness::{HOST, STAND_IN, alone, assert_contains, bundles, lacks};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    X25519,
    P256,
    Hybrid,
    Retry,
    Resumed,
    WithoutExchange,
    EarlyData,
    LongChain,
    EarlyTickets,
    Padding,
}

const KINDS: [(Kind, Setup, &str); 10] = [
    (Kind::X25519, Setup::OnlyX25519, "X25519"),
    (Kind::P256, Setup::Plain, "P-256"),
    (Kind::Hybrid, Setup::Plain, "X25519MLKEM768"),
    (Kind::Retry, Setup::OnlyP384, "Retry request"),
    (Kind::Resumed, Setup::Plain, "Resumed"),
    (
        Kind::WithoutExchange,
        Setup::OnlyX25519,
        "Resumed, no key exchange",
    ),
    (Kind::EarlyData, Setup::Plain, "Early data"),
    (Kind::LongChain, Setup::LongChain, "Chain over 16 KiB"),
    (Kind::EarlyTickets, Setup::Plain, "Tickets before Finished"),
    (Kind::Padding, Setup::Padding, "Padded records"),
];

/// A middlebox whose policy takes any content.
struct Matrix {
    stage: Stage,
    route: Route,
    requests: Cell<usize>,
}

impl Matrix {
    fn new(backend: &str, ciphers: &str) -> Self {
        let changes = [
            ("cipher aes128", ciphers),
            ("max_record 500", "max_record 159"),
            ("prove first_record", "prove first_record early_data"),
            ("extract version = http.version", ""),
            ("check version == \"HTTP/1.1\"", ""),
        ];
        let stage = Stage::in_turn(
            alone(),
            || bundles::compile("http-firewall", backend, &changes),
            Recorder::start(),
        );
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates([
            Identity::shared().0.cert.der().clone(),
            CertificateDer::from_pem_slice(LONG_CHAIN.0.as_bytes()).unwrap(),
        ]);
        Self {
            route: Route::new(roots).via(stage.middlebox),
            stage,
            requests: Cell::new(0),
        }
    }

    /// Whether the server does this kind of handshake. If it does, a request must pass.
    fn cell(&self, program: Program, server: &Running, kind: Kind, cipher: Cipher) -> bool {
        if kind == Kind::WithoutExchange {
            return without_exchange::passes(&self.stage.bundles, server.address(), cipher);
        }
        let (mut offer, tickets) = (Offer::of(&[cipher]), Tickets::new(&self.route).unwrap());
        (offer.only_p256, offer.http2, offer.early_data) = (
            kind == Kind::P256,
            program == Program::UnboundDoh,
            kind == Kind::EarlyData,
        );
        let exchange = || {
            let tap = Tap::before(server.address());
            let handshake = self
                .stage
                .runtime
                .block_on(self.exchange(program, server, &tap, &offer, &tickets));
            (handshake, tap.records())
        };
        if matches!(kind, Kind::Resumed | Kind::EarlyData) {
            exchange();
        }
        let (mut handshake, mut records) = exchange();
        // rustls gives a ticket's age in whole seconds, and GnuTLS takes one that is too high for a replay.
        if (program, kind) == (Program::GnuTls, Kind::EarlyData) {
            for _ in 0..20 {
                if handshake.took_early_data {
                    break;
                }
                (handshake, records) = exchange();
            }
        }
        let encrypted = records
            .iter()
            .filter(|(_, it)| it.kind() == ContentType::Encrypted);
        let flight: Vec<_> = encrypted.take_while(|(is_client, _)| !is_client).collect();
        match kind {
            Kind::X25519 => handshake.group == 29,
            Kind::P256 => handshake.group == 23,
            Kind::Hybrid => handshake.group == 0x11ec,
            Kind::Retry => handshake.is_retried,
            Kind::Resumed | Kind::WithoutExchange => handshake.is_resumed,
            Kind::EarlyData => handshake.took_early_data,
            Kind::LongChain => handshake.opening.secret.transcript_length() > 18_000,
            Kind::EarlyTickets => flight.len() as u64 > handshake.opening.public.sequence + 1,
            Kind::Padding => flight
                .iter()
                .all(|(_, it)| (it.payload().len() - 16) % PADDING_BLOCK == 0),
        }
    }

    async fn exchange(
        &self,
        program: Program,
        server: &Running,
        tap: &Tap,
        offer: &Offer,
        tickets: &Tickets,
    ) -> Handshake {
        let mark = format!("mark{:04}", self.requests.replace(self.requests.get() + 1));
        let (stage, request) = (&self.stage, program.request(&mark));
        let upstream = format!("{}://{HOST}", program.scheme()).parse().unwrap();
        let hello = Hello::new(&upstream, offer, tickets).unwrap();
        let early_flight = hello
            .early
            .as_ref()
            .map(|it| stage.early_flight(it, &request));
        let route = self.route.clone().connect_to(tap.address);
        let mut link = Link::start(&route, &upstream, hello, &early_flight.unwrap_or_default())
            .await
            .unwrap();
        let handshake = link.handshake().await.unwrap();
        let (opening, mut bytes) = (&handshake.opening, handshake.finished.clone());
        let proof = stage
            .bundles
            .prover
            .prove_opening(&opening.public, &opening.secret)
            .unwrap();
        bytes.extend(stage.opening_frame(&opening.public, proof));
        // `gnutls-serv` accepts early data and never echoes it, so it is asked again.
        if !handshake.took_early_data || program == Program::GnuTls {
            let proof = stage.bundles.prover.prove_record(
                &RecordPublic::sealing(&opening.key, 0, &request).unwrap(),
                &opening.key,
            );
            bytes.extend(
                [
                    Frame::Record(stage.wrap(proof.unwrap())).encode(0),
                    opening.key.seal(0, &request).unwrap(),
                ]
                .concat(),
            );
        }
        link.send(&bytes).await.unwrap();

        let (start, mut answer, mut is_answered) = (Instant::now(), Vec::new(), false);
        // One more look after the answer brings in the tickets.
        while !is_answered {
            assert!(
                start.elapsed() < Duration::from_secs(30),
                "no answer from {program:?}"
            );
            is_answered =
                String::from_utf8_lossy(&answer).contains(&mark) || server.has_logged(&mark);
            match timeout(Duration::from_millis(15), link.receive()).await {
                Ok(Err(error)) if !is_answered => panic!("{program:?}: {error}"),
                received => answer.extend(received.into_iter().flatten().flatten()),
            }
        }
        handshake
    }
}

#[test]
fn every_cell_of_the_manuals_matrix_passes() {
    if lacks(&[
        "openssl",
        "gnutls-serv",
        "go",
        "nginx",
        "unbound",
        "dnsdist",
    ]) {
        return;
    }
    let matrix = Matrix::new(STAND_IN, "cipher aes128, aes256, chacha20");
    let mut table = String::new();
    for (kind, setup, title) in KINDS {
        table += &format!("| {title} |");
        for (program, _) in Program::ALL {
            let server = program.start(setup);
            let ciphers = match kind {
                Kind::EarlyData => &[Cipher::EARLY][..],
                _ => &Cipher::ALL,
            };
            // GnuTLS's tickets race the client's Finished to the tap.
            let tries = match (program, kind) {
                (Program::GnuTls, Kind::EarlyTickets) => 10,
                _ => 1,
            };
            let passes = |&it: &Cipher| (0..tries).any(|_| matrix.cell(program, &server, kind, it));
            let passed = Vec::from_iter(ciphers.iter().map(passes));
            assert!(
                passed.iter().all(|&it| it == passed[0]),
                "{program:?}, {kind:?}: {passed:?}"
            );
            table += if passed[0] { " yes |" } else { " – |" };
        }
        table += "\n";
    }
    let names = Program::ALL.map(|(_, name)| name).join(" | ");
    let table = format!("| Handshake | {names} |\n|{}\n{table}", "---|".repeat(9));
    assert_contains(include_str!("../../../docs/conformance.md"), &table);
}

#[test]
fn a_sample_passes_under_groth16() {
    if lacks(&["nginx", "unbound"]) {
        return;
    }
    let matrix = Matrix::new("groth16", "cipher aes256");
    for (program, setup, kind) in [
        (Program::Nginx, Setup::Plain, Kind::EarlyData),
        (Program::UnboundDoh, Setup::OnlyP384, Kind::Retry),
        (Program::Rustls, Setup::Plain, Kind::Hybrid),
    ] {
        assert!(matrix.cell(program, &program.start(setup), kind, Cipher::EARLY));
    }
}
