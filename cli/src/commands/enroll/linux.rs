//! Linux: a unit of systemd, and whichever program looks after `/etc/resolv.conf`.

use miette::{IntoDiagnostic, ensure};

use super::SERVICE;
use super::machine::Machine;
use super::plan::{Call, Log, Places, Plan, Step, System};
use super::settings::Settings;

const UNIT: &str = include_str!("../../../../examples/systemd/zkmbc-client.service");
const PROGRAM_IN_UNIT: &str = "/usr/local/bin/zkmbc";
const PACKAGED_PROGRAM: &str = "/usr/bin/zkmbc";
const PACKAGED_UNIT: &str = "/usr/lib/systemd/system/zkmbc-client.service";
const OWN_UNIT: &str = "/etc/systemd/system/zkmbc-client.service";
pub const RESOLV_CONF: &str = "/etc/resolv.conf";
const RESOLVED_STUB: &str = "127.0.0.53";
pub const NOTICE: &str =
    "# Written by `zkmbc enroll`. `zkmbc enroll --undo` puts back what was here.\n";

pub struct Linux;

impl System for Linux {
    fn places(&self) -> Places {
        Places {
            record: "/var/lib/zkmbc-enrolment.json".to_owned(),
            lock: "/run/zkmbc-enroll.lock".to_owned(),
        }
    }

    fn plan(&self, machine: &dyn Machine, settings: &Settings, _: bool) -> miette::Result<Plan> {
        ensure!(
            machine.has("/run/systemd/system"),
            help = "have your service manager run `zkmbc client --config FILE`, and name its address in /etc/resolv.conf",
            "enroll needs systemd, which is not running"
        );
        let reload = systemctl(&["daemon-reload"]);
        let stop = systemctl(&["stop", SERVICE]).only_if(&systemctl(&["cat", SERVICE]));
        let start = systemctl(&["start", SERVICE]);
        let start_again = is_active(SERVICE).succeeds(machine).then(|| start.clone());
        let is_enabled = systemctl(&["is-enabled", SERVICE]).succeeds(machine);
        let disable = systemctl(&["disable", SERVICE]).only_if(&systemctl(&["cat", SERVICE]));

        let mut install = vec![Step::folder("/etc/zkmbc")];
        install.extend(settings.steps("/etc/zkmbc/", None));
        install.extend(unit(machine)?);
        // systemd keeps a dynamic user's folder under `private`, behind a link.
        let folders = ["lib", "lib/private", "cache", "cache/private"];
        install.extend(folders.map(|it| Step::Claim(format!("/var/{it}/{SERVICE}"))));
        Ok(Plan {
            stop: vec![Step::run(
                "the service",
                [stop.clone()],
                [reload.clone()].into_iter().chain(start_again),
            )],
            install,
            start: vec![Step::run(
                "the service",
                [reload, systemctl(&["enable", SERVICE]), start],
                [stop].into_iter().chain((!is_enabled).then_some(disable)),
            )],
            point: point(machine, settings),
            log: Log::Output(Call::new(
                "journalctl",
                &["--unit", SERVICE, "--lines=10", "--output=cat"],
            )),
        })
    }
}

fn systemctl(arguments: &[&str]) -> Call {
    Call::new("systemctl", arguments)
}

fn is_active(unit: &str) -> Call {
    systemctl(&["is-active", unit])
}

fn unit(machine: &dyn Machine) -> miette::Result<Vec<Step>> {
    let drop_ins = std::fs::read_dir(machine.locate(&format!("{OWN_UNIT}.d")));
    for drop_in in drop_ins.into_iter().flatten().flatten() {
        let text = std::fs::read_to_string(drop_in.path()).unwrap_or_default();
        ensure!(
            !text
                .lines()
                .any(|it| it.trim_start().starts_with("ExecStart=")),
            help = "remove that line, and give its flags to enroll",
            "{} sets the service's command line, so it would not use these settings",
            drop_in.path().display()
        );
    }
    let program = machine.program().into_diagnostic()?;
    let unit_for = |program: &str| Step::text(OWN_UNIT, UNIT.replace(PROGRAM_IN_UNIT, program));
    if program == PACKAGED_PROGRAM && machine.has(PACKAGED_UNIT) && !machine.has(OWN_UNIT) {
        return Ok(Vec::new());
    }
    if [PACKAGED_PROGRAM, PROGRAM_IN_UNIT].contains(&&*program) {
        return Ok(vec![unit_for(&program)]);
    }
    let copy = "/usr/local/libexec/zkmbc";
    let steps = [Step::folder("/usr/local/libexec")].into_iter();
    let steps = steps.chain(Step::copy_of(program, copy));
    Ok(steps.chain([unit_for(copy)]).collect())
}

fn point(machine: &dyn Machine, settings: &Settings) -> Vec<Step> {
    let (client, mut steps) = (settings.listen.ip(), Vec::new());
    let before = std::fs::read(machine.locate(RESOLV_CONF)).unwrap_or_default();
    let before = String::from_utf8_lossy(&before);
    let has_resolved = is_active("systemd-resolved").succeeds(machine);
    if has_resolved {
        // The empty lines clear earlier files' servers, and `~.` puts this one before the links' own.
        let text =
            format!("[Resolve]\nDNS=\nDNS={client}\nFallbackDNS=\nDomains=~.\nDNSOverTLS=no\n");
        let folder = "/etc/systemd/resolved.conf.d";
        steps.extend(drop_in("systemd-resolved", "try-restart", folder, &text));
    }
    // With any other server in the file, a program would go on to it when the client refuses a name.
    let servers = before
        .lines()
        .filter_map(|it| it.strip_prefix("nameserver"));
    let servers = Vec::from_iter(servers.filter_map(|it| it.split_whitespace().next()));
    if has_resolved && servers == [RESOLVED_STUB] {
        return steps;
    }
    if is_active("NetworkManager").succeeds(machine) {
        let (folder, text) = (
            "/etc/NetworkManager/conf.d",
            "[main]\nrc-manager=unmanaged\n",
        );
        steps.extend(drop_in(
            "NetworkManager",
            "try-reload-or-restart",
            folder,
            text,
        ));
    }
    if machine.has("/etc/dhcp/dhclient-enter-hooks.d") {
        let hook = format!("{NOTICE}make_resolv_conf() {{ :; }}\n");
        steps.push(Step::text(
            "/etc/dhcp/dhclient-enter-hooks.d/zz-zkmbc",
            hook,
        ));
    }
    let is_kept = |line: &&str| {
        let word = line.split_whitespace().next();
        matches!(word, Some("search" | "domain" | "options" | "sortlist"))
    };
    let kept = String::from_iter(before.lines().filter(is_kept).flat_map(|it| [it, "\n"]));
    let text = format!("{NOTICE}nameserver {client}\n{kept}");
    steps.push(Step::text(RESOLV_CONF, text));
    steps
}

/// Adds a file to a service's settings. The service reads them again once the file is there, and
/// once it is gone.
fn drop_in(unit: &str, verb: &str, folder: &str, text: &str) -> [Step; 4] {
    let reread = systemctl(&[verb, unit]).only_if(&systemctl(&["cat", unit]));
    [
        Step::run(unit, [], [reread]),
        Step::folder(folder),
        Step::text(
            &format!("{folder}/zz-zkmbc.conf"),
            format!("{NOTICE}{text}"),
        ),
        Step::run(
            &format!("the settings of {unit}"),
            [systemctl(&[verb, unit])],
            [],
        ),
    ]
}
