//! A client that sends whatever a test tells it to.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::time::timeout;
use zkmbc_bundle::{Bundles, ProverBundle, SigningKey};
use zkmbc_client::{Error, Hello, Link, Offer, Route, Tickets};
use zkmbc_middlebox::{Audit, Config, Middlebox};
use zkmbc_r1cs::{Inputs, Scalar};
use zkmbc_sets::{Forest, NameSet, Tree};
use zkmbc_statement::{
    CircuitId, EarlyOpening, Opening, OpeningPublic, OpeningSecret, Pad, Protocol, RecordPublic,
    TrafficKey,
};
use zkmbc_wire::{Frame, Proof};

use crate::harness::recorder::{Received, Recorder};
use crate::harness::servers::direct_route;
use crate::harness::{self, ALLOWED, HOST, Process, Turn, assert_contains, bundles};

/// What one stage allows in a minute.
pub const EVALUATIONS: u32 = 12;

pub fn query(name: &str) -> Vec<u8> {
    zkmbc_parsers::example("dot", &[name.to_owned()]).unwrap()
}

/// The frame of a proof for record 1 that claims `stage`'s list version, and whether its witness
/// satisfies the circuit.
pub fn prove_anyway(
    stage: &Stage,
    bundle: &ProverBundle,
    context: Scalar,
    key: &TrafficKey,
    record: &[u8],
) -> (Vec<u8>, bool) {
    let manifest = bundle.manifest();
    let public = RecordPublic::new(key.cipher(), &record[5..], 1, key.commitment()).unwrap();
    let id = manifest.record_circuit(key.cipher(), public.ciphertext.len());
    let channel = manifest.channel.with_max_record(id.max_record.unwrap());
    let inputs = public.witness(&channel, context, &manifest.roots(), key);
    let (proof, holds) = force(bundle, id, &inputs.unwrap());
    (Frame::Record(stage.wrap(proof)).encode(0), holds)
}

/// A proof, and whether its witness satisfies the circuit.
pub fn force(bundle: &ProverBundle, id: CircuitId, inputs: &Inputs) -> (Vec<u8>, bool) {
    let circuit = bundle.circuit(id).unwrap();
    let assignment = circuit.solve(inputs, bundle.forest().unwrap()).unwrap();
    let proof = bundle.prover(id).unwrap().prove_unchecked(&assignment);
    (proof.unwrap(), circuit.check(&assignment).is_ok())
}

/// Clones share their keys, which are slow to check. They take gigabytes, so only the latest stay.
fn opened(files: &bundles::Bundles) -> Bundles {
    const KEPT: usize = 4;
    static OPENED: Mutex<Vec<(PathBuf, Bundles)>> = Mutex::new(Vec::new());
    let (mut opened, path) = (OPENED.lock().unwrap(), files.prover());
    let bundles = match opened.iter().position(|(known, _)| *known == path) {
        Some(at) => opened.remove(at).1,
        None => files.open(),
    };
    opened.insert(0, (path, bundles.clone()));
    opened.truncate(KEPT);
    bundles
}

/// A real middlebox in front of a recording server.
pub struct Stage {
    pub bundles: Bundles,
    pub server: Recorder,
    pub middlebox: SocketAddr,
    pub runtime: Runtime,
    /// The middlebox, if it is another release's.
    _process: Option<Process>,
    _turn: Turn,
}

impl Stage {
    pub fn new(backend: &'static str) -> Self {
        Self::with_server(backend, Recorder::start())
    }

    pub fn with_server(backend: &'static str, server: Recorder) -> Self {
        Self::with(|| bundles::dot(backend), server)
    }

    pub fn with(files: impl FnOnce() -> bundles::Bundles, server: Recorder) -> Self {
        Self::in_turn(harness::turn(), files, server)
    }

    pub fn in_turn(turn: Turn, files: impl FnOnce() -> bundles::Bundles, server: Recorder) -> Self {
        Self::start(turn, files, server, None)
    }

