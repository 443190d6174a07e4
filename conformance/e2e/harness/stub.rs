//! An application's side of DNS, for tests that ask many queries or read an answer's fields.

use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use hickory_proto::op::{Message, Query, ResponseCode};
use hickory_proto::rr::{Name, RecordType};

pub struct Stub(UdpSocket);

impl Stub {
    pub fn of(client: SocketAddr, patience: Duration) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.connect(client).unwrap();
        socket.set_read_timeout(Some(patience)).unwrap();
        Self(socket)
    }

    pub fn send(&self, name: &str) {
        let mut query = Message::new();
        query.set_recursion_desired(true);
        query.add_query(Query::query(Name::from_ascii(name).unwrap(), RecordType::A));
        let _ = self.0.send(&query.to_vec().unwrap());
    }

    /// `None` if nothing comes in time, or nothing listens.
    pub fn receive(&self) -> Option<Message> {
        let mut bytes = [0; 4096];
        let length = self.0.recv(&mut bytes).ok()?;
        Some(Message::from_vec(&bytes[..length]).unwrap())
    }

    #[track_caller]
    pub fn code(&self) -> ResponseCode {
        self.receive().expect("a reply").response_code()
    }
}

/// Sends a query, and leaves its reply to be read.
pub fn asking(client: &super::Process, name: &str) -> Stub {
    let stub = Stub::of(client.address, Duration::from_secs(120));
    stub.send(name);
    stub
}
