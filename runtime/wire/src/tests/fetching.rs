use super::*;

fn fetch(slot: u8, offset: u64) -> Vec<u8> {
    Frame::Fetch(Fetch {
        slot,
        from_version: None,
        offset,
    })
    .encode(0)
}

#[test]
fn a_file_is_named_by_the_version_that_the_protocol_gives_it() {
    use crate::FileName::{self, Bundle, Delta, Part};
    for (name, version) in [
        (Bundle, None),
        (Delta(1), Some(1)),
        (Delta(0xffff_fffe_ffff_ffff), Some(0xffff_fffe_ffff_ffff)),
        (Part(0), Some(0xffff_ffff_0000_0000)),
        (Part(u32::MAX), Some(u64::MAX)),
    ] {
        assert_eq!(name.to_version(), version);
        assert_eq!(FileName::from_version(version), name);
    }
}

#[test]
fn a_fetch_ends_the_servers_side_and_is_served_one_piece_at_a_time() {
    let transcript = Transcript::new();
    let mut tracker = after(&rules(Coverage::EveryRecord), &transcript.handshake);
    let mut output = send(&mut tracker, &[&fetch(0, 0), &fetch(0, 7)], 0);
    assert!(output.has_closed_server && !tracker.wants_client_bytes());
    assert_eq!(output.requests.len(), 1);
    tracker.serve(Chunk::missing(), at(0));
    output.collect(&mut tracker, at(0));
    assert_eq!(
        frames(&output.to_client),
        [(0, Frame::Chunk(Chunk::missing()))]
    );
    assert_eq!(
        (
            output.requests[1].policy.as_str(),
            output.requests[1].offset
        ),
        ("p", 7)
    );

    tracker.serve(Chunk::missing(), at(0));
    let output = send(&mut tracker, &[&transcript.finished], 0);
    assert_eq!(
        (output.reason(), output.to_server),
        (Some(Reason::Malformed), vec![])
    );
}

#[test]
fn a_fetch_needs_an_unused_connection_and_a_policy_that_covers_it() {
    let transcript = Transcript::new();
    assert_client_refused(&[], fetch(0, 0), "out of place");
    assert_client_refused(&transcript.handshake, fetch(1, 0), "no policy has slot 1");
    assert_client_refused(
        &transcript.until_open(),
        fetch(0, 0),
        "a connection of its own",
    );
}
