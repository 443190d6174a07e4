//! One socket of a tunnel, and the bytes that wait for it.

use std::io::ErrorKind;
use std::net::Shutdown;

use socket2::SockRef;
use tokio::net::TcpStream;

const READ_SIZE: usize = 32 * 1024;

pub struct Side<'a> {
    pub socket: &'a TcpStream,
    pub unsent: Vec<u8>,
    pub has_ended: bool,
    /// It takes no more bytes: we shut it, or it broke.
    pub is_shut: bool,
    pub is_broken: bool,
    /// We closed it, and the other side goes on without it.
    pub is_hung_up: bool,
}

impl<'a> Side<'a> {
    pub fn new(socket: &'a TcpStream) -> Self {
        Self {
            socket,
            unsent: Vec::new(),
            has_ended: false,
            is_shut: false,
            is_broken: false,
            is_hung_up: false,
        }
    }

    /// Whether the other side may be read. That bounds every buffer.
    pub fn has_room(&self) -> bool {
        self.unsent.len() < READ_SIZE
    }

    /// Whether a question may be answered. What the other side sends never fills this much, so only
    /// a peer that asks and does not read waits.
    pub fn has_room_for_reply(&self) -> bool {
        self.unsent.len() < 4 * READ_SIZE
    }

    pub fn queue(&mut self, bytes: Vec<u8>) {
        match (self.is_shut, self.unsent.is_empty()) {
            (true, _) => {}
            (false, true) => self.unsent = bytes,
            (false, false) => self.unsent.extend(bytes),
        }
    }

    /// The buffer is on the stack, so an idle connection holds none.
    pub fn read(&mut self, consume: impl FnOnce(&[u8])) {
        let mut buffer = [0; READ_SIZE];
        match self.socket.try_read(&mut buffer) {
            Ok(0) => self.has_ended = true,
            Ok(count) => consume(&buffer[..count]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => (self.has_ended, self.is_broken) = (true, true),
        }
    }

    /// Returns whether any byte left. After a failure the socket can still be read, and in audit
    /// mode must be: proofs may lie in it.
    pub fn write(&mut self) -> bool {
        if self.unsent.is_empty() {
            return false;
        }
        match self.socket.try_write(&self.unsent) {
            Ok(count) => {
                self.unsent = self.unsent.split_off(count);
                return true;
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => (self.unsent, self.is_shut, self.is_broken) = (Vec::new(), true, true),
        }
        false
    }

    /// Passes on the other side's end, once all that came before it is written.
    pub fn shut_if_drained(&mut self) {
        if self.unsent.is_empty() && !std::mem::replace(&mut self.is_shut, true) {
            let _ = SockRef::from(self.socket).shutdown(Shutdown::Write);
        }
    }

    pub fn hang_up(&mut self) {
        self.unsent = Vec::new();
        (self.is_shut, self.has_ended, self.is_hung_up) = (true, true, true);
        let _ = SockRef::from(self.socket).shutdown(Shutdown::Both);
    }

    pub async fn flush(&mut self) {
        while !self.unsent.is_empty() && self.socket.writable().await.is_ok() {
            self.write();
        }
    }
}
