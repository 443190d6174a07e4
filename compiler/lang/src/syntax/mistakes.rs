//! Puts a syntax error into words, and finds the statement that it spoils.

use std::ops::Range;

use super::Token;
use crate::check::SETTINGS;
use crate::diagnostic::{Diagnostic, Span, choices, nearest};
use crate::generated::parser as g;
use crate::source::Source;

const STATEMENTS: [&str; 10] = [
    "scope", "channel", "mode", "deny", "set", "extract", "check", "rewrite", "reveal", "test",
];
const OPERATORS: [&str; 10] = [
    "and",
    "or",
    "not",
    "in",
    "matches",
    "contains",
    "starts_with",
    "ends_with",
    "capacity",
    "else",
];

/// Marks the words that may also be names, where they seem to open a statement.
pub fn mark_keywords(source: &Source, tokens: &mut [Token]) {
    for at in 1..tokens.len() {
        let kind = match tokens[at].text {
            "mode" => g::MODE,
            "deny" => g::DENY,
            "rewrite" => g::REWRITE,
            _ => continue,
        };
        let place = Place { source, tokens, at };
        let before = place.previous_kind();
        if before == g::LBRACE || could_end(before) && place.opens_line(at) {
            tokens[at].kind = kind;
        }
    }
}

fn could_end(kind: i32) -> bool {
    matches!(
        kind,
        g::IDENTIFIER
            | g::NUMBER
            | g::DECIMAL
            | g::STRING
            | g::PATTERN
            | g::RPAREN
            | g::RBRACKET
            | g::RBRACE
    )
}

/// The error at `tokens[at]` (or at the end), and the tokens to skip so that parsing can go on.
pub fn describe(source: &Source, tokens: &[Token], at: usize) -> (Diagnostic, Range<usize>) {
    let place = Place { source, tokens, at };
    let statement = place.statement();
    let (span, message, help) = place
        .foreign_token()
        .or_else(|| place.unknown_statement(statement))
        .or_else(|| place.slip(statement?))
        .unwrap_or_else(|| place.unexpected(statement));
    (
        Diagnostic::error(source, span, message, help),
        place.spoiled(statement),
    )
}

type Mistake = (Span, String, String);

struct Place<'t> {
    source: &'t Source,
    tokens: &'t [Token<'t>],
    at: usize,
}

