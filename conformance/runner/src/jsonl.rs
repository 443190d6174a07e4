//! Files of one JSON object a line.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;

const MAX_FILE_MIB: u64 = 64;

/// A line's `version`. Only 1 exists, and a line that names none has it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "u64", into = "u64")]
pub(crate) struct Version;

impl TryFrom<u64> for Version {
    type Error = String;

    fn try_from(number: u64) -> Result<Self, String> {
        match number {
            1 => Ok(Self),
            _ => Err(format!("this release reads format version 1, not {number}")),
        }
    }
}

impl From<Version> for u64 {
    fn from(_: Version) -> Self {
        1
    }
}

/// Bytes, written in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Hex(#[serde(with = "hex")] pub(crate) Vec<u8>);

impl AsRef<[u8]> for Hex {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Reads every line that is not blank. A file with none is an error.
pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>, Error> {
    let limit = MAX_FILE_MIB << 20;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(Error::io(path))?;
    if bytes.len() as u64 > limit {
        return Err(Error::TooLarge {
            path: path.into(),
            limit: MAX_FILE_MIB,
        });
    }
    let text = zkmbc_text::decode(&bytes).strict();
    let text = text.map_err(|cause| Error::Line {
        path: path.into(),
        line: cause.line,
        problem: "the line is not text; save the file as UTF-8".to_owned(),
    })?;
    let parse = |(line, text)| {
        serde_json::from_str(text).map_err(|error| Error::Line {
            path: path.into(),
            line,
            problem: error
                .to_string()
                .replace(" at line 1 column ", " at column ")
                .replace(char::is_control, " "),
        })
    };
    let lines = (1..).zip(text.split('\n'));
    let items: Vec<T> = lines
        .filter(|(_, text)| !text.trim_ascii().is_empty())
        .map(parse)
        .collect::<Result<_, _>>()?;
    match items.is_empty() {
        true => Err(Error::Empty(path.into())),
        false => Ok(items),
    }
}

/// What `folder` holds, in order.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let paths = folder
        .read_dir()
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = paths.map_err(Error::io(folder))?;
    paths.sort();
    Ok(paths)
}
