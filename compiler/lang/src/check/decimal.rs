//! Comparisons of numbers that have a sign and decimals.

use std::cmp::Ordering;

use zkmbc_parsers::body::{Decimal, MAX_DECIMAL};

use super::Checker;
use super::condition::negate;
use crate::generated::parser as g;
use crate::policy::Condition;
use crate::syntax::Token;

impl Checker<'_> {
    pub(super) fn decimal(&mut self, token: Token) -> Option<Decimal> {
        if !matches!(token.kind, g::NUMBER | g::DECIMAL) {
            let message = format!("`{}` is not a number", token.text);
            return self.error(
                token.span(),
                message,
                "write one such as -12.50, without quotes",
            );
        }
        Decimal::parse(token.text.replace('_', "").as_bytes()).or_else(|| {
            let message = format!("a number may have at most {MAX_DECIMAL} characters");
            self.error(token.span(), message, "round it")
        })
    }

    /// `operator` is the kind of `==`, or of one of the four that order numbers.
    pub(super) fn compare_decimal(
        &mut self,
        extract: usize,
        operator: i32,
        literal: Token,
    ) -> Option<Condition> {
        let ordering = match operator {
            g::LESS | g::AT_LEAST => Ordering::Less,
            g::GREATER | g::AT_MOST => Ordering::Greater,
            _ => Ordering::Equal,
        };
        let comparison = Condition::Decimal {
            extract,
            ordering,
            bound: self.decimal(literal)?,
        };
        Some(match operator {
            g::AT_LEAST | g::AT_MOST => negate(comparison),
            _ => comparison,
        })
    }
}
