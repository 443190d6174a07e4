mod devices;
mod mock;

use std::os::unix::fs::MetadataExt;

use clap::Parser;
use tempfile::NamedTempFile;

use self::devices::*;
use self::mock::Mishap;
use super::machine::Machine;
use crate::commands::client::file;
use crate::output::Outcome;

const KEY: &str = "ed25519:00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff";

/// An administrator's command line.
struct Line(NamedTempFile);

impl Line {
    fn new() -> Self {
        let file = NamedTempFile::new().unwrap();
        let identity = rcgen::generate_simple_self_signed(["dns.example.net".into()]).unwrap();
        std::fs::write(&file, identity.cert.pem()).unwrap();
        Self(file)
    }

    fn with(&self, more: &str) -> String {
        let ca = self.0.path().display();
        let line = format!("{KEY} --upstream tls://dns.example.net --ca {ca} {more}");
        line.trim_end().to_owned()
    }
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in:\n{text}");
}

#[test]
fn undoing_restores_every_device_also_after_a_second_enrolment() {
    let line = Line::new();
    for device in ALL.map(|make| make()) {
        let (mock, before) = (&device.mock, device.mock.state());
        device.succeeds(&line.with(""));
        let files = Vec::from_iter(mock.state().0.into_keys());
        assert!(mock.asks_the_client());
        device.succeeds(&line.with("--accept monitor"));
        let running = mock.services.borrow().client.clone();
        assert_has(&running.unwrap(), "accept = [\"monitor\"]");
        assert_eq!(Vec::from_iter(mock.state().0.into_keys()), files);
        assert!(file::read(&mock.locate(mock.configuration)).is_ok());
        device.succeeds("--undo");
        assert_eq!(mock.state(), before);
        device.succeeds("--undo");
        assert_has(mock.said.borrow().last().unwrap(), "not enrolled");
    }
}

#[test]
fn a_failure_at_any_step_leaves_the_device_or_its_earlier_enrolment_as_it_was() {
    let line = Line::new();
    for device in ALL.map(|make| make()) {
        for more in ["", "--pads 3"] {
            let (before, mut turn) = (device.mock.state(), 0);
            while device.meets(Mishap::Failure, turn, &line.with(more)) {
                assert_eq!(device.mock.state(), before, "turn {turn}");
                turn += 1;
            }
            assert!(turn >= 4);
        }
    }
}

#[test]
fn a_device_that_is_cut_off_at_any_step_still_resolves_and_can_be_restored() {
    let line = Line::new();
    for device in ALL.map(|make| make()) {
        let (mock, before) = (&device.mock, device.mock.state());
        for (earlier, last) in [
            (false, line.with("")),
            (true, line.with("")),
            (true, "--undo".into()),
        ] {
            for turn in 0.. {
                earlier.then(|| device.succeeds(&line.with("")));
                let was_cut_off = device.meets(Mishap::Kill, turn, &last);
                // Only a second enrolment stops a client on which the device depends.
                let may_pause = earlier && last != "--undo";
                let is_running = mock.services.borrow().client.is_some();
                assert!(may_pause || is_running || !mock.asks_the_client());
                device.succeeds("--undo");
                assert_eq!(mock.state(), before, "turn {turn} of {last}");
                if !was_cut_off {
                    assert!(turn >= 10);
                    break;
                }
            }
        }
    }
}

#[test]
fn a_dry_run_changes_nothing_and_prints_the_steps_that_then_follow() {
    let line = Line::new();
    for device in ALL.map(|make| make()) {
        for command in [line.with(""), "--undo".to_owned()] {
            let before = device.mock.state();
            device.succeeds(&format!("{command} --dry-run"));
            assert_eq!(device.mock.state(), before);
            let foretold = device.mock.said.take().join("\n");
            device.succeeds(&command);
            let mut done = device.mock.said.take();
            done.pop();
            let foretold = foretold.lines().filter(|it| !it.starts_with("    |"));
            assert_eq!(Vec::from_iter(foretold).join("\n"), done.join("\n"));
        }
    }
}

#[test]
fn the_system_is_not_pointed_at_another_program_on_the_port() {
    let (device, line) = (plain(), Line::new());
    let before = device.mock.state();
    device.mock.is_port_taken.set(true);
    let error = device.enroll(&line.with("")).unwrap_err();
    assert_has(&error, "cannot listen on 127.0.0.1:53");
    assert_eq!(device.mock.state(), before);
}

