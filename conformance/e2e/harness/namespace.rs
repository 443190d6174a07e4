//! Network namespaces that have no names and no link to the host, and end with their processes.

use std::process::Command;

use super::{Process, program, stdout};

pub struct Namespace(pub Process);

impl Namespace {
    /// All share one user namespace, so the test needs no privileges.
    pub fn new(sibling: Option<&Self>) -> Self {
        let mut command = match sibling {
            Some(sibling) => sibling.command("unshare"),
            None => Command::new("unshare"),
        };
        command.args(sibling.is_none().then_some("--map-root-user"));
        command.args(["--net", "sh", "-c", "echo entered; exec sleep 900"]);
        let mut process = start(&mut command);
        process.wait_for("entered");
        Self(process)
    }

    pub fn command(&self, name: &str) -> Command {
        self.enter(&Command::new(program(name).unwrap()))
    }

    pub fn enter(&self, inner: &Command) -> Command {
        let mut command = Command::new("nsenter");
        command.args(["--user", "--net", "--preserve-credentials", "--target"]);
        command
            .arg(self.0.id().to_string())
            .arg(inner.get_program());
        command.envs(
            inner
                .get_envs()
                .filter_map(|(key, value)| Some((key, value?))),
        );
        command.args(inner.get_args());
        command
    }

    pub fn ip(&self, lines: &[&str]) {
        for line in lines {
            stdout(self.command("ip").args(line.split(' ')));
        }
    }

    pub fn configure(&self, link: &str, ipv4: &str, ipv6: &str) {
        self.ip(&[
            &format!("address add {ipv4}/24 dev {link}"),
            &format!("address add {ipv6}/64 dev {link} nodad"),
            &format!("link set {link} up"),
            "link set lo up",
        ]);
    }

    /// All that kdig says, also when it fails.
    pub fn kdig(&self, arguments: &str) -> String {
        let mut kdig = self.command("kdig");
        let output = kdig
            .arg("+retry=0")
            .args(arguments.split(' '))
            .output()
            .unwrap();
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
    }
}

pub fn start(command: &mut Command) -> Process {
    Process::spawn(command, ([127, 0, 0, 1], 0).into())
}
