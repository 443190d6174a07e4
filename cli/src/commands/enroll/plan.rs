//! What enrolling does on one system, as data.

use std::fmt;
use std::net::SocketAddr;

use miette::bail;
use serde::{Deserialize, Serialize};

use super::machine::Machine;
use super::settings::Settings;

/// A client that is told to stop may send the proofs that it owes for 20 seconds.
pub const STOPPING_SECONDS: u32 = 25;
const LOG_LINES: usize = 10;

pub trait System {
    fn places(&self) -> Places;
    /// Changes nothing.
    fn plan(
        &self,
        machine: &dyn Machine,
        settings: &Settings,
        is_enrolled: bool,
    ) -> miette::Result<Plan>;
}

/// Only an administrator may be able to write either: the record holds commands.
pub struct Places {
    pub record: String,
    pub lock: String,
}

pub struct Plan {
    /// Ends the service, if it runs.
    pub stop: Vec<Step>,
    pub install: Vec<Step>,
    pub start: Vec<Step>,
    /// Makes the system ask the client.
    pub point: Vec<Step>,
    pub log: Log,
}

/// The parts of a [`Plan`], in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Stop,
    Install,
    Start,
    Point,
}

impl Plan {
    /// The ports are vacant before the service starts, so what then answers there is the client.
    pub fn steps(&self, settings: &Settings) -> Vec<(Stage, Step)> {
        let ports = [settings.listen].into_iter().chain(settings.admin);
        let stages = [
            (Stage::Stop, self.stop.clone()),
            (Stage::Stop, ports.map(Step::Vacant).collect()),
            (Stage::Install, self.install.clone()),
            (Stage::Start, self.start.clone()),
            (Stage::Start, vec![Step::Answer(settings.listen)]),
            (Stage::Point, self.point.clone()),
        ];
        let each = |(stage, steps): (_, Vec<_>)| steps.into_iter().map(move |it| (stage, it));
        stages.into_iter().flat_map(each).collect()
    }
}

#[derive(Clone)]
pub enum Step {
    /// Made if it is missing. Undoing removes it if it is empty.
    Folder(String),
    /// A place that the service will fill. If it is new, undoing removes it with all that it holds.
    Claim(String),
    Text {
        path: String,
        text: String,
    },
    Copy {
        from: String,
        to: String,
        mode: u32,
    },
    /// Of several enrolments' steps with one `subject`, the first one's `undo` is kept.
    Run {
        subject: String,
        calls: Vec<Call>,
        undo: Vec<Call>,
    },
    Vacant(SocketAddr),
    Answer(SocketAddr),
}

impl Step {
    pub fn folder(path: &str) -> Self {
        Self::Folder(path.to_owned())
    }

    pub fn text(path: &str, text: impl Into<String>) -> Self {
        let (path, text) = (path.to_owned(), text.into());
        Self::Text { path, text }
    }

    pub fn run(
        subject: &str,
        calls: impl IntoIterator<Item = Call>,
        undo: impl IntoIterator<Item = Call>,
    ) -> Self {
        Self::Run {
            subject: subject.to_owned(),
            calls: Vec::from_iter(calls),
            undo: Vec::from_iter(undo),
        }
    }

    /// A service must not run a file that a user can replace, so it gets a copy of this program.
    pub fn copy_of(program: String, to: &str) -> Option<Self> {
        (!program.eq_ignore_ascii_case(to)).then(|| Self::Copy {
            from: program,
            to: to.to_owned(),
            mode: 0o755,
        })
    }

    pub fn quoted_text(&self) -> String {
        let Self::Text { text, .. } = self else {
            return String::new();
        };
        (text.lines().map(|line| format!("\n    | {line}"))).collect()
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => write!(f, "make the folder {path}, if it is missing"),
            Self::Claim(path) => write!(f, "let the service keep its files in {path}"),
            Self::Text { path, .. } => write!(f, "write {path}"),
            Self::Copy { from, to, .. } => write!(f, "copy {from} to {to}"),
            Self::Run { subject, calls, .. } if calls.is_empty() => {
                write!(f, "note the state of {subject}")
            }
            Self::Run { calls, .. } => {
                f.write_str(&Vec::from_iter(calls.iter().map(Call::to_string)).join("\n"))
            }
            Self::Vacant(address) => write!(f, "check that no other program holds {address}"),
            Self::Answer(address) => write!(f, "wait until the client answers on {address}"),
        }
    }
}

/// A program to run, with no shell.
#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    words: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    condition: Option<Condition>,
}

/// A command that must succeed, or there is nothing to do.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Condition {
    OnlyIf(Vec<String>),
    /// The work is done only once this fails.
    While(Vec<String>),
}

impl Call {
    pub fn new(program: &str, arguments: &[&str]) -> Self {
        let words = [program].into_iter().chain(arguments.iter().copied());
        Self {
            words: words.map(str::to_owned).collect(),
            condition: None,
        }
    }

    pub fn only_if(self, test: &Self) -> Self {
        let condition = Some(Condition::OnlyIf(test.words.clone()));
        Self { condition, ..self }
    }

    pub fn ending(self, test: &Self) -> Self {
        let condition = Some(Condition::While(test.words.clone()));
        Self { condition, ..self }
    }

    pub fn succeeds(&self, machine: &dyn Machine) -> bool {
        machine.succeeds(&self.words)
    }

    pub fn output(&self, machine: &dyn Machine) -> miette::Result<String> {
        machine.output_of(&self.words)
    }

    pub fn make(&self, machine: &dyn Machine) -> miette::Result<()> {
        if let Some(Condition::OnlyIf(test) | Condition::While(test)) = &self.condition
            && !machine.succeeds(test)
        {
            return Ok(());
        }
        self.output(machine)?;
        let Some(Condition::While(test)) = &self.condition else {
            return Ok(());
        };
        for _ in 0..STOPPING_SECONDS {
            if !machine.succeeds(test) {
                return Ok(());
            }
            machine.pause();
        }
        bail!("`{}` has had no effect", typed(&self.words))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "run {}", typed(&self.words))?;
        match &self.condition {
            Some(Condition::OnlyIf(test) | Condition::While(test)) => {
                write!(f, ", if `{}` succeeds", typed(test))
            }
            None => Ok(()),
        }
    }
}

/// For people to read.
pub fn typed(words: &[String]) -> String {
    let quoted = words.iter().map(|word| match word.contains(' ') {
        true => format!("\"{word}\""),
        false => word.clone(),
    });
    Vec::from_iter(quoted).join(" ")
}

/// Where the service's messages are.
pub enum Log {
    File(String),
    Output(Call),
}

impl Log {
    pub fn last_lines(&self, machine: &dyn Machine) -> Option<String> {
        let text = match self {
            Self::File(path) => std::fs::read_to_string(machine.locate(path)).ok()?,
            Self::Output(call) => call.output(machine).ok()?,
        };
        let lines = Vec::from_iter(text.lines());
        let last = lines[lines.len().saturating_sub(LOG_LINES)..].join("\n");
        (!last.is_empty()).then_some(last)
    }
}