    /// With audit mode in the middlebox's settings.
    pub fn audited(files: impl FnOnce() -> bundles::Bundles, server: Recorder) -> Self {
        Self::start(harness::turn(), files, server, Some(Audit::default()))
    }

    fn start(
        _turn: Turn,
        files: impl FnOnce() -> bundles::Bundles,
        server: Recorder,
        audit: Option<Audit>,
    ) -> Self {
        let files = files();
        let bundles = opened(&files);
        let runtime = Runtime::new().unwrap();
        let loopback = server.address.ip();
        let (mut config, folder) = (
            Config::new((loopback, 0).into(), vec![loopback.into()]),
            tempfile::tempdir().unwrap(),
        );
        SigningKey::generate()
            .unwrap()
            .create(config.attestor_key.insert(folder.path().join("key")))
            .unwrap();
        config.limits.evaluations_per_minute = EVALUATIONS;
        let key = format!("--attestor-key={}", folder.path().join("key").display());
        config.audit = audit;
        let options = Vec::from_iter([&*key].into_iter().chain(audit.map(|_| "--audit")));
        let _process = harness::other_binary().map(|_| harness::middlebox(&[&files], &options));
        let middlebox = _process.as_ref().map(|it| it.address).unwrap_or_else(|| {
            let binding = Middlebox::with_bundles(config, vec![bundles.verifier.clone()]);
            let bound = runtime.block_on(binding).unwrap();
            let address = bound.address();
            runtime.spawn(bound.serve());
            address
        });
        Self {
            bundles,
            server,
            middlebox,
            runtime,
            _process,
            _turn,
        }
    }

    /// The same keys, at the next list version, with nothing blocked.
    pub fn with_another_list(&self) -> Bundles {
        let manifest = self.bundles.prover.manifest();
        let tree =
            Tree::build(&NameSet::everything(), manifest.trees[0].depth, &|_, _| {}).unwrap();
        self.bundles
            .update(&manifest.text, Forest::new(vec![tree]))
            .unwrap()
            .unwrap()
            .bundles
    }

    pub fn wrap(&self, proof: Vec<u8>) -> Proof {
        Proof::new(0, self.bundles.prover.manifest(), proof)
    }

    pub fn opening_frame(&self, public: &OpeningPublic, proof: Vec<u8>) -> Vec<u8> {
        Frame::opening(public, self.wrap(proof)).encode(0)
    }

    /// A pad, and the frame of its honest proof.
    pub fn pad(&self, key: &TrafficKey, sequence: u64) -> (Pad, Vec<u8>) {
        let bundle = &self.bundles.prover;
        let pad = Pad::new(
            key,
            sequence,
            bundle.manifest().pad_length(key.cipher()).unwrap(),
        );
        let frame = Frame::pad(
            pad.public(),
            self.wrap(bundle.prove_pad(&pad, key).unwrap()),
        );
        (pad, frame.encode(0))
    }

    /// The frame of an online proof that takes `pad` for the record's, and whether its witness
    /// satisfies the circuit.
    pub fn online(&self, pad: &Pad, record: &[u8]) -> (Vec<u8>, bool) {
        let (bundle, it) = (&self.bundles.prover, pad.public());
        let public =
            RecordPublic::new(it.cipher, &record[5..], it.sequence, it.commitment).unwrap();
        let inputs =
            public.online_witness(pad, bundle.manifest().context(), &bundle.manifest().roots());
        let (proof, holds) = force(
            bundle,
            CircuitId::online(it.cipher, it.length),
            &inputs.unwrap(),
        );
        (Frame::Online(self.wrap(proof)).encode(0), holds)
    }

    /// An honest proof, and its record.
    pub fn proved(&self, key: &TrafficKey, sequence: u64, content: &[u8]) -> Vec<u8> {
        let public = RecordPublic::sealing(key, sequence, content).unwrap();
        let proof = self.bundles.prover.prove_record(&public, key).unwrap();
        [
            Frame::Record(self.wrap(proof)).encode(0),
            key.seal(sequence, content).unwrap(),
        ]
        .concat()
    }

