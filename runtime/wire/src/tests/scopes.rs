use super::hellos::{client_hello, names};
use super::*;

fn rules_of(scopes: &[(&'static str, Scope)], uncovered: Uncovered) -> Rules {
    let policy = |&(policy, ref scope): &(_, Scope)| {
        StandIn { policy, ..P }.policy(scope.clone(), Coverage::EveryRecord)
    };
    let settings = Settings {
        uncovered,
        ..Settings::default()
    };
    Rules::of(scopes.iter().map(policy).collect(), settings).unwrap()
}

fn host(name: &str) -> Scope {
    Scope::And(vec![Scope::Port(853), Scope::Host(name.into())])
}

#[test]
fn the_scope_chooses_whose_proofs_count() {
    let transcript = Transcript::new();
    let ours = rules_of(
        &[("q", host("other.example")), ("p", host(HOST))],
        Uncovered::Deny,
    );
    assert_eq!(
        run(&ours, &transcript.honest()).to_server,
        transcript.tls_from(Side::Client)
    );
    let theirs = rules_of(
        &[("q", host(HOST)), ("p", host("other.example"))],
        Uncovered::Deny,
    );
    let opening = (Side::Client, transcript.opening());
    assert_refused(
        &theirs,
        &transcript.until_finished(),
        opening,
        "does not verify",
    );
}

#[test]
fn where_scopes_overlap_every_policy_needs_its_own_proof_on_one_opening() {
    let rules = rules_of(&[("q", host(HOST)), ("p", Scope::Any)], Uncovered::Relay);
    let transcript = Transcript::new();
    let (open, data) = (transcript.until_open(), &transcript.data[0]);
    let proof = |policy, slot| StandIn { policy, slot, ..P }.record(data, 0).encode(0);
    let output = send(
        &mut after(&rules, &open),
        &[&proof("q", 1), &proof("p", 0), data],
        0,
    );
    assert_eq!((output.refusal, &output.to_server), (None, data));
    for (proofs, words) in [
        (proof("p", 0), "no proof for policy q"),
        (proof("q", 1), "no proof for policy p"),
        (proof("p", 0).repeat(2), "a proof has no record"),
        (
            [proof("p", 0), proof("p", 1)].concat(),
            "does not verify under policy q",
        ),
        (proof("q", 2), "no policy has slot 2"),
    ] {
        assert_refused(
            &rules,
            &open,
            (Side::Client, [proofs, data.clone()].concat()),
            words,
        );
    }
}

#[test]
fn uncovered_traffic_is_refused_unless_it_is_to_be_relayed() {
    let elsewhere = [("p", Scope::Port(443))];
    let refusal = Tracker::new(&rules_of(&elsewhere, Uncovered::Deny), server_address()).err();
    assert_eq!(
        refusal.unwrap().to_string(),
        "no policy covers 192.0.2.1:853"
    );
    let script = [
        (Side::Server, b"220 hello".to_vec()),
        (Side::Client, b"EHLO".to_vec()),
    ];
    let output = run(&rules_of(&elsewhere, Uncovered::Relay), &script);
    assert_eq!(
        (&output.to_client, &output.to_server),
        (&script[0].1, &script[1].1)
    );

    let other_host = [("p", host("other.example"))];
    let transcript = Transcript::new();
    let hello = transcript.handshake[0].clone();
    assert_refused(
        &rules_of(&other_host, Uncovered::Deny),
        &[],
        hello,
        "no policy covers host",
    );
    let script = [
        transcript.until_finished(),
        vec![(Side::Client, transcript.data.concat())],
    ]
    .concat();
    let output = run(&rules_of(&other_host, Uncovered::Relay), &script);
    assert_eq!(output.to_server, transcript.tls_from(Side::Client));
    assert_eq!(output.to_client, transcript.tls_from(Side::Server));
}

#[test]
fn an_unreadable_or_respelled_name_does_not_leave_a_scope() {
    let rules = rules_of(&[("p", host(HOST))], Uncovered::Relay);
    for (list, words) in [
        (&["DNS.Example.NET"][..], "does not offer TLS 1.3"),
        (&["dns.example.net."], "one plain host"),
        (&["other.example", HOST], "one plain host"),
    ] {
        assert_refused(
            &rules,
            &[],
            (Side::Client, client_hello(&[(0, &names(list))])),
            words,
        );
    }
    assert_refused(&rules, &[], (Side::Client, b"GET /".to_vec()), "not TLS");
}

#[test]
fn a_browsers_hello_is_relayed_unless_a_policy_covers_the_name_that_it_shows() {
    let rules = rules_of(&[("p", host(HOST))], Uncovered::Relay);
    let hello = |name: &str| {
        (
            Side::Client,
            client_hello(&[(0, &names(&[name])), (0xfe0d, &[0])]),
        )
    };
    for name in ["other.example", "other.example."] {
        assert_eq!(run(&rules, &[hello(name)]).to_server, hello(name).1);
    }
    for name in [HOST.to_owned(), format!("{HOST}.")] {
        assert_refused(&rules, &[], hello(&name), "Encrypted Client Hello");
    }
    assert_refused(&rules, &[], hello(&format!("{HOST}..")), "one plain host");
}
