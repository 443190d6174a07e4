//! Logs that nobody reads, or that find no room.

use std::io::{PipeReader, PipeWriter, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::harness::stub::Stub;
use crate::harness::*;
use crate::operations::site::{Site, eventually};

/// A pipe with no reader, or a full one whose reader never reads.
fn dead_end(is_stalled: bool) -> (Option<PipeReader>, PipeWriter) {
    let (reader, writer) = std::io::pipe().unwrap();
    let mut filler = writer.try_clone().unwrap();
    std::thread::spawn(move || filler.write_all(&[0; 1 << 21]));
    (is_stalled.then_some(reader), writer)
}

struct Service(Child);

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn both_programs_serve_and_stop_with_closed_or_stalled_streams() {
    if lacks(&["unbound"]) {
        return;
    }
    let _turn = turn();
    let (files, server) = (
        bundles::small_dot(ON_BITS),
        servers::unbound("TLS_CHACHA20_POLY1305_SHA256"),
    );
    for is_stalled in [false, true] {
        let ((_reader, writer), [via, own]) =
            (dead_end(is_stalled), [free_address(), free_address()]);
        let start = |command: &mut Command| {
            let stream = || Stdio::from(writer.try_clone().unwrap());
            Service(command.stdout(stream()).stderr(stream()).spawn().unwrap())
        };
        let options = [
            &format!("--via={via}"),
            &format!("--listen={own}"),
            "--upstream=tls://dns.example.net",
        ];
        let services = [
            start(client_command(server.address(), &options).arg(files.prover())),
            start(
                zkmbc(["middlebox", "--allow=127.0.0.1", &format!("--listen={via}")])
                    .arg(files.verifier()),
            ),
        ];
        for number in 0..3 {
            eventually("an answer", || {
                let stub = Stub::of(own, Duration::from_secs(5));
                stub.send(&format!("{number}.any.example.org"));
                stub.receive().is_some_and(|it| it.answer_count() == 1)
            });
        }
        for mut service in services {
            stdout(Command::new("sh").args(["-c", &format!("kill {}", service.0.id())]));
            eventually("the end", || service.0.try_wait().unwrap().is_some());
            assert!(service.0.wait().unwrap().success());
        }
    }
}

#[test]
fn a_command_whose_streams_are_closed_ends_with_its_usual_status() {
    let (_, writer) = dead_end(false);
    let list = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/blocked.txt");
    for (file, code) in [(list, 0), ("no-such-file", 2)] {
        let stream = || Stdio::from(writer.try_clone().unwrap());
        let status = zkmbc(["list", file])
            .stdout(stream())
            .stderr(stream())
            .status()
            .unwrap();
        assert_eq!(status.code(), Some(code));
    }
}

#[test]
fn a_full_disk_leaves_only_whole_lines_in_the_decision_log() {
    let _turn = turn();
    let (folder, address) = (tempfile::tempdir().unwrap(), free_address());
    let config = Site::write_settings(folder.path(), &bundles::small_dot(STAND_IN).verifier(), "");
    let log = folder.path().join("decisions");
    std::fs::write(&log, "{\"half of a line").unwrap();
    // No file may grow past 4,096 bytes.
    let mut command = Command::new("sh");
    command.args([
        "-c",
        "trap '' XFSZ; ulimit -f 8; exec \"$0\" middlebox --config \"$1\"",
    ]);
    let mut process = Process::spawn(
        command.arg(zkmbc([""; 0]).get_program()).arg(config),
        address,
    );
    let site = Site {
        address: process.wait_for("listening on ").parse().unwrap(),
        admin: process.wait_for("admin on ").parse().unwrap(),
        process,
        folder,
    };
    eventually("lost lines", || {
        let mut stream = TcpStream::connect(site.address).unwrap();
        stream.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
        stream.read_to_end(&mut Vec::new()).unwrap();
        site.metric("lost_log_lines_total") >= 2.0
    });
    drop(site.process);
    let text = read(&log);
    let lines = Vec::from_iter(text.split_inclusive('\n').skip(1));
    assert!(lines.len() > 10 && text.starts_with("{\"half of a line\n"));
    let is_whole = |line: &&str| {
        line.ends_with('\n') && serde_json::from_str::<serde_json::Value>(line).is_ok()
    };
    assert!(lines.iter().all(is_whole), "{text}");
}
