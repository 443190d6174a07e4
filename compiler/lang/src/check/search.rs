//! `matches` and `contains`.

use zkmbc_parsers::Type;
use zkmbc_patterns::{Detector, Error, Pattern, Rule, State, keywords_expression};
use zkmbc_sets::MAX_NAME;
use zkmbc_statement::{Coverage, Feature};

use super::Checker;
use super::set::{Key, Members};
use crate::diagnostic::{Span, suggest};
use crate::policy::Condition;
use crate::syntax::Token;
use crate::syntax::ast::{self, SetForm};
use crate::{limits, secrets};

const SHRINK: &str = "lower the counts in its `{…}`, or search for less";

/// What a policy's searches come to so far.
#[derive(Default)]
pub(super) struct Searches {
    pub has_channel: bool,
    /// The first that edition 1 cannot run.
    pub first_new: Option<Span>,
    cost: usize,
    cost_of_a_byte: usize,
}

struct Built {
    pattern: Pattern,
    /// How many it has in edition 1, if that can run it.
    states: Option<usize>,
}

impl From<Pattern> for Built {
    fn from(pattern: Pattern) -> Self {
        let states = pattern.machine().is_none().then(|| pattern.states().len());
        Self { pattern, states }
    }
}

impl<'a> Checker<'a> {
    /// An expression decodes if it searches a body.
    fn build(&self, extract: Option<usize>, source: &str) -> Result<Built, Error> {
        let plain = Pattern::new(source).map(Built::from);
        match extract.is_some_and(|it| self.extracts[it].is_body()) {
            true => Ok(Built {
                pattern: Pattern::decoding(source)?,
                states: plain.ok().and_then(|it| it.states),
            }),
            false => plain,
        }
    }

    pub(super) fn matches(&mut self, extract: Option<usize>, token: Token) -> Option<Condition> {
        let error = match self.build(extract, &token.text[1..token.text.len() - 1]) {
            Ok(built) => return self.search(extract?, built, token.span()),
            Err(error) => error,
        };
        let (skipped, help) = match error {
            Error::Syntax { offset, .. } => (
                1 + offset,
                "the syntax is that of Rust's `regex`, with look-around of one character and no backreferences",
            ),
            Error::LongLookAround => (0, "write one character or class, as in `(?<![0-9.])`"),
            Error::Unsupported(_) => (0, "leave out `(?u)` and `(?R)` around `\\b`, `^` and `$`"),
            _ => (0, SHRINK),
        };
        self.error(token.start + skipped..token.end(), error.to_string(), help)
    }

    pub(super) fn contains(
        &mut self,
        extract: Option<usize>,
        written: &ast::Set<'a>,
    ) -> Option<Condition> {
        let span = written.span.clone();
        if let SetForm::File { kind, path } = written.form
            && kind.text == secrets::WORD
        {
            let pattern = self.secrets(path)?;
            return self.search(extract?, pattern.into(), span);
        }
        let keyword = |(key, _): (Key, Token)| match key {
            Key::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        };
        let keywords: Option<Vec<_>> = match self.set(written)? {
            Members::Values(values) => values.into_iter().map(keyword).collect(),
            Members::Names(..) => None,
        };
        let is_name = extract.is_some_and(|it| self.name_and_type(it).1 == Type::Name);
        let dotted = keywords.iter().flatten().find(|it| it.ends_with('.'));
        if let Some(keyword) = dotted.filter(|_| is_name) {
            let message = format!(
                "names are searched without their final dot, so {keyword:?} is never found at the end of one"
            );
            let help = "for an ending use `in domains[…]`; to find it at the end too, write `matches /word(\\.|$)/`";
            self.warn(span.clone(), message, help);
        }
        match keywords.map(|it| self.build(extract, &keywords_expression(&it))) {
            Some(Ok(built)) => self.search(extract?, built, span),
            Some(Err(error)) => self.error(
                span,
                error.to_string(),
                "each byte of a keyword is a state; list fewer",
            ),
            None => self.error(
                span,
                "`contains` takes texts that are not empty",
                "write `contains \"secret\"`, or `contains [\"one\", \"other\"]`",
            ),
        }
    }

    pub(super) fn detects(
        &mut self,
        extract: Option<usize>,
        group: Token,
        name: Token,
    ) -> Option<Condition> {
        let span = group.start..name.end();
        let known = Detector::ALL.map(|it| format!("detect.{}", it.name()));
        let written = format!("{}.{}", group.text, name.text);
        let Some(index) = known.iter().position(|it| *it == written) else {
            let help = suggest(&written, &known.each_ref().map(String::as_str));
            return self.error(span, format!("unknown detector `{written}`"), help);
        };
        let pattern = Pattern::of_detector(Detector::ALL[index]).expect("a detector is small");
        self.search(extract?, pattern.into(), span)
    }

    fn secrets(&mut self, path: Token) -> Option<Pattern> {
        let Some(file) = secrets::stored(self.source.text(), path) else {
            let help = "read the policy from its file, so that the rules are read with it";
            let message = format!("the rules of {} are not at hand", path.text);
            return self.error(path.span(), message, help);
        };
        if !file.left_out.is_empty() {
            let message = format!(
                "the search has {} of this file's rules, and leaves out: {}",
                file.rules.len(),
                file.left_out.join(", ").replace(char::is_control, "?")
            );
            let help = "a rule without its conditions matches more texts than it does in gitleaks; remove those that deny too much";
            self.warn(path.span(), message, help);
        }
        let rules = file
            .rules
            .iter()
            .map(|it| Rule::new(&it.regex, &it.keywords));
        match (rules.collect::<Result<Vec<_>, _>>()).and_then(|it| Pattern::of_rules(&it)) {
            Ok(pattern) => Some(pattern),
            Err(error) => self.error(path.span(), error.to_string(), "keep fewer rules"),
        }
    }

