//! The verdict on one request of a stream, as far as it has come.

use zkmbc_parsers::stream::{Head, Text};
use zkmbc_parsers::{Value, guard};
use zkmbc_patterns::Progress;
use zkmbc_sets::CanonicalName;
use zkmbc_statement::stream::{BodyKind, Misplaced};

use super::{Place, WEBSOCKET};
use crate::evaluate::Membership;
use crate::policy::{Check, Condition, Policy};

/// A policy that streams, with its sets.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub policy: &'a Policy,
    pub sets: &'a dyn Membership,
}

/// It holds nothing of the request, so it may be logged.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Denial {
    /// The place of the policy among those that were given.
    pub policy: usize,
    /// That of the check, if it is one that fails.
    pub line: Option<usize>,
    pub reason: String,
}

impl Denial {
    pub(super) fn because(reason: impl ToString) -> Self {
        Self {
            policy: 0,
            line: None,
            reason: reason.to_string(),
        }
    }
}

impl Condition {
    /// The value of an `and` or an `or` whose parts have these, in Kleene's logic.
    pub(super) fn of_parts(&self, parts: &[Option<bool>]) -> Option<bool> {
        let decisive = matches!(self, Self::Or(_));
        match parts.contains(&Some(decisive)) {
            true => Some(decisive),
            false => (!parts.contains(&None)).then_some(!decisive),
        }
    }
}

impl Rules<'_> {
    pub fn judge_head(self, head: &Head) -> Result<(), Denial> {
        let patterns = self.policy.body_patterns();
        if head.body == BodyKind::WebSocket && !patterns.is_empty() {
            return Err(Denial::because(Misplaced::WebSocket));
        }
        if self.policy.forbids_encoding() && head.is_encoded() {
            return Err(Denial::because(format!(
                "{}, and a rule reads its body",
                guard::CONTENT_ENCODING
            )));
        }
        let may_be_empty = !matches!(head.body, BodyKind::Length(_));
        let found = Vec::from_iter(patterns.iter().map(|it| may_be_empty && it.is_match(b"")));
        self.judge(self.policy.checks.iter(), head, &found)
    }

    /// As if the body ended here. `searches` has one for each of the body's patterns.
    pub(super) fn judge_body(self, head: &Head, searches: &[Progress]) -> Result<(), Denial> {
        let patterns = self.policy.body_patterns().into_iter().zip(searches);
        let found = Vec::from_iter(patterns.map(|(pattern, it)| pattern.matches_at_end(it)));
        match found.contains(&true) {
            true => self.judge(self.policy.checks_of_body(), head, &found),
            false => Ok(()),
        }
    }

    /// Fails only if no later byte could help.
    pub(super) fn judge_found(self, head: &Head, searches: &[Progress]) -> Result<(), Denial> {
        let patterns = self.policy.body_patterns().into_iter().zip(searches);
        let found = Vec::from_iter(patterns.map(|(pattern, it)| pattern.is_found(it)));
        self.judge(self.policy.checks_of_body(), head, &found)
    }

    fn judge<'c>(
        self,
        checks: impl Iterator<Item = &'c Check>,
        head: &Head,
        found: &[bool],
    ) -> Result<(), Denial> {
        let found = &mut found.iter().copied();
        for &Check {
            ref condition,
            line,
            ..
        } in checks
        {
            let reason = match self.decide(condition, head, found) {
                Some(true) => continue,
                Some(false) => format!("the check on line {line} fails"),
                None => format!(
                    "the check on line {line} is undecided: servers differ on how to read what it compares"
                ),
            };
            return Err(Denial {
                line: Some(line),
                ..Denial::because(reason)
            });
        }
        Ok(())
    }

    /// In Kleene's logic. Each search of the body takes the next of `found`.
    pub(super) fn decide(
        self,
        condition: &Condition,
        head: &Head,
        found: &mut dyn Iterator<Item = bool>,
    ) -> Option<bool> {
        let extract = match condition {
            Condition::Not(inner) => return self.decide(inner, head, found).map(|it| !it),
            Condition::And(parts) | Condition::Or(parts) => {
                let parts = Vec::from_iter(parts.iter().map(|it| self.decide(it, head, found)));
                return condition.of_parts(&parts);
            }
            _ => condition.comparisons()[0].extract,
        };
        let text = match self.policy.place(extract)? {
            Place::Body => return found.next(),
            Place::Host => {
                return self.decide_host(
                    condition,
                    CanonicalName::from_labels(head.host.split('.')).ok()?,
                );
            }
            Place::Text(subject) => {
                return head.text(&subject).decide(&condition.test(Some(&subject))?);
            }
            Place::Method => {
                Text::plain(&*head.method).wild_if(head.method.contains(char::is_lowercase))
            }
            Place::Version => Text::plain(head.version),
            Place::Upgrade if head.body == BodyKind::WebSocket => Text::plain(WEBSOCKET),
            Place::Upgrade => Text::default(),
        };
        text.decide(&condition.test(None)?)
    }

    fn decide_host(self, condition: &Condition, host: CanonicalName) -> Option<bool> {
        match condition {
            Condition::InSet { set, .. } => {
                Some((self.policy).is_member(self.sets, *set, &host, Policy::DEFAULT_QUERY_TYPE))
            }
            Condition::Matches { pattern, .. } => Some(pattern.is_match(&host.bytes())),
            Condition::Equals { value, .. } => Some(Value::Name(host) == *value),
            Condition::StartsWith { value, .. } => Some(Value::Name(host).starts_with(value)),
            Condition::EndsWith { value, .. } => Some(Value::Name(host).ends_with(value)),
            _ => None,
        }
    }
}
