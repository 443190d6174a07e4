//! Processes, bundles and servers that the tests share.

pub mod attestor;
pub mod bundles;
pub mod namespace;
pub mod recorder;
pub mod servers;
pub mod stub;
pub mod tap;
mod turns;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;
use zkmbc_bundle::CheckCache;

use self::bundles::Bundles;
pub use self::bundles::{ON_BITS, STAND_IN};
use self::servers::Identity;
pub use self::turns::*;

pub const HOST: &str = "dns.example.net";
/// In the DoT policy's scope, but not in the servers' certificate.
pub const UNCERTIFIED_HOST: &str = "impostor.example.net";
pub const ALLOWED: &str = "www.example.org";
pub const BLOCKED: &str = "www.blocked.example";
pub const ANSWER: &str = "192.0.2.1";

pub fn program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(["/usr/sbin".into()]);
    folders
        .map(|folder| folder.join(name))
        .find(|file| file.is_file())
}

/// Whether to skip a test that needs these programs. In CI that is a failure.
pub fn lacks(programs: &[&str]) -> bool {
    use std::io::Write;
    let Some(missing) = programs.iter().find(|name| program(name).is_none()) else {
        return false;
    };
    assert!(
        std::env::var_os("CI").is_none(),
        "{missing} is not installed"
    );
    let test = std::thread::current();
    // Written past the test runner's capture, so that it shows.
    let note = format!(
        "skipped {}: {missing} is not installed\n",
        test.name().unwrap()
    );
    std::io::stderr().write_all(note.as_bytes()).unwrap();
    true
}

/// Another release's binary, to try the tests on.
pub fn other_binary() -> Option<OsString> {
    std::env::var_os("ZKMBC_TEST_BINARY")
}

/// Kept between runs. Each binary has its own.
pub fn scratch() -> PathBuf {
    let own = Path::new(env!("CARGO_TARGET_TMPDIR"));
    other_binary().map_or(own.to_owned(), |_| own.join("other-binary"))
}

/// What one process has checked of a bundle, no other checks again.
fn cache_folder() -> PathBuf {
    scratch().join("e2e-cache")
}

pub fn zkmbc<S: AsRef<OsStr>>(args: impl IntoIterator<Item = S>) -> Command {
    let mut command = Command::new(other_binary().unwrap_or(env!("CARGO_BIN_EXE_zkmbc").into()));
    command
        .args(args)
        .env("ZKMBC_LOG", "warn,zkmbc=debug")
        .env("ZKMBC_CACHE", cache_folder())
        .env("STATE_DIRECTORY", unused_folder());
    command
}

/// So that no client starts with what another has fetched.
fn unused_folder() -> PathBuf {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("e2e-state");
        let _ = fs::remove_dir_all(&root);
        root
    });
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    ROOT.join(COUNT.fetch_add(1, Ordering::Relaxed).to_string())
}

#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[track_caller]
pub fn assert_contains(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in:\n{text}");
}

/// Never the same twice, and below the ports that the system gives out, so that nothing takes it
/// before the server that it is meant for has started.
pub fn free_address() -> SocketAddr {
    static TAKEN: AtomicUsize = AtomicUsize::new(0);
    loop {
        let number = std::process::id() as usize * 1009 + TAKEN.fetch_add(1, Ordering::Relaxed);
        let address = SocketAddr::from(([127, 0, 0, 1], 12_000 + (number % 20_000) as u16));
        if TcpListener::bind(address).is_ok() && UdpSocket::bind(address).is_ok() {
            return address;
        }
    }
}

/// A child that is killed on drop, and whose output is shown if its test fails.
pub struct Process {
    child: Child,
    log: NamedTempFile,
    pub address: SocketAddr,
}

impl Process {
    pub fn spawn(command: &mut Command, address: SocketAddr) -> Self {
        let log = NamedTempFile::new().unwrap();
        let append = || File::options().append(true).open(log.path()).unwrap();
        let child = command
            .stdin(Stdio::piped())
            .stdout(append())
            .stderr(append())
            .spawn()
            .unwrap();
        Self {
            child,
            log,
            address,
        }
    }

