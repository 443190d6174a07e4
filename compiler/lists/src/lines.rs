//! Sends each line to the reader of its syntax, and reads plain names and hosts files.

use std::net::IpAddr;

use super::report::{Format, Reason};
use super::rules::{LISTED, Reading, Rules};
use super::zone::Zone;
use super::{Problem, adblock, resolvers, table, zone};

/// Names that hosts files give to the machine itself.
const OWN_NAMES: [&str; 9] = [
    "localhost",
    "localhost.localdomain",
    "localhost4",
    "localhost4.localdomain4",
    "localhost6",
    "localhost6.localdomain6",
    "local",
    "broadcasthost",
    "0.0.0.0",
];

/// What a file as a whole says about lines that could be read in two ways.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Dialect {
    /// `##x` is a rule and no comment, and a bare word may be a piece of a URL.
    adblock: bool,
    adblock_header: bool,
    /// `name A 10.0.0.1` is a record.
    zone: bool,
    /// A bare word is a setting.
    resolver: bool,
}

impl Dialect {
    pub(super) fn of(text: &str) -> Self {
        let mut dialect = Self::default();
        for line in text.lines().map(trim).filter(|line| !is_comment(line)) {
            dialect.adblock |= adblock::is_evidence(line);
            dialect.adblock_header |= adblock::is_header(line);
            dialect.zone |= zone::is_evidence(line);
            dialect.resolver |= resolvers::is_evidence(line);
        }
        dialect
    }
}

/// Also drops what editors, web pages and concatenation leave at the ends of a line.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\x1a'))
}

/// Blank lines count as comments.
pub(super) fn is_comment(line: &str) -> bool {
    line.is_empty() || line.starts_with(['#', '!', ';']) || line.starts_with("//")
}

/// A failed download leaves no bytes at all, so an empty list must say something.
pub(super) fn has_only_comments(text: &str) -> bool {
    !trim(text).is_empty() && text.lines().map(trim).all(is_comment)
}

pub(super) fn read(text: &str, dialect: Dialect, rules: &mut Rules) -> Result<(), Problem> {
    let mut zone = Zone::default();
    // A table of one column has no delimiter by which to know it, only a heading.
    let heading = table::lone_heading(text);
    for (number, whole) in (1..).zip(text.lines()) {
        let line = trim(whole);
        let reading = if dialect.adblock && adblock::is_cosmetic(line) {
            Err(Reason::Cosmetic)
        } else if is_comment(line) {
            Ok(())
        } else if let Some(reading) = heading.and_then(|heading| heading.reading(number)) {
            reading
        } else if let Some(reading) = dialect.zone.then(|| zone.read(whole, rules)).flatten() {
            reading
        } else {
            read_line(line, dialect, rules)
        };
        rules.end_line(number, line, reading)?;
        zone.note_line(number);
    }
    zone.finish()
}

fn read_line(line: &str, dialect: Dialect, rules: &mut Rules) -> Reading {
    if let Some(reading) = adblock::read(line, rules).or_else(|| resolvers::read(line, rules)) {
        return reading;
    }
    let uncommented = line.split('#').next().unwrap_or(line);
    let mut words = (uncommented.split_whitespace()).take_while(|word| !is_comment(word));
    let first = words.next().ok_or(Reason::Unknown)?;
    let is_setting = first.contains('=') || first.ends_with(':') || !first.contains('.');
    if dialect.resolver && is_setting && parse_address(first).is_none() {
        return Err(Reason::Setting);
    }
    let mut rest = words.peekable();
    if rest.peek().is_some() {
        return read_hosts(first, rest, rules);
    }
    let name = unquote(first.trim_end_matches([',', ';']));
    if dialect.adblock && adblock::is_url_fragment(name, dialect.adblock_header) {
        let is_expression = name.starts_with('/') && name.ends_with('/');
        return Err(if name.contains('/') && !is_expression {
            Reason::Path
        } else {
            Reason::Pattern
        });
    }
    if name.is_empty() {
        return Ok(());
    }
    rules.add(Format::Plain, name, LISTED)
}

fn read_hosts<'a>(
    address: &str,
    names: impl Iterator<Item = &'a str>,
    rules: &mut Rules,
) -> Reading {
    let address = parse_address(address).ok_or(Reason::Unknown)?;
    let mut names = names.filter(|name| !is_own_name(name)).peekable();
    if !(address.is_unspecified() || address.is_loopback()) && names.peek().is_some() {
        return Err(Reason::Redirect);
    }
    rules.add_all(Format::Hosts, names, LISTED)
}

/// Hosts files also write `0` for 0.0.0.0, and an interface after `%`.
pub(super) fn parse_address(text: &str) -> Option<IpAddr> {
    match text.split('%').next()? {
        "0" => Some([0; 4].into()),
        address => address.parse().ok(),
    }
}

fn is_own_name(name: &str) -> bool {
    let name = name.strip_suffix('.').unwrap_or(name);
    starts_like(name, "ip6-") && !name.contains('.')
        || OWN_NAMES.iter().any(|own| own.eq_ignore_ascii_case(name))
}

pub(super) fn starts_like(text: &str, start: &str) -> bool {
    (text.get(..start.len())).is_some_and(|text| text.eq_ignore_ascii_case(start))
}

pub(super) fn unquote(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}
