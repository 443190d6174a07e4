//! The inputs of the baseline opening (Grubbs et al., appendix B.1).

use zkmbc_r1cs::{Inputs, Scalar};

use crate::fixed::{self, Digest};
use crate::input::{self, zero_padded};
use crate::opening::{finished_at, finished_inputs, finished_value};
use crate::p256::{self, Advice, Point};
use crate::{Cipher, Error, Hash, Hellos, Opening, OpeningSecret};

const SECRET: &str = "the client's secret";

/// What the hellos of a P-256 handshake with no pre-shared key show in the clear.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exchange {
    pub cipher: Cipher,
    pub hellos: Hellos,
    pub client_share: Point,
    pub server_share: Point,
}

/// The claim that `commitment` holds the key that follows from the exchange and the whole transcript.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BaselinePublic {
    pub exchange: Exchange,
    /// This and the next three are as in [`OpeningPublic`](crate::OpeningPublic).
    pub finished_ciphertext: Vec<u8>,
    pub sequence: u64,
    pub offset: u16,
    pub commitment: Scalar,
    /// The client's handshake traffic secret, with which the verifier reads its Finished.
    pub client_secret: Vec<u8>,
}

impl BaselinePublic {
    /// Takes Finished from `payload`, the server's encrypted record `sequence` without its header.
    pub fn new(
        exchange: Exchange,
        payload: &[u8],
        sequence: u64,
        offset: u16,
        commitment: Scalar,
        client_secret: Vec<u8>,
    ) -> Result<Self, Error> {
        Digest::new(exchange.cipher.hash(), SECRET, &client_secret)?;
        let finished_ciphertext = finished_at(exchange.cipher, payload, offset)?;
        Ok(Self {
            exchange,
            finished_ciphertext,
            sequence,
            offset,
            commitment,
            client_secret,
        })
    }

    /// The client's own claim, from the shortcut opening of the same handshake.
    pub fn of(exchange: Exchange, Opening { public, .. }: &Opening) -> Self {
        Self {
            exchange,
            finished_ciphertext: public.finished_ciphertext.clone(),
            sequence: public.sequence,
            offset: public.offset,
            commitment: public.commitment,
            client_secret: (public.disclosure.iter())
                .flat_map(|it| it.client_secret.clone())
                .collect(),
        }
    }

    /// The most whole blocks that a flight adds to those of the hellos.
    pub fn most_blocks(hash: Hash, max_flight: usize) -> usize {
        max_flight.div_ceil(hash.block_len())
    }

    /// Where [`Self::try_inputs`] fails, this gives no inputs, which no circuit takes.
    pub fn inputs(&self, context: Scalar) -> Inputs {
        self.try_inputs(context).unwrap_or_default()
    }

    /// The verifier's inputs under a bundle's `context`. Fails unless each value has the cipher's length.
    pub fn try_inputs(&self, context: Scalar) -> Result<Inputs, Error> {
        let Exchange {
            cipher,
            hellos,
            client_share,
            server_share,
        } = &self.exchange;
        let (hash, clear) = (cipher.hash(), hellos.transcript(cipher.hash()));
        let multiples = p256::windows(*server_share, p256::SHARE_WINDOW).concat();
        let elements = |limbs: &[u64]| Vec::from_iter(limbs.iter().map(|&it| Scalar::from(it)));
        let client_secret = Digest::new(hash, SECRET, &self.client_secret)?;
        Ok(finished_inputs(
            context,
            self.commitment,
            finished_value(*cipher, &self.finished_ciphertext)?,
            self.sequence,
            self.offset,
        )
        .with(input::DISCLOSURE, fixed::pack(&[client_secret], &[]))
        .with_bytes(input::HELLO_HASH, &hash.digest(&clear))
        .with(input::HELLO_STATE, hash.absorb(&clear).0)
        .with(
            input::HELLO_BLOCKS,
            [(clear.len() / hash.block_len()) as u64],
        )
        .with(
            input::CLIENT_SHARE,
            elements(client_share.coordinates().as_flattened()),
        )
        .with(
            input::SERVER_MULTIPLES,
            elements(multiples.as_flattened().as_flattened()),
        ))
    }

    /// The prover's inputs. `key_share_secret` is the client's P-256 secret, big-endian.
    pub fn witness(
        &self,
        context: Scalar,
        max_flight: usize,
        secret: &OpeningSecret,
        key_share_secret: &[u8; 32],
    ) -> Result<Inputs, Error> {
        let hash = self.exchange.cipher.hash();
        let (clear, whole) = (
            self.exchange.hellos.transcript(hash).len(),
            secret.transcript.len(),
        );
        let length = whole.saturating_sub(clear);
        if length > max_flight {
            return Err(Error::FlightTooLong { length, max_flight });
        }
        let whole_blocks = |length: usize| length - length % hash.block_len();
        let blocks = secret
            .transcript
            .get(whole_blocks(clear)..whole_blocks(whole));
        let room = Self::most_blocks(hash, max_flight) * hash.block_len();

        let digits = p256::digits(key_share_secret).ok_or(Error::KeyShare)?;
        let (mut advice, multiples) = (
            Advice::default(),
            p256::windows(self.exchange.server_share, p256::SHARE_WINDOW),
        );
        for windows in [p256::generator_windows(), &multiples] {
            advice.multiply(windows, &digits).ok_or(Error::KeyShare)?;
        }
        Ok(secret
            .with_tail(hash, self.try_inputs(context)?)
            .with(input::BLOCKS, zero_padded(blocks.unwrap_or_default(), room))
            .with(input::DIGITS, digits.iter().copied())
            .with(input::LIMBS, advice.limbs.iter().copied())
            .with(input::QUOTIENT_TOPS, advice.quotient_tops.iter().copied()))
    }
}
