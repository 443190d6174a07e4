//! The client under three times the queries that it can answer, and just after.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use miette::IntoDiagnostic;
use tokio::net::UdpSocket;
use tokio::time::{Instant, sleep_until, timeout_at};
use zkmbc_loopback::network::{LOOPBACK, query};

use super::ask_at_once;
use crate::report::Overload;

const FACTOR: f64 = 3.0;
/// How long glibc waits. A later answer is of no use.
const PATIENCE: Duration = Duration::from_secs(5);
const REST: Duration = Duration::from_secs(2);
const MAX_QUERIES: usize = 1 << 16;

/// `capacity` is in answers a second. Queries come at their own pace, whatever becomes of them.
pub async fn measure(
    client: SocketAddr,
    capacity: f64,
    time: Duration,
) -> miette::Result<Overload> {
    let gap = Duration::from_secs_f64(1.0 / (FACTOR * capacity));
    let count = (time.div_duration_f64(gap) as usize).clamp(1, MAX_QUERIES);
    let (socket, start) = (
        Arc::new(UdpSocket::bind(LOOPBACK).await.into_diagnostic()?),
        Instant::now(),
    );
    let due = move |number: usize| start + gap * number as u32;
    let (end, sender) = (due(count), socket.clone());
    let sending = async move {
        for number in 0..count {
            let mut message = query(&format!("flood{number}.example.org."))?;
            message[..2].copy_from_slice(&(number as u16).to_be_bytes());
            sleep_until(due(number)).await;
            sender.send_to(&message, client).await.into_diagnostic()?;
        }
        sleep_until(end + REST).await;
        ask_at_once(client, 1).await
    };
    let sending = tokio::spawn(sending);
    let (mut answers, mut replies, mut reply) = (0, 0, [0; 512]);
    while replies < count
        && let Ok(Ok(8..)) = timeout_at(end + PATIENCE, socket.recv(&mut reply)).await
    {
        let (asked, has_answer) = (
            due(u16::from_be_bytes([reply[0], reply[1]]).into()),
            reply[7] > 0,
        );
        answers += usize::from(has_answer && Instant::now() <= end.min(asked + PATIENCE));
        replies += 1;
    }
    Ok(Overload {
        capacity,
        answers_per_second: answers as f64 / (end - start).as_secs_f64(),
        without_reply: count - replies,
        seconds_afterwards: sending.await.into_diagnostic()??,
    })
}
