//! From the flags of `enroll` to the configuration file of a client that needs nothing but that.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;

use clap::builder::Resettable;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use miette::{IntoDiagnostic, ensure, miette};
use zkmbc_config::Source;
use zkmbc_sdk::PublicKey;
use zkmbc_sdk::prove::Upstream;

use super::linux::RESOLV_CONF;
use super::machine::Machine;
use super::plan::Step;
use crate::commands::client::{self, file, file::Kind};

/// These are not for a resolver, or `enroll` sets them.
const NOT_OFFERED: [&str; 5] = ["bundles", "http", "local_ca", "state", "trust"];
/// The service cannot read a user's folders, so it gets copies of these files, under these names.
const COPIED: [(&str, &str); 2] = [("ca", "client-ca.pem"), ("odoh_config", "client.odoh")];
const DEFAULTS: [(&str, &str); 2] = [("listen", "127.0.0.1:53"), ("admin", "127.0.0.1:9854")];

/// The client's flags as they were typed, by key.
#[derive(Clone)]
pub struct Given(BTreeMap<String, Vec<String>>);

fn offered() -> Vec<Arg> {
    let flags = file::flags();
    let flags = flags.get_arguments();
    Vec::from_iter((flags.filter(|it| !NOT_OFFERED.contains(&it.get_id().as_str()))).cloned())
}

