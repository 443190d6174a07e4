//! A client, a middlebox and unbound under steady queries, while each is killed, paused, restarted
//! and reloaded at random. `ZKMBC_FUZZ_SEED` and `ZKMBC_FUZZ_ROUNDS` choose other runs.

use std::fs;
use std::net::SocketAddr;
use std::process::Command;
use std::sync::mpsc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use crate::discovery::Owner;
use crate::harness::servers::{Identity, unbound_config};
use crate::harness::stub::Stub;
use crate::harness::*;
use crate::operations::site::eventually;

/// Only a hang takes this long. The test prints the longest time that it met.
const RESUMES_WITHIN: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug)]
enum Program {
    Unbound,
    Middlebox,
    Client,
}

#[derive(Clone, Copy, Debug)]
enum Mishap {
    Kill,
    Pause,
    Restart,
    /// With a new list. For the client, that is a reload of its middlebox while it is paused.
    Reload,
}

struct Network {
    owner: Owner,
    addresses: [SocketAddr; 3],
    /// All that the resolvers which have ended were asked.
    seen: String,
}

impl Network {
    fn start(&self, program: Program) -> Process {
        let ([server, via, own], folder) = (self.addresses, self.owner.folder.path());
        let mut command = match program {
            Program::Unbound => Command::new(self::program("unbound").unwrap()),
            Program::Middlebox => zkmbc(["middlebox", "--config=middlebox.toml"]),
            Program::Client => client_command(
                server,
                &[
                    &format!("--via={via}"),
                    &format!("--listen={own}"),
                    "--state=state",
                ],
            ),
        };
        match program {
            Program::Unbound => command.args(["-d", "-c"]).arg(folder.join("unbound.conf")),
            Program::Middlebox => &mut command,
            Program::Client => command.arg(format!("--upstream=tls://{HOST}")),
        };
        let mut process = Process::spawn(
            command.current_dir(folder),
            self.addresses[program as usize],
        );
        // Until then a signal could find no handler.
        let address = process.address;
        match program {
            Program::Unbound => process.wait_until("unbound", |_| {
                std::net::TcpStream::connect(address).map(drop).ok()
            }),
            Program::Middlebox | Program::Client => drop(process.wait_for("listening on ")),
        }
        process
    }

    fn inflict(
        &mut self,
        (program, mishap): (Program, Mishap),
        length: Duration,
        round: u64,
        running: &mut [Process; 3],
    ) {
        let process = &mut running[program as usize];
        match (mishap, program) {
            (Mishap::Kill | Mishap::Restart, _) => {
                process.signal(if let Mishap::Kill = mishap {
                    "KILL"
                } else {
                    "TERM"
                });
                process.wait();
                assert!(!process.log().contains("panicked"));
                if let Program::Unbound = program {
                    self.seen += &process.log();
                }
                sleep(length);
                *process = self.start(program);
            }
            (Mishap::Reload, Program::Unbound) => process.signal("HUP"),
            (Mishap::Reload, Program::Middlebox) => self.reload(process, round),
            (Mishap::Pause, _) | (Mishap::Reload, Program::Client) => {
                process.signal("STOP");
                if let Mishap::Reload = mishap {
                    self.reload(&running[Program::Middlebox as usize], round);
                }
                sleep(length);
                running[program as usize].signal("CONT");
            }
        }
    }

    fn reload(&self, middlebox: &Process, round: u64) {
        let reloads = || middlebox.log().matches("reloaded").count();
        let before = reloads();
        self.owner
            .publish(&format!("blocked.example\n{round}.example"), &[]);
        middlebox.signal("HUP");
        eventually("a reload", || reloads() > before);
    }

