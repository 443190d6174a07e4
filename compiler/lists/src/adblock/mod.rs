//! Adblock's syntax, as AdGuard's DNS filters read it.
//!
//! `shape` and `options` parse the two halves of a rule. A rule that speaks of whole names becomes
//! entries, and any other a [`Wildcard`].

mod options;
mod shape;

use std::collections::HashSet;

use zkmbc_patterns::Start;
use zkmbc_sets::{CanonicalName, Extent};

pub(super) use self::options::Answer;
use self::options::Options;
use super::lines::{is_comment, starts_like, trim, unquote};
use super::report::Reason;
use super::rules::{Reading, Rules, parse_name};
use super::wildcard::{Rank, Shape, Wildcard};

const COSMETIC_MARKERS: [&str; 10] = [
    "##", "#@#", "#?#", "#@?#", "#$#", "#@$#", "#$?#", "#@$?#", "#%#", "#@%#",
];

pub(super) struct Rule {
    pub wildcard: Wildcard,
    /// `$dnsrewrite`
    pub answer: Option<Answer>,
    /// `$badfilter`
    withdraws: bool,
}

/// The rules that a `$badfilter` anywhere in the file withdraws.
#[derive(Default)]
pub(super) struct Withdrawn(HashSet<(String, Option<Answer>)>);

/// Whether the line shows that its file is an Adblock list, and so no table.
pub(super) fn is_evidence(line: &str) -> bool {
    let is_row = line.contains([' ', '\t', '"']);
    let is_anchored = line.starts_with('|') && line.matches('|').count() <= 2;
    line.starts_with("||")
        || line.starts_with("@@")
        || is_header(line)
        || !is_row && (is_anchored || line.ends_with('^') || line.contains("^$"))
        || !is_row && ["$dns", "$denyallow"].iter().any(|it| line.contains(it))
        || !is_row && shape::expression_in(line).is_some()
}

pub(super) fn is_header(line: &str) -> bool {
    let programs = ["[adblock", "[adguard", "[ublock"];
    line.ends_with(']') && programs.iter().any(|start| starts_like(line, start))
}

/// `example.org##.banner`, but not `example.org ## a comment` or a ruler of `#`.
pub(super) fn is_cosmetic(line: &str) -> bool {
    let Some(at) = line.find('#') else {
        return false;
    };
    let (domains, rule) = line.split_at(at);
    let has_selector = |marker: &&str| {
        let selector = rule.strip_prefix(marker).unwrap_or_default();
        (selector.trim_start_matches('#')).starts_with(|c: char| !c.is_whitespace())
    };
    !domains.starts_with('!')
        && !domains.contains(char::is_whitespace)
        && COSMETIC_MARKERS.iter().any(has_selector)
}

/// Whether a word has a mark of Adblock's, or ends as no name does.
fn is_rule(word: &str) -> bool {
    let word = word.split('#').next().unwrap_or(word);
    let word = unquote(word.trim_end_matches([',', ';']));
    let name = word.strip_prefix("*.").unwrap_or(word);
    let is_fragment = name.ends_with(['-', '_']) || name.starts_with('-') && !name.contains('.');
    name.contains(['*', '^', '$', '|'])
        || word.starts_with("@@")
        || word.starts_with("://")
        || shape::expression_in(word).is_some()
        || is_fragment && name.contains(char::is_alphanumeric) && !name.contains('=')
}

/// `None` if the line is not in Adblock's syntax.
pub(super) fn read(line: &str, withdrawn: &Withdrawn, rules: &mut Rules) -> Option<Reading> {
    if is_cosmetic(line) {
        return Some(Err(Reason::Cosmetic));
    } else if is_header(line) {
        return Some(Ok(()));
    }
    let add = |rule: Rule| match rule.withdraws || withdrawn.has(&rule) {
        true => Ok(()),
        false => rules.add_rule(rule),
    };
    Some(rule_in(line)?.and_then(add))
}

fn rule_in(line: &str) -> Option<Result<Rule, Reason>> {
    let mut words = line.split_whitespace();
    let rule = Rule::parse(words.next().filter(|it| is_rule(it))?);
    Some(match words.next().is_none_or(is_comment) {
        true => rule,
        false => rule.and(Err(Reason::Unknown)),
    })
}

impl Withdrawn {
    pub(super) fn of(text: &str) -> Self {
        let lines = (text.lines().filter(|it| it.contains('$')).map(trim))
            .filter(|it| !is_comment(it) && it.to_ascii_lowercase().contains("badfilter"));
        let rules = lines.filter_map(|it| rule_in(it)?.ok());
        Self(rules.filter(|it| it.withdraws).map(|it| it.key()).collect())
    }

    fn has(&self, rule: &Rule) -> bool {
        !self.0.is_empty() && self.0.contains(&rule.key())
    }
}

impl Rule {
    pub(super) fn parse(text: &str) -> Result<Self, Reason> {
        let exception = text.strip_prefix("@@");
        let text = exception.unwrap_or(text);
        let (pattern, options) = match shape::expression_in(text) {
            Some(_) => (text, ""),
            None => text.rsplit_once('$').unwrap_or((text, "")),
        };
        let (shape, options) = (shape::parse(pattern)?, Options::parse(options)?);
        if shape::is_boundless(&shape) && options.types.is_none() && options.spared.is_empty() {
            return Err(Reason::Root);
        }
        let rank = match (exception.is_some(), options.is_important) {
            (false, false) => Rank::Listed,
            (true, false) => Rank::Excepted,
            (false, true) => Rank::Important,
            (true, true) => Rank::ExceptedImportant,
        };
        Ok(Self {
            wildcard: Wildcard {
                rank,
                shape,
                types: options.types,
                spared: options.spared,
            },
            answer: options.answer,
            withdraws: options.withdraws,
        })
    }

    fn key(&self) -> (String, Option<Answer>) {
        (self.wildcard.to_string(), self.answer)
    }
}

impl Wildcard {
    /// The whole names that it covers, and whether it covers no others.
    /// `||a.org` covers the domain, and also `a.org.example` and `a.organic`.
    pub(super) fn names(&self) -> Option<(CanonicalName, Extent, bool)> {
        let (Shape::Glob(glob), None) = (&self.shape, &self.types) else {
            return None;
        };
        let piece = match glob.pieces() {
            [] => return Some((CanonicalName::root(), Extent::Below, true)),
            [piece] if !piece.ends_with('.') => piece,
            _ => return None,
        };
        let ((name, is_below), ends) = (parse_name(piece).ok()?, glob.tail().is_some());
        let (extent, is_all) = match glob.start() {
            _ if is_below => (Extent::Below, ends),
            Start::Anywhere => (Extent::Domain, false),
            Start::Label => (Extent::Domain, ends),
            Start::Name => (Extent::Name, ends),
        };
        (is_all || name.as_str().contains('.')).then_some((name, extent, is_all))
    }
}
