//! Asks a real server what it makes of some records.

use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustls::{ClientConfig, ClientConnection, StreamOwned};
use zkmbc_statement::Cipher;

use crate::harness::HOST;
use crate::harness::servers::{Identity, Server};

type Stream = StreamOwned<ClientConnection, TcpStream>;

const POLL: Duration = Duration::from_millis(2);
/// A server may ignore a request, or refuse it and keep the connection.
const GIVE_UP: Duration = Duration::from_millis(150);
const STUCK: Duration = Duration::from_secs(60);

/// A server whose log has a line for each request that it acts on.
pub struct Oracle<A> {
    pub name: &'static str,
    server: Server,
    tls: Arc<ClientConfig>,
    read_line: fn(&str) -> Option<A>,
    /// How much of the log has been reported. A late line is reported with the next connection.
    reported: usize,
}

impl<A> Oracle<A> {
    pub fn new(
        name: &'static str,
        server: Server,
        alpn: &str,
        read_line: fn(&str) -> Option<A>,
    ) -> Self {
        let tls = Identity::shared().client_config(&Cipher::ALL, &[alpn.as_bytes()]);
        Self {
            name,
            server,
            tls: tls.into(),
            read_line,
            reported: 0,
        }
    }

    /// All that it acts on, of one connection that is meant to hold so many requests.
    pub fn actions(&mut self, records: &[Vec<u8>], requests: usize) -> Vec<A> {
        self.ask(records, requests, GIVE_UP)
    }

    /// For a request that it must act on, however busy the machine is.
    pub fn actions_on_plain(&mut self, request: &[u8]) -> Vec<A> {
        self.ask(&[request.to_vec()], 1, STUCK)
    }

    fn ask(&mut self, records: &[Vec<u8>], requests: usize, limit: Duration) -> Vec<A> {
        let mut stream = self.connect();
        for record in records {
            // It may hang up early. What it did until then still counts.
            let _ = stream.write_all(record).and_then(|()| stream.flush());
        }
        self.wait_for(requests, limit, &mut stream);
        finish(stream);
        let (actions, length) = self.unreported();
        self.reported += length;
        actions
    }

    fn connect(&self) -> Stream {
        let mut socket = TcpStream::connect(self.server.address()).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(STUCK)).unwrap();
        let mut tls = ClientConnection::new(self.tls.clone(), HOST.try_into().unwrap()).unwrap();
        while tls.is_handshaking() {
            tls.complete_io(&mut socket).unwrap();
        }
        StreamOwned::new(tls, socket)
    }

    /// Some servers drop the requests of a client that has closed its side.
    fn wait_for(&self, requests: usize, limit: Duration, stream: &mut Stream) {
        stream.sock.set_read_timeout(Some(POLL)).unwrap();
        let deadline = Instant::now() + limit;
        while self.unreported().0.len() < requests && Instant::now() < deadline {
            match stream.read(&mut [0; 4096]) {
                Ok(1..) => (),
                Err(error) if error.kind() == ErrorKind::WouldBlock => (),
                Ok(0) | Err(_) => return,
            }
        }
    }

    /// The actions in the log's new whole lines, and the length of those lines.
    fn unreported(&self) -> (Vec<A>, usize) {
        let log = self.server.seen();
        let new = &log[self.reported..];
        let whole = &new[..new.rfind('\n').map_or(0, |it| it + 1)];
        (
            whole.lines().filter_map(self.read_line).collect(),
            whole.len(),
        )
    }
}

/// Waits until the server hangs up, so that a request that was smuggled in is logged too.
fn finish(mut stream: Stream) {
    stream.conn.send_close_notify();
    let _ = stream.flush();
    let _ = stream.sock.shutdown(Shutdown::Write);
    stream.sock.set_read_timeout(Some(STUCK)).unwrap();
    if let Err(error) = stream.sock.read_to_end(&mut Vec::new()) {
        assert_ne!(error.kind(), ErrorKind::WouldBlock, "the server is stuck");
    }
}
