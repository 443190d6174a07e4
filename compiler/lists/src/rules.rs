//! Collects what the lines of a list say.

use std::net::IpAddr;

use zkmbc_sets::{CanonicalName, Extent, MAX_DEPTH, capacity};

use super::Problem;
use super::adblock::Rule;
use super::budget::Candidates;
use super::layers::{self, Layer, Layers};
use super::report::{Format, Reason, Report};
use super::wildcard::{Rank, Wildcard};

/// What became of a line: it was used or meant nothing, or it is skipped for a reason.
pub(super) type Reading = Result<(), Reason>;

#[derive(Default)]
pub(super) struct Rules {
    layers: Layers,
    candidates: Candidates,
    report: Report,
    exact: bool,
    /// Exceptions are taken for entries.
    is_inverted: bool,
    has_entries: bool,
    has_exceptions: bool,
    /// The line that is being read.
    line: usize,
}

impl Rules {
    pub(super) fn new(exact: bool, is_inverted: bool) -> Self {
        Self {
            exact,
            is_inverted,
            ..Self::default()
        }
    }

    pub(super) fn has_entries(&self) -> bool {
        self.has_entries
    }

    pub(super) fn has_only_exceptions(&self) -> bool {
        self.has_exceptions && !self.has_entries
    }

    /// Adds a resolver's rule for `name`, `*.name` or `.name`, with the flags of [`layers`].
    pub(super) fn add(&mut self, format: Format, text: &str, mut flags: u8) -> Reading {
        let (name, is_wildcard) = parse_name(text)?;
        if is_wildcard && self.exact {
            return Err(Reason::Wildcard);
        }
        if self.is_inverted {
            flags = layers::inverted(flags);
        }
        let is_exception = layers::is_exception(flags);
        if !is_exception && !is_wildcard {
            self.note_public_suffix(&name);
        }
        self.note(format, is_exception);
        self.layers.push_flags(&name, flags);
        Ok(())
    }

    /// Notes that a resolver sends the name to a real address, which undoes a zone that redirects.
    pub(super) fn add_redirect(&mut self, text: &str) -> Reading {
        self.layers
            .push_flags(&parse_name(text)?.0, layers::REAL_DATA);
        Err(Reason::Redirect)
    }

    /// Adds every name that can be read, and reports the first that cannot.
    pub(super) fn add_all<'a>(
        &mut self,
        format: Format,
        names: impl Iterator<Item = &'a str>,
        flags: u8,
    ) -> Reading {
        let mut reading = Ok(());
        for name in names {
            reading = reading.and(self.add(format, name, flags));
        }
        reading
    }

    pub(super) fn add_rule(&mut self, rule: Rule) -> Reading {
        let (names, answer, mut wildcard) = (rule.wildcard.names(), rule.answer, rule.wildcard);
        if self.is_inverted && answer.is_none() {
            wildcard.rank = Rank::Listed;
        }
        let is_exception = wildcard.rank.is_exception();
        let layer = match (answer, is_exception) {
            (None, _) => Layer::Ranked(wildcard.rank),
            (Some(answer), false) => Layer::Rewritten(answer),
            (Some(answer), true) => Layer::Unrewritten(answer),
        };
        if let Some((name, mut extent, _)) = names.clone() {
            if self.exact && !is_exception {
                extent = match extent {
                    Extent::Below => return Err(Reason::Wildcard),
                    Extent::Name | Extent::Domain => Extent::Name,
                };
            }
            if extent == Extent::Domain && !is_exception {
                self.note_public_suffix(&name);
            }
            self.layers.push(layer, &name, extent, &wildcard.spared);
        }
        match (&names, layer) {
            (Some((_, _, true)), _) => {}
            (Some(_), _) if self.exact => {}
            (None, _) if self.exact => return Err(Reason::Wildcard),
            (_, Layer::Unrewritten(_)) => return Err(Reason::Conditional),
            (_, Layer::Rewritten(_)) => {
                let rank = Rank::Important;
                self.propose(Wildcard { rank, ..wildcard }, names.is_some())?
            }
            (_, Layer::Ranked(_)) => self.propose(wildcard, names.is_some())?,
        }
        self.note(Format::Adblock, is_exception);
        Ok(())
    }

    fn propose(&mut self, wildcard: Wildcard, is_also_an_entry: bool) -> Reading {
        self.candidates.push(self.line, &wildcard, is_also_an_entry)
    }

    fn note(&mut self, format: Format, is_exception: bool) {
        self.has_exceptions |= is_exception;
        self.has_entries |= !is_exception;
        if !self.report.formats.contains(&format) {
            self.report.formats.push(format);
        }
    }

    fn note_public_suffix(&mut self, name: &CanonicalName) {
        if !self.exact && is_public_suffix(name) {
            self.report.note_public_suffix(self.line, name);
        }
    }

    /// `read` gives the line's rules to this.
    pub(super) fn take_line(
        &mut self,
        number: usize,
        text: &str,
        read: impl FnOnce(&mut Self) -> Reading,
    ) -> Result<(), Problem> {
        self.line = number;
        if let Err(reason) = read(self) {
            self.report.skip(number, text, reason);
        }
        let limit = capacity(MAX_DEPTH);
        if self.layers.count() as u64 > limit {
            let problem = format!("the list has more than {limit} entries, the limit for a list");
            return Err(Problem::Line(number, problem));
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> (Layers, Vec<Wildcard>, Report) {
        let wildcards = self.candidates.choose(&mut self.report);
        (self.layers, wildcards, self.report)
    }
}

/// Whether unrelated owners register names under it, as under `com` or `github.io`.
pub fn is_public_suffix(name: &CanonicalName) -> bool {
    let bytes = name.as_str().as_bytes();
    let is_whole = |it: psl::Suffix| it.is_known() && it.as_bytes().len() == bytes.len();
    psl::suffix(bytes).is_some_and(is_whole)
}

/// The name, and whether it was written as a wildcard.
pub(super) fn parse_name(text: &str) -> Result<(CanonicalName, bool), Reason> {
    let wildcard = (text.strip_prefix("*.").or_else(|| text.strip_prefix('.')))
        .filter(|rest| !rest.is_empty());
    let bare = wildcard.unwrap_or(text);
    let name = CanonicalName::parse(bare).map_err(|error| {
        let host = bare.split('/').next().unwrap_or(bare);
        if bare.contains(char::REPLACEMENT_CHARACTER) {
            Reason::Encoding
        } else if host.parse::<IpAddr>().is_ok() {
            Reason::Address
        } else if bare.contains(['*', '^', '|']) || bare.starts_with('/') && bare.ends_with('/') {
            Reason::Pattern
        } else if bare.contains('/') {
            Reason::Path
        } else {
            Reason::Name(error)
        }
    })?;
    let ending = name.labels().next_back().ok_or(Reason::Root)?;
    // No top-level domain is without a letter, but addresses, dates and rulers are.
    if !ending.bytes().any(|byte| byte.is_ascii_alphabetic()) {
        let is_number = ending.bytes().any(|byte| byte.is_ascii_digit());
        return Err(if is_number {
            Reason::Address
        } else {
            Reason::Unknown
        });
    }
    Ok((name, wildcard.is_some()))
}
