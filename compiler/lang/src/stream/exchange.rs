//! The verdict on a request and its response, under a policy that attests to an exchange.

use zkmbc_parsers::exchange::{Request, Response, ResponseReader};
use zkmbc_parsers::stream::Text;
use zkmbc_parsers::{Value, guard};
use zkmbc_statement::exchange::{RequestOutline, ResponseOutline};

use super::{Comparison, Denial, Rules};
use crate::policy::{Check, Condition, Extract, Policy};

impl Policy {
    /// Whether a check compares the request's body, or the attestation shows it.
    pub fn reads_request_body(&self) -> bool {
        self.extracts.iter().any(Extract::is_body)
    }

    pub fn reads_response_body(&self) -> bool {
        self.extracts
            .iter()
            .any(|it| it.field.is_of_response_body())
    }

    /// For the response to this request.
    pub fn response_reader(&self, request: &Request) -> ResponseReader {
        ResponseReader::new(&request.head.method, self.reads_response_body())
    }
}

impl Rules<'_> {
    /// By the checks that do not read the response.
    pub fn judge_request(self, request: &Request) -> Result<RequestOutline, Denial> {
        let policy = self.policy;
        if policy.reads_request_body() && request.head.is_encoded() {
            return Err(Denial::because(format!(
                "{}, and the policy reads its body",
                guard::CONTENT_ENCODING
            )));
        }
        for check in policy.checks.iter().filter(|it| !policy.reads_response(it)) {
            let comparisons = check.condition.comparisons().into_iter();
            let decisions = Vec::from_iter(comparisons.map(|it| self.of_request(it, request)));
            self.require(check, &decisions, None)?;
        }
        (request.outline(&policy.channel.reveals)).map_err(Denial::because)
    }

    /// By the others. A check that the heads decide comes before a fault in the body, since an
    /// error's page is seldom JSON.
    pub fn judge_response(
        self,
        request: &Request,
        response: &Response,
    ) -> Result<ResponseOutline, Denial> {
        let (policy, query) = (self.policy, self.policy.body_query());
        let reading = (!query.is_empty()).then(|| query.read(&response.body));
        let (mut answers, revealed, fault) = match reading {
            Some(Ok(it)) => (it.answers.into_iter(), it.revealed, None),
            Some(Err(fault)) => (Vec::new().into_iter(), Vec::new(), Some(fault)),
            None => Default::default(),
        };
        for check in policy.checks.iter().filter(|it| policy.reads_response(it)) {
            let decide = |it: Comparison| match &policy.extracts[it.extract].field {
                _ if policy.is_of_response_body(&it) => answers.next().flatten(),
                field if !field.is_of_response() => self.of_request(it, request),
                field if field.argument.is_some() => {
                    (response.header(field.text())).decide(&it.condition.test(None)?)
                }
                _ => Some(has_number(it.condition, response.status.into())),
            };
            let decisions = Vec::from_iter(check.condition.comparisons().into_iter().map(decide));
            if fault.is_none() || join(&check.condition, &mut decisions.iter()) == Some(false) {
                self.require(check, &decisions, Some(response.status))?;
            }
        }
        if let Some(fault) = fault {
            return Err(Denial::because(format!(
                "{fault}; the status is {}",
                response.status
            )));
        }
        (response.outline(&policy.channel.reveals, revealed)).map_err(Denial::because)
    }

    /// The first record is the request. The others are the response, after which the server closes.
    ///
    /// `facts` gets what the body's comparisons rest on, if it can be read.
    pub(crate) fn judge_exchange(
        self,
        records: &[impl AsRef<[u8]>],
        facts: &mut Vec<String>,
    ) -> Result<(), Denial> {
        let request = Request::read(records.first().map_or(&[], AsRef::as_ref));
        let request = request.map_err(Denial::because)?;
        self.judge_request(&request)?;
        let mut reader = self.policy.response_reader(&request);
        for record in records.iter().skip(1) {
            reader.push(record.as_ref()).map_err(Denial::because)?;
        }
        let response = reader.finish(true).map_err(Denial::because)?;
        let reading = self.policy.body_query().read(&response.body);
        facts.extend(reading.into_iter().flat_map(|it| it.facts));
        self.judge_response(&request, &response).map(drop)
    }

    fn of_request(self, comparison: Comparison, request: &Request) -> Option<bool> {
        match self.policy.extracts[comparison.extract].is_body() {
            true => Text::plain(&request.body[..]).decide(&comparison.condition.test(None)?),
            false => self.decide(comparison.condition, &request.head, &mut std::iter::empty()),
        }
    }

    /// `decisions` has one for each of its comparisons.
    fn require(
        self,
        Check {
            condition, line, ..
        }: &Check,
        decisions: &[Option<bool>],
        status: Option<u16>,
    ) -> Result<(), Denial> {
        let outcome = match join(condition, &mut decisions.iter()) {
            Some(true) => return Ok(()),
            Some(false) => "fails",
            None => "is undecided, since a value is missing or can be read in several ways,",
        };
        let mut fields = Vec::new();
        for (comparison, &decision) in condition.comparisons().iter().zip(decisions) {
            let field = format!("`{}`", self.policy.extracts[comparison.extract].field);
            if decision != Some(comparison.is_wanted) && !fields.contains(&field) {
                fields.push(field);
            }
        }
        let status = status
            .map(|it| format!("; the status is {it}"))
            .unwrap_or_default();
        Err(Denial {
            line: Some(*line),
            ..Denial::because(format!(
                "the check on line {line} {outcome} on {}{status}",
                fields.join(" and ")
            ))
        })
    }
}

fn has_number(condition: &Condition, number: u64) -> bool {
    match condition {
        Condition::Equals { value, .. } => *value == Value::Number(number),
        Condition::Less { bound, .. } => number < *bound,
        _ => false,
    }
}

fn join(condition: &Condition, decisions: &mut std::slice::Iter<Option<bool>>) -> Option<bool> {
    match condition {
        Condition::Not(inner) => join(inner, decisions).map(|it| !it),
        Condition::And(parts) | Condition::Or(parts) => {
            condition.of_parts(&Vec::from_iter(parts.iter().map(|it| join(it, decisions))))
        }
        _ => *decisions.next()?,
    }
}
