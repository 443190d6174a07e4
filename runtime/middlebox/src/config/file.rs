//! The TOML file, and errors that give the key and the line.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::{Config, WhenDown};
use crate::Error;

const MAX_FILE: u64 = 1 << 20;

impl Config {
    /// Reads a TOML file. Paths in it are relative to its folder.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::Config(format!("cannot read {}: {cause}", path.display()))
        };
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes))
            .map_err(|cause| unreadable(&cause))?;
        if bytes.len() as u64 > MAX_FILE {
            return Err(unreadable(&"a configuration has at most 1 MiB"));
        }
        let text = (zkmbc_text::decode(&bytes).strict()).map_err(|cause| unreadable(&cause))?;
        let source = Source { path, text: &text };
        let config = source.parse()?;
        for (index, bundle) in config.bundles.iter().enumerate() {
            if let Err(cause) = File::open(bundle) {
                let what = format!("cannot read {}: {cause}", bundle.display());
                return Err(source.mistake_in("bundles", Some(index), &what));
            }
        }
        if let Some(file) = &config.log.file
            && !std::path::absolute(file).is_ok_and(|it| it.parent().is_some_and(Path::is_dir))
        {
            let what = match file.as_os_str().is_empty() {
                true => "the path is empty; name a file, or leave the key out".to_owned(),
                false => format!("the folder of {} does not exist", file.display()),
            };
            return Err(source.mistake_in("log.file", None, &what));
        }
        Ok(config)
    }

    /// The first key that is at odds with the others, and why.
    pub(crate) fn conflict(&self) -> Option<(&'static str, String)> {
        let sockets = || (self.listen.iter().chain(&self.transparent)).chain(&self.admin);
        let is_taken = |address: &&_| sockets().filter(|other| other == address).count() > 1;
        if let Some(twice) = sockets().filter(|it| it.port() != 0).find(is_taken) {
            let key = match self.transparent.contains(twice) {
                true => "transparent",
                false => "listen",
            };
            return Some((key, format!("{twice} is given twice")));
        }
        let trusts_all = (self.proxy_protocol_from.iter()).any(|it| it.prefix_len() == 0);
        let forgets_bans = (self.store.as_ref()).is_some_and(|it| it.when_down == WhenDown::Local);
        let (key, what) = if self.listen.is_empty() && self.transparent.is_empty() {
            ("listen", "give an address here or under `transparent`")
        } else if self.allow.is_empty() {
            ("allow", "name at least one network to connect to")
        } else if trusts_all {
            let what = "name only your load balancers: whoever is trusted can pose as any client";
            ("proxy_protocol_from", what)
        } else if self.audit.is_some() && forgets_bans {
            let what = "audit mode needs \"refuse\": without the store, a banned client gets in";
            ("store.when_down", what)
        } else if !self.transparent.is_empty() && !cfg!(target_os = "linux") {
            ("transparent", "this works on Linux only")
        } else {
            return None;
        };
        Some((key, what.to_owned()))
    }
}

pub(super) struct Source<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

impl Source<'_> {
    pub fn parse(&self) -> Result<Config, Error> {
        let start = |error: &toml::de::Error| error.span().map(|span| span.start);
        let document = Deserializer::parse(self.text).map_err(|error| {
            let at = start(&error);
            self.mistake(
                at,
                at.map_or("", |at| self.key_on_line(at)),
                error.message(),
            )
        })?;
        let mut config: Config = serde_path_to_error::deserialize(document).map_err(|error| {
            let (key, cause) = (error.path().to_string(), error.inner());
            let what = cause.message().replacen(" field `", " key `", 1);
            match key.as_str() {
                "." => self.mistake(None, "", &what),
                key => self.mistake(start(cause), key, &what),
            }
        })?;
        if config.bundles.is_empty() {
            return Err(self.mistake_in("bundles", None, "name at least one verifier bundle"));
        }
        if let Some((key, what)) = config.conflict() {
            return Err(self.mistake_in(key, None, &what));
        }
        let folder = self.path.parent().unwrap_or(Path::new(""));
        for path in config
            .bundles
            .iter_mut()
            .chain(&mut config.log.file)
            .chain(&mut config.attestor_key)
            .chain(&mut config.attestor_ca)
            .chain(config.store.iter_mut().flat_map(|it| &mut it.ca))
        {
            *path = folder.join(&path);
        }
        Ok(config)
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

    fn mistake_in(&self, key: &str, item: Option<usize>, what: &str) -> Error {
        let start = || {
            let table = DeTable::parse(self.text).ok()?;
            let root = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
            let value =
                (key.split('.')).try_fold(&root, |value, part| value.get_ref().get(part))?;
            let item = item.and_then(|index| value.get_ref().get(index));
            Some(item.unwrap_or(value).span().start)
        };
        self.mistake(start(), key, what)
    }

    fn mistake(&self, at: Option<usize>, key: &str, what: &str) -> Error {
        let mut place = self.path.display().to_string();
        if let Some(at) = at {
            let breaks = self.text.bytes().take(at).filter(|byte| *byte == b'\n');
            place += &format!(":{}", breaks.count() + 1);
        }
        if !key.is_empty() {
            place += &format!(": {key}");
        }
        Error::Config(format!("{place}: {what}").replace(char::is_control, " "))
    }
}
