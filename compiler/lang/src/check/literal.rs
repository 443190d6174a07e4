//! Strings, numbers and names, and their reading as the value of a field.

use std::ops::RangeInclusive;

use zkmbc_parsers::{Type, Value};
use zkmbc_sets::CanonicalName;

use super::Checker;
use crate::diagnostic::nearest;
use crate::generated::parser as g;
use crate::syntax::Token;

impl Checker<'_> {
    pub(super) fn string(&mut self, token: Token) -> Option<String> {
        if token.kind != g::STRING {
            let help = format!("write \"{}\"", token.text);
            return self.error(token.span(), format!("`{}` needs quotes", token.text), help);
        }
        let mut rest = &token.text[1..token.text.len() - 1];
        let mut text = String::new();
        while let Some((plain, escape)) = rest.split_once('\\') {
            let Some((c, length)) = unescape(escape) else {
                let start = token.end() - escape.len() - 2;
                let span = start..start + 1 + escape.chars().next().map_or(0, char::len_utf8);
                let help = r#"the escapes are \\ \" \n \r \t and \x00 to \x7f; write paths with /"#;
                return self.error(span, "unknown escape", help);
            };
            text.push_str(plain);
            text.push(c);
            rest = &escape[length..];
        }
        Some(text + rest)
    }

    pub(super) fn number_in(
        &mut self,
        token: Token,
        range: RangeInclusive<u64>,
        what: &str,
    ) -> Option<u64> {
        let help = format!("write a number from {} to {}", range.start(), range.end());
        if token.kind != g::NUMBER {
            return self.error(token.span(), format!("{what} must be a number"), help);
        }
        let number = token
            .text
            .replace('_', "")
            .parse()
            .ok()
            .filter(|number| range.contains(number));
        number.or_else(|| {
            self.error(
                token.span(),
                format!("{what} cannot be {}", token.text),
                help,
            )
        })
    }

    pub(super) fn name(&mut self, token: Token) -> Option<CanonicalName> {
        let text = self.string(token)?;
        let error = match CanonicalName::parse(&text) {
            Ok(name) => return Some(name),
            Err(error) => error,
        };
        let help = if let Some(domain) = text.strip_prefix("*.").or(text.strip_prefix('.')) {
            format!("`domains[\"{domain}\"]` covers that name and all below it")
        } else if text.contains("://") && !text.ends_with('/') && text.matches('/').count() > 2 {
            format!(
                "write the name alone; a list's URL goes in parentheses: `domains({})`",
                token.text
            )
        } else if text.ends_with(".txt") && text.contains('/') {
            format!("a list file goes in parentheses: `domains({})`", token.text)
        } else {
            "write the name alone, such as \"example.org\", with no scheme, port or path".to_owned()
        };
        self.error(
            token.span(),
            format!("this is not a domain name: {error}"),
            help,
        )
    }

    pub(super) fn text(&mut self, token: Token, extract: usize) -> Option<Vec<u8>> {
        let text = self.string(token)?;
        let is_decoded =
            !self.searches.has_channel && self.extracts[extract].field.is_of_response_body();
        match text
            .chars()
            .find(|c| !is_decoded && !matches!(c, ' '..='~'))
        {
            None => Some(text.into_bytes()),
            Some(c) => {
                let help = "fields are printable ASCII; write an international name as xn--…";
                self.error(token.span(), format!("no field can hold {c:?}"), help)
            }
        }
    }

    /// Reads a literal as a value of a field that is no decimal.
    pub(super) fn value(&mut self, token: Token, extract: usize) -> Option<Value> {
        let (field, ty) = self.name_and_type(extract);
        match ty {
            Type::Name => self.name(token).map(Value::Name),
            Type::Text | Type::Decimal => self.text(token, extract).map(Value::Text),
            Type::Number { bits, symbols } => {
                let largest = u64::MAX >> (64 - bits);
                match token.kind {
                    g::NUMBER => self.number_in(token, 0..=largest, &format!("`{field}`")),
                    g::DECIMAL => self.error(
                        token.span(),
                        format!("`{field}` is a whole number with no sign"),
                        "only `response.decimal` and `response.capture_decimal` have signs and decimals",
                    ),
                    _ => self.symbol(token, symbols, &field),
                }
                .map(Value::Number)
            }
        }
    }

    fn symbol(&mut self, token: Token, symbols: &[(&str, u64)], field: &str) -> Option<u64> {
        if let Some(&(_, number)) = symbols
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(token.text))
        {
            return Some(number);
        }
        let names: Vec<&str> = symbols.iter().map(|&(name, _)| name).collect();
        let help = match (nearest(token.text.trim_matches('"'), &names), names.first()) {
            _ if token.text.contains(['.', '-']) => {
                "write a whole number, with no quotes, sign or point".to_owned()
            }
            (Some(name), _) => format!("did you mean `{name}`?"),
            (None, Some(name)) => {
                format!("write a number, or a name such as `{name}`, without quotes")
            }
            (None, None) => "write a number, without quotes".to_owned(),
        };
        self.error(
            token.span(),
            format!("`{field}` is a number, and has no value `{}`", token.text),
            help,
        )
    }
}

/// The character that the text after a backslash stands for, and that text's length.
fn unescape(escape: &str) -> Option<(char, usize)> {
    match *escape.as_bytes() {
        [quoted @ (b'\\' | b'"'), ..] => Some((quoted.into(), 1)),
        [b'n', ..] => Some(('\n', 1)),
        [b'r', ..] => Some(('\r', 1)),
        [b't', ..] => Some(('\t', 1)),
        [b'x', b'0'..=b'7', ..] => {
            Some((u8::from_str_radix(escape.get(1..3)?, 16).ok()?.into(), 3))
        }
        _ => None,
    }
}
