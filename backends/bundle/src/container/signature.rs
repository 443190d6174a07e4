//! The signature section: a public key, its signature of the file's content digest, and in a
//! delta a second one, of the prover bundle that the delta leads to.

use zkmbc_r1cs::Digest;

use crate::container::section::Section;
use crate::container::{Container, SIGNATURE};
use crate::{Error, Fault, PublicKey, SigningKey};

const KEY_LEN: usize = 32;
const SIGNATURE_LEN: usize = 64;

fn message(content: Digest) -> Vec<u8> {
    [b"zkmbc signature 1", &content.0[..]].concat()
}

impl Container {
    /// `leads_to` is a delta's.
    pub(crate) fn signed(&self, key: &SigningKey, leads_to: Option<Digest>) -> Self {
        let mut bytes = key.public_key().0.to_vec();
        for content in [self.content_digest()].into_iter().chain(leads_to) {
            bytes.extend(key.sign(&message(content)));
        }
        let mut signed = self.clone();
        signed.insert(SIGNATURE, 0, Section::new(bytes));
        signed
    }

    /// `None` if the file is not signed. A signature that does not hold is an error.
    pub(crate) fn signer(&self, leads_to: Option<Digest>) -> Result<Option<PublicKey>, Error> {
        let Ok(section) = self.section(SIGNATURE, 0) else {
            return Ok(None);
        };
        let contents: Vec<Digest> = [self.content_digest()]
            .into_iter()
            .chain(leads_to)
            .collect();
        if section.len() == (KEY_LEN + SIGNATURE_LEN * contents.len()) as u64
            && let Some((&key, signatures)) = self.bytes(SIGNATURE, 0)?.split_first_chunk()
            && (contents.into_iter().zip(signatures.chunks(SIGNATURE_LEN)))
                .all(|(content, signature)| PublicKey(key).signed(&message(content), signature))
        {
            return Ok(Some(PublicKey(key)));
        }
        Err(self.error(Fault::BadSignature))
    }

    /// Takes the signature that a delta, whose own has been checked, carries for this bundle.
    pub(crate) fn take_signature_from(&mut self, delta: &Container) -> Result<(), Error> {
        let bytes = delta.bytes(SIGNATURE, 0)?;
        let carried = [&bytes[..KEY_LEN], &bytes[KEY_LEN + SIGNATURE_LEN..]].concat();
        self.insert(SIGNATURE, 0, Section::new(carried));
        Ok(())
    }
}

pub(crate) fn require(
    file: &Container,
    found: Option<PublicKey>,
    expected: PublicKey,
) -> Result<(), Error> {
    if found != Some(expected) {
        let file = file.label.clone();
        return Err(Error::Signer {
            file,
            found,
            expected,
        });
    }
    Ok(())
}
