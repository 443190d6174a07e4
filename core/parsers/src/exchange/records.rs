//! The server's records after its handshake, up to the end of its response.

use zkmbc_statement::TrafficKey;
use zkmbc_statement::exchange::{
    ALERT, APPLICATION_DATA, BadOutline, CLOSE_NOTIFY, HANDSHAKE, MAX_PARTS, MAX_RESPONSE,
    NEW_SESSION_TICKET, RecordOutline, Records, ResponseOutline,
};

use super::{Response, ResponseReader, Unattestable};

const KEY_UPDATE: u8 = 24;

pub struct ResponseRecords {
    key: TrafficKey,
    reader: ResponseReader,
    records: Records,
    outlines: Vec<RecordOutline>,
    tickets: Vec<u32>,
    /// What has come of a handshake message.
    message: Vec<u8>,
    is_closed: bool,
}

/// A whole response, and the records that brought it.
pub struct Received {
    pub response: Response,
    pub records: Records,
    outlines: Vec<RecordOutline>,
    tickets: Vec<u32>,
}

impl ResponseRecords {
    /// `key` is the server's.
    pub fn new(key: TrafficKey, reader: ResponseReader) -> Self {
        Self {
            key,
            reader,
            records: Records::default(),
            outlines: Vec::new(),
            tickets: Vec::new(),
            message: Vec::new(),
            is_closed: false,
        }
    }

    /// Takes a record without its header, and tells whether it is the last that is needed.
    pub fn push(&mut self, payload: &[u8]) -> Result<bool, Unattestable> {
        let sequence = self.records.count();
        let opened = self.key.open(sequence as u64, payload);
        let (content_type, content) = opened.map_err(|_| Unattestable::Damaged(sequence))?;
        self.records.push(payload);
        self.outlines.push(RecordOutline {
            content_type,
            length: content.len() as u16,
        });
        match (content_type, &content[..]) {
            _ if self.records.size() > MAX_RESPONSE => Err(Unattestable::LongResponse),
            _ if sequence == MAX_PARTS => Err(BadOutline::Parts.into()),
            (APPLICATION_DATA, _) => self.reader.push(&content),
            (HANDSHAKE, _) => self.take_messages(&content).map(|()| false),
            (ALERT, &[_, description]) => {
                self.is_closed = content == CLOSE_NOTIFY;
                (self.is_closed.then_some(true)).ok_or(Unattestable::Alert(description))
            }
            _ => Err(Unattestable::Damaged(sequence)),
        }
    }

    fn take_messages(&mut self, content: &[u8]) -> Result<(), Unattestable> {
        self.message.extend(content);
        while let Some(&[kind, high, middle, low]) = self.message.first_chunk() {
            let length = u32::from_be_bytes([0, high, middle, low]);
            match kind {
                KEY_UPDATE => return Err(Unattestable::KeyUpdate),
                NEW_SESSION_TICKET if self.message.len() < 4 + length as usize => break,
                NEW_SESSION_TICKET if self.tickets.len() < MAX_PARTS => self.tickets.push(length),
                _ => return Err(BadOutline::Tickets.into()),
            }
            self.message.drain(..4 + length as usize);
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Received, Unattestable> {
        Ok(Received {
            response: self.reader.finish(self.is_closed)?,
            records: self.records,
            outlines: self.outlines,
            tickets: self.tickets,
        })
    }
}

impl Received {
    /// Adds the records and the tickets to [`Response::outline`].
    pub fn complete(&self, outline: ResponseOutline) -> ResponseOutline {
        ResponseOutline {
            records: self.outlines.clone(),
            tickets: self.tickets.clone(),
            ..outline
        }
    }
}
