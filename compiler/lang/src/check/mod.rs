//! Gives the syntax tree its meaning: resolves names and checks types.
//!
//! A function here returns `None` only after an error has been reported, by it or for something
//! that it refers to. Its caller goes on with the next part, so that one run finds every mistake.

mod attestation;
mod channel;
mod condition;
mod conduct;
mod decimal;
mod elements;
mod exchange;
mod field;
mod literal;
mod opaque;
mod private;
mod scope;
mod search;
mod set;
mod shared;
mod spelling;
mod test;
mod whole_number;

pub(crate) use self::channel::SETTINGS;
use zkmbc_parsers::FieldRef;
use zkmbc_statement::{Channel, Edition, Protocol};

use crate::diagnostic::{Diagnostic, Diagnostics, Span, nearest};
use crate::limits;
use crate::policy::{Extract, Policy};
use crate::sets::Set;
use crate::source::Source;
use crate::syntax::ast::{self, Body};
use crate::syntax::{Parsed, Token, tokens};

const LONGEST_QUOTE: usize = 100;

/// The policies and their warnings.
pub fn document(
    source: &Source,
    parsed: Parsed,
) -> Result<(Vec<Policy>, Vec<Diagnostic>), Diagnostics> {
    let Parsed {
        file: ast::File {
            policies: written,
            shared,
        },
        mut errors,
        skipped,
    } = parsed;
    if written.is_empty() && errors.is_empty() {
        let help = "write `policy NAME { … }`, or start from `zkmbc new`";
        return Err(
            Diagnostic::about_file(source.name(), "this file holds no policy", help).into(),
        );
    }
    if let Some(extra) = written.get(limits::POLICIES) {
        let message = format!("a file may hold at most {} policies", limits::POLICIES);
        return Err(Diagnostic::error(source, extra.name.span(), message, "split the file").into());
    }
    let is_stray = |token: &&Token| !written.iter().any(|it| it.span.contains(&token.start));
    let stray = Vec::from_iter(skipped.iter().filter(is_stray).map(|it| it.text));
    let mut outside = Checker::new(source, &skipped, None, &shared);
    outside.shared_sets(&shared);
    errors.append(&mut outside.errors);
    let mut policies: Vec<Policy> = Vec::new();
    let mut warnings = std::mem::take(&mut outside.warnings);
    for (index, policy) in written.iter().enumerate() {
        let check = |protocol| {
            let mut checker = Checker::new(source, &skipped, Some(policy), &shared);
            checker.excuse(&stray);
            checker.policy_name(policy.name, &written[..index]);
            (checker.policy(policy, protocol), checker)
        };
        // The default channel depends on the protocol, which only the checks show.
        let (checked, mut checker) = match check(None) {
            (Some(it), _) if !it.has_channel && it.reads.protocol.is_some() => {
                check(it.reads.protocol)
            }
            outcome => outcome,
        };
        policies.extend(checked);
        outside.note_shared_uses(&checker);
        errors.append(&mut checker.errors);
        warnings.append(&mut checker.warnings);
    }
    Diagnostics::refuse(errors)?;
    outside.warn_of_unused_bindings();
    warnings.append(&mut outside.warnings);
    let first_shared = shared.first().map(|it| it.keyword.span());
    let new_word = first_shared.or_else(|| policies.iter().find_map(|it| it.new_word.clone()));
    policies
        .iter_mut()
        .for_each(|it| it.new_word = new_word.clone());
    warnings.sort_by_key(|warning| warning.span.start);
    Ok((policies, warnings))
}

struct Checker<'a> {
    source: &'a Source,
    /// The words of this policy's statements that have syntax errors.
    skipped: Vec<&'a str>,
    /// Every set and extract that the policy defines, checked yet or not.
    declared: Vec<Token<'a>>,
    bindings: Vec<Binding<'a>>,
    /// The sets outside any policy, each defined here at its first use.
    shared: &'a [ast::Statement<'a>],
    new_word: Option<Span>,
    sets: Vec<Set>,
    extracts: Vec<Extract>,
    /// Checks add to it. `None` if it has an error.
    channel: Option<Channel>,
    comparisons: usize,
    /// The condition at hand is inside `some` or `every`.
    is_quantified: bool,
    searches: search::Searches,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

