//! The functions and types of the header. Their comments go into it, and so speak of C.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int};
use std::time::Instant;

use zkmbc_sdk::verify::{Rules, Settings};

use crate::connection::{Connection, Step};
use crate::guard::{Guarded, caught};
use crate::rules::{in_words, open_all};

/// The size of a `ZkmbcMessage`.
pub const ZKMBC_MESSAGE_SIZE: usize = 1024;

/// Why a call failed, or else its warnings, which are mostly none.
#[repr(C)]
pub struct ZkmbcMessage {
    /// UTF-8 that always ends in a NUL. A longer text is cut short.
    pub text: [c_char; ZKMBC_MESSAGE_SIZE],
}

/// The policies in force. Any number of threads may use them at once.
pub struct ZkmbcRules(pub(crate) Guarded<Rules>);

/// One TCP connection. Only one thread at a time may use it.
pub struct ZkmbcConnection {
    pub(crate) inner: Guarded<RefCell<Connection>>,
    /// What the last action points to.
    lent: Vec<u8>,
}

/// What to do next.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ZkmbcActionKind {
    /// Close both sockets. The bytes say why, in printable ASCII, as `class: detail`. There are
    /// none if the server has ended the connection. Every later action is the same.
    Close = 0,
    /// Read from either socket, for at most `timeout_ms`. Then ask again, even if nothing came.
    Wait = 1,
    /// Write all the bytes to the server. Nothing else may ever be written to it.
    ToServer = 2,
    /// Write all the bytes to the client.
    ToClient = 3,
    /// The client has finished: shut the server's socket down for writing.
    EndServer = 4,
    /// The bytes are a line of JSON for the log: a trial's verdict, or revealed fields.
    Finding = 5,
}

/// One step of a connection.
#[repr(C)]
pub struct ZkmbcAction {
    pub kind: ZkmbcActionKind,
    /// Never NULL, and not ended by a NUL. Valid until the connection's next action, or its end.
    pub bytes: *const u8,
    pub length: usize,
    /// For `ZKMBC_WAIT`, and never negative.
    pub timeout_ms: c_int,
}

/// Loads the verifier bundles at `count` paths in UTF-8. Gives NULL if one cannot be enforced.
///
/// A connection that no bundle's scope covers is refused. Here and below, `message` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zkmbc_rules_load(
    paths: *const *const c_char,
    count: usize,
    message: *mut ZkmbcMessage,
) -> *mut ZkmbcRules {
    let outcome = caught(|| {
        zkmbc_sdk::require_cpu().map_err(in_words)?;
        let (bundles, warnings) = open_all(&unsafe { texts(paths, count) }?)?;
        let rules = Rules::new(bundles, Settings::default()).map_err(in_words)?;
        Ok((ZkmbcRules(Guarded::new(rules)), warnings))
    });
    into_handle(unsafe { report(outcome, message) })
}

/// Replaces all the bundles, also under open connections. If it gives false, nothing has changed.
///
/// The lists and policies that it replaces are accepted for ten more minutes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zkmbc_rules_reload(
    rules: *const ZkmbcRules,
    paths: *const *const c_char,
    count: usize,
    message: *mut ZkmbcMessage,
) -> bool {
    let reload = |rules: &Rules| {
        let (bundles, warnings) = open_all(&unsafe { texts(paths, count) }?)?;
        (rules.reload(bundles, Settings::default(), Instant::now())).map_err(in_words)?;
        Ok(((), warnings))
    };
    unsafe { report(with_rules(rules, reload), message) }.is_some()
}

/// Connections that were made from the rules stay usable. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zkmbc_rules_free(rules: *mut ZkmbcRules) {
    unsafe { free(rules) }
}

/// Starts on a connection. Gives NULL if no policy could allow it.
///
/// `client_ip` is the peer's address, such as "192.0.2.7". `server_address` is the one that you
/// really connect to, such as "198.51.100.1:853" or "[2001:db8::1]:853". `server_name` is the name
/// that you yourself resolved to get it, or NULL. Never take it from the client's bytes: a policy
/// that checks `http.host` refuses a connection whose ClientHello has any other name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zkmbc_connection_new(
    rules: *const ZkmbcRules,
    client_ip: *const c_char,
    server_address: *const c_char,
    server_name: *const c_char,
    message: *mut ZkmbcMessage,
) -> *mut ZkmbcConnection {
    let start = |rules: &Rules| {
        let client = unsafe { text(client_ip, "client_ip") }?.parse();
        let client = client.map_err(|_| "client_ip is not an address such as 192.0.2.7")?;
        let server = unsafe { text(server_address, "server_address") }?.parse();
        let server = server.map_err(|_| "server_address is not one such as 198.51.100.1:853")?;
        let name = (!server_name.is_null()).then(|| unsafe { text(server_name, "server_name") });
        let connection = Connection::new(rules, client, server, name.transpose()?, Instant::now());
        let inner = Guarded::new(connection.map_err(in_words)?.into());
        let lent = Vec::new();
        Ok((ZkmbcConnection { inner, lent }, String::new()))
    };
    into_handle(unsafe { report(with_rules(rules, start), message) })
}

