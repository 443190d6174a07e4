//! The way to the store: one server or a cluster, with or without TLS.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, FromRedisValue, Pipeline, RedisResult,
    TlsCertificates,
};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::{Error, config};

const TIMEOUT: Duration = Duration::from_secs(2);

pub struct Servers {
    nodes: Vec<Client>,
    certificates: Option<TlsCertificates>,
}

/// Clones share one connection to each server.
#[derive(Clone)]
pub enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Servers {
    /// Reads the certificates, and connects to nothing.
    pub fn of(store: &config::Store) -> Result<Self, Error> {
        let read = |path: &std::path::PathBuf| {
            let mistake = |what: &dyn std::fmt::Display| {
                Error::Config(format!("store.ca: {}: {what}", path.display()))
            };
            let pem = std::fs::read(path).map_err(|cause| mistake(&cause))?;
            match CertificateDer::from_pem_slice(&pem) {
                Ok(_) => Ok(TlsCertificates {
                    client_tls: None,
                    root_cert: Some(pem),
                }),
                Err(_) => Err(mistake(&"it holds no certificate in PEM")),
            }
        };
        let certificates = store.ca.as_ref().map(read).transpose()?;
        let open = |url: &String| match &certificates {
            Some(certificates) => Client::build_with_tls(url.as_str(), certificates.clone()),
            None => Client::open(url.as_str()),
        };
        let nodes = store.url.iter().map(open).collect::<Result<_, _>>();
        Ok(Self {
            nodes: nodes.map_err(|_| {
                Error::Config(
                    "store.ca: it needs rediss:// URLs, and valid certificates".to_owned(),
                )
            })?,
            certificates,
        })
    }

    /// With no password.
    pub fn address(&self) -> &ConnectionAddr {
        self.nodes[0].get_connection_info().addr()
    }

    /// Through the first node that answers.
    pub async fn connect(&self) -> RedisResult<Connection> {
        let mut outcome = self.connect_through(&self.nodes[0]).await;
        for node in &self.nodes[1..] {
            if outcome.is_err() {
                outcome = self.connect_through(node).await;
            }
        }
        outcome
    }

    async fn connect_through(&self, node: &Client) -> RedisResult<Connection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));
        let mut single =
            in_time(node.get_multiplexed_async_connection_with_config(&config)).await?;
        let is_cluster = match in_time(
            redis::cmd("INFO")
                .arg("cluster")
                .query_async::<String>(&mut single),
        )
        .await
        {
            Ok(facts) => facts.contains("cluster_enabled:1"),
            // An account may be barred from INFO.
            Err(cause) if cause.code().is_some() => false,
            Err(cause) => return Err(cause),
        };
        if !is_cluster && self.nodes.len() == 1 {
            return Ok(Connection::Single(single));
        }
        let cluster = ClusterClient::builder([node.get_connection_info().clone()]);
        let cluster = cluster
            .connection_timeout(TIMEOUT)
            .response_timeout(TIMEOUT);
        let cluster = self
            .certificates
            .iter()
            .cloned()
            .fold(cluster, |it, all| it.certs(all))
            .build()?;
        in_time(cluster.get_async_connection())
            .await
            .map(Connection::Cluster)
    }
}

impl Connection {
    /// Its commands must be about one key, as a cluster demands.
    pub async fn run<T: FromRedisValue>(&self, pipeline: &Pipeline) -> RedisResult<T> {
        match self.clone() {
            Self::Single(mut it) => in_time(pipeline.query_async(&mut it)).await,
            Self::Cluster(mut it) => in_time(pipeline.query_async(&mut it)).await,
        }
    }

    /// Fails unless every server that holds keys answers.
    pub async fn ping(&self) -> RedisResult<()> {
        match self.clone() {
            Self::Single(_) => Ok(()),
            Self::Cluster(mut it) => in_time(redis::cmd("PING").exec_async(&mut it)).await,
        }
    }
}

/// The crate's own limits count for each step and each retry.
async fn in_time<T>(work: impl Future<Output = RedisResult<T>>) -> RedisResult<T> {
    tokio::time::timeout(TIMEOUT, work)
        .await
        .map_err(std::io::Error::from)?
}
