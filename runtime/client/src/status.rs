//! What a client says of itself. Only the device's own page holds a name that was asked for.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use tokio::time::{sleep, timeout};

use crate::proving::Terms;
use crate::{Error, lock};

const DENIALS_KEPT: usize = 100;

const LONGEST_SETTLING: Duration = Duration::from_secs(20);

#[derive(Clone, Default, Serialize)]
pub(crate) struct Counters {
    pub requests: u64,
    pub cache_hits: u64,
    pub denied: u64,
    pub failed: u64,
    /// Turned away under overload.
    pub shed: u64,
    /// Answered together with an equal query.
    pub merged: u64,
    pub opening_proofs: u64,
    pub early_opening_proofs: u64,
    pub append_proofs: u64,
    pub request_proofs: u64,
    pub pad_proofs: u64,
    pub online_proofs: u64,
    pub record_proofs: u64,
    pub fetched_bytes: u64,
}

#[derive(Clone, Serialize)]
pub(crate) struct PolicyStatus {
    pub name: String,
    pub hop: u8,
    pub backend: String,
    pub list_version: u64,
    pub policy_digest: String,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ConnectionState {
    #[default]
    Connecting,
    Fetching,
    #[serde(rename = "proving the opening")]
    ProvingOpening,
    Open,
    Closed,
}

/// One server's connection.
#[derive(Clone, Default, Serialize)]
pub(crate) struct UpstreamStatus {
    pub server: String,
    pub state: ConnectionState,
    pub error: Option<String>,
    pub pads_ready: usize,
    /// In audit mode.
    pub proofs_owed: usize,
    pub policies: Vec<PolicyStatus>,
    #[serde(skip)]
    pub network: Option<Network>,
}

/// What lay on the way of a server's latest connection.
#[derive(Clone)]
pub(crate) struct Network {
    pub via: Option<String>,
    pub terms: Arc<Terms>,
    /// Whether the user has accepted all that its policies would learn.
    pub is_accepted: bool,
    pub is_pinned: bool,
}

#[derive(Clone)]
pub(crate) struct RecentDenial {
    /// The name of a query, or the server of a request.
    pub subject: String,
    pub policy: String,
    pub reason: String,
    pub times: u64,
    pub last: SystemTime,
}

/// A client at one moment, as `zkmbc status --json` gives it.
#[derive(Serialize)]
pub struct Status {
    version: u32,
    role: &'static str,
    release: &'static str,
    healthy: bool,
    counters: Counters,
    upstreams: Vec<UpstreamStatus>,
}

/// A view of a running [`Client`](crate::Client). Clones share it.
#[derive(Clone, Default)]
pub struct Monitor {
    counters: Arc<Mutex<Counters>>,
    upstreams: Arc<Mutex<Vec<Weak<Mutex<UpstreamStatus>>>>>,
    /// The latest first.
    denials: Arc<Mutex<VecDeque<RecentDenial>>>,
}

impl Monitor {
    pub fn status(&self) -> Status {
        let upstreams = self.upstreams();
        Status {
            version: 1,
            role: "client",
            release: env!("CARGO_PKG_VERSION"),
            healthy: upstreams.is_empty() || upstreams.iter().any(|it| it.error.is_none()),
            counters: lock(&self.counters).clone(),
            upstreams,
        }
    }

    /// A page of HTML for the device's user. It has the names that were lately denied, so it must
    /// not leave the device.
    pub fn page(&self) -> String {
        let denials = Vec::from(lock(&self.denials).clone());
        crate::page::page(&self.upstreams(), &denials)
    }

    /// Waits up to 20 seconds for proofs that are owed in audit mode. Leaving without them is a ban.
    pub async fn owed_proofs_sent(&self) {
        let sending = async {
            while self.upstreams().iter().any(|it| it.proofs_owed > 0) {
                sleep(Duration::from_millis(10)).await;
            }
        };
        let _ = timeout(LONGEST_SETTLING, sending).await;
    }

    pub(crate) fn count(&self, change: impl FnOnce(&mut Counters)) {
        change(&mut lock(&self.counters));
    }

    /// A failure comes with its [`RecentDenial::subject`].
    pub(crate) fn count_request(&self, failure: Option<(&Error, String)>) {
        let error = failure.as_ref().map(|it| it.0);
        if let Some((Error::Denied { policy, reason }, subject)) = failure {
            let mut denials = lock(&self.denials);
            let same = denials
                .iter()
                .position(|it| (&it.subject, &it.policy, &it.reason) == (&subject, policy, reason));
            let times = same
                .and_then(|it| denials.remove(it))
                .map_or(1, |it| it.times + 1);
            denials.push_front(RecentDenial {
                subject,
                policy: policy.clone(),
                reason: reason.clone(),
                times,
                last: SystemTime::now(),
            });
            denials.truncate(DENIALS_KEPT);
        }
        self.count(|it| {
            it.requests += 1;
            match error {
                Some(Error::Denied { .. }) => it.denied += 1,
                Some(Error::Busy) => it.shed += 1,
                Some(_) => it.failed += 1,
                None => {}
            }
        });
    }

    /// It shows until the last handle is dropped.
    pub(crate) fn add_upstream(&self, server: String) -> Arc<Mutex<UpstreamStatus>> {
        let upstream = Arc::new(Mutex::new(UpstreamStatus {
            server,
            ..UpstreamStatus::default()
        }));
        let mut upstreams = lock(&self.upstreams);
        upstreams.retain(|it| it.strong_count() > 0);
        upstreams.push(Arc::downgrade(&upstream));
        upstream
    }

    fn upstreams(&self) -> Vec<UpstreamStatus> {
        let upstreams = lock(&self.upstreams);
        upstreams
            .iter()
            .filter_map(Weak::upgrade)
            .map(|it| lock(&it).clone())
            .collect()
    }
}
