//! Bans and quotas in Valkey or Redis. One thread asks for all connections, a pipeline at a time.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use redis::{Connection, RedisResult};
use tokio::sync::oneshot;
use tracing::{info, warn};

use super::{QUOTA_WINDOW, Usage};
use crate::admission::ClientAddress;
use crate::{Error, lock};

const TIMEOUT: Duration = Duration::from_secs(2);
/// How often an idle store is checked, and a lost one is sought.
const HEARTBEAT: Duration = Duration::from_millis(500);
const MAX_WAITING: usize = 1 << 16;
const MAX_PIPELINE: usize = 256;

struct Charge {
    counter: &'static str,
    client: ClientAddress,
    proofs: u32,
    reply: oneshot::Sender<Usage>,
}

#[derive(Default)]
struct State {
    is_up: AtomicBool,
    /// Bans, with their ends, that the store has not confirmed. They go before any question.
    unsent: Mutex<HashMap<ClientAddress, Instant>>,
}

pub struct Store {
    charges: SyncSender<Charge>,
    state: Arc<State>,
}

impl Store {
    /// Blocks for a first attempt to connect. A store that is down is no error: it may come up.
    pub fn start(url: &str) -> Result<Self, Error> {
        let server = redis::Client::open(url)
            .map_err(|_| Error::Config("store.url: this is no redis:// URL".to_owned()))?;
        let (charges, waiting) = mpsc::sync_channel(MAX_WAITING);
        let state = Arc::new(State::default());
        // So that a first failure is logged as a change.
        state.is_up.store(true, Ordering::Relaxed);
        let mut worker = StoreThread {
            server,
            connection: None,
            state: state.clone(),
        };
        worker.serve(Vec::new());
        let thread = std::thread::Builder::new().name("store".to_owned());
        (thread.spawn(move || worker.run(&waiting))).map_err(Error::Thread)?;
        Ok(Self { charges, state })
    }

    pub fn is_up(&self) -> bool {
        self.state.is_up.load(Ordering::Relaxed)
    }

    /// `None` if the store does not answer.
    pub async fn charge(
        &self,
        counter: &'static str,
        client: ClientAddress,
        proofs: u32,
    ) -> Option<Usage> {
        if !self.is_up() {
            return None;
        }
        let (reply, answer) = oneshot::channel();
        let charge = Charge {
            counter,
            client,
            proofs,
            reply,
        };
        self.charges.try_send(charge).ok()?;
        tokio::time::timeout(2 * TIMEOUT, answer).await.ok()?.ok()
    }

    /// Kept, and tried again, until the store has it.
    pub async fn ban(&self, client: ClientAddress, until: Instant) {
        lock(&self.state.unsent).insert(client, until);
        self.charge("proofs", client, 0).await;
    }
}

struct StoreThread {
    server: redis::Client,
    connection: Option<Connection>,
    state: Arc<State>,
}

impl StoreThread {
    fn run(&mut self, waiting: &Receiver<Charge>) {
        loop {
            let first = match waiting.recv_timeout(HEARTBEAT) {
                Err(RecvTimeoutError::Disconnected) => return,
                first => first.ok(),
            };
            let charges = first.into_iter().chain(waiting.try_iter());
            self.serve(charges.take(MAX_PIPELINE).collect());
        }
    }

    fn serve(&mut self, charges: Vec<Charge>) {
        let outcome = self.exchange(&charges);
        let was_up = self.state.is_up.swap(outcome.is_ok(), Ordering::Relaxed);
        match outcome {
            Ok(usages) => {
                if !was_up {
                    info!("the store answers again");
                }
                for (charge, usage) in charges.into_iter().zip(usages) {
                    let _ = charge.reply.send(usage);
                }
            }
            Err(cause) if was_up => {
                let address = self.server.get_connection_info().addr();
                warn!(
                    "the store {address} is down: {}",
                    cause.to_string().escape_debug()
                );
            }
            Err(_) => {}
        }
    }

    fn exchange(&mut self, charges: &[Charge]) -> RedisResult<Vec<Usage>> {
        // After an error it is dropped, so a late answer is never taken for the next one.
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.connect()?,
        };
        let bans = lock(&self.state.unsent).clone();
        let mut pipeline = redis::pipe();
        // A write, since a store that is full or read-only cannot take a ban.
        pipeline
            .atomic()
            .set_ex("zkmbc:1:heartbeat", 1, 60)
            .ignore();
        for (client, until) in &bans {
            let left = until.saturating_duration_since(Instant::now()).as_millis();
            pipeline
                .pset_ex(key("ban", *client), 1, left as u64 + 1)
                .ignore();
        }
        for charge in charges {
            let quota = key(charge.counter, charge.client);
            let window = QUOTA_WINDOW.as_secs();
            (pipeline.cmd("SET").arg(&quota).arg((0, "NX", "EX", window))).ignore();
            pipeline.exists(key("ban", charge.client));
            pipeline.incr(&quota, charge.proofs);
        }
        let answers: Vec<u64> = pipeline.query(&mut connection)?;
        lock(&self.state.unsent).retain(|client, until| bans.get(client) != Some(until));
        self.connection = Some(connection);
        let usage = |&[bans, proofs]: &[u64; 2]| Usage {
            banned: bans > 0,
            proofs,
        };
        Ok(answers.as_chunks().0.iter().map(usage).collect())
    }

    fn connect(&self) -> RedisResult<Connection> {
        let connection = self.server.get_connection_with_timeout(TIMEOUT)?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        connection.set_write_timeout(Some(TIMEOUT))?;
        Ok(connection)
    }
}

fn key(kind: &str, client: ClientAddress) -> String {
    format!("zkmbc:1:{kind}:{client}")
}
