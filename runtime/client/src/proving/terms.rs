//! What the middleboxes on one path ask of a connection.

use std::sync::Arc;
use std::time::Duration;

use zkmbc_bundle::{Cells, Denial, ProverBundle};
pub(crate) use zkmbc_driver::Screen;
use zkmbc_lang::stream::{Sizes, Writer};
use zkmbc_lang::{Check, Policy};
use zkmbc_parsers::http2::GREETING;
use zkmbc_prover::Witness;
use zkmbc_statement::{Channel, Cipher, Edition, Feature, Framing, Plan};
use zkmbc_wire::{Audit, Frame, Proof};

use super::{Lease, MAX_CONTENT};
use crate::error::printable;
use crate::{Error, lock};

/// One middlebox.
pub(crate) struct Hop {
    /// By slot.
    pub bundles: Vec<ProverBundle>,
    pub policies: Vec<Option<Arc<Policy>>>,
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
    /// What its text says, if this release can read that.
    pub policy: Option<Arc<Policy>>,
}

impl Terms {
    pub fn policies(&self) -> impl Iterator<Item = PolicySlot> {
        (0..=u8::MAX).zip(&self.0).flat_map(|(hop, it)| {
            let slots =
                (0..=u8::MAX).zip(it.bundles.iter().cloned().zip(it.policies.iter().cloned()));
            slots.map(move |(slot, (bundle, policy))| PolicySlot {
                hop,
                slot,
                bundle,
                policy,
            })
        })
    }

    /// Those that stop what they deny.
    pub fn enforced(&self) -> impl Iterator<Item = PolicySlot> {
        self.policies().filter(|it| !it.is_trial())
    }

    /// Equal for terms that allow the same requests.
    pub fn fingerprint(&self) -> Vec<u8> {
        self.policies()
            .flat_map(|it| it.bundle.checksum().0)
            .collect()
    }

    /// Whether the two differ at most in their lists.
    pub fn has_policies_of(&self, other: &Self) -> bool {
        let digest = |it: PolicySlot| (it.hop, it.bundle.manifest().policy_digest());
        self.policies().map(digest).eq(other.policies().map(digest))
    }

    /// Those that every policy allows, the cheapest to prove first.
    pub fn ciphers(&self) -> Vec<Cipher> {
        let mut ciphers = Vec::from(Cipher::by_cost(self.has_bits()));
        for policy in self.policies() {
            ciphers.retain(|it| policy.bundle.manifest().channel.ciphers.contains(it));
        }
        ciphers
    }

    /// The oldest among the policies.
    pub fn edition(&self) -> Edition {
        let editions = self.policies().map(|it| it.bundle.manifest().edition);
        editions.min().unwrap_or(Edition::NEWEST)
    }

    pub fn has_bits(&self) -> bool {
        self.policies().any(|it| it.is_on_bits())
    }

    /// A hop with `max_request` holds back all frames until a request is whole, so a later hop
    /// can make no correlations in the middle of one.
    pub fn withholds_refills(&self) -> bool {
        let streams_to_later_hop = self.0.len() > 1 && self.has_stream();
        streams_to_later_hop
            || (self.has_bits() && self.plans().any(|it| it.has(Feature::MaxRequest)))
    }

    /// Whether a request may be sealed in parts, and so have any length.
    pub fn streams(&self) -> bool {
        self.plans().all(|it| it.streams())
    }

    pub(super) fn has_stream(&self) -> bool {
        self.plans().any(|it| it.streams())
    }

    pub fn max_record(&self) -> usize {
        self.policies()
            .map(|it| it.channel().max_record)
            .min()
            .unwrap_or(MAX_CONTENT)
    }

