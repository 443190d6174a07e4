//! `extract`: fields of the standard library's protocols.

use zkmbc_parsers::{FieldRef, registry};
use zkmbc_statement::{Channel, Coverage};

use super::Checker;
use crate::diagnostic::{choices, suggest};
use crate::generated::parser as g;
use crate::limits;
use crate::policy::Extract;
use crate::syntax::ast;

impl Checker<'_> {
    /// The index of the extract. Without a name, it shares any earlier one of the same field.
    pub(super) fn extract(&mut self, name: Option<&str>, written: &ast::Field) -> Option<usize> {
        let field = self.field(written)?;
        let earlier = self
            .extracts
            .iter()
            .position(|extract| extract.field == field);
        if name.is_none() && earlier.is_some() {
            return earlier;
        }
        if self.extracts.len() == limits::DEFINITIONS {
            return self.too_many(written.span.clone(), "extracts");
        }
        let name = name.map_or_else(|| field.to_string(), str::to_owned);
        self.extracts.push(Extract {
            name,
            field,
            line: self.line(written.protocol),
        });
        Some(self.extracts.len() - 1)
    }

    fn field(&mut self, written: &ast::Field) -> Option<FieldRef> {
        let (word, name) = (written.protocol, written.name);
        let Some(protocol) = registry()
            .iter()
            .find(|protocol| protocol.name == word.text)
        else {
            let names: Vec<&str> = registry().iter().map(|protocol| protocol.name).collect();
            let help = with_field(name.text).unwrap_or_else(|| suggest(word.text, &names));
            return self.error(
                word.span(),
                format!("unknown protocol `{}`", word.text),
                help,
            );
        };
        let Some(field) = protocol.fields.iter().find(|field| field.name == name.text) else {
            let names: Vec<&str> = protocol.fields.iter().map(|field| field.name).collect();
            let message = format!("`{}` has no field `{}`", protocol.name, name.text);
            return self.error(name.span(), message, suggest(name.text, &names));
        };
        let argument = match written.argument {
            Some(token) if token.kind == g::PATTERN && field.takes_pattern() => {
                Some(token.text[1..token.text.len() - 1].to_owned())
            }
            Some(token) => Some(self.string(token)?),
            None => None,
        };
        let error = match FieldRef::new(protocol.name, field.name, argument.as_deref()) {
            Ok(field) => return Some(field),
            Err(error) => error,
        };
        let argument = if field.takes_pattern() {
            "(/BEFORE(VALUE)AFTER/)"
        } else if field.takes_argument() {
            "(\"name\")"
        } else {
            ""
        };
        let help = format!("write `{}.{}{argument}`", protocol.name, field.name);
        self.error(written.span.clone(), error.to_string(), help)
    }

    /// A resolver answers many queries on one connection.
    pub(super) fn warn_of_unproved_queries(&mut self, channel: &Channel) {
        let query = self
            .extracts
            .iter()
            .find(|extract| extract.field.protocol.name != "http");
        if let (Coverage::FirstRecord, Some(extract)) = (channel.coverage, query) {
            let message = format!(
                "`{}` is checked only in the first query of a connection",
                extract.field
            );
            let help =
                "under `prove first_record` later queries pass unproved; use `prove every_record`";
            self.warn(self.source.span_of_line(extract.line), message, help);
        }
    }
}

/// Suggests the protocols that have a field of this name.
pub(super) fn with_field(name: &str) -> Option<String> {
    let owners = registry()
        .iter()
        .filter(|protocol| protocol.fields.iter().any(|field| field.name == name));
    let fields: Vec<String> = owners
        .map(|protocol| format!("{}.{name}", protocol.name))
        .collect();
    let fields: Vec<&str> = fields.iter().map(String::as_str).collect();
    (!fields.is_empty()).then(|| format!("did you mean {}?", choices(&fields)))
}