#[test]
fn the_client_is_given_an_address_for_each_name_that_it_would_look_up() {
    let (device, line) = (plain(), Line::new());
    let (upstream, via) = (
        "connect_to = [\"198.51.100.53:853\"]",
        "via = \"192.0.2.1:8080\"",
    );
    for (more, expected) in [
        ("", &[upstream][..]),
        ("--via middlebox.example:8080", &[via]),
        (
            "--via middlebox.example:8080 --when-unreachable direct",
            &[via, upstream],
        ),
        (
            "--connect-to 192.0.2.9:853",
            &["connect_to = [\"192.0.2.9:853\"]"],
        ),
        (
            "--upstream https://192.0.2.7",
            &["connect_to = [\"198.51.100.53:853\", \"192.0.2.7:443\"]"],
        ),
    ] {
        device.succeeds(&line.with(more));
        let text = device.mock.read("/etc/zkmbc/client.toml");
        let places = text
            .lines()
            .filter(|it| it.starts_with("via") || it.starts_with("connect"));
        assert_eq!(Vec::from_iter(places), expected);
    }
}

#[test]
fn wrong_settings_change_nothing() {
    let (device, line, with_key) = (plain(), Line::new(), Line::new());
    let key = rcgen::KeyPair::generate().unwrap().serialize_pem();
    std::fs::write(
        &with_key.0,
        std::fs::read_to_string(&line.0).unwrap() + &key,
    )
    .unwrap();
    let before = device.mock.state();
    for (command, words) in [
        (
            line.with("--via lost.example:8080"),
            "cannot look up lost.example:8080",
        ),
        (
            line.with("--listen 127.0.0.1:5353"),
            "port 53 of a loopback address",
        ),
        (
            line.with("--listen 0.0.0.0:53"),
            "port 53 of a loopback address",
        ),
        (
            line.with("--local-resolver 192.0.2.1 --local-zone *"),
            "a local zone is a domain",
        ),
        (
            line.with("--local-resolver /etc/resolv.conf"),
            "will name the client itself",
        ),
        (with_key.with(""), "holds a private key"),
        (line.with("--undo"), "cannot be used with"),
        (line.with("").replace(KEY, "lost.pub"), "lost.pub"),
        (KEY.to_owned(), "--upstream"),
    ] {
        assert_has(&device.enroll(&command).unwrap_err(), words);
    }
    assert_eq!(device.mock.state(), before);
    let drop_in = "/etc/systemd/system/zkmbc-client.service.d/old.conf";
    device.mock.write(drop_in, "[Service]\nExecStart=\n");
    assert_has(&device.enroll(&line.with("")).unwrap_err(), "old.conf sets");
    std::fs::remove_dir(device.mock.locate("/run/systemd/system")).unwrap();
    assert_has(&device.enroll(&line.with("")).unwrap_err(), "needs systemd");
}

#[test]
fn each_kind_of_linux_gets_its_own_files() {
    let line = Line::new();
    let [plain, resolved, manager, by_hand] =
        [plain, resolved, network_manager, by_hand].map(|make| {
            let device = make();
            device.succeeds(&line.with("--listen 127.0.0.2:53"));
            device.mock
        });
    let (unit, conf) = (
        "/etc/systemd/system/zkmbc-client.service",
        "/etc/resolv.conf",
    );
    let lines = "\nnameserver 127.0.0.2\nsearch office.example\noptions ndots:2\n";
    assert!(plain.read(conf).ends_with(lines));
    assert_has(
        &plain.read("/etc/dhcp/dhclient-enter-hooks.d/zz-zkmbc"),
        "make_resolv_conf",
    );
    assert_has(
        &plain.read(unit),
        "ExecStart=/usr/local/libexec/zkmbc client --config",
    );
    let mode = |path| plain.locate(path).metadata().unwrap().mode() & 0o777;
    assert_eq!(
        ["/usr/local/libexec/zkmbc", "/etc/zkmbc/client-ca.pem"].map(mode),
        [0o755, 0o644]
    );

    let drop_in = resolved.read("/etc/systemd/resolved.conf.d/zz-zkmbc.conf");
    assert_has(&drop_in, "DNS=127.0.0.2\nFallbackDNS=\nDomains=~.\n");
    assert!(resolved.locate(conf).is_symlink() && !resolved.locate(unit).exists());
    assert!(!resolved.services.borrow().units["NetworkManager"]);

    assert!(manager.services.borrow().units["NetworkManager"]);
    assert_has(
        &manager.read("/run/NetworkManager/resolv.conf"),
        "192.0.2.53",
    );
    for mock in [&manager, &by_hand] {
        assert!(mock.read(conf).ends_with(".\nnameserver 127.0.0.2\n"));
    }
    assert_has(
        &by_hand.read(unit),
        "ExecStart=/usr/bin/zkmbc client --config",
    );
}

