//! From a request's outline to its script.

use percent_encoding::percent_decode;
use zkmbc_r1cs::Inputs;

use super::layout::{Layout, READ};
use super::reveals::reveals;
use super::script::{Marks, Section};
use super::{
    APPLICATION_DATA, BadOutline, MAX_SHOWN, RecordOutline, Records, RequestOutline, RevealSource,
    Script, input,
};
use crate::stream::{BodyKind, MAX_HEAD, Piece};
use crate::traffic_key::TAG_LEN;
use crate::{Cipher, Plan, Role, ServerName};

impl RequestOutline {
    /// `records` must be all that the client sends after its Finished.
    pub fn script(
        &self,
        plan: &Plan,
        cipher: Cipher,
        server: &ServerName,
        records: Records,
    ) -> Result<Script, BadOutline> {
        self.purpose.check()?;
        let (start, end) = (self.start()?, self.end(server));
        let (head, body) = (self.head_length as usize, self.body_length as usize);
        if !(start.len()..=MAX_HEAD).contains(&head) {
            return Err(BadOutline::HeadLength);
        }
        let unpadded = |payload: &[u8]| RecordOutline {
            content_type: APPLICATION_DATA,
            length: payload.len().saturating_sub(TAG_LEN + 1) as u16,
        };
        let outlines = Vec::from_iter(records.payloads().map(unpadded));
        let mut layout = Layout::new(cipher, records, &outlines)?;
        let body_start = head + end.len();
        if layout.data_len().checked_sub(body_start) != Some(body) {
            return Err(BadOutline::RequestLength);
        }
        layout.know_data(0, start.as_bytes())?;
        layout.know_data(head, end.as_bytes())?;
        layout.route(0, head, READ)?;
        let mut sections = vec![Section {
            marks: Some(self.marks(plan, &mut layout)?),
            ..Section::plain(Role::RequestHead, head)
        }];

        let shows_body = reveals(plan).any(|it| it.1 == RevealSource::RequestBody);
        if self.body.len() != if shows_body { body } else { 0 } {
            return Err(BadOutline::Shown);
        }
        layout.know_data(body_start, &self.body)?;
        if plan.has_role(Role::RequestBody) {
            layout.route(body_start, body, READ)?;
            sections.push(Section::plain(Role::RequestBody, body));
        }
        let inputs = Inputs::new()
            .with(crate::input::BODY_KIND, [u64::from(body > 0)])
            .with_bytes(crate::input::SERVER_NAME, server.key());
        let script = Script::single(cipher, Role::RequestEnd, inputs);
        Ok(script.after_reading(layout, input::CLIENT_KEY, sections))
    }

    /// The last byte shows that the path is whole.
    fn start(&self) -> Result<String, BadOutline> {
        let Self { method, path, .. } = self;
        let is_word = |text: &str| {
            text.bytes()
                .all(|it| it.is_ascii_graphic() && !b"?#".contains(&it))
        };
        let is_fit = !method.is_empty() && path.starts_with('/') && path.len() <= MAX_SHOWN;
        let after = if self.has_query { '?' } else { ' ' };
        (is_fit && is_word(method) && is_word(path))
            .then(|| format!("{method} {path}{after}"))
            .ok_or(BadOutline::RequestLine)
    }

    /// What follows the secret headers.
    pub fn end(&self, server: &ServerName) -> String {
        let body = match self.body_length {
            0 => BodyKind::None,
            length => BodyKind::Length(length.into()),
        };
        let port = self.port;
        (Piece::HeadEnd { port, body }.known_text(&server.text(), false)).unwrap_or_default()
    }

    fn marks(&self, plan: &Plan, layout: &mut Layout) -> Result<Marks, BadOutline> {
        let count = reveals(plan).filter(|it| it.1.is_marked_in_request());
        let mut rows = vec![Vec::new(); count.count()];
        for value in &self.shown {
            let (at, row) = (value.at as usize, rows.get_mut(usize::from(value.row)));
            let end = at.saturating_add(value.text.len());
            match row {
                Some(row) if row.is_empty() && end <= self.head_length as usize => {
                    row.push(at..end)
                }
                _ => return Err(BadOutline::Shown),
            }
            layout.know_data(at, &value.text)?;
        }
        let input = input::REQUEST_MARKS;
        Ok(Marks { input, rows })
    }

    /// For each of the policy's revealed fields, its text if it is the request's.
    pub fn revealed(
        &self,
        plan: &Plan,
        server: &ServerName,
    ) -> Result<Vec<Option<String>>, BadOutline> {
        let mut rows = (0..=u8::MAX).map(|row| {
            let value = self.shown.iter().find(|it| it.row == row);
            value.map_or(Vec::new(), |it| it.text.clone())
        });
        let mut texts = Vec::new();
        for (reveal, source) in reveals(plan) {
            let bytes = match source {
                RevealSource::Method => self.method.clone().into(),
                RevealSource::Host => server.text().into(),
                RevealSource::Path => self.path.clone().into(),
                RevealSource::Version => b"HTTP/1.1".into(),
                RevealSource::Target | RevealSource::RequestHeader => {
                    rows.next().unwrap_or_default()
                }
                RevealSource::Parameter => {
                    let written = rows.next().unwrap_or_default().into_iter();
                    let spaced = written.map(|it| if it == b'+' { b' ' } else { it });
                    percent_decode(&Vec::from_iter(spaced)).collect()
                }
                RevealSource::RequestBody => self.body.clone(),
                RevealSource::Status
                | RevealSource::ResponseHeader
                | RevealSource::ResponseBody => {
                    texts.push(None);
                    continue;
                }
            };
            texts.push(Some(reveal.text_of(&bytes)?));
        }
        Ok(texts)
    }
}
