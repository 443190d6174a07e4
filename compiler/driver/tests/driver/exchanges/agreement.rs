//! The circuits and the reference evaluator, on responses whose meaning is known.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zkmbc_driver::{Engine, EngineKind};
use zkmbc_lang::evaluate;
use zkmbc_statement::exchange::{ALERT, CLOSE_NOTIFY, HANDSHAKE};

use super::*;

const ROUNDS: usize = 12;
const UNREAD: [&str; 7] = [
    "x_request_id: 7\r\n",
    "Set-Cookie: name=Zoë; a=\"\u{1}\"\r\n",
    "X-Note:Content-Length: 3\r\n folded\r\n",
    "no colon\n",
    "Content-Length-Hint: 1\r\n",
    "X-Empty:\r\n",
    "Content-Encoding: identity\r\n",
];

fn response(rng: &mut ChaCha8Rng, plan: &str, body: &[u8]) -> Vec<Inner> {
    let mut text = Vec::new();
    for _ in 0..rng.gen_range(0..3) {
        text.extend(b"HTTP/1.1 103 Early Hints\r\nX-Plan: none\r\nContent-Length: 9\r\n\r\n");
    }
    text.extend(b"HTTP/1.1 200 OK\r\n");
    (0..rng.gen_range(0..40)).for_each(|_| text.extend(UNREAD.choose(rng).unwrap().bytes()));
    text.extend(format!("x-PLAN:\t{plan}\r\n").bytes());
    match rng.gen_range(0..3) {
        0 => text.extend(
            [
                format!("content-length: {} \r\n\r\n", body.len()).as_bytes(),
                body,
            ]
            .concat(),
        ),
        1 => text.extend([b"\r\n", body].concat()),
        _ => {
            text.extend(b"Transfer-Encoding: Chunked\r\n\r\n");
            for chunk in body.chunks(rng.gen_range(1..300)).chain([&[][..]]) {
                let extension = ["", "", ";a=\"b\"", " "].choose(rng).unwrap();
                text.extend(format!("{:02X}{extension}\r\n", chunk.len()).bytes());
                text.extend(
                    [
                        chunk,
                        if chunk.is_empty() {
                            b"Trailer: 1\r\n\r\n"
                        } else {
                            b"\r\n"
                        },
                    ]
                    .concat(),
                );
            }
        }
    }
    let (mut records, mut rest) = (Vec::new(), &text[..]);
    while !rest.is_empty() {
        if rng.gen_ratio(1, 4) {
            records.extend(
                [&[4, 0][..], &[0, 2, 9, 9, 4, 0, 0, 0]].map(|it| (it.to_vec(), HANDSHAKE, 1)),
            );
        }
        let content = rest
            .split_off(..rng.gen_range(0..900).min(rest.len()))
            .unwrap();
        records.push((
            content.into(),
            APPLICATION_DATA,
            *[0, 0, 1, 70].choose(rng).unwrap(),
        ));
    }
    records.push((CLOSE_NOTIFY.into(), ALERT, 3));
    records
}

