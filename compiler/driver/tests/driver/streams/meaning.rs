//! What a policy that streams allows, by the reference evaluator and by its circuits.

use zkmbc_driver::{Engine, EngineKind};
use zkmbc_lang::Document;

use super::{Subject, chunked, request};

#[track_caller]
fn assert_verdicts(checks: &[&str], allowed: &[Vec<u8>], denied: &[Vec<u8>]) {
    let subject = Subject::new(checks);
    let engine = Engine::new(EngineKind::Ir, &subject.policy, &subject.sets).unwrap();
    for (requests, wanted) in [(allowed, true), (denied, false)] {
        for request in requests {
            let verdicts = [
                subject.allows(&[request]),
                engine.verdict(&[request]).unwrap().allowed(),
            ];
            assert_eq!(verdicts, [wanted; 2], "{}", request.escape_ascii());
        }
    }
}

fn gets(targets: &[&str]) -> Vec<Vec<u8>> {
    Vec::from_iter(
        targets
            .iter()
            .map(|it| request(&format!("GET {it}"), "", "")),
    )
}

fn with_headers(all: &[&str]) -> Vec<Vec<u8>> {
    Vec::from_iter(all.iter().map(|it| request("GET /", it, "")))
}

#[test]
fn no_part_that_the_policy_does_not_read_denies_a_request() {
    let cookies = format!("Cookie: {}\r\n", "ü=1; ".repeat(500) + "z");
    let allowed = [
        gets(&["/@scope%2fpackage", "/a/../b;c//%zz", "/ü?x=100%"]),
        with_headers(&[
            "api_key:\tx \r\n",
            "X: 1\r\nX: 2\r\n",
            "Empty:\r\n",
            "Connection: close\r\n",
            "Content-Length: 0\r\n",
            &cookies,
        ]),
        vec![
            request("DELETE /", "", "body"),
            request(
                "PUT /",
                "Expect: 100-continue\r\nContent-Encoding: gzip\r\n",
                "body",
            ),
            chunked(&[b"one", b"two"]),
            chunked(&[]),
            [
                request("GET /", "", ""),
                request("POST /", "", "x"),
                request("GET /", "", ""),
            ]
            .concat(),
            [
                &request("GET /", "Connection: Upgrade\r\nUpgrade: websocket\r\n", "")[..],
                b"\x81\x81maskx",
            ]
            .concat(),
        ],
    ];
    let denied = [
        request("CONNECT /", "", ""),
        request("GET /", "", "body"),
        request("GET /", "Host: b.example\r\n", ""),
        request("GET /", "Upgrade: h2c\r\n", ""),
        request("POST /", "Transfer-Encoding: chunked\r\n", "0\r\n\r\n"),
        request("POST /", "Content-Length: 5\r\n", ""),
        b"GET / HTTP/1.1\r\nHost: b.example\r\n\r\n".to_vec(),
    ];
    assert_verdicts(
        &["http.host in domains[\"a.example\"]"],
        &allowed.concat(),
        &denied,
    );
}

#[test]
fn a_path_is_compared_as_servers_read_it_and_passes_only_if_it_does_either_way() {
    let doubtful = [
        "//admin",
        "/x/../admin",
        "/x/%2e%2E/admin",
        "/x/..;/admin",
        "/x%2f..%2fadmin",
        "/%2561dmin",
        "/;x/admin",
        "/%",
        "/\\admin",
    ];
    assert_verdicts(
        &["not http.path starts_with \"/admin\""],
        &gets(&[
            "/",
            "/@scope%2fpackage",
            "/a%20b",
            "/x;y//z",
            "/.well-known/x",
            "/?/../admin",
        ]),
        &gets(&[&doubtful[..], &["/admin", "/%61dmin/x"]].concat()),
    );
    assert_verdicts(
        &["http.path starts_with \"/pub/\""],
        &gets(&["/%70ub/a%2fb", "/pub//x"]),
        &gets(&["/pub%2fx", "/pub/..%c0%afx", "/pub/../x", "/pub/.."]),
    );
    assert_verdicts(
        &["http.path == \"/a%20b\""],
        &gets(&["/a%20b", "/%61%20b?x"]),
        &gets(&["/a+b", "/a%20b;"]),
    );
    assert_verdicts(
        &["http.path ends_with \".png\" or http.method == \"HEAD\""],
        &[request("HEAD /x;.png", "", "")],
        &gets(&["/x;.png", "/x%3f.png", "/x?.png"]),
    );
}

