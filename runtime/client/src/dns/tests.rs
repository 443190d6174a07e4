use std::time::Duration;

use hickory_proto::op::{Edns, Message, MessageType, OpCode, Query as Question};
use hickory_proto::rr::rdata::opt::{EdnsCode, EdnsOption};
use hickory_proto::rr::rdata::{A, SOA};
use hickory_proto::rr::{RData, Record, RecordType};

use super::*;
use crate::codec::{Dns, Protocol};

fn message(name: &str, option: Option<(u16, usize)>) -> Message {
    let mut message = Message::new();
    message.set_id(0x1234).set_recursion_desired(true);
    message.add_query(Question::query(
        Name::from_ascii(name).unwrap(),
        RecordType::A,
    ));
    if let Some((code, length)) = option {
        let mut edns = Edns::new();
        edns.set_max_payload(1232).set_dnssec_ok(true);
        edns.options_mut()
            .insert(EdnsOption::Unknown(code, vec![0; length]));
        message.set_edns(edns);
    }
    message
}

fn parse(message: &Message) -> Query {
    Query::parse(&message.to_vec().unwrap()).unwrap()
}

fn answer(name: &str, records: u8) -> Vec<u8> {
    let mut answer = message(name, Some((12, 400)));
    answer.set_id(0).set_message_type(MessageType::Response);
    for index in 0..records {
        let address = RData::A(A::new(192, 0, 2, index));
        answer.add_answer(Record::from_rdata(
            Name::from_ascii(name).unwrap(),
            60,
            address,
        ));
    }
    answer.to_vec().unwrap()
}

impl Query {
    pub fn of(name: &str) -> Self {
        parse(&message(name, None))
    }
}

fn dot(query: &Query, max_record: usize) -> Vec<u8> {
    let protocol = Dns::new(&"tls://a.example".parse().unwrap(), &Default::default());
    let encoded = protocol
        .codec(false, zkmbc_statement::Edition::NEWEST)
        .encode(query, max_record);
    encoded.unwrap().bytes().to_vec()
}

#[test]
fn a_query_is_padded_and_loses_its_identifying_options() {
    const COOKIE: u16 = 10;
    let bytes = dot(&parse(&message("Www.Example.org.", Some((COOKIE, 8)))), 255);
    assert_eq!((bytes.len(), &bytes[..2]), (130, &[0, 128][..]));
    let sent = Message::from_vec(&bytes[2..]).unwrap();
    assert_eq!(
        sent.queries()[0].name(),
        &Name::from_ascii("www.example.org.").unwrap()
    );
    let edns = sent.extensions().as_ref().unwrap();
    assert!(edns.flags().dnssec_ok && sent.recursion_desired());
    assert!(edns.option(EdnsCode::Cookie).is_none() && edns.option(EdnsCode::Padding).is_some());
}

#[test]
fn padding_gives_way_to_max_record() {
    let query = parse(&message("www.example.org.", None));
    let lengths = [200, 100, 50, 49, 46, 45, 20].map(|max_record| dot(&query, max_record).len());
    assert_eq!(lengths, [130, 100, 50, 46, 46, 35, 35]);
}

#[test]
fn an_answer_gets_the_applications_id_and_no_padding() {
    for option in [None, Some((10, 8))] {
        let query = parse(&message("a.example.", option));
        let bytes = query.adopt(&answer("a.example.", 2)).unwrap();
        let adopted = Message::from_vec(&bytes).unwrap();
        assert_eq!((adopted.id(), adopted.answers().len()), (0x1234, 2));
        assert_eq!(adopted.extensions().is_some(), option.is_some());
        assert!(bytes.len() < 100);
        assert_eq!(query.adopt(&answer("b.example.", 2)), None);
    }
}

#[test]
fn an_answer_too_long_for_udp_is_truncated() {
    for (option, truncated) in [(None, true), (Some((10, 8)), false)] {
        let query = parse(&message("a.example.", option));
        let bytes = query
            .fit_to_udp(query.adopt(&answer("a.example.", 40)).unwrap())
            .unwrap();
        assert_eq!(Message::from_vec(&bytes).unwrap().truncated(), truncated);
    }
}

#[test]
fn what_is_not_one_query_is_not_forwarded() {
    let code = |message: &Message| {
        let reply = Query::parse(&message.to_vec().unwrap()).err().unwrap();
        reply.map(|reply| Message::from_vec(&reply).unwrap().response_code())
    };
    let query = || message("a.example.", None);
    assert_eq!(
        code(query().set_op_code(OpCode::Update)),
        Some(ResponseCode::NotImp)
    );
    assert_eq!(
        code(query().add_query(Question::new())),
        Some(ResponseCode::FormErr)
    );
    assert_eq!(code(query().set_message_type(MessageType::Response)), None);
}

