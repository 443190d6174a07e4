//! A machine whose files lie in a temporary folder, and whose programs are mocks.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use crate::commands::enroll::machine::{Ended, Machine};
use crate::commands::enroll::windows::LIST_ADAPTERS;

/// What the system's programs hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Services {
    /// The configuration with which the client was started, while it runs.
    pub client: Option<String>,
    pub is_enabled: bool,
    /// Other running units, and whether each has read a file of ours.
    pub units: BTreeMap<&'static str, bool>,
    /// The servers that were set by hand, of each network service or adapter.
    pub servers: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mishap {
    /// The program or the probe fails.
    Failure,
    /// Enrolling is cut off, before a step or after a program.
    Kill,
}

pub struct Mock {
    root: TempDir,
    pub program: &'static str,
    pub configuration: &'static str,
    pub services: RefCell<Services>,
    /// Happens once, after this many more chances.
    pub mishap: Cell<Option<(Mishap, usize)>>,
    pub is_port_taken: Cell<bool>,
    pub said: RefCell<Vec<String>>,
}

impl Mock {
    pub fn new(program: &'static str, configuration: &'static str, folders: &[&str]) -> Self {
        // Each change to the record waits for the disk.
        let root = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir());
        let mock = Self {
            root: root.unwrap(),
            program,
            configuration,
            services: RefCell::default(),
            mishap: Cell::default(),
            is_port_taken: Cell::default(),
            said: RefCell::default(),
        };
        for folder in folders {
            fs::create_dir_all(mock.locate(folder)).unwrap();
        }
        mock.write(program, "a program");
        mock
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.locate(path).parent().unwrap()).unwrap();
        fs::write(self.locate(path), text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.locate(path)).unwrap_or_default()
    }

    /// Every file but the lock, with its mode and its text or its target.
    pub fn state(&self) -> (BTreeMap<PathBuf, String>, Services) {
        let (mut files, mut waiting) = (BTreeMap::new(), vec![self.root.path().to_owned()]);
        while let Some(path) = waiting.pop() {
            let metadata = path.symlink_metadata().unwrap();
            let content = if metadata.is_dir() {
                waiting.extend(path.read_dir().unwrap().map(|it| it.unwrap().path()));
                String::new()
            } else if metadata.is_symlink() {
                format!("to {:?}", path.read_link().unwrap())
            } else {
                format!("{} {}", metadata.ino(), fs::read_to_string(&path).unwrap())
            };
            files.insert(path, format!("{:o} {content}", metadata.mode()));
        }
        // The record is written anew at each step, so it has another inode.
        let name = |path: &Path| path.file_name().unwrap().display().to_string();
        for (path, content) in &mut files {
            if name(path).ends_with("enrolment.json") {
                *content = fs::read_to_string(path).unwrap();
            }
        }
        files.retain(|path, _| !name(path).ends_with(".lock"));
        (files, self.services.borrow().clone())
    }

    /// Whether any of the system's queries would go to the client.
    pub fn asks_the_client(&self) -> bool {
        let services = self.services.borrow();
        self.read("/etc/resolv.conf").contains("127.0.0.1")
            || services.units.get("systemd-resolved") == Some(&true)
            || services.servers.values().any(|it| it.contains("127.0.0.1"))
    }

    fn meets(&self, mishap: Mishap) -> bool {
        let Some((_, left)) = self.mishap.get().filter(|it| it.0 == mishap) else {
            return false;
        };
        self.mishap.set(left.checked_sub(1).map(|it| (mishap, it)));
        left == 0
    }

    fn may_be_killed(&self) {
        if self.meets(Mishap::Kill) {
            std::panic::resume_unwind(Box::new(Mishap::Kill));
        }
    }

    /// `None` unless the command only asks.
    fn query(&self, words: &[&str]) -> Option<Result<String, ()>> {
        let services = self.services.borrow();
        let test = |holds: bool| holds.then(String::new).ok_or(());
        let each = |line: fn((&String, &String)) -> String| services.servers.iter().map(line);
        Some(match *words {
            ["systemctl", "is-active", "zkmbc-client"] | ["launchctl", "print", _] => {
                test(services.client.is_some())
            }
            ["systemctl", "cat", "zkmbc-client"] => test(self.has_unit()),
            ["systemctl", "is-active" | "cat", unit] => test(services.units.contains_key(unit)),
            ["systemctl", "is-enabled", _] | ["sc.exe", "query", _] => test(services.is_enabled),
            ["journalctl", ..] => test(true),
            ["networksetup", "-listallnetworkservices"] => Ok(format!(
                "An asterisk marks one that is off.\n*{}",
                String::from_iter(each(|(name, _)| format!("{name}\n")))
            )),
            ["networksetup", "-getdnsservers", name] => match services.servers.get(name) {
                Some(none) if none.is_empty() => Ok(format!("No DNS servers on {name}.\n")),
                servers => servers.map(|it| it.replace(' ', "\n") + "\n").ok_or(()),
            },
            ["powershell.exe", .., script] if script.contains(LIST_ADAPTERS) => {
                Ok(each(|(guid, servers)| format!("{guid};2,23;{servers}\r\n")).collect())
            }
            _ => return None,
        })
    }

    fn has_unit(&self) -> bool {
        let unit = |folder| self.read(&format!("{folder}/systemd/system/zkmbc-client.service"));
        ["/etc", "/usr/lib"].map(unit) != ["", ""]
    }

    /// Tells whether the command succeeds.
    fn command(&self, words: &[&str]) -> bool {
        let services = &mut *self.services.borrow_mut();
        let mut start = |state: &str| {
            self.write(&format!("{state}/fetched.prover"), "a bundle");
            services.client.get_or_insert(self.read(self.configuration));
        };
        match *words {
            ["systemctl", _, "zkmbc-client"] if !self.has_unit() => return false,
            ["systemctl", "start", _] => start("/var/lib/zkmbc-client"),
            ["launchctl", "bootstrap", "system", plist] if !self.read(plist).is_empty() => {
                start("/Library/Application Support/zkmbc/state");
            }
            ["powershell.exe", .., "Start-Service zkmbc-client"] if services.is_enabled => {
                start(r"C:\Program Files\zkmbc-client\state");
            }
            ["launchctl", "bootout", _] => return services.client.take().is_some(),
            ["systemctl", "stop", _] | ["powershell.exe", .., "Stop-Service zkmbc-client"] => {
                services.client = None;
            }
            ["sc.exe", "create", ..] => return !std::mem::replace(&mut services.is_enabled, true),
            ["sc.exe", "delete", _] => return std::mem::take(&mut services.is_enabled),
            ["sc.exe", "config" | "failure" | "failureflag", ..] => return services.is_enabled,
            ["systemctl", verb @ ("enable" | "disable"), _] => {
                services.is_enabled = verb == "enable"
            }
            ["systemctl", "try-restart" | "try-reload-or-restart", unit] => {
                let folder = match unit {
                    "NetworkManager" => "/etc/NetworkManager/conf.d",
                    _ => "/etc/systemd/resolved.conf.d",
                };
                let has_read = !self.read(&format!("{folder}/zz-zkmbc.conf")).is_empty();
                *services.units.get_mut(unit).unwrap() = has_read;
            }
            ["networksetup", "-setdnsservers", name, ref servers @ ..] => {
                *services.servers.get_mut(name).unwrap() = servers.join(" ").replace("Empty", "");
            }
            ["powershell.exe", .., script] if script.contains("Set-DnsClientServerAddress") => {
                let after = |start| Some(script.split_once(start)?.1.split_once('\'')?.0);
                let ipv4 = after("('Tcpip', '").or(after("-ServerAddresses '"));
                let ipv6 = after("('Tcpip6', '").or(after("','"));
                if let Some(servers) = services.servers.get_mut(after("(Adapter '").unwrap()) {
                    *servers = format!("{};{}", ipv4.unwrap(), ipv6.unwrap());
                }
            }
            ["systemctl", "daemon-reload"]
            | [
                "dscacheutil" | "ipconfig.exe" | "icacls.exe" | "reg.exe",
                ..,
            ] => {}
            _ => panic!("this would fail: {words:?}"),
        }
        true
    }
}

