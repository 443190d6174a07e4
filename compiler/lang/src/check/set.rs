//! `set`: sets of names, which become Merkle trees, and of values, which become comparisons.

use zkmbc_parsers::body::Decimal;
use zkmbc_parsers::{Type, registry};
use zkmbc_sets::{DEFAULT_DEPTH, MAX_DEPTH, capacity, depth_for};

use super::{Checker, Meaning};
use crate::diagnostic::{Span, suggest};
use crate::generated::parser as g;
use crate::limits;
use crate::sets::{Expression, ListFile, Set, Sign};
use crate::syntax::Token;
use crate::syntax::ast::{self, SetForm};

#[derive(Clone)]
pub(super) enum Members<'a> {
    Names(Expression, Room),
    /// They get their type from the field that they are compared with.
    Values(Vec<(Key, Token<'a>)>),
}

/// What the text says of a set's size.
#[derive(Clone, Copy, Default)]
pub(super) struct Room {
    entries: u64,
    /// A list file with no `capacity` is part of it.
    open: bool,
}

/// Makes `TXT` and `16` one member.
#[derive(Clone, PartialEq)]
pub(super) enum Key {
    Number(Decimal),
    Text(String),
}

impl<'a> Checker<'a> {
    pub(super) fn named_set(
        &mut self,
        name: Token,
        written: &ast::Set<'a>,
        limit: Option<Token>,
        is_private: bool,
    ) -> Option<Members<'a>> {
        match (self.set(written)?, limit) {
            (Members::Names(expression, mut room), _) => {
                if let Some(limit) = limit {
                    let entries = self.number_in(limit, 1..=capacity(MAX_DEPTH), "`capacity`")?;
                    room = Room {
                        entries,
                        open: false,
                    };
                }
                if is_private {
                    self.require_no_leak(&expression, true, &written.span)?;
                    room.entries *= Set::TOKENS_PER_ENTRY;
                }
                let index = self.add_set(name.text.to_owned(), name.span(), expression, room)?;
                self.sets[index].is_private = is_private;
                Some(Members::Names(Expression::Named(index), room))
            }
            (Members::Values(_), _) if is_private => self.error(
                written.span.clone(),
                "only a set of names can be private",
                "remove `private`",
            ),
            (Members::Values(_), Some(limit)) => self.error(
                limit.span(),
                "only a set of names has a `capacity`",
                "remove it",
            ),
            (values, None) => Some(values),
        }
    }

    pub(super) fn add_set(
        &mut self,
        name: String,
        span: Span,
        expression: Expression,
        room: Room,
    ) -> Option<usize> {
        if self.sets.len() == limits::DEFINITIONS {
            return self.too_many(span, "sets of names");
        }
        self.require_no_leak(&expression, false, &span)?;
        let least = if room.open { DEFAULT_DEPTH } else { 0 };
        let depth = depth_for(room.entries).unwrap_or(MAX_DEPTH).max(least);
        self.sets.push(Set {
            name,
            line: self.source.line_of(span.start),
            span,
            depth,
            expression,
            is_private: false,
            wildcards: Vec::new(),
        });
        Some(self.sets.len() - 1)
    }

    pub(super) fn set(&mut self, written: &ast::Set<'a>) -> Option<Members<'a>> {
        match &written.form {
            SetForm::Named(name) => {
                let how = format!("define it: `set {} = domains(\"FILE\")`", name.text);
                match self.look_up(*name, "set", how)? {
                    Meaning::Set(members) => Some(members),
                    Meaning::Extract(_) => {
                        let help = "a field can be compared only with sets and constants";
                        self.error(
                            name.span(),
                            format!("`{}` is a field, not a set", name.text),
                            help,
                        )
                    }
                }
            }
            SetForm::File { kind, path } => {
                let (exact, text) = (self.is_exact(*kind), self.string(*path));
                let list = ListFile {
                    path: text?,
                    exact: exact?,
                };
                Some(Members::Names(
                    Expression::File {
                        list,
                        span: path.span(),
                    },
                    Room {
                        entries: 0,
                        open: true,
                    },
                ))
            }
            SetForm::List {
                kind: Some(kind),
                items,
            } => {
                let exact = self.is_exact(*kind)?;
                let names = self.each(items, |this, item| this.name(*item))?;
                self.warn_of_file_as_name(*kind, items);
                let room = Room {
                    entries: names.len() as u64,
                    open: false,
                };
                Some(Members::Names(
                    Expression::Literal {
                        names,
                        exact,
                        line: self.line(*kind),
                    },
                    room,
                ))
            }
            SetForm::List { kind: None, items } => {
                let values = self.each(items, |this, &item| Some((this.key(item)?, item)))?;
                self.add_values(Vec::new(), values, &written.span)
            }
            SetForm::Sum(first, rest) => {
                let first = self.set(first);
                let rest = self.each(rest, |this, (sign, operand)| {
                    Some((*sign, this.set(operand)?))
                });
                rest?.into_iter().try_fold(first?, |sum, (sign, operand)| {
                    self.combine(sum, sign, operand)
                })
            }
        }
    }

    fn is_exact(&mut self, kind: Token) -> Option<bool> {
        match kind.text {
            "names" => Some(true),
            "domains" => Some(false),
            other => self.error(
                kind.span(),
                format!("unknown kind of set `{other}`"),
                suggest(other, &["domains", "names"]),
            ),
        }
    }

    /// `domains["blocked.txt"]` is a valid set, which blocks nothing that anyone meant.
    fn warn_of_file_as_name(&mut self, kind: Token, items: &[Token]) {
        let is_file = |item: &Token| {
            [".txt\"", ".csv\"", ".gz\"", ".conf\""]
                .iter()
                .any(|end| item.text.ends_with(end))
        };
        if let Some(item) = items.iter().find(|item| is_file(item)) {
            let help = format!(
                "to read a list, use parentheses: `{}({})`",
                kind.text, item.text
            );
            self.warn(
                item.span(),
                "this looks like a file, but is read as a domain name",
                help,
            );
        }
    }

    fn key(&mut self, item: Token) -> Option<Key> {
        match item.kind {
            g::STRING => self.string(item).map(Key::Text),
            g::NUMBER | g::DECIMAL => self.decimal(item).map(Key::Number),
            _ => {
                let symbols = registry()
                    .iter()
                    .flat_map(|protocol| protocol.fields)
                    .flat_map(|field| match field.ty {
                        Type::Number { symbols, .. } => symbols,
                        _ => &[],
                    });
                let symbols: Vec<_> = symbols.collect();
                if let Some((_, number)) = symbols
                    .iter()
                    .find(|(name, _)| name.eq_ignore_ascii_case(item.text))
                {
                    return Some(Key::Number(Decimal::unscaled(*number, 0)));
                }
                let names: Vec<&str> = symbols.iter().map(|(name, _)| *name).collect();
                let help = match crate::diagnostic::nearest(item.text, &names) {
                    Some(name) => format!("did you mean `{name}`, or the text \"{}\"?", item.text),
                    None => format!("write a number, or for a text, \"{}\"", item.text),
                };
                self.error(item.span(), format!("unknown value `{}`", item.text), help)
            }
        }
    }

    fn combine(
        &mut self,
        sum: Members<'a>,
        sign: Token,
        operand: Members<'a>,
    ) -> Option<Members<'a>> {
        let adds = sign.kind == g::PLUS;
        match (sum, operand) {
            (Members::Names(left, room), Members::Names(right, more)) => {
                let mut operands = match left {
                    Expression::Sum(operands) => operands,
                    first => vec![(Sign::Plus, first)],
                };
                if operands.len() == limits::DEFINITIONS {
                    let message =
                        format!("a set may join at most {} operands", limits::DEFINITIONS);
                    return self.error(sign.span(), message, "put the names together in one list");
                }
                operands.push((if adds { Sign::Plus } else { Sign::Minus }, right));
                // Taking a name out splits an interval, so it needs room as adding one does.
                let room = Room {
                    entries: room.entries.saturating_add(more.entries),
                    open: room.open || more.open,
                };
                Some(Members::Names(Expression::Sum(operands), room))
            }
            (Members::Values(values), Members::Values(more)) if adds => {
                self.add_values(values, more, &sign.span())
            }
            (Members::Values(mut values), Members::Values(less)) => {
                if let (Some((kept, _)), Some((taken, token))) = (values.first(), less.first()) {
                    self.same_kind(kept, taken, *token)?;
                }
                values.retain(|(key, _)| less.iter().all(|(other, _)| other != key));
                Some(Members::Values(values))
            }
            _ => {
                let message = format!("`{}` joins a set of names with a plain list", sign.text);
                self.error(
                    sign.span(),
                    message,
                    "write the list as `domains[…]` or `names[…]`",
                )
            }
        }
    }

    fn add_values(
        &mut self,
        mut values: Vec<(Key, Token<'a>)>,
        more: Vec<(Key, Token<'a>)>,
        span: &Span,
    ) -> Option<Members<'a>> {
        for (key, token) in more {
            if let Some((first, _)) = values.first() {
                self.same_kind(first, &key, token)?;
            }
            if values.iter().all(|(other, _)| *other != key) {
                values.push((key, token));
            }
            if values.len() > limits::COMPARISONS {
                return self.too_many_comparisons(span.start..span.start + 1);
            }
        }
        Some(Members::Values(values))
    }

    fn same_kind(&mut self, first: &Key, other: &Key, token: Token) -> Option<()> {
        if std::mem::discriminant(first) == std::mem::discriminant(other) {
            return Some(());
        }
        self.error(
            token.span(),
            "this set mixes numbers and texts",
            "put all of its members in quotes, or none",
        )
    }
}
