//! From the ServerHello on: the client's Finished, its opening, and the way to its ledger.

use std::time::Instant;

use zkmbc_statement::{
    BaselinePublic, Cipher, Disclosure, Error, Exchange, InnerStates, OpeningPublic, RecordProof,
    SideMessage, Statement, is_finished,
};

use super::attestor::Attestor;
use super::context::{Context, canonical, out_of_place};
use super::flight::Flight;
use super::ledger::Ledger;
use super::task;
use crate::record::HEADER_LEN;
use crate::{Binding, ContentType, Frame, Reason, Record, RecordReader, Refusal};

/// What an unpadded Finished record has besides its value: message header, inner type and AEAD tag.
const FINISHED_OVERHEAD: usize = 4 + 1 + 16;
/// An empty EncryptedExtensions message.
const SHORTEST_EXTENSIONS: usize = 6;
const MAX_WITHHELD: usize = 64 * 1024;

/// The client's one unproved encrypted record.
#[derive(PartialEq)]
enum Finished {
    Awaited,
    /// It passes byte by byte, so that a client that is still proving can keep the server waiting.
    Passing {
        left: usize,
    },
    Passed,
}

pub(super) struct Session {
    cipher: Cipher,
    hello_hash: Vec<u8>,
    /// Set if a policy has the baseline opening. A client that has come to fetch never hears of an error.
    exchange: Option<Result<Exchange, Refusal>>,
    flight: Flight,
    /// After early data, the client must not see the ServerHello until the flight is closed.
    pub withheld: Option<Vec<u8>>,
    finished: Finished,
    finished_record: Vec<u8>,
    /// From the opening, until Finished has been read with it.
    client_secret: Option<Vec<u8>>,
    pub ledger: Option<Ledger>,
    /// Takes the ledger's place under a policy that attests to an exchange.
    pub attestor: Option<Box<Attestor>>,
}

impl Session {
    pub fn new(
        cipher: Cipher,
        hello_hash: Vec<u8>,
        exchange: Option<Result<Exchange, Refusal>>,
    ) -> Self {
        Self {
            cipher,
            hello_hash,
            exchange,
            flight: Flight::default(),
            withheld: None,
            finished: Finished::Awaited,
            finished_record: Vec::new(),
            client_secret: None,
            ledger: None,
            attestor: None,
        }
    }

    /// Whether the client has sent neither an encrypted byte nor its opening.
    pub fn is_untouched(&self) -> bool {
        self.awaits_finished() && self.ledger.is_none()
    }

    pub fn awaits_finished(&self) -> bool {
        self.finished == Finished::Awaited
    }

    fn finished_len(&self) -> usize {
        FINISHED_OVERHEAD + self.cipher.hash().digest_len()
    }

    /// `is_last` says that nothing more has come from the server so far.
    pub fn server_record(
        &mut self,
        record: Record,
        is_last: bool,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        match record.kind() {
            ContentType::Encrypted => {
                self.flight.add(&record);
                if let Some(attestor) = &mut self.attestor {
                    attestor.server_record(&record)?;
                }
                if let Some(exchange) = &mut context.exchange {
                    exchange.server_record(&record);
                }
            }
            ContentType::Alert | ContentType::ChangeCipherSpec => {}
            kind => return Err(out_of_place("server", kind)),
        }
        let may_be_whole =
            is_last && self.flight.bytes >= SHORTEST_EXTENSIONS + self.finished_len();
        let Some(withheld) = &mut self.withheld else {
            context.send_to_client(record.into_bytes());
            return Ok(());
        };
        withheld.extend(record.into_bytes());
        if may_be_whole || withheld.len() > MAX_WITHHELD {
            self.flight.close();
            context.send_to_client(self.withheld.take().unwrap_or_default());
        }
        Ok(())
    }

    pub fn begin_finished(&mut self, length: usize) -> Result<(), Refusal> {
        if let Some(Err(unfit)) = &self.exchange {
            return Err(unfit.clone());
        }
        if self.flight.bytes == 0 {
            return Err(Reason::Unproved.because("early data has no proof"));
        }
        if length != self.finished_len() {
            return Err(Reason::Unproved.because(format!(
                "the first encrypted record has {length} bytes, but Finished has {}; \
                 client certificates and padding are not supported",
                self.finished_len()
            )));
        }
        self.flight.close();
        self.finished = Finished::Passing {
            left: HEADER_LEN + length,
        };
        Ok(())
    }

