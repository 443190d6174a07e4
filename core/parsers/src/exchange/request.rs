//! A request, in the one form in which it is sent.

use zkmbc_statement::Reveal;
use zkmbc_statement::exchange::{MAX_REQUEST, RequestOutline, RevealSource, ShownValue};
use zkmbc_statement::stream::{BodyKind, Piece};

use super::Unattestable;
use crate::guard;
use crate::stream::{Event, Head, Reader, Subject, Test, written_parameter};

pub struct Request {
    /// Its body has a length, if it has any.
    pub head: Head,
    pub body: Vec<u8>,
}

impl Request {
    pub fn read(mut bytes: &[u8]) -> Result<Self, Unattestable> {
        let (mut reader, mut body) = (Reader::default(), Vec::new());
        let Some(Event::Head(mut head)) = reader.next(&mut bytes)? else {
            return Err(Unattestable::NotOneRequest);
        };
        guard::ATTESTED_VERSION.unless(head.version == "HTTP/1.1")?;
        loop {
            match reader.next(&mut bytes)? {
                Some(Event::Data(data)) => body.extend(data),
                Some(Event::End) if bytes.is_empty() => break,
                _ => return Err(Unattestable::NotOneRequest),
            }
        }
        head.body = match body.len() {
            0 => BodyKind::None,
            length => BodyKind::Length(length as u64),
        };
        let this = Self { head, body };
        match this.bytes().len() {
            ..=MAX_REQUEST => Ok(this),
            length => Err(Unattestable::LongRequest(length)),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let Head { port, body, .. } = self.head;
        let end = Piece::HeadEnd { port, body }.known_text(&self.head.host, false);
        [
            self.head.lines(),
            end.unwrap_or_default().into(),
            self.body.clone(),
        ]
        .concat()
    }

    /// It has no purpose yet.
    pub fn outline(&self, reveals: &[Reveal]) -> Result<RequestOutline, Unattestable> {
        let Head { method, target, .. } = &self.head;
        let path = target.split(|&it| it == b'?').next().unwrap_or_default();
        let mut outline = RequestOutline {
            method: method.clone(),
            path: String::from_utf8_lossy(path).into(),
            has_query: path.len() < target.len(),
            port: self.head.port,
            head_length: self.head.lines().len() as u32,
            body_length: self.body.len() as u32,
            ..RequestOutline::default()
        };
        let marked = reveals.iter().filter_map(|it| Some((it, Subject::of(it)?)));
        for (row, (reveal, subject)) in (0..).zip(marked) {
            let is_decided = self.head.text(&subject).decide(&Test::EndsWith(Vec::new()));
            if is_decided.is_none() && subject != Subject::Target {
                return Err(Unattestable::Doubtful(reveal.name.clone()));
            }
            if let (at, text @ [_, ..]) = self.written(&subject) {
                let (at, text) = (at as u32, text.into());
                outline.shown.push(ShownValue { row, at, text });
            }
        }
        if (reveals.iter()).any(|it| RevealSource::of(it) == RevealSource::RequestBody) {
            outline.body.clone_from(&self.body);
        }
        Ok(outline)
    }

    /// With its place in [`Head::lines`].
    fn written(&self, subject: &Subject) -> (usize, &[u8]) {
        let (head, target_at) = (&self.head, self.head.method.len() + 1);
        match subject {
            Subject::Path | Subject::Target => (target_at, &head.target),
            Subject::Query(name) => {
                let (at, value) = written_parameter(&head.target, name);
                (target_at + at, value)
            }
            Subject::Header(wanted) => {
                let mut at = target_at + head.target.len() + " HTTP/1.1\r\n".len();
                for (name, value) in &head.headers {
                    at += name.len() + ": ".len();
                    if name.eq_ignore_ascii_case(wanted) {
                        return (at, value);
                    }
                    at += value.len() + "\r\n".len();
                }
                (0, &[])
            }
        }
    }
}

impl Subject {
    /// The revealed text, if it has a row of marks in the request's head.
    pub fn of(reveal: &Reveal) -> Option<Self> {
        let name = reveal.field.argument.clone().unwrap_or_default();
        match RevealSource::of(reveal) {
            RevealSource::Target => Some(Self::Target),
            RevealSource::Parameter => Some(Self::Query(name)),
            RevealSource::RequestHeader => Some(Self::Header(name)),
            _ => None,
        }
    }
}
