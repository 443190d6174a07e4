//! The whole `zkmbc attest` command, against an attestor in a process of its own.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use miette::{IntoDiagnostic, miette};
use serde::Serialize;
use zkmbc_loopback::server::{Server, Stream};

use crate::browsing::programs::{Daemon, command, timed};
use crate::report::peak_bytes_of;

const REQUEST: usize = 1000;
const RESPONSE: usize = 2000;
/// What a client adds to the request's padding on QuickSilver, and more than it does on Spartan.
const REQUEST_LINES: usize = 140;
const RULES: &str = r#"extract owner = response.json("data.account.owner")
check response.status == 200
reveal owner"#;
const ITEM: &str = r#"{"id": 20411, "memo": "Rent for March", "amount": -812.5}, "#;

/// How long the longer response is.
#[derive(Clone, Copy)]
pub struct Attestations {
    pub response_bytes: usize,
}

#[derive(Serialize)]
pub struct AttestationReport {
    pub backend: &'static str,
    pub response_bytes: usize,
    /// From the command's start to its end.
    pub seconds: f64,
    pub client_peak_bytes: Option<u64>,
    /// Over this response and the shorter ones.
    pub attestor_peak_bytes: Option<u64>,
}

impl Attestations {
    pub(crate) fn measure(
        self,
        with_spartan: bool,
        runs: usize,
        scratch: &Path,
        announce: &dyn Fn(&str),
    ) -> miette::Result<Vec<AttestationReport>> {
        let server = Server::start("127.0.0.1", bank)
            .map_err(|it| miette!("cannot start the server: {it}"))?;
        let on_r1cs = format!(
            "channel {{ cipher chacha20 max_record {REQUEST} max_response {RESPONSE} }}\n\
             check response.hundredths(\"data.account.balance\") > 100_050"
        );
        let on_bits = "check response.decimal(\"data.account.balance\") > 1000.50";
        let cases = [
            ("quicksilver", on_bits, &[RESPONSE, self.response_bytes][..]),
            ("spartan", &on_r1cs, &[RESPONSE]),
        ];
        let mut reports = Vec::new();
        for (backend, own, sizes) in cases.into_iter().take(1 + usize::from(with_spartan)) {
            announce(&format!("{backend}: attestations"));
            let folder = tempfile::tempdir_in(scratch).into_diagnostic()?;
            let (folder, policy) = (
                folder.path(),
                format!("policy p {{\nscope any\n{own}\n{RULES}\n}}\n"),
            );
            for (name, text) in [("p.zkmb", &policy), ("ca.pem", &server.certificate_pem)] {
                std::fs::write(folder.join(name), text).into_diagnostic()?;
            }
            timed(folder, &format!("compile p.zkmb --backend {backend} -o ."))?;
            timed(folder, "keygen attestor.key")?;
            let attestor = Daemon::start(
                folder,
                "middlebox p.verifier --listen 127.0.0.1:0 --allow 127.0.0.1/32 --attestor-key attestor.key --attestor-ca ca.pem",
            )?;
            let attest = |size| {
                let (cookie, via) = ("c".repeat(REQUEST - REQUEST_LINES), attestor.address);
                format!(
                    "attest p.prover https://{}/{size} --via {via} --ca ca.pem --state state -H Cookie:{cookie}",
                    server.address
                )
            };
            // The first command with a bundle compiles its policy again.
            timed(folder, &attest(RESPONSE))?;
            for &size in sizes {
                let client_peak_bytes = peak_of(folder, &attest(size))?;
                let times = (0..runs).map(|_| timed(folder, &attest(size)));
                let mut times = miette::Result::<Vec<_>>::from_iter(times)?;
                times.sort_by(f64::total_cmp);
                reports.push(AttestationReport {
                    backend,
                    response_bytes: size,
                    seconds: times[runs / 2],
                    client_peak_bytes,
                    attestor_peak_bytes: attestor.peak_bytes(),
                });
            }
        }
        Ok(reports)
    }
}

/// The last that is seen of a command's peak memory before it ends.
fn peak_of(folder: &Path, arguments: &str) -> miette::Result<Option<u64>> {
    let mut command = command(folder, arguments)?;
    let mut child =
        (command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()).into_diagnostic()?;
    let mut peak = None;
    while child.try_wait().into_diagnostic()?.is_none() {
        peak = peak_bytes_of(child.id()).or(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(peak)
}

/// Answers `/N` with N bytes, head included, of which the account comes last.
fn bank(tls: &mut Stream, _: &mpsc::Sender<String>) -> io::Result<()> {
    let lines = BufReader::new(&mut *tls).lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|it| !it.is_empty()));
    let size = head
        .first()
        .and_then(|it| it.split([' ', '/']).nth(2)?.parse::<usize>().ok());
    let head = |length| {
        format!(
            "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
        )
    };
    let size = size.ok_or(io::ErrorKind::InvalidData)?;
    let length = size.saturating_sub(head(size).len());
    let [start, end] = [
        r#"{"data": {"items": ["#,
        r#"0], "account": {"owner": "a-17", "balance": 1234.5}}}"#,
    ];
    let room = length.saturating_sub(start.len() + end.len());
    let body = [
        start,
        &ITEM.repeat(room / ITEM.len()),
        &" ".repeat(room % ITEM.len()),
        end,
    ]
    .concat();
    tls.write_all((head(body.len()) + &body).as_bytes())?;
    tls.flush()
}
