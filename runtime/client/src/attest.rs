//! Fetches one page through an attestor, and proves what the server answered.

mod exchange;
mod page;

use std::time::Duration;

use tokio::time::timeout;
use zkmbc_bundle::{Attestation, Manifest};
use zkmbc_prover::Witness;
use zkmbc_statement::{
    self as statement, Opening, RESPONSE_RECORDS, RecordPublic, ResponsePublic, TICKET_RECORDS,
};
use zkmbc_wire::Frame;

pub use self::exchange::AttestorLink;
pub use self::page::Page;
use crate::codec::response::{Framing, ResponsePart, ResponseReader};
use crate::error::printable;
use crate::forward::{Dialed, Dialer, Server};
use crate::proving::{
    Associations, Correlations, PolicySlot, Sealer, openings, prove_burst, prove_openings,
};
use crate::{Error, Library, Link, Monitor, Options, Route, Shared, blocking};

const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);
const HANDSHAKE: u8 = 22;
const APPLICATION_DATA: u8 = 23;

/// Attests only under `policy`, which `library` must hold: a policy decides what is revealed.
///
/// Under `max_response`, a chunked response is asked for a second time, over HTTP/1.0.
pub async fn attest(
    library: &Library,
    route: &Route,
    policy: &Manifest,
    page: &Page,
) -> Result<Attestation, Error> {
    if policy.plan().attests_exchange() {
        return exchange::attest(library, route, policy, page).await;
    }
    page.require_plain_get()?;
    let mut exchange = Exchange::run(library, route, policy, page, "HTTP/1.1").await?;
    if exchange.is_chunked {
        exchange = Exchange::run(library, route, policy, page, "HTTP/1.0").await?;
    }
    let Exchange {
        mut link,
        opening,
        mut public,
        plaintext,
        policy_slot,
        request_witness,
        ..
    } = exchange;
    let ([request, response], channel) = (&plaintext, policy_slot.channel());
    public.revealed =
        zkmbc_parsers::revealed(channel, request, response).map_err(Error::response)?;
    let names = channel.reveals.iter().map(|it| it.name.as_str());
    (names.zip(&public.revealed)).for_each(|(name, value)| page.show(name, value));
    let frame = blocking(move || {
        policy_slot.prove(&request_witness.response(public, [opening.key, opening.server_key]))
    });
    link.send(&frame.await?).await?;
    attestation_in(link.reply().await?)
}

fn attestation_in(reply: Frame) -> Result<Attestation, Error> {
    match reply {
        Frame::Attestation(json) => {
            Attestation::from_bytes(&json).map_err(|cause| Error::Tunnel(printable(cause)))
        }
        _ => Err(Error::Tunnel("it gave no attestation".into())),
    }
}

/// A proved request and its response, on a connection that awaits the response's proof.
#[non_exhaustive]
pub struct Exchange {
    pub link: Link,
    pub opening: Opening,
    /// Nothing in it is revealed yet.
    pub public: ResponsePublic,
    /// The request and the response.
    pub plaintext: [Vec<u8>; 2],
    policy_slot: PolicySlot,
    request_witness: Witness,
    is_chunked: bool,
}

