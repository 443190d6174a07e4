//! Windows: a service, and the DNS servers of each network adapter.

use std::net::IpAddr;

use miette::{IntoDiagnostic, ensure, miette};

use super::SERVICE;
use super::machine::Machine;
use super::plan::{Call, Log, Places, Plan, Step, System};
use super::settings::Settings;

/// By number, since their names change with the system's language.
const SYSTEM: &str = "*S-1-5-18";
const LOCAL_SERVICE: &str = "*S-1-5-19";
const ADMINISTRATORS: &str = "*S-1-5-32-544";

/// `Settings $guid 'Tcpip'` is the registry key of an adapter. Its `NameServer` holds the servers
/// that were set by hand, which no cmdlet tells from those of DHCP.
const PRELUDE: &str = r"$ErrorActionPreference = 'Stop'; function Settings($guid, $stack) { 'HKLM:\SYSTEM\CurrentControlSet\Services\' + $stack + '\Parameters\Interfaces\' + $guid }; function Adapter($guid) { Get-NetAdapter | Where-Object InterfaceGuid -eq $guid }; ";

/// Prints `GUID;FAMILIES;IPV4 SERVERS;IPV6 SERVERS` for each adapter.
pub(super) const LIST_ADAPTERS: &str = "Get-NetAdapter | ForEach-Object { $guid = $_.InterfaceGuid; $families = (Get-DnsClientServerAddress -InterfaceIndex $_.ifIndex -ErrorAction Ignore).AddressFamily -join ','; $servers = 'Tcpip', 'Tcpip6' | ForEach-Object { [string](Get-ItemProperty (Settings $guid $_) -ErrorAction Ignore).NameServer }; $guid + ';' + $families + ';' + ($servers -join ';') }";

/// The system's folders.
pub struct Windows {
    pub program_files: String,
    pub system_root: String,
}

impl Windows {
    pub fn here() -> miette::Result<Self> {
        let folder = |name| std::env::var(name).map_err(|cause| miette!("{name}: {cause}"));
        Ok(Self {
            program_files: folder("ProgramFiles")?,
            system_root: folder("SystemRoot")?,
        })
    }

    /// By its whole path: a bare name would first be sought beside this program.
    fn tool(&self, name: &str, arguments: &[&str]) -> Call {
        Call::new(&format!(r"{}\System32\{name}", self.system_root), arguments)
    }

    fn powershell(&self, script: &str) -> Call {
        let arguments = ["-NoProfile", "-NonInteractive", "-Command", script];
        self.tool(r"WindowsPowerShell\v1.0\powershell.exe", &arguments)
    }

    fn with_adapters(&self, script: &str) -> Call {
        self.powershell(&format!("{PRELUDE}{script}; exit 0"))
    }

    fn point(&self, machine: &dyn Machine, client: IpAddr) -> miette::Result<Vec<Step>> {
        let flush = || [self.tool("ipconfig.exe", &["/flushdns"])];
        let listing = self.with_adapters(LIST_ADAPTERS).output(machine)?;
        let lines = listing.lines().filter(|it| !it.trim().is_empty());
        let mut adapters = lines.map(Adapter::read).collect::<Result<Vec<_>, _>>()?;
        // One that only carries a virtual switch has no addresses.
        adapters.retain(|it| it.has_ipv4 || it.has_ipv6);
        ensure!(!adapters.is_empty(), "Windows names no network adapter");
        let mut steps = vec![Step::run("the DNS cache", [], flush())];
        steps.extend(adapters.iter().map(|adapter| {
            Step::run(
                &format!("the adapter {}", adapter.guid),
                [self.with_adapters(&adapter.pointing_at(client))],
                [self.with_adapters(&adapter.restoring())],
            )
        }));
        steps.push(Step::run("the earlier answers", flush(), []));
        Ok(steps)
    }
}

impl System for Windows {
    /// Not under ProgramData, where every user can make files.
    fn places(&self) -> Places {
        Places {
            record: format!(r"{}\zkmbc\enrolment.json", self.program_files),
            lock: format!(r"{}\Logs\zkmbc-enroll.lock", self.system_root),
        }
    }

