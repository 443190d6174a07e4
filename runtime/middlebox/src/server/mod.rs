//! A middlebox's life: start, accept, stop.

mod control;
mod listener;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};
use zkmbc_bundle::VerifierBundle;
use zkmbc_wire::Rules;

pub use self::control::Control;
use self::control::{describe, settings};
use self::listener::Listener;
use crate::catalogue::Catalogue;
use crate::connection::{MAX_PIPES, Pipes};
use crate::entrance::Ingress;
use crate::ledger::{Ledger, Servers};
use crate::report::{DecisionLog, Metrics, admin};
use crate::shared::{InForce, Lifecycle, Shared};
use crate::verifiers::Verifiers;
use crate::{Config, Error, seconds, system};

/// Each blocks a thread.
const MAX_LOOKUPS: usize = 64;
/// Pipes, and room for listeners, bundles, the store and the admin port's connections.
const OTHER_DESCRIPTORS: u64 = 2 * MAX_PIPES as u64 + 256;
/// For connections that were told to end to say why, and to settle their audits.
const CLOSING_TIMEOUT: Duration = Duration::from_secs(5);
const LEDGER_SWEEP: Duration = Duration::from_secs(5);

/// Bound sockets, and what to enforce on them.
pub struct Middlebox {
    entrances: Vec<(Ingress, Listener)>,
    admin: Option<Listener>,
    shared: Arc<Shared>,
}

impl Middlebox {
    /// Enforces the bundles that `config` names. Raises the process's limit on open files.
    ///
    /// Blocks while it reads them.
    pub async fn bind(config: Config) -> Result<Self, Error> {
        let catalogue = Catalogue::read(&config)?;
        Self::new(config, catalogue).await
    }

    /// Enforces these bundles instead, and serves no files.
    pub async fn with_bundles(config: Config, bundles: Vec<VerifierBundle>) -> Result<Self, Error> {
        let catalogue = Catalogue::of(&config, bundles)?;
        Self::new(config, catalogue).await
    }

    /// Does all that [`Self::bind`] would, but binds no socket and writes no file.
    pub fn check(config: &Config) -> Result<(), Error> {
        let catalogue = Catalogue::read(config)?;
        Rules::new(catalogue.verifiers(), settings(config)?)?;
        config.store.as_ref().map(Servers::of).transpose()?;
        describe(config, &catalogue);
        Ok(())
    }

    async fn new(config: Config, catalogue: Catalogue) -> Result<Self, Error> {
        let rules = Rules::new(catalogue.verifiers(), settings(&config)?)?;
        rules.limit_association_memory(config.limits.association_bytes());
        let all = [&config.listen[..], &config.transparent].concat();
        let connect = config.listen.iter().map(|it| (Ingress::Connect, it));
        let transparent = config
            .transparent
            .iter()
            .map(|it| (Ingress::Transparent, it));
        let entrances = (connect.chain(transparent))
            .map(|(ingress, address)| Ok((ingress, Listener::bind(*address, &all)?)))
            .collect::<Result<Vec<_>, Error>>()?;
        let admin = config.admin.map(|it| Listener::bind(it, &[])).transpose()?;
        let listeners = entrances.iter().map(|(_, it)| it).chain(&admin);
        let ledger = Ledger::new(config.store.as_ref()).await?;
        let metrics = Arc::new(Metrics::default());
        describe(&config, &catalogue);
        let shared = Shared {
            rules,
            admission: Default::default(),
            ledger,
            verifiers: Verifiers::start(config.limits.verifier_threads, &metrics)?,
            pipes: Pipes::new(MAX_PIPES),
            lookups: Arc::new(Semaphore::new(MAX_LOOKUPS)),
            log: DecisionLog::start(DecisionLog::open(&config.log)?, &metrics)?,
            metrics,
            activity: Default::default(),
            own_sockets: listeners.map(|it| it.address).collect(),
            possible_connections: possible_connections(&config),
            started: Instant::now(),
            in_force: watch::Sender::new(InForce {
                config: Arc::new(config),
                catalogue: Arc::new(catalogue),
                lifecycle: Lifecycle::Serving,
            }),
        };
        Ok(Self {
            entrances,
            admin,
            shared: Arc::new(shared),
        })
    }

    /// The first bound address, which tells the port if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.entrances[0].1.address
    }

    /// The bound addresses of `listen`, then those of `transparent`.
    pub fn addresses(&self) -> impl Iterator<Item = SocketAddr> {
        self.entrances.iter().map(|(_, listener)| listener.address)
    }

    /// Where metrics, health and status are served.
    pub fn admin_address(&self) -> Option<SocketAddr> {
        self.admin.as_ref().map(|listener| listener.address)
    }

    /// Reloads or stops this middlebox, from any thread.
    pub fn control(&self) -> Control {
        Control(self.shared.clone())
    }

    /// Serves until [`Control::shut_down`], and then until its connections have ended.
    pub async fn serve(self) {
        let shared = self.shared;
        let (mut accepting, mut background) = (JoinSet::new(), JoinSet::new());
        for (ingress, listener) in self.entrances {
            accepting.spawn(listener.accept_clients(ingress, shared.clone()));
        }
        if let Some(listener) = self.admin {
            background.spawn(admin::serve_middlebox(listener.socket, shared.clone()));
        }
        background.spawn(sweep(shared.clone()));

        reached(&shared, Lifecycle::Draining).await;
        accepting.shutdown().await;
        info!(
            "stopping; {} connections are open",
            shared.admission.connections()
        );
        tokio::select! {
            () = emptied(&shared) => {}
            () = sleep(seconds(shared.config().shutdown_seconds)) => {}
            () = reached(&shared, Lifecycle::Stopping) => {}
        }
        shared
            .in_force
            .send_modify(|it| it.lifecycle = Lifecycle::Stopping);
        let _ = timeout(CLOSING_TIMEOUT, emptied(&shared)).await;
        let _ = timeout(CLOSING_TIMEOUT, shared.log.flush()).await;
    }
}

fn possible_connections(config: &Config) -> u32 {
    let Some(descriptors) = system::raise_descriptor_limit() else {
        return u32::MAX;
    };
    let spare = OTHER_DESCRIPTORS.min(descriptors / 2);
    let possible = u32::try_from((descriptors - spare) / 2).unwrap_or(u32::MAX);
    if possible < config.limits.connections {
        warn!("the limit of {descriptors} open files leaves room for {possible} connections");
    }
    possible
}

async fn reached(shared: &Shared, lifecycle: Lifecycle) {
    let mut changes = shared.in_force.subscribe();
    let _ = changes.wait_for(|it| it.lifecycle >= lifecycle).await;
}

async fn emptied(shared: &Shared) {
    while shared.admission.connections() > 0 {
        sleep(Duration::from_millis(20)).await;
    }
}

async fn sweep(shared: Arc<Shared>) {
    loop {
        sleep(LEDGER_SWEEP).await;
        shared.ledger.drop_expired();
    }
}
