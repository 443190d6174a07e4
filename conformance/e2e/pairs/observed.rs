//! Requests under one pair of features, and the signs that each feature leaves.

use zkmbc_bundle::SigningKey;
use zkmbc_statement::{Feature, Role};
use zkmbc_wire::{ContentType, Frame, FrameReader, Record};

use super::Pair;
use super::policy::{self, DENIED, KEYWORD, LISTED};
use super::server::{Arrival, REPEATED, Server};
use crate::harness::bundles::Bundles;
use crate::harness::servers::Identity;
use crate::harness::tap::Tap;
use crate::harness::*;
use crate::operations::site::{Site, eventually};

/// Starts the name that is too long for one record.
const SPANNING: &str = "spanning";

pub struct Observed {
    site: Site,
    arrivals: Vec<Arrival>,
    /// What passed between the client and the middlebox.
    connections: Vec<Vec<Message>>,
    /// The queries that the policy denied, of those that one feature alone denies.
    denied_probes: Vec<Feature>,
}

enum Message {
    Frame(Frame),
    /// An encrypted TLS record from the client.
    Record,
}

impl Observed {
    /// Panics unless allowed requests are answered, and a denied one stays away from the server
    /// or else is counted.
    pub fn under(pair: Pair) -> Self {
        let (folder, server) = (tempfile::tempdir().unwrap(), Server::start());
        let files = bundles::compile_text(&policy::text(pair, server.address.port()), STAND_IN);
        let key = folder.path().join("attestor.key");
        SigningKey::generate().unwrap().create(&key).unwrap();
        let settings = format!(
            "attestor_key = {key:?}\naudit = {{ enabled = {}, seconds = 600 }}",
            pair.has(Feature::Audit)
        );
        let site = Site::start(&files.verifier(), &settings);
        let tap = Tap::before_middlebox(site.address);
        let denied_probes = if pair.has(Feature::MaxResponse) {
            attest(&files, &tap, &server)
        } else {
            resolve(pair, &files, &tap, &server, &site)
        };
        eventually("the last proofs", || site.metric("connections ") == 0.0);

        let arrivals = server.arrivals();
        assert_eq!(
            arrivals.iter().any(|it| it.holds(DENIED)),
            pair.has(Feature::Trial)
        );
        assert_eq!(site.metric("bans_total"), 0.0);
        // A client learns the cipher from a refusal of its first hello.
        for refusal in site.decisions("refused") {
            assert_contains(refusal["detail"].as_str().unwrap(), "cipher");
        }
        Self {
            connections: tap.connections().iter().map(|it| messages(it)).collect(),
            site,
            arrivals,
            denied_probes,
        }
    }

    pub fn shows(&self, feature: Feature) -> bool {
        let verified = |role| self.verified(role) > 0;
        let sent = |wanted: fn(&Frame) -> bool| {
            let mut messages = self.connections.iter().flatten();
            messages.any(|it| matches!(it, Message::Frame(frame) if wanted(frame)))
        };
        let (one_sign, another) = match feature {
            Feature::FirstRecord => {
                let verdicts = [Role::Record, Role::Online, Role::Request];
                let verdicts: usize = verdicts.map(|it| self.verified(it)).iter().sum();
                return verdicts < self.arrivals.len();
            }
            Feature::Http2 => {
                // Short queries may use HTTP/2 on connections of their own.
                let spanning = self.arrivals.iter().find(|it| it.holds(SPANNING));
                return spanning
                    .map_or(self.arrivals.iter().any(|it| it.is_http2), |it| it.is_http2);
            }
            Feature::Baseline => (verified(Role::BaselineOpening), {
                !verified(Role::Opening) && !verified(Role::DuplexOpening)
            }),
            Feature::EarlyData => (
                verified(Role::EarlyOpening),
                self.arrivals.iter().any(|it| it.is_early),
            ),
            Feature::MaxRequest => (verified(Role::Append), verified(Role::Request)),
            Feature::MaxResponse => (
                verified(Role::Response),
                sent(|it| matches!(it, Frame::Attestation(_))),
            ),
            Feature::ContentRules => return self.denied_probes.contains(&feature),
            Feature::PrivateList => (
                self.denied_probes.contains(&feature),
                sent(|it| matches!(it, Frame::Evaluated(_))),
            ),
            Feature::Trial => (
                trial_denials(&self.site) > 0.0,
                sent(|it| matches!(it, Frame::Report { report, .. } if report.is_denied)),
            ),
            Feature::Logging => (
                (self.site.decisions("judged").iter()).any(|it| {
                    it["revealed"]["name"]
                        .as_str()
                        .is_some_and(|it| it.ends_with(".example.org"))
                }),
                sent(|it| matches!(it, Frame::Report { report, .. } if !report.values.is_empty())),
            ),
            Feature::Audit => (
                sent(|it| matches!(it, Frame::Announcement(it) if it.audit.is_some())),
                self.connections.iter().any(|it| has_late_proof(it)),
            ),
        };
        assert_eq!(one_sign, another, "the two signs of {feature:?}");
        one_sign
    }

