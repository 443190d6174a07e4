//! From ANTLR's parse tree to the syntax tree. A part is `None` only in a tree with errors.

use antlr4_runtime::{RuleNodeView as Rule, Token as _};

use super::Token;
use super::ast::{
    Body, Condition, ExampleCall, Field, File, Policy, Scope, Set, SetForm, Setting, Statement,
    Subject,
};
use crate::diagnostic::Span;
use crate::generated::parser as g;

pub struct Builder<'a> {
    pub text: &'a str,
}

impl<'a> Builder<'a> {
    pub fn document(&self, rule: Rule) -> Option<File<'a>> {
        Some(File {
            policies: self.each(rule, g::RULE_POLICY, Self::policy)?,
            shared: self.each(rule, g::RULE_SET, Self::statement)?,
        })
    }

    fn policy(&self, rule: Rule) -> Option<Policy<'a>> {
        Some(Policy {
            name: self.token(rule, g::IDENTIFIER)?,
            span: span(rule)?,
            statements: self.each(rule, g::RULE_STATEMENT, |this, it| {
                this.statement(it.children().next()?.as_rule()?)
            })?,
        })
    }

    fn statement(&self, rule: Rule) -> Option<Statement<'a>> {
        let name = || self.token(rule, g::IDENTIFIER);
        let body = match rule.rule_index() {
            g::RULE_SCOPE => Body::Scope(self.scope(rule.child_rule(g::RULE_SCOPE_OR)?)?),
            g::RULE_CHANNEL => Body::Channel(self.each(rule, g::RULE_SETTING, Self::setting)?),
            g::RULE_SET => Body::Set {
                name: name()?,
                is_private: rule.has_token(g::PRIVATE),
                value: self.set_sum(rule.child_rule(g::RULE_SET_SUM)?)?,
                capacity: rule
                    .child_rule(g::RULE_CAPACITY)
                    .and_then(|c| self.token(c, g::NUMBER)),
            },
            g::RULE_EXTRACT => Body::Extract {
                name: name()?,
                field: self.field(rule.child_rule(g::RULE_FIELD)?)?,
            },
            g::RULE_CHECK => Body::Check {
                condition: self.disjunction(rule.child_rule(g::RULE_DISJUNCTION)?)?,
                message: self.token(rule, g::STRING),
            },
            g::RULE_POLICY_MODE => Body::Mode(self.tokens(rule).last()?),
            g::RULE_DENY => Body::DenyWith(self.tokens(rule).last()?),
            g::RULE_REWRITE => Body::Rewrite {
                from: self.token(rule, g::STRING)?,
                to: self.tokens(rule).last()?,
            },
            g::RULE_REVEAL => Body::Reveal(
                self.tokens(rule)
                    .filter(|it| it.kind == g::IDENTIFIER)
                    .collect(),
            ),
            _ => Body::Test {
                expect: name()?,
                requests: self.each(rule, g::RULE_REQUEST, Self::request)?,
            },
        };
        Some(Statement {
            keyword: self.tokens(rule).next()?,
            span: span(rule)?,
            body,
        })
    }

    fn scope(&self, rule: Rule) -> Option<Scope<'a>> {
        let conjunction = |this: &Self, rule: Rule| {
            joined(
                this.each(rule, g::RULE_SCOPE_ATOM, Self::scope_atom)?,
                Scope::And,
            )
        };
        joined(self.each(rule, g::RULE_SCOPE_AND, conjunction)?, Scope::Or)
    }

    fn scope_atom(&self, rule: Rule) -> Option<Scope<'a>> {
        if let Some(inner) = rule.child_rule(g::RULE_SCOPE_OR) {
            return self.scope(inner);
        }
        let mut tokens = self.tokens(rule);
        Some(Scope::Term {
            word: tokens.next()?,
            value: tokens.next(),
        })
    }

    fn setting(&self, rule: Rule) -> Option<Setting<'a>> {
        Some(Setting {
            name: self.tokens(rule).next()?,
            values: self.literals(rule)?,
        })
    }

    fn set_sum(&self, rule: Rule) -> Option<Set<'a>> {
        let mut operands = self
            .each(rule, g::RULE_SET_ATOM, Self::set_atom)?
            .into_iter();
        let first = operands.next()?;
        let rest: Vec<_> = self.tokens(rule).zip(operands).collect();
        if rest.is_empty() {
            return Some(first);
        }
        Some(Set {
            span: span(rule)?,
            form: SetForm::Sum(Box::new(first), rest),
        })
    }

    fn set_atom(&self, rule: Rule) -> Option<Set<'a>> {
        if let Some(inner) = rule.child_rule(g::RULE_SET_SUM) {
            return self.set_sum(inner);
        }
        let word = self.token(rule, g::IDENTIFIER);
        let form = match (rule.child_rule(g::RULE_LIST), self.token(rule, g::STRING)) {
            (Some(list), _) => SetForm::List {
                kind: word,
                items: self.literals(list)?,
            },
            (None, Some(path)) => SetForm::File { kind: word?, path },
            (None, None) => SetForm::Named(word?),
        };
        Some(Set {
            span: span(rule)?,
            form,
        })
    }

    fn field(&self, rule: Rule) -> Option<Field<'a>> {
        let mut words = self
            .tokens(rule)
            .filter(|token| token.kind == g::IDENTIFIER);
        Some(Field {
            span: span(rule)?,
            protocol: words.next()?,
            name: words.next()?,
            argument: (self.token(rule, g::STRING)).or_else(|| self.token(rule, g::PATTERN)),
        })
    }

    fn disjunction(&self, rule: Rule) -> Option<Condition<'a>> {
        let conjunction = |this: &Self, rule: Rule| {
            joined(
                this.each(rule, g::RULE_NEGATION, Self::negation)?,
                Condition::And,
            )
        };
        joined(
            self.each(rule, g::RULE_CONJUNCTION, conjunction)?,
            Condition::Or,
        )
    }

    fn negation(&self, rule: Rule) -> Option<Condition<'a>> {
        let inner = (rule.children().filter_map(|child| child.as_rule()))
            .find(|it| it.rule_index() != g::RULE_WORD)?;
        match inner.rule_index() {
            g::RULE_NEGATION => Some(Condition::Not(Box::new(self.negation(inner)?))),
            g::RULE_DISJUNCTION => Some(match self.token(rule, g::IDENTIFIER) {
                Some(word) => Condition::Quantified {
                    word,
                    condition: self.disjunction(inner)?.into(),
                },
                None => self.disjunction(inner)?,
            }),
            _ => self.comparison(inner),
        }
    }

    fn comparison(&self, rule: Rule) -> Option<Condition<'a>> {
        let subject = match rule.child_rule(g::RULE_FIELD) {
            Some(field) => Subject::Field(self.field(field)?),
            None => Subject::Named(self.token(rule, g::IDENTIFIER)?),
        };
        let set = match (
            rule.child_rule(g::RULE_SET_ATOM),
            self.token(rule, g::STRING),
        ) {
            (Some(set), _) => Some(self.set_atom(set)?),
            (None, keyword) => keyword.map(|it| Set {
                span: it.span(),
                form: SetForm::List {
                    kind: None,
                    items: vec![it],
                },
            }),
        };
        let condition = match (self.token(rule, g::PATTERN), set) {
            (Some(pattern), _) => Condition::Matches { subject, pattern },
            (None, Some(keywords)) if rule.has_token(g::CONTAINS) => {
                Condition::Contains { subject, keywords }
            }
            (None, Some(set)) => Condition::In { subject, set },
            (None, None) if let Some(detector) = rule.child_rule(g::RULE_DETECTOR) => {
                Condition::Detects {
                    subject,
                    group: self.tokens(detector).next()?,
                    name: self.tokens(detector).last()?,
                }
            }
            (None, None) => Condition::Compare {
                subject,
                operator: self.tokens(rule).last()?,
                literal: self.literals(rule)?.pop()?,
            },
        };
        Some(if rule.has_token(g::NOT) {
            Condition::Not(Box::new(condition))
        } else {
            condition
        })
    }

    fn request(&self, rule: Rule) -> Option<ExampleCall<'a>> {
        let kind = self.token(rule, g::IDENTIFIER)?;
        Some(ExampleCall {
            span: span(rule)?,
            kind,
            arguments: self.literals(rule)?,
        })
    }

    fn literals(&self, rule: Rule) -> Option<Vec<Token<'a>>> {
        self.each(rule, g::RULE_LITERAL, |this, literal| {
            this.tokens(literal).next()
        })
    }

    fn each<T>(
        &self,
        rule: Rule,
        index: usize,
        build: impl Fn(&Self, Rule) -> Option<T>,
    ) -> Option<Vec<T>> {
        rule.child_rules(index)
            .map(|child| build(self, child))
            .collect()
    }

    fn token(&self, rule: Rule, kind: i32) -> Option<Token<'a>> {
        self.tokens(rule).find(|token| token.kind == kind)
    }

    fn tokens(&self, rule: Rule) -> impl Iterator<Item = Token<'a>> {
        rule.children().filter_map(|child| {
            let word = child.as_rule().filter(|it| it.rule_index() == g::RULE_WORD);
            let child = word.map_or(Some(child), |it| it.children().next())?;
            Token::new(self.text, child.as_terminal()?.symbol())
        })
    }
}

fn span(rule: Rule) -> Option<Span> {
    Some(rule.start()?.byte_span()?.start..rule.stop()?.byte_span()?.end)
}

fn joined<T>(mut parts: Vec<T>, join: fn(Vec<T>) -> T) -> Option<T> {
    if parts.len() == 1 {
        parts.pop()
    } else {
        Some(join(parts))
    }
}
