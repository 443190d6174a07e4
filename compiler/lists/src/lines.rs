//! Sends each line to the reader of its syntax, and reads plain names and hosts files.

use std::net::IpAddr;

use super::adblock::Withdrawn;
use super::bind::Statements;
use super::layers::LISTED;
use super::report::{Format, Reason};
use super::rules::{Reading, Rules, parse_name};
use super::zone::Zone;
use super::{Problem, adblock, bind, resolvers, table, zone};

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

/// What a file as a whole shows. It changes no rule's meaning.
#[derive(Clone, Copy, Default)]
pub(super) struct Dialect {
    /// `##x` is reported as a rule, and is no comment.
    adblock: bool,
    /// Some line is in a syntax of rules, so the file is no table.
    pub has_rules: bool,
    /// Some line starts a statement of BIND's.
    has_zones: bool,
}

impl Dialect {
    pub(super) fn of(text: &str) -> Self {
        let mut dialect = Self::default();
        for line in text.lines().map(trim).filter(|line| !is_comment(line)) {
            dialect.adblock |= adblock::is_evidence(line);
            dialect.has_zones |= bind::starts_statement(line);
            dialect.has_rules = dialect.has_rules
                || dialect.adblock
                || zone::is_evidence(line)
                || resolvers::is_evidence(line)
                || dialect.has_zones;
        }
        dialect
    }
}

/// Whether the line would be a rule in a format other than BIND's, and is no prose.
pub(super) fn looks_like_rule(line: &str) -> bool {
    let mut words = line.split_whitespace().take_while(|it| !is_comment(it));
    let is_name = |word: &str| parse_name(word).is_ok_and(|it| it.0.labels().count() > 1);
    match (words.next(), words.next()) {
        (None, _) => false,
        (Some(word), None) if is_name(word) => true,
        (Some(address), Some(name)) if parse_address(address).is_some() => is_name(name),
        _ => adblock::is_evidence(line) || zone::is_evidence(line) || resolvers::is_evidence(line),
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
    let (mut zone, mut statements) = (Zone::default(), Statements::new(dialect.has_zones));
    let withdrawn = Withdrawn::of(text);
    // A table of one column has no delimiter by which to know it, only a heading.
    let heading = table::lone_heading(text).filter(|_| !dialect.has_rules);
    for (number, whole) in (1..).zip(text.lines()) {
        let line = trim(whole);
        rules.take_line(number, line, |rules| {
            if let Some(reading) = statements.read(number, line, rules) {
                return reading;
            } else if dialect.adblock && adblock::is_cosmetic(line) {
                return Err(Reason::Cosmetic);
            } else if is_comment(line) {
                return Ok(());
            }
            (heading.and_then(|heading| heading.reading(number)))
                .or_else(|| resolvers::read(line, rules))
                .or_else(|| zone.read(whole, rules))
                .or_else(|| adblock::read(line, &withdrawn, rules))
                .unwrap_or_else(|| read_names(line, rules))
        })?;
        zone.note_line(number);
    }
    zone.finish().and(statements.finish())
}

fn read_names(line: &str, rules: &mut Rules) -> Reading {
    let uncommented = line.split('#').next().unwrap_or(line);
    let mut words = (uncommented.split_whitespace()).take_while(|word| !is_comment(word));
    let first = words.next().ok_or(Reason::Unknown)?;
    if resolvers::is_setting(first) {
        return Err(Reason::Setting);
    }
    let mut rest = words.peekable();
    if rest.peek().is_some() {
        return read_hosts(first, rest, rules);
    }
    match unquote(first.trim_end_matches([',', ';'])) {
        "" => Ok(()),
        name => rules.add(Format::Plain, name, LISTED),
    }
}

fn read_hosts<'a>(
    address: &str,
    names: impl Iterator<Item = &'a str>,
    rules: &mut Rules,
) -> Reading {
    let address = parse_address(address).ok_or(Reason::Unknown)?;
    let mut names = names.filter(|name| !is_own_name(name)).peekable();
    if !is_sink(address) && names.peek().is_some() {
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

/// An address that leads nowhere. Any other is a redirect, as for SafeSearch, and no block.
pub(super) fn is_sink(address: IpAddr) -> bool {
    let address = address.to_canonical();
    address.is_unspecified() || address.is_loopback()
}

pub(super) fn is_own_name(name: &str) -> bool {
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
