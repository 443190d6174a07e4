//! Parses one regular expression: the `regex` crate's syntax, and look-around of one character.

use regex_syntax::ast::ErrorKind;
use regex_syntax::hir::Hir;

use crate::Error;

const MAX_NESTING: u32 = 64;
const MAX_SOURCE: usize = 1 << 16;
const MAX_LOOK_AROUNDS: usize = 64;
/// The parser has no look-around, so each is handed to it as a group whose name starts so.
const MARK: &str = "zkmbc.look.";

#[derive(Clone, Copy)]
pub(crate) struct LookAround {
    pub is_behind: bool,
    pub is_negative: bool,
}

impl LookAround {
    pub fn named(name: &str) -> Option<Self> {
        let kind = name.strip_prefix(MARK)?;
        Some(Self {
            is_behind: kind.starts_with("true."),
            is_negative: kind.contains(".true."),
        })
    }
}

/// Also says whether it has a look-around.
pub(crate) fn parse(source: &str) -> Result<(Hir, bool), Error> {
    if source.len() > MAX_SOURCE {
        return Err(Error::Unsupported("more than 64 KiB of text"));
    }
    let mut text = source.to_owned();
    // Where each name ends, and how much longer it has made the text.
    let mut shifts = Vec::<(usize, usize)>::new();
    while shifts.len() <= MAX_LOOK_AROUNDS {
        let mut parser = regex_syntax::ParserBuilder::new()
            .unicode(false)
            .utf8(false)
            .nest_limit(MAX_NESTING)
            .build();
        let (at, cause) = match parser.parse(&text) {
            Ok(hir) => return Ok((hir, !shifts.is_empty())),
            Err(regex_syntax::Error::Parse(it))
                if *it.kind() == ErrorKind::UnsupportedLookAround =>
            {
                let span = it.span().start.offset..it.span().end.offset;
                let [is_behind, is_negative] = ['<', '!'].map(|it| text[span.clone()].contains(it));
                let group = format!("(?P<{MARK}{is_behind}.{is_negative}.{}>", shifts.len());
                let longer = group.len().saturating_sub(span.len());
                shifts.push((span.start + group.len(), longer));
                text.replace_range(span, &group);
                continue;
            }
            Err(regex_syntax::Error::Parse(it)) => (it.span().start.offset, it.kind().to_string()),
            Err(regex_syntax::Error::Translate(it)) => {
                (it.span().start.offset, it.kind().to_string())
            }
            Err(other) => (0, other.to_string()),
        };
        let added: usize = shifts.iter().filter(|it| it.0 <= at).map(|it| it.1).sum();
        let offset = source.floor_char_boundary(at.saturating_sub(added));
        return Err(Error::Syntax { offset, cause });
    }
    Err(Error::Unsupported("more than 64 look-arounds"))
}
