//! `mode monitor`, and fields in the log.

use zkmbc_statement::{FieldName, LoggedValue, Report, Reveal, Spelling};

use super::peers::Peers;
use super::*;

fn policy(stand_in: StandIn, change: impl FnOnce(&mut Channel)) -> Policy {
    let mut policy = stand_in.policy(Scope::Any, Coverage::EveryRecord);
    let mut channel = policy.plan.channel().clone();
    change(&mut channel);
    policy.plan = Plan::new(&channel, None, [], 1).into();
    policy
}

fn trial() -> Rules {
    Rules::of(
        vec![policy(P, |it| it.is_trial = true)],
        Settings::default(),
    )
    .unwrap()
}

fn plain_hello() -> Vec<u8> {
    let mut peers = Peers::new();
    peers.client.alpn_protocols.clear();
    peers.connect().handshake.remove(0).1
}

fn denied() -> Report {
    Report {
        is_denied: true,
        values: Vec::new(),
    }
}

/// The record after its frames, whose proof is that of `proved`.
fn reported(transcript: &Transcript, index: usize, [said, proved]: [&Report; 2]) -> Vec<u8> {
    let statement = |report: &Report| {
        let mut public = public(&transcript.data[index], index as u64);
        public.shown.report = report.clone();
        Statement::Record(public)
    };
    let frames = Frame::carrying(&statement(said), P.prove(&statement(proved)));
    frames
        .iter()
        .flat_map(|it| it.encode(0))
        .chain(transcript.data[index].clone())
        .collect()
}

fn verdicts(tracker: &mut Tracker) -> Vec<Verdict> {
    std::iter::from_fn(|| tracker.next_finding())
        .map(|it| it.verdict)
        .collect()
}

#[test]
fn a_verdict_counts_only_with_its_own_proof() {
    let transcript = Transcript::new();
    let mut tracker = after(&trial(), &transcript.until_open());
    let honest = [
        transcript.proved(0),
        reported(&transcript, 1, [&denied(); 2]),
    ]
    .concat();
    assert_eq!(
        send(&mut tracker, &[&honest], 0).to_server,
        transcript.data[..2].concat()
    );
    assert_eq!(verdicts(&mut tracker), [Verdict::Allowed, Verdict::Denied]);

    let output = send(
        &mut tracker,
        &[&reported(&transcript, 2, [&Report::default(), &denied()])],
        0,
    );
    assert_eq!(
        (output.reason(), verdicts(&mut tracker)),
        (Some(Reason::FalseProof), vec![])
    );
}

#[test]
fn after_a_concession_nothing_counts_as_allowed() {
    let (transcript, concede) = (Transcript::new(), Frame::Concede(0).encode(0));
    let mut tracker = after(&trial(), &transcript.until_open());
    let sent = transcript.data[..2].concat();
    assert_eq!(send(&mut tracker, &[&concede, &sent], 0).to_server, sent);
    assert_eq!(
        send(&mut tracker, &[&transcript.proved(2)], 0).reason(),
        Some(Reason::Malformed)
    );
    assert_eq!(verdicts(&mut tracker), [Verdict::Denied, Verdict::Unproved]);

    let after_proof = [proof_of(&transcript.data[0], 0), concede.clone()].concat();
    for bytes in [concede.repeat(2), after_proof] {
        assert_refused(
            &trial(),
            &transcript.until_open(),
            (Side::Client, bytes),
            "cannot be conceded",
        );
    }
}

#[test]
fn an_enforced_policy_takes_neither_a_denied_verdict_nor_a_concession() {
    let (transcript, concede) = (Transcript::new(), |slot| Frame::Concede(slot).encode(0));
    let open = transcript.until_open();
    assert_client_refused(
        &open,
        reported(&transcript, 0, [&denied(); 2]),
        "no proof is about",
    );
    let policies = [
        P.everywhere().remove(0),
        policy(StandIn { policy: "q", ..P }, |it| it.is_trial = true),
    ];
    let both = Rules::of(policies.into(), Settings::default()).unwrap();
    for (slot, words) in [(0, "cannot be conceded"), (1, "no proof for policy p")] {
        assert_refused(
            &both,
            &open,
            (
                Side::Client,
                [concede(slot), transcript.data[0].clone()].concat(),
            ),
            words,
        );
    }
    assert_refused(
        &both,
        &[],
        (Side::Client, plain_hello()),
        "knows nothing of proofs",
    );
}

#[test]
fn a_program_that_makes_no_proofs_is_relayed_under_a_trial_and_counted() {
    let hello = plain_hello();
    let mut tracker = Tracker::new(&trial(), server_address()).unwrap();
    assert_eq!(send(&mut tracker, &[&hello], 0).to_server, hello);
    assert_eq!(
        (tracker.phase(), verdicts(&mut tracker)),
        (Phase::Relay, vec![Verdict::NoClient])
    );
}

#[test]
fn a_logged_value_is_the_proved_one_and_stays_text() {
    let field = FieldName {
        protocol: "dot".into(),
        field: "qname".into(),
        argument: None,
    };
    let logged = vec![Reveal {
        name: "name".into(),
        field,
        spelling: Spelling::Name,
    }];
    let rules = Rules::of(
        vec![policy(P, |it| it.logged = logged)],
        Settings::default(),
    )
    .unwrap();
    let [sent, other] = [b"b\n.a.", b"bb.a."].map(|it| Report {
        is_denied: false,
        values: vec![LoggedValue::start_of(it)],
    });
    let transcript = Transcript::new();
    let mut tracker = after(&rules, &transcript.until_open());
    send(&mut tracker, &[&reported(&transcript, 0, [&sent; 2])], 0);
    assert_eq!(
        tracker.next_finding().unwrap().revealed,
        [("name".into(), "a.\\nb".into())]
    );
    let output = send(
        &mut tracker,
        &[&reported(&transcript, 1, [&other, &sent])],
        0,
    );
    assert_eq!((output.to_server, tracker.next_finding()), (vec![], None));
}

#[test]
fn a_trial_that_cannot_share_a_connection_is_left_out_and_stops_nothing() {
    let mut unfit = policy(StandIn { policy: "a", ..P }, |it| it.is_trial = true);
    unfit.is_on_bits = true;
    let rules = Rules::of(vec![unfit, P.everywhere().remove(0)], Settings::default()).unwrap();
    let mut tracker = after(&rules, &Transcript::new().honest());
    assert_eq!(
        (tracker.records(), verdicts(&mut tracker)),
        (3, vec![Verdict::LeftOut])
    );
}
