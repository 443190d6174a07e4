//! What the middleboxes on a path have announced, and which bundles meet it.

use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use zkmbc_bundle::Manifest;
use zkmbc_wire::{Announcement, ListName, Offer};

#[derive(Clone, Default)]
pub(crate) struct Announced {
    /// The nearest first.
    pub hops: Vec<Announcement>,
    /// By hop. The first release names its lists by version alone.
    pub lists: HashMap<u8, Vec<ListName>>,
    /// The earliest that any hop has named.
    pub period_end: Option<PeriodEnd>,
}

/// When other policies may come to apply. One clock stops while the device sleeps, and the other can be set.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PeriodEnd(Instant, SystemTime);

impl PeriodEnd {
    pub fn after(left: Duration) -> Self {
        Self(Instant::now() + left, SystemTime::now() + left)
    }

    pub fn left(self) -> Duration {
        let by_the_clock = self.1.duration_since(SystemTime::now()).unwrap_or_default();
        by_the_clock.min(self.0.saturating_duration_since(Instant::now()))
    }
}

/// One policy of one middlebox.
#[derive(Clone)]
pub(super) struct Wanted {
    pub hop: u8,
    pub slot: u8,
    pub offer: Offer,
    names: Vec<ListName>,
}

impl Announced {
    pub(super) fn policies(&self) -> impl Iterator<Item = Wanted> {
        (0..=u8::MAX)
            .zip(&self.hops)
            .flat_map(move |(hop, announcement)| {
                let wanted = move |(slot, offer): (u8, &Offer)| {
                    let names = self.lists.get(&hop).into_iter().flatten();
                    Wanted {
                        hop,
                        slot,
                        offer: offer.clone(),
                        names: names.filter(|it| it.slot == slot).copied().collect(),
                    }
                };
                (0..=u8::MAX).zip(&announcement.policies).map(wanted)
            })
    }
}

impl Wanted {
    /// Whether proofs with that bundle are accepted.
    pub fn accepts(&self, manifest: &Manifest) -> bool {
        let own = ListName::of(self.slot, manifest);
        self.offer.is_for(manifest)
            && self.offer.accepts(own.version)
            && (self.names.iter()).all(|it| it.version != own.version || *it == own)
    }

    /// Whether that bundle has the newest list, or a later one that has come into force since.
    pub fn is_met_by(&self, manifest: &Manifest) -> bool {
        let (own, newest) = (manifest.list_version, self.offer.list_version);
        (own == newest && self.accepts(manifest)) || (own > newest && self.offer.is_for(manifest))
    }
}