    /// The contents of a request's records.
    pub fn cut<'a>(&self, request: &'a [u8], offers_http2: bool) -> Vec<&'a [u8]> {
        let is_http2 = self
            .plans()
            .any(|it| it.framing(offers_http2) == Framing::Http2);
        // A cut that suits a trial could make an enforced policy deny the request.
        let has_enforced = self.enforced().next().is_some();
        let plans = self
            .plans()
            .filter(|it| !(has_enforced && it.has(Feature::Trial)));
        let cuts = plans.filter_map(|it| it.cut()).filter(|_| !is_http2);
        request.chunks(cuts.min().unwrap_or(MAX_CONTENT)).collect()
    }

    pub(super) fn plans(&self) -> impl Iterator<Item = &Arc<Plan>> {
        let bundles = self.0.iter().flat_map(|hop| &hop.bundles);
        bundles.map(|it| it.manifest().plan())
    }

    /// Whether some policy has a rule on the body.
    pub fn searches_body(&self) -> bool {
        self.policies().any(|it| it.searches_body())
    }

    pub fn has_side_inputs(&self) -> bool {
        self.plans().any(|it| it.has_side_inputs())
    }

    pub fn has_baseline(&self) -> bool {
        self.plans().any(|it| it.has(Feature::Baseline))
    }

    pub fn reads_http2(&self) -> bool {
        self.plans().all(|it| it.has(Feature::Http2))
    }

    /// Whether a request that takes so many bytes on HTTP/2 can only go on HTTP/1.1, across records.
    pub fn needs_http1(&self, http2_length: usize) -> bool {
        let is_short = |it: &&Arc<Plan>| http2_length > it.channel().max_record;
        let mut short = self.plans().filter(is_short).peekable();
        short.peek().is_some() && short.all(|it| it.has(Feature::MaxRequest))
    }

    /// A later middlebox would not see the proofs before the hello.
    pub fn allows_early_data(&self) -> bool {
        self.0.len() == 1 && self.plans().all(|it| it.has(Feature::EarlyData))
    }

    /// How many records may be owed their proofs, if each takes so long to prove.
    pub fn credit(&self, proof_time: Duration) -> usize {
        // A proof on bits is quick, and its correlations cannot wait at the middlebox for long.
        if self.has_bits() {
            return 0;
        }
        // A third of the time that is given, since the machine may get busy.
        let within_time = |audit: Audit| audit.within.div_duration_f32(3 * proof_time) as usize;
        let credit = |hop: &Hop| {
            hop.audit
                .map_or(0, |it| within_time(it).min(it.records.into()))
        };
        self.0.iter().map(credit).min().unwrap_or(0)
    }

    /// Whether `request` could be proved, using no connection. Only the circuits can deny it.
    /// A policy that needs side inputs is left to the [`Sealer`](super::Sealer).
    ///
    pub(super) fn require_no_attestor(&self) -> Result<(), Error> {
        let attestor = self.policies().find(|it| it.plan().attests_exchange());
        attestor.map_or(Ok(()), |it| {
            Err(Error::Bundle {
                policy: it.name(),
                cause: "it only attests, so its requests go by `zkmbc attest` with its own bundle"
                    .into(),
            })
        })
    }

    /// `http2` is set on HTTP/2, and tells whether the record is the connection's first.
    pub fn check(&self, request: &[u8], http2: Option<bool>) -> Result<(), Error> {
        self.require_no_attestor()?;
        if self.has_stream() {
            let (writer, policies) = (
                &mut Writer::new(Sizes::default()),
                Vec::from_iter(self.enforced()),
            );
            return super::stream::write(writer, self, &policies, request)?
                .map(drop)
                .map_err(|it| it.error);
        }
        let policies = self.enforced().filter(|it| !it.plan().has_side_inputs());
        let check = |policy: PolicySlot| {
            let checked = policy
                .bundle
                .check_request(&self.cut(request, http2.is_some()), http2);
            checked.map_err(|it| policy.error(it)).err()
        };
        let errors = policies
            .filter(|it| !self.screen_allows(it, request, http2))
            .filter_map(check);
        // A name that one policy blocks is not answered because another rewrites it.
        errors
            .min_by_key(|it| matches!(it, Error::Rewritten(_)))
            .map_or(Ok(()), Err)
    }

    /// If not, only the circuits can tell. The arguments are as for [`Self::check`].
    pub(super) fn screen_allows(
        &self,
        policy: &PolicySlot,
        request: &[u8],
        http2: Option<bool>,
    ) -> bool {
        let sees_alike =
            self.cut(request, http2.is_some()).len() == 1 || policy.plan().has(Feature::MaxRequest);
        // A screen knows only first requests.
        let greeting = if http2 == Some(false) { GREETING } else { &[] };
        let allows = |it: &Screen| it.allows(&[greeting, request].concat());
        sees_alike && !policy.plan().has_side_inputs() && self.screen(policy).is_some_and(allows)
    }

    /// Fails if a check denies the first of `forms` that its policy can read, under a policy that
    /// allows the `ordinary` request. A policy that needs side inputs has no say.
    pub fn single_out(&self, forms: &[&[u8]], ordinary: &[u8]) -> Result<(), Error> {
        for policy in self.enforced().filter(|it| !it.plan().has_side_inputs()) {
            let Some(screen) = self.screen(&policy).filter(|it| it.allows(ordinary)) else {
                continue;
            };
            for form in forms.iter().take_while(|it| !screen.allows(it)) {
                if let Err(error) = policy.bundle.check_request(&self.cut(form, false), None)
                    && matches!(&error, zkmbc_bundle::Error::Denied(Denial::Constraint(it)) if it.failed_check().is_some())
                {
                    return Err(policy.error(error));
                }
            }
        }
        Ok(())
    }

    pub(super) fn screen(&self, policy: &PolicySlot) -> Option<&Screen> {
        self.0[usize::from(policy.hop)].screens[usize::from(policy.slot)].as_ref()
    }
}