    /// While Finished is passing, takes what has come of it.
    pub fn take_finished(&mut self, client: &mut RecordReader) -> Option<Vec<u8>> {
        let Finished::Passing { left } = self.finished else {
            return None;
        };
        let bytes = client.take(left);
        self.finished_record.extend(&bytes);
        self.finished = match left - bytes.len() {
            0 => Finished::Passed,
            left => Finished::Passing { left },
        };
        Some(bytes)
    }

    pub fn client_record(
        &mut self,
        record: Record,
        context: &mut Context,
        now: Instant,
    ) -> Result<(), Refusal> {
        match (record.kind(), &mut self.ledger) {
            (ContentType::Encrypted, _) if let Some(attestor) = &mut self.attestor => {
                attestor.client_record(&record)
            }
            (ContentType::Encrypted, Some(ledger)) => {
                // After anything else the server would still be reading under the handshake key.
                if let Some(secret) = self.client_secret.take()
                    && !is_finished(
                        self.cipher,
                        &secret,
                        &std::mem::take(&mut self.finished_record)[HEADER_LEN..],
                    )
                {
                    return Err(Reason::Unproved.because("the first encrypted record is not Finished; client certificates are not supported"));
                }
                ledger.record(record, context, now)
            }
            (ContentType::Encrypted, None) => {
                Err(Reason::Unproved
                    .because("record 0 has no proof, and the connection no opening"))
            }
            (ContentType::ChangeCipherSpec, _) if self.finished == Finished::Awaited => context
                .change_cipher_spec(record)
                .map(|bytes| context.pass_on(bytes)),
            (kind, _) => Err(out_of_place("client", kind)),
        }
    }

    pub fn frame(
        &mut self,
        frame: Frame,
        context: &mut Context,
        now: Instant,
    ) -> Result<(), Refusal> {
        let (frame, ledger) = match (frame, &mut self.ledger) {
            (Frame::Associate { name, earlier }, _) => return context.associate(name, earlier),
            (Frame::Correlation(message), _) => return context.correlate(message),
            (frame, _) if let Some(attestor) = &mut self.attestor => {
                return attestor.frame(frame, &self.finished_record, context, now);
            }
            (frame, None) if context.policies.are_on_bits() => {
                return self.open_on_bits(frame, context, now);
            }
            (frame, None) => return self.open(frame, context, now),
            (frame, Some(ledger)) => (frame, ledger),
        };
        let (proof, kind) = match frame {
            Frame::Record(proof) => (proof, RecordProof::Whole),
            Frame::Piece(piece, proof) => (proof, RecordProof::Piece(piece)),
            Frame::Online(proof) => (proof, RecordProof::Online),
            Frame::Append { backlog, proof } => (proof, RecordProof::Append(canonical(backlog)?)),
            Frame::Request { backlog, proof } => {
                return ledger.request(canonical(backlog)?, proof, context, now);
            }
            Frame::Pad {
                sequence,
                commitment,
                proof,
            } => return ledger.pad(sequence, canonical(commitment)?, proof, context, now),
            Frame::Shown {
                slot,
                memory,
                evaluation,
            } => {
                let memory = memory.map(canonical).transpose()?;
                return ledger.show(
                    slot,
                    SideMessage {
                        memory,
                        evaluation,
                        ..Default::default()
                    },
                    context,
                );
            }
            Frame::Report { slot, report } => return ledger.report(slot, report, context),
            Frame::Concede(slot) => return ledger.concede(slot, context),
            Frame::Evaluate { slot, points } => return task::evaluate(slot, points, context),
            Frame::Response {
                first,
                count,
                revealed,
                proof,
            } if ledger.oldest_unproved().is_none() => {
                let exchange = context.exchange.take().ok_or_else(|| {
                    Reason::Unsupported
                        .because("no policy attests to a response here, or it has done so")
                })?;
                return ledger.response(
                    exchange.statement(first, count, revealed)?,
                    proof,
                    context,
                    now,
                );
            }
            Frame::Response { .. } => {
                return Err(
                    Reason::Unproved.because("a response's proof must follow the request's")
                );
            }
            _ => return Err(Reason::Malformed.because("a connection has one opening")),
        };
        ledger.proof(proof, kind, context)
    }

