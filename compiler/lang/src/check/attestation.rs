//! `reveal`: what an attestation shows, or else what goes into the decision log.

use zkmbc_parsers::{Demand, FieldRef, Type};
use zkmbc_statement::{Feature, Reveal, Spelling};

use super::Checker;
use crate::limits;
use crate::policy::Extract;
use crate::syntax::Token;
use crate::syntax::ast::{self, Body, Subject};

impl<'a> Checker<'a> {
    /// Completes the channel, and gives the extracts behind the attested values and the logged ones.
    pub(super) fn reveals(
        &mut self,
        written: &ast::Policy<'a>,
        channel_line: usize,
        has_channel: bool,
    ) -> (Vec<usize>, Vec<usize>) {
        let attests = self.channel.as_ref().map(|it| it.max_response.is_some());
        let mut reveals = Vec::new();
        if attests == Some(true) {
            reveals.extend(
                ["method", "host", "target"].map(|name| self.of_request(name, channel_line)),
            );
        } else if let Some(extract) = self
            .extracts
            .iter()
            .find(|it| has_channel && attests.is_some() && it.field.is_of_response())
        {
            let message = format!(
                "`{}` reads the response, and the channel has no `max_response`",
                extract.field
            );
            let help = "remove the `channel`, or add a line such as `max_response 1024` to it";
            self.report(self.source.span_of_line(extract.line), message, help);
        }
        let implicit = reveals.len();
        let reads_response = self.extracts.iter().any(|it| it.field.is_of_response());
        let is_for_log = attests == Some(false) && !reads_response;
        for statement in &written.statements {
            let Body::Reveal(names) = &statement.body else {
                continue;
            };
            if is_for_log {
                let span = statement.keyword.span();
                self.new_word.get_or_insert(span.clone());
                self.require_room_for(Feature::Logging, span, "this line");
            }
            for &name in names {
                reveals.extend(self.chosen(name, &reveals[implicit..], has_channel));
            }
        }
        let reveal = |&index: &usize| {
            let Extract { name, field, .. } = &self.extracts[index];
            let spelling = match field.ty() {
                Type::Name => Spelling::Name,
                Type::Text | Type::Decimal => Spelling::Text,
                Type::Number { .. } => Spelling::Number,
            };
            Reveal {
                name: name.clone(),
                field: field.stored(),
                spelling,
            }
        };
        let (attested, logged) = match is_for_log {
            true => (Vec::new(), reveals),
            false => (reveals, Vec::new()),
        };
        if let Some(channel) = &mut self.channel {
            channel.reveals = attested.iter().map(reveal).collect();
            channel.logged = logged.iter().map(reveal).collect();
        }
        (attested, logged)
    }

    fn of_request(&mut self, name: &str, line: usize) -> usize {
        let field = FieldRef::new("http", name, None).expect("a field of the registry");
        // An attestation does not show a body, so there must be none.
        let field = match name {
            "method" => field.demanding(Demand::Get),
            _ => field,
        };
        self.extracts.push(Extract {
            name: field.to_string(),
            field,
            line,
        });
        self.extracts.len() - 1
    }

    fn chosen(&mut self, name: Token, earlier: &[usize], has_channel: bool) -> Option<usize> {
        let extract = self.subject(&Subject::Named(name))?;
        let (message, help) = if earlier.contains(&extract) {
            (format!("`{}` is revealed twice", name.text), "remove one")
        } else if self.extracts[extract].field.is_binary()
            && (has_channel || !self.extracts[extract].is_body())
        {
            (
                format!(
                    "`{}` may hold any bytes, so it cannot be revealed",
                    name.text
                ),
                "check it instead, or reveal a header",
            )
        } else if self.array_of(extract).is_some() {
            (
                format!(
                    "`{}` has a value for each element, so it cannot be revealed",
                    name.text
                ),
                "reveal one element, as `items[0].name` does",
            )
        } else if earlier.len() == limits::REVEALS {
            (
                format!("a policy may reveal at most {} fields", limits::REVEALS),
                "split it in two",
            )
        } else {
            return Some(extract);
        };
        self.error(name.span(), message, help)
    }
}
