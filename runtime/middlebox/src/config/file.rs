//! The TOML file, and the checks that span several keys.

use std::fs::File;
use std::path::Path;

use zkmbc_config::{Mistake, Source};

use super::{Config, WhenDown};
use crate::Error;

impl Config {
    /// Reads a TOML file. Paths in it are relative to its folder.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::read_and_find_files(path).map_err(|it| Error::Config(it.to_string()))
    }

    fn read_and_find_files(path: &Path) -> Result<Self, Mistake> {
        let source = Source::read(path)?;
        let config = Self::parse(&source)?;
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

    pub(super) fn parse(source: &Source) -> Result<Self, Mistake> {
        let mut config: Self = source.parse()?;
        if config.bundles.is_empty() {
            return Err(source.mistake_in("bundles", None, "name at least one verifier bundle"));
        }
        if let Some((key, what)) = config.conflict() {
            return Err(source.mistake_in(key, None, &what));
        }
        for path in config
            .bundles
            .iter_mut()
            .chain(&mut config.log.file)
            .chain(&mut config.attestor_key)
            .chain(&mut config.attestor_ca)
            .chain(config.store.iter_mut().flat_map(|it| &mut it.ca))
        {
            *path = source.folder().join(&path);
        }
        Ok(config)
    }
}