#[test]
fn a_response_means_the_same_however_it_is_framed_cut_and_padded() {
    let statements = r#"extract owner = response.json("owner")
        extract plan = response.header("x-plan")
        extract status = response.status
        check plan == "gold" or response.decimal("balance") > 10.5
        reveal owner, plan, status"#;
    let rng = &mut ChaCha8Rng::seed_from_u64(19);
    for cipher in Cipher::ALL {
        let subject = Subject::new(cipher, statements);
        for _ in 0..ROUNDS {
            let (plan, balance) = (
                *["gold", "gold2"].choose(rng).unwrap(),
                rng.gen_range(9..13),
            );
            let filler = "z".repeat(rng.gen_range(0..1200));
            let body =
                format!(r#"{{"filler": "{filler}", "owner": "a-17", "balance": {balance}}}"#);
            let claim = subject.claim(GET, &response(rng, plan, body.as_bytes()));
            let is_allowed = plan == "gold" || balance > 10;
            assert_eq!(
                subject.objection(&claim).as_deref(),
                (!is_allowed).then_some("the check holds")
            );
            let shown = claim.response.revealed(subject.circuits.plan()).unwrap();
            assert_eq!(shown, ["a-17", plan, "200"].map(|it| Some(it.into())));
            let data = (claim.answer.iter()).filter(|it| it.1 == APPLICATION_DATA);
            let records =
                Vec::from_iter([GET.as_bytes()].into_iter().chain(data.map(|it| &it.0[..])));
            assert_eq!(
                evaluate(&subject.policy, &subject.sets, &records).allowed(),
                is_allowed
            );
        }
    }
}

#[test]
fn a_header_that_can_be_read_in_two_ways_is_undecided() {
    let [equal, unequal] = ["==", "!="].map(|it| {
        Subject::new(
            Cipher::Aes128,
            &format!("check response.header(\"a\") {it} \"x y\""),
        )
    });
    for (lines, expected) in [
        ("A:x y\r\n", Some(true)),
        ("a: \t x y\n", Some(true)),
        ("a: x y\r\r\n", Some(true)),
        ("a: x\r\n", Some(false)),
        ("a: \r\n", Some(false)),
        ("aa: x y\r\nb: a: x y\r\n", Some(false)),
        ("a: x y \r\n", None),
        ("a: x\r\n y\r\n", None),
        ("a: x\r y\r\n", None),
        ("a: x y\r\na: z\r\n", None),
    ] {
        let answer = format!("HTTP/1.1 204 No\r\n{lines}\r\n");
        for (subject, wanted) in [(&equal, true), (&unequal, false)] {
            let reference = evaluate(&subject.policy, &subject.sets, &[GET, &answer]).allowed();
            let circuits = subject
                .objection(&subject.claim(GET, &[data(&*answer)]))
                .is_none();
            assert_eq!(
                [reference, circuits],
                [expected == Some(wanted); 2],
                "{lines:?}"
            );
        }
    }
}

#[test]
fn a_request_shows_what_is_revealed_and_is_checked_with_the_response() {
    let subject = Subject::new(
        Cipher::Aes128,
        r#"extract user = http.query("user")
        extract agent = http.header("user-agent")
        check http.host in domains["example"] and http.body not contains "mutation"
        check http.body starts_with "query" or response.status == 404
        reveal user, agent"#,
    );
    let (host, long) = (ServerName::new(b"a.example").unwrap(), "x".repeat(600));
    for (body, status, is_allowed) in [
        (format!("query {long}"), 200, true),
        (format!("query {long} mutation"), 200, false),
        (long.clone(), 200, false),
        (String::new(), 404, true),
    ] {
        let request = format!(
            "POST /a%20b?key={long}&user=Zo%C3%AB+B&z HTTP/1.1\r\nHost: a.example\r\nCookie: {long}\r\n\
             User-Agent: tool/1\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let answer =
            format!("HTTP/1.1 {status} X\r\nContent-Encoding: gzip\r\nContent-Length: 1\r\n\r\nx");
        let claim = subject.claim(&request, &[data(&*answer)]);
        assert_eq!(subject.objection(&claim).is_none(), is_allowed);
        assert_eq!(
            evaluate(&subject.policy, &subject.sets, &[request, answer]).allowed(),
            is_allowed
        );
        let shown = claim
            .request
            .revealed(subject.circuits.plan(), &host)
            .unwrap();
        assert_eq!(shown, ["Zoë B", "tool/1"].map(|it| Some(it.into())));
        assert_eq!(
            (&*claim.request.path, claim.request.has_query),
            ("/a%20b", true)
        );
        assert!(!format!("{:?}", claim.request).contains("120, 120"));
    }
}

#[test]
fn a_denial_names_the_status_the_header_or_the_byte() {
    let statements = r#"check response.status == 200 and response.header("x-plan") != "free"
        check response.json("a") == "b""#;
    let subject = Subject::new(Cipher::Aes128, statements);
    let request = Request::read(GET.as_bytes()).unwrap();
    for (answer, words) in [
        (
            "426 No\r\nContent-Length: 7\r\n\r\nUpgrade",
            "`response.status`; the status is 426",
        ),
        (
            "200 OK\r\nX-Plan: free\r\nContent-Length: 2\r\n\r\n{}",
            "`response.header(\"x-plan\")`",
        ),
        ("200 OK\r\nContent-Length: 6\r\n\r\n{\"a\":]", "of the body"),
        ("200 OK\r\nContent-Encoding: br\r\n\r\n", "Content-Encoding"),
        (
            "200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
            "Content-Length",
        ),
        (
            "200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n",
            "Transfer-Encoding",
        ),
        (
            "200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\nzz\r\n",
            "chunk 2",
        ),
        (
            "200 OK\r\nContent-Length: 11\r\n\r\n{\"a\":\"b\"}",
            "cut short",
        ),
        ("200 OK\r\n\r\n{\"a\":\"b\"}", "without close_notify"),
        ("304 Same\r\n\r\n", "204 or 304"),
        ("206 Part\r\nContent-Length: 9\r\n\r\n{\"a\":\"b\"}", "206"),
    ] {
        let reason = match subject.receive(&request, &[data(format!("HTTP/1.1 {answer}"))]) {
            Ok(it) => {
                (subject.rules().judge_response(&request, &it.response))
                    .unwrap_err()
                    .reason
            }
            Err(cause) => cause.to_string(),
        };
        assert!(reason.contains(words), "{reason}");
    }
}

#[test]
fn the_example_passes_its_tests_with_real_proofs_and_has_no_circuits_on_r1cs() {
    let policy = crate::example("attest/graphql");
    let sets = (policy.load_sets(Path::new(""), &Default::default())).unwrap();
    let engine = Engine::new(EngineKind::Proving("quicksilver"), &policy, &sets).unwrap();
    for test in &policy.tests {
        assert_eq!(engine.verdict(&test.records).unwrap().allowed(), test.allow);
    }
    let on_r1cs = zkmbc_driver::compile(
        &policy,
        &sets,
        zkmbc_bundle::backends()[0],
        None,
        &|_, _, _| (),
    );
    assert!(matches!(on_r1cs, Err(zkmbc_driver::Error::OnlyOnBits)));
}
