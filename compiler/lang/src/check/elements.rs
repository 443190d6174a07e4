//! `some` and `every`: conditions on the elements of a JSON array.

use zkmbc_parsers::body::Field;
use zkmbc_parsers::body::path::Step;

use super::Checker;
use super::condition::negate;
use crate::diagnostic::suggest;
use crate::generated::parser as g;
use crate::policy::{Check, Condition};
use crate::syntax::Token;
use crate::syntax::ast;

const QUANTIFIERS: [&str; 2] = ["some", "every"];
const ORDERS: [i32; 4] = [g::LESS, g::AT_MOST, g::GREATER, g::AT_LEAST];

impl<'a> Checker<'a> {
    /// The path up to and with `[*]`, if the field has one.
    pub(super) fn array_of(&self, extract: usize) -> Option<Vec<Step>> {
        Some(
            Field::new(extract, &self.extracts[extract].field)?
                .elements()?
                .into(),
        )
    }

    pub(super) fn quantified(
        &mut self,
        word: Token,
        written: &ast::Condition<'a>,
    ) -> Option<Condition> {
        if !QUANTIFIERS.contains(&word.text) {
            let message = format!("`{}` cannot stand before a condition", word.text);
            return self.error(word.span(), message, suggest(word.text, &QUANTIFIERS));
        }
        if std::mem::replace(&mut self.is_quantified, true) {
            let message = format!("`{}` cannot stand inside `some` or `every`", word.text);
            return self.error(word.span(), message, "join the two with `and` or `or`");
        }
        let condition = self.condition(written);
        self.is_quantified = false;
        let condition = condition?;
        let extracts = Vec::from_iter(condition.comparisons().iter().map(|it| it.extract));
        let array = extracts.iter().find_map(|&it| self.array_of(it));
        let stranger = (extracts.iter()).find(|&&it| self.array_of(it) != array);
        let message = match (array.is_some(), stranger) {
            (true, None) if word.text == "some" => return Some(any(extracts[0], condition)),
            (true, None) => return Some(negate(any(extracts[0], negate(condition)))),
            (true, Some(&it)) => format!(
                "`{}` does not go over the array of this `{}`",
                self.extracts[it].name, word.text
            ),
            (false, _) => format!("no field in this `{}` goes over an array", word.text),
        };
        let help = "each field in it has a path with the same array, as `items[*].price` and `items[*].name` do";
        self.error(word.span(), message, help)
    }

    /// A comparison of elements that stands alone asks for some element.
    pub(super) fn alone(
        &mut self,
        written: &ast::Condition,
        comparison: Condition,
    ) -> Option<Condition> {
        let first = comparison.comparisons().first().map(|it| it.extract);
        let Some(extract) = first.filter(|&it| !self.is_quantified && self.array_of(it).is_some())
        else {
            return Some(comparison);
        };
        match written {
            ast::Condition::Compare { operator, .. } if operator.kind == g::NOT_EQUAL => self
                .error(
                    operator.span(),
                    "this could mean that one element differs, or that all do",
                    "put the comparison in `some(…)` or in `every(…)`",
                ),
            ast::Condition::Compare { operator, .. } if ORDERS.contains(&operator.kind) => {
                self.warn(
                    operator.span(),
                    "this holds if one element meets it, whatever the others are",
                    "put the comparison in `some(…)` or in `every(…)`",
                );
                Some(any(extract, comparison))
            }
            _ => Some(any(extract, comparison)),
        }
    }

    /// `a[*].x == 1 and a[*].y == 2` looks as if it spoke of one element.
    pub(super) fn warn_of_separate_elements(&mut self, checks: &[Check]) {
        for check in checks {
            if self.joins_elements(&check.condition) {
                self.warn(
                    self.source.span_of_line(check.line),
                    "the sides of this `and` may hold for different elements of the array",
                    "for one element, write `some(A and B)`; for any two, write two checks",
                );
            }
        }
    }

    fn joins_elements(&self, condition: &Condition) -> bool {
        let array = |part: &Condition| match part {
            Condition::Any { extract, .. } => self.array_of(*extract),
            _ => None,
        };
        match condition {
            Condition::Not(inner) => self.joins_elements(inner),
            Condition::Or(parts) => parts.iter().any(|it| self.joins_elements(it)),
            Condition::And(parts) => {
                let arrays = Vec::from_iter(parts.iter().filter_map(array));
                (1..arrays.len()).any(|at| arrays[..at].contains(&arrays[at]))
                    || parts.iter().any(|it| self.joins_elements(it))
            }
            _ => false,
        }
    }
}

fn any(extract: usize, condition: Condition) -> Condition {
    let condition = condition.into();
    Condition::Any { extract, condition }
}
