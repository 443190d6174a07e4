//! A policy file as written, before any word has been given a meaning.

use crate::diagnostic::Span;

use super::Token;

#[derive(Default)]
pub struct File<'a> {
    pub policies: Vec<Policy<'a>>,
    /// The `set` statements outside any policy.
    pub shared: Vec<Statement<'a>>,
}

pub struct Policy<'a> {
    pub name: Token<'a>,
    pub span: Span,
    pub statements: Vec<Statement<'a>>,
}

pub struct Statement<'a> {
    pub keyword: Token<'a>,
    pub span: Span,
    pub body: Body<'a>,
}

pub enum Body<'a> {
    Scope(Scope<'a>),
    Channel(Vec<Setting<'a>>),
    Set {
        name: Token<'a>,
        is_private: bool,
        value: Set<'a>,
        capacity: Option<Token<'a>>,
    },
    Extract {
        name: Token<'a>,
        field: Field<'a>,
    },
    Check {
        condition: Condition<'a>,
        message: Option<Token<'a>>,
    },
    Mode(Token<'a>),
    DenyWith(Token<'a>),
    Rewrite {
        from: Token<'a>,
        to: Token<'a>,
    },
    Reveal(Vec<Token<'a>>),
    Test {
        expect: Token<'a>,
        requests: Vec<ExampleCall<'a>>,
    },
}

pub enum Scope<'a> {
    Or(Vec<Scope<'a>>),
    And(Vec<Scope<'a>>),
    Term {
        word: Token<'a>,
        value: Option<Token<'a>>,
    },
}

pub struct Setting<'a> {
    pub name: Token<'a>,
    pub values: Vec<Token<'a>>,
}

pub struct Set<'a> {
    pub span: Span,
    pub form: SetForm<'a>,
}

pub enum SetForm<'a> {
    Named(Token<'a>),
    File {
        kind: Token<'a>,
        path: Token<'a>,
    },
    List {
        kind: Option<Token<'a>>,
        items: Vec<Token<'a>>,
    },
    /// The first operand, then each `+` or `-` with the operand after it.
    Sum(Box<Set<'a>>, Vec<(Token<'a>, Set<'a>)>),
}

pub struct Field<'a> {
    pub span: Span,
    pub protocol: Token<'a>,
    pub name: Token<'a>,
    pub argument: Option<Token<'a>>,
}

pub enum Condition<'a> {
    Or(Vec<Condition<'a>>),
    And(Vec<Condition<'a>>),
    Not(Box<Condition<'a>>),
    /// `some(…)` or `every(…)`
    Quantified {
        word: Token<'a>,
        condition: Box<Condition<'a>>,
    },
    In {
        subject: Subject<'a>,
        set: Set<'a>,
    },
    Matches {
        subject: Subject<'a>,
        pattern: Token<'a>,
    },
    Contains {
        subject: Subject<'a>,
        keywords: Set<'a>,
    },
    /// `contains detect.iban`
    Detects {
        subject: Subject<'a>,
        group: Token<'a>,
        name: Token<'a>,
    },
    Compare {
        subject: Subject<'a>,
        operator: Token<'a>,
        literal: Token<'a>,
    },
}

pub enum Subject<'a> {
    Named(Token<'a>),
    Field(Field<'a>),
}

/// One request of a `test` line, such as `dot("example.org")`.
pub struct ExampleCall<'a> {
    pub span: Span,
    pub kind: Token<'a>,
    pub arguments: Vec<Token<'a>>,
}
