use super::*;

#[test]
fn only_one_change_cipher_spec_of_one_byte_passes() {
    let transcript = Transcript::new();
    for payload in [&[2][..], &[1, 1]] {
        assert_client_refused(
            &transcript.handshake,
            record(20, payload),
            "ChangeCipherSpec",
        );
    }
    let once = [
        &transcript.handshake[..],
        &[(Side::Client, record(20, &[1]))],
    ]
    .concat();
    assert_client_refused(&once, record(20, &[1]), "ChangeCipherSpec");
    let finished = [
        &transcript.handshake[..],
        &[(Side::Client, record(23, &[0; 53]))],
    ]
    .concat();
    assert_client_refused(&finished, record(20, &[1]), "out of place");
}

#[test]
fn the_unproved_record_has_exactly_the_length_of_finished() {
    let transcript = Transcript::new();
    for length in [17, 52, 54, 300] {
        assert_client_refused(
            &transcript.handshake,
            record(23, &vec![0; length]),
            "Finished has 53",
        );
    }
}

#[test]
fn there_is_only_one_unproved_record() {
    let transcript = Transcript::new();
    for prefix in [
        transcript.until_finished(),
        transcript.until_open(),
        transcript.until_record(1),
    ] {
        assert_client_refused(&prefix, record(23, &[0; 53]), "has no proof");
        assert_client_refused(&prefix, record(21, &[1, 0]), "out of place");
        assert_client_refused(&prefix, record(22, &[24, 0, 0, 1, 0]), "out of place");
    }
}

#[test]
fn finished_passes_as_it_comes() {
    let transcript = Transcript::new();
    let mut tracker = Tracker::new(&rules(Coverage::EveryRecord), server_address()).unwrap();
    feed(&mut tracker, &transcript.handshake);
    let (start, rest) = transcript.finished.split_at(transcript.finished.len() - 53);
    for piece in [start].into_iter().chain(rest.chunks(1)) {
        assert_eq!(
            feed(&mut tracker, &[(Side::Client, piece.to_vec())]).to_server,
            piece
        );
    }
}

#[test]
fn finished_is_not_looked_for_in_what_the_server_sent_after_the_client_spoke() {
    let transcript = Transcript::new();
    let echo = record(23, &[0xee; 60]);
    let claim = opening(
        transcript.secrets,
        &echo[5..],
        transcript.flight().len() as u32,
        0,
    );
    let (finished, echo) = (
        (Side::Client, transcript.finished.clone()),
        (Side::Server, echo),
    );

    let control = [
        &transcript.handshake[..],
        &[
            echo.clone(),
            finished.clone(),
            (Side::Client, claim.clone()),
        ],
    ];
    assert_eq!(
        run(&rules(Coverage::EveryRecord), &control.concat()).refusal,
        None
    );
    let prefix = [&transcript.handshake[..], &[finished, echo.clone()]].concat();
    assert_client_refused(
        &prefix,
        claim.clone(),
        "outside the server's handshake flight",
    );

    let (start, rest) = transcript.finished.split_at(transcript.finished.len() - 53);
    let prefix = [
        &transcript.handshake[..],
        &[(Side::Client, start.to_vec()), echo],
    ]
    .concat();
    let prefix = [prefix, vec![(Side::Client, rest.to_vec())]].concat();
    assert_client_refused(&prefix, claim, "outside the server's handshake flight");
}

#[test]
fn the_opening_is_checked_against_the_bytes_that_the_tracker_saw() {
    let (transcript, other) = (Transcript::new(), Transcript::new());
    let prefix = transcript.until_finished();
    let payload = transcript.flight()[0].payload().to_vec();
    for false_claim in [
        opening(other.secrets, &payload, 0, 0),
        opening(transcript.secrets, other.flight()[0].payload(), 0, 0),
    ] {
        assert_client_refused(&prefix, false_claim, "the opening does not verify");
    }
    let roomy = [&payload[..], &[0; 64]].concat();
    let into_the_type = opening(transcript.secrets, &roomy, 0, payload.len() as u16 - 48);
    assert_client_refused(&prefix, into_the_type, "outside");
}

#[test]
fn a_commitment_is_canonical_and_set_once() {
    let transcript = Transcript::new();
    let (_, mut large) = frames(&transcript.opening()).remove(0);
    if let Frame::Opening { binding, .. } = &mut large {
        binding.commitment = [0xff; 32];
    }
    assert_client_refused(&transcript.until_finished(), large.encode(0), "canonical");
    assert_client_refused(
        &transcript.until_open(),
        transcript.opening(),
        "one opening",
    );
}

#[test]
fn the_tracker_counts_records_itself() {
    let transcript = Transcript::new();
    assert_client_refused(
        &transcript.until_open(),
        transcript.proved(1),
        "record 0 does not verify",
    );
    assert_client_refused(
        &transcript.until_record(1),
        transcript.proved(0),
        "record 1 does not verify",
    );
}

