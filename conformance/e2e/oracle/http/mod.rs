//! Checks on the host, the path and the target, against web servers.

pub mod draft;
mod limits;
mod servers;

use zkmbc_statement::Edition;

use self::draft::HttpDraft;
use self::servers::Served;
use super::campaign::Campaign;
use super::rule::{Compiled, Rule, is_within};
use crate::harness::{lacks, turn};

const fn rule(check: &'static str, obeys: fn(&Served) -> bool) -> Rule<Served> {
    Rule {
        channel: "max_record 191",
        check,
        obeys,
    }
}

const OF_HOSTS: [Rule<Served>; 2] = [
    rule(
        r#"http.host in (domains["example.org"] - names["admin.example.org"])"#,
        |it| is_within(&it.host, "example.org") && it.host != "admin.example.org",
    ),
    Rule {
        channel: "max_record 127 max_request 191",
        check: r#"http.host not in domains["games.example"]"#,
        obeys: |it| !is_within(&it.host, "games.example"),
    },
];

const OF_PATHS: [Rule<Served>; 2] = [
    rule(
        r#"http.path starts_with "/public/" and not http.path ends_with ".exe""#,
        |it| it.path.starts_with("/public/") && !it.path.ends_with(".exe"),
    ),
    rule(
        r#"not http.path starts_with "/private" and http.path not contains "/admin/""#,
        |it| !it.path.starts_with("/private") && !it.path.contains("/admin/"),
    ),
];

const NOT_PRIVATE: Rule<Served> = rule(r#"not http.target starts_with "/private""#, |it| {
    !it.target().starts_with("/private")
});

const OF_TARGETS: [Rule<Served>; 6] = [
    NOT_PRIVATE,
    rule(r#"http.target starts_with "/public/""#, |it| {
        it.target().starts_with("/public/")
    }),
    rule(r#"not http.target starts_with "/search?q=secret""#, |it| {
        !it.target().starts_with("/search?q=secret")
    }),
    rule(
        r#"http.target not contains ["/admin/", "q=secret"]"#,
        |it| !it.target().contains("/admin/") && !it.target().contains("q=secret"),
    ),
    rule(
        r#"http.target starts_with "/search?q=a&" or http.target == "/public/a""#,
        |it| it.target().starts_with("/search?q=a&") || it.target() == "/public/a",
    ),
    rule(r"http.target matches /^[^?]*\?(.*&)?safe=on(&|$)/", |it| {
        it.query.split('&').any(|parameter| parameter == "safe=on")
    }),
];

/// Hosts and targets.
type Originals = &'static [(&'static str, &'static str)];

const ORIGINALS: Originals = &[
    ("www.example.org", "/public/a"),
    ("www.example.org", "/search?q=a&safe=on"),
    ("example.org", "/search?q=secret"),
    ("admin.example.org", "/public/admin/a.exe"),
    ("games.example", "/private"),
    ("www.games.example", "/private/a?b"),
];

fn campaign<'a>(
    rules: &'a [Compiled<Served>],
    originals: Originals,
) -> Campaign<'a, HttpDraft, Served> {
    let get = |&(host, target)| HttpDraft::get(host, target);
    Campaign {
        rules,
        originals: originals.iter().map(get).collect(),
        start_servers: servers::start,
    }
}

fn servers_obey(rules: &[Rule<Served>], originals: Originals) {
    if lacks(&servers::PROGRAMS) {
        return;
    }
    let _turn = turn();
    let rules = Vec::from_iter(rules.iter().map(|it| it.compile(Edition::NEWEST)));
    campaign(&rules, originals).assert_finds_no_hole();
}

#[test]
fn web_servers_act_only_on_allowed_hosts() {
    servers_obey(&OF_HOSTS, ORIGINALS);
}

#[test]
fn web_servers_act_only_on_allowed_paths() {
    servers_obey(&OF_PATHS, ORIGINALS);
}

#[test]
fn web_servers_act_only_on_allowed_targets() {
    servers_obey(&OF_TARGETS, ORIGINALS);
}

/// An escaped space passes under other prefixes.
#[test]
fn web_servers_act_on_no_denied_prefix_with_a_space() {
    let rule = rule(r#"not http.target starts_with "/my file""#, |it| {
        !it.target().starts_with("/my file")
    });
    servers_obey(
        &[rule],
        &[("example.org", "/my"), ("example.org", "/my%20file")],
    );
}

/// No word of the dictionary spells `/private` with an escape: the search has to make one.
#[test]
fn the_search_finds_the_escapes_that_edition_1_lets_through() {
    if lacks(&servers::PROGRAMS) {
        return;
    }
    let _turn = turn();
    let holes = campaign(&[NOT_PRIVATE.compile(Edition::One)], ORIGINALS).holes();
    for server in ["nginx", "Go", "Node"] {
        let found = holes.iter().find(|it| {
            it.server == server && it.sent().contains('%') && !it.sent().contains("private")
        });
        println!(
            "{}",
            found.unwrap_or_else(|| panic!("no escape fooled {server}"))
        );
    }
}
