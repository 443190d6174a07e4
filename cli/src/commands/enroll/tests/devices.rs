//! Devices of each kind, before they are enrolled.

use std::os::unix::fs::symlink;
use std::panic::{AssertUnwindSafe, catch_unwind};

use clap::Parser;

use super::mock::{Mishap, Mock};
use crate::commands::Command;
use crate::commands::enroll::machine::Machine;
use crate::commands::enroll::plan::System;
use crate::commands::enroll::{linux::Linux, macos::MacOs, run_on, windows::Windows};
use crate::output::Outcome;

pub const ALL: [fn() -> Device; 6] = [plain, resolved, network_manager, by_hand, macos, windows];
pub const ADAPTERS: [&str; 2] = [
    "{0A1B2C3D-0000-0000-0000-000000000001}",
    "{0A1B2C3D-0000-0000-0000-000000000002}",
];

pub struct Device {
    pub mock: Mock,
    pub system: Box<dyn System>,
}

impl Device {
    pub fn enroll(&self, line: &str) -> Result<Outcome, String> {
        let words = ["zkmbc", "enroll"].into_iter().chain(line.split(' '));
        let cli = crate::Cli::try_parse_from(words).map_err(|it| it.to_string())?;
        let Command::Enroll(args) = cli.command else {
            unreachable!()
        };
        match catch_unwind(AssertUnwindSafe(|| {
            run_on(&self.mock, &*self.system, &args)
        })) {
            Ok(outcome) => outcome.map_err(|it| format!("{it:#}")),
            Err(cause) if cause.is::<Mishap>() => Err("killed".to_owned()),
            Err(cause) => std::panic::resume_unwind(cause),
        }
    }

    #[track_caller]
    pub fn succeeds(&self, line: &str) {
        assert_eq!(self.enroll(line), Ok(Outcome::Success));
    }

    /// False if the command ended before the mishap's turn had come.
    pub fn meets(&self, mishap: Mishap, turn: usize, line: &str) -> bool {
        self.mock.mishap.set(Some((mishap, turn)));
        let outcome = self.enroll(line);
        let has_happened = self.mock.mishap.take().is_none();
        assert_eq!(outcome.is_err(), has_happened, "{outcome:?}");
        has_happened
    }

    pub fn with_servers(self, servers: &[(&str, &str)]) -> Self {
        let servers = servers.iter().map(|it| (it.0.to_owned(), it.1.to_owned()));
        self.mock.services.borrow_mut().servers.extend(servers);
        self
    }
}

fn linux(program: &'static str, units: &[&'static str]) -> Device {
    let folders = [
        "/run/systemd/system",
        "/etc/systemd/system",
        "/var/lib",
        "/usr/local",
    ];
    let mock = Mock::new(program, "/etc/zkmbc/client.toml", &folders);
    mock.services.borrow_mut().units = units.iter().map(|it| (*it, false)).collect();
    let system = Box::new(Linux);
    Device { mock, system }
}

fn with_linked_resolv_conf(device: Device, target: &str, text: &str) -> Device {
    device.mock.write(target, text);
    symlink(
        format!("..{target}"),
        device.mock.locate("/etc/resolv.conf"),
    )
    .unwrap();
    device
}

/// With dhclient, and zkmbc from `cargo install`.
pub fn plain() -> Device {
    let device = linux("/home/user/.cargo/bin/zkmbc", &[]);
    let text =
        "search office.example\nnameserver 192.0.2.53\nnameserver 192.0.2.54\noptions ndots:2";
    device.mock.write("/etc/resolv.conf", text);
    (device.mock).write("/etc/dhcp/dhclient-enter-hooks.d/debug", "");
    device
}

/// With the package.
pub fn resolved() -> Device {
    let device = linux("/usr/bin/zkmbc", &["systemd-resolved", "NetworkManager"]);
    (device.mock).write("/usr/lib/systemd/system/zkmbc-client.service", "a unit");
    let stub = "/run/systemd/resolve/stub-resolv.conf";
    with_linked_resolv_conf(device, stub, "nameserver 127.0.0.53\n")
}

pub fn network_manager() -> Device {
    let device = linux("/usr/local/bin/zkmbc", &["NetworkManager"]);
    (device.mock).write("/etc/NetworkManager/NetworkManager.conf", "[main]");
    let own = "/run/NetworkManager/resolv.conf";
    with_linked_resolv_conf(device, own, "nameserver 192.0.2.53\n")
}

/// It runs a client that its owner has set up, and programs there go past systemd-resolved.
pub fn by_hand() -> Device {
    let device = linux("/usr/bin/zkmbc", &["systemd-resolved"]);
    (device.mock).write("/etc/systemd/system/zkmbc-client.service", "own unit");
    device.mock.write("/etc/zkmbc/client.toml", "own settings");
    (device.mock).write("/var/lib/zkmbc-client/fetched.prover", "a bundle");
    device.mock.services.borrow_mut().client = Some("own settings".to_owned());
    device.mock.services.borrow_mut().is_enabled = true;
    let links_servers = "/run/systemd/resolve/resolv.conf";
    with_linked_resolv_conf(device, links_servers, "nameserver 192.0.2.53\n")
}

pub fn macos() -> Device {
    let folders = [
        "/Library/LaunchDaemons",
        "/Library/Application Support",
        "/var/db",
        "/var/run",
    ];
    let configuration = "/Library/Application Support/zkmbc/client.toml";
    let mock = Mock::new("/Users/user/Downloads/zkmbc", configuration, &folders);
    let system = Box::new(MacOs);
    Device { mock, system }.with_servers(&[("USB LAN", "192.0.2.53 2001:db8::53"), ("Wi-Fi", "")])
}

pub fn windows() -> Device {
    let folders = [r"C:\Program Files", r"C:\Windows\Logs"];
    let configuration = r"C:\Program Files\zkmbc-client\client.toml";
    let mock = Mock::new(r"C:\Users\user\zkmbc.exe", configuration, &folders);
    let system = Box::new(Windows {
        program_files: folders[0].to_owned(),
        system_root: r"C:\Windows".to_owned(),
    });
    let servers = [
        (ADAPTERS[0], "192.0.2.53,192.0.2.54;2001:db8::53"),
        (ADAPTERS[1], ";"),
    ];
    Device { mock, system }.with_servers(&servers)
}
