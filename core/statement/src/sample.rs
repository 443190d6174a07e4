//! Made-up handshakes, for benchmarks and tests.

use sha2::{Digest, Sha256};

use crate::handshake::HANDSHAKE;
use crate::key_schedule::Secret;
use crate::p256::Point;
use crate::{Cipher, Exchange, HandshakeSecret, Hellos, Opening, TrafficKey};

const CERTIFICATE: u8 = 11;

impl Opening {
    /// A valid opening whose secrets follow from `seed`, so never for a real connection.
    ///
    /// The transcript's length is `seed` modulo 128. The record that holds Finished, and
    /// the offset in it, vary with the seed too.
    pub fn sample(cipher: Cipher, seed: u64) -> Self {
        Self::sample_exchange(cipher, seed, 2048 + 64 + (seed % 128) as u16).0
    }

    /// Likewise, with the exchange and the client's P-256 secret, for a flight of at least 4 bytes before Finished.
    pub fn sample_exchange(
        cipher: Cipher,
        seed: u64,
        flight_len: u16,
    ) -> (Self, Exchange, [u8; 32]) {
        let noise = |purpose: u8| -> [u8; 32] {
            Sha256::new()
                .chain_update([purpose])
                .chain_update(seed.to_be_bytes())
                .finalize()
                .into()
        };
        let times = |point: Point, it| point.times(&noise(it)).expect("below the order");
        let [client_share, server_share] = [0, 5].map(|it| times(Point::generator(), it));
        let [mut shared, _] = times(server_share, 0).coordinates();
        shared.reverse();

        let (hash, hellos) = (cipher.hash(), Hellos::new(&noise(1), &noise(2)));
        let secret = Secret::early(hash, &vec![0; hash.digest_len()])
            .salt()
            .extract(shared.map(u64::to_be_bytes).as_flattened());
        let server_secret = secret.derive("s hs traffic", &hellos.hash(cipher));
        let mut flight = vec![CERTIFICATE, 0];
        flight.extend((flight_len - 4).to_be_bytes());
        flight.extend(
            noise(3)
                .into_iter()
                .cycle()
                .take(usize::from(flight_len) - 4),
        );
        let value = server_secret.finished_value(&[&hellos.transcript(hash)[..], &flight].concat());
        flight.extend(hash.finished_header().iter().chain(&value));

        let [high, low, ..] = noise(4);
        let offset = usize::from(u16::from_be_bytes([high, low]) % flight_len.min(2048));
        let (earlier, last) = flight.split_at(flight.len() - value.len() - offset);
        let key = TrafficKey::from_traffic_secret(cipher, server_secret.bytes());
        let opening = (0..)
            .zip(earlier.chunks(400).chain([last]))
            .map(|(sequence, content)| Ok(key.seal_as(sequence, content, HANDSHAKE)?.split_off(5)))
            .collect::<Result<Vec<_>, _>>()
            .and_then(|payloads| {
                Self::from_handshake(
                    cipher,
                    &HandshakeSecret::new(secret.bytes()),
                    &hellos,
                    &payloads,
                )
            })
            .expect("the flight above is well formed");
        let exchange = Exchange {
            cipher,
            hellos,
            client_share,
            server_share,
        };
        (opening, exchange, noise(0))
    }
}
