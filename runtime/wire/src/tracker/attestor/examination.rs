//! The work on an exchange's frames, which leaves the I/O thread.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use rustls_pki_types::TrustAnchor;
use zkmbc_bundle::{Association, ExchangeCells, Facts, VerifierBundle};
use zkmbc_r1cs::Digest;
use zkmbc_statement::exchange::{
    BadOutline, HandshakeSecrets, Records, RequestOutline, ResponseOutline, Script, ServerFlight,
};
use zkmbc_statement::{Cipher, Hellos, ServerName, is_finished};

use super::{certificate, lock, out_of_turn};
use crate::record::HEADER_LEN;
use crate::{ExchangeFrame, Frame, Reason, Refusal};

const HTTPS_PORT: u16 = 443;

/// One of a client's frames, with all that is needed to judge it.
pub struct Examination {
    pub(super) examiner: Arc<Mutex<Examiner>>,
    pub(super) association: Arc<Mutex<Association>>,
    pub(super) subject: Subject,
}

pub(super) enum Subject {
    Handshake(Hellos, Records),
    /// With the client's first encrypted record.
    Request(Box<RequestOutline>, Records, Vec<u8>),
    /// With all of the server's records, and how many of them came before the request.
    Response(Box<ResponseOutline>, Records, usize),
    Proofs(Vec<Vec<u8>>),
}

/// What a script allows once its last proof has verified.
pub(super) enum Outcome {
    Opened,
    Forward(Records),
    Attest(Box<Facts>),
}

enum Stage {
    AwaitsDisclosure,
    /// With the number of the next step.
    Proving(Box<Script>, usize, Outcome),
    AwaitsRequest,
    /// Since the request was forwarded.
    AwaitsResponse(SystemTime),
    /// Also after any failure.
    Ended,
}

pub(super) struct Examiner {
    bundle: VerifierBundle,
    cipher: Cipher,
    server: (ServerName, SocketAddr),
    secrets: HandshakeSecrets,
    cells: ExchangeCells,
    stage: Stage,
    certificates: Vec<Digest>,
    flight_records: usize,
    request: Box<RequestOutline>,
    /// For the tracker to take.
    pub outcome: Option<Outcome>,
}

impl Examination {
    /// Keeps a core busy for up to some tens of milliseconds. The server's certificate must lead to
    /// one of `roots` at the time `now`, which also dates the attestation.
    pub fn run(self, roots: &[TrustAnchor], now: SystemTime) -> Result<Frame, Refusal> {
        let it = &mut *lock(&self.examiner);
        it.stage = match (std::mem::replace(&mut it.stage, Stage::Ended), self.subject) {
            (Stage::AwaitsDisclosure, Subject::Handshake(hellos, records)) => {
                it.read_handshake(&hellos, &records, roots, now)?
            }
            (Stage::AwaitsRequest, Subject::Request(outline, records, finished)) => {
                it.read_request(outline, records, &finished)?
            }
            (Stage::AwaitsResponse(time), Subject::Response(outline, records, unasked)) => {
                (it.read_response(&outline, (&records, unasked), time)).map_err(refusal)?
            }
            (Stage::Proving(script, next, outcome), Subject::Proofs(proofs))
                if (1..=script.steps() - next).contains(&proofs.len()) =>
            {
                it.verify(&script, next, &proofs, &mut lock(&self.association))?;
                match next + proofs.len() {
                    next if next < script.steps() => Stage::Proving(script, next, outcome),
                    _ => match it.outcome.insert(outcome) {
                        Outcome::Opened => Stage::AwaitsRequest,
                        Outcome::Forward(_) => Stage::AwaitsResponse(now),
                        Outcome::Attest(_) => Stage::Ended,
                    },
                }
            }
            _ => return Err(out_of_turn()),
        };
        Ok(Frame::Exchange(ExchangeFrame::Accepted))
    }
}

