//! `zkmbc demo`: a resolver, a middlebox, an honest client and a cheating one, on loopback.

mod stories;

use std::fmt::Display;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use hickory_proto::op::ResponseCode;
use hickory_proto::rr::rdata::opt::{EdnsCode, EdnsOption};
use indicatif::HumanCount;
use miette::{IntoDiagnostic, ensure};
use zkmbc_bundle::{Bundles, ProofSystem};
use zkmbc_client::Options;
use zkmbc_loopback::network::{
    BLOCKED, LIST, Network, POLICY, POLICY_ON_BITS, compile, exchange, pads_proved,
};
use zkmbc_loopback::tap::Tap;
use zkmbc_loopback::{cheater, examples};

use super::compile::BackendArg;
use crate::output::{Outcome, Progress, print};

const ALLOWED: [&str; 2] = ["www.example.org.", "mail.example.org."];

#[derive(clap::Args)]
#[command(mut_arg("backend", |it| it.help("The proof system [default: quicksilver, or spartan for private]")))]
pub struct Args {
    /// What to show
    #[arg(value_enum, default_value = "blocklist")]
    story: Story,
    #[command(flatten)]
    backend: BackendArg,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Story {
    /// A DNS blocklist, with an honest client and a cheating one
    Blocklist,
    /// Card numbers and marked documents are kept from leaving
    Content,
    /// A blocklist that the client cannot read
    Private,
    /// A signed statement about a server's JSON answer
    Attest,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let backend = match (args.backend.backend, args.story) {
        (Some(backend), _) => backend,
        (None, Story::Blocklist | Story::Content | Story::Attest) => ProofSystem::QuickSilver,
        // Spartan has no setup to wait for.
        (None, Story::Private) => ProofSystem::named("spartan").into_diagnostic()?,
    };
    heading("1. An administrator writes a policy")?;
    let policy = match args.story {
        Story::Blocklist if matches!(backend, ProofSystem::QuickSilver) => {
            POLICY_ON_BITS.to_owned()
        }
        Story::Blocklist => POLICY.to_owned(),
        Story::Content => examples::anywhere(examples::CONTENT),
        Story::Private => examples::anywhere(examples::PRIVATE),
        Story::Attest if matches!(backend, ProofSystem::QuickSilver) => {
            examples::anywhere(examples::GRAPHQL).replace("bank.example", "127.0.0.1")
        }
        Story::Attest => examples::anywhere(examples::ATTEST),
    };
    policy.lines().try_for_each(line)?;
    if policy.contains("blocked.txt") {
        line("")?;
        line(format!(
            "blocked.txt: {}",
            LIST.lines().collect::<Vec<_>>().join(", ")
        ))?;
    }

    heading(format!(
        "2. zkmbc compiles it to circuits, for {}",
        backend.name()
    ))?;
    let start = Instant::now();
    let bundles = compile(&policy, backend, Progress::reporter())?;
    let compile_time = start.elapsed();
    let manifest = bundles.prover.manifest();
    for circuit in &manifest.circuits {
        let size = HumanCount(circuit.constraints as u64).to_string();
        line(format!("{:24}{size:>9} {}", circuit.id, manifest.unit()))?;
    }
    let runtime = super::service::runtime()?;
    let outcome = match args.story {
        Story::Blocklist => runtime.block_on(enforce(&bundles, compile_time)),
        Story::Content => runtime.block_on(stories::content(&bundles)),
        Story::Private => runtime.block_on(stories::private(&bundles)),
        Story::Attest => runtime.block_on(stories::attest(&bundles)),
    };
    runtime.shutdown_background();
    outcome
}

async fn enforce(bundles: &Bundles, compile_time: Duration) -> miette::Result<Outcome> {
    let network = Network::start(bundles, None).await?;
    let (resolver, middlebox_address) = (&network.resolver, network.middlebox);
    let tap = Tap::start(middlebox_address).await?;
    let mut options = Options::default();
    options.pads = usize::from(!bundles.prover.manifest().is_on_bits());
    let (client_address, monitor) = network.client(Some(tap.address), options).await?;

    heading("3. An honest client asks through the middlebox, over TLS 1.3")?;
    line(format!(
        "client {client_address} -> middlebox {middlebox_address} -> resolver {}",
        resolver.address
    ))?;
    line("")?;
    let start = Instant::now();
    pads_proved(&monitor, options.pads).await?;
    line(format!(
        "it opened a connection ahead of need, in {}",
        seconds(start.elapsed())
    ))?;
    let mut as_expected = true;
    for (name, expected, note) in [
        (ALLOWED[0], ResponseCode::NoError, "proved"),
        (BLOCKED, ResponseCode::Refused, "never sent"),
        (ALLOWED[1], ResponseCode::NoError, "proved"),
    ] {
        as_expected &= ask(client_address, name, note).await? == expected;
        pads_proved(&monitor, options.pads).await?;
    }

    heading("4. What the middlebox saw of that client")?;
    tap.describe()?.into_iter().try_for_each(line)?;

    heading("5. A cheating client proves an allowed name, and sends a blocked one")?;
    let attempt = cheater::attempt(bundles, &network).await?;
    line(
        attempt
            .refusal
            .as_ref()
            .map_or("NOT CUT OFF".into(), |refusal| {
                format!("cut off: {refusal}")
            }),
    )?;
    let asked: Vec<String> = resolver.asked.try_iter().collect();
    line(format!(
        "the resolver was asked only for: {}",
        asked.join(" ")
    ))?;

    heading("6. Times on this machine")?;
    line(format!(
        "{:30}{}",
        "compile, once for a policy",
        seconds(compile_time)
    ))?;
    for times in attempt.times {
        let verify = times
            .verify
            .map(|it| format!(", {} to verify", seconds(it)));
        let (what, prove) = (times.what, seconds(times.prove));
        line(format!(
            "{what:30}{prove} to prove{}",
            verify.unwrap_or_default()
        ))?;
    }
    print("\nNext: `zkmbc new --help` starts a policy of your own.")?;
    Ok(Outcome::success_if(
        as_expected && attempt.refusal.is_some() && asked == ALLOWED,
    ))
}

/// Asks as any application would, and prints the answer.
async fn ask(client: SocketAddr, name: &str, note: &str) -> miette::Result<ResponseCode> {
    let start = Instant::now();
    let answer = exchange(client, name).await?;
    let extended_error = answer
        .extensions()
        .as_ref()
        .and_then(|edns| edns.option(EdnsCode::Unknown(15)));
    let reason = match extended_error {
        Some(EdnsOption::Unknown(_, data)) => {
            String::from_utf8_lossy(data.get(2..).unwrap_or_default())
        }
        _ => "".into(),
    };
    let code = answer.response_code();
    ensure!(
        code != ResponseCode::ServFail,
        "the query for {name} failed: {reason}"
    );
    let result = match answer.answers().first() {
        Some(record) => record.data().to_string(),
        None if code == ResponseCode::Refused => "REFUSED".into(),
        None => code.to_string(),
    };
    line(format!(
        "{name:22}{result:11}{:>8}  {note}",
        seconds(start.elapsed())
    ))?;
    if !reason.is_empty() {
        line(format!("  {reason}"))?;
    }
    Ok(code)
}

fn seconds(time: Duration) -> String {
    match time.as_secs_f64() {
        long if long >= 1.0 => format!("{long:.1} s"),
        short => format!("{:.0} ms", short * 1000.0),
    }
}

fn heading(text: impl Display) -> miette::Result<()> {
    print(format!("\n{text}\n"))
}

fn line(text: impl Display) -> miette::Result<()> {
    print(format!("   {text}").trim_end())
}
