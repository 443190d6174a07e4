//! A checked policy: every name resolved, every comparison well typed.

use std::cmp::Ordering;

use zkmbc_parsers::body::Decimal;
use zkmbc_parsers::{FieldRef, Value, http2, request_end};
use zkmbc_patterns::Pattern;
use zkmbc_statement::{Channel, Coverage, Edition, Feature, Plan, Protocol, Reads, Scope};

use crate::diagnostic::{Diagnostic, Diagnostics, Span};
use crate::sets::Set;
use crate::source::Source;

#[derive(Clone, Debug)]
pub struct Policy {
    pub name: String,
    /// The line of the word `policy`. Lines count from 1.
    pub line: usize,
    pub scope: Scope,
    pub reads: Reads,
    pub channel: Channel,
    /// If not, it has the default channel, and is meant for the backend `quicksilver`.
    pub has_channel: bool,
    /// The sets of names, used or not. Sets of numbers and texts have become comparisons.
    pub sets: Vec<Set>,
    pub extracts: Vec<Extract>,
    pub checks: Vec<Check>,
    /// The extract behind each of [`Channel::reveals`].
    pub reveals: Vec<usize>,
    /// Likewise, of [`Channel::logged`].
    pub logged: Vec<usize>,
    pub deny_with: DenyWith,
    pub tests: Vec<Test>,
    pub(crate) edition: Edition,
    /// It has no `channel`, and reads HTTP.
    pub(crate) may_stream: bool,
    /// Where `server reverse_proxy` stands.
    pub(crate) reverse_proxy: Option<Span>,
    /// Where the first search stands that edition 1 cannot run.
    pub(crate) new_search: Option<Span>,
    /// How many of the last extracts only its wildcards read.
    pub(crate) added_extracts: usize,
    /// The text before it got the wildcards of its lists, if it has been loaded.
    pub(crate) written: Option<Source>,
    /// Where its file first has a word that clients of edition 1 cannot read.
    pub(crate) new_word: Option<Span>,
    pub(crate) span: Span,
    pub(crate) channel_line: usize,
    pub(crate) source: Source,
}

/// A field that a record must have. One that a check names directly is called `PROTOCOL.FIELD`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Extract {
    pub name: String,
    pub field: FieldRef,
    pub line: usize,
}

impl Extract {
    /// Whether it is `http.body`.
    pub fn is_body(&self) -> bool {
        self.field.is_binary() && !self.field.is_raw() && !self.field.is_of_response()
    }
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Check {
    pub condition: Condition,
    pub line: usize,
    /// What the user is told when it fails.
    pub message: Option<String>,
    /// It denies the first name of a `rewrite`. Those come after all others.
    pub is_rewrite: bool,
}

/// How a client answers a DNS query that the policy denies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DenyWith {
    #[default]
    Refused,
    Nxdomain,
    /// The address 0.0.0.0 or ::, and no record of another type.
    Null,
}

impl DenyWith {
    pub const ALL: [Self; 3] = [Self::Nxdomain, Self::Null, Self::Refused];

    /// As a policy writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Refused => "refused",
            Self::Nxdomain => "nxdomain",
            Self::Null => "null",
        }
    }
}

/// `extract` and `set` index [`Policy::extracts`] and [`Policy::sets`].
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    And(Vec<Condition>),
    /// False when empty, as membership of an empty list is.
    Or(Vec<Condition>),
    Not(Box<Condition>),
    InSet {
        extract: usize,
        set: usize,
    },
    Equals {
        extract: usize,
        value: Value,
    },
    StartsWith {
        extract: usize,
        value: Value,
    },
    EndsWith {
        extract: usize,
        value: Value,
    },
    Less {
        extract: usize,
        bound: u64,
    },
    /// The field stands so to the bound.
    Decimal {
        extract: usize,
        ordering: Ordering,
        bound: Decimal,
    },
    /// Whether `condition` holds for some element of the array that each of its fields, such as
    /// `extract`, goes over. It counts as one comparison.
    Any {
        extract: usize,
        condition: Box<Condition>,
    },
    /// `watched` is its place in [`Channel::watched`], if it searches the connection's earlier records too.
    Matches {
        extract: usize,
        pattern: Pattern,
        watched: Option<usize>,
    },
}

impl Condition {
    /// Whether `test` holds for any of its comparisons.
    pub fn any_comparison(&self, test: &impl Fn(&Self, usize) -> bool) -> bool {
        (self.comparisons().iter()).any(|it| test(it.condition, it.extract))
    }
}

/// An example that lives with the policy: the records of one connection, and their verdict.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Test {
    pub allow: bool,
    pub records: Vec<Vec<u8>>,
    /// The requests as written.
    pub text: String,
    pub line: usize,
}

