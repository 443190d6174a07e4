//! The grammar of RFC 8259, and the text that a string stands for.

use super::MAX_DEPTH;
use super::fault::{self, Fault};
use crate::Malformed;

pub struct Value<'a> {
    /// The offset of its first byte.
    pub at: usize,
    pub form: Form<'a>,
}

pub enum Form<'a> {
    /// As it is written, without a string's quotes.
    Scalar(&'a [u8]),
    Array(Vec<Value<'a>>),
    /// Each key is a scalar.
    Object(Vec<[Value<'a>; 2]>),
}

struct Parser<'a> {
    body: &'a [u8],
    at: usize,
}

pub fn parse(body: &[u8]) -> Result<Value<'_>, Fault> {
    let mut parser = Parser { body, at: 0 };
    let value = parser.value(0)?;
    match parser.token() {
        None => Ok(value),
        Some(_) => Err(parser.unexpected()),
    }
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<u8> {
        self.body.get(self.at).copied()
    }

    fn takes(&mut self, class: impl Fn(u8) -> bool) -> bool {
        let is_there = self.peek().is_some_and(class);
        self.at += usize::from(is_there);
        is_there
    }

    fn fault(&self, cause: Malformed) -> Fault {
        Fault::new(self.peek().map_or(fault::UNFINISHED, |_| cause), self.at)
    }

    fn unexpected(&self) -> Fault {
        self.fault(match self.peek() {
            Some(byte) if b"{}[]:,\"-0123456789tfn".contains(&byte) => fault::ORDER,
            _ => fault::STRAY,
        })
    }

    fn require(&mut self, cause: Malformed, class: impl Fn(u8) -> bool) -> Result<(), Fault> {
        match self.takes(class) {
            true => Ok(()),
            false => Err(self.fault(cause)),
        }
    }

    /// Moves to the next token, and gives its first byte.
    fn token(&mut self) -> Option<u8> {
        while self.takes(|it| b" \t\n\r".contains(&it)) {}
        self.peek()
    }

    fn value(&mut self, depth: usize) -> Result<Value<'a>, Fault> {
        let (first, at) = (self.token(), self.at);
        let form = match first {
            Some(b'[' | b'{') if depth == MAX_DEPTH => return Err(self.fault(fault::DEPTH)),
            Some(b'[') => Form::Array(self.list(b']', |it| it.value(depth + 1))?),
            Some(b'{') => Form::Object(self.list(b'}', |it| it.member(depth + 1))?),
            Some(b'"') => Form::Scalar(self.string()?),
            Some(b't') => Form::Scalar(self.word(b"true")?),
            Some(b'f') => Form::Scalar(self.word(b"false")?),
            Some(b'n') => Form::Scalar(self.word(b"null")?),
            Some(b'-' | b'0'..=b'9') => Form::Scalar(self.number()?),
            _ => return Err(self.unexpected()),
        };
        Ok(Value { at, form })
    }

    fn list<T>(
        &mut self,
        closer: u8,
        item: impl Fn(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        self.at += 1;
        let mut items = Vec::new();
        let mut goes_on = !matches!(self.token(), Some(b']' | b'}'));
        while goes_on {
            items.push(item(self)?);
            self.token();
            goes_on = self.takes(|it| it == b',');
        }
        match self.peek() {
            Some(b']' | b'}') => self.require(fault::BRACKET, |it| it == closer)?,
            _ => return Err(self.unexpected()),
        }
        Ok(items)
    }

    fn member(&mut self, depth: usize) -> Result<[Value<'a>; 2], Fault> {
        if self.token() != Some(b'"') {
            return Err(self.unexpected());
        }
        let key = self.value(depth)?;
        if self.token() != Some(b':') {
            return Err(self.unexpected());
        }
        self.at += 1;
        Ok([key, self.value(depth)?])
    }

    fn word(&mut self, word: &'a [u8]) -> Result<&'a [u8], Fault> {
        for &letter in word {
            self.require(fault::LITERAL, |it| it == letter)?;
        }
        Ok(word)
    }

    fn digits(&mut self) -> Result<(), Fault> {
        self.require(fault::NUMBER, |it| it.is_ascii_digit())?;
        while self.takes(|it| it.is_ascii_digit()) {}
        Ok(())
    }

    fn number(&mut self) -> Result<&'a [u8], Fault> {
        let start = self.at;
        self.takes(|it| it == b'-');
        if !self.takes(|it| it == b'0') {
            self.digits()?;
        }
        if self.takes(|it| it == b'.') {
            self.digits()?;
        }
        if self.takes(|it| it == b'e' || it == b'E') {
            self.takes(|it| it == b'+' || it == b'-');
            self.digits()?;
        }
        match self.peek() {
            Some(b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-') => Err(self.fault(fault::NUMBER)),
            _ => Ok(&self.body[start..self.at]),
        }
    }

    fn string(&mut self) -> Result<&'a [u8], Fault> {
        self.at += 1;
        let start = self.at;
        while !self.takes(|it| it == b'"') {
            if !self.takes(|it| it == b'\\') {
                self.require(fault::CONTROL, |it| it >= b' ')?;
            } else if self.takes(|it| it == b'u') {
                (0..4)
                    .try_for_each(|_| self.require(fault::ESCAPE, |it| it.is_ascii_hexdigit()))?;
            } else {
                self.require(fault::ESCAPE, |it| b"\"\\/bfnrt".contains(&it))?;
            }
        }
        let written = &self.body[start..self.at - 1];
        str::from_utf8(written).map_err(|it| Fault::new(fault::UTF8, start + it.valid_up_to()))?;
        Ok(written)
    }
}

/// What a scalar that was parsed stands for. `None` if it holds half of a surrogate pair.
pub fn decoded(written: &[u8]) -> Option<String> {
    let (mut units, mut chars) = (Vec::new(), str::from_utf8(written).ok()?.chars());
    while let Some(next) = chars.next() {
        if next != '\\' {
            units.extend_from_slice(next.encode_utf16(&mut [0; 2]));
            continue;
        }
        units.push(match chars.next()? {
            'u' => u16::from_str_radix(&String::from_iter(chars.by_ref().take(4)), 16).ok()?,
            'b' => 0x08,
            't' => 0x09,
            'n' => 0x0a,
            'f' => 0x0c,
            'r' => 0x0d,
            itself => itself as u16,
        });
    }
    String::from_utf16(&units).ok()
}