impl std::fmt::Debug for Examination {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Examination(..)")
    }
}

fn refusal(cause: BadOutline) -> Refusal {
    Reason::Malformed.because(cause.to_string())
}

impl Examiner {
    pub fn new(
        bundle: VerifierBundle,
        cipher: Cipher,
        server: (ServerName, SocketAddr),
        secrets: HandshakeSecrets,
    ) -> Self {
        Self {
            cells: ExchangeCells::new(bundle.manifest()),
            bundle,
            cipher,
            server,
            secrets,
            stage: Stage::AwaitsDisclosure,
            certificates: Vec::new(),
            flight_records: 0,
            request: Box::default(),
            outcome: None,
        }
    }

    fn read_handshake(
        &mut self,
        hellos: &Hellos,
        records: &Records,
        roots: &[TrustAnchor],
        now: SystemTime,
    ) -> Result<Stage, Refusal> {
        let flight = ServerFlight::read(self.cipher, hellos, &self.secrets, records)
            .map_err(|cause| Reason::Unsupported.because(cause.to_string()))?;
        self.certificates = certificate::check(&flight, &self.server.0.text(), roots, now)?;
        self.flight_records = flight.records;
        Ok(Stage::Proving(flight.opening.into(), 0, Outcome::Opened))
    }

    fn read_request(
        &mut self,
        outline: Box<RequestOutline>,
        records: Records,
        finished: &[u8],
    ) -> Result<Stage, Refusal> {
        // After anything else the server would still be reading under the handshake key.
        let payload = finished.get(HEADER_LEN..).unwrap_or_default();
        if !is_finished(self.cipher, &self.secrets.client, payload) {
            return Err(Reason::Unproved.because("the first encrypted record is not Finished"));
        }
        let ((host, address), plan) = (&self.server, self.bundle.manifest().plan());
        if outline.port.unwrap_or(HTTPS_PORT) != address.port() {
            return Err(Reason::Scope.because("the port in Host is not the server's"));
        }
        outline.revealed(plan, host).map_err(refusal)?;
        let script = (outline.script(plan, self.cipher, host, records.clone())).map_err(refusal)?;
        self.request = outline;
        Ok(Stage::Proving(script.into(), 0, Outcome::Forward(records)))
    }

    fn read_response(
        &mut self,
        outline: &ResponseOutline,
        (records, unasked): (&Records, usize),
        time: SystemTime,
    ) -> Result<Stage, BadOutline> {
        let ((host, address), manifest) = (&self.server, self.bundle.manifest());
        let (plan, skipped) = (manifest.plan(), self.flight_records);
        let records = (
            records.without_first(skipped),
            unasked.saturating_sub(skipped),
        );
        let script = outline.script(plan, self.cipher, &self.request.method, records)?;
        let texts = (self.request.revealed(plan, host)?.into_iter()).zip(outline.revealed(plan)?);
        let values = Vec::from_iter(texts.filter_map(|(asked, answered)| asked.or(answered)));
        let server = (host.text(), *address, self.certificates.clone());
        let facts = Facts::of_exchange(manifest, (&self.request, time), &values, server);
        Ok(Stage::Proving(
            script.into(),
            0,
            Outcome::Attest(facts.into()),
        ))
    }

    fn verify(
        &mut self,
        script: &Script,
        first: usize,
        proofs: &[Vec<u8>],
        association: &mut Association,
    ) -> Result<(), Refusal> {
        for (step, proof) in (first..script.steps())
            .map(|it| script.step(it))
            .zip(proofs)
        {
            let verified = association.verify_step(&self.bundle, &step, proof, &mut self.cells);
            verified.map_err(|_| {
                let (role, policy) = (step.circuit.role, &self.bundle.manifest().name);
                Reason::FalseProof.because(format!(
                    "the proof of {role} does not verify under policy {policy}"
                ))
            })?;
        }
        Ok(())
    }
}
