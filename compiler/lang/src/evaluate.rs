//! The reference evaluator: what a policy means. Every other engine is tested against it.

use zkmbc_parsers::stream::{Head, Text};
use zkmbc_parsers::{Malformed, Plaintext, Value, http2, parse};
use zkmbc_sets::CanonicalName;
use zkmbc_statement::{Coverage, Error, RESPONSE_RECORDS, REVEALED_LEN};

use crate::policy::{Condition, Policy};
use crate::sets::Sets;
use crate::stream::{Denial, Rules, Sizes, Writer};
use crate::wildcards::Case;

/// The most plaintext that TLS puts in a record (RFC 8446, section 5.1).
pub(crate) const TLS_RECORD_BYTES: usize = 1 << 14;

/// Says whether the policy's set with this index has a name.
pub trait Membership {
    fn has(&self, set: usize, name: &CanonicalName) -> bool;

    /// For a set with wildcards. By default, [`Self::has`] reads the set's tree.
    fn has_in_case(&self, set: usize, case: &Case, name: &CanonicalName) -> bool {
        self.has(set, &name.tagged(&case.tag()))
    }
}

impl Membership for Sets {
    fn has(&self, set: usize, name: &CanonicalName) -> bool {
        self.get(set).contains(name)
    }

    fn has_in_case(&self, set: usize, case: &Case, name: &CanonicalName) -> bool {
        let found = self.cases(set).iter().find(|it| it.0 == *case);
        found.expect("these are the policy's sets").1.contains(name)
    }
}

/// What a policy says of a connection's records. [`Verdict::explain`] gives the reasons.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// Each with its record, from 1, up to the first denial.
    pub(crate) findings: Vec<(usize, Finding)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Finding {
    NeedsNoProof,
    Passes {
        values: Vec<Value>,
    },
    TooLong {
        length: usize,
    },
    RequestTooLong,
    Unfinished,
    /// Why the response cannot be proved.
    Unattested(String),
    Malformed {
        reason: Malformed,
        extract: usize,
    },
    Fails {
        values: Vec<Value>,
    },
    /// A request of a stream, as far as the record goes.
    Streamed {
        head: Option<Head>,
        denial: Option<Denial>,
    },
    /// A request and its response, with a fact for each comparison of the response's body.
    Exchanged {
        facts: Vec<String>,
        denial: Option<Denial>,
    },
}

impl Verdict {
    pub fn allowed(&self) -> bool {
        self.findings.iter().all(|(_, finding)| finding.allows())
    }
}

impl Finding {
    pub fn allows(&self) -> bool {
        matches!(
            self,
            Self::NeedsNoProof
                | Self::Passes { .. }
                | Self::Streamed { denial: None, .. }
                | Self::Exchanged { denial: None, .. }
        )
    }
}

/// Judges the plaintext records that a client sends on one connection. A denial ends it.
///
/// Under `max_response` they are one request, and then the records of its response.
pub fn evaluate(policy: &Policy, sets: &impl Membership, records: &[impl AsRef<[u8]>]) -> Verdict {
    if policy.attests_exchange() {
        let mut facts = Vec::new();
        let denial = (Rules { policy, sets }.judge_exchange(records, &mut facts)).err();
        let findings = vec![(1, Finding::Exchanged { facts, denial })];
        return Verdict { findings };
    }
    if policy.streams() {
        return judge_stream(Rules { policy, sets }, records);
    }
    let (channel, is_http2) = (&policy.channel, policy.sees_http2(records));
    let longest = match channel.coverage {
        Coverage::EveryRecord => channel.max_record,
        Coverage::FirstRecord => TLS_RECORD_BYTES,
    };
    if let Some((request, response)) = records
        .split_first()
        .filter(|_| channel.max_response.is_some())
    {
        return Verdict {
            findings: vec![(1, judge_exchange(policy, sets, request.as_ref(), response))],
        };
    }
    let (mut findings, mut backlog, mut stream) = (Vec::new(), Vec::new(), Vec::new());
    let remember = |stream: &mut Vec<u8>, bytes: &[u8]| {
        if !channel.watched.is_empty() {
            stream.extend(bytes);
        }
    };
    for (number, record) in (1..).zip(records.iter().map(AsRef::as_ref)) {
        let found = if channel.coverage == Coverage::FirstRecord && number > 1 {
            vec![Finding::NeedsNoProof]
        } else if record.len() > longest {
            vec![Finding::TooLong {
                length: record.len(),
            }]
        } else if is_http2 {
            let values = http2::parse(&policy.fields(), record, number == 1);
            vec![values.map_or_else(
                |reason| Finding::Malformed { reason, extract: 0 },
                |values| check(policy, sets, values),
            )]
        } else if channel.max_request.is_some() {
            backlog.extend(record);
            std::iter::from_fn(|| {
                let request: Vec<u8> = backlog.drain(..policy.request_end(&backlog)?).collect();
                remember(&mut stream, &request);
                Some(match request.len() > channel.longest_request() {
                    true => Finding::RequestTooLong,
                    false => judge(policy, sets, [&request, &[], &stream]),
                })
            })
            .collect()
        } else {
            remember(&mut stream, record);
            vec![judge(policy, sets, [record, &[], &stream])]
        };
        for finding in found {
            let is_denial = !finding.allows();
            findings.push((number, finding));
            if is_denial {
                return Verdict { findings };
            }
        }
    }
    findings.extend((!backlog.is_empty()).then_some((records.len(), Finding::Unfinished)));
    Verdict { findings }
}

