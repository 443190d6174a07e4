//! S-expressions.

use crate::Error;

const MAX_BYTES: usize = 256 << 20;
const MAX_NESTING: usize = 128;

pub(super) struct Expression<'a> {
    pub line: usize,
    pub shape: Shape<'a>,
}

pub(super) enum Shape<'a> {
    Atom(&'a str),
    List(Vec<Expression<'a>>),
}

impl<'a> Expression<'a> {
    pub fn error(&self, message: impl ToString) -> Error {
        error(self.line, &message.to_string())
    }

    pub fn atom(&self) -> Result<&'a str, Error> {
        match self.shape {
            Shape::Atom(atom) => Ok(atom),
            Shape::List(_) => Err(self.error("expected a name or a number, found a list")),
        }
    }

    pub fn number(&self) -> Result<u32, Error> {
        (self.atom()?.parse()).map_err(|_| self.error("expected a small number"))
    }

    pub fn list(&self) -> Result<&[Self], Error> {
        match &self.shape {
            Shape::List(items) => Ok(items),
            Shape::Atom(atom) => Err(self.error(format!("expected a list, found {atom:?}"))),
        }
    }

    /// The name that a list starts with, and its other items.
    pub fn form(&self) -> Option<(&'a str, &[Self])> {
        let (head, rest) = self.list().ok()?.split_first()?;
        Some((head.atom().ok()?, rest))
    }

    /// The items of a list after its head, which must be `head`.
    pub fn after(&self, head: &str) -> Result<&[Self], Error> {
        match self.form() {
            Some((found, rest)) if found == head => Ok(rest),
            _ => Err(self.error(format!("expected `({head} …)`"))),
        }
    }
}

fn error(line: usize, message: &str) -> Error {
    let message = message.to_owned();
    Error::Text { line, message }
}

/// Reads the one expression that `text` holds.
pub(super) fn read(text: &str) -> Result<Expression<'_>, Error> {
    if text.len() > MAX_BYTES {
        return Err(error(1, "the text is longer than 256 MiB"));
    }
    let mut open: Vec<(usize, Vec<Expression>)> = Vec::new();
    let mut items = Vec::new();
    for (line, content) in (1..).zip(text.lines()) {
        let mut rest = content.split(';').next().unwrap_or_default().trim_start();
        while !rest.is_empty() {
            let end = rest.find(|c: char| c == '(' || c == ')' || c.is_whitespace());
            let (token, after) = rest.split_at(end.unwrap_or(rest.len()).max(1));
            rest = after.trim_start();
            match token {
                "(" if open.len() == MAX_NESTING => {
                    return Err(error(line, "lists nest more than 128 deep"));
                }
                "(" => open.push((line, std::mem::take(&mut items))),
                ")" => {
                    let (line, outer) = open.pop().ok_or_else(|| error(line, "a stray `)`"))?;
                    let shape = Shape::List(std::mem::replace(&mut items, outer));
                    items.push(Expression { line, shape });
                }
                atom => items.push(Expression {
                    line,
                    shape: Shape::Atom(atom),
                }),
            }
        }
    }
    match (open.last(), items.pop()) {
        (Some((line, _)), _) => Err(error(*line, "this `(` is never closed")),
        (None, Some(only)) if items.is_empty() => Ok(only),
        (None, Some(extra)) => Err(extra.error("text follows the computation")),
        (None, None) => Err(error(1, "the text is empty")),
    }
}
