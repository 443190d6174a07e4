//! DNS over TLS (RFC 7858): messages behind their lengths, answered in any order.

use std::collections::BTreeSet;

use super::dns::best_padded;
use super::{Codec, Decoded, Dns, Encoded, RequestId};
use crate::Error;
use crate::dns::Query;

#[derive(Default)]
pub(super) struct Dot {
    unanswered: BTreeSet<RequestId>,
    received: Vec<u8>,
}

/// Of a message behind its length.
fn id_of(framed: &[u8]) -> Option<RequestId> {
    let id = framed.get(2..)?.first_chunk()?;
    Some(RequestId(u16::from_be_bytes(*id).into()))
}

impl Codec<Dns> for Dot {
    fn encode(&self, query: &Query, max_record: usize) -> Result<Encoded, Error> {
        // A random ID suits any connection, and does not link one to the next as a counter would.
        let mut id: u16 = rand10::random();
        while self.unanswered.contains(&RequestId(id.into())) {
            id = id.wrapping_add(1);
        }
        best_padded(query, max_record, |message| {
            let length = (message.len() as u16).to_be_bytes();
            let framed = [&length, &id.to_be_bytes(), &message[2..]].concat();
            Ok(Encoded::plain(framed))
        })
    }

    fn accepts(&self, encoded: &Encoded) -> bool {
        id_of(&encoded.bytes).is_some_and(|id| !self.unanswered.contains(&id))
    }

    fn commit(&mut self, _: &Query, encoded: &Encoded) -> RequestId {
        let id = id_of(&encoded.bytes).expect("an encoded query has an ID");
        self.unanswered.insert(id);
        id
    }

    fn has_room(&self) -> bool {
        true
    }

    fn is_spent(&self) -> bool {
        false
    }

    fn push(&mut self, plaintext: &[u8]) {
        self.received.extend(plaintext);
    }

    fn decode(&mut self) -> Result<Option<Decoded<Vec<u8>>>, Error> {
        let end = (self.received.first_chunk()).map(|it| 2 + usize::from(u16::from_be_bytes(*it)));
        let Some(end) = end.filter(|end| *end <= self.received.len()) else {
            return Ok(None);
        };
        let framed: Vec<u8> = self.received.drain(..end).collect();
        let id = id_of(&framed).filter(|id| self.unanswered.remove(id));
        let id = id.ok_or_else(|| Error::response("it answers no query"))?;
        Ok(Some(Decoded::last(id, Ok(framed[2..].to_vec()))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_find_their_queries_in_any_order_and_any_pieces() {
        let (mut codec, query) = (Dot::default(), Query::of("a.example."));
        let [first, second] = [(); 2].map(|()| {
            let encoded = codec.encode(&query, 255).unwrap();
            (codec.commit(&query, &encoded), encoded.bytes)
        });
        let mut answers = Vec::new();
        for byte in [&second.1[..], &first.1].concat() {
            codec.push(&[byte]);
            answers.extend(codec.decode().unwrap());
        }
        let echo = |(id, bytes): &(RequestId, hyper::body::Bytes)| {
            Decoded::last(*id, Ok(bytes[2..].to_vec()))
        };
        assert_eq!(answers, [echo(&second), echo(&first)]);

        codec.push(&first.1);
        assert_eq!(codec.decode(), Err(Error::response("it answers no query")));
    }

    #[test]
    fn no_two_unanswered_queries_share_an_id() {
        let query = Query::of("a.example.");
        let elsewhere = Dot::default().encode(&query, 255).unwrap();
        let mut codec = Dot::default();
        assert!(codec.accepts(&elsewhere));
        codec.commit(&query, &elsewhere);
        assert!(!codec.accepts(&elsewhere));

        codec.unanswered = (1..=0xffff).map(RequestId).collect();
        let encoded = codec.encode(&query, 255).unwrap();
        assert_eq!(id_of(&encoded.bytes), Some(RequestId(0)));
    }
}