    fn search(&mut self, extract: usize, built: Built, span: Span) -> Option<Condition> {
        let (name, ty) = self.name_and_type(extract);
        if let Type::Number { .. } = ty {
            let message = format!("`{name}` is a number, so it cannot be searched");
            return self.error(span, message, "compare a number by `==`, `<` or `>`");
        }
        self.count_comparisons(1, span.clone())?;
        if ty == Type::Name {
            return self.search_name(extract, &built.pattern, span);
        }
        let (field, channel) = (&self.extracts[extract].field, self.channel.as_ref()?);
        let is_watched = field.is_raw() && channel.coverage == Coverage::EveryRecord;
        let bytes = channel
            .max_response
            .filter(|_| field.is_of_response())
            .unwrap_or(channel.longest_request());
        let Built { pattern, states } = built;
        if states.is_none() {
            self.searches.first_new.get_or_insert(span.clone());
        }
        let extracted = &self.extracts[extract];
        match (extracted.is_body() || extracted.field.is_of_response())
            && !self.searches.has_channel
        {
            true => self.charge_for_a_byte(pattern.cost(), &span)?,
            false => self.charge(states.unwrap_or(pattern.cost()), bytes, &span)?,
        }
        let mut watched = None;
        if is_watched {
            self.require_room_for(
                Feature::ContentRules,
                span,
                "search `http.body`, `http.target` and headers",
            )?;
            let all = &mut self.channel.as_mut()?.watched;
            watched = Some(all.len());
            all.push(pattern.source().to_owned());
        }
        Some(Condition::Matches {
            extract,
            pattern,
            watched,
        })
    }

    /// A name is searched in lower case, in its `xn--` form, and without its final dot.
    fn search_name(&mut self, extract: usize, written: &Pattern, span: Span) -> Option<Condition> {
        let source = written.source();
        if !source.is_ascii() {
            let help = "an international name is searched in its `xn--` form; use `in domains[…]`, which converts it";
            return self.error(span, "a name holds only ASCII", help);
        } else if Pattern::of_detector(Detector::Iban).is_ok_and(|it| it == *written) {
            let help = "use `matches`, which ignores case in a name";
            return self.error(span, "an IBAN has capitals, and a name has none", help);
        } else if ends_with_final_dot(source) {
            let message = "names are searched without their final dot";
            self.warn(span.clone(), message, "remove the `\\.` before `$`");
        }
        let pattern = match written.caseless() {
            Ok(pattern) => pattern,
            Err(error) => return self.error(span, error.to_string(), SHRINK),
        };
        if pattern.states().iter().any(takes_only_capitals) {
            let message =
                "names are searched in lower case, so a capital after `(?-i)` never matches";
            self.warn(span.clone(), message, "remove `(?-i)`");
        }
        self.searches.first_new.get_or_insert(span.clone());
        let states = pattern
            .machine()
            .map_or(pattern.states().len(), |_| pattern.cost());
        self.charge(states, MAX_NAME, &span)?;
        Some(Condition::Matches {
            extract,
            pattern,
            watched: None,
        })
    }

    fn charge(&mut self, states: usize, bytes: usize, span: &Span) -> Option<()> {
        let earlier = self.searches.cost;
        if earlier + states * bytes > limits::SEARCH_COST {
            let message = format!(
                "{states} states over {bytes} bytes cost about {} constraints; a policy's patterns may cost {} in all, and {earlier} are spent",
                states * bytes,
                limits::SEARCH_COST
            );
            let help = match self.searches.has_channel {
                true => format!("{SHRINK}, or allow fewer bytes in `channel`"),
                false => format!(
                    "{SHRINK}, or add `channel {{ cipher aes128  max_record 1000 }}` for shorter requests"
                ),
            };
            return self.error(span.clone(), message, help);
        }
        self.searches.cost += states * bytes;
        Some(())
    }

    fn charge_for_a_byte(&mut self, bits: usize, span: &Span) -> Option<()> {
        let earlier = self.searches.cost_of_a_byte;
        if earlier + bits > limits::BODY_SEARCH_COST {
            let message = format!(
                "this search costs about {bits} bits for each byte; the searches of a body may cost {} in all, and {earlier} are spent",
                limits::BODY_SEARCH_COST
            );
            return self.error(span.clone(), message, SHRINK);
        }
        self.searches.cost_of_a_byte += bits;
        Some(())
    }
}

/// Whether some branch has `\.$`, as patterns for zone files and other resolvers do.
fn ends_with_final_dot(source: &str) -> bool {
    ["\\.$", "[.]$"].iter().any(|it| source.contains(it))
}

fn takes_only_capitals(state: &State) -> bool {
    let mut bytes = (0..=u8::MAX)
        .filter(|&it| state.bytes[usize::from(it)])
        .peekable();
    bytes.peek().is_some() && bytes.all(|it| it.is_ascii_uppercase())
}
