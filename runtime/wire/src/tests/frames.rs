use super::*;

fn read(bytes: &[u8]) -> Result<Vec<Frame>, Refusal> {
    let (mut reader, records) = (FrameReader::default(), split_records(bytes));
    let frames = records.iter().map(|record| reader.push(record.payload()));
    frames
        .filter_map(Result::transpose)
        .map(|it| Ok(it?.1))
        .collect()
}

fn proof(bytes: Vec<u8>) -> Proof {
    Proof {
        slot: 1,
        list_version: 3,
        bytes,
    }
}

/// A frame of each kind, from 1 on, and its body.
pub fn specimens() -> [(Frame, Vec<u8>); 12] {
    let long = |number: u64| number.to_be_bytes();
    let (proof, its_bytes) = (|| proof(vec![9]), &[1, 0, 0, 0, 0, 0, 0, 0, 3, 9][..]);
    let offer = Offer {
        name: "p".into(),
        policy_digest: [7; 32],
        setup_digest: [6; 32],
        signing_key: Some([5; 32]),
        list_version: 3,
        older_lists: vec![OlderList {
            version: 2,
            remaining: Duration::from_secs(1),
        }],
    };
    let audit = Some(Audit {
        records: 4,
        within: Duration::from_secs(2),
    });
    let news = Announcement {
        policies: vec![offer],
        pad_quota: 16,
        audit,
        closing: false,
    };
    let digests = [[7; 32], [6; 32]].concat();
    let commitment = [5; 32];
    let binding = Binding {
        record: 2,
        offset: 260,
        commitment,
    };
    let bound = [&[0, 0, 0, 2, 1, 4][..], &commitment].concat();
    [
        (
            Frame::Announcement(news),
            [
                &[0, 0, 16, 1, 0, 4][..],
                &long(2000),
                &[1, 1, b'p'],
                &digests,
                &[1],
                &[5; 32],
                &long(3),
                &[1],
                &long(2),
                &long(1000),
            ]
            .concat(),
        ),
        (
            Frame::Refusal(Reason::Unproved.because("no")),
            b"\x05no".to_vec(),
        ),
        (Frame::Record(proof()), its_bytes.to_vec()),
        (
            Frame::Pad {
                sequence: 6,
                commitment,
                proof: proof(),
            },
            [&long(6)[..], &commitment, its_bytes].concat(),
        ),
        (Frame::Online(proof()), its_bytes.to_vec()),
        (
            Frame::Fetch(Fetch {
                slot: 1,
                from_version: Some(2),
                offset: 3,
            }),
            [&[1, 1][..], &long(2), &long(3)].concat(),
        ),
        (
            Frame::Chunk(Chunk {
                tag: [2; 32],
                total: 9,
                offset: 8,
                bytes: vec![1],
            }),
            [&[2; 32][..], &long(9), &long(8), &[1]].concat(),
        ),
        (
            Frame::Opening {
                binding,
                inner_states: vec![7],
                disclosure: Some(vec![8, 9]),
                proof: proof(),
            },
            [&bound[..], &[0, 1, 7, 0, 2, 8, 9], its_bytes].concat(),
        ),
        (
            Frame::BaselineOpening {
                binding,
                client_secret: vec![7],
                proof: proof(),
            },
            [&bound[..], &[0, 1, 7], its_bytes].concat(),
        ),
        (
            Frame::EarlyOpening {
                commitment,
                binder_key: vec![7],
                proof: proof(),
            },
            [&commitment[..], &[0, 1, 7], its_bytes].concat(),
        ),
        (
            Frame::Append {
                backlog: commitment,
                proof: proof(),
            },
            [&commitment[..], its_bytes].concat(),
        ),
        (
            Frame::Request {
                backlog: commitment,
                proof: proof(),
            },
            [&commitment[..], its_bytes].concat(),
        ),
    ]
}

#[test]
fn frames_keep_their_released_encoding() {
    for (kind, (frame, body)) in (1..).filter(|&it| it != 3).zip(specimens()) {
        let length = body.len() as u8;
        let bytes = [
            vec![122, 3, 3, 0, 7 + length, 1, kind, 2, 0, 0, 0, length],
            body,
        ]
        .concat();
        assert_eq!(frame.encode(2), bytes);
        assert_eq!(frames(&bytes), [(2, frame)]);
    }
}

#[test]
fn the_names_of_lists_go_in_an_optional_frame() {
    let (slot, version, digest) = (2, 3, [4; 32]);
    let frame = Frame::Lists(vec![crate::ListName {
        slot,
        version,
        digest,
    }]);
    let head = [122, 3, 3, 0, 49, 1, 161, 2, 0, 0, 0, 42, 1, slot];
    let bytes = [&head[..], &version.to_be_bytes(), &digest].concat();
    assert_eq!(frame.encode(2), bytes);
    assert_eq!(frames(&bytes), [(2, frame)]);
}

#[test]
fn an_unknown_frame_ends_the_connection_unless_it_is_optional() {
    let open = Transcript::new().until_open();
    let unknown = |kind| {
        Frame::Unknown {
            kind,
            body: vec![1],
        }
        .encode(0)
    };
    assert_client_refused(&open, unknown(3), "kind 3 is unknown");
    assert_client_refused(&open, unknown(127), "kind 127 is unknown");
    let mut tracker = after(&rules(Coverage::EveryRecord), &open);
    assert_eq!(send(&mut tracker, &[&unknown(128)], 0), Output::default());
}

#[test]
fn a_frame_spans_records_at_every_boundary() {
    for length in [0, 16_367, 16_368, 16_369, 32_752, 85_000] {
        let frame = Frame::Record(proof((0..length).map(|index: usize| index as u8).collect()));
        assert_eq!(
            read(&frame.encode(0).repeat(2)),
            Ok(vec![frame.clone(), frame])
        );
    }
}

#[test]
fn a_bad_frame_is_refused_by_its_first_record() {
    for (payload, words) in [
        (&[2, 4, 0, 0, 0, 0, 9][..], "version 2"),
        (&[1, 4, 0, 0xff, 0xff, 0xff, 0xff], "the limit is 593920"),
        (&[1, 4, 0, 0, 0, 0, 0, 7], "follow a frame"),
        (&[1, 9, 0, 0, 0, 0, 1, 0], "kind 9"),
    ] {
        let refusal = read(&record(122, payload)).unwrap_err();
        assert!(refusal.to_string().contains(words), "{refusal}");
    }
}

#[test]
fn a_refusal_cannot_forge_a_log_line() {
    let frames = read(&record(122, b"\x01\x02\0\0\0\0\x06\xc8a\n\x1b\xffb")).unwrap();
    assert_eq!(frames, [Frame::Refusal(Reason::Other.because("a???b"))]);
    assert_eq!(Reason::Other.because("a\r\n\u{202e}").to_string(), "a???");
    assert_eq!(
        Reason::Other.because("x".repeat(9999)).to_string().len(),
        512
    );
}
