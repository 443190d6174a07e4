//! Whole records take HTTP as programs write it too, on every engine.

use std::path::Path;

use rand::prelude::*;
use zkmbc_driver::{Engine, EngineKind};
use zkmbc_lang::Document;
use zkmbc_statement::Edition;

const CHECKS: &str = r#"
    check not http.path starts_with "/admin"
    check http.host == "a.example"
    check http.header("x-role") != "root"
    check http.body not contains "key"
"#;

fn engine(kind: EngineKind, edition: Edition) -> Engine {
    let text =
        format!("policy p {{ scope any channel {{ cipher chacha20 max_record 127 }} {CHECKS} }}");
    let policy = Document::parse("p", &text).unwrap().policies[0]
        .in_edition(edition)
        .unwrap();
    let sets = policy
        .load_sets(Path::new(""), &Default::default())
        .unwrap();
    Engine::new(kind, &policy, &sets).unwrap()
}

fn request(line: &str, rest: &str) -> [String; 1] {
    [format!("{line} HTTP/1.1\r\nHost: a.example\r\n{rest}")]
}

#[test]
fn only_what_a_policy_reads_can_deny_a_request_from_edition_2_on() {
    let allowed = [
        request("GET /@scope%2fpackage", "\r\n"),
        request("GET /a%20b;c", "\r\n"),
        request("GET /", "api_key: 1\r\n\r\n"),
        request("GET /", "Cookie:\tname=Jürgen…\r\n\r\n"),
        request("DELETE /", "Content-Length: 2\r\n\r\n{}"),
    ];
    let denied = [
        (request("GET /%61dmin", "\r\n"), "check"),
        (request("GET /x/%2e./admin", "\r\n"), "check"),
        (
            request("GET /", "Content-Encoding: gzip\r\n\r\n"),
            "Content-Encoding",
        ),
        (request("GET //admin", "\r\n"), "check"),
        (request("GET /\u{a0}", "\r\n"), "printable"),
        (request("GET /\t", "\r\n"), "printable"),
        (request("GET /", "X_Role: root\r\n\r\n"), "resembles"),
        (request("GET /", "Content.Length: 9\r\n\r\n"), "resembles"),
        (request("GET /", "X-Role:\troot\r\n\r\n"), "a tab"),
        (request("GET /", "X-Role: root\u{a0}\r\n\r\n"), "a tab"),
        (
            request("GET /", "A: b\r\n\tX-Role: root\r\n\r\n"),
            "a name and a colon",
        ),
        (
            request("POST /", "Content-Length:\t2\r\n\r\n{}"),
            "Content-Length",
        ),
        (
            request("OPTIONS /", "Content-Length: 2\r\n\r\n{}"),
            "has a body",
        ),
    ];
    for kind in [
        EngineKind::Reference,
        EngineKind::R1cs,
        EngineKind::Proving("quicksilver"),
    ] {
        let engine = engine(kind, Edition::Two);
        for request in &allowed {
            assert!(
                engine.verdict(request).unwrap().allowed(),
                "{kind}: {request:?}"
            );
        }
        for (request, guard) in &denied {
            let verdict = engine.verdict(request).unwrap();
            let names_guard =
                kind == EngineKind::Reference || format!("{verdict:?}").contains(guard);
            assert!(
                !verdict.allowed() && names_guard,
                "{kind}: {request:?}: {verdict:?}"
            );
        }
    }
    let old = engine(EngineKind::Ir, Edition::One);
    assert!(allowed.iter().all(|it| !old.verdict(it).unwrap().allowed()));
}

#[test]
fn the_circuit_agrees_with_the_reference_on_generated_requests() {
    let [reference, ir] =
        [EngineKind::Reference, EngineKind::Ir].map(|it| engine(it, Edition::Two));
    let (mut rng, mut seen) = (StdRng::seed_from_u64(3), [0; 2]);
    let mut words = |all: &[&str], most| {
        String::from_iter((0..rng.gen_range(0..=most)).map(|_| *all.choose(&mut rng).unwrap()))
    };
    for _ in 0..300 {
        let path = words(
            &[
                "admin", "%61dmin", "x", "/", ".", "%2e", "%2f", "%", ";", "?",
            ],
            3,
        );
        let name = words(&["X-Role", "x_role", "A", "_", "ü", "\t"], 1) + &words(&["a"], 1);
        let value = words(&[" ", "root", "\t", "ü", "\x7f", "x"], 2);
        let request = request(&format!("GET /{path}"), &format!("{name}:{value}\r\n\r\n"));
        let allowed = reference.verdict(&request).unwrap().allowed();
        assert_eq!(
            ir.verdict(&request).unwrap().allowed(),
            allowed,
            "{request:?}"
        );
        seen[usize::from(allowed)] += 1;
    }
    assert!(seen.iter().all(|&it| it > 30), "{seen:?}");
}

#[test]
fn each_kind_of_comparison_reads_the_decoded_path_on_r1cs() {
    for test in [
        "== \"/admin\"",
        "ends_with \"min\"",
        "contains \"dmi\"",
        "matches /(?<![a-z])admin/",
        "matches /(*decoded)admin$/",
    ] {
        let text = format!(
            "policy p {{ scope any channel {{ cipher chacha20 max_record 63 }} check not http.path {test} }}"
        );
        let policy = &Document::parse("p", &text).unwrap().policies[0];
        let sets = policy
            .load_sets(Path::new(""), &Default::default())
            .unwrap();
        let engine = Engine::new(EngineKind::R1cs, policy, &sets).unwrap();
        for (target, is_allowed) in [
            ("/admin", false),
            ("/a%64min?x", false),
            ("/%c0%ae", false),
            ("/a%20d?/admin", true),
        ] {
            let verdict = engine.verdict(&request(&format!("GET {target}"), "\r\n"));
            assert_eq!(verdict.unwrap().allowed(), is_allowed, "{test}: {target}");
        }
    }
}
