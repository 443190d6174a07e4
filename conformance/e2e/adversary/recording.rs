//! A real connection to a rustls server, kept so that it can be played many times.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex};

use tokio::runtime::Runtime;
use zkmbc_client::{Handshake, Hello, Link, Offer, Tickets};
use zkmbc_statement::{Channel, EarlyOpening, TrafficKey};
use zkmbc_wire::Record;

use crate::harness::HOST;
use crate::harness::recorder::Recorder;
use crate::harness::servers::{Identity, direct_route};
use crate::harness::tap::Tap;

/// One record each.
pub const ANSWER: [&str; 2] = [
    "HTTP/1.1 200 OK\r\nContent-Length: 43\r\n\r\n",
    "{\"account\":{\"owner\":\"a-17\",\"balance\":2000}}",
];
pub const REQUEST: &[u8] = b"GET /me HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\n\r\n";

/// The server's own account of its secrets, for its latest connection.
#[derive(Debug, Default)]
struct KeyLog(Mutex<HashMap<String, Vec<u8>>>);

impl rustls::KeyLog for KeyLog {
    fn log(&self, label: &str, _: &[u8], secret: &[u8]) {
        self.0.lock().unwrap().insert(label.into(), secret.into());
    }
}

pub struct Recording {
    pub handshake: Handshake,
    pub early: Option<EarlyOpening>,
    /// Each after whether the client sent it.
    pub records: Vec<(bool, Record)>,
    /// Those that the server reads and writes with.
    pub keys: [TrafficKey; 2],
}

impl Recording {
    /// A handshake, [`REQUEST`] and [`ANSWER`]; or a hello that offers early data.
    pub fn new(channel: &Channel, is_early: bool) -> Self {
        let (cipher, log) = (channel.ciphers[0], Arc::new(KeyLog::default()));
        let groups = rustls::crypto::ring::DEFAULT_KX_GROUPS;
        let mut config = Recorder::config(groups, &Identity::shared().files());
        config.key_log = log.clone();
        let recorder = Recorder::with(config, |_, answer, tls| {
            tls.writer().write_all(ANSWER[0].as_bytes()).unwrap();
            *answer = ANSWER[1].into();
        });

        let (route, mut offer) = (direct_route(), Offer::of(&[cipher]));
        (offer.only_p256, offer.early_data) = (true, is_early);
        let (tickets, runtime) = (Tickets::new(&route).unwrap(), Runtime::new().unwrap());
        let upstream = match channel.max_response {
            Some(_) => "https://localhost".parse().unwrap(),
            None => format!("tls://{HOST}").parse().unwrap(),
        };
        let connect = async || {
            let tap = Tap::before(recorder.address);
            let mut hello = Hello::new(&upstream, &offer, &tickets).unwrap();
            let (early, route) = (hello.early.take(), route.clone().connect_to(tap.address));
            let mut link = Link::start(&route, &upstream, hello, &[]).await.unwrap();
            let handshake = link.handshake().await.unwrap();
            if early.is_none() {
                ask(&mut link, &handshake).await;
            }
            (handshake, early, tap.records())
        };
        let mut reads = "CLIENT_TRAFFIC_SECRET_0";
        if is_early {
            // For its ticket.
            runtime.block_on(connect());
            reads = "CLIENT_EARLY_TRAFFIC_SECRET";
        }
        let (handshake, early, records) = runtime.block_on(connect());
        let logged = |label| TrafficKey::from_traffic_secret(cipher, &log.0.lock().unwrap()[label]);
        Self {
            handshake,
            early,
            records,
            keys: [reads, "SERVER_TRAFFIC_SECRET_0"].map(logged),
        }
    }
}

/// Ends the handshake, and waits for the answer, behind which the tickets have come.
async fn ask(link: &mut Link, handshake: &Handshake) {
    let request = handshake.opening.key.seal(0, REQUEST).unwrap();
    let bytes = [&handshake.finished[..], &request].concat();
    link.send(&bytes).await.unwrap();
    let mut answer = Vec::new();
    while answer.len() < ANSWER.concat().len() {
        answer.extend(link.receive().await.unwrap());
    }
}
