//! What the configuration files of the middlebox and the client share.
//!
//! In: a TOML file of at most 1 MiB, as some editor saved it.
//! Out: its values, or a [`Mistake`] that gives the file, the line, the column and the key.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{DeserializeOwned, Error};
use toml::de::{DeTable, DeValue, Deserializer};
use toml::{Spanned, Value};

const MAX_FILE: u64 = 1 << 20;

/// `FILE:LINE:COLUMN: KEY: what is wrong`, less the parts that are not known.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Mistake(String);

/// The text of a configuration file.
pub struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        let (path, text) = (path.into(), text.into());
        Self { path, text }
    }

    pub fn read(path: &Path) -> Result<Self, Mistake> {
        let unreadable =
            |cause: &dyn Display| Mistake(format!("cannot read {}: {cause}", path.display()));
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes))
            .map_err(|cause| unreadable(&cause))?;
        if bytes.len() as u64 > MAX_FILE {
            return Err(unreadable(&"a configuration has at most 1 MiB"));
        }
        let text = (zkmbc_text::decode(&bytes).strict()).map_err(|cause| unreadable(&cause))?;
        Ok(Self::new(path, text))
    }

    /// Paths in the file are relative to this folder.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Mistake> {
        let start = |error: &toml::de::Error| error.span().map(|span| span.start);
        let document = Deserializer::parse(&self.text).map_err(|error| {
            let at = start(&error);
            let key = at.map_or("", |at| self.key_on_line(at));
            self.mistake(at, key, error.message())
        })?;
        serde_path_to_error::deserialize(document).map_err(|error| {
            let (key, cause) = (error.path().to_string(), error.inner());
            let what = cause.message().replacen(" field `", " key `", 1);
            match key.as_str() {
                "." => self.mistake(None, "", &what),
                key => self.mistake(start(cause), key, &what),
            }
        })
    }

    /// Points at the value of a dotted key, or at one item of its array.
    pub fn mistake_in(&self, key: &str, item: Option<usize>, what: &str) -> Mistake {
        let start = || {
            let table = DeTable::parse(&self.text).ok()?;
            let root = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
            let value =
                (key.split('.')).try_fold(&root, |value, part| value.get_ref().get(part))?;
            let item = item.and_then(|index| value.get_ref().get(index));
            Some(item.unwrap_or(value).span().start)
        };
        self.mistake(start(), key, what)
    }

    /// Points at a key of the outermost table.
    pub fn mistake_at_key(&self, key: &str, what: &str) -> Mistake {
        let start = || {
            let table = DeTable::parse(&self.text).ok()?;
            Some(table.get_ref().get_key_value(key)?.0.span().start)
        };
        self.mistake(start(), key, what)
    }

    /// For text that is not TOML, where no key is known.
    fn key_on_line(&self, at: usize) -> &str {
        let before = self.text.get(..at).unwrap_or("");
        let start = before.rfind('\n').map_or(0, |end| end + 1);
        let line = self.text[start..].lines().next().unwrap_or("");
        let key = line.split_once('=').map_or("", |(key, _)| key.trim());
        let is_plain = key
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'_');
        if is_plain { key } else { "" }
    }

    fn mistake(&self, at: Option<usize>, key: &str, what: &str) -> Mistake {
        let mut place = self.path.display().to_string();
        if let Some(before) = at.and_then(|at| self.text.get(..at)) {
            let line = before.split('\n').count();
            let column = before.chars().rev().take_while(|it| *it != '\n').count() + 1;
            place += &format!(":{line}:{column}");
        }
        if !key.is_empty() {
            place += &format!(": {key}");
        }
        Mistake(format!("{place}: {what}").replace(char::is_control, " "))
    }
}

/// Reads the key `version`.
pub fn format_version<'de, D: serde::Deserializer<'de>>(from: D) -> Result<(), D::Error> {
    match Value::deserialize(from)?.as_integer() {
        Some(1) => Ok(()),
        Some(2..) => Err(Error::custom("this release reads version 1; upgrade zkmbc")),
        _ => Err(Error::custom("expected 1, with no quotes")),
    }
}

/// Where a key takes an array, one value stands for an array of one.
pub fn items(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub fn text(value: &Value) -> Result<&str, String> {
    (value.as_str()).ok_or_else(|| format!("expected text in quotes, found {}", value.type_str()))
}
