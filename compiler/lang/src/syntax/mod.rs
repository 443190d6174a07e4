//! Runs the generated lexer and parser.
//!
//! After a syntax error, the statement that holds it is blanked out and the file is parsed
//! again. So each mistake is reported once, and the statements around it are still checked.

pub mod ast;
mod build;
mod mistakes;

use std::sync::{Arc, OnceLock};

use antlr4_runtime::{
    CommonTokenStream, ErrorListener, InputStream, Parser as _, Recognizer, SyntaxErrorEvent,
    TokenView,
};

use crate::diagnostic::{Diagnostic, Span};
use crate::generated::lexer::ZkmbLexer;
use crate::generated::parser::{self as g, ZkmbParser};
use crate::limits;
use crate::source::Source;

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: i32,
    pub start: usize,
    pub text: &'a str,
}

impl<'a> Token<'a> {
    fn new(text: &'a str, token: TokenView) -> Option<Self> {
        use antlr4_runtime::Token as _;
        let span = token.byte_span().filter(|_| token.token_type() != g::EOF)?;
        Some(Self {
            kind: match token.token_type() {
                g::MODE..=g::ELSE => g::IDENTIFIER,
                kind => kind,
            },
            start: span.start,
            text: text.get(span)?,
        })
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn span(&self) -> Span {
        self.start..self.end()
    }
}

#[derive(Default)]
pub struct Parsed<'a> {
    /// Without the statements that have errors.
    pub file: ast::File<'a>,
    pub errors: Vec<Diagnostic>,
    /// The words of those statements: what they would have defined is not reported missing.
    pub skipped: Vec<Token<'a>>,
}

/// Every token, comments included.
pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut stream = CommonTokenStream::new(ZkmbLexer::new(InputStream::new(text)));
    stream.fill();
    stream
        .tokens()
        .filter_map(|token| Token::new(text, token))
        .collect()
}

pub fn parse(source: &Source) -> Parsed<'_> {
    let mut parsed = Parsed::default();
    let mut tokens = tokens(source.text());
    tokens.retain(|token| token.kind != g::COMMENT);
    if let Some(token) = too_deep(&tokens) {
        let message = format!("this is nested more than {} deep", limits::NESTING);
        let help = "split it into several checks or named sets";
        parsed
            .errors
            .push(Diagnostic::error(source, token.span(), message, help));
        return parsed;
    }

    mistakes::mark_keywords(source, &mut tokens);
    let mut remaining = source.text().to_owned();
    while parsed.errors.len() <= limits::ERRORS {
        let offset = match parse_once(&remaining, source.text()) {
            Ok(file) => return Parsed { file, ..parsed },
            Err(offset) => offset,
        };
        let at = tokens.partition_point(|token| token.start < offset);
        let (error, skip) = mistakes::describe(source, &tokens, at);
        parsed.errors.push(error);
        if skip.is_empty() {
            break;
        }
        let blank = tokens[skip.start].start..tokens[skip.end - 1].end();
        remaining.replace_range(blank.clone(), &" ".repeat(blank.len()));
        parsed.skipped.extend(tokens.drain(skip));
    }
    parsed
}

/// Parses `remaining`, whose offsets are those of `original`. Fails with the first error's offset.
fn parse_once<'a>(remaining: &str, original: &'a str) -> Result<ast::File<'a>, usize> {
    let lexer = ZkmbLexer::new(InputStream::new(remaining));
    let mut parser = ZkmbParser::new(CommonTokenStream::new(lexer));
    let first_error = FirstError::default();
    parser.remove_error_listeners();
    parser.add_error_listener(first_error.clone());
    // Error recovery can descend further than the parentheses suggest.
    parser.set_max_rule_depth(Some(4 * limits::NESTING + 17));
    let root = parser.document();
    if let Some(&offset) = first_error.0.get() {
        return Err(offset);
    }
    let root = root.ok().and_then(|root| parser.node(root).as_rule());
    root.and_then(|root| build::Builder { text: original }.document(root))
        .ok_or(usize::MAX)
}

#[derive(Clone, Default)]
struct FirstError(Arc<OnceLock<usize>>);

impl<R: Recognizer + ?Sized> ErrorListener<R> for FirstError {
    fn syntax_error(&mut self, _: &R, event: &SyntaxErrorEvent<'_>) {
        self.0
            .get_or_init(|| event.span.as_ref().map_or(usize::MAX, |span| span.start));
    }
}

fn too_deep<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t Token<'a>> {
    let mut enclosing = Vec::new();
    let mut depth = 0;
    tokens.iter().find(|token| {
        match token.kind {
            g::NOT => depth += 1,
            g::LPAREN => {
                depth += 1;
                enclosing.push(depth);
            }
            kind => {
                if kind == g::RPAREN {
                    enclosing.pop();
                }
                depth = enclosing.last().copied().unwrap_or(0);
            }
        }
        depth > limits::NESTING
    })
}
