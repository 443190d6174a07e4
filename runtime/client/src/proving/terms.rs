//! What the middleboxes on one path ask of a connection.

use std::time::Duration;

use zkmbc_bundle::{Denial, ProverBundle};
use zkmbc_statement::{Channel, Cipher, Coverage};
use zkmbc_wire::{Audit, Proof};

use super::MAX_CONTENT;
use crate::Error;
use crate::error::printable;

/// Whether a policy allows a request.
pub(crate) type Screen = Box<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// One middlebox.
pub(crate) struct Hop {
    /// By slot.
    pub bundles: Vec<ProverBundle>,
    pub screens: Vec<Option<Screen>>,
    pub pad_quota: u16,
    pub audit: Option<Audit>,
}

/// The nearest middlebox first. With none, nothing is proved.
#[derive(Default)]
pub(crate) struct Terms(pub Vec<Hop>);

/// One policy of one middlebox.
#[derive(Clone)]
pub(crate) struct PolicySlot {
    pub hop: u8,
    pub slot: u8,
    pub bundle: ProverBundle,
}

impl Terms {
    pub fn duties(&self) -> impl Iterator<Item = PolicySlot> {
        (0..=u8::MAX).zip(&self.0).flat_map(|(hop, it)| {
            let slots = (0..=u8::MAX).zip(it.bundles.iter().cloned());
            slots.map(move |(slot, bundle)| PolicySlot { hop, slot, bundle })
        })
    }

    /// Equal for terms that allow the same requests.
    pub fn fingerprint(&self) -> Vec<u8> {
        self.duties()
            .flat_map(|it| it.bundle.checksum().0)
            .collect()
    }

    /// Those that every policy allows, the cheapest to prove first.
    pub fn ciphers(&self) -> Vec<Cipher> {
        let mut ciphers = vec![Cipher::ChaCha20, Cipher::Aes128, Cipher::Aes256];
        for duty in self.duties() {
            ciphers.retain(|it| duty.bundle.manifest().channel.ciphers.contains(it));
        }
        ciphers
    }

    pub fn max_record(&self) -> usize {
        self.duties()
            .map(|it| it.channel().max_record)
            .min()
            .unwrap_or(MAX_CONTENT)
    }

    /// Where a long request is cut into records.
    pub fn record_len(&self) -> usize {
        let spanning = self.duties().filter(|it| it.channel().cuts_requests());
        spanning
            .map(|it| it.channel().max_record)
            .min()
            .unwrap_or(MAX_CONTENT)
    }

    pub fn has_asides(&self) -> bool {
        self.duties().any(|it| it.channel().has_asides())
    }

    pub fn has_baseline(&self) -> bool {
        self.duties().any(|it| it.channel().max_flight.is_some())
    }

    pub fn reads_http2(&self) -> bool {
        self.duties().all(|it| it.bundle.manifest().reads_http2())
    }

    /// A later middlebox would not see the proofs before the hello.
    pub fn allows_early_data(&self) -> bool {
        self.0.len() == 1 && self.duties().all(|it| it.channel().early_data)
    }

    /// How many records may be owed their proofs, if each takes so long to prove.
    pub fn credit(&self, proof_time: Duration) -> usize {
        // A third of the time that is given, since the machine may get busy.
        let within_time = |audit: Audit| audit.within.div_duration_f32(3 * proof_time) as usize;
        let credit = |hop: &Hop| {
            hop.audit
                .map_or(0, |it| within_time(it).min(it.records.into()))
        };
        self.0.iter().map(credit).min().unwrap_or(0)
    }

    /// Whether `request` could be proved, using no connection. Only the circuits can deny it.
    /// A policy that needs asides is left to the connection.
    pub fn check(&self, request: &[u8]) -> Result<(), Error> {
        self.duties()
            .filter(|it| !it.channel().has_asides())
            .try_for_each(|duty| {
                let first_record = &request[..request.len().min(self.record_len())];
                let seen = if duty.channel().max_request.is_some() {
                    request
                } else {
                    first_record
                };
                match &self.0[usize::from(duty.hop)].screens[usize::from(duty.slot)] {
                    Some(allows) if allows(seen) => Ok(()),
                    _ => duty.bundle.check_content(seen).map_err(|it| duty.error(it)),
                }
            })
    }
}

impl PolicySlot {
    pub fn channel(&self) -> &Channel {
        &self.bundle.manifest().channel
    }

    pub fn applies_to(&self, sequence: u64) -> bool {
        sequence == 0 || self.channel().coverage == Coverage::EveryRecord
    }

    pub fn wrap(&self, proof: Result<Vec<u8>, zkmbc_bundle::Error>) -> Result<Proof, Error> {
        let bytes = proof.map_err(|error| self.error(error))?;
        Ok(Proof::new(self.slot, self.bundle.manifest(), bytes))
    }

    pub fn error(&self, error: zkmbc_bundle::Error) -> Error {
        match error {
            zkmbc_bundle::Error::Denied(denial) => Error::Denied {
                policy: self.bundle.manifest().name.clone(),
                reason: printable(explain(denial)),
            },
            error => Error::proving(error),
        }
    }
}

/// A label names what must hold, so here it is what does not.
fn explain(denial: Denial) -> String {
    let Denial::Constraint(label) = denial else {
        return denial.to_string();
    };
    match (label.line, label.guard) {
        (Some(line), _) if label.stage == "check" => format!("the check on line {line} fails"),
        (_, Some(guard)) if label.stage.contains("response") || label.stage.starts_with("json") => {
            format!("the response breaks the rule \"{guard}\"")
        }
        (_, Some(guard)) => format!("the request breaks the rule \"{guard}\""),
        (_, None) => format!("the request fails in stage {}", label.stage),
    }
}
