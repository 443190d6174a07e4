//! `private`: sets whose names clients never get.

use zkmbc_statement::Feature;

use super::Checker;
use crate::diagnostic::Span;
use crate::sets::Expression;

impl Checker<'_> {
    /// Clients get the policy's text, and the names of every set that is not private.
    pub(super) fn require_no_leak(
        &mut self,
        expression: &Expression,
        is_private: bool,
        span: &Span,
    ) -> Option<()> {
        let (message, help) = match expression {
            Expression::Sum(operands) => {
                return operands
                    .iter()
                    .try_for_each(|(_, it)| self.require_no_leak(it, is_private, span));
            }
            Expression::Named(index) if self.sets[*index].is_private => (
                format!(
                    "the private set `{}` cannot be part of another set",
                    self.sets[*index].name
                ),
                "check it by itself, and join the comparisons with `and` or `or`",
            ),
            Expression::Named(_) | Expression::Literal { .. } if is_private => (
                "a private set is made of list files alone".to_owned(),
                "clients read the policy's text; write `private domains(\"FILE\")`",
            ),
            _ => return Some(()),
        };
        self.error(span.clone(), message, help)
    }

    pub(super) fn look_up_privately(&mut self, extract: usize, span: Span) -> Option<()> {
        self.require_room_for(Feature::PrivateList, span.clone(), "make the set public")?;
        let field = self.extracts[extract].field.stored();
        if *self
            .channel
            .as_mut()?
            .private_field
            .get_or_insert(field.clone())
            != field
        {
            return self.error(
                span,
                "a policy can look up only one field in private sets",
                "write a policy for each field",
            );
        }
        Some(())
    }
}
