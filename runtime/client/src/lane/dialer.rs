//! Finds a handshake that the server and every middlebox on the way accept.

use std::sync::Arc;

use tracing::debug;
use zkmbc_statement::Cipher;

use super::flight;
use super::job::{Job, Repeat};
use super::worker::Worker;
use crate::proving::{Terms, prove_early_flight};
use crate::{Error, Handshake, Hello, Link, Offer, Tickets, blocking, lock};

/// Each middlebox of a chain may take one connection to learn of, and so may the cipher, the group and HTTP/2.
const DISCOVERY_ROUNDS: usize = 9;
/// The ID of an early DNS query, which no record's number reaches in time.
const EARLY_ID: u64 = u16::MAX as u64;

/// What a lane's earlier connections have shown.
pub(super) struct Memory {
    http2: bool,
    /// With the cipher of the connection that gets them.
    tickets: Option<(Cipher, Tickets)>,
}

impl Memory {
    pub fn new(http2: bool) -> Self {
        Self {
            http2,
            tickets: None,
        }
    }
}

pub(super) struct Connection {
    pub link: Link,
    pub handshake: Handshake,
    pub terms: Arc<Terms>,
    /// Whether the hello offered HTTP/2.
    pub offers_http2: bool,
    /// A request that the server has taken as early data.
    pub early: Option<Job>,
}

fn offer_for(terms: &Terms, http2: bool) -> Offer {
    Offer {
        only_p256: terms.has_baseline(),
        http2: http2 && terms.reads_http2(),
        ..Offer::of(&terms.ciphers())
    }
}

impl Worker {
    /// Connects until it holds what the middleboxes on the way announce, and its hello suits them.
    pub async fn dial(&mut self) -> Result<Connection, Error> {
        let known = self.terms.borrow().clone().unwrap_or_default();
        let (mut offer, mut has_offered_all) = (offer_for(&known, self.memory.http2), false);
        for _ in 0..DISCOVERY_ROUNDS {
            has_offered_all |= offer.ciphers == Terms::default().ciphers();
            // Taken, so that whatever fails is tried again with a full handshake.
            let (cipher, tickets) = self
                .memory
                .tickets
                .take()
                .filter(|_| !offer.only_p256)
                .unzip();
            let tickets = tickets.map_or_else(|| Tickets::new(&self.route), Ok)?;
            let early_cipher = cipher.filter(|it| {
                *it == Cipher::EARLY
                    && offer.ciphers.contains(it)
                    && !offer.http2
                    && known.allows_early_data()
            });
            let mut link = self.connect(&offer, &tickets, early_cipher, &known).await?;
            let handshake = link.handshake().await;
            let announcements = link.announcements().to_vec();
            // With no common group, a server just ends the handshake.
            if offer.only_p256
                && matches!(&handshake, Err(Error::Tls(cause)) if cause.contains("HandshakeFailure"))
            {
                return Err(Error::NoBaseline);
            }
            // Only a middlebox's refusal leaves hope for other bundles or ciphers.
            if let Err(error) = &handshake
                && has_offered_all
                && cipher.is_none()
                && !matches!(error, Error::Refused(_))
            {
                return Err(error.clone());
            }
            let Some(terms) = self.shared.library.terms(&announcements) else {
                drop(link);
                lock(&self.status).state = "fetching";
                let Self {
                    shared,
                    route,
                    server,
                    ..
                } = self;
                shared
                    .library
                    .catch_up(&announcements, route, server, &shared.monitor)
                    .await?;
                continue;
            };
            let mut next = offer_for(&terms, offer.http2);
            next.ciphers
                .retain(|it| !has_offered_all || offer.ciphers.contains(it));
            match handshake {
                Ok(handshake) if terms.has_baseline() && handshake.exchange.is_none() => {
                    if next == offer {
                        return Err(Error::NoBaseline);
                    }
                }
                // The offer chooses the circuits, whatever the server made of it.
                Ok(handshake)
                    if offer.http2
                        && terms
                            .policies()
                            .any(|it| it.bundle.manifest().reads_http2() != handshake.is_http2) =>
                {
                    self.memory.http2 &= handshake.is_http2;
                    next.http2 = false;
                }
                Ok(handshake) => {
                    let chosen = handshake.opening.public.cipher;
                    let keeps = self.shared.options.resume && cipher.is_none_or(|it| it == chosen);
                    self.memory.tickets = keeps.then_some((chosen, tickets));
                    self.memory.http2 &= !offer.http2 || handshake.is_http2;
                    let early = self.waiting.pop_front_if(|_| handshake.took_early_data);
                    debug!(
                        "connected with {chosen}, resumed: {}, early data: {}, HTTP/2: {}",
                        handshake.is_resumed,
                        early.is_some(),
                        handshake.is_http2
                    );
                    return Ok(Connection {
                        link,
                        handshake,
                        terms: self.publish(terms),
                        offers_http2: offer.http2,
                        early,
                    });
                }
                Err(error) if (next == offer && cipher.is_none()) || next.ciphers.is_empty() => {
                    return Err(error);
                }
                Err(_) => {}
            }
            offer = next;
        }
        Err(Error::Tunnel("its announcements keep changing".into()))
    }

    /// Sends a hello, with the first waiting request as early data if it can.
    async fn connect(
        &mut self,
        offer: &Offer,
        tickets: &Tickets,
        early_cipher: Option<Cipher>,
        terms: &Arc<Terms>,
    ) -> Result<Link, Error> {
        // An observer can replay early data, so only a request that may be repeated goes so.
        let may_go_early = |job: &&mut Job| {
            job.request.repeat != Repeat::Never
                && job.request.bytes.len() <= terms.max_record()
                && job.allowed_by.fingerprint() == terms.fingerprint()
        };
        if let Some((cipher, job)) = early_cipher.zip(self.waiting.front_mut().filter(may_go_early))
        {
            let mut hello = Hello::new(
                &self.server,
                &Offer {
                    ciphers: vec![cipher],
                    early_data: true,
                    ..offer.clone()
                },
                tickets,
            )?;
            let Some(opening) = hello.early.take() else {
                return Link::start(&self.route, &self.server, hello, &[]).await;
            };
            if job.request.bytes.len() <= hello.early_room {
                flight::number(job, EARLY_ID);
                let (terms, request, monitor) = (
                    terms.clone(),
                    job.request.bytes.clone(),
                    self.shared.monitor.clone(),
                );
                let early_flight =
                    blocking(move || prove_early_flight(&terms, &opening, &request, &monitor))
                        .await?;
                return Link::start(&self.route, &self.server, hello, &early_flight).await;
            }
        }
        Link::start(
            &self.route,
            &self.server,
            Hello::new(&self.server, offer, tickets)?,
            &[],
        )
        .await
    }
}