    fn open_on_bits(
        &mut self,
        frame: Frame,
        context: &mut Context,
        now: Instant,
    ) -> Result<(), Refusal> {
        let Frame::BitsOpening {
            record,
            offset,
            disclosure,
            proof,
        } = frame
        else {
            return Err(Reason::Malformed
                .because("under quicksilver, the first proof must be an opening on bits"));
        };
        self.client_secret = Some(disclosure[0].clone());
        let place = (record.into(), offset);
        let read = |payload: &[u8]| {
            OpeningPublic::on_bits(self.cipher, &self.hello_hash, payload, place, disclosure)
        };
        let public = self.flight.take(record, read)?;
        self.ledger = Some(Ledger::new(
            self.cipher,
            public.commitment,
            &context.policies,
        ));
        context.check(Statement::Opening(public), proof, now)
    }

    fn open(&mut self, frame: Frame, context: &mut Context, now: Instant) -> Result<(), Refusal> {
        let server_commitment = match (&frame, &mut context.exchange) {
            (Frame::ServerKey(commitment), Some(it)) if it.server_key.is_none() => {
                it.server_key = Some(canonical(*commitment)?);
                return Ok(());
            }
            (Frame::Opening { binding, .. }, Some(it)) => {
                it.start = binding.record as usize + 1;
                it.server_key
            }
            // Only the duplex opening proves the server's key.
            (_, Some(it)) => {
                it.server_key = None;
                None
            }
            _ => None,
        };
        match (frame, self.exchange.take().transpose()?) {
            (
                Frame::Opening {
                    binding,
                    inner_states,
                    disclosure,
                    proof,
                },
                None,
            ) => {
                let Binding {
                    record,
                    offset,
                    commitment,
                } = binding;
                let (commitment, states) = (
                    canonical(commitment)?,
                    InnerStates::from_bytes(inner_states),
                );
                let read = |payload: &[u8]| {
                    OpeningPublic::new(
                        self.cipher,
                        &self.hello_hash[..],
                        payload,
                        record.into(),
                        offset,
                        commitment,
                        states,
                    )
                };
                let disclosure = disclosure
                    .and_then(|it| Disclosure::from_bytes(self.cipher.hash(), &it))
                    .ok_or_else(|| Reason::Malformed.because(Error::NoDisclosure.to_string()))?;
                self.client_secret = Some(disclosure.client_secret.clone());
                let public = OpeningPublic {
                    server_commitment,
                    disclosure: Some(disclosure),
                    ..self.flight.take(record, read)?
                };
                self.ledger = Some(Ledger::new(self.cipher, commitment, &context.policies));
                context.check(Statement::Opening(public), proof, now)
            }
            (
                Frame::BaselineOpening {
                    binding,
                    client_secret,
                    proof,
                },
                Some(exchange),
            ) => {
                let Binding {
                    record,
                    offset,
                    commitment,
                } = binding;
                let commitment = canonical(commitment)?;
                self.client_secret = Some(client_secret.clone());
                self.ledger = Some(Ledger::new(self.cipher, commitment, &context.policies));
                let read = |payload: &[u8]| {
                    BaselinePublic::new(
                        exchange,
                        payload,
                        record.into(),
                        offset,
                        commitment,
                        client_secret,
                    )
                };
                context.check(
                    Statement::BaselineOpening(self.flight.take(record, read)?),
                    proof,
                    now,
                )
            }
            (Frame::Opening { .. }, Some(_)) => {
                Err(Reason::Unsupported.because("a policy asks for the baseline opening"))
            }
            (
                Frame::BaselineOpening { .. }
                | Frame::EarlyOpening { .. }
                | Frame::BitsOpening { .. }
                | Frame::ServerKey(_),
                _,
            ) => Err(Reason::Malformed.because("that opening has no place here")),
            _ => {
                Err(Reason::Malformed.because("a pad or a record's proof must follow the opening"))
            }
        }
    }
}
