//! The client's side of an HTTP/2 connection (RFC 9113). It writes only what the circuits accept,
//! so its answers to the server's SETTINGS and PING leave with the next query.

use std::collections::BTreeSet;

use zkmbc_parsers::http2::{Control, Post};

use super::response::{ResponseHead, ResponsePart};
use crate::Error;

const FRAME_HEADER: usize = 9;
/// Section 6.5.2: the defaults, which our SETTINGS leave alone.
const MAX_FRAME: usize = 1 << 14;
const FIRST_WINDOW: i64 = 65_535;
const WINDOW_INCREMENT: u32 = 1 << 30;
const MAX_HEADER_BLOCK: usize = 64 * 1024;
/// More than any query.
const QUERY_ROOM: i64 = 1024;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;
const CONTINUATION: u8 = 9;
const END_STREAM: u8 = 1;
const ACK: u8 = 1;
const END_HEADERS: u8 = 4;
const PADDED: u8 = 8;
const PRIORITY: u8 = 32;
const MAX_CONCURRENT_STREAMS: [u8; 2] = [0, 3];
const REFUSED_STREAM: [u8; 4] = [0, 0, 0, 7];

pub(super) struct Http2 {
    next_stream: u32,
    open: BTreeSet<u32>,
    most_open: usize,
    owed: Control,
    send_window: i64,
    receive_window: i64,
    /// From GOAWAY: the server acts on no later stream.
    last_stream: Option<u32>,
    received: Vec<u8>,
    /// An unfinished header block, and whether its stream ends with it.
    block: (Vec<u8>, bool),
    decoder: loona_hpack::Decoder<'static>,
}

/// What a frame means for the response on its stream.
pub(super) type StreamFrame = (u32, Result<Vec<ResponsePart>, Error>);

impl Http2 {
    pub fn new() -> Self {
        let mut decoder = loona_hpack::Decoder::new();
        // The server may use the default table until it has read our SETTINGS.
        decoder.set_max_allowed_table_size(4096);
        Self {
            next_stream: 1,
            open: BTreeSet::new(),
            most_open: usize::MAX,
            owed: Control {
                greeting: true,
                ..Control::default()
            },
            send_window: FIRST_WINDOW,
            receive_window: FIRST_WINDOW,
            last_stream: None,
            received: Vec::new(),
            block: Default::default(),
            decoder,
        }
    }

    pub fn has_room(&self) -> bool {
        self.open.len() < self.most_open && self.send_window >= QUERY_ROOM
    }

    /// Whether no further query could be sent.
    pub fn is_spent(&self) -> bool {
        self.last_stream.is_some()
            || self.next_stream >> 30 > 0
            || (self.open.is_empty() && !self.has_room())
    }

    /// Whether the next record is the connection's first.
    pub fn is_fresh(&self) -> bool {
        self.owed.greeting
    }

    /// The content of the next record, if it carries this query.
    pub fn record(&self, post: &Post) -> Vec<u8> {
        post.record(self.next_stream, self.next_control())
    }

    /// Notes that the next record will be sent, and gives its stream.
    pub fn open_stream(&mut self, message_len: usize) -> u32 {
        let (stream, sent) = (self.next_stream, self.next_control());
        self.owed = Control {
            ping_answer: self.owed.ping_answer.filter(|_| sent.ping_answer.is_none()),
            ..Control::default()
        };
        self.receive_window += i64::from(sent.window_increment.unwrap_or(0));
        self.send_window -= message_len as i64;
        self.next_stream += 2;
        self.open.insert(stream);
        stream
    }

    fn next_control(&self) -> Control {
        let is_window_low = self.receive_window < (WINDOW_INCREMENT / 2).into();
        Control {
            // The first record is the longest already.
            ping_answer: self.owed.ping_answer.filter(|_| !self.is_fresh()),
            window_increment: is_window_low.then_some(WINDOW_INCREMENT),
            ..self.owed
        }
    }

    pub fn push(&mut self, plaintext: &[u8]) {
        self.received.extend(plaintext);
    }

    /// `None` asks for more bytes.
    pub fn next_frame(&mut self) -> Result<Option<StreamFrame>, Error> {
        while let Some(&[high, middle, low, kind, flags, stream @ ..]) =
            self.received.first_chunk::<FRAME_HEADER>()
        {
            let length = u32::from_be_bytes([0, high, middle, low]) as usize;
            if length > MAX_FRAME {
                return Err(Error::response("an HTTP/2 frame exceeds 16 KiB"));
            }
            if self.received.len() < FRAME_HEADER + length {
                break;
            }
            let frame: Vec<u8> = self.received.drain(..FRAME_HEADER + length).collect();
            let (stream, payload) = (number(stream), &frame[FRAME_HEADER..]);
            let parts = match kind {
                RST_STREAM if payload == REFUSED_STREAM => Err(Error::Unprocessed),
                RST_STREAM => Err(Error::response("the server reset its HTTP/2 stream")),
                _ => Ok(self
                    .frame(kind, flags, stream, payload)
                    .ok_or_else(|| Error::response("an HTTP/2 frame is ill-formed"))?),
            };
            if parts
                .as_ref()
                .map_or(true, |parts| parts.last() == Some(&ResponsePart::End))
            {
                self.open.remove(&stream);
            }
            if stream > 0 {
                return Ok(Some((stream, parts)));
            }
        }
        let last = self.last_stream.unwrap_or(u32::MAX);
        let dropped = self.open.extract_if(.., |it| *it > last).next();
        Ok(dropped.map(|stream| (stream, Err(Error::Unprocessed))))
    }

