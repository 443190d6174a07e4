//! What a policy that reads `response` may hold, with a `channel` and with none.

use super::Checker;
use crate::limits;
use crate::policy::Policy;
use zkmbc_parsers::body::Source;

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
        let query = policy.body_query();
        let copied = (query.fields.iter().enumerate()).filter(|(at, it)| {
            query.room(*at).is_some() || matches!(it.source, Source::Capture(_))
        });
        if let Some((_, extra)) = { copied }.nth(limits::BODY_VALUES) {
            let message = format!(
                "a policy may read at most {} single values of a body",
                limits::BODY_VALUES
            );
            refuse(
                policy.extracts[extra.extract].line,
                message,
                "split it in two",
            );
        }
    }
}
