//! The server's first encrypted records, among which an opening may look for Finished.
//!
//! Once the client has spoken under encryption, it can make the server echo bytes of its choice,
//! such as the Finished of another key. So the flight ends before the client can have done so.

use zkmbc_statement::Error;

use crate::{Reason, Record, Refusal};

pub(super) const MAX_BYTES: usize = 128 * 1024;
pub(super) const MAX_RECORDS: usize = 512;

#[derive(Default)]
pub(super) struct Flight {
    /// Each at its sequence number.
    records: Vec<Record>,
    /// Of all that came, kept or not.
    pub bytes: usize,
    is_closed: bool,
}

impl Flight {
    pub fn add(&mut self, record: &Record) {
        self.bytes = self.bytes.saturating_add(record.payload().len());
        self.is_closed |= self.bytes > MAX_BYTES || self.records.len() == MAX_RECORDS;
        if !self.is_closed {
            self.records.push(record.clone());
        }
    }

    pub fn close(&mut self) {
        self.is_closed = true;
    }

    /// Reads a statement from one record's payload, and forgets them all.
    pub fn take<T>(
        &mut self,
        index: u32,
        read: impl FnOnce(&[u8]) -> Result<T, Error>,
    ) -> Result<T, Refusal> {
        self.close();
        let records = std::mem::take(&mut self.records);
        match records.get(index as usize).map(|it| read(it.payload())) {
            Some(Ok(statement)) => Ok(statement),
            Some(Err(wrong @ Error::Length { .. })) => {
                Err(Reason::Malformed.because(wrong.to_string()))
            }
            _ => Err(Reason::Malformed
                .because("the opening points outside the server's handshake flight")),
        }
    }
}
