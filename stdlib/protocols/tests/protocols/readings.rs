//! What is read from records that are accepted, and where the limits lie.

use zkmbc_statement::Coverage::{EveryRecord, FirstRecord};

use crate::parser::{Parser, show};
use crate::records::*;

fn read(parser: &Parser, record: &[u8]) -> Option<Vec<String>> {
    parser.read(record).ok().map(|values| show(&values))
}

#[test]
fn a_name_may_have_255_bytes_on_the_wire_and_no_more() {
    type Carry = fn(&[u8]) -> Vec<u8>;
    let (over_tls, over_https) = (
        Parser::new("dot.qname", 320, EveryRecord),
        Parser::new("doh.qname", 440, EveryRecord),
    );
    for (parser, carry) in [
        (&over_tls, dot as Carry),
        (&over_https, doh_get),
        (&over_https, doh_post),
    ] {
        let longest = padded(&query(&labels(&[63, 63, 63, 61])), 9);
        assert_eq!(
            read(parser, &carry(&longest)).unwrap(),
            [host(&[63, 63, 63, 61])]
        );
        assert_eq!(
            read(parser, &carry(&query(&labels(&[63, 63, 63, 62])))),
            None
        );
        assert_eq!(
            read(parser, &carry(&query(&labels(&[1; 127])))).unwrap(),
            [host(&[1; 127])]
        );
        assert_eq!(read(parser, &carry(&query(b""))).unwrap(), [""]);
    }
}

#[test]
fn the_name_of_a_service_has_a_key_that_no_list_can_spell() {
    let parser = Parser::new("dot.qname", 96, EveryRecord);
    for (wire, shown) in [
        (&b"\x0aFront Desk\x04_ipp\x01a"[..], r"front\032desk._ipp.a"),
        (b"\x04Dr.L\x04_ipp\x01a", r"dr\.l._ipp.a"),
        (b"\x01a\x03\xc3\x9c\xfe", r"a.\195\156\254"),
    ] {
        let values = parser.read(&dot(&query(wire))).unwrap();
        assert!(
            matches!(&values[..], [zkmbc_parsers::Value::Name(name)] if name.to_string() == shown)
        );
    }
}

#[test]
fn a_host_may_have_253_bytes_and_no_more() {
    let (header, parameter) = (
        Parser::new("http.host", 300, EveryRecord),
        Parser::new("odoh.target", 400, EveryRecord),
    );
    for (last, expected) in [(61, true), (62, false)] {
        let name = host(&[63, 63, 63, last]);
        let expected = expected.then(|| vec![name.clone()]);
        assert_eq!(
            read(&header, &http(&format!("GET / HTTP/1.1|Host: {name}"))),
            expected
        );
        assert_eq!(
            read(
                &parameter,
                &odoh(&format!("/?targethost={name}&targetpath=/"))
            ),
            expected
        );
    }
}

#[test]
fn only_ascii_letters_are_folded() {
    let parser = Parser::new("dot.qname", 24, EveryRecord);
    for byte in 0..=255u8 {
        let allowed = matches!(byte, b' '..=b'~' | 0x80..=0xfe) && byte != b'.';
        let expected = allowed.then(|| vec![char::from(byte.to_ascii_lowercase()).to_string()]);
        assert_eq!(read(&parser, &dot(&query(&[1, byte]))), expected);
    }
}

#[test]
fn http_fields_are_read_as_documented() {
    let parser = Parser::new(
        "http.method http.path http.version http.host http.header:X-A",
        128,
        EveryRecord,
    );
    let table = [
        (
            "GET / HTTP/1.0|host:A_b.Example:8443",
            ["GET", "/", "HTTP/1.0", "a_b.example", ""],
        ),
        (
            "M-SEARCH /a/.b/.../?%;//.. HTTP/1.1|x-a:B: c|HOST: a:",
            ["M-SEARCH", "/a/.b/.../", "HTTP/1.1", "a", "B: c"],
        ),
        (
            "GET /A HTTP/1.1|X-Host: b|Y: Host: c|Host: 192.0.2.1|X-A: |X-AB: d",
            ["GET", "/A", "HTTP/1.1", "192.0.2.1", ""],
        ),
        (
            "GET /? HTTP/1.1|Host: a|Upgrade-Insecure-Requests: 1|Y:  1 |Y: 2",
            ["GET", "/", "HTTP/1.1", "a", ""],
        ),
    ];
    for (head, expected) in table {
        assert_eq!(read(&parser, &http(head)).expect(head), expected);
    }
    let header_in_body = with_body("PATCH / HTTP/1.1|Host: a", b"\r\nHost: b\r\nX-A: c\r\n\r\n");
    assert_eq!(read(&parser, &header_in_body).unwrap()[3..], ["a", ""]);
}

#[test]
fn first_record_needs_only_what_the_fields_read() {
    let record = with_body("POST /a HTTP/1.1|Host: b", &[0xff; 99]);
    let (line, head) = (18, record.len() - 99);
    for (field, needed, value) in [
        ("http.path", line, "/a"),
        ("http.method", line, "POST"),
        ("http.host", head, "b"),
    ] {
        assert_eq!(
            read(&Parser::new(field, needed, FirstRecord), &record).unwrap(),
            [value]
        );
        assert_eq!(
            read(&Parser::new(field, needed - 1, FirstRecord), &record),
            None
        );
    }
}

#[test]
fn first_record_accepts_no_handshake_message() {
    let parser = Parser::new("http.version", 32, FirstRecord);
    for first in 0..=255 {
        let record = changed(&http("GET / HTTP/1.1|Host: a.long.name.example"), 0, first);
        assert_eq!(read(&parser, &record).is_some(), first.is_ascii_uppercase());
    }
}

#[test]
fn a_record_may_fill_max_record_exactly() {
    let message = query(b"\x01a");
    let table = [
        ("dot.qname", dot(&message)),
        ("doh.qname", doh_get(&message)),
        ("doh.qname", doh_post(&message)),
        ("http.host", http("GET / HTTP/1.1|Host:a")),
        (
            "odoh.target",
            http(
                "POST /?targetpath=/&targethost=a HTTP/1.1|content-type:application/oblivious-dns-message",
            ),
        ),
    ];
    for (field, record) in table {
        assert_eq!(
            read(&Parser::new(field, record.len(), EveryRecord), &record).expect(field),
            ["a"]
        );
        for max_record in [1, 2, 13, record.len() - 1] {
            assert_eq!(
                read(&Parser::new(field, max_record, FirstRecord), &record),
                None
            );
        }
    }
}

#[test]
fn protocols_mix_in_one_policy() {
    let parser = Parser::new("doh.qtype http.path http.method", 128, EveryRecord);
    assert_eq!(
        read(&parser, &doh_get(&query(b"\x01a"))).unwrap(),
        ["16", "/q", "GET"]
    );
    assert_eq!(read(&parser, &http("GET /q HTTP/1.1")), None);
}
