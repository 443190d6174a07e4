//! The servers of the matrix, and what each is asked.

use std::net::SocketAddr;
use std::sync::LazyLock;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use zkmbc_parsers::http2::{Control, Post};
use zkmbc_statement::Cipher;

use crate::harness::HOST;
use crate::harness::recorder::Recorder;
use crate::harness::servers::{self, Server, Tls};

pub const PADDING_BLOCK: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Program {
    Rustls,
    OpenSsl,
    GnuTls,
    Go,
    Nginx,
    UnboundDot,
    UnboundDoh,
    Dnsdist,
}

/// What a server is told beyond its defaults.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setup {
    Plain,
    OnlyX25519,
    OnlyP384,
    LongChain,
    Padding,
}

pub enum Running {
    Here(Recorder),
    Apart(Server),
}

/// A root, then a chain of over 16 KiB below it, and that chain's key.
pub static LONG_CHAIN: LazyLock<(String, [String; 2])> = LazyLock::new(|| {
    let (mut issuer, mut chain): (Option<Issuer<KeyPair>>, Vec<String>) = (None, Vec::new());
    let mut last_key = String::new();
    for level in 0..5 {
        let names = (0..200)
            .map(|it| format!("host{it}.level{level}.example"))
            .chain([HOST.into()]);
        let (mut params, key) = (
            CertificateParams::new(Vec::from_iter(names)).unwrap(),
            KeyPair::generate().unwrap(),
        );
        params
            .distinguished_name
            .push(DnType::CommonName, format!("level {level}"));
        if level < 4 {
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        }
        let certificate = issuer.map_or_else(
            || params.self_signed(&key),
            |it| params.signed_by(&key, &it),
        );
        chain.insert(0, certificate.unwrap().pem());
        last_key = key.serialize_pem();
        issuer = Some(Issuer::new(params, key));
    }
    (chain.pop().unwrap(), [chain.concat(), last_key])
});

static GO_SERVER: LazyLock<String> = LazyLock::new(|| servers::build_go("gotls"));

impl Program {
    pub const ALL: [(Self, &str); 8] = [
        (Self::Rustls, "rustls"),
        (Self::OpenSsl, "OpenSSL `s_server`"),
        (Self::GnuTls, "GnuTLS"),
        (Self::Go, "Go `crypto/tls`"),
        (Self::Nginx, "nginx"),
        (Self::UnboundDot, "unbound, DoT"),
        (Self::UnboundDoh, "unbound, DoH"),
        (Self::Dnsdist, "dnsdist, DoT"),
    ];

    pub fn start(self, setup: Setup) -> Running {
        // GnuTLS resumes in one mode: with a key exchange if `ECDHE-PSK` is on.
        let (number, name, gnu_priority) = match setup {
            Setup::OnlyX25519 => (29, "X25519", "+PSK:-GROUP-ALL:+GROUP-X25519"),
            Setup::OnlyP384 => (24, "P-384", "-GROUP-ALL:+GROUP-SECP384R1"),
            _ => (0, "X25519:P-256", "+ECDHE-PSK:+GROUP-ALL"),
        };
        let padding = if setup == Setup::Padding {
            PADDING_BLOCK
        } else {
            0
        };
        let mut tls = Tls {
            openssl: format!("Groups = {name}\nOptions = AllowNoDHEKEX\nRecordPadding = {padding}"),
            ..Tls::default()
        };
        if setup == Setup::LongChain {
            tls.files = LONG_CHAIN.1.clone();
        }
        let run = |program: &str, line: &str| {
            Server::start(&tls, program, &Vec::from_iter(line.split(' ')), |_, _| {
                String::new()
            })
        };
        Running::Apart(match self {
            Self::Rustls => {
                let mut groups = zkmbc_client::crypto_provider(&Cipher::ALL).kx_groups;
                groups.retain(|it| number == 0 || u16::from(it.name()) == number);
                return Running::Here(Recorder::with(
                    Recorder::config(&groups, &tls.files),
                    |_, _, _| (),
                ));
            }
            Self::OpenSsl => {
                let chain = if setup == Setup::LongChain {
                    " -CAfile cert.pem"
                } else {
                    ""
                };
                run(
                    "openssl",
                    &format!(
                        "s_server -accept 127.0.0.1:PORT -cert cert.pem -key key.pem -early_data -no_anti_replay{chain}"
                    ),
                )
            }
            Self::GnuTls => run(
                "gnutls-serv",
                &format!(
                    "--echo --port PORT --disable-client-cert --earlydata --maxearlydata 4096 --x509certfile cert.pem --x509keyfile key.pem --priority NORMAL:{gnu_priority}"
                ),
            ),
            Self::Go => run(
                &GO_SERVER,
                &format!("-listen 127.0.0.1:PORT -group {number}"),
            ),
            Self::Nginx => servers::nginx_with(&tls, "ssl_early_data on;"),
            Self::UnboundDot => servers::unbound_with(&tls, "tls-port"),
            Self::UnboundDoh => servers::unbound_with(&tls, "https-port"),
            Self::Dnsdist => servers::dnsdist_with(&tls, "addTLSLocal"),
        })
    }

    pub fn scheme(self) -> &'static str {
        if matches!(self, Self::UnboundDot | Self::Dnsdist) {
            "tls"
        } else {
            "https"
        }
    }

    /// A request whose answer repeats `mark`.
    pub fn request(self, mark: &str) -> Vec<u8> {
        let mut query =
            zkmbc_parsers::example("dot", &[format!("{mark}.any.example.org")]).unwrap();
        match self {
            Self::UnboundDot | Self::Dnsdist => query,
            Self::UnboundDoh => Post {
                authority: "a".into(),
                path: "/dns-query".into(),
                message: query.split_off(2),
                states_length: true,
            }
            .record(
                1,
                Control {
                    greeting: true,
                    ..Control::default()
                },
            ),
            _ => format!("GET / HTTP/1.1\r\nHost: {mark}\r\n\r\n").into_bytes(),
        }
    }
}

impl Running {
    pub fn address(&self) -> SocketAddr {
        match self {
            Self::Here(it) => it.address,
            Self::Apart(it) => it.address(),
        }
    }

    /// `s_server` answers nothing, and prints what it reads.
    pub fn has_logged(&self, mark: &str) -> bool {
        matches!(self, Self::Apart(it) if it.seen().contains(&format!("Host: {mark}")))
    }
}
