//! Reloading and stopping a running middlebox.

use std::sync::Arc;
use std::time::Instant;

use tracing::{error, info, warn};
use zkmbc_statement::Cipher;
use zkmbc_wire::Settings;

use crate::catalogue::Catalogue;
use crate::report::DecisionLog;
use crate::shared::{Lifecycle, Shared};
use crate::{Config, Error, Uncovered, seconds};

/// A handle on a [`Middlebox`](crate::Middlebox).
#[derive(Clone)]
pub struct Control(pub(super) Arc<Shared>);

impl Control {
    /// For tests: replaces the clock that scopes go by.
    #[doc(hidden)]
    pub fn set_clock(&self, clock: impl Fn() -> std::time::SystemTime + Send + Sync + 'static) {
        self.0.rules.set_clock(clock);
        self.0.in_force.send_modify(|_| ());
    }

    /// Puts the configuration that `read` gives in force, with its bundles, and logs the outcome.
    /// After an error nothing has changed, except that the decision log is opened anew.
    ///
    /// Blocks while it reads them.
    pub fn reload(&self, read: impl FnOnce() -> Result<Config, Error>) -> Result<(), Error> {
        let shared = &self.0;
        let outcome = read().and_then(|config| self.replace(config));
        shared.metrics.count_reload(&outcome);
        match &outcome {
            Ok(()) => info!("reloaded"),
            Err(cause) => {
                // The signal may have come from a log's rotation.
                if let Ok(sink) = DecisionLog::open(&shared.config().log) {
                    shared.log.switch_to(sink);
                }
                error!("reload failed, and the old settings and bundles stay in force: {cause}");
            }
        }
        outcome
    }

    fn replace(&self, mut config: Config) -> Result<(), Error> {
        let shared = &self.0;
        for key in config.keep_fixed_settings(&shared.config()) {
            warn!("`{key}` has changed, which takes a restart");
        }
        let settings = settings(&config)?;
        let catalogue = Catalogue::read(&config)?.prepared_after(&shared.catalogue())?;
        let sink = DecisionLog::open(&config.log)?;
        let mut outcome = Ok(());
        // Under one lock, so that whoever is told of a new list can fetch it.
        shared.in_force.send_if_modified(|in_force| {
            outcome = (shared.rules).reload(catalogue.verifiers(), settings, Instant::now());
            if outcome.is_ok() {
                (in_force.config, in_force.catalogue) = (Arc::new(config), Arc::new(catalogue));
            }
            outcome.is_ok()
        });
        outcome?;
        (shared.rules).limit_association_memory(shared.config().limits.association_bytes());
        shared.log.switch_to(sink);
        describe(&shared.config(), &shared.catalogue());
        Ok(())
    }

    /// Takes no more connections, and gives those that are open `shutdown_seconds` to finish.
    /// A second call ends them at once.
    pub fn shut_down(&self) {
        self.0.in_force.send_modify(|it| {
            it.lifecycle = match it.lifecycle {
                Lifecycle::Serving => Lifecycle::Draining,
                Lifecycle::Draining | Lifecycle::Stopping => Lifecycle::Stopping,
            }
        });
    }
}

/// The tracker's share of a configuration, if it is consistent.
pub(super) fn settings(config: &Config) -> Result<Settings, Error> {
    if let Some((key, what)) = config.conflict() {
        return Err(Error::Config(format!("{key}: {what}")));
    }
    Ok(Settings {
        uncovered: match config.uncovered {
            Uncovered::Deny => zkmbc_wire::Uncovered::Deny,
            Uncovered::Relay => zkmbc_wire::Uncovered::Relay,
        },
        audit: config.audit.map(|audit| zkmbc_wire::Audit {
            records: audit.records,
            within: seconds(audit.seconds),
        }),
        grace: seconds(config.previous_list_seconds),
        pad_quota: config.limits.pads,
        ..Settings::default()
    })
}

pub(super) fn describe(config: &Config, catalogue: &Catalogue) {
    for entry in &catalogue.entries {
        let manifest = entry.verifier.manifest();
        let (name, version, scope) = (&manifest.name, manifest.list_version, &manifest.scope);
        match manifest.channel.is_trial {
            true => warn!(
                "trying out {name}, list version {version}: all in scope {scope} passes, unless another policy covers it"
            ),
            false => info!("enforcing {name}, list version {version}, in scope {scope}"),
        }
        for weakness in manifest.weaknesses() {
            warn!("{name}: {weakness}");
        }
        if manifest.channel.early_data && manifest.channel.ciphers != [Cipher::EARLY] {
            warn!("{name}: early data is refused under every cipher but aes256");
        }
        if entry.prover.is_some() && entry.verifier.signer().is_none() {
            info!("{name} is not signed, so clients cannot tell who it comes from");
        }
    }
    if config.audit.is_some() {
        warn!("audit mode: records are forwarded before they are proved");
    }
}
