//! What happens to a denied request: `else`, `deny with`, `rewrite` and `mode`.

use zkmbc_parsers::{FieldKind, FieldRef, Value, dns};
use zkmbc_sets::CanonicalName;
use zkmbc_statement::{Feature, Rewrite};

use super::Checker;
use crate::diagnostic::suggest;
use crate::limits;
use crate::policy::{Check, Condition, DenyWith, Extract};
use crate::syntax::Token;
use crate::syntax::ast::{self, Body};

const MODES: [&str; 2] = ["enforce", "monitor"];

impl<'a> Checker<'a> {
    pub(super) fn check(
        &mut self,
        condition: &ast::Condition<'a>,
        message: Option<Token>,
        line: usize,
    ) -> Option<Check> {
        let condition = self.condition(condition);
        let message = message.map_or(Some(None), |it| self.message(it).map(Some));
        Some(Check {
            condition: condition?,
            line,
            message: message?,
            is_rewrite: false,
        })
    }

    fn message(&mut self, token: Token) -> Option<String> {
        self.new_word.get_or_insert(token.span());
        let text = self.string(token)?;
        let (message, help) = if text.trim().is_empty() {
            (
                "this message is empty".to_owned(),
                "write what the user should be told, or remove `else`",
            )
        } else if text.len() > limits::MESSAGE_BYTES {
            (
                format!("a message may have at most {} bytes", limits::MESSAGE_BYTES),
                "shorten it: it must fit in a DNS answer",
            )
        } else if text.contains(char::is_control) {
            (
                "a message is one line of text".to_owned(),
                "remove its escapes for line ends and other control characters",
            )
        } else {
            return Some(text);
        };
        self.error(token.span(), message, help)
    }

    pub(super) fn mode(&mut self, written: &ast::Policy<'a>) {
        let word = self.at_most_one(written, |it| match *it {
            Body::Mode(word) => Some(word),
            _ => None,
        });
        match word {
            Some(word) if !MODES.contains(&word.text) => {
                let help = match word.text {
                    "audit" => {
                        "audit mode is a setting of the middlebox; a trial is `mode monitor`".into()
                    }
                    other => suggest(other, &MODES),
                };
                self.report(word.span(), format!("unknown mode `{}`", word.text), help);
            }
            Some(word) if word.text == "monitor" => {
                if self
                    .require_room_for(Feature::Trial, word.span(), "this line")
                    .is_some()
                    && let Some(channel) = &mut self.channel
                {
                    channel.is_trial = true;
                }
            }
            _ => {}
        }
    }

    pub(super) fn deny_with(&mut self, written: &ast::Policy<'a>) -> DenyWith {
        let word = self.at_most_one(written, |it| match *it {
            Body::DenyWith(word) => Some(word),
            _ => None,
        });
        let Some(word) = word else {
            return DenyWith::default();
        };
        let is_dns = |it: &Extract| {
            matches!(
                it.field.field.kind,
                FieldKind::Dot(_) | FieldKind::Doh(_) | FieldKind::OdohTarget
            )
        };
        if !self.extracts.is_empty() && !self.extracts.iter().any(is_dns) {
            let help =
                "remove it: a denied HTTP request gets status 403, with the message of `else`";
            self.report(
                word.span(),
                "`deny with` is for DNS, and this policy reads no query",
                help,
            );
        }
        let known = DenyWith::ALL
            .into_iter()
            .find(|it| it.name().eq_ignore_ascii_case(word.text));
        known.unwrap_or_else(|| {
            let help = suggest(word.text, &DenyWith::ALL.map(DenyWith::name));
            self.report(
                word.span(),
                format!("cannot deny with `{}`", word.text),
                help,
            );
            DenyWith::default()
        })
    }

    fn at_most_one(
        &mut self,
        written: &ast::Policy<'a>,
        word: fn(&Body<'a>) -> Option<Token<'a>>,
    ) -> Option<Token<'a>> {
        let mut found = written
            .statements
            .iter()
            .filter_map(|it| Some((it.keyword, word(&it.body)?)));
        let (keyword, first) = found.next()?;
        self.new_word.get_or_insert(keyword.span());
        if let Some((second, _)) = found.next() {
            let help = format!("keep this one, or the one on line {}", self.line(keyword));
            self.report(
                second.span(),
                format!("a policy has one `{}`", keyword.text),
                help,
            );
        }
        Some(first)
    }

