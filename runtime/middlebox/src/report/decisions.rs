//! The decision log: one JSON object a line, written by a thread of its own.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::SystemTime;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use tokio::sync::oneshot;
use zkmbc_wire::{Finding, Refusal, Tracker, Verdict};

use super::Metrics;
use crate::{Decisions, Error, Log};

const FORMAT_VERSION: u32 = 1;
/// Beyond these, lines are dropped and counted: a stuck disk must not stop the network.
const MAX_WAITING: usize = 8192;
/// Higher, so that a flood cannot crowd out the record of an audit.
const MAX_WAITING_FOR_AUDITS: usize = 2 * MAX_WAITING;
/// Likewise, so that lines which cost a client no proof cannot crowd out a revealed value.
const MAX_WAITING_FOR_VALUES: usize = MAX_WAITING + MAX_WAITING / 2;

/// The connection that a line is about.
#[derive(Serialize)]
pub struct Subject {
    connection: u64,
    pub client: SocketAddr,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<SocketAddr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    policies: Vec<String>,
}

impl Subject {
    pub fn new(connection: u64, client: SocketAddr) -> Self {
        Self {
            connection,
            client,
            server: None,
            host: None,
            policies: Vec::new(),
        }
    }

    pub fn learn_from(&mut self, tracker: &Tracker) {
        if self.host.is_none() {
            self.host = tracker.server_name().map(str::to_owned);
        }
        if self.policies.is_empty() {
            self.policies = tracker.policies().map(str::to_owned).collect();
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event<'a> {
    Opened,
    Relayed,
    Fetching,
    Attested,
    Proved {
        policy: &'a str,
        role: &'static str,
    },
    #[serde(serialize_with = "judged")]
    Judged(&'a Finding),
    Closed {
        records: u64,
        seconds: f64,
        #[serde(skip_serializing_if = "Option::is_none")]
        detail: Option<String>,
    },
    Refused {
        reason: &'static str,
        #[serde(serialize_with = "text")]
        detail: &'a Refusal,
    },
    Unproved {
        records: usize,
    },
    Banned {
        records: usize,
        seconds: u32,
    },
}

fn text<S: Serializer>(refusal: &Refusal, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(refusal)
}

fn judged<S: Serializer>(finding: &Finding, to: S) -> Result<S::Ok, S::Error> {
    let mut fields = to.serialize_map(None)?;
    fields.serialize_entry("policy", &finding.policy)?;
    fields.serialize_entry("verdict", finding.verdict.name())?;
    if !finding.revealed.is_empty() {
        fields.serialize_entry(
            "revealed",
            &BTreeMap::from_iter(finding.revealed.iter().cloned()),
        )?;
    }
    fields.end()
}

impl Event<'_> {
    pub(super) fn level(&self) -> Decisions {
        match self {
            Self::Refused { .. } | Self::Unproved { .. } | Self::Banned { .. } => {
                Decisions::Refusals
            }
            Self::Judged(it) if it.verdict == Verdict::Denied || !it.revealed.is_empty() => {
                Decisions::Refusals
            }
            Self::Judged(it) if matches!(it.verdict, Verdict::NoClient | Verdict::LeftOut) => {
                Decisions::Connections
            }
            Self::Proved { .. } | Self::Judged(_) => Decisions::Proofs,
            Self::Opened
            | Self::Relayed
            | Self::Fetching
            | Self::Attested
            | Self::Closed { .. } => Decisions::Connections,
        }
    }
}

#[derive(Serialize)]
struct Line<'a> {
    version: u32,
    time: String,
    #[serde(flatten)]
    event: &'a Event<'a>,
    #[serde(flatten)]
    subject: &'a Subject,
}

type Sink = Box<dyn Write + Send>;

/// A file that ends with a whole line, even when its disk fills up.
struct LogFile(File);

impl LogFile {
    /// A crash may have left half a line, which must not spoil the next one.
    fn continuing(mut file: File, path: &Path) -> Self {
        let mut last = [b'\n'];
        if file.metadata().is_ok_and(|it| it.is_file())
            && let Ok(mut reader) = File::open(path)
        {
            let _ = (reader.seek(SeekFrom::End(-1))).and_then(|_| reader.read_exact(&mut last));
        }
        if last != [b'\n'] {
            let _ = file.write_all(b"\n");
        }
        Self(file)
    }
}

impl Write for LogFile {
    /// Writes all of `line`, or takes back what it wrote.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let written = self.0.write(line)?;
        if written < line.len() && self.0.metadata()?.is_file() {
            let end = self.0.stream_position()?;
            self.0.set_len(end.saturating_sub(written as u64))?;
            return Err(io::ErrorKind::StorageFull.into());
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

enum Command {
    Write(Vec<u8>),
    Switch(Sink),
    Confirm(oneshot::Sender<()>),
}

pub struct DecisionLog {
    commands: mpsc::Sender<Command>,
    waiting: Arc<AtomicUsize>,
    metrics: Arc<Metrics>,
}

impl DecisionLog {
    pub fn open(log: &Log) -> Result<Sink, Error> {
        let Some(path) = &log.file else {
            return Ok(Box::new(std::io::stderr()));
        };
        let mut options = File::options();
        // It tells who spoke to which server.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o640);
        match options.create(true).append(true).open(path) {
            Ok(file) => Ok(Box::new(LogFile::continuing(file, path))),
            Err(cause) => Err(Error::Log(path.clone(), cause)),
        }
    }

    pub fn start(mut sink: Sink, metrics: &Arc<Metrics>) -> Result<Self, Error> {
        let (commands, received) = mpsc::channel();
        let log = Self {
            commands,
            waiting: Arc::default(),
            metrics: metrics.clone(),
        };
        let (waiting, metrics) = (log.waiting.clone(), metrics.clone());
        let execute = move |command| match command {
            Command::Write(line) => {
                if sink.write_all(&line).is_err() {
                    metrics.count_lost_line();
                }
                waiting.fetch_sub(1, Ordering::Relaxed);
            }
            Command::Switch(new) => sink = new,
            Command::Confirm(done) => drop(done),
        };
        let thread = std::thread::Builder::new().name("decisions".to_owned());
        (thread.spawn(move || received.into_iter().for_each(execute))).map_err(Error::Thread)?;
        Ok(log)
    }

    pub(super) fn write(&self, subject: &Subject, event: &Event) {
        let room = match event {
            Event::Banned { .. } | Event::Unproved { .. } => MAX_WAITING_FOR_AUDITS,
            Event::Judged(it) if !it.revealed.is_empty() => MAX_WAITING_FOR_VALUES,
            _ => MAX_WAITING,
        };
        if self.waiting.load(Ordering::Relaxed) >= room {
            return self.metrics.count_lost_line();
        }
        let line = Line {
            version: FORMAT_VERSION,
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            event,
            subject,
        };
        if let Ok(mut line) = serde_json::to_vec(&line) {
            line.push(b'\n');
            self.waiting.fetch_add(1, Ordering::Relaxed);
            let _ = self.commands.send(Command::Write(line));
        }
    }

    pub fn switch_to(&self, sink: Sink) {
        let _ = self.commands.send(Command::Switch(sink));
    }

    /// Waits until the lines so far are written.
    pub async fn flush(&self) {
        let (done, confirmed) = oneshot::channel();
        let _ = self.commands.send(Command::Confirm(done));
        let _ = confirmed.await;
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};

    use super::*;

    #[test]
    fn a_stuck_log_drops_lines_but_keeps_a_ban() {
        let (reader, writer) = std::io::pipe().unwrap();
        let log = DecisionLog::start(Box::new(writer), &Arc::default()).unwrap();
        let subject = Subject::new(1, ([192, 0, 2, 1], 1).into());
        (0..4 * MAX_WAITING).for_each(|_| log.write(&subject, &Event::Opened));
        let (records, seconds) = (1, 1);
        log.write(&subject, &Event::Banned { records, seconds });
        drop(log);
        let lines: Vec<_> = BufReader::new(reader).lines().map(Result::unwrap).collect();
        assert!(lines.len() < 3 * MAX_WAITING);
        assert!(lines.last().unwrap().contains(r#""event":"banned""#));
    }
}
