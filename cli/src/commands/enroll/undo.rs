//! How one change is taken back. Each way is harmless if the change was never made, or is undone
//! already, since enrolling may be cut off at any moment.

use std::io::{self, ErrorKind};
use std::{fmt, fs};

use miette::{IntoDiagnostic, WrapErr, bail};
use serde::{Deserialize, Serialize};

use super::linux::NOTICE;
use super::machine::Machine;
use super::plan::Call;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Undo {
    Run(Call),
    /// `saved` is a hard link to the old file or symbolic link, which so keeps its owner, its mode
    /// and its labels.
    Restore {
        path: String,
        saved: String,
    },
    Remove(String),
    RemoveIfEmpty(String),
    RemoveTree(String),
}

impl Undo {
    /// For a file that is about to be replaced.
    pub fn of_file(machine: &dyn Machine, path: &str) -> Self {
        let names = (1..).map(|number| match number {
            1 => format!("{path}.before-zkmbc"),
            _ => format!("{path}.before-zkmbc-{number}"),
        });
        let saved = (names.take_while(|_| machine.has(path))).find(|it| !machine.has(it));
        let path = path.to_owned();
        match saved {
            Some(saved) => Self::Restore { path, saved },
            None => Self::Remove(path),
        }
    }

    pub fn save(&self, machine: &dyn Machine) -> io::Result<()> {
        let Self::Restore { path, saved } = self else {
            return Ok(());
        };
        fs::hard_link(machine.locate(path), machine.locate(saved))
    }

    /// Removes what [`Self::save`] has made.
    pub fn discard(&self, machine: &dyn Machine) -> io::Result<()> {
        let Self::Restore { saved, .. } = self else {
            return Ok(());
        };
        fs::remove_file(machine.locate(saved))
    }

    pub fn carry_out(&self, machine: &dyn Machine) -> miette::Result<()> {
        let outcome = match self {
            Self::Run(call) => return call.make(machine),
            Self::Restore { path, saved } if !machine.has(saved) && is_ours(machine, path) => {
                bail!("{saved} is gone, so {path} cannot be restored; write that file yourself")
            }
            // A rename leaves both names if they are still of one file.
            Self::Restore { path, saved } => {
                fs::rename(machine.locate(saved), machine.locate(path))
                    .and_then(|()| self.discard(machine))
            }
            Self::Remove(path) => fs::remove_file(machine.locate(path)),
            Self::RemoveIfEmpty(path) => fs::remove_dir(machine.locate(path)),
            Self::RemoveTree(path) => fs::remove_dir_all(machine.locate(path)),
        };
        match outcome.as_ref().map_err(io::Error::kind) {
            Err(ErrorKind::NotFound | ErrorKind::DirectoryNotEmpty) => Ok(()),
            _ => (outcome.into_diagnostic()).wrap_err_with(|| format!("cannot {self}")),
        }
    }
}

fn is_ours(machine: &dyn Machine, path: &str) -> bool {
    fs::read(machine.locate(path)).is_ok_and(|it| it.starts_with(NOTICE.as_bytes()))
}

impl fmt::Display for Undo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(call) => call.fmt(f),
            Self::Restore { path, saved } => write!(f, "restore {path} from {saved}"),
            Self::Remove(path) => write!(f, "remove {path}"),
            Self::RemoveIfEmpty(path) => write!(f, "remove the folder {path}, if it is empty"),
            Self::RemoveTree(path) => write!(f, "remove {path}, with all that it holds"),
        }
    }
}
