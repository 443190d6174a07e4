//! Finds a handshake that the server and every middlebox on the way accept.

use std::sync::Arc;

use bytes::Bytes;
use rustls::AlertDescription;
use tracing::debug;
use zkmbc_statement::Cipher;

use super::request::QueuedRequest;
use super::server::Server;
use crate::codec::{Http, Protocol, Repeat};
use crate::proving::{Terms, Usage, prove_early_flight};
use crate::status::ConnectionState;
use crate::{Error, Handshake, Hello, Link, Offer, Tickets, blocking};

/// Each middlebox of a chain may take one connection to learn of, and so may the ciphers, the group and HTTP/2.
/// So do the keys of each cipher.
const DISCOVERY_ROUNDS: usize = 14;

/// It keeps what the server's earlier handshakes have shown.
pub(crate) struct Dialer {
    server: Arc<Server>,
    offers_http2: bool,
    /// Whether the server has turned down a hello with only AES-128.
    lacks_aes128: bool,
    /// With the cipher of the connection that gets them.
    tickets: Option<(Cipher, Tickets)>,
}

/// A handshake that lacks only the client's Finished.
pub(crate) struct Dialed {
    pub link: Link,
    pub handshake: Handshake,
    pub terms: Arc<Terms>,
    pub offered_http2: bool,
}

/// An observer can replay early data, so only a request that may be repeated goes so.
fn early_data<P: Protocol>(request: &QueuedRequest<P>, terms: &Terms) -> Option<Bytes> {
    let allowed = request.allowed.as_ref()?;
    let encoded = allowed.encoded();
    let may_go = terms.allows_early_data()
        && request.repeat() != Repeat::Never
        && !request.is_stale(tokio::time::Instant::now())
        && allowed.holds_under(terms)
        && encoded.http2().is_none()
        && encoded.bytes().len() <= terms.max_record();
    may_go.then(|| encoded.bytes().clone())
}

impl Dialer {
    pub fn new(server: Arc<Server>, offers_http2: bool) -> Self {
        Self {
            server,
            offers_http2,
            lacks_aes128: false,
            tickets: None,
        }
    }

    /// Most servers would choose AES-256, whose opening on bits costs three times as much.
    fn insists_on_aes128(&self, terms: &Terms) -> bool {
        terms.has_bits()
            && !self.lacks_aes128
            && matches!(terms.ciphers()[..], [Cipher::Aes128, _, ..])
    }

    fn offer_for(&self, terms: &Terms, http2: bool) -> Offer {
        let ciphers = match self.insists_on_aes128(terms) {
            true => vec![Cipher::Aes128],
            false => terms.ciphers(),
        };
        Offer {
            only_p256: terms.has_baseline(),
            http2: http2 && terms.reads_http2(),
            ..Offer::of(&ciphers)
        }
    }

    fn usage(&self, cipher: Cipher, offer: &Offer) -> Usage {
        Usage::new(cipher, offer.http2, &self.server.shared.options)
    }

    /// Connects until it holds what the middleboxes on the way announce, and its hello suits them.
    pub async fn dial(&mut self) -> Result<Dialed, Error> {
        self.dial_with::<Http>(None).await
    }

