//! The client's configuration file.

use crate::{Sandbox, repository};

const LEAST: &str = "listen = '127.0.0.1:53'\nupstream = 'tls://192.0.2.53'\nca = 'ca.pem'\n";
const CHECK: [&str; 4] = ["client", "--check", "--config", "etc/client.toml"];

/// The files lie in `etc`, which is not the working directory.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let identity = rcgen::generate_simple_self_signed(["dns.example.net".into()]).unwrap();
    sandbox.write("etc/ca.pem", identity.cert.pem());
    sandbox.run(&["keygen", "etc/admin.key"]).exits(0);
    sandbox
}

#[test]
fn the_example_passes_the_check_however_it_is_saved_and_nothing_is_written() {
    let sandbox = sandbox();
    let example = std::fs::read_to_string(repository().join("examples/systemd/client.toml"));
    let example = example.unwrap() + "ca = 'ca.pem'\nstate = 'state'\nlocal_ca = 'authority'\n";
    let from_windows = format!("\u{feff}{}", example.replace('\n', "\r\n"));
    for bytes in [
        example.replace("\n#:", "\n").into_bytes(),
        example.into_bytes(),
        Vec::from_iter(from_windows.encode_utf16().flat_map(u16::to_le_bytes)),
        from_windows.into_bytes(),
    ] {
        sandbox.write("etc/client.toml", bytes);
        sandbox.run(&CHECK).exits(0).prints("valid");
    }
    assert_eq!(sandbox.path("etc").read_dir().unwrap().count(), 4);
}

#[test]
fn a_mistake_is_named_with_its_key_line_and_column() {
    let sandbox = sandbox();
    for (rest, words) in [
        ("  upstraem = 'x'", "4:3: upstraem: unknown key `upstraem`"),
        ("listen = '[::1]:53'", "4:1: listen: duplicate key"),
        ("version = 2\nnew = 1", "4:11: version: this release reads"),
        ("via = 192.0.2.1:8080", "4:12: via: "),
        ("via = '192.0.2.1'", "4:7: via: expected HOST:PORT"),
        ("via = ['a:1', 'b:1']", "4:7: via: expected text in quotes"),
        ("trust = []", "4:9: trust: an empty list would trust"),
        ("pads = '8'", "4:8: pads: expected a whole number"),
        ("pads = -1", "4:8: pads: expected a whole number"),
        ("resume = 'yes'", "4:10: resume: expected true or false"),
        ("state = ''", "4:9: state: it is empty"),
        (
            "doh_method = 'put'",
            "4:14: doh_method: expected \"get\" or \"post\"",
        ),
        (
            "accept = ['monitor',\n 'all']",
            "5:2: accept: expected `monitor`",
        ),
        (
            "local_resolver = 'router'",
            "4:18: local_resolver: expected an address",
        ),
        (
            "when_unreachable = 'direct'",
            "4:1: when_unreachable: it needs the key `via`",
        ),
        (
            "local_zone = 'lan'",
            "4:1: local_zone: it needs the key `local_resolver`",
        ),
        (
            "http = true\nlocal_ca = 'a'",
            "4:1: http: it cannot be used with `local_ca`",
        ),
        (
            "trust = 'lost.pub'",
            "4:9: trust: etc/lost.pub: cannot read",
        ),
        (
            "bundles = ['-lost']",
            "4:12: bundles: etc/-lost: cannot read",
        ),
        (
            "connect_to = ['[::1]:1', '[::1]:2']",
            "4:14: connect_to: give",
        ),
    ] {
        sandbox.write("etc/client.toml", format!("{LEAST}{rest}"));
        let place = format!("etc/client.toml:{words}");
        sandbox.run(&CHECK).exits(2).complains(&place);
    }
    sandbox.write("etc/client.toml", "");
    sandbox
        .run(&CHECK)
        .exits(2)
        .complains("missing key `listen`");
    let mixed = sandbox.run(&["client", "--config", "etc/client.toml", "--resume"]);
    mixed.exits(2).complains("cannot be used with");
}

#[test]
fn the_manual_names_every_key() {
    let sandbox = Sandbox::new();
    sandbox.write("etc/client.toml", "unknown = 1");
    let error = sandbox.run(&CHECK).exits(2).stderr;
    let keys = Vec::from_iter(
        error
            .split_once("one of")
            .unwrap()
            .1
            .split('`')
            .skip(1)
            .step_by(2),
    );
    assert!(keys.len() > 20);
    let page = std::fs::read_to_string(repository().join("docs/client.md")).unwrap();
    for key in keys {
        assert!(page.contains(&format!("`{key}`")), "{key}");
    }
}
