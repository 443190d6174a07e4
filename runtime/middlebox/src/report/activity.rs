//! The last day's work, by minute and by device, for the page.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use zkmbc_wire::Verdict;

use super::Event;
use crate::admission::ClientAddress;

pub(super) const KEPT_MINUTES: u64 = 24 * 60;
/// At this many, the half that has been silent longest is forgotten.
const MAX_DEVICES: usize = 8192;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Tally {
    pub proofs: u64,
    pub refusals: u64,
    /// Requests that a trial would have stopped.
    pub trial_denials: u64,
}

#[derive(Clone, Default)]
pub(super) struct Device {
    pub tally: Tally,
    /// Since the middlebox started, as all times here are.
    pub last_seen: Duration,
    pub last_refusal: Option<&'static str>,
}

#[derive(Clone, Default)]
pub struct Activity {
    pub(super) minutes: BTreeMap<u64, Tally>,
    pub(super) devices: HashMap<ClientAddress, Device>,
}

impl Activity {
    pub(super) fn note(&mut self, client: ClientAddress, event: &Event, now: Duration) {
        if self.devices.len() >= MAX_DEVICES && !self.devices.contains_key(&client) {
            let mut times = Vec::from_iter(self.devices.values().map(|it| it.last_seen));
            let median = *times.select_nth_unstable(MAX_DEVICES / 2).1;
            self.devices.retain(|_, it| it.last_seen > median);
        }
        let minute = now.as_secs() / 60;
        while self
            .minutes
            .first_key_value()
            .is_some_and(|(it, _)| it + KEPT_MINUTES <= minute)
        {
            self.minutes.pop_first();
        }
        let device = self.devices.entry(client).or_default();
        device.last_seen = now;
        if let Event::Refused { reason, .. } = event {
            device.last_refusal = Some(reason);
        }
        for tally in [&mut device.tally, self.minutes.entry(minute).or_default()] {
            tally.proofs += u64::from(matches!(event, Event::Proved { .. }));
            tally.refusals += u64::from(matches!(event, Event::Refused { .. }));
            tally.trial_denials +=
                u64::from(matches!(event, Event::Judged(it) if it.verdict == Verdict::Denied));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::{IpAddr, Ipv4Addr};

    use super::*;

    #[test]
    fn neither_many_devices_nor_many_days_take_more_memory() {
        let mut activity = Activity::default();
        let client = |number| IpAddr::from(Ipv4Addr::from_bits(number)).into();
        let event = Event::Proved {
            policy: "p",
            role: "record",
        };
        for number in 0..20_000 {
            activity.note(client(number), &event, Duration::from_secs(30) * number);
        }
        assert!(
            activity.devices.len() <= MAX_DEVICES && activity.devices.contains_key(&client(19_000))
        );
        assert_eq!(activity.minutes.len() as u64, KEPT_MINUTES);
        assert!(activity.minutes.values().all(|it| it.proofs == 2));
    }
}
