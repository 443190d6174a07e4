//! macOS: a daemon of launchd, and the DNS servers of each network service.

use std::net::IpAddr;

use miette::{IntoDiagnostic, ensure};

use super::machine::Machine;
use super::plan::{Call, Log, Places, Plan, Step, System};
use super::settings::Settings;

const LABEL: &str = "zkmbc.client";
const PLIST: &str = "/Library/LaunchDaemons/zkmbc.client.plist";
const PROGRAM: &str = "/Library/PrivilegedHelperTools/zkmbc";
const FOLDER: &str = "/Library/Application Support/zkmbc";
/// It holds the cache of checks too, since every user can write to /Library/Caches.
const STATE: &str = "/Library/Application Support/zkmbc/state";
const LOG: &str = "/Library/Logs/zkmbc-client.log";

pub struct MacOs;

impl System for MacOs {
    fn places(&self) -> Places {
        Places {
            record: "/var/db/zkmbc-enrolment.json".to_owned(),
            lock: "/var/run/zkmbc-enroll.lock".to_owned(),
        }
    }

    fn plan(&self, machine: &dyn Machine, settings: &Settings, _: bool) -> miette::Result<Plan> {
        let launchctl = |arguments: &[&str]| Call::new("/bin/launchctl", arguments);
        let daemon = format!("system/{LABEL}");
        let is_loaded = launchctl(&["print", &daemon]);
        let stop = launchctl(&["bootout", &daemon]).ending(&is_loaded);
        let start = launchctl(&["bootstrap", "system", PLIST]);
        let start_again = is_loaded
            .succeeds(machine)
            .then(|| [stop.clone(), start.clone()]);

        let mut install = vec![Step::folder("/Library/PrivilegedHelperTools")];
        install.extend(Step::copy_of(machine.program().into_diagnostic()?, PROGRAM));
        install.push(Step::folder(FOLDER));
        install.extend(settings.steps(&format!("{FOLDER}/"), Some(STATE)));
        install.extend([STATE, LOG].map(|it| Step::Claim(it.to_owned())));
        install.push(Step::text(PLIST, plist()));
        Ok(Plan {
            stop: vec![Step::run(
                "the service",
                [stop.clone()],
                start_again.into_iter().flatten(),
            )],
            install,
            start: vec![Step::run("the service", [start], [stop])],
            point: point(machine, settings.listen.ip())?,
            log: Log::File(LOG.to_owned()),
        })
    }
}

/// It runs as root, since no other user may bind port 53 of one address.
fn plist() -> String {
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key>
  <array>
    <string>{PROGRAM}</string>
    <string>client</string>
    <string>--config</string>
    <string>{FOLDER}/client.toml</string>
  </array>
  <key>EnvironmentVariables</key>
  <dict><key>ZKMBC_CACHE</key><string>{STATE}/cache</string></dict>
  <key>KeepAlive</key><true/>
  <key>ProcessType</key><string>Interactive</string>
  <key>StandardOutPath</key><string>{LOG}</string>
  <key>StandardErrorPath</key><string>{LOG}</string>
</dict>
</plist>
"#
    )
}

fn point(machine: &dyn Machine, client: IpAddr) -> miette::Result<Vec<Step>> {
    let networksetup = |arguments: &[&str]| Call::new("/usr/sbin/networksetup", arguments);
    let flush = || [Call::new("/usr/bin/dscacheutil", &["-flushcache"])];
    let listing = networksetup(&["-listallnetworkservices"]).output(machine)?;
    // The first line says that an asterisk marks a service which is switched off.
    let names = listing.lines().skip(1).filter(|it| !it.is_empty());
    let names = Vec::from_iter(names.map(|it| it.strip_prefix('*').unwrap_or(it)));
    ensure!(!names.is_empty(), "networksetup names no network service");
    let mut steps = vec![Step::run("the DNS cache", [], flush())];
    for name in names {
        let get = networksetup(&["-getdnsservers", name]);
        let before = get.output(machine)?;
        // Where DHCP gives the servers, it prints a sentence.
        let servers = before.lines().map(str::trim);
        let servers = Vec::from_iter(servers.filter(|it| !it.is_empty() && !it.contains(' ')));
        let set = |servers: &[&str]| {
            let servers = if servers.is_empty() {
                &["Empty"]
            } else {
                servers
            };
            networksetup(&[&["-setdnsservers", name], servers].concat())
        };
        steps.push(Step::run(
            &format!("the network service {name}"),
            [set(&[&client.to_string()])],
            [set(&servers).only_if(&get)],
        ));
    }
    steps.push(Step::run("the earlier answers", flush(), []));
    Ok(steps)
}
