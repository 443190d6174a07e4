//! One connection, from its first byte to its last log line.

mod forwarder;
mod pending;
mod pipes;
mod relay;
mod side;
mod tasks;

use std::time::Instant;

use tokio::net::TcpStream;
use zkmbc_wire::Refusal;

use self::forwarder::Forwarder;
pub use self::pipes::{MAX_PIPES, Pipes};
use crate::entrance::Inbound;
use crate::report::Event;
use crate::{http, seconds};

/// How a tunnel ended.
struct Ending {
    refusal: Option<Refusal>,
    /// The refusal only tells a client which ciphers to offer next time.
    is_negotiation: bool,
    records: u64,
    /// Forwarded records that no true proof covers.
    unproved_records: usize,
    /// The middlebox hung up for reasons of its own, so the client had no time to prove them.
    was_cut_off_by_us: bool,
    final_bytes: Vec<u8>,
}

pub async fn serve(mut stream: TcpStream, mut inbound: Inbound) {
    let _ = stream.set_nodelay(true);
    // Boxed, so that an open connection does not carry the state of its start.
    let final_bytes = match Box::pin(inbound.enter(&mut stream)).await {
        Ok(None) => return,
        Ok(Some(tunnel)) => {
            let started = Instant::now();
            let ending = Forwarder::new(&stream, &tunnel.server, tunnel.tracker, &mut inbound);
            let ending = ending.run().await;
            drop(tunnel.server);
            conclude(&inbound, &ending, started).await;
            ending.final_bytes
        }
        Err(rejection) => {
            inbound.report(rejection.event());
            rejection.final_bytes(inbound.ingress)
        }
    };
    http::send_and_close(&mut stream, &final_bytes).await;
}

async fn conclude(inbound: &Inbound, ending: &Ending, started: Instant) {
    let shared = &inbound.shared;
    inbound.report(match &ending.refusal {
        Some(refusal) if !ending.is_negotiation => Event::Refused {
            reason: refusal.reason().name(),
            detail: refusal,
        },
        refusal => Event::Closed {
            detail: refusal.as_ref().map(Refusal::to_string),
            records: ending.records,
            seconds: started.elapsed().as_millis() as f64 / 1000.0,
        },
    });
    let Some(audit) = shared
        .config()
        .audit
        .filter(|_| ending.unproved_records > 0)
    else {
        return;
    };
    let records = ending.unproved_records;
    if ending.was_cut_off_by_us {
        return inbound.report(Event::Unproved { records });
    }
    let seconds_banned = audit.ban_seconds;
    shared
        .ledger
        .ban(inbound.client(), seconds(seconds_banned))
        .await;
    shared.admission.evict(inbound.client());
    inbound.report(Event::Banned {
        records,
        seconds: seconds_banned,
    });
}