impl Machine for Mock {
    /// The files of a test's user are outside the root, where the client's check can read them.
    fn locate(&self, path: &str) -> PathBuf {
        match Path::new(path).starts_with(std::env::temp_dir()) {
            true => path.into(),
            false => (self.root.path()).join(path.replace('\\', "/").trim_start_matches('/')),
        }
    }

    fn program(&self) -> io::Result<String> {
        Ok(self.program.to_owned())
    }

    fn execute(&self, words: &[String]) -> io::Result<Ended> {
        let mut words = Vec::from_iter(words.iter().map(String::as_str));
        words[0] = words[0].rsplit(['/', '\\']).next().unwrap();
        let output = self.query(&words).unwrap_or_else(|| {
            let succeeded = !self.meets(Mishap::Failure) && self.command(&words);
            self.may_be_killed();
            succeeded.then(String::new).ok_or(())
        });
        Ok(Ended {
            succeeded: output.is_ok(),
            output: output.unwrap_or_default(),
            errors: String::new(),
        })
    }

    fn look_up(&self, host_and_port: &str) -> io::Result<Vec<SocketAddr>> {
        let found: &[&str] = match host_and_port {
            "dns.example.net:853" => &["[2001:db8::53]:853", "198.51.100.53:853"],
            "middlebox.example:8080" => &["192.0.2.1:8080"],
            _ => return Err(io::Error::other("no such name")),
        };
        Ok(found.iter().map(|it| it.parse().unwrap()).collect())
    }

    fn try_to_listen(&self, _: SocketAddr) -> io::Result<()> {
        match self.is_port_taken.get() || self.services.borrow().client.is_some() {
            true => Err(io::ErrorKind::AddrInUse.into()),
            false => Ok(()),
        }
    }

    fn await_answer(&self, _: SocketAddr) -> miette::Result<()> {
        let is_running = self.services.borrow().client.is_some();
        miette::ensure!(is_running && !self.meets(Mishap::Failure), "no answer");
        Ok(())
    }

    fn pause(&self) {}

    fn say(&self, line: &str) {
        self.said.borrow_mut().push(line.to_owned());
        self.may_be_killed();
    }
}
