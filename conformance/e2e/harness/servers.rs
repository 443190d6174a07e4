//! Real servers on loopback. They hold local data only, and ask nobody anything.

use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::process::Command;
use std::sync::LazyLock;

use rcgen::{CertifiedKey, KeyPair};
use tempfile::{NamedTempFile, TempDir};

use super::{ALLOWED, ANSWER, BLOCKED, HOST, Process, free_address, program, read};

pub const PROXY_HOST: &str = "proxy.example.net";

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

    pub fn certificate_file(&self) -> NamedTempFile {
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, self.0.cert.pem()).unwrap();
        file
    }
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
    Server::start(
        tls,
        "nginx",
        &["-e", "stderr", "-p", ".", "-c", "CONFIG"],
        |folder, address| {
            fs::write(format!("{folder}/large"), large_file()).unwrap();
            let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
                .map(|module| format!("{module}_temp_path {folder};"))
                .join("\n");
            format!(
                r#"daemon off;
master_process off;
pid {folder}/pid;
events {{}}
http {{
  {temporary}
  log_format seen '$connection $request $content_length';
  access_log {folder}/seen.log seen;
  server {{
    listen {address} ssl;
    ssl_protocols TLSv1.2 TLSv1.3;
    ssl_certificate {folder}/cert.pem;
    ssl_certificate_key {folder}/key.pem;
    {more}
    location /large {{ root {folder}; gzip on; gzip_types *; }}
    location / {{ return 200 "$request_method to $host\n"; }}
  }}
}}
"#
            )
        },
    )
}

pub fn large_file() -> String {
    (0..200_000).map(|line| format!("{line}\n")).collect()
}
