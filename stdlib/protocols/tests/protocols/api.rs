use hickory_proto::rr::RecordType;
use zkmbc_parsers::{Error, FieldRef, Plaintext, Type, example, parse};
use zkmbc_statement::Coverage::EveryRecord;

use crate::parser::{field, show};

fn write(kind: &str, arguments: &[&str]) -> Result<Vec<u8>, Error> {
    example(
        kind,
        &arguments
            .iter()
            .map(|text| text.to_string())
            .collect::<Vec<_>>(),
    )
}

#[test]
fn examples_hold_what_they_are_given() {
    let table: [(&str, &[&str], &str, &str); 8] = [
        (
            "dot",
            &["Bücher.example."],
            "dot.qname",
            "xn--bcher-kva.example",
        ),
        ("dot", &["."], "dot.qtype", "1"),
        ("dot", &["a", "txt"], "dot.qtype", "16"),
        ("doh", &["a.b", "65280"], "doh.qtype", "65280"),
        ("doh_post", &["a.b"], "doh.qname", "a.b"),
        ("odoh", &["a.b"], "odoh.target", "a.b"),
        (
            "http",
            &["GET /a HTTP/1.1", "Accept: b"],
            "http.header:ACCEPT",
            "b",
        ),
        (
            "hex",
            &["41202f20485454502f312e300d0a0d0a"],
            "http.version",
            "HTTP/1.0",
        ),
    ];
    for (kind, arguments, name, expected) in table {
        let bytes = &write(kind, arguments).unwrap();
        let values = parse(
            &[field(name)],
            Plaintext {
                bytes,
                truncated: false,
                coverage: EveryRecord,
            },
        );
        assert_eq!(show(&values.unwrap()), [expected]);
        assert_eq!(
            crate::oracle::read(&field(name), bytes, EveryRecord),
            expected
        );
    }
}

#[test]
fn a_wrong_example_says_what_is_wrong() {
    assert!(matches!(
        write("dns", &["a"]),
        Err(Error::UnknownExample(_))
    ));
    assert!(matches!(write("dot", &[]), Err(Error::ExampleUsage(_))));
    assert!(matches!(
        write("odoh", &["a", "b"]),
        Err(Error::ExampleUsage(_))
    ));
    assert!(matches!(write("doh", &["a..b"]), Err(Error::Name { .. })));
    assert!(matches!(
        write("dot", &["a", "65536"]),
        Err(Error::QueryType(_))
    ));
    assert!(matches!(write("hex", &["abc"]), Err(Error::Hex(_))));
}

#[test]
fn a_wrong_field_says_what_is_wrong() {
    assert!(matches!(
        FieldRef::new("dns", "qname", None),
        Err(Error::UnknownProtocol(_))
    ));
    assert!(matches!(
        FieldRef::new("dot", "name", None),
        Err(Error::UnknownField { .. })
    ));
    assert!(matches!(
        FieldRef::new("dot", "qname", Some("a")),
        Err(Error::UnexpectedArgument(_))
    ));
    assert!(matches!(
        FieldRef::new("http", "header", None),
        Err(Error::MissingArgument(_))
    ));
    for name in ["", "a:", "a_b", "a b", &"a".repeat(65)] {
        assert!(matches!(
            FieldRef::new("http", "header", Some(name)),
            Err(Error::HeaderName(_))
        ));
    }
}

#[test]
fn query_types_have_the_numbers_that_hickory_gives_them() {
    let Type::Number { symbols, .. } = field("dot.qtype").ty() else {
        panic!()
    };
    let known = symbols
        .iter()
        .filter_map(|&(symbol, number)| Some((symbol.parse::<RecordType>().ok()?, number)));
    let known: Vec<_> = known.collect();
    assert!(known.len() > 25);
    for (theirs, ours) in known {
        assert_eq!(u64::from(u16::from(theirs)), ours);
    }
}

#[test]
fn a_request_ends_where_its_protocol_says_or_one_byte_past_the_limit() {
    use zkmbc_parsers::request_end;
    use zkmbc_statement::Protocol::{Doh, Dot, Http};

    let post = b"POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nabGET";
    for protocol in [Http, Doh] {
        assert_eq!(request_end(Some(protocol), 100, post), Some(40));
        assert_eq!(request_end(Some(protocol), 100, &post[..39]), None);
        assert_eq!(request_end(Some(protocol), 10, &post[..20]), Some(11));
    }
    assert_eq!(request_end(Some(Dot), 100, b"\0\x02abc"), Some(4));
    assert_eq!(request_end(Some(Dot), 100, b"\0"), None);
    assert_eq!(request_end(None, 100, b"abc"), Some(3));
    assert_eq!(request_end(None, 100, b""), None);
}