impl Policy {
    /// What the same text means in another edition. A parsed policy has the newest.
    pub fn in_edition(&self, edition: Edition) -> Result<Self, Diagnostics> {
        if let Some(span) = self
            .reverse_proxy
            .clone()
            .filter(|_| edition == Edition::One)
        {
            let message = "clients of edition 1 cannot read `server reverse_proxy`";
            let help = "remove it: edition 1 never binds `http.host` to the server";
            return Err(Diagnostic::error(&self.source, span, message, help).into());
        }
        if let Some(span) = self.new_word.clone().filter(|_| edition == Edition::One) {
            let message = "clients of edition 1 cannot read this, and they read the whole file";
            return Err(Diagnostic::error(
                &self.source,
                span,
                message,
                "remove it, or use edition 2",
            )
            .into());
        }
        if edition == Edition::One && self.attests_exchange() {
            let message = "clients of edition 1 cannot attest under a policy with no `channel`";
            let help = "use edition 2, or write a `channel` with `max_response`";
            let span = self.source.span_of_line(self.line);
            return Err(Diagnostic::error(&self.source, span, message, help).into());
        }
        let plan = Plan::new(&self.channel, None, [], 0);
        let with_side_inputs = [Feature::MaxRequest, Feature::MaxResponse]
            .into_iter()
            .find(|&it| plan.has(it) && plan.has_side_inputs());
        if let Some(feature) = with_side_inputs.filter(|_| edition == Edition::One) {
            let message = format!(
                "clients of edition 1 cannot use {} with a private set or a search of `record.bytes`",
                feature.name()
            );
            let (span, help) = (
                self.source.span_of_line(self.channel_line),
                "remove one of them, or use edition 2",
            );
            return Err(Diagnostic::error(&self.source, span, message, help).into());
        }
        let mut policy = Self {
            edition,
            ..self.clone()
        };
        for extract in &mut policy.extracts {
            extract.field = extract.field.clone().in_edition(edition);
        }
        policy.adapt_searches()?;
        Ok(policy)
    }

    pub fn edition(&self) -> Edition {
        self.edition
    }

    /// That of its `channel`, or its own if it has none.
    pub fn channel_line(&self) -> usize {
        self.channel_line
    }

    /// The line that reads the Host header, if that must be the server's name.
    pub fn line_of_bound_host(&self) -> Option<usize> {
        let extract = self.extracts.iter().find(|it| it.field.is_host())?;
        (self.reads.host && self.edition >= Edition::Two).then_some(extract.line)
    }

    /// The check on this line, unless there are several that a user is told of in different ways.
    pub fn check_on(&self, line: usize) -> Option<&Check> {
        let mut checks = self.checks.iter().filter(|it| it.line == line);
        let first = checks.next();
        first.filter(|_| {
            checks.all(|it| {
                first.is_some_and(|first| {
                    (&it.message, it.is_rewrite) == (&first.message, first.is_rewrite)
                })
            })
        })
    }

    /// The field of each extract, in order.
    pub fn fields(&self) -> Vec<FieldRef> {
        self.extracts
            .iter()
            .map(|extract| extract.field.clone())
            .collect()
    }

    /// Whether a check looks at what the server sends.
    pub fn reads_response(&self, check: &Check) -> bool {
        check
            .condition
            .any_comparison(&|_, extract| self.extracts[extract].field.is_of_response())
    }

    /// Whether it has circuits for HTTP/2 beside those for HTTP/1.1.
    pub fn reads_http2(&self) -> bool {
        self.channel.coverage == Coverage::EveryRecord && http2::carries(&self.fields())
    }

    /// Whether it takes these records of one connection for HTTP/2. A middlebox goes by the ClientHello.
    pub fn sees_http2(&self, records: &[impl AsRef<[u8]>]) -> bool {
        self.reads_http2()
            && records
                .first()
                .is_some_and(|it| it.as_ref().starts_with(http2::PREFACE))
    }

    /// Where the first request in `backlog` ends, if all of it has come or it is already too long.
    pub fn request_end(&self, backlog: &[u8]) -> Option<usize> {
        let mut fields = self.fields().into_iter();
        let protocol = fields.find_map(|it| Protocol::of_fields(it.protocol.name));
        request_end(protocol, self.channel.longest_request(), backlog)
    }

    /// The text of the whole file that holds this policy, with LF line ends.
    pub fn text(&self) -> &str {
        self.source.text()
    }

    /// One line of that text, without its indentation.
    pub fn line_text(&self, line: usize) -> &str {
        self.source.line(line).trim()
    }

    /// A warning about a line, for analyses that live outside this crate.
    pub fn warning(&self, line: usize, message: &str, help: &str) -> Diagnostic {
        Diagnostic::error(&self.source, self.source.span_of_line(line), message, help)
            .into_warning()
    }
}
