//! What a policy that reads `response` may hold, with a `channel` and with none.

use zkmbc_parsers::body::{Field, Source, Test};
use zkmbc_parsers::stream::Test::{EndsWith, Equals, StartsWith};
use zkmbc_statement::Scope;

use super::Checker;
use crate::limits;
use crate::policy::Policy;

impl Checker<'_> {
    pub(super) fn check_exchange(&mut self, policy: &Policy) {
        let mut refuse = |line, message: String, help: &str| {
            self.report(policy.source.span_of_line(line), message, help);
        };
        for (place, extract) in policy.extracts.iter().enumerate() {
            let field = &extract.field;
            if policy.has_channel && field.needs_no_channel() {
                let message = format!("`{field}` cannot be read under a `channel`");
                let help = "remove the `channel`: the policy then attests responses of any size, on QuickSilver";
                refuse(extract.line, message, help);
            }
            if policy.attests_exchange() && !field.is_of_response() && policy.place(place).is_none()
            {
                let message =
                    format!("a policy that attests with no `channel` cannot read `{field}`");
                let help = "read the fields of `http`, but for the headers that frame a request";
                refuse(extract.line, message, help);
            }
        }
        if !policy.attests_exchange() {
            return;
        }
        for set in policy.sets.iter().filter(|it| it.is_private()) {
            let message = "a policy that attests with no `channel` cannot have a private set";
            refuse(set.line, message.into(), "remove `private`");
        }
        if let Some(line) = policy.search_for_escape() {
            let message = "a policy that attests with no `channel` reads a path decoded, so this never finds its `%`";
            refuse(
                line,
                message.into(),
                "search `http.target`, or for what the escape stands for",
            );
        }
        if policy.channel.is_trial {
            let message = "a policy that attests cannot have `mode monitor`";
            self.report(
                policy.span.clone(),
                message,
                "remove it: an attestor signs only what passes",
            );
        }
        self.limit_body(policy);
        self.warn_of_loose_attestation(policy);
    }

    fn limit_body(&mut self, policy: &Policy) {
        let query = policy.body_query();
        let span = |field: &Field| {
            policy
                .source
                .span_of_line(policy.extracts[field.extract].line)
        };
        let mut copied = (query.fields.iter().enumerate()).filter(|(at, it)| {
            query.room(*at).is_some() || matches!(it.source, Source::Capture(_))
        });
        if let Some((_, extra)) = copied.nth(limits::BODY_VALUES) {
            let message = format!(
                "a policy may read at most {} single values of a body",
                limits::BODY_VALUES
            );
            self.report(span(extra), message, "split it in two");
        }
        let mut total = 0;
        for (at, field) in query.fields.iter().enumerate() {
            if let Source::Capture(capture) = &field.source {
                total += capture.states();
            }
            for (_, test) in query.tests_of(at) {
                if let Test::Text(Equals(text) | StartsWith(text) | EndsWith(text)) = test {
                    total += text.len();
                }
            }
            if total > limits::BODY_TEXT_BYTES {
                let message = format!(
                    "the texts and captures that a body is compared with may have {} bytes together",
                    limits::BODY_TEXT_BYTES
                );
                let help = "reveal the value and let the verifier look it up, or use a pattern";
                return self.report(span(field), message, help);
            }
        }
    }

    /// What a client chooses, and the signature would seem to exclude.
    fn warn_of_loose_attestation(&mut self, policy: &Policy) {
        let is = |extract: usize, name: &str| policy.extracts[extract].field.to_string() == name;
        let checks =
            |name: &str| (policy.comparisons()).any(|it| it.is_wanted && is(it.extract, name));
        let first = policy.extracts.iter().find(|it| it.field.is_of_response());
        let span = policy.source.span_of_line(first.map_or(1, |it| it.line));
        if !checks("http.host")
            && policy
                .scope
                .holds_if(&|it| !matches!(it, Scope::Host(_) | Scope::Address(_)))
        {
            self.warn(
                span.clone(),
                "any server may give this answer, also one of the client's own",
                "add `check http.host == \"NAME\"`, or have the verifier pass `--host`",
            );
        }
        if !checks("response.status") && !policy.reveals.iter().any(|&it| is(it, "response.status"))
        {
            self.warn(
                span,
                "an error page or a redirect may pass for this answer",
                "add `check response.status == 200`",
            );
        }
    }
}
