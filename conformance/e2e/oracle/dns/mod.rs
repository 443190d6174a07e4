//! Checks on the name and the type of a query, against resolvers.

mod message;
mod servers;
mod transports;

use zkmbc_statement::Edition;

use self::message::{A, Message, TXT};
use self::servers::Asked;
use self::transports::{Doh, DohOnHttp2, Dot};
use super::campaign::{Campaign, Draft};
use super::rule::{Compiled, Rule, is_within};
use super::server::Oracle;
use crate::harness::{ALLOWED, BLOCKED, lacks, turn};

const OF_DOT: [Rule<Asked>; 2] = [
    Rule {
        channel: "max_record 127",
        check: r#"dot.qname not in domains["blocked.example"] and dot.qtype not in [TXT, ANY]"#,
        obeys: |it| {
            !is_within(&it.name, "blocked.example") && !["TXT", "ANY"].contains(&&it.qtype[..])
        },
    },
    Rule {
        channel: "max_record 127 max_request 160",
        check: r#"dot.qname in (domains["example.org"] - names["admin.example.org"])"#,
        obeys: |it| is_within(&it.name, "example.org") && it.name != "admin.example.org",
    },
];

const OF_DOH: Rule<Asked> = Rule {
    channel: "max_record 255",
    check: r#"doh.qname not in domains["blocked.example"]"#,
    obeys: |it| !is_within(&it.name, "blocked.example"),
};

fn originals() -> Vec<Message> {
    let questions = [
        (ALLOWED, A),
        (BLOCKED, A),
        ("blocked.example", A),
        ("admin.example.org", A),
        ("example.org", TXT),
    ];
    Vec::from(questions.map(|(name, qtype)| Message::query(name, qtype)))
}

fn servers_obey<D: Draft>(
    rules: &[Compiled<Asked>],
    transport: fn(Message) -> D,
    start_servers: fn() -> Vec<Oracle<Asked>>,
) {
    let campaign = Campaign {
        rules,
        originals: originals().into_iter().map(transport).collect(),
        start_servers,
    };
    campaign.assert_finds_no_hole();
}

#[test]
fn resolvers_act_only_on_allowed_queries_over_tls() {
    if lacks(&servers::PROGRAMS) {
        return;
    }
    let _turn = turn();
    let rules = OF_DOT.each_ref().map(|it| it.compile(Edition::NEWEST));
    servers_obey(&rules, Dot::new, servers::for_dot);
}

#[test]
fn resolvers_act_only_on_allowed_queries_over_https() {
    if lacks(&servers::PROGRAMS) {
        return;
    }
    let _turn = turn();
    let rules = [OF_DOH.compile(Edition::NEWEST)];
    servers_obey(&rules, Doh::get, servers::for_doh);
    servers_obey(&rules, Doh::post, servers::for_doh);
    servers_obey(&rules, DohOnHttp2::new, servers::for_doh_on_http2);
}

/// The control for resolvers: `first_record` says nothing of a connection's second query.
#[test]
fn the_search_finds_the_queries_that_first_record_lets_through() {
    if lacks(&servers::PROGRAMS) {
        return;
    }
    let _turn = turn();
    let rule = Rule {
        channel: "max_record 127 prove first_record",
        ..OF_DOT[0]
    };
    let campaign = Campaign {
        rules: &[rule.compile(Edition::NEWEST)],
        originals: originals().into_iter().map(Dot::new).collect(),
        start_servers: servers::for_dot,
    };
    let holes = campaign.holes();
    for server in ["unbound", "dnsdist"] {
        let mut own = holes.iter().filter(|it| it.server == server);
        let is_blocked = |name| is_within(name, "blocked.example");
        assert!(own.any(|it| is_blocked(&it.action.name)), "{server}");
    }
}
