//! A connection under a policy that attests to an exchange. It keeps both sides' records, and
//! forwards the request once all of it is proved.

mod certificate;
mod examination;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use zkmbc_statement::exchange::{MAX_PARTS, MAX_REQUEST, MAX_RESPONSE, Records};
use zkmbc_statement::{Cipher, Hellos};

pub use self::examination::Examination;
use self::examination::{Examiner, Outcome, Subject};
use super::context::Context;
use super::{CallerTask, flight};
use crate::rules::Share;
use crate::{ExchangeFrame, Frame, Reason, Record, Refusal};

/// A record's tag and type, for as many as a request may have.
const REQUEST_OVERHEAD: usize = 17 * MAX_PARTS;
/// A byte is kept with its use and its known text, and a buffer may have room to spare.
const MEMORY_PER_BYTE: usize = 4;

pub(super) struct Attestor {
    cipher: Cipher,
    hellos: Hellos,
    /// Each is taken when its outline comes.
    from_server: Option<Records>,
    from_client: Option<Records>,
    /// The bytes of both, which count against the memory of the associations.
    kept: usize,
    share: Share,
    /// How many records the server had sent when the request left.
    unasked: usize,
    /// Set by the disclosure. Shared only with an [`Examination`], and the client is not read while there is one.
    examiner: Option<Arc<Mutex<Examiner>>>,
    is_done: bool,
    has_lost_server: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn out_of_turn() -> Refusal {
    Reason::Malformed
        .because("an exchange has a disclosure, a request and a response, each with its proofs")
}

impl Attestor {
    /// `None` unless the connection's policy attests to an exchange.
    pub fn new(cipher: Cipher, hellos: &Hellos, context: &Context) -> Option<Box<Self>> {
        context.policies.attests_exchange().then(|| {
            Box::new(Self {
                cipher,
                hellos: hellos.clone(),
                from_server: Some(Records::default()),
                from_client: Some(Records::default()),
                kept: 0,
                share: context.policies.associations().share(context.client),
                unasked: 0,
                examiner: None,
                is_done: false,
                has_lost_server: false,
            })
        })
    }

    /// Whether its opening has verified.
    pub fn is_open(&self) -> bool {
        self.share.is_open
    }

    pub fn may_attest(&self) -> bool {
        !self.is_done
    }

    pub fn server_record(&mut self, record: &Record) -> Result<(), Refusal> {
        let (what, most) = match self.is_open() {
            true => ("response", MAX_RESPONSE),
            false => ("handshake", flight::MAX_BYTES),
        };
        let Some(records) = &mut self.from_server else {
            return Ok(());
        };
        records.push(record.payload());
        if records.size() > most {
            return Err(Reason::Limit.because(format!("the server's {what} has over {most} bytes")));
        }
        self.count(record)
    }

    pub fn client_record(&mut self, record: &Record) -> Result<(), Refusal> {
        let records = self.from_client.as_mut().filter(|_| self.share.is_open);
        let records = records.ok_or_else(|| {
            Reason::Unproved
                .because("a record is not part of the one request that follows the opening")
        })?;
        records.push(record.payload());
        if records.size() > MAX_REQUEST + REQUEST_OVERHEAD || records.count() > MAX_PARTS {
            return Err(Reason::Limit.because(format!("the request has over {MAX_REQUEST} bytes")));
        }
        self.count(record)
    }

    fn count(&mut self, record: &Record) -> Result<(), Refusal> {
        self.kept += record.payload().len();
        match self.is_open() {
            true => self.share.hold(MEMORY_PER_BYTE * self.kept),
            false => Ok(()),
        }
    }

    /// `finished` is the client's first encrypted record, as far as it has come.
    pub fn frame(
        &mut self,
        frame: Frame,
        finished: &[u8],
        context: &mut Context,
        now: Instant,
    ) -> Result<(), Refusal> {
        let (Frame::Exchange(frame), Some(associated)) = (frame, &context.associated) else {
            return Err(out_of_turn());
        };
        let subject = match frame {
            ExchangeFrame::Disclosure {
                list_version,
                secrets,
            } if self.examiner.is_none() => {
                let judge = context.policies.slot(0)?.judge(list_version, now)?;
                let (bundle, host) = judge
                    .bundle()
                    .zip(context.policies.host()?)
                    .ok_or_else(out_of_turn)?;
                let server = (host, context.policies.server());
                let examiner = Examiner::new(bundle.clone(), self.cipher, server, secrets);
                self.examiner = Some(Arc::new(examiner.into()));
                let records = self.from_server.clone().unwrap_or_default();
                Subject::Handshake(self.hellos.clone(), records)
            }
            ExchangeFrame::Request(outline) => {
                let records = self.from_client.take().ok_or_else(out_of_turn)?;
                Subject::Request(outline, records, finished.into())
            }
            ExchangeFrame::Response(outline) => {
                let records = self.from_server.take().ok_or_else(out_of_turn)?;
                Subject::Response(outline, records, self.unasked)
            }
            ExchangeFrame::Proofs(proofs) => Subject::Proofs(proofs),
            _ => return Err(out_of_turn()),
        };
        let examination = Examination {
            examiner: self.examiner.clone().ok_or_else(out_of_turn)?,
            association: associated.association().clone(),
            subject,
        };
        context.queue.task(CallerTask::Examine(examination));
        Ok(())
    }

    /// Does what a script that is now proved allows. It goes by the examiner, and not by the caller's reply.
    pub fn resume(&mut self, context: &mut Context) {
        let outcome = (self.examiner.as_ref()).and_then(|it| it.try_lock().ok()?.outcome.take());
        match outcome {
            None => {}
            Some(Outcome::Opened) => {
                self.share.is_open = true;
                (context.associated.iter_mut()).for_each(|it| it.note_open());
            }
            Some(Outcome::Forward(records)) => {
                self.unasked = self.from_server.as_ref().map_or(0, Records::count);
                records
                    .with_headers()
                    .for_each(|it| context.queue.release(it));
            }
            Some(Outcome::Attest(facts)) => {
                self.is_done = true;
                context.queue.task(CallerTask::Attest(facts));
            }
        }
    }

    /// Its side stays open, so the client would otherwise wait for the rest of a response.
    pub fn note_lost_server(&mut self, context: &mut Context) {
        if !std::mem::replace(&mut self.has_lost_server, true) {
            context.send_to_client(Frame::Exchange(ExchangeFrame::ServerClosed).encode(0));
        }
    }
}
