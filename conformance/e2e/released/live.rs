//! The released binary itself. `conformance/compatibility/try.sh` builds it, and runs these.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use zkmbc_bundle::VerifierBundle;

use super::{EXAMPLES, Traffic};
use crate::harness::servers::{Identity, PROXY_HOST, Server, Tls, next_hop};
use crate::harness::*;
use crate::http::curl;

#[derive(Clone, Copy, PartialEq)]
enum Build {
    Released,
    Today,
}
use Build::{Released, Today};

/// A folder with the release's examples and keys, and a server.
struct Site {
    folder: TempDir,
    traffic: Traffic,
    server: Server,
}

impl Site {
    fn new(traffic: Traffic) -> Self {
        let account =
            r#"location /me { return 200 '{"account":{"owner":"a-17","balance":2000}}'; }"#;
        let server = match traffic {
            Traffic::Dot => servers::unbound_with(&Tls::default(), "tls-port"),
            Traffic::Doh => servers::unbound_with(&Tls::default(), "https-port"),
            Traffic::Odoh | Traffic::Http | Traffic::Attestation => {
                servers::nginx_with(&Tls::default(), account)
            }
        };
        let folder = TempDir::new_in(scratch()).unwrap();
        let site = Self {
            folder,
            traffic,
            server,
        };
        for file in fs::read_dir(checkout().join("examples")).unwrap().flatten() {
            if file.path().is_file() {
                fs::copy(file.path(), site.folder.path().join(file.file_name())).unwrap();
            }
        }
        site.write("ca.pem", &Identity::shared().0.cert.pem());
        site.run(Released, "keygen admin.key");
        site
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    fn command(&self, build: Build, line: &str) -> Command {
        let mut command = match build {
            Released => Command::new(checkout().join("target/release/zkmbc")),
            Today => zkmbc([""; 0]),
        };
        // Neither may rely on what the other has checked.
        let cache = if build == Released {
            "released-cache"
        } else {
            "cache"
        };
        command
            .args(line.split_whitespace())
            .current_dir(&self.folder);
        command.env("ZKMBC_CACHE", self.folder.path().join(cache));
        command.env("STATE_DIRECTORY", self.folder.path().join("state"));
        command
    }

    #[track_caller]
    fn run(&self, build: Build, line: &str) -> String {
        stdout(&mut self.command(build, line))
    }

    /// Today's, from a configuration that the release accepts. Every address leads to the one server.
    fn middlebox(&self, name: &str) -> Process {
        let hop = next_hop(self.server.address());
        let config = format!(
            "version = 1\nbundles = ['{name}.verifier']\nlisten = '127.0.0.1:0'\nadmin = 'off'\n\
             allow = ['127.0.0.1', '198.51.100.7']\nnext_hop = '{hop}'\nattestor_key = 'admin.key'"
        );
        self.write("middlebox.toml", &config);
        self.run(Released, "middlebox --check --config middlebox.toml");
        let mut process = Process::spawn(
            &mut self.command(Today, "middlebox --config middlebox.toml"),
            hop,
        );
        process.address = process.wait_for("listening on ").parse().unwrap();
        process
    }

    fn client(&self, build: Build, via: &Process, options: &str) -> Process {
        let own = match self.traffic {
            Traffic::Dot => format!("--connect-to 198.51.100.7:853 --upstream tls://{HOST}"),
            Traffic::Doh => format!("--connect-to 198.51.100.7:443 --upstream https://{HOST}"),
            Traffic::Odoh => {
                format!("--connect-to 198.51.100.7:443 --http --upstream https://{PROXY_HOST}")
            }
            Traffic::Http | Traffic::Attestation => "--connect-to 198.51.100.7:443".to_owned(),
        };
        let line = format!(
            "client {options} --via {} --ca ca.pem --pads 0 {own}",
            via.address
        );
        Process::listening(&mut self.command(build, &line))
    }

    /// One request that the policy allows, with no `--pin`.
    fn carry(&self, build: Build, via: &Process, bundle: &str) {
        let client = || self.client(build, via, bundle);
        match self.traffic {
            Traffic::Dot | Traffic::Doh => assert_contains(&kdig(&client(), ALLOWED, &[]), ANSWER),
            Traffic::Http => assert_contains(
                &curl(&client(), "http://library.school.example/", &[]),
                "status 200",
            ),
            Traffic::Odoh => {
                let url = format!("http://{PROXY_HOST}/?targethost=safe.example.net&targetpath=/q");
                let options = [
                    "-H",
                    "Content-Type: application/oblivious-dns-message",
                    "-d",
                    "sealed",
                ];
                assert_contains(&curl(&client(), &url, &options), "status 200");
            }
            Traffic::Attestation => {
                self.run(
                    build,
                    &format!(
                        "attest {bundle} https://localhost/me --via {} --ca ca.pem",
                        via.address
                    ),
                );
                for reader in [Released, Today] {
                    let line =
                        "verify attestation.json --key admin.pub --policy attest-balance.zkmb";
                    assert_contains(&self.run(reader, line), "a-17");
                }
            }
        }
    }

    fn digest(&self, name: &str) -> String {
        let bundle = VerifierBundle::open(self.folder.path().join(format!("{name}.verifier")));
        bundle.unwrap().manifest().policy_digest().to_string()
    }
}

/// The release's source, built.
fn checkout() -> Box<Path> {
    let folder = std::env::var_os("ZKMBC_RELEASE").expect("run conformance/compatibility/try.sh");
    Path::new(&folder).into()
}

fn every_example_works(backend: &str) {
    let _turn = turn();
    for (file, name, traffic) in EXAMPLES {
        let (site, bundle) = (Site::new(traffic), format!("{name}.prover"));
        let compile =
            format!("compile {file}.zkmb --policy {name} --backend {backend} --key admin.key");
        site.run(Released, &compile);
        let digest = site.digest(name);
        site.carry(Today, &site.middlebox(name), &bundle);

        site.run(Today, &format!("{compile} --edition 1"));
        assert_eq!(site.digest(name), digest);
        site.carry(Released, &site.middlebox(name), &bundle);
        println!("{name} on {backend}: {digest}");
    }
}

#[test]
#[ignore = "needs the released binary"]
fn every_example_works_on_spartan() {
    every_example_works("spartan");
}

#[test]
#[ignore = "needs the released binary"]
fn every_example_works_on_groth16() {
    every_example_works("groth16");
}

#[test]
#[ignore = "needs the released binary"]
fn a_clients_state_folder_takes_the_deltas_of_both_releases() {
    let _turn = turn();
    let site = Site::new(Traffic::Dot);
    site.run(
        Released,
        "compile dot-blocklist.zkmb --backend spartan --key admin.key",
    );
    site.carry(Released, &site.middlebox("dot_blocklist"), "");
    for (version, writer, reader) in [(2, Released, Today), (3, Today, Released)] {
        let name = format!("n{version}.any.example.org");
        site.write("blocked.txt", &name);
        site.run(writer, "update dot-blocklist.zkmb --key admin.key");
        let [bundle, aside] =
            ["dot_blocklist.prover", "aside"].map(|it| site.folder.path().join(it));
        fs::rename(&bundle, &aside).unwrap();
        let middlebox = site.middlebox("dot_blocklist");
        fs::rename(&aside, &bundle).unwrap();
        // With no bundle to fetch, only the stored one and the delta can serve.
        let client = site.client(reader, &middlebox, "");
        assert_contains(&kdig(&client, ALLOWED, &[]), ANSWER);
        assert_contains(&kdig(&client, &name, &[]), "REFUSED");
    }
}

#[test]
#[ignore = "needs the released binary"]
fn its_client_does_without_early_data_that_is_refused() {
    let _turn = turn();
    let site = Site::new(Traffic::Dot);
    let policy = read(&site.folder.path().join("dot-blocklist.zkmb"));
    site.write(
        "early.zkmb",
        &policy.replace("max_record 255", "max_record 130 early_data"),
    );
    site.run(Released, "compile early.zkmb --backend spartan");
    let recorder = crate::channels::closes_over_a_query::<0>(crate::channels::config());
    let hop = next_hop(recorder.address);
    let line = format!("middlebox dot_blocklist.verifier --allow 198.51.100.7 --next-hop {hop}");
    let middlebox = Process::listening(&mut site.command(Today, &line));
    let client = site.client(Released, &middlebox, "dot_blocklist.prover --resume");
    assert_contains(&kdig(&client, ALLOWED, &[]), "NOERROR");
    assert_contains(&middlebox.log(), "only under aes256");
}
