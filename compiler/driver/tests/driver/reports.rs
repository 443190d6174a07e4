//! A trial's verdict and the logged values, against a prover that says what it likes.

use std::path::Path;

use zkmbc_bundle::{Bundles, ProofSystem};
use zkmbc_driver::{
    Engine, EngineKind, LocalConnection, circuit, compile_for, plan, required_ids, trees,
};
use zkmbc_lang::{Document, Policy, Sets};
use zkmbc_prover::Witness;
use zkmbc_r1cs::CostModel;
use zkmbc_statement::{
    Cipher, Instance, LoggedValue, Opening, RecordPublic, Report, SideWitness, Statement,
};

const CHECKS: &str = "extract name = dot.qname reveal name check name not in domains[\"blocked.example\"] check dot.qtype != TXT
    test allow dot(\"a.example\") test deny dot(\"blocked.example\") test deny dot(\"a.example\", TXT)";

fn load(max_record: usize, body: &str) -> (Policy, Sets) {
    let text = format!(
        "policy p {{ scope any channel {{ cipher aes128 max_record {max_record} }} {body} }}"
    );
    let policy = Document::parse("p", &text).unwrap().policies.remove(0);
    let sets = policy
        .load_sets(Path::new(""), &Default::default())
        .unwrap();
    (policy, sets)
}

/// Each record, a report on it, and whether a trial and an enforced policy take that.
fn claims(policy: &Policy) -> Vec<(Vec<u8>, Report, [bool; 2])> {
    let [allowed, listed, bulky] = [0, 1, 2].map(|it| policy.tests[it].records[0].clone());
    let report = |is_denied, names: &[&str]| {
        let key =
            |it: &&str| LoggedValue::start_of(&Vec::from_iter(it.bytes().rev().chain([b'.'])));
        Report {
            is_denied,
            values: names.iter().map(key).collect(),
        }
    };
    vec![
        (allowed.clone(), report(false, &["a.example"]), [true, true]),
        (
            listed.clone(),
            report(true, &["blocked.example"]),
            [true, false],
        ),
        (bulky.clone(), report(true, &["a.example"]), [true, false]),
        (
            listed.clone(),
            report(false, &["blocked.example"]),
            [false, false],
        ),
        (bulky, report(false, &["a.example"]), [false, false]),
        (listed.clone(), report(true, &["a.example"]), [false, false]),
        (allowed.clone(), report(false, &["example"]), [false, false]),
        (allowed.clone(), report(false, &[]), [false, false]),
        (
            allowed.clone(),
            report(false, &["a.example"; 2]),
            [false, false],
        ),
        // Else one denial could cover many queries, or move where the next one starts.
        (
            [&allowed[..], &listed].concat(),
            report(true, &["a.example"]),
            [false, false],
        ),
        (
            allowed[..allowed.len() - 1].into(),
            report(true, &["a.example"]),
            [false, false],
        ),
    ]
}

fn witness(opening: &Opening, content: &[u8], report: Report) -> Witness {
    let record = RecordPublic::sealing(&opening.key, 0, content).unwrap();
    Witness::Record(
        record,
        opening.key.clone(),
        SideWitness {
            report,
            ..Default::default()
        },
    )
}

#[test]
fn constraints_hold_only_for_a_true_report() {
    let opening = Opening::sample(Cipher::Aes128, 0);
    for (mode, word) in ["monitor", "enforce"].into_iter().enumerate() {
        let (policy, sets) = load(80, &format!("mode {word} {CHECKS}"));
        let (plan, forest) = (
            plan(&policy, required_ids(&policy)),
            trees(&policy, &sets, &|_, _, _| ()).unwrap(),
        );
        let instance = Instance {
            context: 7.into(),
            roots: forest.roots(),
            list_key: None,
        };
        let circuit = circuit(&policy, required_ids(&policy)[1], CostModel::default()).unwrap();
        for (content, report, expected) in claims(&policy) {
            let witness = witness(&opening, &content, report.clone());
            let holds = witness
                .statement()
                .inputs(&plan, &instance)
                .is_ok_and(|public| {
                    let inputs = witness.inputs(&plan, &instance).unwrap().merged(&public);
                    circuit
                        .check(&circuit.solve(&inputs, &forest).unwrap())
                        .is_ok()
                });
            assert_eq!(
                holds, expected[mode],
                "{word}: {content:?}, {}",
                report.is_denied
            );
        }
    }
}

#[test]
fn a_verifier_on_bits_accepts_only_a_true_report() {
    let (policy, sets) = load(80, &format!("mode monitor {CHECKS}"));
    let bundles: Bundles = compile_for(
        &policy,
        &sets,
        ProofSystem::QuickSilver,
        None,
        &|_, _, _| (),
    )
    .unwrap();
    let opening = Opening::sample(Cipher::Aes128, 0);
    let connect = || LocalConnection::open(&bundles, &opening).unwrap();
    for (content, report, [expected, _]) in claims(&policy) {
        let (mut connection, witness) = (connect(), witness(&opening, &content, report));
        let is_accepted = connection
            .prove(&witness)
            .is_ok_and(|it| connection.accepts(&witness.statement(), &it));
        assert_eq!(is_accepted, expected, "{content:?}");
    }
    // A true proof of a denial, shown as that of an allowed query.
    let (mut connection, (content, report, _)) = (connect(), claims(&policy).remove(1));
    let denied = witness(&opening, &content, report);
    let Statement::Record(mut claimed) = denied.statement() else {
        unreachable!()
    };
    claimed.shown.report.is_denied = false;
    let proof = connection.prove(&denied).unwrap();
    assert!(!connection.accepts(&Statement::Record(claimed), &proof));
}

#[test]
fn an_honest_client_can_reveal_any_field_of_any_length() {
    let (long, label) = ("p".repeat(260), "n".repeat(61));
    let http = format!(
        "extract a = http.host extract b = http.path extract c = http.header(\"x-a\") extract d = http.method extract e = http.query(\"q\")
        reveal a, b, c, d, e
        test allow http(\"GET /{long}?q=1 HTTP/1.1\", \"Host: A.example\", \"X-A: b\")
        test allow http(\"PUT /%41?q=ab HTTP/1.1\", \"Host: a.example:443\", \"x-a: b c\", \"B_c: d\")"
    );
    let doh = format!(
        "extract a = doh.qname extract b = doh.qtype reveal a, b
        test allow doh(\"A.example\", TXT) test allow doh_h2(\"a.example\") test allow doh_post(\"{label}.{label}.{label}.{label}.abcde\")"
    );
    for body in [http, doh] {
        let (policy, sets) = load(420, &body);
        let engine = Engine::new(EngineKind::Ir, &policy, &sets).unwrap();
        for test in &policy.tests {
            let verdict = engine.verdict(&test.records).unwrap();
            assert!(verdict.allowed(), "{}: {verdict:?}", test.text);
        }
    }
}
