//! Real servers on loopback. They hold local data only, and ask nobody anything.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::LazyLock;
use std::{fs, thread};

use rcgen::{CertifiedKey, KeyPair};
use rustls::{ClientConfig, RootCertStore};
use tempfile::{NamedTempFile, TempDir};
use zkmbc_client::{Route, crypto_provider};
use zkmbc_statement::Cipher;

use super::{ALLOWED, ANSWER, BLOCKED, HOST, Process, free_address, program, read, stdout};

pub const PROXY_HOST: &str = "proxy.example.net";
pub const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../conformance/peers");

pub struct Identity(pub CertifiedKey<KeyPair>);

impl Identity {
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Identity> = LazyLock::new(|| {
            Identity(
                rcgen::generate_simple_self_signed([
                    HOST.into(),
                    PROXY_HOST.into(),
                    "localhost".into(),
                    "127.0.0.1".into(),
                    "library.school.example".into(),
                ])
                .unwrap(),
            )
        });
        &SHARED
    }

    /// The certificate and the key, as PEM.
    pub fn files(&self) -> [String; 2] {
        [self.0.cert.pem(), self.0.signing_key.serialize_pem()]
    }

    pub fn roots(&self) -> RootCertStore {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.cert.der().clone()).unwrap();
        roots
    }

    /// A TLS 1.3 client that trusts it.
    pub fn client_config(&self, ciphers: &[Cipher], alpn: &[&[u8]]) -> ClientConfig {
        let mut config = ClientConfig::builder_with_provider(crypto_provider(ciphers).into())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .unwrap()
            .with_root_certificates(self.roots())
            .with_no_client_auth();
        config.alpn_protocols = alpn.iter().map(|it| it.to_vec()).collect();
        config
    }

    pub fn certificate_file(&self) -> NamedTempFile {
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, self.0.cert.pem()).unwrap();
        file
    }
}

pub fn direct_route() -> Route {
    Route::new(Identity::shared().roots())
}

/// How a server's TLS is set up.
pub struct Tls {
    /// The certificates and the key.
    pub files: [String; 2],
    /// Settings for every program that uses OpenSSL.
    pub openssl: String,
}

impl Default for Tls {
    fn default() -> Self {
        Self {
            files: Identity::shared().files(),
            openssl: String::new(),
        }
    }
}

pub struct Server {
    process: Process,
    folder: TempDir,
}

impl Server {
    pub fn address(&self) -> SocketAddr {
        self.process.address
    }

    /// Its log, which names each query or request that reached it.
    pub fn seen(&self) -> String {
        self.process.log() + &read(&self.folder.path().join("seen.log"))
    }

    /// A server may log a request only after it has answered.
    pub fn soon_logs(&self, words: &str) -> bool {
        (0..200).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(25));
            self.seen().contains(words)
        })
    }

    /// In `args`, `PORT` stands for the server's, and `CONFIG` for its file.
    pub fn start(
        tls: &Tls,
        name: &str,
        args: &[&str],
        config: impl FnOnce(&str, SocketAddr) -> String,
    ) -> Self {
        let (folder, address) = (TempDir::new().unwrap(), free_address());
        let ([chain, key], path) = (tls.files.clone(), folder.path().to_str().unwrap());
        let openssl = format!(
            "openssl_conf = a\n[a]\nssl_conf = b\n[b]\nsystem_default = c\n[c]\n{}\n",
            tls.openssl
        );
        for (file, text) in [
            ("cert.pem", chain),
            ("key.pem", key),
            ("openssl.cnf", openssl),
            ("config", config(path, address)),
        ] {
            fs::write(folder.path().join(file), text).unwrap();
        }
        let fill = |arg: &&str| {
            arg.replace("PORT", &address.port().to_string())
                .replace("CONFIG", &format!("{path}/config"))
        };
        let mut command = Command::new(program(name).unwrap());
        command
            .current_dir(&folder)
            .env("OPENSSL_CONF", format!("{path}/openssl.cnf"))
            .args(args.iter().map(fill));
        let mut process = Process::spawn(&mut command, address);
        process.wait_until(name, |_| TcpStream::connect(address).ok());
        Self { process, folder }
    }
}

/// It also answers for every name below `any.example.org`.
pub fn unbound(suite: &str) -> Server {
    Server::start(
        &Tls::default(),
        "unbound",
        &["-d", "-c", "CONFIG"],
        |folder, address| unbound_config(folder, address, suite),
    )
}

/// With every cipher. `port` is `tls-port`, or `https-port` for DoH, which needs HTTP/2.
pub fn unbound_with(tls: &Tls, port: &str) -> Server {
    let suites = "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";
    Server::start(
        tls,
        "unbound",
        &["-d", "-c", "CONFIG"],
        |folder, address| unbound_config(folder, address, suites).replace("tls-port", port),
    )
}

