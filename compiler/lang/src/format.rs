//! The formatter. It moves only white space and the commas of lists, so comments stay in place.

use std::collections::HashSet;

use crate::diagnostic::Diagnostics;
use crate::generated::parser as g;
use crate::source::Source;
use crate::syntax::{self, Token, ast};

const INDENT: &str = "    ";
/// A list that would pass this column gets a line for each member.
const WIDTH: usize = 100;

/// Lays out a policy file in the standard way. Only errors of syntax prevent it.
pub fn format(file_name: &str, text: &str) -> Result<String, Diagnostics> {
    let source = Source::new(file_name, text)?;
    let parsed = syntax::parse(&source);
    Diagnostics::refuse(parsed.errors)?;

    let tokens = syntax::tokens(source.text());
    let mut printer = Printer {
        text: source.text(),
        line_openers: line_openers(&parsed.file),
        out: String::new(),
        previous: None,
        blocks: 0,
        line_indent: 0,
        groups: Vec::new(),
    };
    for index in 0..tokens.len() {
        printer.print(&tokens[index..]);
    }
    let mut out = printer.out;
    if !out.is_empty() {
        out.push('\n');
    }
    if text
        .split_once('\n')
        .is_some_and(|(first, _)| first.ends_with('\r'))
    {
        out = out.replace('\n', "\r\n");
    }
    // Added space must not carry a file past a limit.
    Source::new(&format!("{file_name} (once formatted)"), &out)?;
    Ok(out)
}

/// The offsets of policies, statements and settings.
fn line_openers(ast::File { policies, shared }: &ast::File) -> HashSet<usize> {
    let mut starts: HashSet<usize> = policies.iter().map(|policy| policy.span.start).collect();
    for statement in policies
        .iter()
        .flat_map(|policy| &policy.statements)
        .chain(shared)
    {
        starts.insert(statement.span.start);
        if let ast::Body::Channel(settings) = &statement.body {
            starts.extend(settings.iter().map(|setting| setting.name.start));
        }
    }
    starts
}

struct Printer<'a> {
    text: &'a str,
    line_openers: HashSet<usize>,
    out: String,
    previous: Option<Token<'a>>,
    /// Open braces.
    blocks: usize,
    line_indent: usize,
    groups: Vec<Group>,
}

/// An open parenthesis or bracket, with the indentation of the line that it stands on.
struct Group {
    kind: GroupKind,
    indent: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum GroupKind {
    Parentheses,
    FlatList,
    TallList,
}

impl<'a> Printer<'a> {
    /// Prints the first of `rest`.
    fn print(&mut self, rest: &[Token<'a>]) {
        let token = rest[0];
        let group = self.groups.last().map(|group| group.kind);
        let in_list = group.is_some_and(|kind| kind != GroupKind::Parentheses);
        if in_list && token.kind == g::COMMA {
            return;
        }
        if let Some(previous) = self.previous {
            self.separate(previous, rest);
        }
        self.out.push_str(token.text.trim_end());
        self.previous = Some(token);

        match token.kind {
            g::LBRACE => self.blocks += 1,
            g::RBRACE => self.blocks -= 1,
            g::LPAREN => self.open(GroupKind::Parentheses),
            g::LBRACKET => self.open(self.list_kind(rest)),
            g::RPAREN | g::RBRACKET => drop(self.groups.pop()),
            g::COMMENT => {}
            _ if in_list => {
                let next = rest[1..].iter().find(|next| next.kind != g::COMMA);
                let is_last = next.is_some_and(|next| next.kind == g::RBRACKET);
                if group == Some(GroupKind::TallList) || !is_last {
                    self.out.push(',');
                }
            }
            _ => {}
        }
    }

    fn open(&mut self, kind: GroupKind) {
        self.groups.push(Group {
            kind,
            indent: self.line_indent,
        });
    }

    fn list_kind(&self, rest: &[Token]) -> GroupKind {
        let close = rest
            .iter()
            .position(|token| token.kind == g::RBRACKET)
            .unwrap_or(0);
        let members = rest[1..close.max(1)]
            .iter()
            .filter(|token| token.kind != g::COMMA);
        let width: usize = members
            .map(|token| token.text.chars().count() + ", ".len())
            .sum();
        let column = self.out.chars().rev().take_while(|&c| c != '\n').count();
        let was_tall = self.text[rest[0].start..rest[close].start].contains('\n');
        if width > 0 && (was_tall || column + width - 1 > WIDTH) {
            GroupKind::TallList
        } else {
            GroupKind::FlatList
        }
    }

    fn separate(&mut self, previous: Token, rest: &[Token]) {
        let token = rest[0];
        let line_ends = self.text[previous.end()..token.start].matches('\n').count();
        if !self.breaks(previous, token, line_ends > 0) {
            let hugs = matches!(token.kind, g::RPAREN | g::RBRACKET | g::COMMA | g::DOT)
                || matches!(previous.kind, g::LPAREN | g::LBRACKET | g::DOT)
                || previous.kind == g::IDENTIFIER && matches!(token.kind, g::LPAREN | g::LBRACKET);
            if token.kind == g::COMMENT || !hugs {
                self.out.push(' ');
            }
            return;
        }
        let at_edge = matches!(previous.kind, g::LBRACE | g::LBRACKET | g::LPAREN)
            || matches!(token.kind, g::RBRACE | g::RBRACKET | g::RPAREN);
        let after_policy = self.blocks == 0 && previous.kind == g::RBRACE;
        let after_set = token.kind == g::POLICY && previous.kind != g::COMMENT;
        if after_policy || after_set || line_ends > 1 && !at_edge {
            self.out.push('\n');
        }
        self.line_indent = self.indent(rest);
        self.out.push('\n');
        self.out.push_str(&INDENT.repeat(self.line_indent));
    }

    /// A statement keeps the line breaks that its author put beside an operator or parenthesis.
    fn breaks(&self, previous: Token, token: Token, was_broken: bool) -> bool {
        let joins = |kind| matches!(kind, g::AND | g::OR | g::PLUS | g::MINUS);
        let may_break = joins(previous.kind)
            || joins(token.kind)
            || matches!(previous.kind, g::COMMA | g::LPAREN)
            || matches!(token.kind, g::RPAREN | g::CAPACITY)
            || token.text == "else";
        match token.kind {
            _ if previous.kind == g::COMMENT => true,
            g::COMMENT => was_broken,
            _ if self.opens_line(token) => true,
            _ if self
                .groups
                .last()
                .is_some_and(|group| group.kind == GroupKind::TallList) =>
            {
                true
            }
            _ => was_broken && may_break,
        }
    }

    fn opens_line(&self, token: Token) -> bool {
        token.kind == g::RBRACE || self.line_openers.contains(&token.start)
    }

    fn indent(&self, rest: &[Token]) -> usize {
        if let Some(group) = self.groups.last() {
            return group.indent + usize::from(!matches!(rest[0].kind, g::RPAREN | g::RBRACKET));
        }
        if rest[0].kind == g::RBRACE {
            return self.blocks - 1;
        }
        // A comment stands where the code after it does.
        let code = rest.iter().find(|token| token.kind != g::COMMENT);
        self.blocks + usize::from(code.is_some_and(|&code| !self.opens_line(code)))
    }
}
