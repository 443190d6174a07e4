//! Bans and quotas in Valkey or Redis.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use redis::{RedisError, RedisResult};
use tracing::{info, warn};

use super::servers::{Connection, Servers};
use super::{QUOTA_WINDOW, Usage};
use crate::admission::ClientAddress;
use crate::{Error, config, lock};

/// How often the store is checked, and a lost one is sought.
const HEARTBEAT: Duration = Duration::from_millis(500);

pub struct Store {
    servers: Servers,
    connection: Mutex<Option<Connection>>,
    is_up: AtomicBool,
    /// Bans, with their ends, that the store has not confirmed.
    unsent: Mutex<HashMap<ClientAddress, Instant>>,
}

impl Store {
    /// Waits for a first attempt to connect. A store that is down is no error: it may come up.
    pub async fn start(config: &config::Store) -> Result<Arc<Self>, Error> {
        let store = Arc::new(Self {
            servers: Servers::of(config)?,
            connection: Mutex::default(),
            // So that a first failure is logged as a change.
            is_up: true.into(),
            unsent: Mutex::default(),
        });
        store.beat().await;
        let watched = Arc::downgrade(&store);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                let Some(store) = watched.upgrade() else {
                    return;
                };
                store.beat().await;
            }
        });
        Ok(store)
    }

    pub fn is_up(&self) -> bool {
        self.is_up.load(Ordering::Relaxed)
    }

    /// `None` if the store does not answer.
    pub async fn charge(
        &self,
        counter: &'static str,
        client: ClientAddress,
        proofs: u32,
    ) -> Option<Usage> {
        let connection = self.working_connection()?;
        let awaits_ban = lock(&self.unsent).contains_key(&client);
        match charge(&connection, counter, &client, proofs).await {
            Ok(usage) => Some(Usage {
                banned: usage.banned || awaits_ban,
                ..usage
            }),
            Err(cause) => {
                // The server's own error may concern this key alone.
                if cause.code().is_none() {
                    self.note(Err(cause));
                }
                None
            }
        }
    }

    /// Kept, and tried again, until the store has it.
    pub async fn ban(&self, client: ClientAddress, until: Instant) {
        lock(&self.unsent).insert(client, until);
        if let Some(connection) = self.working_connection() {
            let _ = self.send_bans(&connection).await;
        }
    }

    fn working_connection(&self) -> Option<Connection> {
        lock(&self.connection).clone().filter(|_| self.is_up())
    }

    async fn beat(&self) {
        self.note(self.check().await);
    }

    /// Does what a client's connection needs, so that the store is up only if clients are served.
    async fn check(&self) -> RedisResult<()> {
        let connection = match self.working_connection() {
            Some(connection) => connection,
            None => match self.servers.connect().await {
                Ok(connection) => lock(&self.connection).insert(connection).clone(),
                // A cluster may go on without the nodes that the configuration names.
                Err(cause) => (lock(&self.connection).clone())
                    .filter(|it| matches!(it, Connection::Cluster(_)))
                    .ok_or(cause)?,
            },
        };
        // A write, since a store that is full or read-only cannot take a ban.
        connection
            .run::<()>(redis::pipe().set_ex("zkmbc:1:heartbeat", 1, 60).ignore())
            .await?;
        charge(&connection, "proofs", &"heartbeat", 0).await?;
        connection.ping().await?;
        self.send_bans(&connection).await
    }

    async fn send_bans(&self, connection: &Connection) -> RedisResult<()> {
        let bans = lock(&self.unsent).clone();
        for (client, until) in bans {
            let left = until.saturating_duration_since(Instant::now()).as_millis() as u64;
            connection
                .run::<()>(
                    redis::pipe()
                        .pset_ex(key("ban", &client), 1, left + 1)
                        .ignore(),
                )
                .await?;
            let mut unsent = lock(&self.unsent);
            if unsent.get(&client) == Some(&until) {
                unsent.remove(&client);
            }
        }
        Ok(())
    }

    fn note(&self, outcome: Result<(), RedisError>) {
        match (self.is_up.swap(outcome.is_ok(), Ordering::Relaxed), outcome) {
            (false, Ok(())) => info!("the store answers again"),
            (true, Err(cause)) => {
                warn!(
                    "the store {} is down: {}",
                    self.servers.address(),
                    cause.to_string().escape_debug()
                );
            }
            _ => {}
        }
    }
}

async fn charge(
    connection: &Connection,
    counter: &str,
    client: &impl ToString,
    proofs: u32,
) -> RedisResult<Usage> {
    let (quota, mut counting, mut asking) = (key(counter, client), redis::pipe(), redis::pipe());
    // In one transaction, or the key could expire in between and come back with no end.
    (counting
        .atomic()
        .cmd("SET")
        .arg(&quota)
        .arg((0, "NX", "EX", QUOTA_WINDOW.as_secs())))
    .ignore();
    counting.incr(&quota, proofs);
    asking.exists(key("ban", client));
    let ((proofs,), (banned,)) =
        tokio::try_join!(connection.run(&counting), connection.run(&asking))?;
    Ok(Usage { banned, proofs })
}

fn key(kind: &str, client: &impl ToString) -> String {
    format!("zkmbc:1:{kind}:{}", client.to_string())
}
