//! What a browser's DNS costs on each backend, between the real client and the real middlebox.

mod overload;
pub(crate) mod programs;
pub(crate) mod relay;

use std::net::SocketAddr;
use std::path::Path;
use std::time::{Duration, Instant};

use miette::{IntoDiagnostic, ensure, miette};
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use zkmbc_bundle::{ProofSystem, ProverBundle};
use zkmbc_client::{Client, Options, Route};
use zkmbc_loopback::network::{LIST, LOOPBACK, exchange, library};
use zkmbc_loopback::resolver::{self, HOST};
use zkmbc_loopback::server::Server;

use self::programs::{Daemon, settle, timed};
use self::relay::Relay;
use crate::delay::percentile;
use crate::report::BrowsingReport;

const PAGE: usize = 120;
/// For each run.
const SINGLE_QUERIES: usize = 10;
const LOAD_TIME: Duration = Duration::from_secs(1);
/// Queries in flight under load.
const LOAD: usize = 16;
/// A slow backend loses queries of a page to the client's shedding, and they are asked again.
const TRIES: usize = 64;
/// For each run. Three runs outlast what the client takes for a burst.
const OVERLOAD_TIME: Duration = Duration::from_secs(4);
const LIST_UPDATES: usize = 50;

const POLICY: &str = r#"policy dns {
    scope any
    channel { cipher aes128 max_record 255 }
    check dot.qname not in domains("blocked.txt")
}"#;
/// Every device has the same address here, so the limits on one client are lifted.
const CONFIG: &str = r#"bundles = ["dns.verifier"]
listen = ["127.0.0.1:0"]
admin = "off"
allow = ["127.0.0.1"]
[limits]
proofs_per_minute = 10000000
connections_per_client = 10000
association_megabytes = 32000
[log]
decisions = "none"
"#;

#[derive(Clone, Copy)]
pub struct Browsing {
    /// On the blocklist.
    pub names: usize,
    /// Connected at once, for the middlebox's memory.
    pub devices: usize,
}

struct Site<'a> {
    folder: &'a Path,
    resolver: Server,
    middlebox: Daemon,
    runs: usize,
}

impl Browsing {
    pub(crate) fn measure(
        self,
        backends: &[ProofSystem],
        runs: usize,
        scratch: &Path,
        announce: &dyn Fn(&str),
    ) -> miette::Result<Vec<BrowsingReport>> {
        let lists = [LIST.to_owned(), zkmbc_lists::synthetic_list(self.names)];
        let measure = |system: &ProofSystem| {
            let announce = |step: &str| announce(&format!("{}: {step}", system.name()));
            let mut report = BrowsingReport {
                backend: system.name(),
                names: self.names,
                devices: if system.r1cs().is_ok() {
                    0
                } else {
                    self.devices
                },
                ..BrowsingReport::default()
            };
            announce("compiling a short list and a long one");
            let folder = || tempfile::tempdir_in(scratch).into_diagnostic();
            let folders = [folder()?, folder()?];
            for (index, folder) in folders.iter().map(|it| it.path()).enumerate() {
                for (file, text) in [
                    ("dns.zkmb", POLICY),
                    ("blocked.txt", &lists[index]),
                    ("middlebox.toml", CONFIG),
                ] {
                    std::fs::write(folder.join(file), text).into_diagnostic()?;
                }
                report.check_seconds[index] = timed(folder, "check dns.zkmb")?;
                report.compile_seconds[index] = timed(
                    folder,
                    &format!("compile dns.zkmb --backend {}", system.name()),
                )?;
            }
            report.prover_bundle_bytes = (folders[0].path().join("dns.prover").metadata())
                .into_diagnostic()?
                .len();
            let runtime = Runtime::new().into_diagnostic()?;
            let outcome = runtime.block_on(async {
                announce("list updates");
                Site::start(folders[0].path(), runs)?
                    .update_lists(&mut report)
                    .await?;
                Site::start(folders[1].path(), runs)?
                    .measure(&mut report, &announce)
                    .await
            });
            runtime.shutdown_background();
            outcome.map(|()| report)
        };
        backends.iter().map(measure).collect()
    }
}

impl<'a> Site<'a> {
    fn start(folder: &'a Path, runs: usize) -> miette::Result<Self> {
        let resolver = Server::start(HOST, resolver::serve)
            .map_err(|it| miette!("cannot start the resolver: {it}"))?;
        std::fs::write(folder.join("ca.pem"), &resolver.certificate_pem).into_diagnostic()?;
        Ok(Self {
            middlebox: Daemon::start(folder, "middlebox --config middlebox.toml")?,
            folder,
            resolver,
            runs,
        })
    }

    fn client(&self, via: Option<SocketAddr>) -> miette::Result<Daemon> {
        let way = via.map_or(String::new(), |it| format!(" dns.prover --via {it}"));
        let arguments = format!(
            "client{way} --listen 127.0.0.1:0 --upstream tls://{HOST} --connect-to {} --ca ca.pem --state state --cache-size 0",
            self.resolver.address
        );
        Daemon::start(self.folder, &arguments)
    }

    /// The median time of so many queries at once, each time from rest.
    async fn median(&self, client: &Daemon, queries: usize, runs: usize) -> miette::Result<f64> {
        let mut times = Vec::new();
        for _ in 0..runs {
            settle([client, &self.middlebox]).await;
            times.push(ask_at_once(client.address, queries).await?);
        }
        Ok(percentile(&times, 50))
    }

