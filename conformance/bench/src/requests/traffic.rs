//! One kind of request, sent as an application would.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Instant;

use miette::{IntoDiagnostic, miette};
use serde::{Deserialize, Serialize};
use zkmbc_bundle::{Bundles, ProverBundle, VerifierBundle};
use zkmbc_client::{Client, Options, Route};
use zkmbc_loopback::network::{LOOPBACK, library, middlebox};
use zkmbc_loopback::server::{Server, Stream};

use super::RequestReport;
use crate::browsing::relay::Relay;
use crate::report::peak_bytes;

const HOST: &str = "localhost";
const PROSE: &str =
    "{\"role\": \"user\", \"content\": \"Summarise build 2041, which took 17.5 s.\"}\n";
/// A GET is quick, so it takes more runs to settle.
const GETS_PER_RUN: usize = 5;

#[derive(Serialize, Deserialize)]
pub struct Traffic {
    pub case: String,
    /// The prover's and the verifier's. With none, the application speaks TLS to the server.
    pub bundles: Option<[PathBuf; 2]>,
    /// With none, it is a GET.
    pub body_bytes: usize,
    pub runs: usize,
}

impl Traffic {
    pub fn measure(self) -> miette::Result<RequestReport> {
        let server =
            Server::start(HOST, sink).map_err(|it| miette!("cannot start the server: {it}"))?;
        let Some([prover, verifier]) = &self.bundles else {
            let provider = zkmbc_client::crypto_provider(&[zkmbc_statement::Cipher::Aes128]);
            let config = rustls::ClientConfig::builder_with_provider(provider.into())
                .with_protocol_versions(&[&rustls::version::TLS13])
                .into_diagnostic()?
                .with_root_certificates(server.roots.clone())
                .with_no_client_auth();
            let tls =
                rustls::ClientConnection::new(config.into(), HOST.try_into().into_diagnostic()?);
            let socket = TcpStream::connect(server.address).into_diagnostic()?;
            return self.time(
                rustls::StreamOwned::new(tls.into_diagnostic()?, socket),
                None,
            );
        };
        let bundles = Bundles {
            prover: ProverBundle::open(prover).into_diagnostic()?,
            verifier: VerifierBundle::open(verifier).into_diagnostic()?,
        };
        let runtime = tokio::runtime::Runtime::new().into_diagnostic()?;
        let (address, relay) = runtime.block_on(async {
            let relay = Relay::start(middlebox(&bundles, |_| ()).await?).await?;
            let url = format!("https://{HOST}:{}", server.address.port())
                .parse()
                .into_diagnostic()?;
            let route = Route::new(server.roots.clone())
                .connect_to(server.address)
                .via(relay.address);
            let client = Client::bind_http(LOOPBACK, Some(url), route)
                .await
                .into_diagnostic()?;
            let address = client.address();
            tokio::spawn(client.serve(library(&bundles.prover)?, Options::default()));
            Ok::<_, miette::Report>((address, relay))
        })?;
        let socket = TcpStream::connect(address).into_diagnostic()?;
        socket.set_nodelay(true).into_diagnostic()?;
        let report = self.time(socket, Some((&bundles.prover.manifest().backend, &relay)));
        runtime.shutdown_background();
        report
    }

    fn time(
        &self,
        connection: impl Read + Write,
        proving: Option<(&str, &Relay)>,
    ) -> miette::Result<RequestReport> {
        let connection = &mut BufReader::new(connection);
        exchange(connection, self.body_bytes.min(1)).into_diagnostic()?;
        let link_bytes = || proving.map(|(_, relay)| relay.take_bytes());
        link_bytes();
        let runs = self.runs
            * if self.body_bytes == 0 {
                GETS_PER_RUN
            } else {
                1
            };
        let timed = |_| {
            let start = Instant::now();
            exchange(connection, self.body_bytes).map(|()| start.elapsed())
        };
        let mut times = io::Result::<Vec<_>>::from_iter((0..runs).map(timed)).into_diagnostic()?;
        times.sort();
        Ok(RequestReport {
            case: self.case.clone(),
            backend: proving.map(|(backend, _)| backend.to_owned()),
            body_bytes: self.body_bytes,
            seconds: times[runs / 2].as_secs_f64(),
            link_bytes: link_bytes().map(|it| it / runs as u64),
            peak_bytes: peak_bytes(),
        })
    }
}

fn exchange(connection: &mut BufReader<impl Read + Write>, body_bytes: usize) -> io::Result<()> {
    let head = match body_bytes {
        0 => format!(
            "GET /page HTTP/1.1\r\nCookie: {}\r\n",
            "c=1; ".repeat(396) + "d=2"
        ),
        length => format!("POST /upload HTTP/1.1\r\nContent-Length: {length}\r\n"),
    };
    let (out, block) = (connection.get_mut(), PROSE.repeat(1000));
    out.write_all(format!("{head}Host: {HOST}\r\n\r\n").as_bytes())?;
    for start in (0..body_bytes).step_by(block.len()) {
        out.write_all(&block.as_bytes()[..block.len().min(body_bytes - start)])?;
    }
    out.flush()?;
    match read_message(connection)? {
        line if line.contains(" 200 ") => Ok(()),
        line => Err(io::Error::other(format!("the answer is {line:?}"))),
    }
}

/// Gives its first line.
fn read_message(from: &mut impl BufRead) -> io::Result<String> {
    let lines = from
        .by_ref()
        .lines()
        .take_while(|it| !it.as_ref().is_ok_and(String::is_empty));
    let head: Vec<_> = lines.collect::<io::Result<_>>()?;
    let length = |line: &String| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    };
    io::copy(
        &mut from.take(head.iter().find_map(length).unwrap_or(0)),
        &mut io::sink(),
    )?;
    head.into_iter()
        .next()
        .ok_or(io::ErrorKind::UnexpectedEof.into())
}

/// Keeps nothing of a request.
fn sink(tls: &mut Stream, _: &mpsc::Sender<String>) -> io::Result<()> {
    let mut tls = BufReader::with_capacity(1 << 16, tls);
    loop {
        read_message(&mut tls)?;
        tls.get_mut()
            .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")?;
        tls.get_mut().flush()?;
    }
}
