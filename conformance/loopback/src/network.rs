//! Starts the servers, the middlebox and the clients, and asks them as an application would.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use hickory_proto::op::{Edns, Message, Query};
use hickory_proto::rr::{Name, RecordType};
use miette::{IntoDiagnostic, WrapErr, miette};
use serde_json::Value;
use tokio::net::UdpSocket;
use tokio::time::{sleep, timeout};
use zkmbc_bundle::{Bundles, ProofSystem, ProverBundle};
use zkmbc_client::{Client, Library, Monitor, Options, Route, Trust, Upstream};
use zkmbc_lang::Document;
use zkmbc_middlebox::{Audit, Config, Middlebox};

use crate::resolver::{self, HOST};
use crate::server::{Server, website};

pub const POLICY: &str = include_str!("policy.zkmb");
pub const POLICY_ON_BITS: &str = include_str!("policy-on-bits.zkmb");
pub const LIST: &str = include_str!("blocked.txt");
pub const BLOCKED: &str = "www.blocked.example.";
pub const LOOPBACK: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
pub const TIMEOUT: Duration = Duration::from_secs(90);

/// With [`LIST`] as its `blocked.txt`.
pub fn compile(
    text: &str,
    backend: ProofSystem,
    report: impl Fn(&str, u64, u64) + Sync,
) -> miette::Result<Bundles> {
    let folder = tempfile::tempdir()
        .into_diagnostic()
        .wrap_err("cannot make a temporary directory")?;
    std::fs::write(folder.path().join("blocked.txt"), LIST).into_diagnostic()?;
    let document = Document::parse("demo.zkmb", text)?;
    let policy = document.policy(None)?;
    let sets = policy.load_sets(folder.path(), &Default::default())?;
    let bundles =
        zkmbc_driver::compile_for(policy, &sets, backend, None, &report).into_diagnostic()?;
    report("checking the keys", 0, 1);
    bundles.prover.prepare().into_diagnostic()?;
    Ok(bundles)
}

pub async fn middlebox(
    bundles: &Bundles,
    adjust: impl FnOnce(&mut Config),
) -> miette::Result<SocketAddr> {
    let mut config = Config::new(LOOPBACK, vec![LOOPBACK.ip().into()]);
    adjust(&mut config);
    let middlebox = Middlebox::with_bundles(config, vec![bundles.verifier.clone()])
        .await
        .into_diagnostic()?;
    let address = middlebox.address();
    tokio::spawn(middlebox.serve());
    Ok(address)
}

pub fn library(bundle: &ProverBundle) -> miette::Result<Library> {
    // This process compiled the bundle itself.
    let library = Library::new(Trust::default());
    tokio::task::block_in_place(|| library.dangerously_add_unchecked(bundle.clone()))
        .into_diagnostic()?;
    Ok(library)
}

/// A web server, its URL, and the way to it through a middlebox.
pub fn site(via: SocketAddr) -> miette::Result<(Server, String, Route)> {
    let server = Server::start(&LOOPBACK.ip().to_string(), website)
        .map_err(|it| miette!("cannot start the server: {it}"))?;
    let (url, route) = (
        format!("https://{}", server.address),
        Route::new(server.roots.clone()).via(via),
    );
    Ok((server, url, route))
}

pub struct Network {
    pub resolver: Server,
    pub upstream: Upstream,
    pub middlebox: SocketAddr,
    prover: ProverBundle,
}

impl Network {
    pub async fn start(bundles: &Bundles, audit: Option<Audit>) -> miette::Result<Self> {
        let resolver = Server::start(HOST, resolver::serve)
            .map_err(|it| miette!("cannot start the resolver: {it}"))?;
        let address = middlebox(bundles, |config| config.audit = audit).await?;
        Ok(Self {
            resolver,
            upstream: format!("tls://{HOST}").parse().into_diagnostic()?,
            middlebox: address,
            prover: bundles.prover.clone(),
        })
    }

    pub fn route(&self, via: Option<SocketAddr>) -> Route {
        let direct = Route::new(self.resolver.roots.clone()).connect_to(self.resolver.address);
        via.into_iter().fold(direct, Route::via)
    }

    pub async fn client(
        &self,
        via: Option<SocketAddr>,
        options: Options,
    ) -> miette::Result<(SocketAddr, Monitor)> {
        let library = library(&self.prover)?;
        let resolvers = vec![(self.upstream.clone(), self.route(via))];
        let client = Client::bind_dns(LOOPBACK, resolvers)
            .await
            .into_diagnostic()?;
        let handles = (client.address(), client.monitor());
        tokio::spawn(client.serve(library, options));
        Ok(handles)
    }
}

/// Waits until the client's connection is open, has so many pads, and owes no proof.
pub async fn pads_proved(monitor: &Monitor, pads: usize) -> miette::Result<()> {
    let waiting = async {
        loop {
            let status = serde_json::to_value(monitor.status()).into_diagnostic()?;
            let it = &status["upstreams"][0];
            if let Value::String(error) = &it["error"] {
                miette::bail!("{error}");
            }
            if it["state"] == "open" && it["pads_ready"] == pads && it["proofs_owed"] == 0 {
                return Ok(());
            }
            sleep(Duration::from_millis(5)).await;
        }
    };
    (timeout(TIMEOUT, waiting).await).map_err(|_| miette!("the client opened no connection"))?
}

/// Asks as any application would.
pub async fn exchange(client: SocketAddr, name: &str) -> miette::Result<Message> {
    let (socket, mut bytes) = (
        UdpSocket::bind(LOOPBACK).await.into_diagnostic()?,
        [0; 4096],
    );
    socket
        .send_to(&query(name)?, client)
        .await
        .into_diagnostic()?;
    let received = timeout(TIMEOUT, socket.recv(&mut bytes)).await;
    let length = received.map_err(|_| miette!("no answer for {name}"))?;
    Message::from_vec(&bytes[..length.into_diagnostic()?]).into_diagnostic()
}

pub fn query(name: &str) -> miette::Result<Vec<u8>> {
    let question = Query::query(Name::from_ascii(name).into_diagnostic()?, RecordType::A);
    let mut message = Message::new();
    message
        .set_recursion_desired(true)
        .add_query(question)
        .set_edns(Edns::new());
    message.to_vec().into_diagnostic()
}

/// A DNS message as it travels over TLS.
pub fn framed(message: &[u8]) -> Vec<u8> {
    [&(message.len() as u16).to_be_bytes(), message].concat()
}