#[test]
fn a_parameter_or_a_header_that_servers_could_read_otherwise_is_undecided() {
    assert_verdicts(
        &["http.query(\"safe_mode\") == \"on it\""],
        &gets(&[
            "/?safe_mode=on+it",
            "/?a=%26&%73afe_mode=on%20it&b",
            "/?unsafe_mode=1&safe_mode=on+it",
        ]),
        &gets(&[
            "/",
            "/?safe_mode=on+it&safe_mode=off",
            "/?safe_mode=on+it&safe.mode=off",
            "/?safe_mode=on+it&a;safe_mode=off",
            "/?safe_mode=on+it&safe_mode[]=x",
            "/?a=#&safe_mode=on+it",
            "/a#?safe_mode=on+it",
            "/?safe_mode=on+it&[safe_mode]=x",
        ]),
    );
    assert_verdicts(
        &["http.header(\"x-role\") != \"admin\""],
        &with_headers(&["", "X-Role: user\r\n", "X-Roles: admin\r\n"]),
        &with_headers(&[
            "x-ROLE:  admin \r\n",
            "X_Role: admin\r\n",
            "X-Role: user\r\nX-Role: admin\r\n",
        ]),
    );
    assert_verdicts(
        &["http.method != \"DELETE\""],
        &gets(&["/"]),
        &[request("delete /", "", "")],
    );
    let upgrade = request("GET /", "Upgrade: WebSocket\r\n", "");
    assert_verdicts(
        &["http.header(\"upgrade\") != \"websocket\""],
        &gets(&["/"]),
        &[upgrade],
    );
}

#[test]
fn a_rule_on_the_body_lets_nothing_through_that_it_cannot_read() {
    let rule = "http.body not matches /\\b[0-9]{16}\\b/ or http.path == \"/pay\"";
    let (card, gzip) = (
        "4111111111111111",
        request("POST /", "Content-Encoding: gzip\r\n", "x"),
    );
    assert_verdicts(
        &[rule],
        &[
            request("POST /pay", "", card),
            chunked(&[card.as_bytes(), b"1234"]),
        ],
        &[
            request("POST /", "", card),
            chunked(&[b"41111111", b"11111111"]),
            gzip.clone(),
            request("GET /", "Upgrade: websocket\r\n", ""),
        ],
    );
    assert_verdicts(
        &[
            rule,
            "http.header(\"content-encoding\") in [\"\", \"gzip\"]",
        ],
        &[gzip],
        &[],
    );
    assert_verdicts(
        &["http.body not matches /^$/"],
        &[request("POST /", "", "x")],
        &[request("POST /", "", ""), chunked(&[])],
    );
}

#[test]
fn rules_that_share_a_search_each_deny_what_they_would_alone() {
    let rules = [
        "http.body not contains \"one\"",
        "http.path == \"/two\" or http.body not contains \"two\"",
        "http.body not contains detect.card_number",
    ];
    let post = |path: &str, body| request(&format!("POST {path}"), "", body);
    assert_verdicts(
        &rules,
        &[post("/two", "two"), post("/", "0.4123456789012345")],
        &[
            post("/two", "%6fne"),
            post("/", "two"),
            post("/two", "4111+1111+1111+1111"),
        ],
    );
}

#[test]
fn a_head_has_up_to_64_kib_and_a_longer_one_is_denied_with_its_size() {
    let Subject { policy, sets } = Subject::new(&["http.method == \"GET\""]);
    let of = |length| {
        [request(
            "GET /",
            &format!("Cookie: {}\r\n", "x".repeat(length)),
            "",
        )]
    };
    assert!(zkmbc_lang::evaluate(&policy, &sets, &of(65_400)).allowed());
    let reasons = zkmbc_lang::evaluate(&policy, &sets, &of(70_000)).explain(&policy, &sets);
    assert!(reasons[0].text.contains("70045 bytes"), "{reasons:?}");
}

#[test]
fn what_needs_a_whole_request_does_not_stream_and_says_so() {
    for check in [
        "http.body contains \"x\"",
        "http.body == \"\"",
        "http.path not contains \"%20\"",
        "http.header(\"content-length\") != \"1\"",
    ] {
        let document = Document::parse(
            "p",
            &format!("policy p {{\nscope port 443\ncheck {check}\n}}\n"),
        )
        .unwrap();
        assert!(!document.policies[0].streams());
        let mut warnings = document.warnings_of(&document.policies[0]);
        assert!(
            warnings.any(|it| it.to_string().contains("only 4096 bytes")),
            "{check}"
        );
    }
}
