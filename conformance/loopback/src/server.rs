//! Ordinary TLS servers, which know nothing of proofs.

use std::error::Error;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use zkmbc_statement::Cipher;

pub type Stream = StreamOwned<ServerConnection, TcpStream>;
/// Serves one connection, and logs what it is asked.
pub type Service = fn(&mut Stream, &mpsc::Sender<String>) -> io::Result<()>;

pub const ACCOUNT: &str = r#"{"account": {"owner": "a-17", "balance": 1234.5}}"#;
pub const QUERY: &str = r#"{"query": "{ account { owner balance } }"}"#;

pub struct Server {
    pub address: SocketAddr,
    /// Its own certificate.
    pub roots: RootCertStore,
    pub certificate_pem: String,
    /// Each name or body that reached it.
    pub asked: mpsc::Receiver<String>,
}

impl Server {
    pub fn start(host: &str, service: Service) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let identity = rcgen::generate_simple_self_signed([host.to_owned()])?;
        let mut roots = RootCertStore::empty();
        roots.add(identity.cert.der().clone())?;
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let config =
            ServerConfig::builder_with_provider(zkmbc_client::crypto_provider(&Cipher::ALL).into())
                .with_protocol_versions(&[&rustls::version::TLS13])?
                .with_no_client_auth()
                .with_single_cert(vec![identity.cert.der().clone()], key.into())
                .map(Arc::new)?;
        let listener = TcpListener::bind(crate::network::LOOPBACK)?;
        let address = listener.local_addr()?;
        let (log, asked) = mpsc::channel();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (config, log) = (config.clone(), log.clone());
                std::thread::spawn(move || {
                    stream.set_nodelay(true)?;
                    let tls = ServerConnection::new(config).map_err(io::Error::other)?;
                    service(&mut StreamOwned::new(tls, stream), &log)
                });
            }
        });
        Ok(Self {
            address,
            roots,
            certificate_pem: identity.cert.pem(),
            asked,
        })
    }
}

/// The answer of [`website`] to a request with this body.
pub fn answer_to(body: &str) -> String {
    match body {
        QUERY => format!("{{\"data\": {ACCOUNT}}}"),
        _ => ACCOUNT.into(),
    }
}

/// Answers every request with one account.
pub fn website(tls: &mut Stream, log: &mpsc::Sender<String>) -> io::Result<()> {
    let (mut request, mut buffer) = (Vec::new(), [0; 4096]);
    while let count @ 1.. = tls.read(&mut buffer)? {
        request.extend(&buffer[..count]);
        let text = String::from_utf8_lossy(&request).to_lowercase();
        let Some((head, body)) = text.split_once("\r\n\r\n") else {
            continue;
        };
        let length = head
            .lines()
            .find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
        if body.len() >= length.unwrap_or(0) {
            let _ = log.send(body.to_owned());
            let answer = answer_to(body);
            tls.write_all(
                format!(
                    "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{answer}",
                    answer.len()
                )
                .as_bytes(),
            )?;
            tls.flush()?;
            request.clear();
        }
    }
    Ok(())
}
