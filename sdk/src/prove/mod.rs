//! The client's side: a local endpoint that proves what unchanged applications send.
//!
//! A prover bundle comes from the party that the client hides from, and a circuit of that party's
//! choosing could make a proof reveal the plaintext. So an [`UncheckedBundle`] proves nothing, and
//! a [`Prover`] checks each bundle that it is given or fetches: it recompiles the bundle's policy
//! text and compares the circuits, or holds it to a digest that [`Trust`] pins.
//!
//! ```no_run
//! use zkmbc_sdk::prove::{self, Client, Options, Prover, Trust, UncheckedBundle};
//!
//! let prover = Prover::new(Trust::default()).stored_in("state");
//! prover.add(UncheckedBundle::open("dot_blocklist.prover")?)?;
//!
//! let route = prove::route_with_system_roots()?.via("192.0.2.1:8080");
//! let resolvers = vec![("tls://dns.example.net".parse()?, route)];
//! tokio::runtime::Runtime::new().unwrap().block_on(async {
//!     let client = Client::bind_dns(([127, 0, 0, 1], 5353).into(), resolvers).await?;
//!     prover.serve(client, Options::default()).await;
//!     Ok::<(), zkmbc_sdk::Error>(())
//! })?;
//! # Ok::<(), zkmbc_sdk::Error>(())
//! ```

mod environment;
mod roots;

use std::path::{Path, PathBuf};

use zkmbc_bundle::{Attestation, ProverBundle};
use zkmbc_client::Library;
pub use zkmbc_client::{
    Client, DohMethod, KeySource, LocalCa, LocalResolver, LocalZones, Monitor, Options, Page,
    Permission, Route, Trust, Upstream,
};

pub use self::environment::{proxy_environment, trust_file};
pub use self::roots::{route_with_roots_from, route_with_system_roots};
use crate::{Error, Manifest, Result};

/// A prover bundle whose circuits may be anything. Give it to [`Prover::add`].
#[derive(Clone, Debug)]
pub struct UncheckedBundle(ProverBundle);

impl UncheckedBundle {
    /// Checks the file against its checksums and its own signature, if it has one.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self(ProverBundle::open(path)?))
    }

    /// Like [`Self::open`], from the file's bytes.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Ok(Self(ProverBundle::from_bytes(bytes)?))
    }

    /// What it claims to hold.
    pub fn manifest(&self) -> &Manifest {
        self.0.manifest()
    }
}

/// A policy that attests to responses. It decides what an attestation reveals.
#[derive(Clone, Debug)]
pub struct AttestingPolicy(Manifest);

impl AttestingPolicy {
    /// Fails unless the bundle's policy reads responses.
    pub fn of(bundle: &UncheckedBundle) -> Result<Self> {
        let manifest = bundle.manifest();
        match manifest.channel.max_response.is_some() || manifest.plan().attests_exchange() {
            true => Ok(Self(manifest.clone())),
            false => Err(Error::AttestsNothing(manifest.name.clone())),
        }
    }

    /// Whether an attestation shows a request's whole query, as it does under `max_response`.
    pub fn reveals_query(&self) -> bool {
        let mut fields = self.0.channel.reveals.iter().map(|it| &it.field);
        fields.any(|it| (&*it.protocol, &*it.field) == ("http", "target"))
    }
}

/// Holds checked bundles, and proves with them. Clones share the bundles.
#[derive(Clone)]
pub struct Prover(Library);

impl Prover {
    /// A prover with no bundles yet. `trust` says whose bundles it takes.
    pub fn new(trust: Trust) -> Self {
        Self(Library::new(trust))
    }

    /// Fetches the bundles that a middlebox announces, and keeps them and the pinned keys in
    /// `folder`. Without a folder, nothing is fetched.
    pub fn stored_in(self, folder: impl Into<PathBuf>) -> Self {
        Self(self.0.stored_in(folder))
    }

    /// Tells `report` of each long step, its work done so far and its work in all.
    pub fn with_progress(self, report: impl Fn(&str, u64, u64) + Send + Sync + 'static) -> Self {
        Self(self.0.with_progress(report))
    }

    /// Checks and holds a bundle, or the later version of it that the folder has.
    ///
    /// # Panics
    ///
    /// It blocks for seconds, and so panics in a task of tokio's runtime.
    pub fn add(&self, bundle: UncheckedBundle) -> Result<()> {
        Ok(self.0.add(bundle.0)?)
    }

    /// Like [`Self::add`], with no check of the circuits. **Whoever made the bundle can then read
    /// what the client sends,** so this is only for one that the caller compiled. Every other
    /// bundle is still checked.
    pub fn dangerously_add_unchecked(&self, bundle: UncheckedBundle) -> Result<()> {
        Ok(self.0.dangerously_add_unchecked(bundle.0)?)
    }

    /// Serves the client's applications for ever. A failure is logged, and told to the application
    /// that met it.
    ///
    /// A middlebox in audit mode bans a client that leaves proofs owing. So before the process
    /// ends, drop this future and wait on the client's [`Monitor`].
    pub async fn serve(&self, client: Client, options: Options) {
        client.serve(self.0.clone(), options).await;
    }

    /// Fetches `page` through the attestor on `route`, and proves what the server answered. It does
    /// so only under `policy`, whatever else the attestor announces.
    pub async fn attest(
        &self,
        policy: &AttestingPolicy,
        route: &Route,
        page: &Page,
    ) -> Result<Attestation> {
        Ok(zkmbc_client::attest(&self.0, route, &policy.0, page).await?)
    }
}

/// Where `zkmbc client` keeps its state: systemd's `$STATE_DIRECTORY`, or else `zkmbc` in
/// `$XDG_STATE_HOME` or the system's own folder for a user's state.
pub fn default_state_folder() -> Option<PathBuf> {
    zkmbc_folders::state()
}
