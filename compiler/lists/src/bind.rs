//! BIND's `zone` statements. A list blocks a domain by serving it from an empty file.

use super::Problem;
use super::layers::LISTED;
use super::lines::{is_own_name, looks_like_rule, starts_like, unquote};
use super::report::{Format, Reason};
use super::rules::{Reading, Rules};

/// A statement and a comment may each span lines.
#[derive(Default)]
pub(super) struct Statements {
    /// Only in a file with zones does a comment go on past its line.
    has_zones: bool,
    open: Option<Statement>,
    /// The line where a comment starts that has not ended.
    comment: Option<usize>,
}

#[derive(Default)]
struct Statement {
    line: usize,
    name: Option<String>,
    /// The word after `type`.
    kind: Option<String>,
    follows_type: bool,
    depth: usize,
}

pub(super) fn starts_statement(line: &str) -> bool {
    let rest = line.get("zone".len()..).unwrap_or_default();
    starts_like(line, "zone")
        && (rest.trim_start().starts_with('"')
            || rest.starts_with([' ', '\t']) && rest.contains('{'))
}

/// In Adblock's syntax, `/*` may start a rule.
fn starts_comment(line: &str) -> bool {
    (line.strip_prefix("/*"))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '*']))
}

impl Statements {
    pub(super) fn new(has_zones: bool) -> Self {
        Self {
            has_zones,
            ..Self::default()
        }
    }

    /// `None` if the line is no part of a statement or of a comment.
    pub(super) fn read(&mut self, number: usize, line: &str, rules: &mut Rules) -> Option<Reading> {
        let goes_on = self.open.is_some() || self.comment.is_some();
        if !(goes_on || starts_statement(line) || starts_comment(line)) {
            return None;
        }
        // Another list may have been joined to BIND's, and must not vanish unreported.
        let is_hidden = self.comment.is_some() && looks_like_rule(line);
        let (mut rest, mut reading) = (line, Ok(()));
        while let Some(word) = self.next_word(number, &mut rest) {
            reading = reading.and(self.take(number, word, rules));
        }
        if !self.has_zones && self.open.is_none() && self.comment.take().is_some() {
            return Some(Err(Reason::OpenComment));
        }
        Some(if is_hidden {
            Err(Reason::InComment)
        } else {
            reading
        })
    }

    pub(super) fn finish(self) -> Result<(), Problem> {
        let unclosed =
            |line, what| Err(Problem::Line(line, format!("this {what} is never closed")));
        match (self.comment, self.open) {
            (Some(line), _) => unclosed(line, "comment"),
            (_, Some(statement)) => unclosed(statement.line, "zone's brace"),
            (None, None) => Ok(()),
        }
    }

    fn next_word<'a>(&mut self, number: usize, rest: &mut &'a str) -> Option<&'a str> {
        loop {
            if self.comment.is_some() {
                (self.comment, *rest) = (None, rest.split_once("*/")?.1);
            }
            *rest = rest.trim_start_matches(|it: char| it.is_whitespace() || it == ';');
            match rest.strip_prefix("/*") {
                Some(inside) => (self.comment, *rest) = (Some(number), inside),
                None => break,
            }
        }
        let length = match rest.chars().next().filter(|_| !rest.starts_with("//"))? {
            '#' => return None,
            '{' | '}' => 1,
            '"' => rest[1..].find('"').map_or(rest.len(), |it| it + 2),
            _ => (rest.find(|it: char| it.is_whitespace() || "{};\"".contains(it)))
                .unwrap_or(rest.len()),
        };
        let word;
        (word, *rest) = rest.split_at(length);
        Some(word)
    }

    fn take(&mut self, line: usize, word: &str, rules: &mut Rules) -> Reading {
        let Some(open) = &mut self.open else {
            let is_zone = word.eq_ignore_ascii_case("zone");
            self.open = is_zone.then(|| Statement {
                line,
                ..Statement::default()
            });
            return is_zone.then_some(()).ok_or(Reason::Setting);
        };
        let follows_type = std::mem::take(&mut open.follows_type);
        match word {
            "{" => open.depth += 1,
            "}" if open.depth > 1 => open.depth -= 1,
            "}" => return self.open.take().map_or(Ok(()), |it| it.apply(rules)),
            _ if open.name.is_none() => open.name = Some(unquote(word).to_owned()),
            _ if follows_type => open.kind = Some(word.to_ascii_lowercase()),
            _ => open.follows_type = open.depth == 1 && word.eq_ignore_ascii_case("type"),
        }
        Ok(())
    }
}

impl Statement {
    fn apply(self, rules: &mut Rules) -> Reading {
        let name = self.name.ok_or(Reason::Unknown)?;
        match self.kind.as_deref() {
            _ if is_own_name(&name) => Ok(()),
            Some("master" | "primary") => rules.add(Format::Bind, &name, LISTED),
            Some("forward" | "slave" | "secondary" | "stub" | "static-stub") => {
                Err(Reason::Redirect)
            }
            _ => Err(Reason::Setting),
        }
    }
}