#[test]
fn a_reply_of_our_own_echoes_the_question_as_it_was_written() {
    let query = parse(&message("wWw.Example.", Some((10, 8))));
    let reply =
        (query.empty_reply()).with_reason(ResponseCode::Refused, ExtendedError::Blocked, "no");
    let expected = [
        &b"\x12\x34\x81\x85\0\x01\0\0\0\0\0\x01"[..],
        b"\x03wWw\x07Example\0\0\x01\0\x01",
        b"\0\0\x29\x04\xd0\0\0\x80\0\0\x08\0\x0f\0\x04\0\x0fno",
    ];
    assert_eq!(reply, Some(expected.concat()));
}

#[test]
fn an_unassigned_opcode_is_not_implemented() {
    let mut bytes = message("a.example.", None).to_vec().unwrap();
    bytes[2] |= 9 << 3;
    let reply = Query::parse(&bytes).err().flatten().unwrap();
    assert_eq!(reply, b"\x12\x34\xc9\x84\0\0\0\0\0\0\0\0");
}

#[test]
fn damaged_messages_never_change_the_question() {
    let original = message("a.example.", Some((10, 8)));
    let query = parse(&original);
    for whole in [original.to_vec().unwrap(), answer("a.example.", 2)] {
        for at in 0..whole.len() {
            let changed = |value| [&whole[..at], &[value], &whole[at + 1..]].concat();
            for bytes in [
                whole[..at].to_vec(),
                changed(0),
                changed(0xc0),
                changed(0x3f),
            ] {
                if let Ok(damaged) = Query::parse(&bytes) {
                    assert!(
                        damaged
                            .empty_reply()
                            .with_reason(
                                ResponseCode::Refused,
                                ExtendedError::Blocked,
                                &"x".repeat(600)
                            )
                            .unwrap()
                            .len()
                            <= 512
                    );
                }
                if let Some(adopted) = query.adopt(&bytes) {
                    assert_eq!(&adopted[12..27], b"\x01a\x07example\0\0\x01\0\x01");
                }
            }
        }
    }
}

#[test]
fn a_cached_answer_ages_and_ends_with_its_ttl() {
    let (mut cache, start) = (Cache::new(8), Instant::now());
    let key = parse(&message("a.example.", None)).cache_key();
    assert_eq!(key, parse(&message("A.Example.", None)).cache_key());
    assert_ne!(
        key,
        parse(&message("a.example.", Some((10, 8)))).cache_key()
    );
    cache.insert(key.clone(), answer("a.example.", 2), start);
    let after = |seconds| cache.get(&key, start + Duration::from_secs(seconds));
    let aged = Message::from_vec(&after(59).unwrap()).unwrap();
    assert_eq!(
        Vec::from_iter(aged.answers().iter().map(Record::ttl)),
        [1, 1]
    );
    assert!(aged.extensions().as_ref().unwrap().flags().dnssec_ok);
    assert_eq!(after(60), None);
}

#[test]
fn a_negative_answer_is_kept_for_its_soa_minimum_and_a_failure_not_at_all() {
    let lifetime = |code, has_soa: bool| {
        let mut answer = message("a.example.", None);
        answer
            .set_message_type(MessageType::Response)
            .set_response_code(code);
        let soa = RData::SOA(SOA::new(Name::root(), Name::root(), 1, 2, 3, 4, 30));
        answer.add_name_servers(has_soa.then(|| Record::from_rdata(Name::root(), 600, soa)));
        super::answer::lifetime(&answer.to_vec().unwrap())
    };
    assert_eq!(lifetime(ResponseCode::NXDomain, true), Some(30));
    assert_eq!(lifetime(ResponseCode::NoError, true), Some(30));
    assert_eq!(lifetime(ResponseCode::NXDomain, false), None);
    assert_eq!(lifetime(ResponseCode::ServFail, true), None);
}

#[test]
fn the_cache_holds_no_more_than_its_size() {
    for size in [0, 2] {
        let (mut cache, now) = (Cache::new(size), Instant::now());
        for key in [1, 2, 2, 3] {
            cache.insert(vec![key], answer("a.example.", 1), now);
        }
        assert_eq!(
            (1..=3).filter_map(|key| cache.get(&[key], now)).count(),
            size
        );
    }
}

#[test]
fn a_later_version_of_edns_gets_badvers_and_is_not_sent() {
    let mut query = message("a.example.", Some((10, 8)));
    query.extensions_mut().as_mut().unwrap().set_version(1);
    let reply = Query::parse(&query.to_vec().unwrap())
        .err()
        .flatten()
        .unwrap();
    let reply = Message::from_vec(&reply).unwrap();
    assert_eq!((u16::from(reply.response_code()), reply.version()), (16, 0));
}

