//! What the large DoH resolvers demand, and what they do to a connection.

use hickory_proto::op::ResponseCode::{NoError, ServFail};

use super::Path;
use super::mock::{AGE, TTL, Transport};
use crate::harness::stub::asking;
use crate::harness::*;

#[test]
fn a_resolver_with_only_http2_gets_its_length_and_its_streams_are_honoured() {
    let _turn = turn();
    for backend in [STAND_IN, ON_BITS] {
        let Path {
            client, resolver, ..
        } = &Path::new(Transport::Http2, backend, &[]);
        let longest = [
            "a".repeat(63),
            "b".repeat(63),
            "c".repeat(63),
            "d".repeat(61),
        ]
        .join(".");
        assert_eq!(asking(client, &longest).code(), NoError);
        for (label, code, times) in [
            ("refused", NoError, 2),
            ("reset", ServFail, 1),
            ("dropped", NoError, 2),
            ("last", NoError, 1),
            ("www", NoError, 1),
        ] {
            assert_eq!(
                asking(client, &format!("{label}.example")).code(),
                code,
                "{label}"
            );
            assert_eq!(resolver.count(label), times, "{label}");
        }
        assert!(!client.log().contains("set aside"));
    }
}

#[test]
fn the_time_that_an_answer_lay_in_an_http_cache_is_taken_off_its_ttl() {
    let _turn = turn();
    for transport in [Transport::Http1, Transport::Http2] {
        let path = Path::new(transport, ON_BITS, &[]);
        let ttl = |name| asking(&path.client, name).receive().unwrap().answers()[0].ttl();
        assert_eq!([ttl("www.example"), ttl("aged.example")], [TTL, TTL - AGE]);
        assert!(ttl("aged.example") <= TTL - AGE);
    }
}

#[test]
fn a_resolver_that_has_dropped_http1_is_named_as_the_cause() {
    if lacks(&["kdig"]) {
        return;
    }
    let _turn = turn();
    let path = Path::new(Transport::Http2, ON_BITS, &["--http1"]);
    assert_contains(
        &kdig(&path.client, ALLOWED, &["+edns"]),
        "takes only HTTP/2",
    );
}
