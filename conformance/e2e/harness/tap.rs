//! A relay that keeps what passes, in order.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use zkmbc_wire::{Record, RecordReader};

type Log = Arc<Mutex<Vec<(bool, Record)>>>;

pub struct Tap {
    pub address: SocketAddr,
    /// One for each connection.
    logs: Arc<Mutex<Vec<Log>>>,
}

impl Tap {
    /// For one connection.
    pub fn before(server: SocketAddr) -> Self {
        Self::start(server, 1, |_, _| ())
    }

    /// For any number of connections, which each start with CONNECT.
    pub fn before_middlebox(middlebox: SocketAddr) -> Self {
        Self::start(middlebox, usize::MAX, |client, middlebox| {
            copy_head(client, middlebox);
            copy_head(middlebox, client);
        })
    }

    fn start(next: SocketAddr, count: usize, before_tls: fn(&TcpStream, &TcpStream)) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, logs) = (listener.local_addr().unwrap(), Arc::default());
        let tap = Self {
            address,
            logs: Arc::clone(&logs),
        };
        std::thread::spawn(move || {
            for client in listener.incoming().flatten().take(count) {
                let (server, log) = (TcpStream::connect(next).unwrap(), Log::default());
                logs.lock().unwrap().push(log.clone());
                std::thread::spawn(move || {
                    before_tls(&client, &server);
                    std::thread::scope(|scope| {
                        scope.spawn(|| copy(&client, &server, true, &log));
                        copy(&server, &client, false, &log);
                    });
                });
            }
        });
        tap
    }

    /// Each record so far, after whether the client sent it.
    pub fn records(&self) -> Vec<(bool, Record)> {
        self.connections().concat()
    }

    /// The same, by connection.
    pub fn connections(&self) -> Vec<Vec<(bool, Record)>> {
        let logs = self.logs.lock().unwrap();
        logs.iter().map(|it| it.lock().unwrap().clone()).collect()
    }
}

fn copy_head(mut from: &TcpStream, mut to: &TcpStream) {
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") && from.read_exact(&mut byte).is_ok() {
        head.extend(byte);
    }
    let _ = to.write_all(&head);
}

fn copy(mut from: &TcpStream, mut to: &TcpStream, is_client: bool, log: &Log) {
    let (mut buffer, mut reader) = (vec![0; 1 << 16], RecordReader::default());
    to.set_nodelay(true).unwrap();
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        reader.push(&buffer[..count]);
        log.lock().unwrap().extend(std::iter::from_fn(|| {
            Some((is_client, reader.next_record().ok()??))
        }));
        let _ = to.write_all(&buffer[..count]);
    }
    let _ = to.shutdown(Shutdown::Write);
}