    /// The frame of a proof from a witness that does not satisfy the circuit.
    pub fn forced_opening(&self, public: &OpeningPublic, secret: &OpeningSecret) -> Vec<u8> {
        let (bundle, id) = (&self.bundles.prover, CircuitId::opening(public.cipher));
        let (proof, holds) = force(
            bundle,
            id,
            &public.witness(bundle.manifest().context(), secret),
        );
        assert!(!holds);
        self.opening_frame(public, proof)
    }

    /// Honest proofs, `content` as early data, and EndOfEarlyData.
    pub fn early_flight(&self, opening: &EarlyOpening, content: &[u8]) -> Vec<u8> {
        [
            self.early_frame(opening),
            self.proved(&opening.key, 0, content),
            opening.end_record.clone(),
        ]
        .concat()
    }

    pub fn early_frame(&self, opening: &EarlyOpening) -> Vec<u8> {
        Frame::early_opening(
            &opening.public,
            self.wrap(self.bundles.prover.prove_early(opening).unwrap()),
        )
        .encode(0)
    }

    pub fn route(&self) -> Route {
        direct_route()
            .via(self.middlebox)
            .connect_to(self.server.address)
    }

    pub fn before_finished(&self) -> Cheater<'_> {
        // Where the policy has circuits for HTTP/2, they are the ones in use.
        let manifest = self.bundles.prover.manifest();
        let mut offer = Offer::of(&manifest.channel.ciphers[manifest.channel.ciphers.len() - 1..]);
        offer.http2 = manifest.reads_http2();
        let is_http = manifest.reads.protocol.is_some_and(Protocol::is_http);
        let scheme = if is_http { "https" } else { "tls" };
        let host = if manifest.reads.host {
            "localhost"
        } else {
            HOST
        };
        self.greeting(&self.route(), &format!("{scheme}://{host}"), &offer)
    }

    /// Shakes hands up to the client's Finished.
    pub fn greeting(&self, route: &Route, upstream: &str, offer: &Offer) -> Cheater<'_> {
        let server = upstream.parse().unwrap();
        let hello = Hello::new(&server, offer, &Tickets::new(route).unwrap()).unwrap();
        let mut link = self
            .runtime
            .block_on(Link::start(route, &server, hello, &[]))
            .unwrap();
        let handshake = self.runtime.block_on(link.handshake()).unwrap();
        let (finished, opening) = (handshake.finished, handshake.opening);
        Cheater {
            stage: self,
            link,
            finished,
            opening,
            control: Vec::new(),
            honest: Vec::new(),
        }
    }

    pub fn after_finished(&self) -> Cheater<'_> {
        self.after_first_record(|it| it.finished.clone())
    }

    /// That record takes the place of Finished.
    pub fn after_first_record(&self, record: impl FnOnce(&Cheater) -> Vec<u8>) -> Cheater<'_> {
        let mut cheater = self.before_finished();
        cheater.honest = record(&cheater);
        cheater.send(&cheater.honest.clone());
        cheater
    }

    /// The control: the same connection has just had an allowed query echoed.
    pub fn after_honest_query(&self) -> Cheater<'_> {
        let mut cheater = self.after_finished();
        cheater.open_and_ask(cheater.opening_proof());
        cheater
    }
}

pub struct Cheater<'a> {
    stage: &'a Stage,
    link: Link,
    pub finished: Vec<u8>,
    pub opening: Opening,
    /// The honest query's proof and record.
    pub control: Vec<u8>,
    /// The encrypted records that the server should get.
    honest: Vec<u8>,
}

