//! A verdict in words: which line of the policy decided, and which entry of which list.

use serde::Serialize;
use zkmbc_parsers::Value;
use zkmbc_parsers::stream::Head;
use zkmbc_sets::{CanonicalName, Entry};
use zkmbc_statement::Coverage;

use crate::evaluate::{Finding, TLS_RECORD_BYTES, Verdict, holds};
use crate::policy::{Check, Condition, Policy};
use crate::sets::{Expression, Sets, Sign};
use crate::stream::{Denial, Place};

/// What one line of a policy made of one record. It quotes plaintext, so it must not be logged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// From 1.
    pub record: usize,
    pub line: usize,
    pub allows: bool,
    pub text: String,
}

impl Verdict {
    /// For a denial, each line that denies. Otherwise each check, for each record.
    /// `policy` and `sets` must be those that gave the verdict.
    pub fn explain(&self, policy: &Policy, sets: &Sets) -> Vec<Reason> {
        let mut reasons = Vec::new();
        for (record, finding) in &self.findings {
            let allows = finding.allows();
            let reason = |(line, text)| Reason {
                record: *record,
                line,
                allows,
                text,
            };
            reasons.extend(lines(finding, policy, sets).into_iter().map(reason));
        }
        let allowed = self.allowed();
        reasons.retain(|reason| reason.allows == allowed);
        reasons
    }
}

fn lines(finding: &Finding, policy: &Policy, sets: &Sets) -> Vec<(usize, String)> {
    match finding {
        Finding::NeedsNoProof => vec![(
            policy.channel_line,
            "only the first record is proved".to_owned(),
        )],
        Finding::TooLong { length } => {
            let limit = match policy.channel.coverage {
                Coverage::EveryRecord => format!("max_record is {}", policy.channel.max_record),
                Coverage::FirstRecord => format!("TLS allows {TLS_RECORD_BYTES}"),
            };
            vec![(
                policy.channel_line,
                format!("the record has {length} bytes, and {limit}"),
            )]
        }
        Finding::RequestTooLong => vec![(
            policy.channel_line,
            format!(
                "the request does not end within max_request, {} bytes",
                policy.channel.longest_request()
            ),
        )],
        Finding::Unfinished => vec![(
            policy.channel_line,
            "the last request is not finished, so its records are never forwarded".to_owned(),
        )],
        Finding::Streamed { head, denial: None } => {
            let of_check = |it: &Check| {
                (
                    it.line,
                    stream_facts(policy, sets, it, head.as_ref(), "it holds"),
                )
            };
            policy.checks.iter().map(of_check).collect()
        }
        Finding::Streamed {
            head,
            denial: Some(Denial { line, reason, .. }),
        } => {
            vec![
                match policy.checks.iter().find(|it| Some(it.line) == *line) {
                    Some(check) => (
                        check.line,
                        stream_facts(policy, sets, check, head.as_ref(), reason),
                    ),
                    None => (policy.line, reason.clone()),
                },
            ]
        }
        Finding::Exchanged { facts, denial } => exchange_lines(policy, facts, denial.as_ref()),
        Finding::Unattested(cause) => vec![(policy.channel_line, cause.clone())],
        Finding::Malformed { reason, extract } => {
            let extract = &policy.extracts[*extract];
            vec![(
                extract.line,
                format!(
                    "the {} has no valid {}; it breaks the rule: {reason}",
                    if extract.field.is_of_response() {
                        "response"
                    } else {
                        "record"
                    },
                    extract.field
                ),
            )]
        }
        Finding::Passes { values } | Finding::Fails { values } => {
            let record = Record {
                policy,
                sets,
                values,
            };
            let checks = policy.checks.iter();
            let deciding = checks
                .filter(|check| holds(policy, &check.condition, values, sets) == finding.allows());
            deciding
                .map(|check| {
                    let mut facts = record.facts(&check.condition);
                    let told = check.message.iter().filter(|_| !finding.allows());
                    facts.extend(told.map(|it| format!("the user is told \"{it}\"")));
                    (check.line, facts.join("; "))
                })
                .collect()
        }
    }
}

/// Each check or the one that denies, with the values that it reads in the response's body.
fn exchange_lines(
    policy: &Policy,
    facts: &[String],
    denial: Option<&Denial>,
) -> Vec<(usize, String)> {
    let (mut facts, mut lines) = (facts.iter().map(String::as_str), Vec::new());
    for check in &policy.checks {
        let mut parts = vec![denial.map_or("it holds", |it| &it.reason)];
        let comparisons = check.condition.comparisons();
        let own = comparisons
            .iter()
            .filter(|it| policy.is_of_response_body(it));
        parts.extend(facts.by_ref().take(own.count()));
        parts.dedup();
        if denial.is_none_or(|it| it.line == Some(check.line)) {
            lines.push((check.line, parts.join("; ")));
        }
    }
    lines
        .extend((denial.filter(|it| it.line.is_none())).map(|it| (policy.line, it.reason.clone())));
    lines
}

/// The outcome, and the values that the check reads in the head.
fn stream_facts(
    policy: &Policy,
    sets: &Sets,
    check: &Check,
    head: Option<&Head>,
    outcome: &str,
) -> String {
    let value = |extract| {
        let head = head?;
        Some(match policy.place(extract)? {
            Place::Host => Value::Name(CanonicalName::from_labels(head.host.split('.')).ok()?),
            Place::Method => Value::Text(head.method.clone().into()),
            Place::Version => Value::Text(head.version.into()),
            Place::Text(subject) => Value::Text(head.text(&subject).bytes),
            Place::Upgrade | Place::Body => return None,
        })
    };
    let values =
        Vec::from_iter((0..policy.extracts.len()).map(|it| value(it).unwrap_or(Value::Number(0))));
    let (record, mut facts) = (
        Record {
            policy,
            sets,
            values: &values,
        },
        vec![outcome.to_owned()],
    );
    for comparison in check
        .condition
        .comparisons()
        .iter()
        .filter(|it| value(it.extract).is_some())
    {
        let fact = match comparison.condition {
            Condition::InSet { .. } => record.facts(comparison.condition).concat(),
            _ => record.value(comparison.extract),
        };
        if !facts.contains(&fact) {
            facts.push(fact);
        }
    }
    facts.join("; ")
}