#[test]
fn an_extended_code_is_passed_on_whole_or_becomes_servfail() {
    for has_question in [true, false] {
        let mut answer = Message::from_vec(&answer("a.example.", 0)).unwrap();
        answer.set_response_code(ResponseCode::BADCOOKIE);
        answer.queries_mut().truncate(has_question.into());
        let answer = answer.to_vec().unwrap();
        for (option, code) in [
            (None, ResponseCode::ServFail),
            (Some((10, 8)), ResponseCode::BADCOOKIE),
        ] {
            let adopted = parse(&message("a.example.", option))
                .adopt(&answer)
                .unwrap();
            assert_eq!(Message::from_vec(&adopted).unwrap().response_code(), code);
        }
        assert_eq!(super::answer::lifetime(&answer), None);
    }
}

#[test]
fn an_application_gets_opt_exactly_if_it_sent_one_wherever_the_server_put_it() {
    let mut bare = Message::from_vec(&answer("a.example.", 1)).unwrap();
    *bare.extensions_mut() = None;
    let mut glue_last = answer("a.example.", 1);
    glue_last.extend(b"\xc0\x0c\0\x01\0\x01\0\0\0\x09\0\x04\xc0\0\x02\x09");
    glue_last[11] += 1;
    for answer in [bare.to_vec().unwrap(), glue_last] {
        for option in [None, Some((10, 8))] {
            let adopted = parse(&message("a.example.", option))
                .adopt(&answer)
                .unwrap();
            let adopted = Message::from_vec(&adopted).unwrap();
            assert_eq!(
                (adopted.answers().len(), adopted.extensions().is_some()),
                (1, option.is_some())
            );
        }
    }
}

#[test]
fn a_malformed_answer_is_not_passed_on() {
    let (query, whole) = (Query::of("a.example."), answer("a.example.", 1));
    let (record, opt) = (27, 27 + 16);
    let with = |at: usize, byte: u8| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    let mut short_address = with(record + 11, 3);
    short_address.remove(record + 12);
    for (fault, bytes) in [
        ("cut short", whole[..whole.len() - 1].to_vec()),
        ("a byte too many", [&whole[..], &[0]].concat()),
        ("a record too few", with(7, 2)),
        (
            "a name that points at itself",
            with(record + 1, record as u8),
        ),
        ("an address of three bytes", short_address),
        ("an alias that is no name", with(record + 3, 5)),
        ("another opcode", with(2, 0xa1)),
        (
            "two OPT records",
            [&with(11, 2)[..], &whole[opt..]].concat(),
        ),
        ("an option past its record", with(opt + 13, 9)),
    ] {
        assert_eq!(query.adopt(&bytes), None, "{fault}");
    }
    assert!(query.adopt(&whole).is_some());
}

#[test]
fn local_zones_end_at_labels_and_cover_only_private_addresses() {
    let zones = LocalZones::new(LocalResolver::NamedIn("".into()));
    let zones = zones.with_zone("Office.Example").unwrap();
    let covers = |name: &str| zones.covers(&Name::from_ascii(name).unwrap());
    let local = [
        "nas.LAN.",
        "home.arpa.",
        "9.0.31.172.in-addr.arpa.",
        "0.d.f.ip6.arpa.",
        "a.office.example.",
    ];
    let public = [
        "plan.",
        "lan.example.",
        "9.0.32.172.in-addr.arpa.",
        "2.ip6.arpa.",
        "example.",
        ".",
    ];
    assert!(local.into_iter().all(covers) && !public.into_iter().any(covers));
    assert!(
        ["", ".", "a..b", "*.a"]
            .iter()
            .all(|it| zones.clone().with_zone(it).is_err())
    );
}

#[tokio::test]
async fn a_query_whose_twin_was_cancelled_asks_for_itself_and_none_is_remembered() {
    let (merger, monitor) = (Merger::default(), crate::Monitor::default());
    let ask = |answer: u8| merger.once(vec![0], &monitor, async move { Ok(vec![answer]) });
    let mut first = Box::pin(merger.once(vec![0], &monitor, std::future::pending()));
    let mut second = Box::pin(ask(2));
    let both = async { tokio::join!(&mut first, &mut second) };
    assert!(
        tokio::time::timeout(Duration::from_millis(5), both)
            .await
            .is_err()
    );
    drop(first);
    assert_eq!([second.await, ask(3).await], [Ok(vec![2]), Ok(vec![3])]);
}
