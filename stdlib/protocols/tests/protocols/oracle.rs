//! How hickory-proto and httparse read a record that we accept.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hickory_proto::op::{Header, MessageType, OpCode, Query};
use hickory_proto::rr::{Name, RecordType};
use hickory_proto::serialize::binary::{BinDecodable, BinDecoder};
use zkmbc_parsers::FieldRef;
use zkmbc_statement::Coverage;

/// Panics if they cannot read it.
pub fn read(field: &FieldRef, record: &[u8], coverage: Coverage) -> String {
    if field.protocol.name == "dot" {
        assert_eq!(
            usize::from(u16::from_be_bytes([record[0], record[1]])),
            record.len() - 2
        );
        return dns(field, &record[2..]);
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut request = httparse::Request::new(&mut headers);
    let line_only = coverage == Coverage::FirstRecord
        && matches!(field.field.name, "version" | "method" | "path");
    let line_end = record.iter().position(|&byte| byte == b'\n').unwrap() + 1;
    let status = request
        .parse(if line_only {
            &record[..line_end]
        } else {
            record
        })
        .unwrap();
    let header = |name: &str| {
        let mut found = request
            .headers
            .iter()
            .filter(|header| header.name.eq_ignore_ascii_case(name));
        let value = found
            .next()
            .map(|header| String::from_utf8(header.value.to_vec()).unwrap());
        assert!(found.next().is_none());
        value
    };
    if coverage == Coverage::EveryRecord {
        assert_eq!(header("transfer-encoding"), None);
        let stated = header("content-length").map_or(0, |length| length.parse().unwrap());
        assert_eq!(status.unwrap() + stated, record.len());
    }
    let target = request.path.unwrap();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let parameter = |name: &str| {
        let pairs = query
            .split(['&', ';'])
            .filter_map(|pair| pair.split_once('='));
        let found: Vec<_> = pairs.filter(|pair| pair.0 == name).collect();
        assert_eq!(found.len(), 1);
        found[0].1
    };
    match (field.protocol.name, field.field.name) {
        ("http", "version") => format!("HTTP/1.{}", request.version.unwrap()),
        ("http", "method") => request.method.unwrap().into(),
        ("http", "path") => path.into(),
        ("http", "target") => target.into(),
        ("http", "host") => header("host")
            .unwrap()
            .split(':')
            .next()
            .unwrap()
            .to_lowercase(),
        ("http", "header") => header(field.argument.as_ref().unwrap()).unwrap_or_default(),
        ("doh", _) if request.method == Some("GET") => {
            dns(field, &URL_SAFE_NO_PAD.decode(parameter("dns")).unwrap())
        }
        ("doh", _) => dns(field, &record[status.unwrap()..]),
        ("odoh", "target") => parameter("targethost").to_lowercase(),
        _ => panic!("no oracle reads {field}"),
    }
}

/// The options of an EDNS record are skipped: we do not read them, and a server may reject them.
fn dns(field: &FieldRef, message: &[u8]) -> String {
    let mut decoder = BinDecoder::new(message);
    let header = Header::read(&mut decoder).unwrap();
    assert_eq!(
        (header.message_type(), header.op_code()),
        (MessageType::Query, OpCode::Query)
    );
    assert_eq!(
        (
            header.query_count(),
            header.answer_count(),
            header.name_server_count()
        ),
        (1, 0, 0)
    );
    let query = Query::read(&mut decoder).unwrap();
    for _ in 0..header.additional_count() {
        assert!(Name::read(&mut decoder).unwrap().is_root());
        assert_eq!(RecordType::read(&mut decoder).unwrap(), RecordType::OPT);
        decoder.read_slice(6).unwrap();
        let length = decoder.read_u16().unwrap().unverified();
        decoder.read_slice(length.into()).unwrap();
    }
    assert!(decoder.is_empty());
    if field.field.name == "qtype" {
        return u16::from(query.query_type()).to_string();
    }
    let name = query.name().to_lowercase();
    let labels: Vec<_> = name
        .iter()
        .map(|label| String::from_iter(label.iter().map(|&it| char::from(it))).replace('.', "\x0e"))
        .collect();
    labels.join(".")
}
