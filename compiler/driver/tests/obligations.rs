//! That no part of a circuit falls out of `zkmbc smt`, whose obligations are chosen by name.

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;
use zkmbc_driver::{Error, computation, computation_on_bits};
use zkmbc_lang::{Document, Policy};
use zkmbc_parsers::{Type, registry};
use zkmbc_smt::{Usage, evidence, gaps};
use zkmbc_statement::{CircuitId, Edition, Role};

/// Each opening under each cipher.
const CHANNELS: [&str; 4] = [
    "",
    "early_data",
    "opening baseline\nmax_flight 64",
    "max_response 64",
];

fn policy(ciphers: &str, max_record: usize, setting: &str, body: &str) -> Option<Policy> {
    let channel = format!("cipher {ciphers}\nmax_record {max_record}\n{setting}");
    let text = format!("policy p {{\nscope any\nchannel {{\n{channel}\n}}\n{body}\n}}\n");
    Some(Document::parse("p", &text).ok()?.policies.remove(0))
}

fn examples() -> Vec<Policy> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    let paths = folder.read_dir().unwrap().map(|it| it.unwrap().path());
    let files = paths.filter(|path| path.extension().is_some_and(|it| it == "zkmb"));
    Vec::from_iter(files.flat_map(|path| Document::read(&path).unwrap().policies))
}

/// Alone, because one field's stages could select the obligations that another lacks.
fn each_field_alone() -> Vec<Policy> {
    let mut policies = Vec::new();
    for protocol in registry() {
        for field in protocol.fields.iter().filter(|it| !it.needs_no_channel()) {
            let argument = if field.takes_argument() {
                "(\"a\")"
            } else {
                ""
            };
            let value = match field.ty {
                Type::Number { .. } | Type::Decimal => "== 1",
                Type::Name => "in domains[\"example.org\"]",
                Type::Text => "contains \"GET\"",
            };
            let check = format!("check {}.{}{argument} {value}", protocol.name, field.name);
            let settings = [
                "",
                "prove first_record",
                "max_request 160",
                "max_response 64",
            ];
            let valid = Vec::from_iter(
                settings
                    .iter()
                    .filter_map(|it| policy("chacha20", 160, it, &check)),
            );
            assert!(!valid.is_empty(), "no channel takes `{check}`");
            policies.extend(valid);
        }
    }
    policies
}

fn in_each_edition(policies: Vec<Policy>) -> Vec<Policy> {
    let editions = (1..).map_while(|number| Edition::try_from(number).ok());
    // An old edition does not have every word of the language.
    let all_in = |edition| {
        policies
            .iter()
            .filter_map(move |it| it.in_edition(edition).ok())
    };
    editions.flat_map(all_in).collect()
}

/// Of each kind of circuit that a bundle of the policy may hold, on either target, without lowering any.
fn usage(policy: &Policy, roles: impl Fn(Role) -> bool) -> Usage {
    let (channel, mut usage) = (&policy.channel, Usage::default());
    for &cipher in &channel.ciphers {
        let mut ids = channel.required_circuits(cipher);
        // A pad's guards are the same at every length, and the record circuit has the parsers'.
        ids.extend([CircuitId::pad(cipher, 1), CircuitId::online(cipher, 1)]);
        if policy.reads_http2() {
            ids.push(CircuitId::record(cipher, channel.max_record).over_http2(true));
        }
        for id in ids
            .into_iter()
            .filter(|&id| channel.has_place_for(id) && roles(id.role))
        {
            usage.add(&computation(policy, id).unwrap(), &BTreeSet::new());
            match computation_on_bits(policy, id) {
                Err(Error::NoCircuit(_) | Error::NotOnBits(_)) => {}
                on_bits => usage.add_on_bits(&on_bits.unwrap()),
            }
        }
    }
    usage
}