/// Takes a copy of what one read from the client gave. A `length` of 0 is the end of its stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zkmbc_connection_from_client(
    connection: *mut ZkmbcConnection,
    bytes: *const u8,
    length: usize,
) {
    unsafe { feed(connection, Connection::client_bytes, bytes, length) }
}

/// Takes a copy of what one read from the server gave. A `length` of 0 is the end of its stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zkmbc_connection_from_server(
    connection: *mut ZkmbcConnection,
    bytes: *const u8,
    length: usize,
) {
    unsafe { feed(connection, Connection::server_bytes, bytes, length) }
}

/// The next action. Do each before you ask for another, and read again only after `ZKMBC_WAIT`.
///
/// It verifies the proofs that have come, so it can keep the thread busy, for seconds on Spartan.
/// For NULL, and ever after a failure inside the library, it gives `ZKMBC_CLOSE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zkmbc_connection_next(connection: *mut ZkmbcConnection) -> ZkmbcAction {
    use ZkmbcActionKind::*;
    let action = |kind, bytes: &[u8], timeout_ms| ZkmbcAction {
        kind,
        bytes: if bytes.is_empty() { b"\0" } else { bytes }.as_ptr(),
        length: bytes.len(),
        timeout_ms,
    };
    let Some(ZkmbcConnection { inner, lent }) = (unsafe { connection.as_mut() }) else {
        return action(Close, b"other: connection is NULL", 0);
    };
    let mut timeout_ms = 0;
    let kind;
    (kind, *lent) = match inner.with(|it| Ok(it.borrow_mut().next(Instant::now))) {
        Ok(Step::ToServer(bytes)) => (ToServer, bytes),
        Ok(Step::ToClient(bytes)) => (ToClient, bytes),
        Ok(Step::EndServer) => (EndServer, Vec::new()),
        Ok(Step::Finding(line)) => (Finding, line.into()),
        Ok(Step::Wait(time)) => {
            timeout_ms = (time.as_micros().div_ceil(1000).try_into()).unwrap_or(c_int::MAX);
            (Wait, Vec::new())
        }
        Ok(Step::Close(None)) => (Close, Vec::new()),
        Ok(Step::Close(Some(it))) => (Close, format!("{}: {it}", it.reason().name()).into()),
        Err(cause) => (Close, format!("other: {cause}").into()),
    };
    action(kind, lent, timeout_ms)
}

/// Ends a connection at any point. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn zkmbc_connection_free(connection: *mut ZkmbcConnection) {
    unsafe { free(connection) }
}

unsafe fn with_rules<T>(
    rules: *const ZkmbcRules,
    work: impl FnOnce(&Rules) -> Result<T, String>,
) -> Result<T, String> {
    unsafe { rules.as_ref() }
        .ok_or("rules is NULL")?
        .0
        .with(work)
}

unsafe fn feed(
    connection: *mut ZkmbcConnection,
    take: fn(&mut Connection, &[u8], Instant),
    bytes: *const u8,
    length: usize,
) {
    let Some(connection) = (unsafe { connection.as_ref() }) else {
        return;
    };
    // A failed read's -1 arrives as a length that no buffer has, and also ends the stream.
    let bytes = match bytes.is_null() || length > isize::MAX as usize {
        true => &[],
        false => unsafe { std::slice::from_raw_parts(bytes, length) },
    };
    // The next action reports a failure.
    let _ = connection.inner.with(|it| {
        take(&mut it.borrow_mut(), bytes, Instant::now());
        Ok(())
    });
}

unsafe fn text<'a>(pointer: *const c_char, what: &str) -> Result<&'a str, String> {
    if pointer.is_null() {
        return Err(format!("{what} is NULL"));
    }
    (unsafe { CStr::from_ptr(pointer) }.to_str()).map_err(|_| format!("{what} is not UTF-8"))
}

unsafe fn texts<'a>(paths: *const *const c_char, count: usize) -> Result<Vec<&'a str>, String> {
    if paths.is_null() && count > 0 {
        return Err("paths is NULL".into());
    }
    let path = |index| unsafe { text(*paths.add(index), &format!("paths[{index}]")) };
    (0..count).map(path).collect()
}

/// Writes the warnings or the error.
unsafe fn report<T>(outcome: Result<(T, String), String>, message: *mut ZkmbcMessage) -> Option<T> {
    let (value, words) = outcome.map_or_else(|cause| (None, cause), |it| (Some(it.0), it.1));
    let mut text = [0; ZKMBC_MESSAGE_SIZE];
    let words = &words[..words.floor_char_boundary(ZKMBC_MESSAGE_SIZE - 1)];
    (text.iter_mut().zip(words.bytes())).for_each(|(to, byte)| *to = byte as c_char);
    if !message.is_null() {
        unsafe { message.write(ZkmbcMessage { text }) };
    }
    value
}

fn into_handle<T>(value: Option<T>) -> *mut T {
    value.map_or(std::ptr::null_mut(), |it| Box::into_raw(Box::new(it)))
}

unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        let _ = caught(|| {
            drop(unsafe { Box::from_raw(handle) });
            Ok(())
        });
    }
}
