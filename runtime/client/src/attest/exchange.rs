//! Attests under a policy with no `channel`: to any request, and a response of any shape.

use std::sync::Arc;

use tokio::task::JoinSet;
use tokio::time::timeout;
use zkmbc_bundle::{Attestation, ExchangeCells, Manifest, ProverBundle};
use zkmbc_driver::Screen;
use zkmbc_lang::stream::Denial;
use zkmbc_parsers::exchange::{Received, Request, ResponseReader, ResponseRecords};
use zkmbc_r1cs::Inputs;
use zkmbc_statement::exchange::{BadOutline, Records, Script};
use zkmbc_statement::{Opening, ServerName};
use zkmbc_vole::{ROUND, lease_size};
use zkmbc_wire::{ExchangeFrame, Frame};

use super::{Page, RESPONSE_TIMEOUT, attestation_in};
use crate::error::printable;
use crate::forward::{Dialed, Dialer, Server};
use crate::proving::{Associations, Correlations, MAX_CONTENT, Need, PolicySlot, Reserve};
use crate::{Error, Library, Link, Monitor, Options, Route, Shared};

/// The correlations of one frame of proofs. The attestor verifies it while the next is made, and
/// between two it can answer one of the two messages of a round.
const FRAME: usize = ROUND / 3;
/// Rounds are asked for while so much of a script is not yet covered.
const AHEAD: usize = 2 * ROUND;

pub(super) async fn attest(
    library: &Library,
    route: &Route,
    policy: &Manifest,
    page: &Page,
) -> Result<Attestation, Error> {
    let request = AttestorLink::request_of(page).map_err(|it| denied(policy, it))?;
    let mut link = AttestorLink::connect(library, route, policy, page).await?;
    let (bundle, cipher) = (link.bundle.clone(), link.opening.key.cipher());
    let (manifest, screen) = (bundle.manifest(), link.screen.take());
    let screen = screen.ok_or_else(|| denied(policy, "this release cannot read its text"))?;
    let (rules, plan) = (screen.rules(), manifest.plan());
    let refused = |it: Denial| {
        let check = it.line.and_then(|line| rules.policy.check_on(line));
        match check.and_then(|it| it.message.as_ref()) {
            Some(message) => denied(policy, format!("{message} ({})", it.reason)),
            None => denied(policy, it.reason),
        }
    };
    let unfit = |it: BadOutline| denied(policy, it);
    let show = |texts: Vec<Option<String>>| {
        let named = manifest.channel.reveals.iter().zip(texts);
        named.for_each(|(it, text)| text.iter().for_each(|text| page.show(&it.name, text)));
    };

    let mut outline = rules.judge_request(&request).map_err(refused)?;
    outline.purpose = page.purpose.clone();
    let host = ServerName::new(request.head.host.as_bytes())
        .ok_or(Error::Url("the host must be a name or an IPv4 address"))?;
    let records = link.seal(&request.bytes())?;
    let script = (outline.script(plan, cipher, &host, records.clone())).map_err(unfit)?;
    let texts = outline.revealed(plan, &host).map_err(unfit)?;
    page.show("http.method", &outline.method);
    page.show("http.host", &request.head.host);
    page.show("http.path", &outline.path);
    show(texts);
    link.open().await?;
    link.send_records(&records);
    (link.prove(
        ExchangeFrame::Request(outline.into()),
        script,
        Inputs::new(),
    ))
    .await?;

    let received = link.receive(rules.policy.response_reader(&request)).await?;
    let outline = rules.judge_response(&request, &received.response);
    let outline = received.complete(outline.map_err(refused)?);
    let script = outline.script(plan, cipher, &request.head.method, (received.records, 0));
    let script = script.map_err(Error::response)?;
    show(outline.revealed(plan).map_err(Error::response)?);
    (link.prove(
        ExchangeFrame::Response(outline.into()),
        script,
        Inputs::new(),
    ))
    .await?;
    link.attestation().await
}

fn denied(policy: &Manifest, reason: impl ToString) -> Error {
    Error::Denied {
        policy: policy.name.clone(),
        reason: printable(reason),
    }
}

/// A connection through an attestor, step by step. Tests take the steps with false outlines.
#[doc(hidden)]
pub struct AttestorLink {
    pub link: Link,
    pub opening: Opening,
    pub bundle: ProverBundle,
    /// `None` if this release cannot read the policy's text.
    screen: Option<Screen>,
    /// The client's, which goes with the opening.
    pub finished: Vec<u8>,
    /// A false proof reveals secrets.
    pub dangerously_sends_false_proofs: bool,
    correlations: Correlations,
    /// Away while a frame of proofs is made.
    cells: Option<ExchangeCells>,
}

impl AttestorLink {
    pub fn request_of(page: &Page) -> Result<Request, impl std::error::Error + use<>> {
        Request::read(&page.full_request())
    }

    pub async fn connect(
        library: &Library,
        route: &Route,
        policy: &Manifest,
        page: &Page,
    ) -> Result<Self, Error> {
        let shared = Shared::new(library.clone(), Options::default(), Monitor::default());
        let server = Server::new(shared, route.clone(), page.server.clone());
        if let Some(terms) = library.likely_terms(policy) {
            server.publish(terms.into(), false, None);
        }
        let Dialed {
            mut link,
            handshake,
            terms,
            ..
        } = Dialer::new(server.into(), false).dial().await?;
        let is_wanted =
            |it: &PolicySlot| it.bundle.manifest().policy_digest() == policy.policy_digest();
        let PolicySlot { bundle, policy, .. } = match &Vec::from_iter(terms.policies())[..] {
            [only] if is_wanted(only) => only.clone(),
            all if all.iter().any(is_wanted) => {
                return Err(Error::Tunnel(
                    "an attestor must be the only middlebox on the way".into(),
                ));
            }
            _ => return Err(Error::NoAttestor(policy.name.clone())),
        };
        let (correlations, name) = Correlations::start(&Associations::default(), &terms, &link)?;
        link.queue(&name);
        Ok(Self {
            link,
            opening: handshake.opening,
            finished: handshake.finished,
            cells: Some(ExchangeCells::new(bundle.manifest())),
            screen: policy.and_then(|it| Screen::with_policy(it, &bundle)),
            bundle,
            dangerously_sends_false_proofs: false,
            correlations,
        })
    }

