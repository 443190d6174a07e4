//! `check`: comparisons of fields with constants and sets.

use zkmbc_parsers::{Type, Value};

use super::set::Members;
use super::{Checker, Meaning, field, whole_number};
use crate::diagnostic::Span;
use crate::generated::parser as g;
use crate::limits;
use crate::policy::Condition;
use crate::sets::Expression;
use crate::syntax::Token;
use crate::syntax::ast::{self, Subject};

impl<'a> Checker<'a> {
    pub(super) fn condition(&mut self, written: &ast::Condition<'a>) -> Option<Condition> {
        let comparison = match written {
            ast::Condition::Or(parts) => {
                return self.each(parts, Self::condition).map(Condition::Or);
            }
            ast::Condition::And(parts) => {
                return self.each(parts, Self::condition).map(Condition::And);
            }
            ast::Condition::Not(inner) => return self.condition(inner).map(negate),
            ast::Condition::Quantified { word, condition } => {
                return self.quantified(*word, condition);
            }
            ast::Condition::In { subject, set } => {
                let (extract, members) = (self.subject(subject), self.set(set));
                self.membership(extract?, members?, set.span.clone())
            }
            ast::Condition::Matches { subject, pattern } => {
                let extract = self.subject(subject);
                self.matches(extract, *pattern)
            }
            ast::Condition::Contains { subject, keywords } => {
                let extract = self.subject(subject);
                self.contains(extract, keywords)
            }
            ast::Condition::Detects {
                subject,
                group,
                name,
            } => {
                let extract = self.subject(subject);
                self.detects(extract, *group, *name)
            }
            ast::Condition::Compare {
                subject,
                operator,
                literal,
            } => {
                let extract = self.subject(subject)?;
                self.count_comparisons(1, operator.span())?;
                self.comparison(extract, *operator, *literal)
            }
        };
        self.alone(written, comparison?)
    }

    pub(super) fn subject(&mut self, subject: &Subject) -> Option<usize> {
        let name = match subject {
            Subject::Field(field) => return self.extract(None, field),
            Subject::Named(name) => *name,
        };
        let how = field::with_field(name.text)
            .unwrap_or_else(|| format!("define it, as in `extract {} = dot.qname`", name.text));
        match self.look_up(name, "field", how)? {
            Meaning::Extract(index) => Some(index),
            Meaning::Set(_) => {
                let help = format!("the field goes first: `FIELD in {}`", name.text);
                self.error(
                    name.span(),
                    format!("`{}` is a set, not a field", name.text),
                    help,
                )
            }
        }
    }

    fn membership(
        &mut self,
        extract: usize,
        members: Members<'a>,
        span: Span,
    ) -> Option<Condition> {
        let (name, ty) = self.name_and_type(extract);
        match (ty, members) {
            (Type::Name, Members::Names(expression, room)) => {
                self.count_comparisons(1, span.clone())?;
                let set = match expression {
                    Expression::Named(index) => index,
                    unnamed => self.add_set(self.quote(&span), span.clone(), unnamed, room)?,
                };
                if self.sets[set].is_private {
                    self.look_up_privately(extract, span)?;
                }
                Some(Condition::InSet { extract, set })
            }
            (Type::Name, Members::Values(_)) => {
                let help = "write `domains[…]` to cover each name and all below it, or `names[…]` for exact names";
                self.error(
                    span,
                    format!("`{name}` is a name, and this is a plain list"),
                    help,
                )
            }
            (_, Members::Names(..)) => {
                let (kind, example) = match ty {
                    Type::Text => ("a text", "[\"GET\", \"HEAD\"]"),
                    _ => ("a number", "[TXT, 255]"),
                };
                let help = format!("use a plain list, such as `{example}`");
                self.error(
                    span,
                    format!("`{name}` is {kind}, and this is a set of names"),
                    help,
                )
            }
            (_, Members::Values(values)) => {
                self.count_comparisons(values.len().max(1), span)?;
                let equals =
                    |this: &mut Self, (_, token): &(_, Token)| this.equals(extract, *token);
                self.each(&values, equals).map(Condition::Or)
            }
        }
    }

