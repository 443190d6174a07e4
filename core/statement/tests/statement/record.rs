use zkmbc_r1cs::Scalar;
use zkmbc_statement::{Channel, Cipher, Coverage, Error, Opening, Pad, RecordPublic, TrafficKey};

fn key(cipher: Cipher) -> TrafficKey {
    TrafficKey::from_traffic_secret(cipher, &[1; 32])
}

#[test]
fn a_record_opens_only_under_its_sequence_number() {
    for key in Cipher::ALL.map(key) {
        let record = key.seal(5, b"hello").unwrap();
        assert_eq!(record[..5], [23, 3, 3, 0, 22]);
        assert_eq!(key.open(5, &record[5..]), Ok((23, b"hello".to_vec())));
        assert_eq!(
            key.open(6, &record[5..]),
            Err(Error::Decryption { sequence: 6 })
        );
    }
}

#[test]
fn lengths_that_tls_forbids_are_errors() {
    for length in [0, 16, 16_384 + 18, 70_000] {
        let public = RecordPublic::new(Cipher::Aes128, &vec![0; length], 0, Scalar::from(0));
        assert_eq!(public, Err(Error::RecordLength { length }));
    }
    assert!(key(Cipher::Aes128).seal(0, &[0; 16_385]).is_err());
    assert!(TrafficKey::new(Cipher::Aes128, &[0; 32], [0; 12]).is_err());
}

#[test]
fn a_record_over_max_record_has_a_statement_only_under_first_record() {
    let public = RecordPublic::sealing(&key(Cipher::Aes128), 0, b"hello").unwrap();
    let refusal = |max_record, coverage| {
        let channel = Channel::new(vec![Cipher::Aes128], max_record, coverage);
        public.inputs(&channel, Scalar::from(0), &[]).err()
    };
    assert_eq!(refusal(5, Coverage::EveryRecord), None);
    assert_eq!(refusal(4, Coverage::FirstRecord), None);
    assert_eq!(
        refusal(4, Coverage::EveryRecord),
        Some(Error::RecordTooLong {
            length: 5,
            max_record: 4
        })
    );
}

#[test]
fn debug_output_holds_no_secret() {
    let Opening { secret, key, .. } = Opening::sample(Cipher::Aes128, 0);
    assert_eq!(
        format!("{secret:?} {key:?}"),
        "OpeningSecret(..) TrafficKey(aes128, ..)"
    );
}

#[test]
fn a_pad_serves_only_its_own_record() {
    let own = key(Cipher::Aes128);
    let record = RecordPublic::sealing(&own, 5, b"hello").unwrap();
    let refusal = |key: &TrafficKey, sequence, length| {
        record
            .online_inputs(
                Pad::new(key, sequence, length).public(),
                Scalar::from(0),
                &[],
            )
            .err()
    };
    assert_eq!(refusal(&own, 5, 5), None);
    assert_eq!(
        refusal(&own, 5, 4),
        Some(Error::PadTooShort {
            length: 5,
            covered: 4
        })
    );
    let other_key = TrafficKey::from_traffic_secret(Cipher::Aes128, &[2; 32]);
    for (key, sequence) in [(&own, 6), (&other_key, 5), (&key(Cipher::ChaCha20), 5)] {
        assert_eq!(
            refusal(key, sequence, 5),
            Some(Error::ForeignPad { sequence: 5 })
        );
    }
}

/// Otherwise the middlebox could test a guess of the plaintext against the commitment.
#[test]
fn two_commitments_to_one_keystream_differ() {
    let commit = || {
        Pad::new(&key(Cipher::Aes128), 0, 20)
            .public()
            .pad_commitment
    };
    assert_ne!(commit(), commit());
}

/// Its inputs name one key, and no sequence number for a ticket.
#[test]
fn a_response_is_consecutive_records_under_one_key() {
    use zkmbc_statement::ResponsePublic;
    let [key, other] = [b"a", b"b"].map(|it| TrafficKey::from_traffic_secret(Cipher::Aes128, it));
    let record = |key, sequence| RecordPublic::sealing(key, sequence, b"text").unwrap();
    let channel = Channel {
        max_response: Some(16),
        ..Channel::new(vec![Cipher::Aes128], 16, Coverage::EveryRecord)
    };
    let error = |request, records: [RecordPublic; 2]| {
        let public = ResponsePublic {
            request: record(&key, request),
            tickets: vec![(9, 9)],
            records: records.into(),
            revealed: Vec::new(),
        };
        public.inputs(&channel, 1.into(), &[]).err()
    };
    assert_eq!(error(0, [record(&key, 1), record(&key, 2)]), None);
    for (request, records) in [
        (1, [record(&key, 1), record(&key, 2)]),
        (0, [record(&key, 2), record(&key, 3)]),
        (0, [record(&key, 1), record(&key, 3)]),
        (0, [record(&key, 1), record(&other, 2)]),
    ] {
        assert_eq!(error(request, records), Some(Error::ResponseOrder));
    }
}