    async fn measure(
        &self,
        report: &mut BrowsingReport,
        announce: &dyn Fn(&str),
    ) -> miette::Result<()> {
        announce("single queries, and pages");
        let (plain, client) = (
            self.client(None)?,
            self.client(Some(self.middlebox.address))?,
        );
        let singles = SINGLE_QUERIES * self.runs;
        report.query_seconds = self.median(&client, 1, singles).await?;
        report.added_delay_seconds = report.query_seconds - self.median(&plain, 1, singles).await?;
        report.page_seconds = self.median(&client, PAGE, self.runs).await?;
        report.first_client_peak_bytes = client.peak_bytes();
        announce("overload");
        settle([&client, &self.middlebox]).await;
        let (time, start) = (OVERLOAD_TIME * self.runs as u32, Instant::now());
        let capacity =
            keep_asking(client.address, time / 2).await? as f64 / start.elapsed().as_secs_f64();
        settle([&client, &self.middlebox]).await;
        report.overload = overload::measure(client.address, capacity, time).await?;
        drop((plain, client));

        announce("a new device, new connections, load, and a slow link");
        let relay = Relay::start(self.middlebox.address).await?;
        let client = self.client(Some(relay.address))?;
        report.first_answer_seconds = ask_at_once(client.address, 1).await?;
        report.first_answer_bytes = relay.take_bytes();
        let mut times = Vec::new();
        for _ in 0..self.runs {
            settle([&client, &self.middlebox]).await;
            relay.cut().await;
            times.push(ask_at_once(client.address, 1).await?);
        }
        report.reconnection_seconds = percentile(&times, 50);
        self.load(&client, &relay, report).await?;
        relay.slow_down();
        report.slow_link_page_seconds = self.median(&client, PAGE, self.runs).await?;
        report.client_peak_bytes = client.peak_bytes();
        drop(client);

        if report.devices > 0 {
            announce(&format!("{} devices", report.devices));
            self.connect_devices(report.devices).await?;
        }
        report.middlebox_peak_bytes = self.middlebox.peak_bytes();
        Ok(())
    }

    async fn update_lists(&self, report: &mut BrowsingReport) -> miette::Result<()> {
        let mut resident = vec![self.middlebox.resident_bytes()];
        for number in 1..=LIST_UPDATES {
            std::fs::write(
                self.folder.join("blocked.txt"),
                format!("{LIST}\n{number}.example"),
            )
            .into_diagnostic()?;
            timed(self.folder, "update dns.zkmb")?;
            self.middlebox.reload().await?;
            resident.push(self.middlebox.resident_bytes());
        }
        report.list_updates = LIST_UPDATES;
        report.middlebox_resident_bytes =
            [0, LIST_UPDATES / 2, LIST_UPDATES].map(|it| resident[it]);
        // A client with the last list is served only if the middlebox has taken it.
        let client = self.client(Some(self.middlebox.address))?;
        ask(client.address, 0).await
    }

    async fn load(
        &self,
        client: &Daemon,
        relay: &Relay,
        report: &mut BrowsingReport,
    ) -> miette::Result<()> {
        settle([client, &self.middlebox]).await;
        let before = self.middlebox.processor_time();
        relay.take_bytes();
        let answers = keep_asking(client.address, LOAD_TIME * self.runs as u32).await?;
        report.bytes_per_query = relay.take_bytes() / answers as u64;
        let spent =
            (self.middlebox.processor_time().zip(before)).map(|(after, before)| after - before);
        report.queries_per_core_second = spent.map(|it| answers as f64 / it.as_secs_f64());
        Ok(())
    }

    /// They live in this process. They ask different numbers of queries, so that they stand at
    /// every point of a round of correlations.
    async fn connect_devices(&self, devices: usize) -> miette::Result<()> {
        let library =
            library(&ProverBundle::open(self.folder.join("dns.prover")).into_diagnostic()?)?;
        let route = Route::new(self.resolver.roots.clone()).connect_to(self.resolver.address);
        let resolver = (
            format!("tls://{HOST}").parse().into_diagnostic()?,
            route.via(self.middlebox.address),
        );
        for device in 0..devices {
            let client = Client::bind_dns(LOOPBACK, vec![Clone::clone(&resolver)])
                .await
                .into_diagnostic()?;
            let address = client.address();
            tokio::spawn(client.serve(library.clone(), Options::default()));
            for number in 0..=device % 10 {
                ask(address, number).await?;
            }
        }
        Ok(())
    }
}

pub(crate) async fn ask(client: SocketAddr, number: usize) -> miette::Result<()> {
    let mut tries = 0;
    while exchange(client, &format!("www{number}.example.org."))
        .await?
        .answer_count()
        != 1
    {
        tries += 1;
        ensure!(tries < TRIES, "an allowed query was not answered");
    }
    Ok(())
}

/// How many answers come, with [`LOAD`] queries in flight for so long.
async fn keep_asking(client: SocketAddr, time: Duration) -> miette::Result<usize> {
    let end = Instant::now() + time;
    let asker = |asker| async move {
        let mut answers = 0;
        while Instant::now() < end {
            ask(client, answers * LOAD + asker).await?;
            answers += 1;
        }
        Ok(answers)
    };
    JoinSet::from_iter((0..LOAD).map(asker))
        .join_all()
        .await
        .into_iter()
        .sum()
}

/// The seconds until the last answer.
async fn ask_at_once(client: SocketAddr, queries: usize) -> miette::Result<f64> {
    let start = Instant::now();
    let answers = JoinSet::from_iter((0..queries).map(|it| ask(client, it)))
        .join_all()
        .await;
    answers.into_iter().collect::<miette::Result<()>>()?;
    Ok(start.elapsed().as_secs_f64())
}
