//! Runs the `zkmbc` binary as an administrator would.

mod bench;
mod bundles;
mod check;
mod client;
mod conformance;
mod diff;
mod docs;
mod estimate;
mod eval;
mod fetch;
mod fmt;
mod layout;
mod lists;
mod new;
mod on_bits;
mod signing;
mod smt;
mod stats;
mod tools;
mod web;
mod wildcards;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const BINARY: &str = env!("CARGO_BIN_EXE_zkmbc");

/// A temporary working directory that starts with the example policies and their list.
struct Sandbox(tempfile::TempDir);

#[derive(Debug)]
struct Run {
    code: i32,
    stdout: String,
    stderr: String,
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

impl Sandbox {
    fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        for entry in std::fs::read_dir(repository().join("examples")).unwrap() {
            let entry = entry.unwrap();
            if entry.path().is_file() {
                std::fs::copy(entry.path(), sandbox.0.path().join(entry.file_name())).unwrap();
            }
        }
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes a copy of the DoT example, with one piece of its text replaced.
    fn vary(&self, name: &str, from: &str, to: &str) {
        let text = self.read("dot-blocklist.zkmb");
        assert!(text.contains(from), "the example has no {from}");
        self.write(name, text.replace(from, to));
    }

    fn run(&self, args: &[&str]) -> Run {
        self.run_with_input(args, b"")
    }

    fn run_with_input(&self, args: &[&str], input: &[u8]) -> Run {
        self.finish(Command::new(BINARY).args(args), input)
    }

    /// Runs a line as a reader of the manual would type it.
    fn shell(&self, line: &str) -> Run {
        let script = format!("zkmbc() {{ \"$ZKMBC\" \"$@\"; }}; {line}");
        self.finish(
            Command::new("sh")
                .args(["-c", &script])
                .env("ZKMBC", BINARY),
            b"",
        )
    }

    fn finish(&self, command: &mut Command, input: &[u8]) -> Run {
        let mut child = command
            .env("ZKMBC_CACHE", self.path(".cache"))
            .current_dir(self.0.path())
            .env("NO_COLOR", "1")
            .env("NO_GRAPHICS", "0")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        Run {
            code: output.status.code().expect("zkmbc was killed by a signal"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Run {
    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "no {text:?} in:\n{}",
            self.stdout
        );
        self
    }

    #[track_caller]
    fn complains(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "no {text:?} in:\n{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
