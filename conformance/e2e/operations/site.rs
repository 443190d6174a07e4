//! A middlebox as an administrator runs it: from a file, with an admin port and a decision log.

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{Process, free_address, program, read, zkmbc};

pub struct Site {
    pub process: Process,
    pub address: SocketAddr,
    pub admin: SocketAddr,
    pub folder: TempDir,
}

impl Site {
    pub fn start(bundle: &Path, settings: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let file = Self::write_settings(folder.path(), bundle, settings);
        let mut command = zkmbc(["middlebox", "--config"]);
        let mut process = Process::spawn(command.arg(file), ([127, 0, 0, 1], 0).into());
        Self {
            address: process.wait_for("listening on ").parse().unwrap(),
            admin: process.wait_for("admin on ").parse().unwrap(),
            process,
            folder,
        }
    }

    pub fn write_settings(folder: &Path, bundle: &Path, settings: &str) -> PathBuf {
        let text = format!(
            "bundles = [{bundle:?}]\nlisten = '127.0.0.1:0'\nadmin = '127.0.0.1:0'\n\
             allow = '127.0.0.1'\nlog.file = 'decisions'\n{settings}"
        );
        let file = folder.join("middlebox.toml");
        fs::write(&file, text).unwrap();
        file
    }

    /// The head and the body of a page of the admin port.
    pub fn get(&self, path: &str) -> String {
        let (mut stream, mut page) = (TcpStream::connect(self.admin).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.1\r\n\r\n").unwrap();
        stream.read_to_string(&mut page).unwrap();
        page
    }

    /// The sum over the series that start with this.
    pub fn metric(&self, series: &str) -> f64 {
        let (page, start) = (self.get("/metrics"), format!("zkmbc_{series}"));
        let rests = page.lines().filter_map(|line| line.strip_prefix(&start));
        let values = rests.filter(|rest| !rest.starts_with('_'));
        values
            .map(|rest| rest.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }

    /// Every whole line must be JSON.
    pub fn decisions(&self, event: &str) -> Vec<Value> {
        let log = read(&self.folder.path().join("decisions"));
        let lines = log
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'));
        let decisions = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
        decisions.filter(|it| it["event"] == event).collect()
    }

    /// Waits for the decision of this kind with this number, from 0.
    pub fn decision(&self, event: &str, number: usize) -> Value {
        eventually(event, || self.decisions(event).len() > number);
        self.decisions(event).swap_remove(number)
    }

    /// Sends SIGHUP, and returns whether the reload took effect.
    pub fn reload(&self) -> bool {
        let count = |words| self.process.log().matches(words).count();
        let before = [count("reloaded"), count("reload failed")];
        self.process.signal("HUP");
        eventually("a reload", || {
            before != [count("reloaded"), count("reload failed")]
        });
        count("reloaded") > before[0]
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(start.elapsed().as_secs() < 120, "waited in vain for {what}");
        std::thread::sleep(std::time::Duration::from_millis(25));
    }
}

/// HAProxy in TCP mode. `lines` go on after the address of its one `listen` section.
pub fn haproxy(lines: &str) -> Process {
    let (address, file) = (free_address(), tempfile::NamedTempFile::new().unwrap());
    let text = format!(
        "global\n maxconn 256\nlisten front\n mode tcp\n timeout connect 5s\n timeout client 5m\n \
         timeout server 5m\n bind {address}\n{lines}\n"
    );
    fs::write(&file, text).unwrap();
    let mut command = Command::new(program("haproxy").unwrap());
    let mut process = Process::spawn(command.args(["-db", "-f"]).arg(file.path()), address);
    process.wait_until("haproxy", |_| TcpStream::connect(address).ok());
    process
}
