//! Completion, from the words before the cursor, since half-typed text does not parse.

use lsp_types::{CompletionItem, CompletionItemKind as Kind};
use zkmbc_lang::DefinitionKind;
use zkmbc_parsers::{EXAMPLES, registry};

use crate::text::{Text, is_word};
use crate::vocabulary::{self as words, Words, describe_field};

pub fn complete(text: &Text, offset: usize) -> Vec<CompletionItem> {
    if !text.is_code(offset) {
        return Vec::new();
    }
    let start = text.word_at(offset).start;
    if let Some(qualifier) = text.qualifier(start) {
        let protocol = registry()
            .iter()
            .filter(|protocol| protocol.name == qualifier);
        let fields = protocol.flat_map(|protocol| protocol.fields);
        return fields
            .map(|field| item(field.name, Kind::FIELD, describe_field(field)))
            .collect();
    }

    let defined = |kind| {
        let all = text
            .definitions_around(offset)
            .into_iter()
            .filter(move |found| found.kind == kind);
        all.map(|found| {
            item(
                &text.text[found.name.clone()],
                Kind::VARIABLE,
                text.line_at(found.name.start).trim(),
            )
        })
    };
    let sets = || {
        defined(DefinitionKind::Set)
            .chain(keywords(&[words::SETS]))
            .collect()
    };
    let protocols = || {
        registry()
            .iter()
            .map(|protocol| item(protocol.name, Kind::MODULE, protocol.doc))
    };
    let place = Place::before(text, start);
    match (place.statement, place.previous) {
        _ if place.braces == 0 && place.opens_line => {
            keywords(&[words::POLICY, &words::STATEMENTS[2..3]])
        }
        ("channel", "cipher" | ",") => keywords(&[words::CIPHERS]),
        ("channel", "prove") => keywords(&[words::COVERAGES]),
        ("channel", "max_record" | "channel") => Vec::new(),
        _ if place.braces > 1 => keywords(&[words::SETTINGS]),
        ("scope", "scope" | "and" | "or" | "(") => keywords(&[words::SCOPES]),
        ("set", "=" | "+" | "-" | "(") | ("check", "in" | "+" | "-") => sets(),
        ("mode", "mode") => keywords(&[words::MODES]),
        ("deny", "deny") => keywords(&[words::WITH]),
        ("deny", "with") => keywords(&[words::DENIALS]),
        ("rewrite", name) if name.starts_with('"') && !place.opens_line => keywords(&[words::TO]),
        ("set", "private") => keywords(&[words::SETS]),
        ("reveal", "reveal" | ",") => defined(DefinitionKind::Extract).collect(),
        ("extract", "=") => protocols().collect(),
        ("check", "check" | "and" | "or" | "(") => defined(DefinitionKind::Extract)
            .chain(protocols())
            .chain(keywords(&[&words::COMPARISONS[..1], words::QUANTIFIERS]))
            .collect(),
        ("check", "not") => defined(DefinitionKind::Extract)
            .chain(protocols())
            .chain(keywords(&[&words::COMPARISONS[1..4], words::QUANTIFIERS]))
            .collect(),
        ("check" | "set", "[" | "," | "=") => words::symbols()
            .iter()
            .map(|(name, number)| item(name, Kind::CONSTANT, number.to_string()))
            .collect(),
        ("test", "test") => keywords(&[words::VERDICTS]),
        ("test", "allow" | "deny" | ",") => EXAMPLES
            .iter()
            .map(|example| item(example.name, Kind::FUNCTION, example.usage))
            .collect(),
        _ if place.opens_line => keywords(&[words::STATEMENTS]),
        ("scope", _) => keywords(&[words::JOINS]),
        ("check", _) => keywords(&[words::COMPARISONS, words::JOINS, words::ELSE]),
        ("set", "]" | ")") => keywords(&[words::CAPACITY]),
        _ => Vec::new(),
    }
}

struct Place<'a> {
    braces: usize,
    /// The keyword of the latest statement.
    statement: &'a str,
    /// The word or sign before the cursor's word.
    previous: &'a str,
    opens_line: bool,
}

impl<'a> Place<'a> {
    fn before(text: &'a Text, offset: usize) -> Self {
        let opens_line = text.line_before(offset).trim().is_empty();
        let mut place = Self {
            braces: 0,
            statement: "",
            previous: "",
            opens_line,
        };
        let mut rest = text.text[..offset].trim_start();
        while !rest.is_empty() {
            let ((token, after), rest_len) = (rest.split_at(token_length(rest)), rest.len());
            rest = after.trim_start();
            match token {
                _ if token.starts_with('#') => continue,
                "{" => place.braces += 1,
                "}" => place.braces = place.braces.saturating_sub(1),
                // There it is a verdict, or a name.
                "mode" | "deny" | "rewrite"
                    if !text.line_before(offset - rest_len).trim().is_empty()
                        && place.previous != "{" => {}
                _ if words::STATEMENTS.iter().any(|&(word, _)| word == token) => {
                    place.statement = token
                }
                "policy" => place.statement = "",
                _ => {}
            }
            place.previous = token;
        }
        place
    }
}

/// Of the word, string, comment or single sign that `rest` starts with.
fn token_length(rest: &str) -> usize {
    let line = rest.lines().next().unwrap_or(rest);
    let mut escaped = true;
    let closes = |c| !std::mem::replace(&mut escaped, c == '\\') && c == '"';
    match line.chars().next() {
        Some('#') | None => line.len(),
        Some('"') => line.find(closes).map_or(line.len(), |end| end + 1),
        Some(c) if is_word(c) => line.len() - line.trim_start_matches(is_word).len(),
        Some(c) => c.len_utf8(),
    }
}

fn keywords(groups: &[Words]) -> Vec<CompletionItem> {
    groups
        .iter()
        .copied()
        .flatten()
        .map(|&(word, doc)| item(word, Kind::KEYWORD, doc))
        .collect()
}

fn item(label: &str, kind: Kind, detail: impl Into<String>) -> CompletionItem {
    CompletionItem {
        label: label.to_owned(),
        kind: Some(kind),
        detail: Some(detail.into()),
        ..Default::default()
    }
}
