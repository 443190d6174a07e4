//! One name that a resolver mishandles fails no other, and costs the resolver nothing.

use hickory_proto::op::ResponseCode::{NoError, ServFail};

use super::Path;
use super::mock::{Mock, Transport};
use crate::harness::stub::asking;
use crate::harness::*;
use crate::operations::site::eventually;

fn others_are_answered(transport: Transport, backend: &str, labels: &[&str]) {
    let Path {
        client, resolver, ..
    } = &Path::new(transport, backend, &[]);
    assert_eq!(asking(client, ALLOWED).code(), NoError);
    let fail = |label: &&str| {
        let bad = asking(client, &format!("{label}.example"));
        eventually(label, || resolver.count(label) > 0);
        for behind in [0, 1, 2].map(|it| asking(client, &format!("{it}.{label}.example"))) {
            assert_eq!(behind.code(), NoError, "{transport:?}, behind {label}");
        }
        bad
    };
    for (bad, label) in Vec::from_iter(labels.iter().map(fail)).iter().zip(labels) {
        let code = if *label == "slow" { NoError } else { ServFail };
        assert_eq!(bad.code(), code, "{transport:?}, {label}");
    }
    assert_eq!(status(client)["healthy"], true);
}

#[test]
fn a_bad_query_over_tls_fails_alone() {
    let _turn = turn();
    others_are_answered(
        Transport::Dot,
        STAND_IN,
        &["wrong-id", "malformed", "fatal", "blocking"],
    );
}

#[test]
fn a_bad_query_over_http1_fails_alone() {
    let _turn = turn();
    others_are_answered(Transport::Http1, ON_BITS, &["garbled", "slow", "ignored"]);
}

#[test]
fn a_bad_query_over_http2_fails_alone() {
    let _turn = turn();
    others_are_answered(Transport::Http2, ON_BITS, &["ignored"]);
}

#[test]
fn an_upstream_goes_last_only_after_three_names_in_a_row_have_failed() {
    let _turn = turn();
    let spare = Mock::start(Transport::Dot);
    let options = [
        format!("--upstream=tls://{HOST}"),
        format!("--connect-to={}", spare.address),
    ];
    let Path {
        client, resolver, ..
    } = &Path::new(Transport::Dot, ON_BITS, &[&options[0], &options[1]]);
    for name in ["wrong-id.a", "wrong-id.a", "wrong-id.a", "malformed.b"] {
        assert_eq!(asking(client, name).code(), ServFail);
    }
    assert_eq!(asking(client, ALLOWED).code(), NoError);
    assert_eq!(
        [
            resolver.count("www"),
            spare.count("www"),
            spare.count("malformed")
        ],
        [1, 0, 1]
    );
    for name in ["wrong-id.a", "wrong-id.b", "wrong-id.c"] {
        assert_eq!(asking(client, name).code(), ServFail);
    }
    assert_eq!(status(client)["healthy"], false);
}