#[test]
fn the_services_of_macos_and_windows_get_command_lines_that_the_client_takes() {
    let (mac, pc, line) = (macos(), windows(), Line::new());
    mac.succeeds(&line.with(""));
    let plist = mac.mock.read("/Library/LaunchDaemons/zkmbc.client.plist");
    let plist = roxmltree::Document::parse(&plist).unwrap();
    let array = plist.descendants().find(|it| it.has_tag_name("array"));
    let on_mac = array.unwrap().children().filter(|it| it.is_element());
    let on_mac = Vec::from_iter(on_mac.filter_map(|it| it.text()));

    pc.succeeds(&line.with(""));
    let said = pc.mock.said.take().join("\n");
    let (_, rest) = said.split_once("create zkmbc-client binPath= \"").unwrap();
    let parts = rest
        .split_once("\" start=")
        .unwrap()
        .0
        .split('"')
        .enumerate();
    let on_pc = parts.flat_map(|(index, part)| part.split(move |it| it == ' ' && index % 2 == 0));
    let on_pc = Vec::from_iter(on_pc.filter(|it| !it.is_empty()));

    for (device, words) in [(&mac, on_mac), (&pc, on_pc)] {
        assert_eq!(device.mock.read(words[0]), "a program");
        assert_eq!(words[3], device.mock.configuration);
        assert!(crate::Cli::try_parse_from(words).is_ok());
    }
    let servers = |device: &Device| Vec::from_iter(device.mock.state().1.servers.into_values());
    assert_eq!(servers(&mac), ["127.0.0.1"; 2]);
    assert_eq!(servers(&pc), ["127.0.0.1;::ffff:127.0.0.1"; 2]);
}

#[test]
fn networks_may_come_and_go_between_enrolments() {
    let (device, line) = (macos(), Line::new());
    device.succeeds(&line.with(""));
    device.mock.services.borrow_mut().servers.remove("USB LAN");
    let device = device.with_servers(&[("Dock", "192.0.2.99")]);
    device.succeeds(&line.with(""));
    assert_eq!(device.mock.state().1.servers["Dock"], "127.0.0.1");
    device.succeeds("--undo");
    let servers = device.mock.state().1.servers;
    assert_eq!(Vec::from_iter(servers.values()), ["192.0.2.99", ""]);
}

#[test]
fn windows_trusts_no_folder_or_service_that_was_there_and_no_text_of_an_adapter() {
    let line = Line::new();
    let [folder, service] = [windows(), windows()];
    (folder.mock).write(r"C:\Program Files\zkmbc-client\state\planted", "");
    service.mock.services.borrow_mut().is_enabled = true;
    let adapter = windows().with_servers(&[(ADAPTERS[0], "192.0.2.1' x ';")]);
    for (device, words) in [
        (folder, "and enroll did not make it"),
        (service, "that enroll did not make"),
        (adapter, "cannot understand the adapter"),
    ] {
        assert_has(&device.enroll(&line.with("")).unwrap_err(), words);
    }
}

#[test]
fn undoing_keeps_the_service_while_the_resolver_is_not_restored_unless_it_is_forced() {
    let (device, line) = (macos(), Line::new());
    let before = device.mock.state();
    device.succeeds(&line.with(""));
    assert!(device.meets(Mishap::Failure, 0, "--undo"));
    assert!(device.mock.state().1.client.is_some());
    device.mock.mishap.set(Some((Mishap::Failure, 0)));
    assert_eq!(device.enroll("--undo --force"), Ok(Outcome::Failure));
    assert_eq!(device.mock.state().0, before.0);
}

#[test]
fn a_record_that_cannot_be_read_or_is_in_use_is_left_alone() {
    let (device, line) = (plain(), Line::new());
    let places = device.system.places();
    for (text, words) in [
        ("{\"version\": 2}", "upgrade zkmbc"),
        ("{\"vers", "line 1 column 6"),
    ] {
        device.mock.write(&places.record, text);
        for command in [&line.with(""), "--undo"] {
            assert_has(&device.enroll(command).unwrap_err(), words);
        }
        assert_eq!(device.mock.read(&places.record), text);
    }
    let _held = (&device.mock as &dyn Machine).lock(&places.lock).unwrap();
    assert_has(
        &device.enroll("--undo").unwrap_err(),
        "another `zkmbc enroll`",
    );
}

#[test]
fn undoing_keeps_the_service_if_the_saved_resolver_file_is_gone() {
    let (device, line) = (plain(), Line::new());
    device.succeeds(&line.with(""));
    std::fs::remove_file(device.mock.locate("/etc/resolv.conf.before-zkmbc")).unwrap();
    assert_has(&device.enroll("--undo").unwrap_err(), "cannot be restored");
    assert!(device.mock.state().1.client.is_some());
    device
        .mock
        .write("/etc/resolv.conf", "nameserver 192.0.2.53\n");
    device.succeeds("--undo");
}
