//! The inputs of the record circuit.

use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;
use zkmbc_r1cs::{Inputs, Scalar};

use crate::input::{self, zero_padded};
use crate::stream::PlacedPiece;
use crate::traffic_key::{MAX_CONTENT_LEN, split_tag};
use crate::{Channel, Cipher, Coverage, Error, ServerName, SideInputs, TrafficKey};

/// The claim that a record, decrypted with the committed key, obeys the policy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordPublic {
    /// The connection's cipher. It selects the circuit.
    pub cipher: Cipher,
    /// The encrypted content, without its type and the tag.
    pub ciphertext: Vec<u8>,
    /// The last byte before the tag: the encrypted content type, unless the record is padded.
    pub type_ciphertext: u8,
    /// Counts the client's records after its Finished, from 0.
    pub sequence: u64,
    pub commitment: Scalar,
    /// Whether the ClientHello offered HTTP/2. It selects the circuit, if the bundle has two.
    pub offers_http2: bool,
    /// What the client showed with its proof.
    #[serde(skip)]
    pub shown: SideInputs,
    /// The name in the ClientHello, or else the server's IPv4 address. A verifier needs it if the
    /// policy binds `http.host`. A prover that has none makes its request's Host public instead.
    #[serde(skip)]
    pub server_name: Option<ServerName>,
    /// Set under a plan that streams. It selects the circuit.
    #[serde(skip)]
    pub piece: Option<PlacedPiece>,
}

impl RecordPublic {
    /// `payload` is an encrypted record without its 5-byte header.
    pub fn new(
        cipher: Cipher,
        payload: &[u8],
        sequence: u64,
        commitment: Scalar,
    ) -> Result<Self, Error> {
        match split_tag(payload)?.0.split_last() {
            Some((&type_ciphertext, content)) if content.len() <= MAX_CONTENT_LEN => Ok(Self {
                cipher,
                ciphertext: content.to_vec(),
                type_ciphertext,
                sequence,
                commitment,
                offers_http2: false,
                shown: SideInputs::default(),
                server_name: None,
                piece: None,
            }),
            _ => Err(Error::RecordLength {
                length: payload.len(),
            }),
        }
    }

    /// The claim about the record that [`TrafficKey::seal`] makes of `content`.
    pub fn sealing(key: &TrafficKey, sequence: u64, content: &[u8]) -> Result<Self, Error> {
        Self::new(
            key.cipher(),
            &key.seal(sequence, content)?[5..],
            sequence,
            key.commitment(),
        )
    }

    /// The same record, on a connection that did or did not offer HTTP/2.
    pub fn offering_http2(self, offers_http2: bool) -> Self {
        Self {
            offers_http2,
            ..self
        }
    }

    /// The verifier's inputs. Fails if the channel does not allow so long a record.
    pub fn inputs(
        &self,
        channel: &Channel,
        context: Scalar,
        roots: &[Scalar],
    ) -> Result<Inputs, Error> {
        let (length, max_record) = (self.ciphertext.len(), channel.max_record);
        if length > MAX_CONTENT_LEN {
            return Err(Error::RecordLength { length });
        }
        if length > max_record && channel.coverage == Coverage::EveryRecord {
            return Err(Error::RecordTooLong { length, max_record });
        }
        Ok(self
            .ciphertext_inputs(max_record, context, roots)
            .with(input::COMMITMENT, [self.commitment])
            .with(input::SEQUENCE, [self.sequence]))
    }

    /// The public inputs that the record and the online circuit share.
    pub(crate) fn ciphertext_inputs(
        &self,
        max_record: usize,
        context: Scalar,
        roots: &[Scalar],
    ) -> Inputs {
        let mut opened = self.ciphertext.clone();
        opened.resize(max_record, 0);
        let inputs = Inputs::new()
            .with(input::CONTEXT, [context])
            .with(input::CIPHERTEXT, input::pack(&opened))
            .with_bytes(input::TYPE_CIPHERTEXT, &[self.type_ciphertext])
            .with(input::IS_FIRST, [u64::from(self.sequence == 0)])
            .with(input::CONTENT_LENGTH, [self.ciphertext.len() as u64]);
        let inputs = self
            .server_name
            .iter()
            .fold(inputs, |all, it| it.added_to(all));
        match roots {
            [] => inputs,
            _ => inputs.with(input::ROOTS, roots.iter().copied()),
        }
    }

    pub(crate) fn with_plaintext(&self, inputs: Inputs, content: &[u8], room: usize) -> Inputs {
        let name = self.server_name.clone();
        let name = name.unwrap_or_else(|| ServerName::claimed_by(content));
        (name.added_to(inputs)).with(input::PLAINTEXT, zero_padded(content, room))
    }

    /// What `key` decrypts it to. No tag is checked, as in the circuit.
    pub fn content(&self, key: &TrafficKey) -> Zeroizing<Vec<u8>> {
        let mut content = Zeroizing::new(self.ciphertext.clone());
        key.encrypt(self.sequence, &[], &mut content);
        content
    }

    /// The prover's inputs: the public ones, the key, and what it decrypts the record to.
    pub fn witness(
        &self,
        channel: &Channel,
        context: Scalar,
        roots: &[Scalar],
        key: &TrafficKey,
    ) -> Result<Inputs, Error> {
        let inputs = self.inputs(channel, context, roots)?;
        Ok(self
            .with_plaintext(inputs, &self.content(key), channel.max_record)
            .with_bytes(input::KEY, key.key())
            .with_bytes(input::IV, key.iv()))
    }
}