#[test]
fn a_proof_covers_one_record_and_follows_the_opening() {
    let transcript = Transcript::new();
    let proof = proof_of(&transcript.data[0], 0);
    let mut changed = transcript.data[0].clone();
    changed[5] ^= 1;
    let open = transcript.until_open();
    assert_client_refused(&open, [&proof[..], &changed].concat(), "does not verify");
    assert_client_refused(&open, proof.repeat(2), "a proof has no record");
    assert_client_refused(
        &open,
        [proof.clone(), record(23, &[0; 16])].concat(),
        "16 bytes",
    );
    assert_client_refused(
        &open,
        [&proof[..16389], &transcript.data[0]].concat(),
        "interrupts a frame",
    );
    assert_client_refused(&transcript.until_finished(), proof, "must follow");
}

#[test]
fn under_first_record_only_later_records_pass_unproved() {
    let transcript = Transcript::new();
    let rules = rules(Coverage::FirstRecord);
    let unproved = |index: usize| (Side::Client, transcript.data[index].clone());
    assert_refused(
        &rules,
        &transcript.until_open(),
        unproved(0),
        "record 0 has no proof",
    );
    let script = [transcript.until_record(1), vec![unproved(1), unproved(2)]].concat();
    let output = run(&rules, &script);
    assert_eq!(
        (output.refusal, output.to_server),
        (None, transcript.tls_from(Side::Client))
    );
}

/// Two records have come, and neither proof is verified yet.
fn verifying(transcript: &Transcript, records: [Vec<u8>; 2]) -> (Tracker, [Verification; 2]) {
    let mut tracker = after(&rules(Coverage::EveryRecord), &transcript.until_open());
    tracker.client_bytes(&records.concat(), at(0));
    let jobs = [(); 2].map(|()| match tracker.next_action() {
        Some(Action::Verify(job)) => job,
        other => panic!("{other:?}"),
    });
    assert!(tracker.next_action().is_none());
    (tracker, jobs)
}

fn resume(tracker: &mut Tracker, job: Verification) -> Output {
    let mut output = Output::default();
    tracker.resume(job.run(), at(0));
    output.collect(tracker, at(0));
    output
}

#[test]
fn nothing_passes_before_its_proof_and_every_earlier_one_have_verified() {
    let transcript = Transcript::new();
    let honest = [transcript.proved(0), transcript.proved(1)];
    let (mut tracker, [first, second]) = verifying(&transcript, honest);
    assert_eq!(resume(&mut tracker, second), Output::default());
    assert_eq!(
        resume(&mut tracker, first).to_server,
        transcript.data[..2].concat()
    );

    let false_first = [transcript.proved(2), transcript.proved(1)];
    let (mut tracker, [first, second]) = verifying(&transcript, false_first);
    assert_eq!(resume(&mut tracker, second), Output::default());
    let output = resume(&mut tracker, first);
    assert_eq!(
        (output.reason(), output.to_server),
        (Some(Reason::FalseProof), vec![])
    );
}

#[test]
fn the_result_of_another_connection_passes_nothing() {
    let transcript = Transcript::new();
    let start = || verifying(&transcript, [transcript.proved(0), transcript.proved(1)]);
    let ((mut tracker, _), (_, [foreign, _])) = (start(), start());
    let output = resume(&mut tracker, foreign);
    assert_eq!(
        (output.reason(), output.to_server),
        (Some(Reason::Other), vec![])
    );
}

#[test]
fn a_caller_that_ignores_back_pressure_cannot_fill_memory() {
    let transcript = Transcript::new();
    let mut tracker = after(&rules(Coverage::EveryRecord), &transcript.until_finished());
    tracker.client_bytes(&transcript.opening(), at(0));
    assert!(matches!(tracker.next_action(), Some(Action::Verify(_))));
    assert!(!tracker.wants_client_bytes());
    let flood = vec![(Side::Client, vec![0; 1 << 16]); 20];
    assert!(
        feed(&mut tracker, &flood)
            .refusal
            .unwrap()
            .to_string()
            .contains("too much")
    );
}

#[test]
fn nothing_passes_after_a_refusal() {
    let transcript = Transcript::new();
    let honest_again = [transcript.data[0].clone(), transcript.proved(0)].concat();
    assert_client_refused(&transcript.until_open(), honest_again, "has no proof");
}

#[test]
fn an_opening_has_values_of_the_ciphers_lengths_and_a_disclosure() {
    type Change = fn(&mut Vec<u8>, &mut Option<Vec<u8>>);
    let transcript = Transcript::new();
    let changes: [(Change, _); 4] = [
        (|states, _| states.insert(124, 0), "128 bytes, not 129"),
        (|states, _| states.truncate(127), "128 bytes, not 127"),
        (|_, it| it.as_mut().unwrap().insert(93, 0), "no disclosure"),
        (|_, it| *it = None, "no disclosure"),
    ];
    for (change, words) in changes {
        let (_, mut frame) = frames(&transcript.opening()).remove(0);
        let Frame::Opening {
            inner_states,
            disclosure,
            ..
        } = &mut frame
        else {
            unreachable!()
        };
        change(inner_states, disclosure);
        assert_client_refused(&transcript.until_finished(), frame.encode(0), words);
    }
}
