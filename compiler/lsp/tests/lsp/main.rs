mod editor;

use editor::Editor;
use serde_json::{Value, json};

const HEAD: &str = "policy p {\n    scope any\n    channel { cipher aes128 max_record 255 }\n    \
                    set blocked = domains(\"blocked.txt\")\n    extract name = dot.qname\n";

fn policy(body: &str) -> String {
    format!("{HEAD}    {body}\n}}\n")
}

fn range(line: u32, start: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

fn completions(editor: &Editor, text: &str) -> Vec<String> {
    let items = editor.ask("completion", text);
    items
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["label"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn exit_is_clean_only_after_shutdown() {
    let editor = Editor::start();
    assert_eq!(
        editor.capabilities["capabilities"]["documentFormattingProvider"],
        true
    );
    assert!(editor.request("shutdown", Value::Null).error.is_none());
    editor.exit().unwrap();
    assert!(Editor::start().exit().is_err());
}

#[test]
fn diagnostics_follow_edits_in_utf16_columns() {
    let editor = Editor::start();
    let wrong = policy("check name != \"🙂.example\" and name in bloked").replace('\n', "\r\n");
    let found = editor.change("didOpen", &wrong);
    let last = found.last().unwrap();
    assert_eq!(
        (&last["range"], &last["severity"]),
        (&range(5, 43, 49), &json!(1))
    );
    assert_eq!(
        last["message"],
        "unknown set `bloked`\ndid you mean `blocked`?"
    );
    assert!(
        editor
            .change("didChange", &policy("check name in blocked"))
            .is_empty()
    );
    assert_eq!(
        editor.change("didChange", &policy("check name != \"a\""))[0]["severity"],
        2
    );
    assert!(editor.change("didClose", "").is_empty());
}

#[test]
fn lists_are_read_on_open_and_save() {
    let directory = tempfile::Builder::new()
        .prefix("my policies")
        .tempdir()
        .unwrap();
    let mut editor = Editor::start();
    editor.uri = format!("file://{}/p.zkmb", directory.path().display()).replace(' ', "%20");
    let text = policy("check name not in blocked");
    assert_eq!(
        editor.change("didOpen", &text)[0]["range"],
        range(3, 26, 39)
    );
    assert!(editor.change("didChange", &text).is_empty());
    assert_eq!(editor.change("didSave", &text).len(), 1);
    std::fs::write(directory.path().join("blocked.txt"), "ads.example\n").unwrap();
    assert!(editor.change("didSave", &text).is_empty());
}

#[test]
fn formatting_replaces_the_file_unless_it_is_tidy_or_broken() {
    let editor = Editor::start();
    let edits = editor.ask("formatting", "policy p{scope any} # é");
    assert_eq!(
        edits,
        json!([{ "range": range(0, 0, 23), "newText": "policy p {\n    scope any\n} # é\n" }])
    );
    assert_eq!(editor.ask("formatting", "policy p {\n}\n"), json!([]));
    assert_eq!(editor.ask("formatting", "policy {"), Value::Null);
}

#[test]
fn completion_offers_what_fits_the_place() {
    let editor = Editor::start();
    for (body, first) in [
        (
            "ch|",
            &[
                "scope", "channel", "set", "extract", "check", "reveal", "mode", "deny", "rewrite",
                "test",
            ][..],
        ),
        ("extract t = dot.|", &["qname", "qtype"]),
        ("extract t = |", &["dot", "http"]),
        ("check |", &["name", "dot"]),
        (
            "check name |",
            &["not", "in", "matches", "contains", "starts_with"],
        ),
        ("check name not in bl|", &["blocked", "domains", "names"]),
        (
            "check name != \"}\\\"{ test\" and # scope\n |",
            &["name", "dot"],
        ),
        ("check dot.qtype in [TXT, |", &["A", "AAAA"]),
        (
            "scope port 1 or |",
            &["any", "port", "host", "address", "client", "time"],
        ),
        ("channel {\n|", &["cipher", "max_record", "prove"]),
        ("channel { prove |", &["every_record", "first_record"]),
        ("mode |", &["enforce", "monitor"]),
        ("deny |", &["with"]),
        ("deny with |", &["nxdomain", "null", "refused"]),
        ("rewrite \"a\" |", &["to"]),
        (
            "}\nset all = names[]\npolicy q { check x in |",
            &["all", "domains"],
        ),
        ("test |", &["allow", "deny"]),
        ("test deny |", &["dot", "doh"]),
        ("}\n|", &["policy", "set"]),
        ("}\npolicy q { check x in |", &["domains", "names"]),
    ] {
        let offered = completions(&editor, &policy(body));
        assert!(
            offered.iter().take(first.len()).eq(first),
            "{body}: {offered:?}"
        );
    }
    for body in ["# dot.|", "check name == \"dot.|\""] {
        assert!(completions(&editor, &policy(body)).is_empty(), "{body}");
    }
}

#[test]
fn every_cipher_is_offered() {
    let offered = completions(&Editor::start(), &policy("channel { cipher |"));
    assert_eq!(
        offered,
        zkmbc_statement::Cipher::ALL.map(|cipher| cipher.name())
    );
}

#[test]
fn hover_explains_words_fields_and_definitions() {
    let editor = Editor::start();
    for (body, expected) in [
        ("ch|eck name in blocked", "every proved record"),
        (
            "check name in blo|cked",
            "set blocked = domains(\"blocked.txt\")",
        ),
        ("check dot.qt|ype == TXT", "A number of 16 bits"),
        ("check response.dec|imal(\"a\") > 1.5", "A decimal"),
        ("check ev|ery(name == \"a\")", "each element"),
        ("check d|ot.qtype == TXT", "DNS over TLS"),
        ("check dot.qtype == T|XT", "16"),
        ("test deny d|ot(\"a\")", "dot(\"name\")"),
    ] {
        let hover = editor.ask("hover", &policy(body));
        assert!(
            hover["contents"]["value"]
                .as_str()
                .unwrap()
                .contains(expected),
            "{body}: {hover}"
        );
    }
    assert_eq!(editor.ask("hover", &policy("# ch|eck")), Value::Null);
}

#[test]
fn a_name_leads_to_its_definition() {
    let found = Editor::start().ask("definition", &policy("check na|me in blocked"));
    assert_eq!(found["range"], range(4, 12, 16));
}

#[test]
fn no_position_and_no_bad_message_ends_the_server() {
    let editor = Editor::start();
    assert_eq!(
        editor.ask_at("hover", 0, 0),
        Value::Null,
        "the file is not open"
    );
    editor.change("didOpen", "\u{feff}policy é{ check 🙂.x \"\\\n\r.é.\"");
    for (line, character) in (0..5).flat_map(|line| (0..25).map(move |character| (line, character)))
    {
        assert!(editor.ask_at("completion", line, character).is_array());
        editor.ask_at("hover", line, character);
    }
    editor.notify("textDocument/didOpen", json!(7));
    assert_eq!(
        editor
            .request("textDocument/hover", json!({}))
            .error
            .unwrap()
            .code,
        -32602
    );
    assert_eq!(
        editor
            .request("textDocument/rename", json!({}))
            .error
            .unwrap()
            .code,
        -32601
    );
}

#[test]
fn the_textmate_grammar_and_hover_know_every_keyword() {
    let textmate: Value =
        serde_json::from_str(include_str!("../../editors/vscode/zkmb.tmLanguage.json")).unwrap();
    let patterns = textmate["patterns"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|rule| rule["match"].as_str());
    let highlighted: Vec<&str> = patterns
        .flat_map(|pattern| pattern.split(['(', '|', ')']))
        .collect();
    let grammar = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../lang/grammar/Zkmb.g4"
    ))
    .unwrap();
    let literals = grammar
        .lines()
        .filter_map(|line| line.split_once(" : '")?.1.strip_suffix("' ;"));
    let keywords: Vec<&str> = literals
        .filter(|word| word.starts_with(char::is_alphabetic))
        .collect();
    assert!(keywords.len() >= 14);
    let editor = Editor::start();
    for keyword in keywords {
        assert!(highlighted.contains(&keyword), "{keyword}");
        assert_ne!(
            editor.ask("hover", &format!("|{keyword}")),
            Value::Null,
            "{keyword}"
        );
    }
}
