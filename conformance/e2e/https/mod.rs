//! Unchanged programs with `https://` URLs, through client and middlebox, to nginx.

mod backend;
mod connect;
mod programs;
mod run;
mod streams;
mod trial;
mod uploads;

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use self::backend::Backend;
use crate::harness::bundles::Bundles;
use crate::harness::servers::{self, Identity, Server, Tls};
use crate::harness::*;

/// Only `localhost` is in a scope, so the middlebox looks up no other name that a program asks for.
const HOSTS: &str = r#"policy hosts {
    scope host "localhost"
    check http.host in names["localhost"]
    check http.method in ["GET", "HEAD", "POST"]
}
"#;

/// Read from a known site, write to one place on it, and send no secret.
const EGRESS: &str = r#"policy egress {
    scope host "localhost"
    check http.host in names["localhost"]
    check http.method in ["GET", "HEAD"]
        or (http.method == "POST" and http.path ends_with "/git-upload-pack")
        or (http.method == "POST" and http.path starts_with "/v1/")
    check http.body not matches /AKIA[0-9A-Z]{16}/
    check http.body not matches /-----BEGIN [A-Z ]*PRIVATE KEY-----/
    check http.body not contains detect.card_number
}
"#;

/// nginx, a middlebox before it, and a folder for the programs.
struct Site {
    nginx: Server,
    backend: Backend,
    middlebox: Process,
    bundles: Bundles,
    /// nginx serves its `www`.
    folder: TempDir,
    _turn: Turn,
}

impl Site {
    fn new(policy: &str) -> Self {
        Self::with(policy, &[])
    }

    fn with(policy: &str, middlebox_options: &[&str]) -> Self {
        let (_turn, folder) = (turn(), TempDir::new().unwrap());
        let (bundles, backend) = (
            bundles::compile_text(policy, ON_BITS),
            Backend::start(folder.path()),
        );
        let (root, behind) = (folder.path().display(), backend.plain);
        let nginx = servers::bare_nginx(&Tls::default(), |own| {
            let http = format!(
                "log_format seen '$connection $request $status';
  access_log {own}/seen.log seen;
  types {{ text/html html; text/javascript js; }}"
            );
            let server = format!(
                "ssl_protocols TLSv1.3;
    root {root}/www;
    client_max_body_size 0;
    large_client_header_buffers 4 64k;
    location ~ ^/(v1|repo.git)/ {{
      proxy_pass http://{behind};
      proxy_http_version 1.1;
      proxy_request_buffering off;
      proxy_buffering off;
      proxy_set_header Upgrade $http_upgrade;
      proxy_set_header Connection $http_connection;
    }}"
            );
            [http, server]
        });
        let site = Self {
            middlebox: middlebox(&[&bundles], middlebox_options),
            nginx,
            backend,
            bundles,
            folder,
            _turn,
        };
        site.write("server.pem", Identity::shared().0.cert.pem());
        site.write("www/hello", "hello\n");
        site
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn url(&self, path: &str) -> String {
        format!("https://localhost:{}{path}", self.nginx.address().port())
    }

    /// It reaches `server`, whatever a program asks for.
    fn zkmbc(&self, command: &str, server: SocketAddr) -> Command {
        let mut zkmbc = zkmbc([command, "--ca=server.pem", "--local-ca=ca"]);
        zkmbc.arg(self.bundles.prover());
        zkmbc.arg(format!("--via={}", self.middlebox.address));
        zkmbc.arg(format!("--connect-to={server}"));
        self.isolate(&mut zkmbc);
        zkmbc
    }

    /// From the settings of whoever runs the tests.
    fn isolate<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        for name in ["no_proxy", "NO_PROXY", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
            command.env_remove(name);
        }
        command.current_dir(&self.folder)
    }

    /// A program under `zkmbc run`, in the folder.
    fn run(&self, program: &str) -> Command {
        let mut command = self.zkmbc("run", self.nginx.address());
        command.args(["--", program]);
        command
    }

    fn client(&self, server: SocketAddr) -> Process {
        Process::listening(self.zkmbc("client", server).arg("--admin=127.0.0.1:0"))
    }

    /// curl through a [`Self::client`]. It prints the body, and then the status and the version.
    fn curl(&self, client: &Process) -> Command {
        let mut curl = Command::new("curl");
        curl.args(["-q", "-sS", "--max-time", "120", "--cacert", "ca/ca.pem"]);
        curl.args(["-w", "status %{http_code} on %{http_version}"]);
        curl.args(["-x", &format!("http://{}", client.address)]);
        self.isolate(&mut curl);
        curl
    }
}

/// curl's flag for each version, and how it names it.
const VERSIONS: [(&str, &str); 2] = [("--http1.1", "1.1"), ("--http2", "2")];

/// What a program that must fail says on standard error.
#[track_caller]
fn failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success(), "{command:?}: {output:?}");
    String::from_utf8_lossy(&output.stderr).into_owned()
}