    fn verified(&self, role: Role) -> usize {
        let series = format!(r#"proofs_total{{policy="pair",role="{role}",valid="true"}}"#);
        self.site.metric(&series) as usize
    }
}

/// Gives the features whose probes were denied.
fn attest(files: &Bundles, tap: &Tap, server: &Server) -> Vec<Feature> {
    let (ca, folder) = (Identity::shared().certificate_file(), tempfile::tempdir());
    let is_carried = |path: &str| {
        let url = format!("https://localhost:{}/{path}", server.address.port());
        let mut command = zkmbc(["attest", &format!("--via={}", tap.address), "--ca"]);
        command.arg(ca.path()).arg(files.prover()).arg(url);
        let output = command
            .current_dir(folder.as_ref().unwrap())
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        let has_arrived = server.arrivals().iter().any(|it| it.holds(path));
        let (code, words) = match has_arrived {
            true => (0, ""),
            false => (1, "denied by policy pair"),
        };
        assert_eq!(output.status.code(), Some(code), "{message}");
        assert_contains(&message, words);
        has_arrived
    };
    assert!(!is_carried(DENIED));
    assert!(is_carried("allowed"));
    [
        (Feature::ContentRules, KEYWORD),
        (Feature::PrivateList, LISTED),
    ]
    .into_iter()
    .filter_map(|(feature, path)| (!is_carried(path)).then_some(feature))
    .collect()
}

/// Gives the features whose probes were denied.
fn resolve(pair: Pair, files: &Bundles, tap: &Tap, server: &Server, site: &Site) -> Vec<Feature> {
    let scheme = if pair.has(Feature::Http2) {
        "https"
    } else {
        "tls"
    };
    let upstream = format!("--upstream={scheme}://{HOST}");
    let options = [
        &upstream,
        "--resume",
        "--pads=1",
        "--cache-size=0",
        "--accept=monitor",
        "--accept=dot.qname",
        "--accept=doh.qname",
    ];
    let mut client = client(files, tap.address, server.address, &options);
    let is_carried = |label: &str, domain: &str| {
        let counted = trial_denials(site);
        let answer = kdig(&client, &format!("{label}.{domain}"), &["+edns"]);
        let has_arrived = server.arrivals().iter().any(|it| it.holds(label));
        let outcome = if has_arrived {
            "NOERROR"
        } else {
            "denied by policy pair"
        };
        assert_contains(&answer, outcome);
        assert!(has_arrived || !pair.has(Feature::Trial));
        has_arrived && trial_denials(site) == counted
    };

    // What should be denied goes first, since `prove first_record` judges nothing after that.
    assert!(!is_carried(DENIED, "example.org"));
    let mut probes = vec![
        (Feature::ContentRules, KEYWORD, "example.org"),
        (Feature::PrivateList, LISTED, BLOCKED),
    ];
    probes.sort_by_key(|&(feature, ..)| !pair.has(feature));
    probes.retain(|(_, label, domain)| !is_carried(label, domain));

    for label in ["first", REPEATED, "last"] {
        assert!(is_carried(label, "example.org"));
    }
    if pair.has(Feature::MaxRequest) {
        let long = format!("{0}.{0}.{0}.example.org", "x".repeat(55));
        assert!(!is_carried(DENIED, &long));
        assert!(is_carried(SPANNING, &long));
    }
    // It sends the proofs that it owes.
    client.signal("TERM");
    assert!(client.wait().success());
    probes.into_iter().map(|(feature, ..)| feature).collect()
}

fn trial_denials(site: &Site) -> f64 {
    site.metric(r#"trial_verdicts_total{policy="pair",verdict="denied"}"#)
}

fn messages(records: &[(bool, Record)]) -> Vec<Message> {
    let mut readers = [FrameReader::default(), FrameReader::default()];
    let read = |(is_client, record): &(bool, Record)| {
        if record.kind() == ContentType::Frame {
            let frame = readers[usize::from(*is_client)].push(record.payload());
            return frame.unwrap().map(|(_, frame)| Message::Frame(frame));
        }
        (*is_client && record.kind() == ContentType::Encrypted).then_some(Message::Record)
    };
    records.iter().filter_map(read).collect()
}

/// Whether a record went ahead of its proof.
fn has_late_proof(connection: &[Message]) -> bool {
    // Finished needs no proof, nor does the end of early data.
    let (mut covered, mut records) = (1, 0);
    for message in connection {
        match message {
            Message::Record => records += 1,
            Message::Frame(Frame::EarlyOpening { .. }) => covered += 1,
            Message::Frame(Frame::Record(_) | Frame::Online(_) | Frame::Append { .. }) => {
                if records > covered {
                    return true;
                }
                covered += 1;
            }
            Message::Frame(_) => {}
        }
    }
    false
}
