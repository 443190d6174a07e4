//! Patterns and wildcards on each name field, in every engine.

use zkmbc_driver::{Engine, EngineKind, forest_allows, trees};
use zkmbc_lang::{Document, Policy, Sets};
use zkmbc_lists::ListOptions;
use zkmbc_r1cs::{HintOverrides, Oracle, Scalar};
use zkmbc_sets::{CanonicalName, key_limbs};

use crate::agreement::Online;
use crate::on_bits::OnBits;

const LIST: &str = "||a.org^\n@@*-ok.a.org^\n||ads*.org^\n@@||adsl.org^\n/^\\d\\./$important\n\
                    ||t*.org^$dnstype=A,denyallow=to.org\n||u.org^$dnstype=TXT";
const NAMES: [(&str, bool); 13] = [
    ("b.org", true),
    ("x.A.org", false),
    ("x-ok.a.org", true),
    ("x.ads1.org", false),
    ("adsl.org", true),
    ("ads2.org", true),
    ("1.adsl.org", false),
    ("t.org", false),
    ("to.org", true),
    ("u.org", true),
    ("x.PoKer.org", false),
    ("b.zip", false),
    ("zip.org", true),
];

/// Its tests have the names, each in place of `NAME` in the request.
fn policy(channel: &str, field: &str, request: &str) -> (Policy, Sets) {
    let tests = NAMES.map(|(name, allow)| {
        let verdict = if allow { "allow" } else { "deny" };
        format!("test {verdict} {}\n", request.replace("NAME", name))
    });
    let text = format!(
        r#"policy p {{ scope any {channel}
            set listed = domains("list") - names["ads2.org"] capacity 60
            check {field} not in listed and {field} not matches /\.zip$/
            check {field} not contains "poker" and {field} contains ["org", "zip"]
            {} }}"#,
        tests.concat()
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("list"), LIST).unwrap();
    let policy = Document::parse("p", &text).unwrap().policies.remove(0);
    policy.load(folder.path(), &ListOptions::default()).unwrap()
}

const GET: &str = r#"http("GET / HTTP/1.1", "Host: NAME")"#;

/// The prover of a denied name runs the witness program all the same, and the constraints stop it.
#[test]
fn every_engine_gives_the_verdicts_on_every_name_field() {
    for (room, field, request) in [
        (40, "dot.qname", r#"dot("NAME")"#),
        (191, "doh.qname", r#"doh("NAME")"#),
        (255, "odoh.target", r#"odoh("NAME")"#),
        (48, "http.host", GET),
    ] {
        let channel = format!("channel {{ cipher chacha20 max_record {room} }}");
        let (policy, sets) = &policy(&channel, field, request);
        let kinds = [EngineKind::Reference, EngineKind::R1cs];
        let engines = kinds.map(|kind| Engine::new(kind, policy, sets).unwrap());
        let forest = trees(policy, sets, &|_, _, _| ()).unwrap();
        let mut on_bits = OnBits::new(policy, sets);
        for (index, test) in policy.tests.iter().enumerate() {
            let record = &test.records[0];
            let [reference, r1cs] = engines
                .each_ref()
                .map(|it| it.verdict(&test.records).unwrap().allowed());
            let others = [
                forest_allows(policy, &forest, record),
                on_bits.allows(record, index < 4),
            ];
            assert_eq!(
                [reference, r1cs, others[0], others[1]],
                [test.allow; 4],
                "{}",
                test.text
            );
        }
    }
}

/// Gives one path, whatever is asked.
struct Path(Vec<Scalar>);

impl Oracle for Path {
    fn answer(&self, _: usize, _: &[Scalar]) -> Vec<Scalar> {
        self.0.clone()
    }
}

#[test]
fn a_prover_cannot_look_a_name_up_as_if_no_wildcard_or_another_one_matched() {
    let channel = "channel { cipher chacha20 max_record 40 }";
    let (policy, sets) = &policy(channel, "dot.qname", r#"dot("NAME")"#);
    let forest = trees(policy, sets, &|_, _, _| ()).unwrap();
    let (online, lie) = (
        Online::new(policy, sets).unwrap(),
        HintOverrides::new().with("member", 0, 1),
    );
    let name = CanonicalName::parse("x.ads1.org").unwrap();
    let test = policy
        .tests
        .iter()
        .find(|it| it.text.contains(name.as_str()));
    for (tag, guard) in [
        (b"0", "below its interval's end"),
        (b"2", "not below its interval"),
    ] {
        let (tagged, tree) = (name.tagged(tag), &forest.trees()[0]);
        assert!(tree.set().contains(&tagged));
        let path = Path(tree.path(&key_limbs(&tagged.key())));
        let failure = online.failure(&test.unwrap().records[0], &path, &lie);
        assert!(
            failure.as_ref().is_some_and(|it| it.contains(guard)),
            "{failure:?}"
        );
    }
}

#[test]
fn a_stream_gives_them_on_its_host() {
    let (mut policy, sets) = policy("", "http.host", GET);
    assert!(policy.streams());
    policy.channel.ciphers.truncate(1);
    for kind in [EngineKind::Reference, EngineKind::Ir] {
        let engine = Engine::new(kind, &policy, &sets).unwrap();
        for test in &policy.tests {
            let verdict = engine.verdict(&test.records).unwrap();
            assert_eq!(verdict.allowed(), test.allow, "{kind:?} {}", test.text);
        }
    }
}
