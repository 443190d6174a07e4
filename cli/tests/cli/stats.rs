use serde_json::{Value, json};

use crate::Sandbox;

fn stats(sandbox: &Sandbox, max_record: &str) -> Value {
    sandbox.vary(
        "p.zkmb",
        "max_record 255",
        &format!("max_record {max_record}"),
    );
    sandbox.run(&["stats", "--json", "p.zkmb"]).exits(0).json()
}

fn find<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|it| it[key] == value);
    found.unwrap_or_else(|| panic!("no {key} {value} in {list}"))
}

#[test]
fn stages_add_up_and_a_hint_gives_the_size_that_it_promised() {
    let sandbox = Sandbox::new();
    let before = stats(&sandbox, "140");
    let circuits = before["circuits"].as_array().unwrap();
    let identity = |it: &Value| json!([it["name"], it["role"], it["cipher"], it["max_record"]]);
    assert_eq!(
        circuits.iter().map(identity).collect::<Value>(),
        json!([
            ["opening-chacha20", "opening", "chacha20", null],
            ["record-chacha20-140", "record", "chacha20", 140],
            ["pad-chacha20-140", "pad", "chacha20", 140],
            ["online-chacha20-140", "online", "chacha20", 140]
        ])
    );
    for circuit in circuits {
        let stages = circuit["stages"].as_object().unwrap().values();
        assert_eq!(
            circuit["constraints"],
            stages.map(|it| it.as_u64().unwrap()).sum::<u64>()
        );
    }
    let record = &circuits[1];
    assert!(record["lines"].as_object().unwrap().keys().eq(["11", "12"]));

    let hint = find(&before["hints"], "setting", "max_record");
    let after = stats(&sandbox, hint["value"].as_str().unwrap());
    let smaller = find(&after["circuits"], "role", "record");
    assert_eq!(smaller["constraints"], hint["constraints"]);
    assert_eq!(record["padded"], 2 * smaller["padded"].as_u64().unwrap());
}

#[test]
fn the_chart_has_a_bar_for_each_stage_and_line() {
    let run = Sandbox::new()
        .run(&["stats", "dot-blocklist.zkmb"])
        .exits(0);
    run.prints("record-chacha20-255")
        .prints("for each record whose pad is ready")
        .prints("decrypt")
        .prints("12  check name not in blocked")
        .prints("████");
}