impl clap::Args for Given {
    fn augment_args(command: Command) -> Command {
        // Among themselves they conflict only with --http.
        let alike = |(flag, place): (Arg, usize)| {
            flag.conflicts_with(Resettable::Reset)
                .conflicts_with("undo")
                .display_order(place)
        };
        let command = command.args(offered().into_iter().zip(100..).map(alike));
        let command = DEFAULTS.iter().fold(command, |command, (key, value)| {
            command.mut_arg(key, |it| it.default_value(value))
        });
        command
            .mut_arg("listen", |it| {
                it.help("Where the client takes queries: port 53 of a loopback address")
            })
            .mut_arg("upstream", |it| {
                it.required_unless_present("undo").help(
                    "A DNS resolver, tls://HOST[:PORT] or https://HOST[:PORT][/PATH]; later ones are spares",
                )
            })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Given {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = BTreeMap::from(DEFAULTS.map(|(key, it)| (key.into(), vec![it.into()])));
        for flag in offered() {
            let key = flag.get_id().as_str();
            if matches.value_source(key) == Some(ValueSource::CommandLine) {
                let values = matches.get_raw(key).into_iter().flatten();
                let values: Option<_> = values.map(|it| it.to_str().map(str::to_owned)).collect();
                let values = values.ok_or_else(|| clap::Error::new(ErrorKind::InvalidUtf8))?;
                given.insert(key.to_owned(), values);
            }
        }
        Ok(Self(given))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl Given {
    fn all(&self, key: &str) -> &[String] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }

    fn one(&self, key: &str) -> Option<&str> {
        self.all(key).first().map(String::as_str)
    }

    fn set(&mut self, key: &str, values: impl IntoIterator<Item = impl ToString>) {
        let values = values.into_iter().map(|it| it.to_string());
        self.0.insert(key.to_owned(), values.collect());
    }

    fn toml(&self) -> String {
        let mut text = "# Written by `zkmbc enroll`, which replaces it when it is run again.\n\
                        version = 1\n\n"
            .to_owned();
        // What JSON makes of a string is a string of TOML too.
        let quoted = |it: &String| serde_json::Value::from(it.as_str()).to_string();
        for flag in file::flags().get_arguments() {
            let key = flag.get_id().as_str();
            let value = match (Kind::of(flag), self.all(key)) {
                (_, []) => continue,
                (Kind::Switch, _) => "true".to_owned(),
                (Kind::Number, [number, ..]) => number.parse::<u64>().unwrap_or(0).to_string(),
                (Kind::Text, [one, ..]) => quoted(one),
                (Kind::List, all) => {
                    format!("[{}]", Vec::from_iter(all.iter().map(quoted)).join(", "))
                }
            };
            text += &format!("{key} = {value}\n");
        }
        text
    }

    /// Once the client is the resolver, it cannot look up a name that it needs in order to answer.
    fn pin_addresses(&mut self, machine: &dyn Machine) -> miette::Result<()> {
        for key in ["via", "odoh_key_via"] {
            if let Some(place) = self.one(key).filter(|it| *it != "upstream") {
                self.set(key, [address_of(machine, place, key)?]);
            }
        }
        // A middlebox that takes CONNECT looks the upstream up itself.
        let may_go_direct =
            self.one("via").is_none() || self.one("when_unreachable") == Some("direct");
        if may_go_direct && self.all("connect_to").is_empty() {
            let addresses = self.all("upstream").iter().map(|url| {
                let upstream: Upstream = url.parse().into_diagnostic()?;
                address_of(machine, &upstream.to_string(), "connect_to")
            });
            self.set("connect_to", addresses.collect::<Result<Vec<_>, _>>()?);
        }
        Ok(())
    }
}

/// IPv4 comes first, since the device may move to a network that has nothing else.
fn address_of(machine: &dyn Machine, place: &str, key: &str) -> miette::Result<SocketAddr> {
    let found = (place.parse().map(|it| vec![it])).or_else(|_| machine.look_up(place));
    let best = found.and_then(|all| {
        let best = all.into_iter().min_by_key(SocketAddr::is_ipv6);
        best.ok_or_else(|| std::io::Error::other("it has no address"))
    });
    best.map_err(|cause| {
        miette!(
            help = format!("give its address with --{}", key.replace('_', "-")),
            "cannot look up {place}: {cause}"
        )
    })
}

/// Settings with which a client starts.
pub struct Settings {
    given: Given,
    pub listen: SocketAddr,
    pub admin: Option<SocketAddr>,
}

impl Settings {
    pub fn new(machine: &dyn Machine, keys: &[String], given: &Given) -> miette::Result<Self> {
        let mut given = given.clone();
        let keys: Result<Vec<_>, _> = keys.iter().map(|it| PublicKey::from_argument(it)).collect();
        given.set("trust", keys.into_diagnostic()?);
        let address = |key| given.one(key)?.parse::<SocketAddr>().ok();
        let listen = address("listen").filter(|it| it.port() == 53 && it.ip().is_loopback());
        let listen = listen.ok_or_else(|| {
            miette!(
                "a system's resolver listens on port 53 of a loopback address, such as 127.0.0.1:53"
            )
        })?;
        let admin = address("admin");
        ensure!(admin != Some(listen), "--admin needs a port of its own");
        given.pin_addresses(machine)?;
        let is_address =
            |it: &&str| it.parse::<SocketAddr>().is_ok() || it.parse::<std::net::IpAddr>().is_ok();
        if let Some(path) = given.one("local_resolver").filter(|it| !is_address(it)) {
            let path = std::path::absolute(path).into_diagnostic()?;
            ensure!(
                path != Path::new(RESOLV_CONF),
                help = "give the resolver's address, or /run/systemd/resolve/resolv.conf",
                "{RESOLV_CONF} will name the client itself, so it cannot name the local resolver"
            );
            given.set("local_resolver", [path.display()]);
        }
        if let Some(path) = given.one("ca") {
            let bytes = std::fs::read(path).unwrap_or_default();
            ensure!(
                !String::from_utf8_lossy(&bytes).contains("PRIVATE KEY"),
                help = "give a file with only the certificates",
                "{path} holds a private key, and every user could read the service's copy"
            );
        }
        client::check(file::parse(&Source::new("client.toml", given.toml())).into_diagnostic()?)?;
        Ok(Self {
            given,
            listen,
            admin,
        })
    }

    /// Writes `client.toml` and the files that it names. `folder` ends with its separator.
    pub fn steps(&self, folder: &str, state: Option<&str>) -> Vec<Step> {
        let (mut given, mut steps) = (self.given.clone(), Vec::new());
        given.set("state", state);
        for (key, name) in COPIED {
            if let Some(from) = self.given.one(key) {
                steps.push(Step::Copy {
                    from: from.to_owned(),
                    to: format!("{folder}{name}"),
                    mode: 0o644,
                });
                given.set(key, [name]);
            }
        }
        steps.push(Step::text(&format!("{folder}client.toml"), given.toml()));
        steps
    }
}