    fn comparison(&mut self, extract: usize, operator: Token, literal: Token) -> Option<Condition> {
        let (name, ty) = self.name_and_type(extract);
        if literal.kind == g::IDENTIFIER
            && self.declared.iter().any(|known| known.text == literal.text)
        {
            let help = format!(
                "`{}` takes a constant; for a set, use `in` or `not in`",
                operator.text
            );
            return self.error(
                literal.span(),
                format!("`{}` is not a constant", literal.text),
                help,
            );
        }
        if literal.kind == g::DECIMAL && matches!(ty, Type::Number { .. }) {
            let help = whole_number::help_for_decimal(
                &self.extracts[extract].field,
                literal.text,
                self.searches.has_channel,
            );
            let message = format!(
                "`{name}` is a whole number from 0 up, and cannot be {}",
                literal.text
            );
            return self.error(literal.span(), message, help);
        }
        if matches!(operator.kind, g::EQUAL | g::NOT_EQUAL) {
            let equals = self.equals(extract, literal)?;
            return Some(if operator.kind == g::EQUAL {
                equals
            } else {
                negate(equals)
            });
        }
        if !matches!(operator.kind, g::STARTS_WITH | g::ENDS_WITH) {
            return self.order(extract, operator, literal);
        }
        let mut text = match ty {
            Type::Name | Type::Text => self.text(literal, extract)?,
            Type::Number { .. } | Type::Decimal => {
                let message = format!(
                    "`{name}` is a number, and `{}` compares texts",
                    operator.text
                );
                return self.error(operator.span(), message, "use `==`, or `in` with a list");
            }
        };
        if ty == Type::Name {
            text.make_ascii_lowercase();
            self.check_name_affix(operator, literal, &text)?;
        }
        let value = Value::Text(text);
        Some(match operator.kind {
            g::STARTS_WITH => Condition::StartsWith { extract, value },
            _ => Condition::EndsWith { extract, value },
        })
    }

    fn equals(&mut self, extract: usize, literal: Token) -> Option<Condition> {
        if self.extracts[extract].field.ty() == Type::Decimal {
            return self.compare_decimal(extract, g::EQUAL, literal);
        }
        let value = self.value(literal, extract)?;
        Some(Condition::Equals { extract, value })
    }

    fn order(&mut self, extract: usize, operator: Token, literal: Token) -> Option<Condition> {
        let (name, ty) = self.name_and_type(extract);
        if ty == Type::Decimal {
            return self.compare_decimal(extract, operator.kind, literal);
        }
        if !matches!(ty, Type::Number { .. }) {
            let message = format!(
                "`{name}` is not a number, and `{}` compares numbers",
                operator.text
            );
            let field = &self.extracts[extract].field;
            let help = whole_number::help_for_order(
                field,
                literal.kind == g::DECIMAL,
                self.searches.has_channel,
            );
            return self.error(operator.span(), message, help);
        }
        let Value::Number(number) = self.value(literal, extract)? else {
            return None;
        };
        let less = Condition::Less {
            extract,
            bound: number + u64::from(matches!(operator.kind, g::AT_MOST | g::GREATER)),
        };
        Some(if matches!(operator.kind, g::LESS | g::AT_MOST) {
            less
        } else {
            negate(less)
        })
    }

    /// These compare characters, not labels, which is rarely meant at the end of a name.
    fn check_name_affix(&mut self, operator: Token, literal: Token, text: &[u8]) -> Option<()> {
        let shown = String::from_utf8_lossy(text);
        if operator.kind == g::ENDS_WITH && shown.ends_with('.') {
            return self.error(
                literal.span(),
                "names are compared without their final dot",
                "remove it",
            );
        }
        if operator.kind == g::ENDS_WITH && shown.contains('.') && !shown.starts_with(['.', '-']) {
            let help = format!("for a domain and all below it, write `in domains[\"{shown}\"]`");
            self.warn(
                literal.span(),
                format!("this also matches \"evil{shown}\""),
                help,
            );
        }
        Some(())
    }

    pub(super) fn name_and_type(&self, extract: usize) -> (String, Type) {
        (
            self.extracts[extract].name.clone(),
            self.extracts[extract].field.ty(),
        )
    }

    /// Reports only the comparison that crosses the limit.
    pub(super) fn count_comparisons(&mut self, count: usize, span: Span) -> Option<()> {
        let before = self.comparisons;
        self.comparisons += count;
        match (
            before > limits::COMPARISONS,
            self.comparisons > limits::COMPARISONS,
        ) {
            (false, true) => self.too_many_comparisons(span),
            (_, over) => (!over).then_some(()),
        }
    }

    pub(super) fn too_many_comparisons<T>(&mut self, span: Span) -> Option<T> {
        let message = format!(
            "a policy may make at most {} comparisons",
            limits::COMPARISONS
        );
        self.error(
            span,
            message,
            "each member of a plain list is one; a set of names of any size is one",
        )
    }
}

pub(super) fn negate(condition: Condition) -> Condition {
    Condition::Not(Box::new(condition))
}
