//! Warns of what a rule on the body cannot read.

use super::Checker;
use crate::policy::{Check, Condition};

/// The end of the path to which git posts a push.
const PUSH: &[u8] = b"/git-receive-pack";

impl Checker<'_> {
    pub(super) fn warn_of_opaque_bodies(&mut self, checks: &[Check]) {
        let Some(rule) = checks
            .iter()
            .find(|it| self.bars_content(&it.condition, true))
        else {
            return;
        };
        let may_push = (checks.iter()).all(|it| self.of_push(&it.condition) != Some(false));
        let (message, help) = match may_push {
            true => (
                "a search cannot see into git packs, archives, base64 or encrypted data, and this policy may allow a `git push`",
                "allow bodies only where they are needed; `check not http.path ends_with \"/git-receive-pack\"` stops a push",
            ),
            false => (
                "a search cannot see into archives, base64 or encrypted data",
                "it undoes percent-encoding and JSON's escapes, once; allow bodies only where they are needed",
            ),
        };
        self.warn(self.source.span_of_line(rule.line), message, help);
    }

    /// Whether a match in the body works against a request.
    fn bars_content(&self, condition: &Condition, is_wanted: bool) -> bool {
        match condition {
            Condition::And(parts) | Condition::Or(parts) => {
                parts.iter().any(|it| self.bars_content(it, is_wanted))
            }
            Condition::Not(inner) => self.bars_content(inner, !is_wanted),
            comparison => comparison.any_comparison(&|it, extract| {
                !is_wanted
                    && matches!(it, Condition::Matches { .. })
                    && self.extracts[extract].is_body()
            }),
        }
    }

    /// The condition's value for every push, or `None` if that depends on the push.
    fn of_push(&self, condition: &Condition) -> Option<bool> {
        let join = |parts: &[Condition], decisive: bool| {
            let values = Vec::from_iter(parts.iter().map(|it| self.of_push(it)));
            match values.contains(&Some(decisive)) {
                true => Some(decisive),
                false => (!values.contains(&None)).then_some(!decisive),
            }
        };
        let (extract, value) = match condition {
            Condition::And(parts) => return join(parts, false),
            Condition::Or(parts) => return join(parts, true),
            Condition::Not(inner) => return self.of_push(inner).map(|it| !it),
            Condition::Equals { extract, value } | Condition::EndsWith { extract, value } => {
                (extract, value)
            }
            Condition::InSet { .. }
            | Condition::StartsWith { .. }
            | Condition::Less { .. }
            | Condition::Decimal { .. }
            | Condition::Any { .. }
            | Condition::Matches { .. } => return None,
        };
        let (text, is_end) = (
            value.text()?,
            matches!(condition, Condition::EndsWith { .. }),
        );
        match self.extracts[*extract].field.field.name {
            "method" if !is_end => Some(text == b"POST"),
            "path" | "target" if is_end && PUSH.ends_with(text) => Some(true),
            "path" | "target" if !text.ends_with(PUSH) => Some(false),
            _ => None,
        }
    }
}
