//! Servers decode and normalise a request before they act on it. This finds what a policy must
//! demand of a request, so that no other spelling of it escapes a comparison.

use zkmbc_parsers::{Demand, Plaintext, Type, Value, parse};
use zkmbc_statement::{Coverage, Protocol, Reads};

use super::Checker;
use crate::policy::{Check, Condition};

impl Checker<'_> {
    /// Adds the demands to the extracts. A logged host must be the server's, as a compared one must.
    pub(super) fn demand_one_spelling(
        &mut self,
        checks: &[Check],
        logged: &[usize],
        has_channel: bool,
    ) -> Reads {
        let mut comparisons = Vec::new();
        for check in checks {
            comparisons.extend(
                check
                    .condition
                    .comparisons()
                    .into_iter()
                    .map(|it| Comparison {
                        condition: it.condition,
                        extract: it.extract,
                        is_wanted: it.is_wanted,
                        line: check.line,
                    }),
            );
        }
        let mut reads = Reads::default();
        for (index, extract) in self.extracts.iter_mut().enumerate() {
            let mut own = comparisons
                .iter()
                .filter(|it| it.extract == index)
                .peekable();
            let (field, is_compared) = (&mut extract.field, own.peek().is_some());
            let demand = if field.is_target() {
                own.filter_map(Comparison::demand_on_target).max()
            } else {
                (field.is_host() && (is_compared || logged.contains(&index)))
                    .then_some(Demand::Host)
            };
            reads.protocol = (reads.protocol).max(Protocol::of_fields(field.protocol.name));
            if field.is_of_response() {
                reads.protocol = reads.protocol.max(Some(Protocol::Http));
            }
            reads.target |= is_compared && field.has_path();
            if let Some(demand) = demand {
                reads.host |= field.is_host();
                *field = field.clone().demanding(demand);
            }
        }
        for comparison in &comparisons {
            // A stream takes the spelling that a constant has.
            if has_channel {
                self.warn_of_denied_target(comparison);
            }
            self.warn_of_wider_field(comparison);
        }
        reads
    }

    /// These fields hold more than the name or the path that the comparison seems to be about.
    fn warn_of_wider_field(&mut self, comparison: &Comparison) {
        let field = &self.extracts[comparison.extract].field;
        let lacks_query = |value: &Value| value.text().is_some_and(|it| !it.contains(&b'?'));
        let query_matters = match comparison.condition {
            Condition::Equals { value, .. } => !comparison.is_wanted && lacks_query(value),
            Condition::EndsWith { value, .. } => lacks_query(value),
            _ => false,
        };
        let (message, help) = if field.is_target() && query_matters {
            (
                "a client escapes this comparison by adding `?` to its target",
                "`http.target` has the query too; compare `http.path`",
            )
        } else if field.is_host() && field.ty() == Type::Text && !comparison.is_wanted {
            (
                "a client escapes this comparison by capitals or a port",
                "the header is compared as it is written; compare `http.host`",
            )
        } else {
            return;
        };
        self.warn(self.source.span_of_line(comparison.line), message, help);
    }

    fn warn_of_denied_target(&mut self, comparison: &Comparison) {
        let field = &self.extracts[comparison.extract].field;
        let (text, rest) = match comparison.condition {
            Condition::Equals { value, .. } => (value, ""),
            Condition::StartsWith { value, .. } => (value, "20"),
            _ => return,
        };
        let target = text.text().unwrap_or_default();
        let request = [b"GET ", target, rest.as_bytes(), b" HTTP/1.1\r\n"].concat();
        let record = Plaintext {
            bytes: &request,
            truncated: false,
            coverage: Coverage::FirstRecord,
        };
        if field.is_target()
            && comparison.is_wanted
            && target.starts_with(b"/")
            && let Err(cause) = parse(std::slice::from_ref(field), record)
        {
            self.warn(
                self.source.span_of_line(comparison.line),
                format!("such a target is denied: {cause}"),
                "servers read it in several ways; compare `http.target` by `==` alone to allow it",
            );
        }
    }
}

struct Comparison<'a> {
    condition: &'a Condition,
    extract: usize,
    /// Whether it helps a request to pass by being true.
    is_wanted: bool,
    line: usize,
}

impl Comparison<'_> {
    fn demand_on_target(&self) -> Option<Demand> {
        let (text, is_whole) = match self.condition {
            Condition::Equals {
                value: Value::Text(text),
                ..
            } => (text, true),
            Condition::StartsWith {
                value: Value::Text(text),
                ..
            } => (text, false),
            _ => return Some(Demand::PlainTarget),
        };
        let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"%?".contains(byte);
        match self.is_wanted {
            // The policy itself spells the whole path.
            true if is_whole || text.contains(&b'?') => None,
            false if !text.iter().all(is_plain) => Some(Demand::PlainTarget),
            _ => Some(Demand::PlainPrefix),
        }
    }
}
