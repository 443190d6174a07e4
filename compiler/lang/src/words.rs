//! A policy in plain words, for the people whom it governs.

use std::cmp::Ordering;

use zkmbc_parsers::{Type, Value};
use zkmbc_statement::{FieldName, Scope};

use crate::policy::{Condition, Policy};
use crate::sets::Expression;

/// A longer list, or a longer pattern, is left to the policy's text.
const MOST_SHOWN: usize = 8;
const LONGEST_PATTERN: usize = 80;

/// A noun phrase, such as "the name that is looked up".
pub fn field_in_words(name: &FieldName) -> String {
    let argument = name.argument.as_deref().unwrap_or_default();
    match (&*name.protocol, &*name.field) {
        (_, "qname") => "the name that is looked up".into(),
        (_, "qtype") => "the type of the query".into(),
        ("odoh", "target") => "the resolver that is asked".into(),
        ("http", "host") => "the site".into(),
        ("http", "target") => "the request's path and query".into(),
        ("http", "header") => format!("the header {argument}"),
        ("http", "query") => format!("the query's parameter {argument}"),
        ("http", field) => format!("the request's {field}"),
        ("response", "status") => "the answer's status".into(),
        ("record", _) => "what is sent".into(),
        _ => name.to_string(),
    }
}

/// A clause, such as "the port is 853".
pub fn scope_in_words(scope: &Scope) -> String {
    let joined = |parts: &[Scope], joint| {
        let part = |it: &Scope| match it {
            Scope::And(_) | Scope::Or(_) => format!("({})", scope_in_words(it)),
            _ => scope_in_words(it),
        };
        Vec::from_iter(parts.iter().map(part)).join(joint)
    };
    match scope {
        Scope::Any => "there is a connection".into(),
        Scope::Port(port) => format!("the port is {port}"),
        Scope::Host(host) => format!("the server is {host}"),
        Scope::Address(network) => format!("the server is in {network}"),
        Scope::Client(network) => format!("the device is in {network}"),
        Scope::Time(hours) => format!("the time is {hours}"),
        Scope::And(parts) => joined(parts, " and "),
        Scope::Or(parts) => joined(parts, " or "),
    }
}

impl Policy {
    /// A clause that says what must hold.
    pub fn in_words(&self, condition: &Condition) -> String {
        self.clause(condition, true)
    }

    fn clause(&self, condition: &Condition, is_wanted: bool) -> String {
        let must = |extract: usize, what: String| {
            let subject = field_in_words(&self.extracts[extract].field.stored());
            format!(
                "{subject} must {}{what}",
                if is_wanted { "" } else { "not " }
            )
        };
        match condition {
            Condition::Not(inner) => self.clause(inner, !is_wanted),
            Condition::Or(parts) if let Some((extract, values)) = self.alternatives(parts) => {
                must(extract, format!("be {}", listed(values)))
            }
            Condition::Or(parts) if parts.is_empty() => {
                format!(
                    "{} passes",
                    if is_wanted { "nothing" } else { "everything" }
                )
            }
            Condition::And(parts) | Condition::Or(parts) => {
                let part = |it: &Condition| match it.comparisons().len() {
                    0 | 1 => self.clause(it, is_wanted),
                    _ => format!("({})", self.clause(it, is_wanted)),
                };
                let is_all = matches!(condition, Condition::And(_)) == is_wanted;
                Vec::from_iter(parts.iter().map(part)).join(if is_all { ", and " } else { ", or " })
            }
            Condition::InSet { extract, set } => must(
                *extract,
                match &self.sets[*set].expression {
                    Expression::Literal { names, exact, .. } if !names.is_empty() => {
                        let names = listed(names.iter().map(ToString::to_string).collect());
                        format!(
                            "be {names}{}",
                            if *exact { "" } else { ", or a name below" }
                        )
                    }
                    _ => format!("be on the list {}", self.sets[*set].name),
                },
            ),
            Condition::Equals { extract, value } => {
                must(*extract, format!("be {}", self.constant(*extract, value)))
            }
            Condition::StartsWith { extract, value } => must(
                *extract,
                format!("start with {}", self.constant(*extract, value)),
            ),
            Condition::EndsWith { extract, value } => must(
                *extract,
                format!("end with {}", self.constant(*extract, value)),
            ),
            Condition::Less { extract, bound } => must(*extract, format!("be less than {bound}")),
            Condition::Decimal {
                extract,
                ordering,
                bound,
            } => must(
                *extract,
                match ordering {
                    Ordering::Less => format!("be less than {bound}"),
                    Ordering::Equal => format!("be {bound}"),
                    Ordering::Greater => format!("be more than {bound}"),
                },
            ),
            Condition::Any { condition, .. } => format!(
                "for {} element, {}",
                if is_wanted { "some" } else { "every" },
                self.clause(condition, is_wanted)
            ),
            Condition::Matches {
                extract, pattern, ..
            } => must(
                *extract,
                match pattern.to_string() {
                    text if text.len() <= LONGEST_PATTERN => format!("match {text}"),
                    _ => "match a search that the policy's text spells out".into(),
                },
            ),
        }
    }

    /// The field and the members, if the parts stand for a plain list.
    fn alternatives(&self, parts: &[Condition]) -> Option<(usize, Vec<String>)> {
        let first = parts.first()?.comparisons().first()?.extract;
        let member = |it: &Condition| match it {
            Condition::Equals { extract, value } if *extract == first => {
                Some(self.constant(first, value))
            }
            _ => None,
        };
        Some((first, parts.iter().map(member).collect::<Option<_>>()?))
    }

    /// As a policy writes a value of that extract.
    pub(crate) fn constant(&self, extract: usize, value: &Value) -> String {
        match (value, self.extracts[extract].field.ty()) {
            (Value::Name(name), _) => name.to_string(),
            (Value::Text(text), _) => format!("\"{}\"", text.escape_ascii()),
            (Value::Number(number), Type::Number { symbols, .. }) => {
                let symbol = symbols.iter().find(|(_, value)| value == number);
                symbol.map_or_else(|| number.to_string(), |(name, _)| (*name).to_owned())
            }
            (Value::Number(number), _) => number.to_string(),
        }
    }
}

fn listed(mut items: Vec<String>) -> String {
    if items.len() > MOST_SHOWN {
        let others = items.split_off(MOST_SHOWN - 1).len();
        items.push(format!("one of {others} others"));
    }
    let last = items.pop().unwrap_or_default();
    match items.is_empty() {
        true => last,
        false => format!("{} or {last}", items.join(", ")),
    }
}
