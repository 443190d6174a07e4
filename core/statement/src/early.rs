//! The inputs of the early-data opening (Grubbs et al., appendix B.3).

use std::fmt;

use zkmbc_r1cs::{Inputs, Scalar};

use crate::fixed::{self, Digest};
use crate::handshake::HANDSHAKE;
use crate::key_schedule::Secret;
use crate::{Cipher, Error, TrafficKey, input};

/// RFC 8446, section 4.5, and then the inner content type.
pub const END_OF_EARLY_DATA: [u8; 5] = [5, 0, 0, 0, HANDSHAKE];

/// The claim that `commitment` holds the early traffic key of a ClientHello.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EarlyPublic {
    /// The only cipher that the hello offers.
    pub cipher: Cipher,
    pub hello_hash: Vec<u8>,
    /// From the client. The circuit ties it to the key, and [`Self::binds`] to the hello.
    pub binder_key: Vec<u8>,
    /// The second early record, without its header and tag.
    pub end_ciphertext: [u8; 5],
    pub commitment: Scalar,
}

impl EarlyPublic {
    /// Whether the binder key gives `binder` for the hello up to its list of binders.
    pub fn binds(&self, truncated_hello: &[u8], binder: &[u8]) -> bool {
        let secret = |key: Digest| Secret::new(self.cipher.hash(), &key);
        (self.fixed_key()).is_ok_and(|key| secret(key).finished_value(truncated_hello) == binder)
    }

    /// The verifier's inputs under a bundle's `context`. They mean something only if it
    /// [binds](Self::binds). Fails unless each value has the cipher's length.
    pub fn try_inputs(&self, context: Scalar) -> Result<Inputs, Error> {
        let hello_hash = Digest::new(self.cipher.hash(), "the hello's hash", &self.hello_hash)?;
        Ok(Inputs::new()
            .with(input::CONTEXT, [context])
            .with(input::COMMITMENT, [self.commitment])
            .with_bytes(input::HELLO_HASH, &hello_hash)
            .with(input::BINDER_KEY, fixed::pack(&[self.fixed_key()?], &[]))
            .with(input::END_CIPHERTEXT, input::pack(&self.end_ciphertext)))
    }

    /// Where [`Self::try_inputs`] fails, this gives no inputs, which no circuit takes.
    pub fn inputs(&self, context: Scalar) -> Inputs {
        self.try_inputs(context).unwrap_or_default()
    }

    fn fixed_key(&self) -> Result<Digest, Error> {
        Digest::new(self.cipher.hash(), "the binder key", &self.binder_key)
    }
}

/// All that a client needs to send one record of early data.
#[derive(Clone)]
pub struct EarlyOpening {
    pub public: EarlyPublic,
    pub key: TrafficKey,
    /// EndOfEarlyData as the second record under that key, with its header.
    pub end_record: Vec<u8>,
    early_secret: Secret,
}

impl EarlyOpening {
    /// `client_hello` is the whole message, and the key that of its first ticket.
    pub fn new(cipher: Cipher, pre_shared_key: &[u8], client_hello: &[u8]) -> Result<Self, Error> {
        let (hash, hello_hash) = (cipher.hash(), cipher.hash().digest(client_hello));
        let early_secret = Secret::early(hash, pre_shared_key);
        let key = TrafficKey::from_traffic_secret(
            cipher,
            early_secret.derive("c e traffic", &hello_hash).bytes(),
        );
        let mut end_ciphertext = END_OF_EARLY_DATA;
        key.encrypt(1, &[], &mut end_ciphertext);
        Ok(Self {
            public: EarlyPublic {
                cipher,
                hello_hash,
                binder_key: early_secret
                    .derive("res binder", &hash.digest(&[]))
                    .bytes()
                    .to_vec(),
                end_ciphertext,
                commitment: key.commitment(),
            },
            end_record: key.seal_as(1, &END_OF_EARLY_DATA[..4], HANDSHAKE)?,
            key,
            early_secret,
        })
    }

    /// The prover's inputs.
    pub fn witness(&self, context: Scalar) -> Inputs {
        (self.public.inputs(context)).with_bytes(input::EARLY_SECRET, self.early_secret.bytes())
    }
}

impl fmt::Debug for EarlyOpening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("EarlyOpening(..)")
    }
}