impl Place<'_> {
    fn kind(&self, index: usize) -> i32 {
        self.tokens.get(index).map_or(g::EOF, |token| token.kind)
    }

    fn previous_kind(&self) -> i32 {
        self.kind(self.at.wrapping_sub(1))
    }

    fn opens_line(&self, index: usize) -> bool {
        match (
            self.tokens.get(index.wrapping_sub(1)),
            self.tokens.get(index),
        ) {
            (Some(before), Some(token)) => {
                self.source.text()[before.end()..token.start].contains('\n')
            }
            _ => true,
        }
    }

    /// How many of `open` are not yet closed, from token `from` to the error.
    fn unclosed(&self, from: usize, open: i32, close: i32) -> usize {
        let count = |kind| {
            self.tokens[from..self.at]
                .iter()
                .filter(|t| t.kind == kind)
                .count()
        };
        count(open).saturating_sub(count(close))
    }

    fn in_policy(&self) -> bool {
        self.unclosed(0, g::LBRACE, g::RBRACE) > 0
    }

    /// The keyword of the statement that the error interrupts, if that statement is unfinished
    /// or goes on along the same line.
    fn statement(&self) -> Option<usize> {
        let opens = |token: &Token| is_statement(token.kind) || token.kind == g::POLICY;
        let keyword = self.tokens[..self.at].iter().rposition(opens)?;
        let is_shared =
            self.kind(keyword) == g::SET && self.unclosed(keyword, g::RBRACE, g::LBRACE) == 0;
        if !(self.in_policy() || is_shared) || self.kind(keyword) == g::POLICY {
            return None;
        }
        let pairs = [
            (g::LPAREN, g::RPAREN),
            (g::LBRACKET, g::RBRACKET),
            (g::LBRACE, g::RBRACE),
        ];
        let closed = pairs
            .iter()
            .all(|&(open, close)| self.unclosed(keyword, open, close) == 0);
        let ended = could_end(self.previous_kind())
            && closed
            && self.opens_line(self.at)
            && self.parses(keyword);
        (!ended).then_some(keyword)
    }

    /// Whether the tokens from `keyword` to the error are a whole statement.
    fn parses(&self, keyword: usize) -> bool {
        let words: Vec<&str> = self.tokens[keyword..self.at]
            .iter()
            .map(|t| t.text)
            .collect();
        let text = format!("policy p {{ {} }}", words.join(" "));
        super::parse_once(&text, &text).is_ok()
    }

    fn spoiled(&self, statement: Option<usize>) -> Range<usize> {
        if self.kind(self.at) == g::FOREIGN_COMMENT || self.is(";") {
            return self.at..self.at + 1;
        }
        let start = statement.unwrap_or(self.at);
        if !(self.in_policy() || statement.is_some()) || self.kind(start) == g::POLICY {
            return 0..0;
        }
        let mut braces = self.unclosed(start, g::LBRACE, g::RBRACE);
        let ends = |&index: &usize| match self.kind(index) {
            g::RBRACE if braces == 0 => true,
            g::RBRACE => {
                braces -= 1;
                false
            }
            g::LBRACE => {
                braces += 1;
                false
            }
            kind => (is_statement(kind) || kind == g::POLICY) && self.opens_line(index),
        };
        start
            ..(self.at..self.tokens.len())
                .find(ends)
                .unwrap_or(self.tokens.len())
    }

    fn is(&self, text: &str) -> bool {
        self.tokens
            .get(self.at)
            .is_some_and(|token| token.text == text)
    }

    /// Something that belongs to another language, or came from a word processor.
    fn foreign_token(&self) -> Option<Mistake> {
        let token = self.tokens.get(self.at)?;
        let text = token.text;
        let first = text.chars().next()?;
        let not_operator = || format!("`{text}` is not an operator");
        let (message, help) = match (token.kind, text) {
            (g::OPEN_STRING, _) => (
                "this string is not closed".into(),
                "end it with `\"` on the same line",
            ),
            (g::FOREIGN_COMMENT, _) => (
                "this is not how a comment starts".into(),
                "start it with `#`",
            ),
            (g::FOREIGN_OPERATOR | g::STRAY, "&&" | "&") => (not_operator(), "write `and`"),
            (g::FOREIGN_OPERATOR | g::STRAY, "||" | "|") => (not_operator(), "write `or`"),
            (g::STRAY, "!") => (not_operator(), "write `not`, or `!=`"),
            _ if self.previous_kind() == g::MATCHES => (
                "this is not a pattern".into(),
                "write it between slashes on one line, as in /a+b/, with \\/ for a slash in it",
            ),
            (g::STRAY, ";") => ("a statement needs no `;`".into(), "remove it"),
            (g::FOREIGN_STRING | g::STRAY, _) if "'‘’“”„".contains(first) => (
                format!("a string cannot start with {first}"),
                "put it in straight double quotes: \"like this\"",
            ),
            (g::STRAY, _) if !first.is_ascii() => {
                let help = match first {
                    '–' | '—' | '−' => "write a plain `-`",
                    _ if first.is_whitespace() => "replace it with a plain space",
                    _ => "outside strings and comments, a policy is ASCII",
                };
                (
                    format!(
                        "unexpected character `{first}` (U+{:04X})",
                        u32::from(first)
                    ),
                    help,
                )
            }
            _ => return None,
        };
        Some((token.span(), message, help.to_owned()))
    }

    fn unknown_statement(&self, statement: Option<usize>) -> Option<Mistake> {
        let token = self.tokens.get(self.at)?;
        if statement.is_some()
            || !self.in_policy()
            || !matches!(token.kind, g::IDENTIFIER | g::EARLY_DATA)
        {
            return None;
        }
        let help = match nearest(token.text, &STATEMENTS) {
            _ if SETTINGS.contains(&token.text) => {
                "move it into a channel, as in `channel { cipher aes128  max_record 255 }`"
                    .to_owned()
            }
            Some(word) => format!("did you mean `{word}`?"),
            None => format!("a statement starts with {}", choices(&STATEMENTS)),
        };
        Some((
            token.span(),
            format!("unknown statement `{}`", token.text),
            help,
        ))
    }

    /// The common slips inside a statement.
    fn slip(&self, statement: usize) -> Option<Mistake> {
        let token = self.tokens.get(self.at)?;
        let (keyword, text) = (self.kind(statement), token.text);
        let mistake = |message: String, help: &str| Some((token.span(), message, help.to_owned()));
        if keyword != g::EXTRACT
            && let Some(span) = self.unquoted_name(statement)
        {
            let name = &self.source.text()[span.clone()];
            return Some((
                span,
                format!("`{name}` needs quotes"),
                format!("write \"{name}\""),
            ));
        }
        let is_literal = |kind| matches!(kind, g::STRING | g::NUMBER | g::DECIMAL | g::IDENTIFIER);
        let defines = matches!(keyword, g::SET | g::EXTRACT);
        match token.kind {
            g::ASSIGN if keyword == g::CHECK => {
                mistake("`=` does not compare".into(), "write `==`")
            }
            g::PLUS | g::MINUS if keyword == g::CHECK && self.follows_in(statement) => mistake(
                format!("in a `check`, sets that `{text}` joins need parentheses"),
                &format!("write `in (one {text} other)`"),
            ),
            g::CAPACITY if keyword == g::CHECK => mistake(
                "only a set that has a name has a `capacity`".into(),
                "write `set NAME = domains(\"FILE\") capacity 1000`, and check `in NAME`",
            ),
            g::STRING if keyword == g::CHECK && self.previous_kind() == g::IN => mistake(
                "`in` takes a set".into(),
                &format!("write `domains({text})` for a list's file or URL, or `==` for one value"),
            ),
            g::POLICY..=g::ENDS_WITH
                if defines && self.at == statement + 1 && !self.opens_line(self.at) =>
            {
                mistake(
                    format!("`{text}` is a reserved word"),
                    "choose another name",
                )
            }
            kind if is_literal(kind)
                && is_literal(self.previous_kind())
                && self.unclosed(statement, g::LBRACKET, g::RBRACKET) > 0 =>
            {
                mistake(
                    "a comma is missing before this".into(),
                    "separate a list's members with `,`",
                )
            }
            _ if keyword == g::CHECK && self.tokens[self.at - 1].text == "else" => mistake(
                "`else` takes a message in quotes".into(),
                "write `else \"Blocked at school.\"`",
            ),
            g::IDENTIFIER if !matches!(keyword, g::CHANNEL | g::MODE | g::DENY | g::REWRITE) => {
                let help = format!("did you mean `{}`?", nearest(text, &OPERATORS)?);
                mistake(format!("unexpected `{text}`"), &help)
            }
            _ => None,
        }
    }

    /// Whether the error lies after `in`, within one comparison.
    fn follows_in(&self, statement: usize) -> bool {
        let mut kinds = (statement..self.at).rev().map(|it| self.kind(it));
        kinds.find(|&it| matches!(it, g::IN | g::AND | g::OR | g::ELSE)) == Some(g::IN)
    }

    /// A run of tokens without spaces, such as `example.org` or `10.0.0.0/8`, around the error.
    fn unquoted_name(&self, statement: usize) -> Option<Span> {
        let part = |index: usize| match self.kind(index) {
            g::IDENTIFIER | g::NUMBER | g::DECIMAL | g::DOT | g::MINUS | g::PATTERN => true,
            g::STRAY => ["/", ":", "*"].contains(&self.tokens[index].text),
            _ => false,
        };
        let joins =
            |i: usize| part(i) && part(i + 1) && self.tokens[i].end() == self.tokens[i + 1].start;
        let first = (statement..self.at)
            .rev()
            .take_while(|&i| joins(i))
            .last()
            .unwrap_or(self.at);
        let last = (self.at..).find(|&i| !joins(i))?;
        let span = self.tokens[first].start..self.tokens[last].end();
        let text = &self.source.text()[span.clone()];
        (first < last && text.trim_end_matches(':').contains(['.', '/', ':'])).then_some(span)
    }

    fn unexpected(&self, statement: Option<usize>) -> Mistake {
        let end = self
            .tokens
            .get(self.at.wrapping_sub(1))
            .map_or(0..0, Token::span);
        let token = self.tokens.get(self.at);
        let Some(statement) = statement else {
            return self.outside_statement(token, end);
        };
        let keyword = &self.tokens[statement];
        let moved_on = |token: &&Token| {
            token.kind == g::RBRACE
                || (is_statement(token.kind) || token.kind == g::POLICY && !self.in_policy())
                    && self.opens_line(self.at)
        };
        if let Some(token) = token.filter(|token| !moved_on(token)) {
            let message = format!("unexpected `{}` in this `{}`", token.text, keyword.text);
            return (token.span(), message, form(keyword.kind));
        }
        let pairs = [
            (g::LBRACKET, g::RBRACKET, "]"),
            (g::LPAREN, g::RPAREN, ")"),
            (g::LBRACE, g::RBRACE, "}"),
        ];
        for (open, close, text) in pairs {
            if self.unclosed(statement, open, close) > 0 && self.kind(self.at) != close {
                let message = format!("this `{}` lacks a closing `{text}`", keyword.text);
                return (end, message, format!("add `{text}` after this"));
            }
        }
        (
            end,
            format!("this `{}` is not finished", keyword.text),
            form(keyword.kind),
        )
    }

    fn outside_statement(&self, token: Option<&Token>, end: Span) -> Mistake {
        match token {
            Some(token) if token.kind != g::POLICY || !self.in_policy() => {
                let help = match self.kind(self.at.wrapping_sub(2)) {
                    _ if self.in_policy() => {
                        format!("a statement starts with {}", choices(&STATEMENTS))
                    }
                    before if before == g::POLICY || self.previous_kind() == g::POLICY => {
                        "write `policy NAME {`, with a name made of letters, digits and `_`".into()
                    }
                    _ if nearest(token.text, &["policy"]).is_some() => {
                        "did you mean `policy`?".into()
                    }
                    _ => form(g::POLICY),
                };
                (token.span(), format!("unexpected `{}`", token.text), help)
            }
            _ if self.in_policy() => (
                end,
                "the policy lacks its closing `}`".into(),
                "add `}` after this".into(),
            ),
            _ => (end, "the policy is not finished".into(), form(g::POLICY)),
        }
    }
}