    /// Completes the channel, and gives the checks that deny each first name.
    pub(super) fn rewrites(&mut self, written: &ast::Policy<'a>) -> Vec<Check> {
        let mut rewrites: Vec<(Token, [CanonicalName; 2])> = Vec::new();
        for statement in &written.statements {
            if let Body::Rewrite { from, to } = statement.body {
                self.new_word.get_or_insert(statement.keyword.span());
                let names = self.rewrite([from, to], &rewrites);
                rewrites.extend(names.map(|it| (from, it)));
            }
        }
        let Some(extract) = rewrites.first().and_then(|it| self.query_name(it.0)) else {
            return Vec::new();
        };
        if let Some(channel) = &mut self.channel {
            let stored = |(_, [from, to]): &(_, [CanonicalName; 2])| Rewrite {
                from: from.as_str().into(),
                to: to.as_str().into(),
            };
            channel.rewrites = rewrites.iter().map(stored).collect();
        }
        let check = |(token, [from, _]): (Token, [CanonicalName; 2])| Check {
            condition: Condition::Not(
                Condition::Equals {
                    extract,
                    value: Value::Name(from),
                }
                .into(),
            ),
            line: self.line(token),
            message: None,
            is_rewrite: true,
        };
        rewrites.into_iter().map(check).collect()
    }

    fn rewrite(
        &mut self,
        tokens: [Token; 2],
        earlier: &[(Token, [CanonicalName; 2])],
    ) -> Option<[CanonicalName; 2]> {
        self.count_comparisons(1, tokens[0].span())?;
        let [from, to] = tokens.map(|it| self.rewritten_name(it));
        let (from, to) = (from?, to?);
        let clash = |is_it: &dyn Fn(&[CanonicalName; 2]) -> bool| {
            earlier
                .iter()
                .find(|it| is_it(&it.1))
                .map(|it| self.line(it.0))
        };
        let (message, help) = if from == to {
            (
                format!("{from} is rewritten to itself"),
                "give the name that should answer in its place",
            )
        } else if let Some(line) = clash(&|it| it[0] == from) {
            (
                format!("line {line} already rewrites {from}"),
                "keep one of the two",
            )
        } else if let Some(line) = clash(&|it| it[0] == to || it[1] == from) {
            (
                format!("this rewrite and the one on line {line} form a chain"),
                "rewrite both names to the last one",
            )
        } else {
            return Some([from, to]);
        };
        self.error(tokens[0].start..tokens[1].end(), message, help)
    }

    fn rewritten_name(&mut self, token: Token) -> Option<CanonicalName> {
        let text = self.string(token)?;
        let (message, help) = if text.parse::<std::net::IpAddr>().is_ok() {
            (
                "this is an address, and a rewrite joins two names",
                "give a name that has this address",
            )
        } else if text.contains('*') || text.starts_with('.') {
            (
                "a rewrite takes one whole name",
                "write a line for each name",
            )
        } else {
            return self.name(token);
        };
        self.error(token.span(), message, help)
    }

    /// The extract of the query's name: over DoH if the policy reads that, and else over DoT.
    fn query_name(&mut self, place: Token) -> Option<usize> {
        let kinds = Vec::from_iter(self.extracts.iter().map(|it| it.field.field.kind));
        let is_name = |it: &FieldKind| {
            matches!(
                it,
                FieldKind::Dot(dns::Part::Name) | FieldKind::Doh(dns::Part::Name)
            )
        };
        if let Some(index) = kinds.iter().position(is_name) {
            let is_it = |it: &&mut super::Binding| matches!(it.meaning, Some(super::Meaning::Extract(own)) if own == index);
            self.bindings
                .iter_mut()
                .filter(is_it)
                .for_each(|it| it.used = true);
            return Some(index);
        }
        let protocol = match &kinds[..] {
            kinds if kinds.iter().any(|it| matches!(it, FieldKind::Doh(_))) => "doh",
            kinds if kinds.iter().all(|it| matches!(it, FieldKind::Dot(_))) => "dot",
            _ => {
                return self.error(
                    place.span(),
                    "`rewrite` is for DNS, and this policy reads no query's name",
                    "move it to a policy on `dot` or `doh` fields",
                );
            }
        };
        let field = FieldRef::new(protocol, "qname", None).expect("a field of the registry");
        self.extracts.push(Extract {
            name: field.to_string(),
            field,
            line: self.line(place),
        });
        Some(self.extracts.len() - 1)
    }
}