    /// How long it takes until a new name is answered.
    fn recovery(&self, round: u64) -> Duration {
        let (start, stub) = (
            Instant::now(),
            Stub::of(self.addresses[2], Duration::from_millis(500)),
        );
        loop {
            stub.send(&format!("probe.{round}.any.example.org"));
            if stub.receive().is_some_and(|it| it.answer_count() == 1) {
                return start.elapsed();
            }
            assert!(
                start.elapsed() < RESUMES_WITHIN,
                "no answer after round {round}"
            );
            sleep(Duration::from_millis(50));
        }
    }
}

fn soak(backend: &str, rounds: u64) {
    if lacks(&["unbound"]) {
        return;
    }
    let setting = |name, usual| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let (seed, rounds) = (
        setting("ZKMBC_FUZZ_SEED", 1),
        setting("ZKMBC_FUZZ_ROUNDS", rounds),
    );
    let (owner, addresses) = (
        Owner::of(&bundles::small_dot(backend)),
        [(); 3].map(|()| free_address()),
    );
    let (folder, [chain, key]) = (owner.folder.path(), Identity::shared().files());
    let middlebox = format!(
        "bundles = ['dot_blocklist.verifier']\nlisten = '{}'\nadmin = 'off'\nallow = '127.0.0.1'\nshutdown_seconds = 1",
        addresses[1]
    );
    let resolver = unbound_config(
        folder.to_str().unwrap(),
        addresses[0],
        "TLS_CHACHA20_POLY1305_SHA256",
    );
    for (name, text) in [
        ("cert.pem", chain),
        ("key.pem", key),
        ("unbound.conf", resolver),
        ("middlebox.toml", middlebox),
    ] {
        fs::write(folder.join(name), text).unwrap();
    }
    let mut network = Network {
        owner,
        addresses,
        seen: String::new(),
    };
    let programs = [Program::Unbound, Program::Middlebox, Program::Client];
    let mut running = programs.map(|it| network.start(it));
    network.recovery(0);

    let (stop, stopped) = mpsc::channel::<()>();
    let load = std::thread::spawn(move || {
        let stub = Stub::of(addresses[2], Duration::from_secs(1));
        let is_running = |_: &u64| {
            stopped.recv_timeout(Duration::from_millis(250)) == Err(mpsc::RecvTimeoutError::Timeout)
        };
        for number in (0..).take_while(is_running) {
            stub.send(&format!("{number}.any.example.org"));
            stub.send(&format!("{number}.{BLOCKED}"));
        }
    });
    let (mut rng, mut longest) = (StdRng::seed_from_u64(seed), Duration::ZERO);
    let mishaps = [Mishap::Kill, Mishap::Pause, Mishap::Restart, Mishap::Reload];
    let all = Vec::from_iter(
        programs
            .into_iter()
            .flat_map(|program| mishaps.map(|it| (program, it))),
    );
    let mut deck = Vec::new();
    for round in 1..=rounds {
        if deck.is_empty() {
            deck = all.clone();
            deck.shuffle(&mut rng);
        }
        let (mishap, length) = (
            deck.pop().unwrap(),
            Duration::from_millis(1 << rng.gen_range(0..13)),
        );
        network.inflict(mishap, length, round, &mut running);
        let time = network.recovery(round);
        println!("{backend}, round {round}: {mishap:?} for {length:?}; an answer after {time:.1?}");
        longest = longest.max(time);
    }
    drop(stop);
    load.join().unwrap();
    println!("{backend}, seed {seed}: answers resumed within {longest:.1?}");
    let seen = network.seen + &running[0].log();
    assert!(seen.contains(&format!("probe.{rounds}.")) && !seen.contains("blocked.example"));
    assert!(running.iter().all(|it| !it.log().contains("panicked")));
}

#[test]
fn answers_resume_after_every_mishap_and_no_denied_name_arrives() {
    let _turn = turn();
    soak(ON_BITS, 12);
}

#[test]
#[ignore = "takes minutes"]
fn a_long_soak_on_every_backend() {
    let _turn = alone();
    for backend in [ON_BITS, "spartan", "groth16"] {
        soak(backend, 48);
    }
}
