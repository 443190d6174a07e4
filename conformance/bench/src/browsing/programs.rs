//! This program again, as a command, a client or a middlebox.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use miette::{IntoDiagnostic, ensure, miette};

use crate::report::{memory_of, peak_bytes_of};

/// Linux counts processor time in hundredths of a second.
const TICK: Duration = Duration::from_millis(10);

/// `arguments` are split at spaces. It keeps all that it stores in `folder`.
pub fn command(folder: &Path, arguments: &str) -> miette::Result<Command> {
    let mut command = Command::new(std::env::current_exe().into_diagnostic()?);
    command.args(arguments.split(' ')).current_dir(folder);
    command.env("ZKMBC_CACHE", folder.join("cache"));
    Ok(command)
}

/// The seconds that a command takes.
pub fn timed(folder: &Path, arguments: &str) -> miette::Result<f64> {
    let start = Instant::now();
    let output = command(folder, arguments)?.output().into_diagnostic()?;
    let cause = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "`zkmbc {arguments}` failed: {cause}"
    );
    Ok(start.elapsed().as_secs_f64())
}

/// It is killed when this is dropped.
pub struct Daemon {
    child: Child,
    pub address: SocketAddr,
}

impl Daemon {
    /// Waits until it listens.
    pub fn start(folder: &Path, arguments: &str) -> miette::Result<Self> {
        let mut command = command(folder, arguments)?;
        let mut child =
            (command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()).into_diagnostic()?;
        let lines = child.stdout.as_mut().map(|it| BufReader::new(it).lines());
        let mut lines = lines.into_iter().flatten().map_while(Result::ok);
        match lines.find_map(|it| it.strip_prefix("listening on ")?.parse().ok()) {
            Some(address) => Ok(Self { child, address }),
            None => Err(miette!(
                "`zkmbc {arguments}` ended with {}",
                child.wait().into_diagnostic()?
            )),
        }
    }

    pub fn peak_bytes(&self) -> Option<u64> {
        peak_bytes_of(self.child.id())
    }

    pub fn resident_bytes(&self) -> Option<u64> {
        memory_of(self.child.id(), "VmRSS")
    }

    /// Sends it SIGHUP, and waits until it is at rest.
    pub async fn reload(&self) -> miette::Result<()> {
        let sent = Command::new("sh")
            .args(["-c", &format!("kill -HUP {}", self.child.id())])
            .status();
        ensure!(
            sent.into_diagnostic()?.success(),
            "cannot signal the middlebox"
        );
        settle([self; 2]).await;
        Ok(())
    }

    /// In user and system mode, on all threads.
    pub fn processor_time(&self) -> Option<Duration> {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.child.id())).ok()?;
        let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
        Some(
            TICK * times
                .map(|it| it.parse::<u32>().ok())
                .sum::<Option<u32>>()?,
        )
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Waits until they have done what they do ahead of need.
pub async fn settle(daemons: [&Daemon; 2]) {
    loop {
        let before = daemons.map(Daemon::processor_time);
        tokio::time::sleep(8 * TICK).await;
        if daemons.map(Daemon::processor_time) == before {
            return;
        }
    }
}