struct Binding<'a> {
    name: Token<'a>,
    /// `None` when the definition has an error.
    meaning: Option<Meaning<'a>>,
    used: bool,
}

#[derive(Clone)]
enum Meaning<'a> {
    Extract(usize),
    Set(set::Members<'a>),
}

impl<'a> Checker<'a> {
    fn new(
        source: &'a Source,
        skipped: &[Token<'a>],
        policy: Option<&ast::Policy<'a>>,
        shared: &'a [ast::Statement<'a>],
    ) -> Self {
        let skipped = skipped
            .iter()
            .filter(|token| policy.is_none_or(|it| it.span.contains(&token.start)));
        let declared = policy
            .map_or(shared, |it| &it.statements)
            .iter()
            .filter_map(|statement| match statement.body {
                Body::Set { name, .. } | Body::Extract { name, .. } => Some(name),
                _ => None,
            });
        let mut skipped: Vec<&str> = skipped.map(|token| token.text).collect();
        skipped.sort_unstable();
        skipped.dedup();
        Self {
            source,
            skipped,
            declared: declared.collect(),
            bindings: Vec::new(),
            shared: policy.map_or(&[], |_| shared),
            new_word: None,
            sets: Vec::new(),
            extracts: Vec::new(),
            channel: None,
            comparisons: 0,
            is_quantified: false,
            searches: search::Searches::default(),
            errors: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Bundles are named for their policies, on file systems that may ignore case.
    fn policy_name(&mut self, name: Token, earlier: &[ast::Policy]) {
        if name.text.len() > limits::NAME_BYTES {
            let message = format!(
                "a policy's name may have at most {} characters",
                limits::NAME_BYTES
            );
            self.report(
                name.span(),
                message,
                "shorten it: it is also the name of the bundles",
            );
        }
        if let Some(twin) = earlier
            .iter()
            .find(|other| other.name.text.eq_ignore_ascii_case(name.text))
        {
            let message = format!(
                "line {} already has a policy `{}`",
                self.line(twin.name),
                twin.name.text
            );
            self.report(
                name.span(),
                message,
                "rename one: each is compiled to bundles of its own name",
            );
        }
    }

    /// `protocol` chooses the channel of a policy that has none.
    fn policy(&mut self, written: &ast::Policy<'a>, protocol: Option<Protocol>) -> Option<Policy> {
        if let Some(extra) = self.declared.get(2 * limits::DEFINITIONS) {
            return self.too_many(extra.span(), "sets and as many extracts");
        }
        let (mut scope, mut channel_line, mut reverse_proxy) =
            (None, self.line(written.name), None);
        let is_channel = |it: &ast::Statement| matches!(it.body, Body::Channel(_));
        // One that has a syntax error is no reason for the default, and for errors that follow from that.
        let has_channel = written.statements.iter().any(is_channel)
            || nearest("channel", &self.skipped).is_some();
        if !has_channel {
            self.channel = Some(channel::default_for(protocol));
        }
        self.searches.has_channel = has_channel;
        let mut scope_span = written.name.span();
        for statement in &written.statements {
            match &statement.body {
                Body::Scope(terms) => {
                    scope_span = statement.span.clone();
                    scope = self.scope(terms, scope_span.clone());
                }
                Body::Channel(settings) => {
                    self.channel = self.channel(statement.keyword, settings);
                    reverse_proxy = self.reverse_proxy(settings);
                    channel_line = self.line(statement.keyword);
                }
                Body::Set { .. } => {
                    if let Some((name, meaning)) = self.define(statement) {
                        self.bind(name, meaning);
                    }
                }
                Body::Extract { name, field } => {
                    let index = self.extract(Some(name.text), field);
                    self.bind(*name, index.map(Meaning::Extract));
                }
                Body::Check { .. }
                | Body::Mode(_)
                | Body::DenyWith(_)
                | Body::Rewrite { .. }
                | Body::Reveal(_)
                | Body::Test { .. } => {}
            }
        }
        self.exactly_one(written, "scope", "`scope port 853`, or `scope any`");
        if has_channel {
            self.exactly_one(
                written,
                "channel",
                "`channel { cipher aes128  max_record 255 }`",
            );
        }

        let (mut checks, mut tests) = (Vec::new(), Vec::new());
        for statement in &written.statements {
            let line = self.line(statement.keyword);
            match &statement.body {
                Body::Check { condition, message } => {
                    checks.extend(self.check(condition, *message, line))
                }
                Body::Test { expect, requests } => tests.extend(self.test(*expect, requests, line)),
                _ => {}
            }
        }
        checks.extend(self.rewrites(written));
        let deny_with = self.deny_with(written);
        self.mode(written);
        let (reveals, logged) = self.reveals(written, channel_line, has_channel);
        let mut reads = self.demand_one_spelling(&checks, &logged, has_channel);
        reads.host &= reverse_proxy.is_none();
        self.warn_of_unused(written.name);
        self.warn_of_opaque_bodies(&checks);
        self.warn_of_separate_elements(&checks);
        let channel = self.channel.take()?;
        self.warn_of_unproved_queries(&channel);
        for test in &mut tests {
            test.records = test::records(&test.records, &channel);
        }
        let scope = scope?;
        if let Some(span) = &reverse_proxy {
            self.require_addresses(&scope, span.clone())?;
        }
        self.warn_of_other_protocols(&scope, reads, &channel, scope_span);
        let mut policy = Policy {
            may_stream: !has_channel && reads.protocol == Some(Protocol::Http),
            name: written.name.text.to_owned(),
            line: self.source.line_of(written.span.start),
            edition: Edition::NEWEST,
            reads,
            reverse_proxy,
            added_extracts: 0,
            written: None,
            new_search: self.searches.first_new.clone(),
            scope,
            channel,
            has_channel,
            sets: std::mem::take(&mut self.sets),
            extracts: std::mem::take(&mut self.extracts),
            checks,
            reveals,
            logged,
            deny_with,
            new_word: self.new_word.clone(),
            tests,
            span: written.span.clone(),
            channel_line,
            source: self.source.clone(),
        };
        // An attestation shows its request, so that must have one spelling. So must a path that a
        // search of all bytes could be meant to see.
        let has_field =
            |it: fn(&FieldRef) -> bool| policy.extracts.iter().any(|extract| it(&extract.field));
        if policy.channel.max_response.is_none()
            && !(has_field(FieldRef::is_raw) && has_field(FieldRef::has_path))
            && policy.search_for_escape().is_none()
        {
            for extract in &mut policy.extracts {
                extract.field = extract.field.clone().widened();
            }
        }
        policy.demand_unencoded_body();
        self.warn_of_whole_records(&policy);
        self.check_exchange(&policy);
        Some(policy)
    }

    fn exactly_one(&mut self, policy: &ast::Policy, word: &str, example: &str) {
        let mut found = policy
            .statements
            .iter()
            .map(|s| s.keyword)
            .filter(|keyword| keyword.text == word);
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => {
                let help = format!("merge it into the one on line {}", self.line(first));
                self.report(second.span(), format!("a policy has one `{word}`"), help);
            }
            (None, _) if nearest(word, &self.skipped).is_none() => {
                self.report(
                    policy.name.span(),
                    format!("this policy has no `{word}`"),
                    format!("add {example}"),
                );
            }
            _ => {}
        }
    }

    fn bind(&mut self, name: Token<'a>, meaning: Option<Meaning<'a>>) {
        let own = self.bindings.iter().map(|it| it.name);
        match own
            .chain(self.shared_names())
            .find(|it| it.text == name.text)
        {
            Some(first) => {
                let message = format!(
                    "`{}` is already defined on line {}",
                    name.text,
                    self.line(first)
                );
                self.report(name.span(), message, "give this one another name");
            }
            None => self.bindings.push(Binding {
                name,
                meaning,
                used: false,
            }),
        }
    }

    /// `what` and `how` are for the error: what was wanted, and how to define one.
    fn look_up(&mut self, name: Token, what: &str, how: String) -> Option<Meaning<'a>> {
        self.import_shared(name);
        if let Some(binding) = self
            .bindings
            .iter_mut()
            .find(|binding| binding.name.text == name.text)
        {
            binding.used = true;
            return binding.meaning.clone();
        }
        if self.skipped.binary_search(&name.text).is_ok() {
            return None;
        }
        if let Some(later) = self.declared.iter().find(|later| later.text == name.text) {
            let help = format!(
                "a set can use only the sets above it; see line {}",
                self.line(*later)
            );
            return self.error(
                name.span(),
                format!("`{}` is not defined yet", name.text),
                help,
            );
        }
        let known: Vec<&str> = self
            .bindings
            .iter()
            .map(|binding| binding.name)
            .chain(self.shared_names())
            .map(|it| it.text)
            .collect();
        let help = nearest(name.text, &known).map_or(how, |near| format!("did you mean `{near}`?"));
        self.error(name.span(), format!("unknown {what} `{}`", name.text), help)
    }

