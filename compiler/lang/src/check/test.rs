//! `test`: examples, turned into the records that a client would send.

use zkmbc_parsers::{EXAMPLES, example};
use zkmbc_statement::Channel;

use super::Checker;
use crate::diagnostic::suggest;
use crate::generated::parser as g;
use crate::policy::Test;
use crate::syntax::Token;
use crate::syntax::ast::ExampleCall;

impl Checker<'_> {
    pub(super) fn test(
        &mut self,
        expect: Token,
        requests: &[ExampleCall],
        line: usize,
    ) -> Option<Test> {
        let allow = match expect.text {
            "allow" => Some(true),
            "deny" => Some(false),
            other => self.error(
                expect.span(),
                format!("`{other}` is not a verdict"),
                suggest(other, &["allow", "deny"]),
            ),
        };
        let records = self.each(requests, Self::request)?;
        let texts: Vec<String> = requests
            .iter()
            .map(|request| self.quote(&request.span))
            .collect();
        Some(Test {
            allow: allow?,
            records,
            text: texts.join(", "),
            line,
        })
    }

    fn request(&mut self, request: &ExampleCall) -> Option<Vec<u8>> {
        let kind = request.kind;
        let Some(known) = EXAMPLES.iter().find(|example| example.name == kind.text) else {
            let names: Vec<&str> = EXAMPLES.iter().map(|example| example.name).collect();
            return self.error(
                kind.span(),
                format!("unknown kind of request `{}`", kind.text),
                suggest(kind.text, &names),
            );
        };
        let arguments = self.each(&request.arguments, |this, &argument| match argument.kind {
            g::STRING => this.string(argument),
            _ => Some(argument.text.to_owned()),
        })?;
        match example(kind.text, &arguments) {
            Ok(record) => Some(record),
            Err(error) => self.error(
                request.span.clone(),
                error.to_string(),
                format!("write {}", known.usage),
            ),
        }
    }
}

/// Where requests may span records, a client cuts the long ones.
pub(super) fn records(requests: &[Vec<u8>], channel: &Channel) -> Vec<Vec<u8>> {
    match channel.cuts_requests() {
        true => requests
            .iter()
            .flat_map(|it| it.chunks(channel.max_record))
            .map(<[u8]>::to_vec)
            .collect(),
        false => requests.to_vec(),
    }
}
