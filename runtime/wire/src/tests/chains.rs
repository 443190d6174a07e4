use super::*;

/// The script as the nearer of two middleboxes sees it, up to the opening.
fn with_next_hop(transcript: &Transcript) -> Script {
    let mut script = transcript.until_open();
    script.insert(1, (Side::Server, announcement().encode(0)));
    script
}

#[test]
fn frames_pass_between_the_client_and_a_later_hop_with_their_count_changed() {
    let (transcript, mut tracker) = (Transcript::new(), after(&rules(Coverage::EveryRecord), &[]));
    let output = feed(&mut tracker, &with_next_hop(&transcript));
    assert_eq!(
        frames(&output.to_client),
        [(0, announcement()), (0, lists()), (1, announcement())]
    );

    let data = &transcript.data[0];
    let theirs = StandIn { policy: "q", ..P }.record(data, 0);
    let output = send(&mut tracker, &[&theirs.encode(1), &transcript.proved(0)], 0);
    assert_eq!(output.to_server, [theirs.encode(0), data.clone()].concat());
}

#[test]
fn a_proof_for_a_later_hop_does_not_count_here() {
    let transcript = Transcript::new();
    let mut script = with_next_hop(&transcript);
    script.push((Side::Client, P.record(&transcript.data[0], 0).encode(1)));
    assert_client_refused(&script, transcript.data[0].clone(), "record 0 has no proof");
}

#[test]
fn no_frame_goes_to_a_hop_that_has_not_announced_itself() {
    let transcript = Transcript::new();
    let smuggled = Frame::Unknown {
        kind: 200,
        body: b"smuggled".to_vec(),
    };
    assert_client_refused(
        &transcript.until_open(),
        smuggled.encode(1),
        "has not announced",
    );
    assert_client_refused(
        &with_next_hop(&transcript),
        smuggled.encode(2),
        "has not announced",
    );
}

#[test]
fn a_hop_announces_itself_before_the_server_speaks_or_not_at_all() {
    let transcript = Transcript::new();
    let forged = || (Side::Server, announcement().encode(0));
    assert_refused(
        &rules(Coverage::EveryRecord),
        &transcript.handshake,
        forged(),
        "out of place",
    );
    let last = Rules::of(
        P.everywhere(),
        Settings {
            onward_hops: 0,
            ..Settings::default()
        },
    );
    assert_refused(
        &last.unwrap(),
        &transcript.handshake[..1],
        forged(),
        "too many middleboxes",
    );
}
