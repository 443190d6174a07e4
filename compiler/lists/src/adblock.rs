//! The part of Adblock's syntax that speaks of whole domains.

use super::lines::{is_comment, starts_like};
use super::report::{Format, Reason};
use super::rules::{
    EXCEPTED, EXCEPTED_IMPORTANT, IMPORTANT, LISTED, PASS_BELOW, PASS_NAME, Reading, Rules,
    WITHDRAWN,
};

const COSMETIC_MARKERS: [&str; 10] = [
    "##", "#@#", "#?#", "#@?#", "#$#", "#@$#", "#$?#", "#@$?#", "#%#", "#@%#",
];
const FILE_ENDINGS: [&str; 14] = [
    "asp", "aspx", "cgi", "css", "gif", "htm", "html", "jpeg", "jpg", "js", "php", "png", "swf",
    "webp",
];

/// Whether the line shows that its file is an Adblock list.
pub(super) fn is_evidence(line: &str) -> bool {
    line.starts_with("||") || line.starts_with("@@") || is_header(line)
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

/// In a list for browsers a bare word matches anywhere in a URL, unless it is plainly a host.
/// A list without their header may be a mix of formats, so there a word gets more credit.
pub(super) fn is_url_fragment(word: &str, has_header: bool) -> bool {
    let word = word.strip_prefix("*.").unwrap_or(word);
    let ending = word.rsplit_once('.').map(|(_, it)| it.to_ascii_lowercase());
    let is_plainly_a_host = ending.is_some()
        && word.starts_with(char::is_alphanumeric)
        && word.ends_with(char::is_alphanumeric);
    word.starts_with('-')
        || word.ends_with(['-', '_'])
        || ending.is_some_and(|ending| FILE_ENDINGS.contains(&ending.as_str()))
        || has_header && !is_plainly_a_host
}

/// `None` if the line is not in Adblock's syntax.
pub(super) fn read(line: &str, rules: &mut Rules) -> Option<Reading> {
    if is_cosmetic(line) {
        Some(Err(Reason::Cosmetic))
    } else if is_header(line) {
        Some(Ok(()))
    } else {
        (line.starts_with('|') || line.starts_with("@@")).then(|| read_rule(line, rules))
    }
}

fn read_rule(line: &str, rules: &mut Rules) -> Reading {
    let mut words = line.split_whitespace();
    let rule = words.next().unwrap_or(line);
    let exception = rule.strip_prefix("@@");
    let rule = exception.unwrap_or(rule);
    let (pattern, options) = rule.split_once('$').unwrap_or((rule, ""));
    if pattern.contains('/') {
        return Err(Reason::Path);
    }
    // Without the caret, `||example.com` would match example.community too.
    let anchored = (pattern
        .strip_suffix('^')
        .or_else(|| pattern.strip_suffix("^|")))
    .and_then(|rest| rest.strip_prefix('|'))
    .ok_or(Reason::Pattern)?;
    if words.next().is_some_and(|word| !is_comment(word)) {
        return Err(Reason::Unknown);
    }

    // One bar anchors at the start of the name, so the rule covers nothing below it.
    let is_plain_exception = exception.is_some() && options.is_empty();
    let name = match anchored.strip_prefix('|') {
        Some(name) if is_plain_exception && name.starts_with("*.") => {
            return rules.add(Format::Adblock, name, PASS_BELOW);
        }
        Some(name) => name,
        None if is_plain_exception => return rules.add(Format::Adblock, anchored, PASS_NAME),
        None => return Err(Reason::Pattern),
    };

    let options = options.to_ascii_lowercase();
    let flags = match (exception.is_some(), options.as_str()) {
        (false, "" | "all" | "doc" | "document") => LISTED,
        (false, "important") => IMPORTANT,
        (false, "badfilter") => WITHDRAWN,
        (true, "" | "all" | "doc" | "document") => EXCEPTED,
        (true, "important") => EXCEPTED_IMPORTANT,
        _ => return Err(Reason::Conditional),
    };
    rules.add(Format::Adblock, name, flags)
}
