use std::fs;
use std::path::Path;

use zkmbc_config::Source;

use super::*;

const LEAST: &str = "bundles = ['a.verifier']\nlisten = '127.0.0.1:8080'\nallow = ['192.0.2.53']\n";

fn parse(text: &str) -> Result<Config, String> {
    Config::parse(&Source::new("etc/m.toml", text)).map_err(|it| it.to_string())
}

#[test]
fn defaults_are_strict_and_local_and_paths_follow_the_file() {
    let config = parse(LEAST).unwrap();
    assert_eq!(config.bundles, [Path::new("etc/a.verifier")]);
    assert!(config.admin.unwrap().ip().is_loopback());
    assert_eq!((config.uncovered, config.audit), (Uncovered::Deny, None));
    let from_windows = format!("\u{feff}{}", LEAST.replace('\n', "\r\n"));
    assert_eq!(parse(&from_windows).unwrap(), config);
}

#[test]
fn a_file_is_read_as_powershell_saves_it_and_invalid_bytes_have_a_line() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.verifier"), "").unwrap();
    let read = |bytes: Vec<u8>| {
        let path = folder.path().join("m.toml");
        fs::write(&path, bytes).unwrap();
        Config::read(&path).map_err(|it| it.to_string())
    };
    let marked = format!("\u{feff}{LEAST}");
    let wide = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(wide).unwrap(), read(LEAST.into()).unwrap());
    let error = read([LEAST.as_bytes(), b"# caf\xe9"].concat()).unwrap_err();
    assert!(error.contains("m.toml: line 4 holds bytes"), "{error}");
}

#[test]
fn audit_mode_must_be_asked_for() {
    let audit = |table: &str| parse(&format!("{LEAST}[audit]\n{table}")).map(|it| it.audit);
    assert_eq!(audit("enabled = false\nrecords = 3"), Ok(None));
    assert_eq!(
        audit("enabled = true\nrecords = 3")
            .unwrap()
            .unwrap()
            .records,
        3
    );
    assert!(
        audit("records = 3")
            .unwrap_err()
            .contains("missing key `enabled`")
    );
}

#[test]
fn a_mistake_is_named_with_its_key_and_line() {
    for (rest, start) in [
        ("alow = []", "4:1: alow: unknown key `alow`"),
        ("allow = []", "4:1: allow: duplicate key"),
        ("version = 2", "4:11: version: this release reads version 1"),
        ("uncovered = relay", "4:13: uncovered: "),
        (
            "uncovered = 'allow'",
            "4:13: uncovered: unknown variant `allow`",
        ),
        (
            "\ndeny = ['10.0.0.0/33']",
            "5:8: deny: \"10.0.0.0/33\" is not a network",
        ),
        (
            "deny = '::ffff:10.0.0.1'",
            "4:8: deny: \"::ffff:10.0.0.1\" is an IPv4",
        ),
        (
            "next_hop = 'proxy'",
            "4:12: next_hop: \"proxy\" is not an address",
        ),
        (
            "admin = '127.0.0.1:8080'",
            "2:10: listen: 127.0.0.1:8080 is given twice",
        ),
        (
            "proxy_protocol_from = '::/0'",
            "4:23: proxy_protocol_from: name only",
        ),
        (
            "[limits]\nconnections = 0",
            "5:15: limits.connections: expected a whole",
        ),
        (
            "[limits]\nidle_seconds = '5m'",
            "5:16: limits.idle_seconds: expected a whole",
        ),
        (
            "[limits]\nuncovered = 'deny'",
            "5:1: limits.uncovered: unknown key",
        ),
        (
            "[audit]\nenabled = true\nrecords = 65",
            "6:11: audit.records: expected",
        ),
        (
            "[store]\nurl = 'http://u:secret@h'",
            "5:7: store.url: expected redis://",
        ),
        (
            "[audit]\nenabled = true\n[store]\nurl = 'redis://h'\nwhen_down = 'local'",
            "8:13: store.when_down: audit mode needs",
        ),
    ] {
        let message = parse(&format!("{LEAST}{rest}")).unwrap_err();
        assert!(
            message.starts_with(&format!("etc/m.toml:{start}")),
            "{message}"
        );
        assert!(!message.contains("secret"));
    }
    assert_eq!(parse("").unwrap_err(), "etc/m.toml: missing key `bundles`");
}

#[test]
fn a_reload_keeps_the_settings_that_need_a_restart() {
    let running = parse(LEAST).unwrap();
    let changed = LEAST.replace("8080", "1") + "uncovered = 'relay'\n[audit]\nenabled = true";
    let mut new = parse(&changed).unwrap();
    assert_eq!(new.keep_fixed_settings(&running), ["listen", "audit"]);
    assert_eq!((new.listen, new.audit), (running.listen, None));
    assert_eq!(new.uncovered, Uncovered::Relay);
}
