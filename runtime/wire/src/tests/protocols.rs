//! A connection speaks its policy's protocol, and names its server.

use zkmbc_statement::Protocol;

use super::peers::Peers;
use super::*;

/// The tracker, and what it makes of a hello with these offers.
fn greet(policy: Policy, settings: Settings, server: &str, offers: &[&str]) -> (Tracker, Output) {
    let mut peers = Peers::new();
    (peers.client.alpn_protocols).extend(offers.iter().map(|it| it.as_bytes().to_vec()));
    peers.client.enable_sni = !policy.binds_name;
    let rules = Rules::of(vec![policy], settings).unwrap();
    let mut tracker = Tracker::new(&rules, server.parse().unwrap()).unwrap();
    let output = feed(&mut tracker, &peers.connect().handshake[..1]);
    assert_eq!(output.to_server.is_empty(), output.refusal.is_some());
    (tracker, output)
}

fn speaking(protocol: Protocol, scope: Scope) -> Policy {
    Policy {
        protocol: Some(protocol),
        ..P.policy(scope, Coverage::EveryRecord)
    }
}

#[test]
fn the_port_and_the_offer_must_be_those_of_the_policys_protocol() {
    use Protocol::{Doh, Dot, Http};
    let (wrong_port, wrong_offer) = (Some(Reason::Scope), Some(Reason::Unsupported));
    for (protocol, port, offers, reason) in [
        (Doh, 443, &["h2", "http/1.1"][..], None),
        (Http, 8443, &["http/1.1", "::"], None),
        (Dot, 853, &["dot"], None),
        (Dot, 443, &[], None),
        (Doh, 853, &["http/1.1"], wrong_port),
        (Http, 53, &["http/1.1"], wrong_port),
        (Doh, 443, &["http/1.1", "dot"], wrong_offer),
        (Doh, 443, &[], wrong_offer),
        (Http, 443, &["imap"], wrong_offer),
        (Dot, 853, &["dot", "h2"], wrong_offer),
    ] {
        let (policy, server) = (speaking(protocol, Scope::Any), format!("192.0.2.1:{port}"));
        let (_, output) = greet(policy, Settings::default(), &server, offers);
        assert_eq!(output.reason(), reason, "{protocol:?} {port} {offers:?}");
    }
}

/// A client that ran into the limit on its length would be excused the proofs that it owes.
#[test]
fn a_doh_connection_on_a_port_that_nobody_named_gets_no_audit_mode() {
    let audit = Some(Audit {
        records: 4,
        within: Duration::from_secs(1),
    });
    let settings = Settings {
        audit,
        ..Settings::default()
    };
    for (scope, server, expected) in [
        (Scope::Any, "192.0.2.1:8853", None),
        (Scope::Port(8853), "192.0.2.1:8853", audit),
        (Scope::Any, "192.0.2.1:443", audit),
    ] {
        let (_, output) = greet(speaking(Protocol::Doh, scope), settings, server, &["h2"]);
        let announced = frames(&output.to_client);
        assert!(
            matches!(&announced[..], [(_, Frame::Announcement(it)), _] if it.audit == expected)
        );
    }
}

#[test]
fn with_no_name_in_the_hello_a_bound_host_can_only_be_an_ipv4_address() {
    for (server, reason) in [
        ("192.0.2.1:443", None),
        ("[2001:db8::1]:443", Some(Reason::Scope)),
    ] {
        let policy = Policy {
            binds_name: true,
            ..speaking(Protocol::Http, Scope::Any)
        };
        let (tracker, output) = greet(policy, Settings::default(), server, &["http/1.1"]);
        assert_eq!((output.reason(), tracker.bound_name()), (reason, None));
    }
}
