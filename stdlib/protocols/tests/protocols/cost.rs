use std::collections::BTreeMap;
use std::fmt::Write;

use zkmbc_statement::Coverage::{self, EveryRecord, FirstRecord};

use crate::parser::Parser;

/// The parser's constraints by stage, with every byte of each field in use.
fn stages(fields: &str, max_record: usize, coverage: Coverage) -> BTreeMap<String, usize> {
    let mut stages = BTreeMap::new();
    for (rows, label) in Parser::new(fields, max_record, coverage).circuit.labels() {
        if let Some(stage) = label.stage.strip_prefix("parse/") {
            *stages.entry(stage.to_owned()).or_default() += rows.len();
        }
    }
    stages
}

fn total(fields: &str, max_record: usize, coverage: Coverage) -> usize {
    stages(fields, max_record, coverage).values().sum()
}

/// For edition 2's check of the Host header at 500 bytes, on top of the parser's own budget.
const AUTHORITY_BUDGET: usize = 7_500;

#[test]
fn parsers_stay_within_their_budgets() {
    let budgets = [
        ("dot.qname", 130, EveryRecord, 7_000),
        ("dot.qname", 255, EveryRecord, 14_000),
        ("doh.qname", 500, EveryRecord, 52_000),
        ("odoh.target", 500, EveryRecord, 33_000),
        ("http.version", 500, FirstRecord, 15_000),
    ];
    let mut report = String::new();
    let mut over = Vec::new();
    for (field, max_record, coverage, budget) in budgets {
        let stages = stages(field, max_record, coverage);
        let total: usize = stages.values().sum();
        writeln!(report, "{field} at {max_record}: {total} {stages:?}").unwrap();
        let authority = stages.get("authority").copied().unwrap_or_default();
        let is_over = total - authority > budget || authority > AUTHORITY_BUDGET;
        over.extend(is_over.then_some(field));
    }
    assert!(over.is_empty(), "{over:?} in\n{report}");
    insta::assert_snapshot!(report);
}

#[test]
fn a_policy_pays_only_for_the_fields_that_it_uses() {
    assert!(total("dot.qtype", 130, EveryRecord) < total("dot.qname", 130, EveryRecord) * 3 / 4);
    assert!(total("http.version", 130, FirstRecord) < total("http.version", 130, EveryRecord) / 2);
}

#[test]
fn fields_of_one_request_share_its_parser() {
    let alone = total("doh.qname", 130, EveryRecord);
    assert!(total("doh.qname doh.qtype http.method", 130, EveryRecord) < alone + 100);
}