    fn plan(
        &self,
        machine: &dyn Machine,
        settings: &Settings,
        is_enrolled: bool,
    ) -> miette::Result<Plan> {
        let program = format!(r"{}\zkmbc\zkmbc.exe", self.program_files);
        // Under ProgramData any user could make it first, and would then own the configuration.
        let folder = format!(r"{}\{SERVICE}", self.program_files);
        let [state, logs] = ["state", "logs"].map(|it| format!(r"{folder}\{it}"));
        let log = format!(r"{logs}\client.log");
        let sc = |verb, rest: &[&str]| self.tool("sc.exe", &[&[verb, SERVICE], rest].concat());
        let exists = sc("query", &[]);
        let is_registered = exists.succeeds(machine);
        ensure!(
            settings.listen.is_ipv4(),
            "on Windows, --listen needs an IPv4 address"
        );
        ensure!(
            is_enrolled || !is_registered,
            "there is a service {SERVICE} that enroll did not make; remove it with `sc.exe delete {SERVICE}`"
        );
        ensure!(
            is_enrolled || !machine.has(&folder),
            "{folder} exists, and enroll did not make it; move it away"
        );

        let mut install = Vec::from_iter(Step::copy_of(
            machine.program().into_diagnostic()?,
            &program,
        ));
        let grant = |path: &str, first: &[&str], rights: &[(&str, &str)]| {
            let rights = rights
                .iter()
                .map(|(who, what)| format!("{who}:(OI)(CI){what}"));
            let rights = Vec::from_iter(rights);
            let rights = Vec::from_iter(rights.iter().map(String::as_str));
            let call = self.tool(
                "icacls.exe",
                &[&[path], first, &["/grant:r"], &rights].concat(),
            );
            Step::run(&format!("the rights to {path}"), [call], [])
        };
        let rights = [(SYSTEM, "F"), (ADMINISTRATORS, "F"), (LOCAL_SERVICE, "RX")];
        install.extend([Step::Claim(folder.clone()), Step::folder(&folder)]);
        install.push(grant(&folder, &["/inheritance:r"], &rights));
        for path in [&state, &logs] {
            install.extend([
                Step::folder(path),
                grant(path, &[], &[(LOCAL_SERVICE, "M")]),
            ]);
        }
        install.extend(settings.steps(&format!(r"{folder}\"), Some(&state)));

        let line = format!(
            r#""{program}" client --config "{folder}\client.toml" --windows-service "{log}""#
        );
        let account = r"NT AUTHORITY\LocalService";
        let key = format!(r"HKLM\SYSTEM\CurrentControlSet\Services\{SERVICE}");
        let cache = format!(r"ZKMBC_CACHE={state}\cache");
        let register = [
            sc(
                if is_registered { "config" } else { "create" },
                &["binPath=", &line, "start=", "auto", "obj=", account],
            ),
            sc("failure", &["reset=", "86400", "actions=", "restart/1000"]),
            // An exit with an error counts as a failure too.
            sc("failureflag", &["1"]),
            self.tool(
                "reg.exe",
                &[
                    "add",
                    &key,
                    "/v",
                    "Environment",
                    "/t",
                    "REG_MULTI_SZ",
                    "/d",
                    &cache,
                    "/f",
                ],
            ),
        ];
        let delete = (!is_registered).then(|| sc("delete", &[]).only_if(&exists));
        // Unlike sc.exe, these wait, and do not mind if the service is in that state already.
        let stop = (self.powershell(&format!("Stop-Service {SERVICE}"))).only_if(&exists);
        let start = self.powershell(&format!("Start-Service {SERVICE}"));
        Ok(Plan {
            stop: vec![Step::run(
                "the service",
                [stop.clone()],
                is_registered.then(|| start.clone()),
            )],
            install,
            start: vec![
                Step::run("the service's entry", register, delete),
                Step::run("the service", [start], [stop]),
            ],
            point: self.point(machine, settings.listen.ip())?,
            log: Log::File(log),
        })
    }
}

struct Adapter<'a> {
    guid: &'a str,
    has_ipv4: bool,
    has_ipv6: bool,
    /// Those that were set by hand, for IPv4 and for IPv6, as the registry has them.
    servers: [&'a str; 2],
}

impl<'a> Adapter<'a> {
    /// Its parts go into scripts, so they may hold nothing that could end a quotation.
    fn read(line: &'a str) -> miette::Result<Self> {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "{}-.:%,; ".contains(it);
        match Vec::from_iter(line.split(';'))[..] {
            [guid, families, ipv4, ipv6] if line.chars().all(is_plain) => Ok(Self {
                guid,
                has_ipv4: families.split(',').any(|it| matches!(it, "2" | "IPv4")),
                has_ipv6: families.split(',').any(|it| matches!(it, "23" | "IPv6")),
                servers: [ipv4, ipv6],
            }),
            _ => Err(miette!("cannot understand the adapter {line:?}")),
        }
    }

    /// Windows prefers a router's IPv6 server, so the client must take that place too.
    fn pointing_at(&self, client: IpAddr) -> String {
        let ipv4 = self.has_ipv4.then(|| format!("'{client}'"));
        let ipv6 = self.has_ipv6.then(|| format!("'::ffff:{client}'"));
        format!(
            "Set-DnsClientServerAddress -InterfaceIndex (Adapter '{}').ifIndex -ServerAddresses {}",
            self.guid,
            Vec::from_iter(ipv4.into_iter().chain(ipv6)).join(",")
        )
    }

    /// An adapter that is unplugged or switched off keeps its settings, in the registry alone.
    fn restoring(&self) -> String {
        let (guid, [ipv4, ipv6]) = (self.guid, self.servers);
        let servers = self.servers.iter().flat_map(|it| it.split([',', ' ']));
        let servers = servers
            .filter(|it| !it.is_empty())
            .map(|it| format!("'{it}'"));
        let set = match Vec::from_iter(servers).join(",") {
            none if none.is_empty() => none,
            all => format!(
                "; Set-DnsClientServerAddress -InterfaceIndex $index -ServerAddresses {all}"
            ),
        };
        format!(
            "$index = (Adapter '{guid}').ifIndex; \
             if ($index -and (Get-DnsClientServerAddress -InterfaceIndex $index -ErrorAction Ignore)) \
             {{ Set-DnsClientServerAddress -InterfaceIndex $index -ResetServerAddresses{set} }}; \
             foreach ($it in ('Tcpip', '{ipv4}'), ('Tcpip6', '{ipv6}')) {{ $key = Settings '{guid}' $it[0]; \
             if (Test-Path $key) {{ Set-ItemProperty $key NameServer $it[1] }} }}"
        )
    }
}
