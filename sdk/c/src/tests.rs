//! Misuse, panics and deadlines. `conformance/e2e/embedded.rs` has the tests with proofs.

use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use zkmbc_sdk::verify::Reason;

use crate::connection::{Connection, Step};
use crate::ffi::*;
use crate::guard::FAILED;

const SERVER: &CStr = c"192.0.2.53:853";

fn released(name: &str) -> CString {
    let folder = "../../conformance/compatibility/813ad31";
    CString::new(format!("{folder}/{name}")).unwrap()
}

fn said<T>(call: impl FnOnce(*mut ZkmbcMessage) -> T) -> (T, String) {
    let text = [1; ZKMBC_MESSAGE_SIZE];
    let mut message = ZkmbcMessage { text };
    let value = call(&mut message);
    let text = unsafe { CStr::from_ptr(message.text.as_ptr()) };
    (value, text.to_str().unwrap().into())
}

fn load(name: &str) -> (*mut ZkmbcRules, String) {
    said(|it| unsafe { zkmbc_rules_load(&released(name).as_ptr(), 1, it) })
}

fn connect(rules: *mut ZkmbcRules, server: &CStr) -> (*mut ZkmbcConnection, String) {
    let client = c"192.0.2.7".as_ptr();
    said(|it| unsafe { zkmbc_connection_new(rules, client, server.as_ptr(), null(), it) })
}

fn next(connection: *mut ZkmbcConnection) -> (ZkmbcActionKind, String) {
    let action = unsafe { zkmbc_connection_next(connection) };
    let bytes = unsafe { std::slice::from_raw_parts(action.bytes, action.length) };
    (action.kind, String::from_utf8_lossy(bytes).into())
}

#[test]
fn a_bundle_that_cannot_be_enforced_is_refused_with_the_reason() {
    let long = "é".repeat(2000);
    for (name, words) in [
        ("private_blocklist.verifier", "has a private list"),
        ("attest_balance.verifier", "attests to responses"),
        ("absent.verifier", "absent.verifier"),
        ("throwaway.pub", "throwaway.pub"),
        (&long, "éé"),
    ] {
        let (rules, message) = load(name);
        assert!(rules.is_null() && message.contains(words), "{message}");
    }
    for (paths, count, words) in [
        (null(), 0, "no bundle was given"),
        (null(), 1, "paths is NULL"),
        (&null() as *const _, 1, "paths[0] is NULL"),
    ] {
        let outcome = said(|it| unsafe { zkmbc_rules_load(paths, count, it) });
        assert_eq!(outcome, (null_mut(), words.into()));
    }
    let (rules, warning) = load("doh_blocklist.verifier");
    assert!(!rules.is_null() && warning.contains("another DoH query"));
    unsafe { zkmbc_rules_free(rules) };
}

#[test]
fn a_reload_takes_effect_and_a_failed_one_changes_nothing() {
    let (rules, warning) = load("dot_blocklist.verifier");
    let reload =
        |name| unsafe { zkmbc_rules_reload(rules, &released(name).as_ptr(), 1, null_mut()) };
    let is_covered = || {
        let connection = connect(rules, SERVER).0;
        unsafe { zkmbc_connection_free(connection) };
        !connection.is_null()
    };
    assert!(warning.is_empty() && is_covered());
    assert!(!reload("attest_balance.verifier") && is_covered());
    assert!(reload("doh_blocklist.verifier") && !is_covered());
    unsafe { zkmbc_rules_free(rules) };
}

#[test]
fn wrong_arguments_give_no_connection_and_null_only_closes() {
    let rules = load("dot_blocklist.verifier").0;
    for (rules, server, words) in [
        (rules, c"192.0.2.53:443", "no policy covers"),
        (rules, c"dns.example.net:853", "server_address is not"),
        (rules, c"\xff", "not UTF-8"),
        (null_mut(), SERVER, "rules is NULL"),
    ] {
        let (connection, message) = connect(rules, server);
        assert!(connection.is_null() && message.contains(words), "{message}");
        unsafe { zkmbc_connection_from_client(connection, b"x".as_ptr(), 1) };
        assert_eq!(next(connection).0, ZkmbcActionKind::Close);
        unsafe { zkmbc_connection_free(connection) };
    }
    unsafe { zkmbc_rules_free(rules) };
}

#[test]
fn each_sides_end_is_passed_on_even_as_a_failed_read() {
    use ZkmbcActionKind::*;
    let rules = load("dot_blocklist.verifier").0;
    let connection = connect(rules, SERVER).0;
    unsafe { zkmbc_rules_free(rules) };
    assert_eq!(next(connection).0, Wait);
    unsafe { zkmbc_connection_from_client(connection, b"x".as_ptr(), usize::MAX) };
    assert_eq!([next(connection).0, next(connection).0], [EndServer, Wait]);
    unsafe { zkmbc_connection_from_server(connection, null(), 0) };
    assert_eq!(next(connection), (Close, String::new()));
    unsafe { zkmbc_connection_free(connection) };
}

#[test]
fn bytes_that_are_not_tls_reach_no_server_and_the_end_is_final() {
    let rules = load("dot_blocklist.verifier").0;
    let (connection, bytes) = (connect(rules, SERVER).0, b"GET / HTTP/1.1\r\n\r\n");
    unsafe { zkmbc_connection_from_client(connection, bytes.as_ptr(), bytes.len()) };
    assert_eq!(next(connection).0, ZkmbcActionKind::ToClient);
    for _ in 0..2 {
        let (kind, reason) = next(connection);
        assert!(kind == ZkmbcActionKind::Close && reason.starts_with("not_tls13: "));
        unsafe { zkmbc_connection_from_client(connection, bytes.as_ptr(), bytes.len()) };
    }
    unsafe { (zkmbc_connection_free(connection), zkmbc_rules_free(rules)) };
}

#[test]
fn after_a_panic_a_handle_only_refuses() {
    let rules = load("dot_blocklist.verifier").0;
    let [broken, other] = [(); 2].map(|()| connect(rules, SERVER).0);
    let outcome = unsafe { &*broken }.inner.with::<()>(|_| panic!("a test"));
    assert_eq!(outcome, Err(FAILED.into()));
    assert_eq!(next(broken).0, ZkmbcActionKind::Close);
    assert_eq!(next(other).0, ZkmbcActionKind::Wait);

    assert!(
        unsafe { &*rules }
            .0
            .with::<()>(|_| panic!("a test"))
            .is_err()
    );
    assert_eq!(connect(rules, SERVER), (null_mut(), FAILED.into()));
    unsafe { (zkmbc_connection_free(broken), zkmbc_connection_free(other)) };
    unsafe { zkmbc_rules_free(rules) };
}

#[test]
fn a_client_that_proves_no_opening_is_cut_off() {
    let (rules, start) = (load("dot_blocklist.verifier").0, Instant::now());
    let (client, server) = ([192, 0, 2, 7].into(), ([192, 0, 2, 53], 853).into());
    let new = |it: &_| Ok(Connection::new(it, client, server, None, start).unwrap());
    let mut connection = unsafe { &*rules }.0.with(new).unwrap();
    let mut after = |seconds| connection.next(|| start + Duration::from_secs(seconds));
    assert_eq!(after(59), Step::Wait(Duration::from_secs(1)));
    assert!(matches!(after(60), Step::ToClient(_)));
    assert!(matches!(after(60), Step::Close(Some(it)) if it.reason() == Reason::Timeout));
    unsafe { zkmbc_rules_free(rules) };
}
