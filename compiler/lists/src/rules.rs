//! What the lines of a list say about each name, and the set that follows from it.

use std::net::IpAddr;

use zkmbc_sets::{CanonicalName, MAX_DEPTH, NameSet, RuleTable, SortedRules, capacity};

use super::Problem;
use super::report::{Format, Reason, Report};

pub(super) const LISTED: u8 = 1;
/// Resolvers' exceptions: the innermost rule wins.
pub(super) const PASS_NAME: u8 = 1 << 1;
pub(super) const PASS_BELOW: u8 = 1 << 2;
pub(super) const PASS: u8 = PASS_NAME | PASS_BELOW;
/// Adblock's ranks: each beats those before it, at any depth.
pub(super) const EXCEPTED: u8 = 1 << 3;
pub(super) const IMPORTANT: u8 = 1 << 4;
pub(super) const EXCEPTED_IMPORTANT: u8 = 1 << 5;
/// Adblock's `$badfilter`: cancels `LISTED` on the same name.
pub(super) const WITHDRAWN: u8 = 1 << 6;

/// What became of a line: it was used or meant nothing, or it is skipped for a reason.
pub(super) type Reading = Result<(), Reason>;

pub(super) struct Rules {
    table: RuleTable,
    report: Report,
    exact: bool,
}

impl Rules {
    pub(super) fn new(exact: bool) -> Self {
        Self {
            table: RuleTable::default(),
            report: Report::default(),
            exact,
        }
    }

    /// Adds a rule for `name`, `*.name` or `.name`.
    pub(super) fn add(&mut self, format: Format, text: &str, flags: u8) -> Reading {
        let (name, is_wildcard) = parse_name(text)?;
        if is_wildcard && self.exact {
            return Err(Reason::Wildcard);
        }
        self.table.push(&name, flags);
        if !self.report.formats.contains(&format) {
            self.report.formats.push(format);
        }
        Ok(())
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

    pub(super) fn end_line(
        &mut self,
        number: usize,
        text: &str,
        reading: Reading,
    ) -> Result<(), Problem> {
        if let Err(reason) = reading {
            self.report.skip(number, text, reason);
        }
        let limit = capacity(MAX_DEPTH);
        if self.table.count() as u64 > limit {
            let problem = format!("the list has more than {limit} entries, the limit for a list");
            return Err(Problem::Line(number, problem));
        }
        Ok(())
    }

    pub(super) fn finish(self) -> (SortedRules, Report) {
        (self.table.sorted(), self.report)
    }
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

pub(super) fn is_listed(flags: u8) -> bool {
    flags & IMPORTANT != 0 || flags & (LISTED | WITHDRAWN) == LISTED
}

pub(super) fn is_exception(flags: u8) -> bool {
    flags & (PASS | EXCEPTED | EXCEPTED_IMPORTANT) != 0
}

/// A name's state is the flags of the rules that are in force at it.
pub(super) fn resolve(rules: &SortedRules, exact: bool) -> NameSet {
    let apply = |inherited: u8, mut flags: u8| {
        if flags & WITHDRAWN != 0 {
            flags &= !LISTED;
        }
        let state = |own: u8, pass: u8| {
            let lifted = if flags & pass == 0 { 0 } else { LISTED };
            (inherited | own) & !lifted
        };
        let stops_here = if exact { LISTED | IMPORTANT } else { 0 };
        (
            state(flags, PASS_NAME),
            state(flags & !stops_here, PASS_BELOW),
        )
    };
    let is_member = |state: u8| {
        state & EXCEPTED_IMPORTANT == 0
            && (state & IMPORTANT != 0 || state & (LISTED | EXCEPTED) == LISTED)
    };
    rules.resolve(apply, is_member)
}
