//! Students and staff behind one middlebox, whose clock the test sets.

mod pages;
mod trials;

use std::io::{Write, copy};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant, UNIX_EPOCH};

use tempfile::TempDir;
use tokio::runtime::Runtime;
use zkmbc_middlebox::{Config, Control, Middlebox};

use crate::everyday_dns::mock::{Mock, Transport};
use crate::harness::*;

const SCHOOL: &str = r#"set threats = domains("blocked.txt") capacity 500

# </pre><script>document.title = "a policy's text ran"</script>
policy students {
    scope client "10.1.0.0/16"
    channel { cipher aes128 max_record 200 }
    deny with nxdomain
    check dot.qname not in threats else "Gesperrt für Schüler. <b>Ask</b> the office."
    rewrite "www.search.example" to "safe.search.example"
    rewrite "www.games.example" to "calm.example"
}

policy lessons {
    scope client "10.1.0.0/16" and time "Mon-Fri 08:00-15:30 Europe/Berlin"
    channel { cipher aes128 max_record 200 }
    deny with null
    check dot.qname not in domains["games.example"] else "Games open at 15:30."
}

policy staff {
    scope client "10.2.0.0/16"
    channel { cipher aes128 max_record 200 }
    mode monitor
    extract type = dot.qtype
    check dot.qname not in threats
    reveal type
}
"#;
const STUDENT: &str = "10.1.0.7";
const TEACHER: &str = "10.2.0.9";
const CONSENT: [&str; 2] = ["--accept=monitor", "--accept=dot.qtype"];
/// Monday, 2027-07-05, 08:00 in Berlin's summer time.
const FIRST_LESSON: u64 = 1_814_767_200;
const LESSONS_END: u64 = FIRST_LESSON + 7 * 3600 + 1800;

struct School {
    control: Control,
    address: SocketAddr,
    admin: SocketAddr,
    resolver: Mock,
    folder: TempDir,
    _runtime: Runtime,
    _turn: Turn,
}

impl School {
    fn at(time: u64) -> Self {
        let (_turn, _runtime, folder) = (turn(), Runtime::new().unwrap(), TempDir::new().unwrap());
        let compiled = bundles::compile_text(SCHOOL, ON_BITS).prover();
        let path = |name: &str| folder.path().join(name);
        stdout(zkmbc(["keygen"]).arg(path("admin.key")));
        let mut bundles = Vec::new();
        for name in ["students", "lessons", "staff"] {
            let files = ["prover", "verifier"].map(|it| format!("{name}.{it}"));
            for file in &files {
                std::fs::copy(compiled.with_file_name(file), path(file)).unwrap();
            }
            stdout(
                zkmbc(["sign", "--key", "admin.key"])
                    .args(&files)
                    .current_dir(&folder),
            );
            bundles.push(path(&files[1]));
        }
        let loopback = SocketAddr::from(([127, 0, 0, 1], 0));
        let mut config = Config::new(loopback, vec![loopback.ip().into()]);
        (config.bundles, config.admin, config.proxy_protocol_from) =
            (bundles, Some(loopback), config.allow.clone());
        (config.log.file, config.log.decisions) =
            (Some(path("log")), zkmbc_middlebox::Decisions::Connections);
        let middlebox = _runtime.block_on(Middlebox::bind(config)).unwrap();
        let (control, address, admin) = (
            middlebox.control(),
            middlebox.address(),
            middlebox.admin_address().unwrap(),
        );
        _runtime.spawn(middlebox.serve());
        let school = Self {
            control,
            address,
            admin,
            resolver: Mock::start(Transport::Dot),
            folder,
            _runtime,
            _turn,
        };
        school.set_time(time);
        school
    }

    /// The clock runs on from there.
    fn set_time(&self, seconds: u64) {
        let start = Instant::now();
        self.control
            .set_clock(move || UNIX_EPOCH + Duration::from_secs(seconds) + start.elapsed());
    }

