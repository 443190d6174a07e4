//! Every pair of channel features, between the real client and the real middlebox.
//!
//! A pair carries requests with both features in effect, or [`conflict`] says why it cannot.

mod observed;
mod policy;
mod server;

use std::fs;
use std::panic::catch_unwind;

use zkmbc_statement::{Feature, conflict};

use self::observed::Observed;
use crate::harness::*;

#[derive(Clone, Copy, Debug)]
struct Pair(Feature, Feature);

impl Pair {
    fn has(self, feature: Feature) -> bool {
        self.0 == feature || self.1 == feature
    }

    /// The feature that a connection goes without, if the two conflict. With none, the policy is an error.
    fn optional(self) -> Option<Feature> {
        if self.has(Feature::EarlyData) && self.has(Feature::Http2) {
            return Some(Feature::EarlyData);
        }
        [Feature::Audit, Feature::Http2]
            .into_iter()
            .find(|&it| self.has(it))
    }
}

#[test]
fn every_pair_of_features_carries_a_request_or_is_refused_with_its_reason() {
    if lacks(&["kdig"]) {
        return;
    }
    let _turn = turn();
    let mut failed = Vec::new();
    for (index, &first) in Feature::ALL.iter().enumerate() {
        for &second in &Feature::ALL[index + 1..] {
            let pair = Pair(first, second);
            println!("{pair:?}");
            failed.extend(catch_unwind(|| try_pair(pair)).err().map(|_| pair));
        }
    }
    assert!(failed.is_empty(), "{failed:?}");
}

#[test]
fn the_manual_gives_each_conflict_with_its_reason() {
    let manual = include_str!("../../../docs/channels.md").to_lowercase();
    let pairs = (Feature::ALL.iter()).flat_map(|&a| Feature::ALL.map(|b| conflict(a, b)));
    for conflict in pairs.flatten() {
        let reason = conflict.reason.to_lowercase();
        assert!(manual.contains(&reason), "{conflict}");
    }
}

fn try_pair(pair: Pair) {
    let [forwards, backwards] = [conflict(pair.0, pair.1), conflict(pair.1, pair.0)];
    let reason = forwards.map(|it| it.reason);
    assert_eq!(reason, backwards.map(|it| it.reason));
    match (reason, pair.optional()) {
        // One word asks for either, so no policy can have both.
        (Some(_), _) if pair.has(Feature::MaxResponse) && pair.has(Feature::Logging) => {}
        (None, _) => assert_carried(pair, None),
        (Some(_), Some(dropped)) => assert_carried(pair, Some(dropped)),
        (Some(reason), None) => assert_refused(pair, reason),
    }
}

/// Features outside the pair must show no effect, which keeps each sign of an effect honest.
fn assert_carried(pair: Pair, dropped: Option<Feature>) {
    let observed = Observed::under(pair);
    for feature in Feature::ALL {
        let is_expected = pair.has(feature) && dropped != Some(feature);
        assert_eq!(
            observed.shows(feature),
            is_expected,
            "the effect of {feature:?} under {pair:?}"
        );
    }
}

fn assert_refused(pair: Pair, reason: &str) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("pair.zkmb"), policy::text(pair, 443)).unwrap();
    fs::write(folder.path().join("blocked.txt"), BLOCKED).unwrap();
    // A diagnostic is wrapped, and framed with lines that are not ASCII.
    let letters = |text: &str| text.replace(|it: char| !it.is_ascii_graphic(), "");
    for command in ["check", "compile"] {
        let mut command = zkmbc([command, "pair.zkmb"]);
        let output = command.current_dir(&folder).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{message}");
        assert!(
            letters(&message).contains(&letters(reason)),
            "no {reason:?} in:\n{message}"
        );
    }
}
