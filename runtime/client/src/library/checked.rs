//! The client's defence against a dishonest bundle.
//!
//! A bundle comes from the party that the client hides from, and a circuit of that party's
//! choosing could make a proof reveal the plaintext.

use std::ops::Deref;
use std::sync::Arc;

use zkmbc_bundle::ProverBundle;
use zkmbc_lang::Policy;
use zkmbc_statement::Feature;

use super::bundle_error;
use crate::Error;

/// A bundle that is safe to prove with. A library holds no other kind.
#[derive(Clone)]
pub(super) struct CheckedBundle {
    bundle: ProverBundle,
    /// `None` if this release cannot read its text, which a pinned digest allows.
    pub policy: Option<Arc<Policy>>,
}

impl CheckedBundle {
    /// Holds the bundle to the `pinned` policy digests. With none, its circuits must be what its
    /// own policy text compiles to.
    pub fn new(bundle: ProverBundle, pinned: &[[u8; 32]]) -> Result<Self, Error> {
        let (name, digest) = (&bundle.manifest().name, bundle.manifest().policy_digest());
        if !pinned.is_empty() && !pinned.contains(&digest.0) {
            let cause = format!("its policy digest is {digest}, not the pinned one");
            return Err(bundle_error(name, cause));
        }
        // No digest covers the text. It chooses a trial's verdicts, where a stream's records are
        // cut, and what an outline shows, and all of those leave before a proof can fail.
        let plan = bundle.manifest().plan();
        let follows_text = plan.has(Feature::Trial) || plan.streams() || plan.attests_exchange();
        if pinned.is_empty() || follows_text {
            let recompiled = bundle.check_once(zkmbc_driver::check_bundle);
            recompiled.map_err(|cause| bundle_error(name, cause))?;
        }
        Ok(Self::dangerously_unchecked(bundle))
    }

    /// `bundle` must be this one with more of its parts. It shares the circuits that were checked.
    pub fn completed(&self, bundle: ProverBundle) -> Self {
        Self {
            bundle,
            policy: self.policy.clone(),
        }
    }

    pub fn dangerously_unchecked(bundle: ProverBundle) -> Self {
        Self {
            policy: zkmbc_driver::policy_of(bundle.manifest())
                .ok()
                .map(Arc::new),
            bundle,
        }
    }
}

impl Deref for CheckedBundle {
    type Target = ProverBundle;

    fn deref(&self) -> &ProverBundle {
        &self.bundle
    }
}