fn is_statement(kind: i32) -> bool {
    matches!(
        kind,
        g::SCOPE
            | g::CHANNEL
            | g::SET
            | g::EXTRACT
            | g::CHECK
            | g::REVEAL
            | g::TEST
            | g::MODE
            | g::DENY
            | g::REWRITE
    )
}

fn form(keyword: i32) -> String {
    match keyword {
        g::SCOPE => "write `scope any`, or join `port 853`, `host \"NAME\"`, `address \"CIDR\"`, `client \"CIDR\"` and `time \"HOURS\"` with `and` or `or`",
        g::CHANNEL => "write each setting as a name and its values: `channel { cipher aes128, chacha20  max_record 255 }`",
        g::SET => "write `set NAME = domains(\"FILE\") - domains[\"example.org\"]`, or `set NAME = [TXT, ANY]`",
        g::EXTRACT => "write `extract NAME = PROTOCOL.FIELD`, such as `extract name = dot.qname`",
        g::CHECK => "compare a field by `in`, `not in`, `==`, `!=`, `<`, `>`, `matches`, `contains`, `starts_with` or `ends_with`, and join comparisons with `and` or `or`",
        g::REVEAL => "write `reveal NAME, NAME`, with the names of extracts",
        g::MODE => "write `mode monitor`, or `mode enforce`",
        g::DENY => "write `deny with nxdomain`, `null` or `refused`; a `check` says what is denied",
        g::REWRITE => "write `rewrite \"www.search.example\" to \"safe.search.example\"`",
        g::TEST => "write `test allow dot(\"example.org\")`, or the same with `deny`",
        _ => "a policy file holds `policy NAME { … }` blocks, sets and `#` comments; `zkmbc new` writes one",
    }
    .to_owned()
}