    /// Like [`Self::dial`], and `first` goes as early data if it can.
    pub(super) async fn dial_with<P: Protocol>(
        &mut self,
        first: Option<&QueuedRequest<P>>,
    ) -> Result<Dialed, Error> {
        let server = self.server.clone();
        let known = server.negotiated().map(|it| it.terms).unwrap_or_default();
        let http2 = self.offers_http2 && !first.is_some_and(QueuedRequest::awaits_http1);
        let (mut offer, mut has_offered_all) = (self.offer_for(&known, http2), false);
        for _ in 0..DISCOVERY_ROUNDS {
            has_offered_all |= offer.ciphers.len() == Cipher::ALL.len();
            // Taken, so that whatever fails is tried again with a full handshake.
            let (cipher, tickets) = self.tickets.take().filter(|_| !offer.only_p256).unzip();
            let tickets = tickets.map_or_else(|| Tickets::new(&server.route), Ok)?;
            let can_go_early = cipher == Some(Cipher::EARLY)
                && offer.ciphers.contains(&Cipher::EARLY)
                && !offer.http2
                && known.lacking(self.usage(Cipher::EARLY, &offer)).is_empty();
            let early = (first.filter(|_| can_go_early)).and_then(|it| early_data(it, &known));
            let (hello, early_flight) = self.hello(&offer, &tickets, early, &known).await?;
            let mut link =
                Link::start(&server.route, &server.upstream, hello, &early_flight).await?;
            let handshake = link.handshake().await;
            // With no common group, a server just ends the handshake.
            if offer.only_p256 && link.alert() == Some(AlertDescription::HandshakeFailure) {
                return Err(Error::NoBaseline);
            }
            let has_insisted =
                offer.ciphers == [Cipher::Aes128] && handshake.is_err() && link.alert().is_some();
            if has_insisted
                && let Some(terms) = server.shared.library.terms(link.announced())
                && self.insists_on_aes128(&terms)
            {
                self.lacks_aes128 = true;
                offer = self.offer_for(&terms, offer.http2);
                continue;
            }
            // Only a middlebox's refusal leaves hope for other bundles or ciphers.
            if let Err(error) = &handshake
                && has_offered_all
                && cipher.is_none()
                && !matches!(error, Error::Refused(_))
            {
                return Err(error.clone());
            }
            let announced = link.announced().clone();
            let Some(terms) = server.shared.library.terms(&announced) else {
                drop(link);
                server.status().state = ConnectionState::Fetching;
                server.catch_up(&announced).await?;
                continue;
            };
            if let Err(refusal) = server.shared.library.require_consent(&terms) {
                server.show(terms.into(), false);
                return Err(refusal);
            }
            let mut next = self.offer_for(&terms, offer.http2);
            next.ciphers
                .retain(|it| !has_offered_all || offer.ciphers.contains(it));
            match handshake {
                Ok(handshake) if terms.has_baseline() && handshake.exchange.is_none() => {
                    if next == offer {
                        return Err(Error::NoBaseline);
                    }
                }
                Ok(handshake)
                    if self.insists_on_aes128(&terms)
                        && handshake.opening.public.cipher != Cipher::Aes128
                        && !next.ciphers.is_empty() => {}
                // The offer chooses the circuits, whatever the server made of it.
                Ok(handshake)
                    if offer.http2
                        && terms
                            .policies()
                            .any(|it| it.bundle.manifest().reads_http2() != handshake.is_http2) =>
                {
                    self.offers_http2 &= handshake.is_http2;
                    next.http2 = false;
                }
                Ok(handshake) => {
                    let chosen = handshake.opening.public.cipher;
                    let usage = self.usage(chosen, &offer);
                    if !terms.lacking(usage).is_empty() {
                        drop(link);
                        server.status().state = ConnectionState::Fetching;
                        server.fetch_keys(&announced, usage).await?;
                        continue;
                    }
                    let keeps =
                        server.shared.options.resume && cipher.is_none_or(|it| it == chosen);
                    self.tickets = keeps.then_some((chosen, tickets));
                    self.offers_http2 &= !offer.http2 || handshake.is_http2;
                    debug!(
                        "connected with {chosen}, resumed: {}, early data: {}, HTTP/2: {}",
                        handshake.is_resumed, handshake.took_early_data, handshake.is_http2
                    );
                    return Ok(Dialed {
                        link,
                        handshake,
                        terms: terms.into(),
                        offered_http2: offer.http2,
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

    /// A hello, and what follows it if the ticket has room for `early`.
    async fn hello(
        &self,
        offer: &Offer,
        tickets: &Tickets,
        early: Option<Bytes>,
        terms: &Arc<Terms>,
    ) -> Result<(Hello, Vec<u8>), Error> {
        let upstream = &self.server.upstream;
        if let Some(request) = early {
            let offer = Offer {
                ciphers: vec![Cipher::EARLY],
                early_data: true,
                ..offer.clone()
            };
            let mut hello = Hello::new(upstream, &offer, tickets)?;
            let Some(opening) = hello.early.take() else {
                return Ok((hello, Vec::new()));
            };
            if request.len() <= hello.early_room {
                let (terms, monitor) = (terms.clone(), self.server.shared.monitor.clone());
                let prove = move || prove_early_flight(&terms, &opening, &request, &monitor);
                return Ok((hello, blocking(prove).await?));
            }
        }
        Ok((Hello::new(upstream, offer, tickets)?, Vec::new()))
    }
}