/// One policy that searches the body, and one that does not.
fn streams() -> Vec<Usage> {
    let of = |check: &str| {
        let text = format!("policy p {{\nscope any\ncheck {check}\n}}\n");
        let (policy, mut usage) = (
            Document::parse("p", &text).unwrap().policies.remove(0),
            Usage::default(),
        );
        for id in zkmbc_driver::program_ids(&policy).unwrap() {
            if id.role.is_of_stream() && !(257..=4096).contains(&id.max_record.unwrap()) {
                usage.add_on_bits(&computation_on_bits(&policy, id).unwrap());
            }
        }
        usage
    };
    vec![of("http.body not contains \"a\""), of("http.path == \"/\"")]
}

/// Every circuit of an exchange. Those of the body have guards that depend on the fields.
fn exchange() -> Usage {
    let text = r#"policy p {
        scope any
        extract agent = http.header("user-agent")
        check http.body not contains "a" and response.json("a[*]") == "b"
        extract count = response.number("b")
        extract price = response.capture_decimal(/<(.)>/)
        reveal agent, count, price
    }"#;
    zkmbc_driver::usage(&Document::parse("p", text).unwrap().policies[0]).unwrap()
}

#[test]
fn every_guard_has_an_obligation_and_a_mutant_and_every_named_stage_exists() {
    let mut openings = Vec::new();
    for cipher in ["aes128", "aes256", "chacha20"] {
        let check = "check http.version == \"HTTP/1.1\"";
        openings.extend(CHANNELS.map(|it| policy(cipher, 40, it, check).unwrap()));
    }
    let prefix = "check not http.target starts_with \"/private\"";
    let mut others = [examples(), each_field_alone()].concat();
    others.push(policy("chacha20", 160, "", prefix).unwrap());
    others.push(policy("chacha20", 160, "", "check http.body not contains \"a\"").unwrap());
    let of_name = "check dot.qname not matches /a/ and dot.qname not in domains(\"list\")";
    let text = policy("chacha20", 160, "", of_name)
        .unwrap()
        .text()
        .to_owned();
    let with_wildcard = Document::parse("p", &(text + "#:wildcards \"list\"\n#:wildcard ||ads\n"));
    others.extend(with_wildcard.unwrap().policies);
    let [openings, others] = [openings, others].map(in_each_edition);
    // An opening is slow to build, and does not depend on a policy's checks.
    let is_no_opening = |role| !matches!(role, Role::Opening | Role::DuplexOpening);
    let usages: Vec<_> = (openings.par_iter().map(|it| usage(it, |_| true)))
        .chain(others.par_iter().map(|it| usage(it, is_no_opening)))
        .collect();
    let gaps = gaps(&[usages, streams(), vec![exchange()]].concat());
    assert!(gaps.is_empty(), "{gaps:#?}");
}

#[test]
fn a_policy_on_bits_lists_the_forms_of_its_own_suite_and_sizes() {
    let check = "check dot.qname not in domains(\"blocked.txt\")";
    let policy = policy("aes128", 130, "", check).unwrap();
    let mut usage = Usage::default();
    for id in policy.channel.required_circuits(policy.channel.ciphers[0]) {
        usage.add_on_bits(&computation_on_bits(&policy, id).unwrap());
    }
    let names = Vec::from_iter(evidence(&usage).unwrap().into_iter().map(|it| it.name));
    let has = |start: &str, end: &str| {
        names
            .iter()
            .any(|it| it.starts_with(start) && it.ends_with(end))
    };
    for (start, end) in [
        ("bits/rule/", "s-box"),
        ("bits/opening/", "aes"),
        ("bits/record/130 bytes", ""),
        ("bits/membership/path", "height 21"),
        // The tree's hash.
        ("bits/aes256/cipher", ""),
        ("dot/", ""),
    ] {
        assert!(has(start, end), "no {start}…{end} in {names:?}");
    }
    for start in [
        "rule/",
        "opening/",
        "record/",
        "membership/",
        "sha256/round",
        "bits/opening/aes256",
    ] {
        assert!(!has(start, ""), "{start} in {names:?}");
    }
}