    fn warn_of_unused(&mut self, policy: Token) {
        if self.extracts.is_empty() {
            let help = "add a check, such as `check dot.qname not in domains(\"blocked.txt\")`";
            self.warn(
                policy.span(),
                "this policy looks at no field, so it allows any content",
                help,
            );
        }
        self.warn_of_unused_bindings();
    }

    fn warn_of_unused_bindings(&mut self) {
        let unused = self.bindings.iter().filter(|it| !it.used);
        for (name, meaning) in Vec::from_iter(unused.map(|it| (it.name, it.meaning.clone()))) {
            let help = match meaning {
                Some(Meaning::Extract(_)) => {
                    "check it, or remove it: as it is, it only denies records that lack the field"
                }
                _ => "use it in a check, or remove it",
            };
            self.warn(name.span(), format!("`{}` is never used", name.text), help);
        }
    }

    /// Checks all of `items`, even after one fails.
    fn each<T, U>(
        &mut self,
        items: &[T],
        mut check: impl FnMut(&mut Self, &T) -> Option<U>,
    ) -> Option<Vec<U>> {
        let checked: Vec<Option<U>> = items.iter().map(|item| check(self, item)).collect();
        checked.into_iter().collect()
    }

    fn line(&self, token: Token) -> usize {
        self.source.line_of(token.start)
    }