/// A client sends the same records wherever an application cuts its bytes.
fn judge_stream(rules: Rules, records: &[impl AsRef<[u8]>]) -> Verdict {
    let (mut writer, mut findings, mut head) = (Writer::new(Sizes::default()), Vec::new(), None);
    for (number, record) in (1..).zip(records) {
        let mut written = writer.write(&[rules], record.as_ref());
        head = written.heads.pop().or(head);
        let denial =
            (written.denial).or_else(|| writer.unfinished().filter(|_| number == records.len()));
        let is_denial = denial.is_some();
        findings.push((
            number,
            Finding::Streamed {
                head: head.clone(),
                denial,
            },
        ));
        if is_denial {
            break;
        }
    }
    Verdict { findings }
}

fn judge_exchange(
    policy: &Policy,
    sets: &impl Membership,
    request: &[u8],
    records: &[impl AsRef<[u8]>],
) -> Finding {
    let response = Vec::from_iter(records.iter().flat_map(|it| it.as_ref().iter().copied()));
    let (length, max_response) = (
        response.len(),
        policy.channel.max_response.unwrap_or_default(),
    );
    if request.len() > policy.channel.max_record {
        return Finding::TooLong {
            length: request.len(),
        };
    }
    let error = if !(1..=RESPONSE_RECORDS).contains(&records.len()) {
        Error::ResponseRecords(records.len())
    } else if length > max_response {
        Error::ResponseTooLong {
            length,
            max_response,
        }
    } else {
        let finding = judge(policy, sets, [request, &response, request]);
        let Finding::Passes { values } = &finding else {
            return finding;
        };
        let fits = |value: &Value| match value {
            Value::Name(name) => name.key().len() <= REVEALED_LEN,
            Value::Text(text) => text.len() <= REVEALED_LEN && str::from_utf8(text).is_ok(),
            Value::Number(_) => true,
        };
        match policy.reveals.iter().find(|&&it| !fits(&values[it])) {
            Some(&extract) => Error::Reveal(policy.extracts[extract].name.clone()),
            None => return finding,
        }
    };
    Finding::Unattested(error.to_string())
}

/// After the fields' values comes one more: all that the client has sent, for watched patterns.
fn judge(
    policy: &Policy,
    sets: &impl Membership,
    [request, response, stream]: [&[u8]; 3],
) -> Finding {
    let (most, coverage, mut values) = (
        policy.channel.longest_request(),
        policy.channel.coverage,
        Vec::new(),
    );
    for (extract, field) in policy.fields().chunks(1).enumerate() {
        let (bytes, truncated) = match field[0].is_of_response() {
            true => (response, false),
            false => (&request[..request.len().min(most)], request.len() > most),
        };
        match parse(
            field,
            Plaintext {
                bytes,
                truncated,
                coverage,
            },
        ) {
            Ok(value) => values.extend(value),
            Err(reason) => return Finding::Malformed { reason, extract },
        }
    }
    values.push(Value::Text(stream.to_vec()));
    check(policy, sets, values)
}

fn check(policy: &Policy, sets: &impl Membership, values: Vec<Value>) -> Finding {
    match policy
        .checks
        .iter()
        .all(|check| holds(policy, &check.condition, &values, sets))
    {
        true => Finding::Passes { values },
        false => Finding::Fails { values },
    }
}

pub(crate) fn holds(
    policy: &Policy,
    condition: &Condition,
    values: &[Value],
    sets: &impl Membership,
) -> bool {
    is_surely(true, policy, condition, values, sets)
}

/// A comparison of a path may be neither true nor false.
fn is_surely(
    wanted: bool,
    policy: &Policy,
    condition: &Condition,
    values: &[Value],
    sets: &impl Membership,
) -> bool {
    if let Some((extract, test)) = policy.test_of_encoded_path(condition) {
        return Text::of_path(values[extract].text().unwrap_or_default()).decide(&test)
            == Some(wanted);
    }
    wanted
        == match condition {
            Condition::And(parts) | Condition::Or(parts) => {
                let mut parts = parts
                    .iter()
                    .map(|it| is_surely(wanted, policy, it, values, sets));
                return match matches!(condition, Condition::And(_)) == wanted {
                    true => parts.all(|it| it),
                    false => parts.any(|it| it),
                };
            }
            Condition::Not(inner) => return is_surely(!wanted, policy, inner, values, sets),
            Condition::InSet { extract, set } => {
                let query_type = policy.query_type_in(values, *extract);
                matches!(&values[*extract], Value::Name(name) if policy.is_member(sets, *set, name, query_type))
            }
            Condition::Equals { extract, value } => values[*extract] == *value,
            Condition::StartsWith { extract, value } => values[*extract].starts_with(value),
            Condition::EndsWith { extract, value } => values[*extract].ends_with(value),
            Condition::Less { extract, bound } => {
                matches!(values[*extract], Value::Number(number) if number < *bound)
            }
            Condition::Decimal { .. } | Condition::Any { .. } => {
                unreachable!("only a query of a response's body has these")
            }
            Condition::Matches {
                extract,
                pattern,
                watched,
            } => match &values[watched.map_or(*extract, |_| values.len() - 1)] {
                Value::Name(name) => pattern.is_match(&name.bytes()),
                Value::Text(text) => pattern.is_match(text),
                Value::Number(_) => false,
            },
        }
}
