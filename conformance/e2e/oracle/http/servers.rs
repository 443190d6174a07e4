//! nginx, Go and Node, each logging its own reading of a request.

use std::sync::LazyLock;

use crate::harness::servers::{PEERS, Server, Tls, bare_nginx, build_go};
use crate::oracle::server::Oracle;

pub const PROGRAMS: [&str; 3] = ["nginx", "go", "node"];

/// As the server decoded and normalised it. Bytes that are not printable ASCII stand as `\xhh`.
#[derive(Debug)]
pub struct Served {
    pub host: String,
    pub path: String,
    /// nginx does not decode it.
    pub query: String,
}

impl Served {
    pub fn target(&self) -> String {
        match &self.query[..] {
            "" => self.path.clone(),
            query => format!("{}?{query}", self.path),
        }
    }

    fn read(line: &str) -> Option<Self> {
        let parts = Vec::from_iter(line.strip_prefix("acted\t")?.split('\t'));
        let [host, path, query] = parts[..] else {
            panic!("unreadable: {line}");
        };
        Some(Self {
            // Go and Node leave to DNS what makes no difference there.
            host: host.trim_end_matches('.').to_ascii_lowercase(),
            path: path.into(),
            query: query.into(),
        })
    }
}

pub fn start() -> Vec<Oracle<Served>> {
    let oracle = |(name, server)| Oracle::new(name, server, "http/1.1", Served::read);
    Vec::from([("nginx", nginx()), ("Go", go()), ("Node", node())].map(oracle))
}

/// A request that it refuses never gets to the location, and so is not logged.
fn nginx() -> Server {
    bare_nginx(&Tls::default(), |folder| {
        let http = r"error_log stderr emerg;
  log_format acted 'acted\t$host\t$uri\t$query';
  access_log off;
  # Else it hangs up before it logs.
  lingering_close off;";
        let server = format!(
            r#"ssl_protocols TLSv1.3;
    location / {{
      # An absent $args would be logged as a dash.
      set $query "$args";
      access_log {folder}/seen.log acted;
      return 200;
    }}"#
        );
        [http.into(), server]
    })
}

fn go() -> Server {
    static PROGRAM: LazyLock<String> = LazyLock::new(|| build_go("gohttp"));
    let args = ["-listen", "127.0.0.1:PORT"];
    Server::start(&Tls::default(), &PROGRAM, &args, |_, _| String::new())
}

fn node() -> Server {
    let script = format!("{PEERS}/nodehttp/server.mjs");
    let args = [&script[..], "PORT"];
    Server::start(&Tls::default(), "node", &args, |_, _| String::new())
}