impl PolicySlot {
    pub fn channel(&self) -> &Channel {
        &self.bundle.manifest().channel
    }

    pub fn plan(&self) -> &Arc<Plan> {
        self.bundle.manifest().plan()
    }

    pub fn name(&self) -> String {
        self.bundle.manifest().name.clone()
    }

    pub fn is_trial(&self) -> bool {
        self.plan().has(Feature::Trial)
    }

    pub fn searches_body(&self) -> bool {
        let reads_body = |it: &Arc<Policy>| it.checks_of_body().next().is_some();
        self.plan().has(Feature::ContentRules) || self.policy.as_ref().is_some_and(reads_body)
    }

    /// The encoded frames that carry the proof to this policy's middlebox.
    pub fn prove(&self, witness: &Witness) -> Result<Vec<u8>, Error> {
        let bytes = self
            .bundle
            .prove(witness)
            .map_err(|error| match (witness, error) {
                (Witness::Response(..), zkmbc_bundle::Error::Statement(cause)) => {
                    Error::response(cause)
                }
                (Witness::Response(..), error) => self.denial(error, "response"),
                (_, error) => self.error(error),
            })?;
        let proof = Proof::new(self.slot, self.bundle.manifest(), bytes);
        let frames = Frame::carrying(&witness.statement(), proof);
        Ok(frames.iter().flat_map(|it| it.encode(self.hop)).collect())
    }

    pub fn is_on_bits(&self) -> bool {
        self.bundle.manifest().is_on_bits()
    }

    /// Like [`Self::prove`]. The opening must have been proved before any record.
    pub fn prove_on_bits(&self, witness: &Witness, lease: Lease) -> Result<Vec<u8>, Error> {
        let (manifest, is_opening) = (self.bundle.manifest(), witness.side().is_none());
        let cells = {
            let held = lock(&lease.cells);
            match held.latest.get(&self.slot) {
                _ if is_opening => Cells::default(),
                Some(latest) => latest.clone(),
                None => Cells::first(&held.opened, manifest),
            }
        };
        let proved = (self.bundle).prove_on_bits(witness, lease.correlations, &cells);
        let (bytes, cells) = proved.map_err(|it| self.error(it))?;
        let statement = witness.statement();
        if is_opening {
            lock(&lease.cells).opened = cells;
        } else if statement.keeps_cells(self.plan()) {
            lock(&lease.cells).latest.insert(self.slot, cells);
        }
        let frame = Frame::carrying_on_bits(&statement, Proof::new(self.slot, manifest, bytes));
        let frame = frame.ok_or_else(|| Error::proving(zkmbc_statement::Error::NotOnBits))?;
        let report = Frame::report(self.slot, &statement).map(|it| it.encode(self.hop));
        Ok([report.unwrap_or_default(), frame.encode(self.hop)].concat())
    }

    pub fn error(&self, error: zkmbc_bundle::Error) -> Error {
        self.denial(error, "request")
    }

    fn denial(&self, error: zkmbc_bundle::Error, subject: &str) -> Error {
        match error {
            zkmbc_bundle::Error::Denied(denial) => {
                let line = match &denial {
                    Denial::Constraint(label) => label.failed_check(),
                    _ => None,
                };
                self.denied(
                    line.map(|it| it as usize),
                    printable(explain(denial, subject)),
                )
            }
            error => Error::proving(error),
        }
    }

    /// With the message of the check on `line`, if it has one.
    pub(super) fn denied(&self, line: Option<usize>, reason: String) -> Error {
        let check = self
            .policy
            .as_ref()
            .zip(line)
            .and_then(|(it, line)| it.check_on(line));
        let reason = match check {
            Some(check) if check.is_rewrite => return Error::Rewritten(self.name()),
            Some(Check {
                message: Some(message),
                ..
            }) => format!("{message} ({reason})"),
            _ => reason,
        };
        Error::Denied {
            policy: self.name(),
            reason,
        }
    }
}

/// A label names what must hold, so here it is what does not.
fn explain(denial: Denial, subject: &str) -> String {
    let Denial::Constraint(label) = denial else {
        return denial.to_string();
    };
    match (label.failed_check(), &label.guard) {
        (Some(line), _) => format!("the check on line {line} fails"),
        (None, Some(guard)) => format!("the {subject} breaks the rule \"{guard}\""),
        (None, None) => format!("the {subject} fails in stage {}", label.stage),
    }
}
