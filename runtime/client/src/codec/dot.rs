//! DNS over TLS (RFC 7858): messages behind their lengths, answered in any order.

use std::collections::BTreeMap;

use super::dns::best_padded;
use super::{Codec, Decoded, Dns, Encoded, RequestId};
use crate::Error;
use crate::dns::{Query, question};

/// Queries that were given up keep their IDs, so a connection ends once it has so many.
const MAX_UNANSWERED: usize = 1024;

#[derive(Default)]
pub(super) struct Dot {
    /// With their questions.
    unanswered: BTreeMap<RequestId, Vec<u8>>,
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
        while self.unanswered.contains_key(&RequestId(id.into())) {
            id = id.wrapping_add(1);
        }
        best_padded(query, max_record, |message| {
            let length = (message.len() as u16).to_be_bytes();
            let framed = [&length, &id.to_be_bytes(), &message[2..]].concat();
            Ok(Encoded::plain(framed))
        })
    }

    fn accepts(&self, encoded: &Encoded) -> bool {
        id_of(&encoded.bytes).is_some_and(|id| !self.unanswered.contains_key(&id))
    }

    fn commit(&mut self, _: &Query, encoded: &Encoded) -> RequestId {
        let id = id_of(&encoded.bytes).expect("an encoded query has an ID");
        let asked = question(&encoded.bytes[2..]).unwrap_or_default();
        self.unanswered.insert(id, asked.to_vec());
        id
    }

    fn has_room(&self) -> bool {
        true
    }

    fn is_spent(&self) -> bool {
        self.unanswered.len() >= MAX_UNANSWERED
    }

    fn push(&mut self, plaintext: &[u8]) {
        self.received.extend(plaintext);
    }

    fn decode(&mut self) -> Result<Option<Decoded<Vec<u8>>>, Error> {
        while let Some(length) = self.received.first_chunk()
            && let end = 2 + usize::from(u16::from_be_bytes(*length))
            && end <= self.received.len()
        {
            let framed: Vec<u8> = self.received.drain(..end).collect();
            if let Some(decoded) = self.assign(&framed) {
                self.unanswered.remove(&decoded.id);
                return Ok(Some(decoded));
            }
        }
        Ok(None)
    }
}

impl Dot {
    /// By its ID and its question (RFC 7766, section 7), so that a stray answer fails no other query.
    fn assign(&self, framed: &[u8]) -> Option<Decoded<Vec<u8>>> {
        let (id, message) = (id_of(framed)?, &framed[2..]);
        let is_echoed =
            |asked: &Vec<u8>| question(message).is_some_and(|it| it.eq_ignore_ascii_case(asked));
        let named = self.unanswered.get(&id);
        if !named.is_some_and(is_echoed)
            && let Some((meant, _)) = self.unanswered.iter().find(|(_, asked)| is_echoed(asked))
        {
            return Some(Decoded::last(
                *meant,
                Err(Error::response("it has a wrong ID")),
            ));
        }
        named.map(|_| Decoded::last(id, Ok(message.to_vec())))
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
        let echo =
            |(id, bytes): &(RequestId, bytes::Bytes)| Decoded::last(*id, Ok(bytes[2..].to_vec()));
        assert_eq!(answers, [echo(&second), echo(&first)]);

        codec.push(&first.1);
        assert_eq!(codec.decode(), Ok(None));
    }

    #[test]
    fn an_answer_under_another_querys_id_fails_only_the_query_that_it_echoes() {
        let mut codec = Dot::default();
        let [bad, good] = ["a.example.", "b.example."].map(|name| {
            let encoded = codec.encode(&Query::of(name), 255).unwrap();
            (codec.commit(&Query::of(name), &encoded), encoded.bytes)
        });
        codec.push(&[&good.1[..4], &bad.1[4..], &good.1].concat());
        let mut next = || codec.decode().unwrap().map(|it| (it.id, it.part.is_ok()));
        assert_eq!(
            [next(), next(), next()],
            [Some((bad.0, false)), Some((good.0, true)), None]
        );
    }

    #[test]
    fn no_two_unanswered_queries_share_an_id() {
        let query = Query::of("a.example.");
        let elsewhere = Dot::default().encode(&query, 255).unwrap();
        let mut codec = Dot::default();
        assert!(codec.accepts(&elsewhere));
        codec.commit(&query, &elsewhere);
        assert!(!codec.accepts(&elsewhere));

        codec.unanswered = (1..=0xffff).map(|it| (RequestId(it), Vec::new())).collect();
        let encoded = codec.encode(&query, 255).unwrap();
        assert_eq!(id_of(&encoded.bytes), Some(RequestId(0)));
    }
}
