//! `client` and `time` in a scope.

use std::net::IpAddr;
use std::time::UNIX_EPOCH;

use super::*;

const STUDENT: [u8; 4] = [10, 1, 2, 3];
const EIGHT: u64 = 8 * 3600;

fn policy(policy: &'static str, scope: Scope) -> Policy {
    StandIn { policy, ..P }.policy(scope, Coverage::EveryRecord)
}

fn lesson() -> Scope {
    Scope::Time("08:00-09:00 UTC".parse().unwrap())
}

fn set_time(rules: &Rules, seconds: u64) {
    rules.set_clock(move || UNIX_EPOCH + Duration::from_secs(seconds));
}

fn rules_at(seconds: u64, policies: Vec<Policy>, settings: Settings) -> Rules {
    let rules = Rules::of(policies, settings).unwrap();
    set_time(&rules, seconds);
    rules
}

#[test]
fn a_client_gets_the_policies_of_its_own_network() {
    let of = |name, network: &str| policy(name, Scope::Client(network.parse().unwrap()));
    let rules = Rules::of(
        vec![of("p", "10.1.0.0/16"), of("q", "10.2.0.0/16")],
        Settings::default(),
    )
    .unwrap();
    let transcript = Transcript::new();
    let refusal = |client: &str| {
        let tracker = Tracker::for_client(&rules, server_address(), client.parse().unwrap());
        tracker
            .map_or_else(Some, |mut it| feed(&mut it, &transcript.honest()).refusal)
            .map(|it| it.to_string())
    };
    assert_eq!(
        [refusal("10.1.2.3"), refusal("::ffff:10.1.2.3")],
        [None, None]
    );
    assert!(
        refusal("10.2.0.1")
            .unwrap()
            .contains("does not verify under policy q")
    );
    assert!(
        refusal("10.3.0.1")
            .unwrap()
            .ends_with("for client 10.3.0.1")
    );

    assert_refused(
        &rules,
        &[],
        transcript.handshake[0].clone(),
        "depends on the client's address",
    );
    let mut tracker = Tracker::new(&rules, server_address()).unwrap();
    tracker.set_client(IpAddr::from(STUDENT));
    assert_eq!(feed(&mut tracker, &transcript.honest()).refusal, None);
}

#[test]
fn no_record_passes_on_an_open_connection_once_a_lesson_has_begun() {
    let policies = vec![policy("p", Scope::Any), policy("q", lesson())];
    let (rules, transcript) = (
        rules_at(EIGHT - 5, policies, Settings::default()),
        Transcript::new(),
    );
    let mut tracker = Tracker::new(&rules, server_address()).unwrap();
    let output = feed(&mut tracker, &transcript.until_record(1));
    assert!(frames(&output.to_client).contains(&(0, Frame::Period(Duration::from_secs(5)))));
    assert_eq!((output.refusal, tracker.deadline()), (None, Some(at(5))));

    set_time(&rules, EIGHT);
    let output = send(&mut tracker, &[&transcript.proved(1)], 0);
    assert_eq!(
        (output.reason(), output.to_server),
        (Some(Reason::Closing), vec![])
    );
}

#[test]
fn a_relayed_connection_ends_when_a_lesson_begins() {
    let settings = Settings {
        uncovered: Uncovered::Relay,
        ..Settings::default()
    };
    let (rules, transcript) = (
        rules_at(0, vec![policy("q", lesson())], settings),
        Transcript::new(),
    );
    let mut tracker = after(&rules, &transcript.until_finished());
    assert_eq!(
        (tracker.phase(), tracker.deadline()),
        (Phase::Relay, Some(at(60)))
    );
    set_time(&rules, EIGHT);
    let output = send(&mut tracker, &[&transcript.data[0]], 0);
    assert_eq!(
        (output.reason(), output.to_server),
        (Some(Reason::Closing), vec![])
    );
}

#[test]
fn after_its_hours_a_connection_is_asked_to_leave_or_else_cut() {
    let transcript = Transcript::new();
    for (uncovered, reason) in [
        (Uncovered::Relay, None),
        (Uncovered::Deny, Some(Reason::Closing)),
    ] {
        let rules = rules_at(
            EIGHT,
            vec![policy("p", lesson())],
            Settings {
                uncovered,
                ..Settings::default()
            },
        );
        let mut tracker = after(&rules, &transcript.until_open());
        set_time(&rules, EIGHT + 3600);
        let output = send(&mut tracker, &[&transcript.proved(0)], 0);
        assert_eq!(
            (output.reason(), output.to_server.is_empty()),
            (reason, reason.is_some())
        );
        let is_closing = |it: &(u8, Frame)| matches!(&it.1, Frame::Announcement(it) if it.closing);
        assert_eq!(
            frames(&output.to_client).iter().any(is_closing),
            reason.is_none()
        );
    }
}

#[test]
fn a_reload_that_adds_hours_is_followed_by_open_connections() {
    let (rules, transcript) = (
        rules_at(0, P.everywhere(), Settings::default()),
        Transcript::new(),
    );
    let mut tracker = after(&rules, &transcript.until_open());
    let policies = vec![policy("p", Scope::Any), policy("q", lesson())];
    rules.replace(policies, Settings::default(), at(0)).unwrap();
    assert_eq!(
        send(&mut tracker, &[&transcript.proved(0)], 0).refusal,
        None
    );
    set_time(&rules, EIGHT);
    assert_eq!(
        send(&mut tracker, &[&transcript.proved(1)], 0).to_server,
        b""
    );
}

#[test]
fn the_start_of_a_lesson_cannot_excuse_a_missing_proof() {
    let audit = Some(Audit {
        records: 4,
        within: Duration::from_secs(10),
    });
    let policies = vec![policy("p", Scope::Any), policy("q", lesson())];
    let (rules, transcript) = (
        rules_at(
            EIGHT - 1,
            policies,
            Settings {
                audit,
                ..Settings::default()
            },
        ),
        Transcript::new(),
    );
    assert_refused(
        &rules,
        &transcript.until_open(),
        (Side::Client, transcript.data[0].clone()),
        "has no proof",
    );
}
