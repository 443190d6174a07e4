//! A DNS query over TLS, HTTP/1.1 and HTTP/2, each with mutations of its own framing.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use rand::Rng;
use rand::rngs::StdRng;
use zkmbc_parsers::http2::{Control, Post};

use super::message::Message;
use crate::harness::HOST;
use crate::oracle::campaign::Draft;
use crate::oracle::edit::pick;
use crate::oracle::http::draft::HttpDraft;

const PATH: &str = "/dns-query";

#[derive(Clone)]
pub struct Dot {
    message: Message,
    /// How far the length before the message is from the truth.
    length_error: i16,
}

impl Dot {
    pub fn new(message: Message) -> Self {
        Self {
            message,
            length_error: 0,
        }
    }
}

impl Draft for Dot {
    fn mutate(&mut self, rng: &mut StdRng) {
        match rng.gen_ratio(1, 10) {
            true => self.length_error = pick(rng, &[-39, -1, 1, 2, 256]),
            false => self.message.mutate(rng),
        }
    }

    fn write(&self, _: usize) -> Vec<u8> {
        let message = self.message.bytes();
        let stated = (message.len() as u16).wrapping_add_signed(self.length_error);
        [&stated.to_be_bytes(), &message[..]].concat()
    }
}

#[derive(Clone)]
pub struct Doh {
    message: Message,
    request: HttpDraft,
    is_get: bool,
}

impl Doh {
    pub fn get(message: Message) -> Self {
        Self::around(message, HttpDraft::get(HOST, PATH), true)
    }

    pub fn post(message: Message) -> Self {
        let request = HttpDraft::post(HOST, PATH, "application/dns-message");
        Self::around(message, request, false)
    }

    fn around(message: Message, request: HttpDraft, is_get: bool) -> Self {
        let mut doh = Self {
            message,
            request,
            is_get,
        };
        doh.place_message();
        doh
    }

    fn place_message(&mut self) {
        match self.is_get {
            true => self.request.target = format!("{PATH}{}", parameter('?', &self.message)).into(),
            false => self.request.body = self.message.bytes(),
        }
    }

    /// Servers differ on which of two queries they take.
    fn add_second_query(&mut self, rng: &mut StdRng) {
        let second = super::originals().swap_remove(rng.gen_range(0..3));
        match pick(rng, &[Some('?'), Some('&'), Some(';'), None]) {
            Some(separator) => self
                .request
                .target
                .extend(parameter(separator, &second).bytes()),
            None => self.request.body.extend(second.bytes()),
        }
    }
}

impl Draft for Doh {
    fn mutate(&mut self, rng: &mut StdRng) {
        match rng.gen_range(0..10) {
            0..3 => self.request.mutate(rng),
            3 => self.add_second_query(rng),
            _ => {
                self.message.mutate(rng);
                self.place_message();
            }
        }
    }

    fn write(&self, place: usize) -> Vec<u8> {
        self.request.write(place)
    }
}

/// `dns=` and the message in base64url.
fn parameter(separator: char, message: &Message) -> String {
    format!(
        "{separator}dns={}",
        BASE64_URL_SAFE_NO_PAD.encode(message.bytes())
    )
}

#[derive(Clone)]
pub struct DohOnHttp2 {
    message: Message,
    path: String,
    authority: String,
    control: Control,
    /// Bits to flip in the frames: how far from the record's end, and which.
    flips: Vec<(usize, u8)>,
}

impl DohOnHttp2 {
    pub fn new(message: Message) -> Self {
        Self {
            message,
            path: PATH.into(),
            authority: HOST.into(),
            control: Control::default(),
            flips: Vec::new(),
        }
    }
}

impl Draft for DohOnHttp2 {
    fn mutate(&mut self, rng: &mut StdRng) {
        match rng.gen_range(0..16) {
            0 => self.path += &parameter('?', &super::originals()[rng.gen_range(0..3)]),
            1 => self.path += pick(rng, &["/", "/.", "/../dns-query", "%20", "#"]),
            2 => self.authority += pick(rng, &[".", ":443", ":", "[", "@a", " "]),
            3 => self.control.acknowledges_settings = true,
            4 => self.control.ping_answer = Some(rng.r#gen()),
            5 => self.control.window_increment = Some(pick(rng, &[0, 1, 1 << 20, u32::MAX])),
            6 | 7 => self
                .flips
                .push((rng.gen_range(0..160), 1 << rng.gen_range(0..8))),
            _ => self.message.mutate(rng),
        }
    }

    fn write(&self, place: usize) -> Vec<u8> {
        let post = Post {
            authority: self.authority.clone(),
            path: self.path.clone(),
            message: self.message.bytes(),
            states_length: place.is_multiple_of(2),
        };
        let control = Control {
            greeting: place == 0,
            ..self.control
        };
        let mut record = post.record(2 * place as u32 + 1, control);
        for &(distance, bit) in &self.flips {
            let at = record.len() - 1 - distance % record.len();
            record[at] ^= bit;
        }
        record
    }
}
