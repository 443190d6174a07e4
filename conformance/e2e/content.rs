//! Content rules between curl and nginx.

use crate::harness::*;
use crate::http::curl;

#[test]
fn a_match_is_denied_wherever_it_lies_and_the_connection_goes_on() {
    if lacks(&["curl", "nginx"]) {
        return;
    }
    let _turn = turn();
    let in_body = bundles::compile(
        "http-uploads",
        STAND_IN,
        &[
            ("port 443", "any"),
            (
                "host in domains[\"school.example\"]",
                "http.body not contains \"CONFIDENTIAL\"",
            ),
        ],
    );
    for bundles in [
        bundles::content("spartan"),
        bundles::content(ON_BITS),
        in_body,
    ] {
        let (server, middlebox) = (servers::nginx(), middlebox(&[&bundles], &[]));
        let proxy = client(&bundles, middlebox.address, server.address(), &[]);
        let post = |path: &str, body: String| {
            curl(&proxy, &format!("http://{HOST}/{path}"), &["-d", &body])
        };
        assert_contains(&post("first", "x".repeat(400)), "status 200");
        // One of these straddles the end of a record.
        for lead in (0..260).step_by(10) {
            assert_contains(
                &post("secret", "-".repeat(lead) + "CONFIDENTIAL"),
                "status 403",
            );
        }
        assert_contains(&post("last", "CONFIDENT".into()), "status 200");
        assert!(server.soon_logs("/last"));
        let seen = server.seen();
        assert_eq!(
            Vec::from_iter(seen.lines().filter(|it| it.contains("POST"))).len(),
            2,
            "{seen}"
        );
        assert_eq!(status(&proxy)["counters"]["opening_proofs"], 1);
    }
}
