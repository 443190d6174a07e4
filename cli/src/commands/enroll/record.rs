//! The record of what enrolling has changed. A change is in the file before it is made.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};

use miette::{IntoDiagnostic, WrapErr, ensure, miette};
use serde::{Deserialize, Serialize};

use super::machine::Machine;
use super::plan::{STOPPING_SECONDS, Stage, Step};
use super::undo::Undo;
use crate::output::note;

const VERSION: u64 = 1;
const MAX_FILE: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u64,
    /// Whether the record's own folder was made for it.
    made_folder: bool,
    changes: Vec<Change>,
}

#[derive(Serialize, Deserialize)]
struct Change {
    stage: Stage,
    /// A path, or the subject of a command.
    subject: String,
    undo: Vec<Undo>,
}

#[derive(Clone, Copy)]
pub enum OnFailure {
    /// So that the service stays for as long as the system may still be asking it.
    Stop,
    GoOn,
}

pub struct Record<'a> {
    machine: &'a dyn Machine,
    path: String,
    contents: Contents,
}

impl<'a> Record<'a> {
    pub fn open(machine: &'a dyn Machine, path: String) -> miette::Result<Self> {
        let contents = match File::open(machine.locate(&path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Contents {
                version: VERSION,
                made_folder: !machine.has(folder_of(&path)),
                changes: Vec::new(),
            },
            file => (file.into_diagnostic().and_then(read))
                .wrap_err_with(|| format!("cannot read {path}, the record of an enrolment"))?,
        };
        Ok(Self {
            machine,
            path,
            contents,
        })
    }

    pub fn len(&self) -> usize {
        self.contents.changes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn has_started_the_service_since(&self, length: usize) -> bool {
        (self.contents.changes[length..].iter()).any(|it| it.stage == Stage::Start)
    }

    /// What undoing would do, in order.
    pub fn undoing(&self) -> impl Iterator<Item = &Undo> {
        self.contents.changes.iter().rev().flat_map(|it| &it.undo)
    }

    pub fn take(&mut self, stage: Stage, step: &Step) -> miette::Result<()> {
        let machine = self.machine;
        let mut replace = |path: &str, content: &mut dyn Read, mode| {
            let undo = Undo::of_file(machine, path);
            self.note(stage, path, vec![undo.clone()])?;
            (undo.save(machine))
                .and_then(|()| machine.replace(path, content, mode))
                .map_err(|cause| miette!("cannot write {path}: {cause}"))
        };
        machine.say(&step.to_string());
        match step {
            Step::Text { path, text } => replace(path, &mut text.as_bytes(), 0o644),
            Step::Copy { from, to, mode } => {
                let file = File::open(machine.locate(from));
                let mut file = file.map_err(|cause| miette!("cannot read {from}: {cause}"))?;
                replace(to, &mut file, *mode)
            }
            Step::Folder(path) | Step::Claim(path) if machine.has(path) => Ok(()),
            Step::Folder(path) => {
                self.note(stage, path, vec![Undo::RemoveIfEmpty(path.clone())])?;
                (machine.make_folder(path)).map_err(|cause| miette!("cannot make {path}: {cause}"))
            }
            Step::Claim(path) => {
                let subject = format!("all in {path}");
                self.note(stage, &subject, vec![Undo::RemoveTree(path.clone())])
            }
            Step::Run {
                subject,
                calls,
                undo,
            } => {
                let undo = undo.iter().cloned().map(Undo::Run).collect();
                self.note(stage, subject, undo)?;
                calls.iter().try_for_each(|it| it.make(machine))
            }
            Step::Vacant(address) => {
                let is_busy = |it: io::Error| it.kind() == ErrorKind::AddrInUse;
                // A service can count as stopped a moment before its process has ended.
                for _ in 0..STOPPING_SECONDS / 10 {
                    if machine.try_to_listen(*address).is_err_and(is_busy) {
                        machine.pause();
                    }
                }
                machine.try_to_listen(*address).map_err(|cause| {
                    miette!(
                        help = "end the program that holds it, or give another address, as with --listen 127.0.0.2:53 or --admin off",
                        "cannot listen on {address}: {cause}"
                    )
                })
            }
            Step::Answer(address) => machine.await_answer(*address),
        }
    }

    fn note(&mut self, stage: Stage, subject: &str, undo: Vec<Undo>) -> miette::Result<()> {
        self.contents.changes.push(Change {
            stage,
            subject: subject.to_owned(),
            undo,
        });
        self.store()
            .inspect_err(|_| drop(self.contents.changes.pop()))
    }

    /// Takes back the latest changes until `length` are left, and tells whether all went well.
    pub fn unwind(&mut self, length: usize, on_failure: OnFailure) -> miette::Result<bool> {
        let mut is_complete = true;
        while let Some(change) = self.contents.changes[length..].last() {
            for undo in &change.undo {
                self.machine.say(&undo.to_string());
                match (undo.carry_out(self.machine), on_failure) {
                    (Ok(()), _) => {}
                    (Err(error), OnFailure::Stop) => return Err(error),
                    (Err(error), OnFailure::GoOn) => {
                        note!("warning: {error:#}");
                        is_complete = false;
                    }
                }
            }
            self.contents.changes.pop();
            self.store()?;
        }
        Ok(is_complete)
    }

    /// Once an enrolment has succeeded, nothing leads back to an earlier one. What is kept of each
    /// subject is its state before the first.
    pub fn keep_only_the_originals(&mut self) -> miette::Result<()> {
        let (mut kept, mut dropped) = (Vec::<Change>::new(), Vec::new());
        for change in self.contents.changes.drain(..) {
            let is_same = |it: &Change| (it.stage, &it.subject) == (change.stage, &change.subject);
            match kept.iter().any(is_same) {
                true => dropped.extend(change.undo),
                false => kept.push(change),
            }
        }
        kept.sort_by_key(|it| it.stage);
        self.contents.changes = kept;
        self.store()?;
        for undo in dropped {
            if let Err(cause) = undo.discard(self.machine) {
                note!("warning: a copy is left that was kept to {undo}: {cause}");
            }
        }
        Ok(())
    }

    fn store(&self) -> miette::Result<()> {
        let (machine, folder) = (self.machine, folder_of(&self.path));
        if self.is_empty() {
            Undo::Remove(self.path.clone()).carry_out(machine)?;
            let made = (self.contents.made_folder).then(|| Undo::RemoveIfEmpty(folder.to_owned()));
            return made.map_or(Ok(()), |it| it.carry_out(machine));
        }
        let text = serde_json::to_string_pretty(&self.contents).into_diagnostic()? + "\n";
        let write = || {
            if fs::metadata(machine.locate(folder)).is_err() {
                machine.make_folder(folder)?;
            }
            machine.replace(&self.path, text.as_bytes(), 0o644)
        };
        write().map_err(|cause| miette!("cannot write {}: {cause}", self.path))
    }
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once(['/', '\\']).map_or(path, |it| it.0)
}

fn read(file: File) -> miette::Result<Contents> {
    let json: serde_json::Value =
        serde_json::from_reader(io::BufReader::new(file.take(MAX_FILE))).into_diagnostic()?;
    ensure!(
        json["version"] == VERSION,
        "this release reads version {VERSION}; upgrade zkmbc"
    );
    serde_json::from_value(json).into_diagnostic()
}
