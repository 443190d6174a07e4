//! More queries than the client can prove. The benchmark has the rates.

use hickory_proto::op::ResponseCode::{NoError, ServFail};

use super::Path;
use super::mock::Transport;
use crate::harness::stub::{Stub, asking};
use crate::harness::*;

#[test]
fn equal_queries_share_one_proof() {
    let _turn = turn();
    let Path {
        client, resolver, ..
    } = &Path::new(Transport::Dot, ON_BITS, &["--cache-size=0"]);
    assert_eq!(asking(client, ALLOWED).code(), NoError);
    let names = ["slow.example", "SLOW.example", "slow.Example"];
    for (stub, name) in names.map(|it| asking(client, it)).iter().zip(names) {
        let answer = stub.receive().unwrap();
        assert_eq!(
            (answer.answer_count(), answer.queries()[0].name().to_ascii()),
            (1, format!("{name}."))
        );
    }
    assert_eq!((resolver.count("slow"), counter(client, "merged")), (1, 2));
}

#[test]
fn every_query_of_a_flood_gets_a_reply_and_is_counted() {
    let _turn = alone();
    let Path {
        client, resolver, ..
    } = &Path::new(Transport::Dot, STAND_IN, &[]);
    assert_eq!(asking(client, ALLOWED).code(), NoError);
    // Few enough at a time for the buffers of both sockets.
    let send_some = |group| {
        let stub = Stub::of(client.address, std::time::Duration::from_secs(120));
        (0..99).for_each(|it| stub.send(&format!("flood.{it}.{group}.example")));
        assert_eq!(asking(client, ALLOWED).code(), NoError);
        stub
    };
    let stubs = Vec::from_iter((0..20).map(send_some));
    let codes = Vec::from_iter(stubs.iter().flat_map(|stub| (0..99).map(|_| stub.code())));
    let [answered, shed] =
        [NoError, ServFail].map(|code| codes.iter().filter(|it| **it == code).count());
    assert!(
        answered >= 16 && shed > 0 && answered + shed == 20 * 99,
        "{answered}, {shed}"
    );
    assert_eq!(
        (resolver.count("flood"), counter(client, "shed")),
        (answered, shed as u64)
    );
    assert_eq!(asking(client, "next.example").code(), NoError);
}