    pub async fn open(&mut self) -> Result<(), Error> {
        let (secrets, script, witness) = self.opening.for_attestor().map_err(Error::proving)?;
        let list_version = self.bundle.manifest().list_version;
        let disclosure = ExchangeFrame::Disclosure {
            list_version,
            secrets,
        };
        self.link.queue(&self.finished);
        self.prove(disclosure, script, witness).await
    }

    pub fn seal(&self, request: &[u8]) -> Result<Records, Error> {
        let seal = |(sequence, content)| Ok(self.opening.key.seal(sequence, content)?.split_off(5));
        let records = (0..).zip(request.chunks(MAX_CONTENT)).map(seal);
        Result::<_, zkmbc_statement::Error>::from_iter(records).map_err(Error::proving)
    }

    pub fn send_records(&mut self, records: &Records) {
        self.link
            .queue(&records.with_headers().collect::<Vec<_>>().concat());
    }

    /// Sends the frame that starts a script, and then its proofs. No round is under way afterwards.
    pub async fn prove(
        &mut self,
        start: ExchangeFrame,
        script: Script,
        witness: Inputs,
    ) -> Result<(), Error> {
        let need = |index| {
            let bits = self.bundle.step_bits(script.circuit(index));
            bits.map(|bits| Need { hop: 0, bits })
        };
        let needs = Result::<Vec<_>, _>::from_iter((0..script.steps()).map(need));
        let (needs, script) = (needs.map_err(Error::proving)?, Arc::new((script, witness)));
        self.link.queue(&Frame::Exchange(start).encode(0));
        let (mut next, mut proving) = (0, JoinSet::new());
        while next < needs.len() || !proving.is_empty() {
            let batch = within(&needs[next..], FRAME);
            if !batch.is_empty()
                && self.cells.is_some()
                && let Some(leases) = self.correlations.lease(batch)?
                && let Some(mut cells) = self.cells.take()
            {
                let (bundle, script) = (self.bundle.clone(), script.clone());
                proving.spawn_blocking(move || {
                    let prove = |(lease, index): (crate::proving::Lease, usize)| {
                        let step = (&script.0.step(index), &script.1);
                        bundle.prove_step(step, lease.correlations, &mut cells)
                    };
                    let proofs = leases.into_iter().zip(next..).map(prove);
                    (Result::<Vec<_>, _>::from_iter(proofs), cells)
                });
                next += batch.len();
            }
            let ahead = within(&needs[next..], AHEAD);
            (self.link).queue(&self.correlations.requests(ahead, Reserve::Records(0)));
            let frames = tokio::select! {
                biased;
                frames = self.correlations.next_frames() => frames?,
                Some(proved) = proving.join_next() => {
                    let (proofs, cells) = proved.map_err(Error::proving)?;
                    self.cells = Some(cells);
                    self.correlations.note_sent();
                    self.frame_of(proofs.map_err(Error::proving)?)?
                }
                arrived = self.link.association_frame() => {
                    let (hop, frame) = arrived?;
                    self.correlations.receive(hop, frame).map(|()| Vec::new())?
                }
            };
            self.link.queue(&frames);
        }
        Ok(())
    }

    /// Each proof comes with whether it is true.
    fn frame_of(&self, proofs: Vec<(Vec<u8>, bool)>) -> Result<Vec<u8>, Error> {
        if !self.dangerously_sends_false_proofs && proofs.iter().any(|it| !it.1) {
            return Err(Error::proving(
                "a circuit denies what its policy allows; please report this",
            ));
        }
        let proofs = proofs.into_iter().map(|it| it.0).collect();
        Ok(Frame::Exchange(ExchangeFrame::Proofs(proofs)).encode(0))
    }

    /// The server may be silent for a minute at a time.
    pub async fn receive(&mut self, reader: ResponseReader) -> Result<Received, Error> {
        let mut records = ResponseRecords::new(self.opening.server_key.clone(), reader);
        loop {
            match timeout(RESPONSE_TIMEOUT, self.link.next_payload()).await {
                Ok(Ok(payload)) if !records.push(&payload).map_err(Error::response)? => {}
                Ok(Ok(_) | Err(Error::Closed)) => return records.finish().map_err(Error::response),
                Ok(Err(error)) => return Err(error),
                Err(_) => return Err(Error::Timeout("the request")),
            }
        }
    }

    pub async fn attestation(&mut self) -> Result<Attestation, Error> {
        loop {
            match self.link.reply().await? {
                Frame::Exchange(ExchangeFrame::ServerClosed) => {}
                reply => return attestation_in(reply),
            }
        }
    }
}

/// The first needs that take at most so many correlations together, and at least one.
fn within(needs: &[Need], most: usize) -> &[Need] {
    let totals = needs.iter().scan(0, |total, it| {
        *total += lease_size(it.bits);
        Some(*total)
    });
    let count = totals.take_while(|&it| it <= most).count();
    &needs[..count.max(1).min(needs.len())]
}