    /// Starts `zkmbc` on a port of its own choice.
    pub fn listening(command: &mut Command) -> Self {
        let any_port = SocketAddr::from(([127, 0, 0, 1], 0));
        let mut process = Self::spawn(command.arg(format!("--listen={any_port}")), any_port);
        process.address = process.wait_for("listening on ").parse().unwrap();
        process
    }

    /// Dropping it ends the input.
    pub fn stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().unwrap()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal, such as `HUP`.
    pub fn signal(&self, name: &str) {
        stdout(Command::new("sh").args(["-c", &format!("kill -s {name} {}", self.id())]));
    }

    pub fn wait(&mut self) -> ExitStatus {
        self.child.wait().unwrap()
    }

    pub fn log(&self) -> String {
        read(self.log.path())
    }

    /// Waits for a line with these words, and returns the rest of it.
    pub fn wait_for(&mut self, words: &str) -> String {
        self.wait_until(words, |log| {
            Some(log.split_once(words)?.1.split_once('\n')?.0.to_owned())
        })
    }

    pub fn wait_until<T>(&mut self, what: &str, ready: impl Fn(&str) -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(value) = ready(&self.log()) {
                return value;
            }
            let running = self.child.try_wait().unwrap().is_none();
            assert!(
                running && start.elapsed() < Duration::from_secs(300),
                "no {what:?}"
            );
            std::thread::sleep(Duration::from_millis(25));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- the process at {}:\n{}", self.address, self.log());
        }
    }
}

pub fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

pub fn middlebox(bundles: &[&Bundles], options: &[&str]) -> Process {
    let mut command = zkmbc(["middlebox"]);
    command.args(bundles.iter().map(|bundles| bundles.verifier()));
    Process::listening(command.args(["--allow", "127.0.0.1/32"]).args(options))
}

pub fn client(bundles: &Bundles, via: SocketAddr, server: SocketAddr, options: &[&str]) -> Process {
    let mut command = client_command(server, &[&format!("--via={via}")]);
    Process::listening(command.arg(bundles.prover()).args(options))
}

/// A [`client`] that has checked no bundle yet, and so compiles this one's policy itself.
pub fn recompiling_client(
    bundles: &Bundles,
    via: SocketAddr,
    server: SocketAddr,
    options: &[&str],
) -> Process {
    let cache = unused_folder();
    let mut command = client_command(server, &[&format!("--via={via}")]);
    command.env("ZKMBC_CACHE", &cache).arg(bundles.prover());
    let client = Process::listening(command.args(options));
    let prover = (bundles.open().prover).with_cache(CheckCache::at(cache.join("checked")));
    let checked = prover.check_once(|_| Err("the client has not compared the circuits"));
    assert_eq!(checked, Ok(()));
    client
}

/// A client that is given no bundle and no middlebox, unless by `options`.
pub fn bare_client(server: SocketAddr, options: &[&str]) -> Process {
    Process::listening(&mut client_command(server, options))
}

pub fn client_command(server: SocketAddr, options: &[&str]) -> Command {
    static CA: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = unused_folder();
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("ca.pem"), Identity::shared().0.cert.pem()).unwrap();
        folder.join("ca.pem")
    });
    let mut command = zkmbc([
        "client",
        "--admin=127.0.0.1:0",
        &format!("--connect-to={server}"),
    ]);
    command.arg("--ca").arg(&*CA).args(options);
    command
}

/// What `zkmbc status` says of a process that has an admin port.
pub fn status(process: &Process) -> serde_json::Value {
    let log = process.log();
    let admin = log
        .split_once("admin on ")
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap();
    serde_json::from_slice(&zkmbc(["status", "--json", admin]).output().unwrap().stdout).unwrap()
}

pub fn counter(client: &Process, name: &str) -> u64 {
    status(client)["counters"][name].as_u64().unwrap()
}

pub fn kdig(client: &Process, name: &str, options: &[&str]) -> String {
    let mut kdig = Command::new("kdig");
    kdig.args([
        "@127.0.0.1",
        "-p",
        &client.address.port().to_string(),
        "+timeout=70",
        "+retry=0",
    ]);
    stdout(kdig.args(options).arg(name))
}
