//! `matches` and `contains`.

use zkmbc_parsers::Type;
use zkmbc_patterns::{Error, Pattern};
use zkmbc_statement::{Coverage, Feature};

use super::Checker;
use super::set::{Key, Members};
use crate::diagnostic::Span;
use crate::limits;
use crate::policy::Condition;
use crate::syntax::{Token, ast};

const SHRINK: &str = "lower the counts in its `{…}`, or search for less";

impl<'a> Checker<'a> {
    pub(super) fn pattern(&mut self, token: Token) -> Option<Pattern> {
        let error = match Pattern::new(&token.text[1..token.text.len() - 1]) {
            Ok(pattern) => return Some(pattern),
            Err(error) => error,
        };
        let (skipped, help) = match error {
            Error::Syntax { offset, .. } => (
                1 + offset,
                "the syntax is that of Rust's `regex`, without look-around or backreferences",
            ),
            Error::Unsupported(_) => (0, "leave out `(?u)` and `(?R)` around `\\b`, `^` and `$`"),
            _ => (0, SHRINK),
        };
        self.error(token.start + skipped..token.end(), error.to_string(), help)
    }

    pub(super) fn keywords(&mut self, written: &ast::Set<'a>) -> Option<Pattern> {
        let keyword = |(key, _): (Key, Token)| match key {
            Key::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        };
        let keywords: Option<Vec<_>> = match self.set(written)? {
            Members::Values(values) => values.into_iter().map(keyword).collect(),
            Members::Names(..) => None,
        };
        let span = written.span.clone();
        match keywords.map(|it| Pattern::of_keywords(&it)) {
            Some(Ok(pattern)) => Some(pattern),
            Some(Err(error)) => self.error(
                span,
                error.to_string(),
                "each byte of a keyword is a state; list fewer",
            ),
            None => self.error(
                span,
                "`contains` takes texts that are not empty",
                "write `contains \"secret\"`, or `contains [\"one\", \"other\"]`",
            ),
        }
    }

    pub(super) fn search(
        &mut self,
        extract: usize,
        pattern: Pattern,
        span: Span,
    ) -> Option<Condition> {
        let (name, ty) = self.name_and_type(extract);
        if ty != Type::Text {
            let help = if ty == Type::Name {
                "compare a name by `in`, `starts_with` or `ends_with`"
            } else {
                "compare a number by `==`, `<` or `>`"
            };
            return self.error(
                span,
                format!("`{name}` is not a text, so it cannot be searched"),
                help,
            );
        }
        self.count_comparisons(1, span.clone())?;
        let (field, channel) = (&self.extracts[extract].field, self.channel.as_ref()?);
        let is_watched = field.is_raw() && channel.coverage == Coverage::EveryRecord;
        let bytes = channel
            .max_response
            .filter(|_| field.is_of_response())
            .unwrap_or(channel.longest_request());
        let (states, earlier) = (pattern.states().len(), self.search_cost);
        if earlier + states * bytes > limits::SEARCH_COST {
            let message = format!(
                "{states} states over {bytes} bytes cost about {} constraints; a policy's patterns may cost {} in all, and {earlier} are spent",
                states * bytes,
                limits::SEARCH_COST
            );
            return self.error(
                span,
                message,
                format!("{SHRINK}, or allow fewer bytes in `channel`"),
            );
        }
        self.search_cost += states * bytes;
        let mut watched = None;
        if is_watched {
            self.require_room_for(
                Feature::ContentRules,
                span,
                "search `http.body`, `http.target` and headers",
            )?;
            let all = &mut self.channel.as_mut()?.watched;
            watched = Some(all.len());
            all.push(pattern.source().to_owned());
        }
        Some(Condition::Matches {
            extract,
            pattern,
            watched,
        })
    }
}
