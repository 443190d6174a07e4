//! The part of a rule after its `$`.

use zkmbc_parsers::dns::QTYPES;
use zkmbc_sets::CanonicalName;

use crate::lines::{is_sink, parse_address};
use crate::report::Reason;
use crate::rules::parse_name;
use crate::wildcard::QueryTypes;

/// What a `$dnsrewrite` answers, where that is a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Answer {
    /// No records. In an exception, it stands for every answer.
    Empty,
    Nxdomain,
    Refused,
    Servfail,
    /// A loopback or unspecified address.
    Sink,
}

#[derive(Default)]
pub(super) struct Options {
    pub is_important: bool,
    pub withdraws: bool,
    pub types: Option<QueryTypes>,
    pub spared: Vec<CanonicalName>,
    pub answer: Option<Answer>,
}

impl Options {
    pub fn parse(text: &str) -> Result<Self, Reason> {
        let mut options = Self::default();
        for option in text.split(',').filter(|it| !it.is_empty()) {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            match name.to_ascii_lowercase().as_str() {
                "all" | "doc" | "document" => {}
                "important" => options.is_important = true,
                "badfilter" => options.withdraws = true,
                "dnstype" => options.types = Some(query_types(value)?),
                "denyallow" => options.spared = domains(value)?,
                "dnsrewrite" => options.answer = Some(answer(value)?),
                _ => return Err(Reason::Conditional),
            }
        }
        Ok(options)
    }
}

fn query_types(value: &str) -> Result<QueryTypes, Reason> {
    let (mut wanted, mut unwanted) = (Vec::new(), Vec::new());
    for word in value.split('|') {
        let (list, name) = match word.strip_prefix('~') {
            Some(name) => (&mut unwanted, name),
            None => (&mut wanted, word),
        };
        let known = QTYPES.iter().find(|it| it.0.eq_ignore_ascii_case(name));
        list.push(known.ok_or(Reason::OptionValue)?.1);
    }
    let is_negated = wanted.is_empty();
    wanted.retain(|it| !unwanted.contains(it));
    let mut listed = if is_negated { unwanted } else { wanted };
    listed.sort_unstable();
    listed.dedup();
    match listed.is_empty() {
        true => Err(Reason::OptionValue),
        false => Ok(QueryTypes { listed, is_negated }),
    }
}

fn domains(value: &str) -> Result<Vec<CanonicalName>, Reason> {
    let domain = |text| match parse_name(text) {
        Ok((name, false)) => Ok(name),
        _ => Err(Reason::OptionValue),
    };
    let mut domains = Result::<Vec<_>, _>::from_iter(value.split('|').map(domain))?;
    domains.sort();
    domains.dedup();
    Ok(domains)
}

/// `CODE;TYPE;DATA`, or a code, an address or a name alone.
fn answer(value: &str) -> Result<Answer, Reason> {
    let value = value.to_ascii_lowercase();
    let data = match Vec::from_iter(value.splitn(3, ';'))[..] {
        [""] | ["noerror"] | ["noerror", "", ""] => return Ok(Answer::Empty),
        ["nxdomain"] | ["nxdomain", _, _] => return Ok(Answer::Nxdomain),
        ["refused"] | ["refused", _, _] => return Ok(Answer::Refused),
        ["servfail"] | ["servfail", _, _] => return Ok(Answer::Servfail),
        [data] | ["noerror", _, data] => data,
        _ => return Err(Reason::OptionValue),
    };
    match parse_address(data).is_some_and(is_sink) {
        true => Ok(Answer::Sink),
        false => Err(Reason::Redirect),
    }
}