/// `folder` must hold `cert.pem` and `key.pem`.
pub fn unbound_config(folder: &str, address: SocketAddr, suite: &str) -> String {
    let (ip, port) = (address.ip(), address.port());
    let ip6 = if ip.is_ipv6() { "yes" } else { "no" };
    let long_text = format!("\"{}\" ", "x".repeat(200)).repeat(4);
    format!(
        r#"server:
  interface: {ip}@{port}
  port: {port}
  tls-port: {port}
  tls-service-key: "{folder}/key.pem"
  tls-service-pem: "{folder}/cert.pem"
  tls-ciphersuites: "{suite}"
  do-ip6: {ip6}
  username: ""
  chroot: ""
  directory: "{folder}"
  pidfile: ""
  use-syslog: no
  log-queries: yes
  module-config: "iterator"
  local-zone: "." static
  local-data: "{ALLOWED}. A {ANSWER}"
  local-zone: "any.example.org." redirect
  local-data: "any.example.org. A {ANSWER}"
  local-data: "{BLOCKED}. A 192.0.2.66"
  local-data: 'long.example.org. TXT {long_text}'
remote-control:
  control-enable: no
"#
    )
}

/// `listener` is `addDOHLocal` or `addTLSLocal`. Its read timeout is the default, 2 seconds.
pub fn dnsdist(listener: &str) -> Server {
    dnsdist_with(&Tls::default(), listener)
}

pub fn dnsdist_with(tls: &Tls, listener: &str) -> Server {
    Server::start(
        tls,
        "dnsdist",
        &["--supervised", "--disable-syslog", "-C", "CONFIG"],
        |folder, address| {
            let plain = free_address();
            format!(
                r#"setSecurityPollSuffix("")
setLocal("{plain}")
{listener}("{address}", "{folder}/cert.pem", "{folder}/key.pem")
addAction(AllRule(), LogAction("{folder}/seen.log", false, true, false))
addAction(AllRule(), SpoofAction("{ANSWER}"))
"#
            )
        },
    )
}

pub fn nginx() -> Server {
    nginx_with(&Tls::default(), "")
}

/// `more` goes into its `server` block.
pub fn nginx_with(tls: &Tls, more: &str) -> Server {
    bare_nginx(tls, |folder| {
        fs::write(format!("{folder}/large"), large_file()).unwrap();
        let http = format!(
            "log_format seen '$connection $request $content_length';
  access_log {folder}/seen.log seen;"
        );
        let server = format!(
            r#"ssl_protocols TLSv1.2 TLSv1.3;
    {more}
    location /large {{ root {folder}; gzip on; gzip_types *; }}
    location / {{ return 200 "$request_method to $host\n"; }}"#
        );
        [http, server]
    })
}

/// `blocks` gives the rest of its `http` block and of its `server` block, from its folder.
pub fn bare_nginx(tls: &Tls, blocks: impl Fn(&str) -> [String; 2]) -> Server {
    let args = ["-e", "stderr", "-p", ".", "-c", "CONFIG"];
    Server::start(tls, "nginx", &args, |folder, address| {
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|module| format!("{module}_temp_path {folder};"))
            .join("\n");
        let [http, server] = blocks(folder);
        format!(
            r#"daemon off;
master_process off;
pid {folder}/pid;
events {{}}
http {{
  {temporary}
  {http}
  server {{
    listen {address} ssl;
    ssl_certificate {folder}/cert.pem;
    ssl_certificate_key {folder}/key.pem;
    {server}
  }}
}}
"#
        )
    })
}

/// Builds a program of `conformance/peers`, and gives its path.
pub fn build_go(name: &str) -> String {
    let program = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    let source = format!("{PEERS}/{name}");
    stdout(Command::new("go").args(["-C", &source, "build", "-buildvcs=false", "-o", &program]));
    program
}

pub fn large_file() -> String {
    (0..200_000).map(|line| format!("{line}\n")).collect()
}

/// A CONNECT proxy that takes every tunnel to `server`.
pub fn next_hop(server: SocketAddr) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let copy = |mut from: TcpStream, mut to: TcpStream| {
        thread::spawn(move || {
            io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write))
        })
    };
    thread::spawn(move || {
        for mut near in listener.incoming().flatten() {
            BufReader::new(&near)
                .lines()
                .find(|it| it.as_ref().is_ok_and(String::is_empty));
            near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let far = TcpStream::connect(server).unwrap();
            copy(near.try_clone().unwrap(), far.try_clone().unwrap());
            copy(far, near);
        }
    });
    address
}
