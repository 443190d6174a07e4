//! The HTTP/2 parser: native, IR and constraints, and that no bytes are a query in both versions of HTTP.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rand::{Rng, SeedableRng};
use zkmbc_gadgets::RecordTerms;
use zkmbc_ir::{Builder, Computation, NoOracle, Sort, Term};
use zkmbc_parsers::http2::{self, Control, Post};
use zkmbc_parsers::{Plaintext, Value, example};
use zkmbc_protocols::ValueTerms;
use zkmbc_r1cs::Circuit;
use zkmbc_statement::Coverage;

use crate::parser::{failing_guard, field, lower};

const MAX_RECORD: usize = 320;

static PARSER: LazyLock<(Computation, Circuit, Vec<Term>)> = LazyLock::new(|| {
    let b = Builder::new();
    let (record, is_first) = (
        RecordTerms::from_inputs(&b, MAX_RECORD, Coverage::EveryRecord),
        b.private("first", Sort::Bool, 1)[0],
    );
    let ValueTerms::Name { key } =
        zkmbc_protocols::http2::build(&b, &field("doh.qname"), &record, is_first)
    else {
        unreachable!()
    };
    let computation = b.finish();
    let circuit = lower(&computation);
    (computation, circuit, key)
});

/// The guards that fail. Panics unless all three forms agree.
fn failures(record: &[u8], is_first: bool) -> BTreeSet<String> {
    let ((computation, circuit, key), shown) = (&*PARSER, record.escape_ascii());
    let inputs = RecordTerms::inputs(record, MAX_RECORD).with("first", [u64::from(is_first)]);
    let evaluation = computation.evaluate(&inputs, &NoOracle).unwrap();
    let failed: BTreeSet<_> = evaluation.failures().map(|it| it.guard.clone()).collect();
    assert_eq!(
        failing_guard(circuit, &inputs).is_none(),
        failed.is_empty(),
        "{shown}"
    );
    let native = http2::parse(&[field("doh.qname")], record, is_first);
    assert_eq!(
        native.is_ok(),
        failed.is_empty(),
        "{native:?}, {failed:?}: {shown}"
    );
    if let Ok([Value::Name(name)]) = native.as_deref() {
        assert!(
            evaluation
                .bytes(key)
                .starts_with(&[name.key(), vec![0]].concat()),
            "{shown}"
        );
    }
    failed
}

fn post(path: &str, authority: &str) -> Post {
    let message = example("dot", &["www.example.org".to_owned()])
        .unwrap()
        .split_off(2);
    Post {
        path: path.into(),
        authority: authority.into(),
        message,
        states_length: true,
    }
}

fn control(bits: u8) -> Control {
    let has = |bit: u8| bits >> bit & 1 == 1;
    Control {
        greeting: has(0),
        acknowledges_settings: has(1),
        ping_answer: has(2).then_some([0xff; 8]),
        window_increment: has(3).then_some(1 << 30),
    }
}

#[test]
fn every_record_that_the_client_writes_parses() {
    let long = "/".repeat(126);
    for bits in 0..16 {
        for post in [
            post("/", ""),
            post(&long, "[::1]:8"),
            post("/q", &"a".repeat(126)),
            Post {
                states_length: false,
                ..post("/q", "a")
            },
            Post {
                message: example("dot", &[["a".repeat(63), "b".repeat(40)].join(".")])
                    .unwrap()
                    .split_off(2),
                ..post("/q", "a")
            },
        ] {
            assert_eq!(
                failures(&post.record(0x7fff_ffff, control(bits)), bits % 2 == 1),
                BTreeSet::new()
            );
        }
    }
}

#[test]
fn each_guard_alone_stops_some_record() {
    let honest = post("/q", "a").record(1, control(0));
    let with = |at: usize, byte: u8| {
        let mut record = honest.clone();
        record[at] = byte;
        record
    };
    let ping = Control {
        ping_answer: Some(*b"\r\nGET /x"),
        ..control(0)
    };
    let mut other_settings = post("/q", "a").record(1, control(1));
    other_settings[37] = 16;
    let data = 9 + usize::from(honest[2]);
    for (record, words) in [
        (other_settings, "preface"),
        // No END_HEADERS, so a CONTINUATION frame may follow.
        (with(4, 0), "HEADERS frame"),
        (post("/q", "a").record(2, control(0)), "HEADERS frame"),
        // The path with incremental indexing, and the method GET.
        (with(11, 0x44), "table entries"),
        (with(9, 0x82), "table entries"),
        (post("/q?dns=AA", "a").record(1, control(0)), "path"),
        (post("q", "a").record(1, control(0)), "path"),
        (post("/q", "a/b").record(1, control(0)), "authority"),
        (with(data - 1, b'2'), "content-length"),
        (with(data - 1, b'C'), "content-length"),
        (with(data - 4, 0x0e), "table entries"),
        (with(data + 4, 0), "DATA frame"),
        (with(data + 8, 3), "DATA frame"),
        ([&honest[..], &[0]].concat(), "DATA frame"),
        (post("/q", "a").record(1, ping), "HTTP/1.1"),
    ] {
        let failed = failures(&record, record.starts_with(http2::PREFACE));
        assert!(
            failed.len() == 1 && failed.first().unwrap().contains(words),
            "{words}: {failed:?}"
        );
    }
}

#[test]
fn mutated_records_are_read_alike_and_none_is_a_query_in_both_versions() {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(9113);
    let old = ["doh", "doh_post"].map(|kind| example(kind, &["a.example".to_owned()]).unwrap());
    let mut accepted = 0;
    for round in 0..1500 {
        let bits = rng.gen_range(0..16);
        let mut record = old
            .get(round % 8)
            .cloned()
            .unwrap_or_else(|| post("/dns-query", "a.example").record(5, control(bits)));
        let at = rng.gen_range(0..record.len());
        match rng.gen_range(0..5) {
            0 => record.insert(at, rng.r#gen()),
            1 => record.truncate(at),
            _ => record[at] ^= 1 << rng.gen_range(0..8),
        }
        if failures(&record, bits % 2 == 1).is_empty() {
            accepted += 1;
            // Wherever an HTTP/1.1 server took up reading, it would find no query.
            let as_old = |start| {
                zkmbc_parsers::parse(
                    &[field("doh.qname")],
                    Plaintext {
                        bytes: &record[start..],
                        truncated: false,
                        coverage: Coverage::FirstRecord,
                    },
                )
            };
            assert!((0..record.len()).all(|start| as_old(start).is_err()));
        }
    }
    assert!(accepted > 100);
}