    /// A client with no bundles, which a load balancer presents as that address.
    fn device(&self, address: &'static str, options: &[&str]) -> Process {
        let (listener, middlebox) = (TcpListener::bind("127.0.0.1:0").unwrap(), self.address);
        let via = format!("--via={}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(mut far) = TcpStream::connect(middlebox) else {
                    return;
                };
                let _ = write!(far, "PROXY TCP4 {address} 127.0.0.1 4000 8080\r\n");
                for (mut from, mut to) in [
                    (near.try_clone().unwrap(), far.try_clone().unwrap()),
                    (far, near),
                ] {
                    std::thread::spawn(move || {
                        let _ = copy(&mut from, &mut to);
                        to.shutdown(Shutdown::Write)
                    });
                }
            }
        });
        let upstream = format!("--upstream=tls://{HOST}");
        bare_client(
            self.resolver.address,
            &[&[&via[..], &upstream], options].concat(),
        )
    }

    fn status(&self) -> serde_json::Value {
        serde_json::from_str(&stdout(&mut zkmbc([
            "status",
            "--json",
            &self.admin.to_string(),
        ])))
        .unwrap()
    }
}

fn ask(client: &Process, name: &str) -> String {
    kdig(client, name, &["+edns"])
}

fn await_policies(client: &mut Process, count: usize) {
    let start = Instant::now();
    while status(client)["upstreams"][0]["policies"]
        .as_array()
        .unwrap()
        .len()
        != count
    {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "{}",
            status(client)
        );
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn a_lesson_starts_and_ends_under_an_open_connection_and_a_full_cache() {
    if lacks(&["kdig"]) {
        return;
    }
    let school = School::at(FIRST_LESSON - 3600);
    let (mut student, teacher) = (
        school.device(STUDENT, &[]),
        school.device(TEACHER, &CONSENT),
    );
    for _ in 0..2 {
        assert_contains(&ask(&student, "play.games.example"), ANSWER);
    }
    assert_eq!(school.resolver.count("play"), 1);
    let blocked = ask(&student, BLOCKED);
    assert_contains(&blocked, "NXDOMAIN");
    assert_contains(&blocked, "the office. (the check on line 8 fails)");

    school.set_time(FIRST_LESSON - 1);
    await_policies(&mut student, 2);
    let denied = ask(&student, "play.games.example");
    assert_contains(&denied, "A\t0.0.0.0");
    assert_contains(&denied, "Games open at 15:30.");
    // One policy's rewrite does not open what another blocks.
    assert_contains(&ask(&student, "www.games.example"), "A\t0.0.0.0");
    assert_contains(&ask(&teacher, "staff.games.example"), ANSWER);

    school.set_time(LESSONS_END - 1);
    await_policies(&mut student, 1);
    assert_contains(&ask(&student, "play.games.example"), ANSWER);
    assert_contains(&ask(&student, "www.games.example"), "CNAME\tcalm.example.");
}

#[test]
fn a_rewritten_name_gets_the_answer_for_the_other_and_is_never_sent() {
    if lacks(&["kdig"]) {
        return;
    }
    let school = School::at(0);
    let stranger = school.device("10.3.0.1", &[]);
    assert_contains(&ask(&stranger, ALLOWED), "for client 10.3.0.1");
    school.set_time(FIRST_LESSON - 90);
    let answer = ask(&school.device(STUDENT, &[]), "WWW.Search.example");
    assert_contains(&answer, "CNAME\tsafe.search.example.");
    assert_contains(&answer, ANSWER);
    assert_eq!(
        [school.resolver.count("www"), school.resolver.count("safe")],
        [0, 1]
    );
    // Unless a slow start has run into the lesson, no application keeps it past the bell.
    let lifetimes = answer
        .lines()
        .filter(|it| it.contains("\tIN\t") && !it.starts_with(';'));
    let longest = lifetimes
        .map(|it| {
            it.split_whitespace()
                .nth(1)
                .unwrap()
                .parse::<u32>()
                .unwrap()
        })
        .max();
    assert!(
        longest <= Some(90) || school.status()["counters"]["opened"] != 1,
        "{answer}"
    );
}
