//! The link between client and middlebox. It counts bytes, and can be slow or break.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use miette::IntoDiagnostic;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until};
use zkmbc_loopback::network::LOOPBACK;

const DELAY: Duration = Duration::from_millis(5);
const BITS_PER_SECOND: f64 = 50e6;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Whole,
    CutAtMiddlebox,
    Cut,
}

pub struct Relay {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    middlebox: SocketAddr,
    bytes: AtomicU64,
    is_slow: watch::Sender<bool>,
    state: watch::Sender<State>,
}

impl Relay {
    pub async fn start(middlebox: SocketAddr) -> miette::Result<Self> {
        let listener = TcpListener::bind(LOOPBACK).await.into_diagnostic()?;
        let shared = Arc::new(Shared {
            middlebox,
            bytes: AtomicU64::new(0),
            is_slow: watch::Sender::new(false),
            state: watch::Sender::new(State::Whole),
        });
        let this = Self {
            address: listener.local_addr().into_diagnostic()?,
            shared: shared.clone(),
        };
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(shared.clone().serve(client));
            }
        });
        Ok(this)
    }

    /// Both ways, since the last call.
    pub fn take_bytes(&self) -> u64 {
        self.shared.bytes.swap(0, Ordering::Relaxed)
    }

    pub fn slow_down(&self) {
        self.shared.is_slow.send_replace(true);
    }

    /// Ends the connections as a middlebox would. Returns when the client hears of it.
    pub async fn cut(&self) {
        self.shared.state.send_replace(State::CutAtMiddlebox);
        sleep(Duration::from_millis(50)).await;
        self.shared.state.send_replace(State::Cut);
    }
}

impl Shared {
    async fn serve(self: Arc<Self>, mut client: TcpStream) -> io::Result<()> {
        let (mut middlebox, mut state) = (
            TcpStream::connect(self.middlebox).await?,
            self.state.subscribe(),
        );
        client.set_nodelay(true)?;
        middlebox.set_nodelay(true)?;
        let ((from_client, to_client), (from_middlebox, to_middlebox)) =
            (client.split(), middlebox.split());
        tokio::select! {
            ended = self.carry(from_client, to_middlebox) => return ended,
            ended = self.carry(from_middlebox, to_client) => return ended,
            _ = state.changed() => {}
        }
        drop(middlebox);
        let _ = state.wait_for(|it| *it == State::Cut).await;
        Ok(())
    }

    async fn carry(&self, mut from: ReadHalf<'_>, mut to: WriteHalf<'_>) -> io::Result<()> {
        let (sent, mut arriving) = mpsc::unbounded_channel();
        let reading = async move {
            let (mut buffer, mut free_at) = (vec![0; 1 << 14], Instant::now());
            while let count @ 1.. = from.read(&mut buffer).await? {
                self.bytes.fetch_add(count as u64, Ordering::Relaxed);
                let due = self.is_slow.borrow().then(|| {
                    free_at = free_at.max(Instant::now())
                        + Duration::from_secs_f64(8.0 * count as f64 / BITS_PER_SECOND);
                    free_at + DELAY
                });
                let _ = sent.send((due, buffer[..count].to_vec()));
            }
            Ok(())
        };
        let writing = async {
            while let Some((due, bytes)) = arriving.recv().await {
                if let Some(due) = due {
                    sleep_until(due).await;
                }
                to.write_all(&bytes).await?;
            }
            Ok(())
        };
        tokio::try_join!(reading, writing).map(drop)
    }
}
