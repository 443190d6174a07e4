//! Hands each record and frame to the state that judges it.

use std::time::Instant;

use super::context::out_of_place;
use super::{Action, BundleRequest, State, Tracker};
use crate::{ContentType, Fetch, Frame, Reason, Refusal};

const TOO_EARLY: &str = "a proof must follow the ServerHello, and cannot follow a fetch";

/// What came of one look at the client's bytes.
#[derive(PartialEq)]
pub(super) enum Step {
    Moved,
    /// More must come.
    Starved,
    /// The caller must first finish a job or serve a request.
    Paused,
}

impl Tracker {
    /// Returns whether it took a record.
    pub(super) fn server_step(&mut self) -> Result<bool, Refusal> {
        let context = &mut self.context;
        match self.state {
            State::Relay => {
                context.send_to_client(self.server.take(usize::MAX));
                return Ok(false);
            }
            State::Closed | State::Fetching { hop: 0, .. } => {
                self.server = Default::default();
                return Ok(false);
            }
            _ => {}
        }
        let Some(record) = self.server.next_record()? else {
            return Ok(false);
        };
        match &mut self.state {
            state if record.kind() == ContentType::Frame && context.policies.is_chosen() => {
                let is_fetching = matches!(state, State::Fetching { .. });
                // A fetch may overtake the announcements of the hops behind the one that it is for.
                let is_early = is_fetching
                    || matches!(state, State::Handshake(it) if it.awaits_announcements());
                let room = if is_early {
                    context.policies.settings().onward_hops
                } else {
                    0
                };
                let bytes = self.hops.backward(record.payload(), room, is_fetching)?;
                context.send_to_client(bytes.unwrap_or_default());
            }
            _ if self.hops.is_inside_frame() => return Err(out_of_place("server", record.kind())),
            State::Handshake(handshake) => {
                if let Some(session) = handshake.server_record(record, context)? {
                    self.state = State::Session(Box::new(session));
                }
            }
            State::Session(session) => {
                session.server_record(record, self.server.len() == 0, context)?
            }
            State::Fetching { .. } | State::Relay | State::Closed => {}
        }
        Ok(true)
    }

    pub(super) fn client_step(&mut self, now: Instant) -> Result<Step, Refusal> {
        let context = &mut self.context;
        match &mut self.state {
            State::Closed | State::Fetching { serving: true, .. } => return Ok(Step::Paused),
            _ if context.queue.is_full() => return Ok(Step::Paused),
            State::Relay => {
                context.send_to_server(self.client.take(usize::MAX));
                return Ok(Step::Starved);
            }
            State::Session(session) => match session.take_finished(&mut self.client) {
                Some(bytes) if bytes.is_empty() => return Ok(Step::Starved),
                Some(bytes) => {
                    context.pass_on(bytes);
                    return Ok(Step::Moved);
                }
                None => {}
            },
            State::Handshake(_) | State::Fetching { .. } => {}
        }
        let Some((kind, length)) = self.client.header()? else {
            return Ok(Step::Starved);
        };
        match (kind, &mut self.state) {
            (ContentType::Frame, _) => {}
            _ if self.frames.is_inside_frame() => {
                return Err(Reason::Malformed.because("a TLS record interrupts a frame"));
            }
            // Judged by its header, so that it cannot straddle the ServerHello.
            (ContentType::Encrypted, State::Handshake(handshake)) if handshake.early.is_none() => {
                return Err(Reason::Unproved.because("early data has no proof"));
            }
            (ContentType::Encrypted, State::Session(session)) if session.awaits_finished() => {
                return session.begin_finished(length).map(|()| Step::Moved);
            }
            (ContentType::Encrypted, State::Session(session))
                if session
                    .ledger
                    .as_ref()
                    .is_some_and(|it| it.must_wait(context)) =>
            {
                return Ok(Step::Paused);
            }
            _ => {}
        }
        let Some(record) = self.client.next_record()? else {
            return Ok(Step::Starved);
        };
        match &mut self.state {
            _ if kind == ContentType::Frame && context.policies.is_chosen() => {
                self.frame_record(record.payload(), now)?;
            }
            State::Handshake(handshake) => {
                handshake.client_record(record, context, now)?;
                if context.policies.is_chosen() && context.policies.slots().is_empty() {
                    self.state = State::Relay;
                }
            }
            State::Session(session) => session.client_record(record, context, now)?,
            _ => return Err(out_of_place("client", kind)),
        }
        Ok(Step::Moved)
    }

    fn frame_record(&mut self, payload: &[u8], now: Instant) -> Result<(), Refusal> {
        let context = &mut self.context;
        let limit = |hop| match hop {
            0 => Ok(context.max_body()),
            _ => self.hops.max_body(hop),
        };
        let Some((hop, frame)) = self.frames.push_within(payload, limit)? else {
            return Ok(());
        };
        let malformed = |detail: &str| Err(Reason::Malformed.because(detail));
        match (frame, &mut self.state) {
            (
                Frame::Announcement(_)
                | Frame::Refusal(_)
                | Frame::Chunk(_)
                | Frame::Evaluated(_)
                | Frame::Attestation(_)
                | Frame::Instance(_)
                | Frame::Lists(_)
                | Frame::Period(_)
                | Frame::Associated { .. },
                _,
            ) => malformed("the client sent a middlebox's frame"),
            (Frame::Fetch(fetch), _) => self.fetch(hop, fetch),
            (frame, _) if hop == 0 && frame.is_optional() => Ok(()),
            (Frame::Unknown { kind, .. }, _) if hop == 0 => {
                Err(Reason::Unsupported.because(format!("a frame of kind {kind} is unknown")))
            }
            (frame, State::Handshake(handshake)) if hop == 0 => match &mut handshake.early {
                Some(early) => early.frame(frame, context),
                None => malformed(TOO_EARLY),
            },
            (frame, State::Session(session)) if hop == 0 => session.frame(frame, context, now),
            (frame, State::Session(_)) => {
                let bytes = self.hops.onward(hop, &frame, context.queue.records)?;
                context.pass_on(bytes);
                Ok(())
            }
            _ => malformed(TOO_EARLY),
        }
    }

    fn fetch(&mut self, hop: u8, fetch: Fetch) -> Result<(), Refusal> {
        let (may_fetch, is_first) = match &self.state {
            State::Handshake(_) => (true, true),
            State::Session(session) => (session.is_untouched(), true),
            State::Fetching { hop: first, .. } => (*first == hop, false),
            State::Relay | State::Closed => (false, false),
        };
        if !may_fetch {
            return Err(
                Reason::Malformed.because("a fetch needs a connection of its own, to one hop")
            );
        }
        let context = &mut self.context;
        if hop > 0 {
            context.send_to_server(Frame::Fetch(fetch).encode(hop - 1));
        } else {
            let request = BundleRequest {
                policy: context.policies.slot(fetch.slot)?.name.clone(),
                from_version: fetch.from_version,
                offset: fetch.offset,
            };
            context
                .actions
                .extend(is_first.then_some(Action::CloseServer));
            context.actions.push_back(Action::Serve(request));
        }
        self.state = State::Fetching {
            hop,
            serving: hop == 0,
        };
        Ok(())
    }
}