    fn frame(
        &mut self,
        kind: u8,
        flags: u8,
        stream: u32,
        payload: &[u8],
    ) -> Option<Vec<ResponsePart>> {
        let has = |flag: u8| flags & flag != 0;
        let unpadded = || match has(PADDED) {
            true => payload.get(1..payload.len().checked_sub((*payload.first()?).into())?),
            false => Some(payload),
        };
        let mut parts = Vec::new();
        match kind {
            DATA => {
                self.receive_window -= payload.len() as i64;
                parts.extend(
                    Some(unpadded()?)
                        .filter(|it| !it.is_empty())
                        .map(|it| ResponsePart::Body(it.to_vec())),
                );
                parts.extend(has(END_STREAM).then_some(ResponsePart::End));
            }
            HEADERS => {
                self.block = (
                    unpadded()?
                        .get(if has(PRIORITY) { 5 } else { 0 }..)?
                        .to_vec(),
                    has(END_STREAM),
                )
            }
            CONTINUATION if self.block.0.len() > MAX_HEADER_BLOCK => return None,
            CONTINUATION => self.block.0.extend(payload),
            SETTINGS if !has(ACK) => {
                self.owed.acknowledges_settings = true;
                for &[high, low, value @ ..] in payload.as_chunks::<6>().0 {
                    if [high, low] == MAX_CONCURRENT_STREAMS {
                        self.most_open = u32::from_be_bytes(value) as usize;
                    }
                }
            }
            PING if !has(ACK) => self.owed.ping_answer = Some(payload.try_into().ok()?),
            GOAWAY => self.last_stream = Some(number(*payload.first_chunk()?)),
            WINDOW_UPDATE if stream == 0 => {
                self.send_window = self
                    .send_window
                    .saturating_add(number(payload.try_into().ok()?).into())
            }
            _ => {}
        }
        if matches!(kind, HEADERS | CONTINUATION) && has(END_HEADERS) {
            let ((block, ends), mut status) = (std::mem::take(&mut self.block), None);
            // A block of a few bytes can name many long fields, so only the one that is read is kept.
            let mut age = None;
            let read = self.decoder.decode_with_cb(&block, |name, value| {
                if *name == *b":status" {
                    status = str::from_utf8(&value).ok().and_then(|it| it.parse().ok());
                } else if *name == *b"age" && age.is_none() {
                    age = Some(("age".to_owned(), value.to_vec()));
                }
            });
            read.ok()?;
            parts.extend(status.map(|status| {
                ResponsePart::Head(ResponseHead {
                    status,
                    reason: String::new(),
                    headers: Vec::from_iter(age),
                    chunked: false,
                })
            }));
            parts.extend(ends.then_some(ResponsePart::End));
        }
        Some(parts)
    }
}

/// Without its reserved bit.
fn number(bytes: [u8; 4]) -> u32 {
    u32::from_be_bytes(bytes) & (u32::MAX >> 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(kind: u8, flags: u8, stream: u8, payload: &[u8]) -> Vec<u8> {
        [
            &[0, 0, payload.len() as u8, kind, flags, 0, 0, 0, stream],
            payload,
        ]
        .concat()
    }

    #[test]
    fn a_padded_and_continued_response_is_read_and_control_frames_are_answered_with_the_next_query()
    {
        let post = Post {
            authority: "a".into(),
            path: "/".into(),
            message: vec![7],
            states_length: true,
        };
        let mut connection = Http2::new();
        connection.open_stream(1);
        let frames = [
            frame(SETTINGS, 0, 0, &[0, 3, 0, 0, 0, 1]),
            frame(PING, 0, 0, &[9; 8]),
            frame(HEADERS, PADDED | PRIORITY, 1, &[1, 0, 0, 0, 0, 0, 0]),
            frame(CONTINUATION, END_HEADERS, 1, &[0x88]),
            frame(DATA, PADDED | END_STREAM, 1, &[2, 5, 0, 0]),
        ];
        let mut parts = Vec::new();
        for byte in frames.concat() {
            connection.push(&[byte]);
            parts.extend(
                connection
                    .next_frame()
                    .unwrap()
                    .into_iter()
                    .flat_map(|(_, parts)| parts.unwrap()),
            );
        }
        assert!(
            matches!(&parts[..], [ResponsePart::Head(ResponseHead { status: 200, .. }), ResponsePart::Body(body), ResponsePart::End] if body == &[5])
        );
        let control = Control {
            acknowledges_settings: true,
            ping_answer: Some([9; 8]),
            ..Control::default()
        };
        assert_eq!(connection.record(&post), post.record(3, control));
        assert_eq!(connection.open_stream(1), 3);
        assert!(!connection.has_room());
    }

    #[test]
    fn ill_formed_frames_are_errors() {
        for bytes in [
            vec![0xff; 9],
            frame(DATA, PADDED, 1, &[9]),
            frame(PING, 0, 0, &[]),
            frame(HEADERS, END_HEADERS, 1, &[0xff; 9]),
        ] {
            let mut connection = Http2::new();
            connection.push(&bytes);
            assert!(connection.next_frame().is_err());
        }
    }
}