impl Cheater<'_> {
    pub fn key(&self) -> &TrafficKey {
        &self.opening.key
    }

    pub fn opening_proof(&self) -> Vec<u8> {
        let Opening { public, secret, .. } = &self.opening;
        self.stage
            .bundles
            .prover
            .prove_opening(public, secret)
            .unwrap()
    }

    pub fn wait_for_tickets(&mut self) {
        assert_eq!(self.receive(Duration::from_secs(1)), None);
    }

    pub fn succeeds_with(mut self, opening_proof: Vec<u8>) -> Received {
        self.open_and_ask(opening_proof);
        drop(self.link);
        let received = self.stage.server.next();
        assert_eq!(received.encrypted(), self.honest);
        received
    }

    /// Sends record 1 with a proof that is forced from a witness that fails.
    #[track_caller]
    pub fn forces(self, record: &[u8], reason: &str) {
        let bundle = &self.stage.bundles.prover;
        let (proof, holds) = prove_anyway(
            self.stage,
            bundle,
            bundle.manifest().context(),
            self.key(),
            record,
        );
        assert!(!holds);
        self.expect_refusal(&[&proof, record].concat(), reason);
    }

    #[track_caller]
    pub fn expect_refusal(mut self, bytes: &[u8], reason: &str) -> Received {
        self.send(bytes);
        match self.receive(Duration::from_secs(60)) {
            Some(Err(Error::Refused(refusal))) => assert_contains(&refusal.to_string(), reason),
            other => panic!("no refusal: {other:?}"),
        }
        let received = self.stage.server.next();
        assert_eq!(received.encrypted(), self.honest);
        received
    }

    pub fn expect_server_alert(mut self, bytes: &[u8]) {
        self.send(bytes);
        let answer = self.receive(Duration::from_secs(60));
        assert!(matches!(answer, Some(Err(Error::Tls(_)))), "{answer:?}");
        drop(self.link);
        assert_eq!(self.stage.server.next().plaintext, b"");
    }

    /// Sends frames and then an allowed query as record 1, which must be echoed.
    pub fn passes(&mut self, frames: &[u8]) {
        let record = self.key().seal(1, &query(ALLOWED)).unwrap();
        self.delivers(&[frames, &record].concat(), &record, &query(ALLOWED));
    }

    /// Sends `bytes`, of which `records` must reach the server, and their `content` come back.
    pub fn delivers(&mut self, bytes: &[u8], records: &[u8], content: &[u8]) {
        self.honest.extend(records);
        self.send(bytes);
        let mut echoed = Vec::new();
        while echoed.len() < content.len() {
            echoed.extend(self.receive(Duration::from_secs(60)).unwrap().unwrap());
        }
        assert_eq!(echoed, content);
    }

    pub fn open(&mut self) {
        self.send(
            &self
                .stage
                .opening_frame(&self.opening.public, self.opening_proof()),
        );
    }

    /// Sends a frame that the middlebox answers.
    pub fn ask(&mut self, frame: Frame) -> Result<Frame, Error> {
        self.send(&frame.encode(0));
        self.stage.runtime.block_on(self.link.reply())
    }

    fn open_and_ask(&mut self, opening_proof: Vec<u8>) {
        self.control = self.stage.proved(self.key(), 0, &query(ALLOWED));
        self.honest
            .extend(self.key().seal(0, &query(ALLOWED)).unwrap());
        self.send(
            &[
                self.stage
                    .opening_frame(&self.opening.public, opening_proof),
                self.control.clone(),
            ]
            .concat(),
        );
        assert_eq!(
            self.receive(Duration::from_secs(60)),
            Some(Ok(query(ALLOWED)))
        );
    }

    /// The middlebox may hang up before it has read all of them.
    pub fn send_regardless(&mut self, bytes: &[u8]) {
        let _ = self.stage.runtime.block_on(self.link.send(bytes));
    }

    fn send(&mut self, bytes: &[u8]) {
        self.stage.runtime.block_on(self.link.send(bytes)).unwrap();
    }

    pub fn receive(&mut self, limit: Duration) -> Option<Result<Vec<u8>, Error>> {
        self.stage
            .runtime
            .block_on(async { timeout(limit, self.link.receive()).await.ok() })
    }
}
