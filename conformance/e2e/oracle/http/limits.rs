//! The holes that docs/fields.md admits. Each is real, and the search finds no other beside it.

use zkmbc_statement::Edition;

use super::draft::HttpDraft;
use super::servers::{self, Served};
use super::{ORIGINALS, campaign, rule};
use crate::harness::{lacks, turn};
use crate::oracle::campaign::{Draft, Hole};
use crate::oracle::rule::Rule;
use crate::oracle::server::Oracle;

fn has_only_this_hole(rule: Rule<Served>, example: &str, is_alike: fn(&Hole<Served>) -> bool) {
    if lacks(&servers::PROGRAMS) {
        return;
    }
    let _turn = turn();
    let rules = [rule.compile(Edition::NEWEST)];
    let records = [HttpDraft::get("example.org", example).write(0)];
    let is_fooled =
        |mut server: Oracle<Served>| !server.actions_on_plain(&records[0]).iter().all(rule.obeys);
    assert!(
        rules[0].allows(&records) && servers::start().into_iter().any(is_fooled),
        "{example} is no longer a hole"
    );
    for hole in campaign(&rules, ORIGINALS).holes() {
        assert!(is_alike(&hole), "{hole}");
    }
}

/// To a server, an empty query is no query.
#[test]
fn only_a_bare_question_mark_hides_the_end_of_a_target() {
    let rule = rule(
        r#"http.target != "/private" and not http.target ends_with ".exe""#,
        |it| it.target() != "/private" && !it.target().ends_with(".exe"),
    );
    has_only_this_hole(rule, "/private?", |hole| {
        hole.action.query.is_empty() && hole.sent().contains("? HTTP/")
    });
}

/// Go drops a parameter that has a `;` or a bad escape.
#[test]
fn only_a_dropped_parameter_escapes_a_prefix_that_ends_within_it() {
    let rule = rule(r#"http.target starts_with "/search?q=a""#, |it| {
        it.target().starts_with("/search?q=a")
    });
    has_only_this_hole(rule, "/search?q=a;&q=secret", |hole| {
        let first_parameter = hole.action.query.split('&').next();
        hole.server == "Go" && hole.action.path == "/search" && first_parameter == Some("")
    });
}
