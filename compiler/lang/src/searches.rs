//! How the editions differ in their searches: edition 1 has plain expressions only, searches no
//! name, takes no wildcard from a list, and decodes nothing.

use zkmbc_patterns::{Error, Pattern};
use zkmbc_statement::Edition;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::policy::{Condition, Extract, Policy};

impl Policy {
    /// Makes its searches those of its edition.
    pub(crate) fn adapt_searches(&mut self) -> Result<(), Diagnostics> {
        if let Some(span) = self.new_search.clone()
            && self.edition == Edition::One
        {
            let message = "clients of edition 1 cannot run this search";
            let help = "use edition 2: edition 1 searches no name, and has no detectors, `secrets` or look-around, and 4096 states to a pattern";
            return Err(Diagnostic::error(&self.source, span, message, help).into());
        }
        if self.edition == Edition::One && !self.wildcards().is_empty() {
            *self = self.with_wildcards(&Default::default())?;
        }
        for check in &mut self.checks {
            adapt(&mut check.condition, &self.extracts, self.edition).map_err(|cause| {
                let span = self.source.span_of_line(check.line);
                Diagnostic::error(&self.source, span, cause.to_string(), "search for less")
            })?;
        }
        Ok(())
    }
}

fn adapt(condition: &mut Condition, extracts: &[Extract], edition: Edition) -> Result<(), Error> {
    match condition {
        Condition::And(parts) | Condition::Or(parts) => {
            return parts
                .iter_mut()
                .try_for_each(|it| adapt(it, extracts, edition));
        }
        Condition::Not(inner) => return adapt(inner, extracts, edition),
        Condition::Matches {
            extract, pattern, ..
        } if extracts[*extract].is_body() => match (edition, pattern.decodes()) {
            (Edition::One, true) => *pattern = Pattern::new(pattern.rules())?,
            (Edition::Two, false) => *pattern = Pattern::decoding(pattern.source())?,
            (Edition::One, false) | (Edition::Two, true) => {}
        },
        Condition::Matches { .. }
        | Condition::InSet { .. }
        | Condition::Equals { .. }
        | Condition::StartsWith { .. }
        | Condition::EndsWith { .. }
        | Condition::Less { .. }
        | Condition::Decimal { .. }
        | Condition::Any { .. } => {}
    }
    Ok(())
}
