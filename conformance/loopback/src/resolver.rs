//! DNS over TLS, with one answer to everything.

use std::io::{self, Read, Write};
use std::net::Ipv4Addr;
use std::sync::mpsc;

use hickory_proto::op::{Message, MessageType};
use hickory_proto::rr::{RData, Record};

use crate::server::Stream;

pub const HOST: &str = "dns.example.net";
const ANSWER: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);

pub fn serve(tls: &mut Stream, log: &mpsc::Sender<String>) -> io::Result<()> {
    loop {
        let mut length = [0; 2];
        tls.read_exact(&mut length)?;
        let mut query = vec![0; u16::from_be_bytes(length).into()];
        tls.read_exact(&mut query)?;
        let mut message = Message::from_vec(&query)?;
        for question in message.queries().to_vec() {
            let _ = log.send(question.name().to_string());
            message.add_answer(Record::from_rdata(
                question.name().clone(),
                60,
                RData::A(ANSWER.into()),
            ));
        }
        let answer = message.set_message_type(MessageType::Response).to_vec()?;
        tls.write_all(&crate::network::framed(&answer))?;
        tls.flush()?;
    }
}