    /// The text of a span on one line, without comments, and cut short if it is long.
    fn quote(&self, span: &Span) -> String {
        let lines: Vec<&str> = self.source.text()[span.clone()]
            .lines()
            .map(str::trim)
            .collect();
        let uncommented = |line: &&str| {
            let comment = tokens(line)
                .into_iter()
                .find(|token| token.text.starts_with('#'));
            line[..comment.map_or(line.len(), |token| token.start)]
                .trim_end()
                .to_owned()
        };
        let text = lines
            .iter()
            .take(LONGEST_QUOTE)
            .map(uncommented)
            .collect::<Vec<_>>()
            .join(" ");
        match text.char_indices().nth(LONGEST_QUOTE) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }

    fn too_many<T>(&mut self, span: Span, what: &str) -> Option<T> {
        let message = format!("a policy may have at most {} {what}", limits::DEFINITIONS);
        self.error(span, message, "merge some, or split the policy in two")
    }

    fn error<T>(
        &mut self,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Option<T> {
        self.report(span, message, help);
        None
    }

    fn report(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        if self.errors.len() <= 2 * limits::ERRORS {
            self.errors
                .push(Diagnostic::error(self.source, span, message, help));
        }
    }

    fn warn(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        self.warnings
            .push(Diagnostic::error(self.source, span, message, help).into_warning());
    }
}