impl Exchange {
    /// The first half of [`attest`], with this version in the request line.
    pub async fn run(
        library: &Library,
        route: &Route,
        policy: &Manifest,
        page: &Page,
        version: &str,
    ) -> Result<Self, Error> {
        let shared = Shared::new(library.clone(), Options::default(), Monitor::default());
        let server = Server::new(shared, route.clone(), page.server.clone());
        let Dialed {
            mut link,
            handshake,
            terms,
            ..
        } = Dialer::new(server.into(), false).dial().await?;
        let is_wanted = |it: &PolicySlot| {
            it.bundle.manifest().policy_digest() == policy.policy_digest()
                && it.channel().max_response.is_some()
        };
        let policy_slot = terms
            .policies()
            .find(is_wanted)
            .ok_or_else(|| Error::NoAttestor(policy.name.clone()))?;
        let (opening, request) = (handshake.opening.clone(), page.request(version));

        link.send(&handshake.finished).await?;
        let (mut correlations, names) =
            Correlations::start(&Associations::default(), &terms, &link)?;
        link.send(&names).await?;
        let mut openings = openings(&terms, &handshake)?;
        openings.leases = correlations
            .await_leases(&openings.needs()?, &mut link)
            .await?;
        let (all, bytes, cipher) = (terms.clone(), request.clone(), opening.key.cipher());
        let openings = blocking(move || {
            all.check(&bytes, None)
                .and_then(|()| prove_openings(openings, &all, cipher, &Monitor::default()))
        });
        link.send(&openings.await?).await?;
        let mut sealer = Sealer::new(opening.key.clone(), &terms, 0, false)?;
        let records = sealer.seal(&terms, &mut link, &request).await?;
        let request_witness = (records
            .first()
            .and_then(|it| it.witness(&policy_slot))
            .cloned())
        .ok_or_else(|| Error::NoAttestor(policy.name.clone()))?;
        for mut record in records {
            record.leases = correlations
                .await_leases(&record.needs()?, &mut link)
                .await?;
            link.send(&blocking(move || prove_burst(vec![record], &Monitor::default())).await?)
                .await?;
        }

        let request_claim =
            RecordPublic::sealing(&opening.key, 0, &request).map_err(Error::proving)?;
        let public = ResponsePublic {
            request: request_claim,
            tickets: Vec::new(),
            records: Vec::new(),
            revealed: Vec::new(),
        };
        let mut exchange = Self {
            link,
            opening,
            public,
            plaintext: [request, Vec::new()],
            policy_slot,
            request_witness,
            is_chunked: false,
        };
        let reading = exchange.read_response(version != "HTTP/1.0");
        timeout(RESPONSE_TIMEOUT, reading)
            .await
            .map_err(|_| Error::Timeout("the request"))??;
        Ok(exchange)
    }

    async fn read_response(&mut self, gives_up_on_chunks: bool) -> Result<(), Error> {
        let (key, public, mut reader) = (
            &self.opening.server_key,
            &mut self.public,
            ResponseReader::new(Framing::WithBody),
        );
        let max_response = self.policy_slot.channel().max_response.unwrap_or_default();
        for sequence in 0.. {
            let payload = self.link.next_payload().await?;
            let (kind, content) = key.open(sequence, &payload).map_err(Error::tls)?;
            let record = RecordPublic::new(key.cipher(), &payload, sequence, key.commitment())
                .map_err(Error::tls)?;
            match kind {
                HANDSHAKE | APPLICATION_DATA if record.ciphertext.len() != content.len() => {
                    return Err(Error::response(
                        "the server pads its records, which cannot be proved",
                    ));
                }
                HANDSHAKE if public.records.is_empty() && public.tickets.len() < TICKET_RECORDS => {
                    public
                        .tickets
                        .push((content.len() as u16, record.type_ciphertext));
                    continue;
                }
                HANDSHAKE => {
                    return Err(Error::response(statement::Error::LateResponse(
                        sequence as usize + 1,
                    )));
                }
                APPLICATION_DATA => public.records.push(record),
                _ if reader.ends_at_close() => break,
                _ => return Err(Error::Lost("the end of the response")),
            }
            self.plaintext[1].extend(&content);
            reader.push(&content);
            let mut is_whole = false;
            while !is_whole && let Some(part) = reader.next_part()? {
                self.is_chunked |=
                    gives_up_on_chunks && matches!(&part, ResponsePart::Head(it) if it.chunked);
                is_whole = part == ResponsePart::End;
            }
            let length = self.plaintext[1].len();
            if self.is_chunked {
                break;
            } else if length > max_response {
                return Err(Error::response(format!(
                    "it has {length} bytes or more, and the policy's max_response is {max_response}"
                )));
            } else if public.records.len() > RESPONSE_RECORDS {
                return Err(Error::response(statement::Error::ResponseRecords(
                    public.records.len(),
                )));
            } else if is_whole {
                break;
            }
        }
        Ok(())
    }
}
