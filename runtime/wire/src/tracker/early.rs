//! A first flight with early data: one proved record, and EndOfEarlyData.
//!
//! Nothing leaves until all of it has come. So the client cannot fit a record to a key that depends
//! on the ServerHello, and a server that rejects the early data finds nothing else in it.

use std::time::Instant;

use zkmbc_statement::{
    Cipher, END_OF_EARLY_DATA, EarlyPublic, Feature, RecordProof, RecordPublic, SideMessage,
    Statement, VerifyingMachine, conflict,
};

use super::context::{Context, canonical};
use super::protocol;
use crate::hello::ClientHello;
use crate::{Frame, Proof, Reason, Record, Refusal};

/// RFC 5746, section 3.3: a signal among the suites, which no server can choose.
const RENEGOTIATION_SIGNAL: u16 = 0x00ff;
const TAG_LEN: usize = 16;

pub(super) struct Early {
    cipher: Cipher,
    hello_hash: Vec<u8>,
    truncated_hello: Vec<u8>,
    binder: Vec<u8>,
    /// Without its `end_ciphertext`, which comes last.
    opening: Option<(EarlyPublic, Proof)>,
    proofs: Vec<Proof>,
    record: Option<Record>,
}

impl Early {
    pub fn new(hello: &ClientHello, message: &[u8], context: &Context) -> Result<Self, Refusal> {
        let refuse = |cause: &str| {
            Reason::Unsupported.because(format!("the client offers early data, {cause}"))
        };
        let slots = context.policies.slots();
        if let Some(policy) = slots.iter().find(|it| !it.plan.has(Feature::EarlyData)) {
            return Err(refuse(&format!(
                "which policy {} does not allow",
                policy.name
            )));
        }
        let is_http2 = hello.offers_http2 && context.policies.has(Feature::Http2);
        if let Some(it) = conflict(Feature::EarlyData, Feature::Http2).filter(|_| is_http2) {
            return Err(refuse(&format!(
                "which cannot be proved over HTTP/2: {}",
                it.reason
            )));
        }
        let mut suites = hello
            .suites
            .iter()
            .filter(|&&it| it != RENEGOTIATION_SIGNAL);
        let cipher = suites
            .next()
            .and_then(|&it| Cipher::from_suite(it))
            .filter(|_| suites.next().is_none());
        let cipher = cipher.ok_or_else(|| refuse("so it must offer only one cipher"))?;
        if cipher != Cipher::EARLY {
            return Err(refuse("which has one meaning only under aes256"));
        }
        let binder = hello
            .binder
            .as_ref()
            .ok_or_else(|| refuse("but its hello does not end with a pre-shared key"))?;
        Ok(Self {
            cipher,
            hello_hash: cipher.hash().digest(message),
            truncated_hello: message[..binder.covers].to_vec(),
            binder: binder.value.clone(),
            opening: None,
            proofs: Vec::new(),
            record: None,
        })
    }

    pub fn frame(&mut self, frame: Frame, context: &Context) -> Result<(), Refusal> {
        match frame {
            Frame::EarlyOpening {
                commitment,
                binder_key,
                proof,
            } if self.opening.is_none() => {
                let public = EarlyPublic {
                    cipher: self.cipher,
                    hello_hash: self.hello_hash.clone(),
                    binder_key,
                    end_ciphertext: [0; 5],
                    commitment: canonical(commitment)?,
                };
                if !public.binds(&self.truncated_hello, &self.binder) {
                    return Err(Reason::FalseProof
                        .because("the early opening is not that of the first pre-shared key"));
                }
                self.opening = Some((public, proof));
            }
            Frame::Record(proof) if usize::from(proof.slot) == self.proofs.len() => {
                context.policies.slot(proof.slot)?;
                self.proofs.push(proof);
            }
            _ => return Err(Reason::Malformed.because(
                "early data takes one early opening, and a record's proof for each slot in order",
            )),
        }
        Ok(())
    }

    /// After the second record, queues the checks, and behind them the `hello` and both records.
    /// Returns whether it has.
    pub fn record(
        &mut self,
        record: Record,
        hello: &mut Vec<u8>,
        context: &mut Context,
        now: Instant,
    ) -> Result<bool, Refusal> {
        let Some((public, proof)) = self
            .opening
            .clone()
            .filter(|_| self.proofs.len() == context.policies.slots().len())
        else {
            return Err(Reason::Unproved.because("early data has no proof"));
        };
        let Some(first) = self.record.take() else {
            self.record = Some(record);
            return Ok(false);
        };
        let end = record
            .payload()
            .first_chunk()
            .filter(|_| record.payload().len() == END_OF_EARLY_DATA.len() + TAG_LEN);
        let &end_ciphertext = end.ok_or_else(|| {
            Reason::Unproved.because("early data is one record, and then EndOfEarlyData")
        })?;
        let claim = RecordPublic::new(self.cipher, first.payload(), 0, public.commitment);
        let mut claim = claim.map_err(|error| Reason::Malformed.because(error.to_string()))?;
        claim.server_name = context.policies.host()?;
        protocol::count(claim.ciphertext.len(), context, now)?;

        let opening = (
            Statement::EarlyOpening(EarlyPublic {
                end_ciphertext,
                ..public
            }),
            proof,
        );
        let mut owed = vec![opening];
        for proof in self.proofs.drain(..) {
            // The early key has a stream of its own.
            let policy = context.policies.slot(proof.slot)?;
            let (mut machine, side) = (
                VerifyingMachine::new(policy.plan.clone()),
                SideMessage::default(),
            );
            let statement = machine.record(claim.clone(), RecordProof::Whole, side, &[]);
            owed.push((statement.map_err(|it| policy.refusal(&it))?, proof));
        }
        for (statement, proof) in owed {
            context.check(statement, proof, now)?;
        }
        context.queue.forward(std::mem::take(hello));
        context.queue.release(first.into_bytes());
        context.queue.forward(record.into_bytes());
        Ok(true)
    }
}