struct Record<'a> {
    policy: &'a Policy,
    sets: &'a Sets,
    values: &'a [Value],
}

impl Record<'_> {
    /// The facts that make `condition` true, or that make it false.
    fn facts(&self, condition: &Condition) -> Vec<String> {
        let truth = |condition: &Condition| holds(self.policy, condition, self.values, self.sets);
        let is_undecided = |condition: &Condition| {
            !truth(condition) && !truth(&Condition::Not(condition.clone().into()))
        };
        match condition {
            Condition::And(parts) | Condition::Or(parts) if is_undecided(condition) => parts
                .iter()
                .find(|it| is_undecided(it))
                .map_or_else(Vec::new, |it| self.facts(it)),
            _ if is_undecided(condition) => {
                let path = condition
                    .comparisons()
                    .into_iter()
                    .find(|it| is_undecided(it.condition));
                Vec::from_iter(path.map(|it| {
                    format!(
                        "{}, which servers read in several ways",
                        self.value(it.extract)
                    )
                }))
            }
            Condition::Or(parts) if parts.is_empty() => vec!["the list is empty".to_owned()],
            Condition::And(parts) | Condition::Or(parts) => {
                let (whole, mut facts) = (truth(condition), Vec::new());
                for fact in parts
                    .iter()
                    .filter(|part| truth(part) == whole)
                    .flat_map(|part| self.facts(part))
                {
                    if !facts.contains(&fact) {
                        facts.push(fact);
                    }
                }
                facts
            }
            Condition::Not(inner) => self.facts(inner),
            Condition::InSet { extract, set } => {
                vec![self.membership(*extract, *set, truth(condition))]
            }
            Condition::Matches {
                extract, pattern, ..
            } => vec![format!(
                "{} {} {pattern}",
                match self.values[*extract] {
                    Value::Name(_) => format!("{}, which", self.value(*extract)),
                    _ => self.policy.extracts[*extract].name.clone(),
                },
                if truth(condition) {
                    "matches"
                } else {
                    "does not match"
                },
            )],
            Condition::Less { extract, .. }
            | Condition::Decimal { extract, .. }
            | Condition::Any { extract, .. }
            | Condition::Equals { extract, .. }
            | Condition::StartsWith { extract, .. }
            | Condition::EndsWith { extract, .. } => vec![self.value(*extract)],
        }
    }

    fn value(&self, index: usize) -> String {
        let shown = self.policy.constant(index, &self.values[index]);
        format!("{} is {shown}", self.policy.extracts[index].name)
    }

    fn membership(&self, extract: usize, set: usize, is_member: bool) -> String {
        let wildcard = self.deciding_wildcard(extract, set, is_member);
        let (set, not) = (&self.policy.sets[set], if is_member { "" } else { "not " });
        let fact = format!("{}, which is {not}in {}", self.value(extract), set.name);
        if let Some(wildcard) = wildcard {
            return format!("{fact} by {wildcard}");
        }
        let entry = match &self.values[extract] {
            Value::Name(name) => self.deciding_entry(&set.expression, name),
            _ => None,
        };
        match (entry, is_member) {
            (Some(entry), true) => format!("{fact} by the entry {entry}"),
            (Some(entry), false) => format!("{fact} by the exception {entry}"),
            (None, _) => fact,
        }
    }

    /// The wildcards that match, if without them the name would be on the other side.
    fn deciding_wildcard(&self, extract: usize, set: usize, is_member: bool) -> Option<String> {
        let Value::Name(name) = &self.values[extract] else {
            return None;
        };
        let query_type = self.policy.query_type_in(self.values, extract);
        let matching = self.policy.sets[set].wildcards().iter().filter_map(|it| {
            let rule = it.deciding(name, query_type)?;
            Some(format!("the wildcard {rule} of {}", it.list.escape_debug()))
        });
        (self.sets.get(set).contains(name) != is_member)
            .then(|| Vec::from_iter(matching).join(" and "))
    }

    /// The entry that puts `name` in the set or takes it out, and where that entry stands.
    fn deciding_entry(&self, expression: &Expression, name: &CanonicalName) -> Option<String> {
        let entry = || {
            self.sets
                .value(expression)
                .deciding_entry(name)
                .map(|Entry { name, .. }| name)
        };
        match expression {
            Expression::Named(index) => {
                self.deciding_entry(&self.policy.sets[*index].expression, name)
            }
            Expression::File { list, .. } => {
                Some(format!("{} of {}", entry()?, list.path.escape_debug()))
            }
            Expression::Literal { line, .. } => Some(format!("{} on line {line}", entry()?)),
            Expression::Sum(operands) => {
                let (mut is_member, mut decider) = (false, None);
                for (sign, operand) in operands {
                    if self.sets.value(operand).contains(name) && is_member != (*sign == Sign::Plus)
                    {
                        (is_member, decider) = (!is_member, Some(operand));
                    }
                }
                match decider {
                    Some(operand) => self.deciding_entry(operand, name),
                    // Never a member: an exception inside the first operand may be why.
                    None => self.deciding_entry(&operands.first()?.1, name),
                }
            }
        }
    }
}
