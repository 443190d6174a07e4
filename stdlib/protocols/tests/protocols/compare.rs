//! Each comparison in the circuit against its native twin.

use zkmbc_gadgets::RecordTerms;
use zkmbc_ir::{Builder, NoOracle, Sort};
use zkmbc_parsers::{Plaintext, Value};
use zkmbc_protocols::compare;
use zkmbc_sets::CanonicalName;
use zkmbc_statement::Coverage::EveryRecord;

use crate::parser::{CLAIM, failing_guard, field, lower};
use crate::records::*;

fn texts(texts: &[&str]) -> Vec<Value> {
    texts
        .iter()
        .map(|text| Value::Text(text.as_bytes().to_vec()))
        .collect()
}

/// Gives how many comparisons held.
fn check(name: &str, max_record: usize, records: &[Vec<u8>], constants: &[Value]) -> usize {
    let fields = [field(name)];
    let b = Builder::new();
    let record = RecordTerms::from_inputs(&b, max_record, EveryRecord);
    let terms = zkmbc_protocols::build(&b, &fields, &record, EveryRecord).remove(0);
    let all_three = |constant| {
        [compare::equals, compare::starts_with, compare::ends_with]
            .map(|test| test(&b, &terms, constant))
    };
    let results: Vec<_> = constants.iter().flat_map(all_three).collect();
    for (claim, &result) in b
        .private("claims", Sort::Bool, results.len())
        .into_iter()
        .zip(&results)
    {
        b.assert_eq(CLAIM, claim, result);
    }
    let computation = b.finish();
    let circuit = lower(&computation);

    let mut held = 0;
    for record in records {
        let plaintext = Plaintext {
            bytes: record,
            truncated: false,
            coverage: EveryRecord,
        };
        let value = zkmbc_parsers::parse(&fields, plaintext).unwrap().remove(0);
        let all_three = |constant| {
            [
                &value == constant,
                value.starts_with(constant),
                value.ends_with(constant),
            ]
        };
        let expected: Vec<_> = constants
            .iter()
            .flat_map(all_three)
            .map(u64::from)
            .collect();
        let inputs = RecordTerms::inputs(record, max_record).with("claims", expected.clone());
        let evaluation = computation.evaluate(&inputs, &NoOracle).unwrap();
        let found: Vec<_> = results
            .iter()
            .map(|&result| evaluation.value(result).word())
            .collect();
        assert_eq!(found, expected, "{value:?}");
        assert_eq!(failing_guard(&circuit, &inputs), None);
        held += expected.iter().sum::<u64>() as usize;
    }
    held
}

#[test]
fn texts_compare_byte_for_byte() {
    let records =
        ["", "a", "ab", "aba", "Ab"].map(|value| http(&format!("GET / HTTP/1.1|X:{value}")));
    let constants = texts(&[
        "",
        "a",
        "b",
        "ab",
        "ba",
        "A",
        "aba",
        "abab",
        "a\0",
        "\0",
        "\0a",
        &"a".repeat(99),
    ]);
    assert_eq!(
        check("http.header:x", 26, &records, &constants),
        11 + 6 + 2 + 4 + 1 + 1 + 3
    );
}

#[test]
fn names_compare_as_lower_case_text_without_a_final_dot() {
    let names: [&[u8]; 4] = [b"", b"\x01a", b"\x01A\x01b", b"\x02aa\x01b\x01c"];
    let records = names.map(|name| dot(&query(name)));
    let mut constants = texts(&[
        "",
        ".",
        "A",
        "a.",
        ".b",
        ".a.b",
        "b.",
        "aa.b.c",
        "aa.b.c.",
        "a\0",
        &"a".repeat(99),
    ]);
    constants.extend(
        [".", "a", "b", "a.b", "aa.b.c", &host(&[63])]
            .map(|name| Value::Name(CanonicalName::parse(name).unwrap())),
    );
    assert_eq!(
        check("dot.qname", 26, &records, &constants),
        (8 + 4 + 1 + 1 + 2) + (9 + 5 + 1 + 3 + 3)
    );
}

#[test]
fn numbers_are_only_equal_or_not() {
    let constants = [
        Value::Number(16),
        Value::Number(1),
        Value::Number(65536 + 16),
        Value::Text(vec![]),
    ];
    assert_eq!(check("dot.qtype", 24, &[dot(&query(b""))], &constants), 1);
}
