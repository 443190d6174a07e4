//! From the first byte to the ServerHello: everything is in the clear.

use std::time::Instant;

use zkmbc_statement::{Cipher, Feature};

use super::attestor::Attestor;
use super::context::{Context, out_of_place};
use super::early::Early;
use super::policies::ActivePolicies;
use super::protocol;
use super::session::Session;
use crate::hello::{ClientHello, HelloReader, ServerHello};
use crate::{ContentType, HelloTranscript, Reason, Record, Refusal};

#[derive(Default)]
pub(super) struct Handshake {
    /// The cipher of the server's retry request, if it sent one.
    retried_with: Option<Cipher>,
    servers_turn: bool,
    hello: HelloReader,
    /// The records of a ClientHello, held until all of it is judged.
    held: Vec<u8>,
    transcript: HelloTranscript,
    /// Set while the rest of a first flight with early data is coming.
    pub early: Option<Early>,
    has_sent_early_data: bool,
    /// After early data, the records of the server's hello.
    withheld: Vec<u8>,
}

impl Handshake {
    /// Whether a ClientHello has gone out, and the server's side has not begun any hello.
    pub fn awaits_announcements(&self) -> bool {
        self.servers_turn && self.retried_with.is_none() && !self.hello.is_inside_hello()
    }

    pub fn client_record(
        &mut self,
        record: Record,
        context: &mut Context,
        now: Instant,
    ) -> Result<(), Refusal> {
        match record.kind() {
            ContentType::Handshake if !self.servers_turn => {
                let message = self.hello.push(record.payload())?;
                self.held.extend(record.into_bytes());
                message.map_or(Ok(()), |message| self.client_hello(&message, context, now))
            }
            ContentType::ChangeCipherSpec if self.early.is_some() => context
                .change_cipher_spec(record)
                .map(|bytes| self.held.extend(bytes)),
            ContentType::ChangeCipherSpec
                if context.policies.is_chosen() && self.held.is_empty() =>
            {
                context
                    .change_cipher_spec(record)
                    .map(|bytes| context.pass_on(bytes))
            }
            ContentType::Encrypted if let Some(early) = &mut self.early => {
                if early.record(record, &mut self.held, context, now)? {
                    (self.early, self.has_sent_early_data) = (None, true);
                }
                Ok(())
            }
            kind => Err(out_of_place("client", kind)),
        }
    }

    fn client_hello(
        &mut self,
        message: &[u8],
        context: &mut Context,
        now: Instant,
    ) -> Result<(), Refusal> {
        let hello = ClientHello::parse(message)?;
        let is_first = !context.policies.is_chosen();
        if is_first {
            (context.client_reads_frames, context.offers_http2) =
                (hello.reads_frames, hello.offers_http2);
            for finding in context
                .policies
                .choose(hello.server_name.clone(), hello.reads_frames)?
            {
                context.queue.note(finding);
            }
            if context.policies.slots().is_empty() {
                context.announce_period();
            }
            let attests =
                context.policies.has(Feature::MaxResponse) && !context.policies.attests_exchange();
            context.exchange = attests.then(Box::default);
        } else if context.policies.server_name() != hello.server_name.as_deref() {
            return Err(Reason::Malformed.because("the second ClientHello names another host"));
        } else if hello.offers_early_data || hello.offers_http2 != context.offers_http2 {
            return Err(Reason::Malformed
                .because("the second ClientHello offers early data, or other protocols"));
        }
        if !context.policies.slots().is_empty() {
            hello.require_provable()?;
            if is_first {
                context.announce(now);
                context.introduce();
            }
            protocol::require(&hello, &context.policies)?;
            context.policies.host()?;
            if !ciphers(&context.policies).any(|cipher| hello.suites.contains(&cipher.suite())) {
                return Err(wrong_cipher(context, "the client offers"));
            }
            if hello.offers_early_data {
                self.early = Some(Early::new(&hello, message, context)?);
            }
        }
        self.transcript.add(message);
        self.servers_turn = true;
        if self.early.is_none() {
            context.send_to_server(std::mem::take(&mut self.held));
        }
        Ok(())
    }

    /// Returns the session once the ServerHello is whole.
    pub fn server_record(
        &mut self,
        record: Record,
        context: &mut Context,
    ) -> Result<Option<Session>, Refusal> {
        let message = match record.kind() {
            ContentType::Handshake if self.servers_turn && self.early.is_none() => {
                self.hello.push(record.payload())?
            }
            ContentType::Alert => None,
            ContentType::ChangeCipherSpec
                if !(self.servers_turn && self.hello.is_inside_hello()) =>
            {
                None
            }
            kind => return Err(out_of_place("server", kind)),
        };
        let hello = message.as_deref().map(ServerHello::parse).transpose()?;
        // Only a server that resumes can answer early data.
        let may_answer = self.has_sent_early_data
            && hello
                .as_ref()
                .map_or(self.hello.is_inside_hello(), |it| it.resumes);
        let mut session = match (hello, message) {
            (Some(hello), Some(message)) => self.server_hello(&hello, &message, context)?,
            _ => None,
        };
        self.withheld.extend(record.into_bytes());
        match &mut session {
            Some(session) if may_answer => {
                session.withheld = Some(std::mem::take(&mut self.withheld))
            }
            None if may_answer && self.servers_turn => {}
            _ => context.send_to_client(std::mem::take(&mut self.withheld)),
        }
        Ok(session)
    }

    fn server_hello(
        &mut self,
        hello: &ServerHello,
        message: &[u8],
        context: &mut Context,
    ) -> Result<Option<Session>, Refusal> {
        let cipher = ciphers(&context.policies).find(|cipher| cipher.suite() == hello.suite);
        let cipher = cipher.ok_or_else(|| wrong_cipher(context, "the server chose"))?;
        if self
            .retried_with
            .is_some_and(|first| hello.is_retry_request || first != cipher)
        {
            return Err(Reason::Malformed.because("the server went back on its retry request"));
        }
        self.transcript.add(message);
        let Some(hellos) = self.transcript.hellos() else {
            self.retried_with = Some(cipher);
            // A retry request rejects the early data.
            (self.servers_turn, self.has_sent_early_data) = (false, false);
            return Ok(None);
        };
        let is_baseline = context.policies.has(Feature::Baseline);
        let exchange = is_baseline.then(|| self.transcript.exchange());
        let mut session = Session::new(cipher, hellos.hash(cipher), exchange);
        session.attestor = Attestor::new(cipher, &hellos, context);
        Ok(Some(session))
    }
}

/// Those that every policy allows.
fn ciphers(policies: &ActivePolicies) -> impl Iterator<Item = Cipher> {
    let is_allowed = |cipher: &Cipher| {
        policies
            .slots()
            .iter()
            .all(|it| it.plan.channel().ciphers.contains(cipher))
    };
    Cipher::ALL.into_iter().filter(is_allowed)
}

fn wrong_cipher(context: &mut Context, who: &str) -> Refusal {
    context.has_wrong_cipher = true;
    let allowed: Vec<_> = (context.policies.slots().iter())
        .map(|policy| {
            let names: Vec<_> = policy
                .plan
                .channel()
                .ciphers
                .iter()
                .map(|it| it.name())
                .collect();
            format!("policy {} ({})", policy.name, names.join(", "))
        })
        .collect();
    Reason::Unsupported.because(format!("{who} no cipher of {}", allowed.join(" and ")))
}
