use zkmbc_parsers::{FieldRef, Plaintext, Specimen, Type, Value, parse, specimens};
use zkmbc_statement::Coverage::{EveryRecord, FirstRecord};

use crate::parser::field;
use crate::records::*;

/// Reads `dot.qname=a dot.qtype=16`.
fn values(text: &str) -> Vec<(FieldRef, Value)> {
    let pair = |pair: &str| {
        let (name, value) = pair.split_once('=').unwrap();
        let value = match field(name).ty() {
            Type::Name => Value::Name(value.parse().unwrap()),
            Type::Text => Value::Text(value.into()),
            Type::Number { .. } | Type::Decimal => Value::Number(value.parse().unwrap()),
        };
        (field(name), value)
    };
    text.split(' ').map(pair).collect()
}

fn first_with(wanted: &str, length: Option<usize>) -> Specimen {
    let wanted = values(wanted);
    let (fields, values): (Vec<_>, Vec<_>) = wanted.iter().cloned().unzip();
    let has_them = |specimen: &Specimen| {
        let record = Plaintext {
            bytes: &specimen.record,
            truncated: false,
            coverage: EveryRecord,
        };
        parse(&fields, record).as_ref() == Ok(&values)
    };
    specimens(&wanted, length)
        .into_iter()
        .find(has_them)
        .unwrap()
}

#[test]
fn a_specimen_has_the_values_and_the_length_wanted() {
    let table = [
        ("dot.qname=a.b dot.qtype=16", r#"dot("a.b", TXT)"#),
        ("dot.qtype=999", r#"dot("example.org", 999)"#),
        ("doh.qname=.", r#"doh(".")"#),
        ("doh.qname=a http.method=POST", r#"doh_post("a")"#),
        (
            "doh.qtype=1 http.method=POST http.path=/q",
            "hex(\"504f5354202f7120",
        ),
        ("odoh.target=a", r#"odoh("a")"#),
        (
            "odoh.target=a http.host=b",
            r#"http("POST /?targethost=a&targetpath=/ HTTP/1.1", "host: b","#,
        ),
        (
            "http.version=HTTP/1.0 http.header:x=\" http.header:y=",
            r#"http("GET / HTTP/1.0", "x: \"")"#,
        ),
    ];
    for (wanted, text) in table {
        let specimen = first_with(wanted, None);
        assert!(specimen.text.starts_with(text), "{}", specimen.text);
        assert_eq!(first_with(wanted, Some(300)).record.len(), 300);
    }
}

#[test]
fn each_protocol_has_a_record_as_short_as_it_says() {
    let table = [
        ("dot.qname", dot(&query(b""))),
        ("http.method", b"A / HTTP/1.0\r\n".to_vec()),
        (
            "doh.qname",
            http(&format!("GET /?dns={} HTTP/1.0", base64(&query(b"")))),
        ),
        (
            "odoh.target",
            http(&format!(
                "POST /?targethost=a&targetpath=/ HTTP/1.0|{}",
                OBLIVIOUS.replace(' ', "")
            )),
        ),
    ];
    for (name, bytes) in table {
        let record = Plaintext {
            bytes: &bytes,
            truncated: false,
            coverage: FirstRecord,
        };
        assert!(parse(&[field(name)], record).is_ok(), "{name}");
        assert_eq!(bytes.len(), field(name).protocol.shortest, "{name}");
    }
}
