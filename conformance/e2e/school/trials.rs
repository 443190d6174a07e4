//! `mode monitor` and `reveal`, and the consent that they need.

use serde_json::{Value, json};

use super::*;

#[test]
fn a_trial_stops_nothing_and_counts_each_verdict_once_its_user_accepts_that() {
    if lacks(&["kdig"]) {
        return;
    }
    let school = School::at(FIRST_LESSON);
    for (given, missing) in [
        (&CONSENT[..0], "add --accept monitor --accept dot.qtype"),
        (&CONSENT[..1], "add --accept dot.qtype"),
    ] {
        let refused = ask(&school.device(TEACHER, given), ALLOWED);
        assert_contains(&refused, "SERVFAIL");
        assert_contains(&refused, missing);
    }
    assert_eq!(
        (
            school.resolver.count("www"),
            &school.status()["counters"]["true_proofs"]
        ),
        (0, &json!(0))
    );

    let teacher = school.device(TEACHER, &CONSENT);
    let too_long = ["a", "b", "c", "d"].map(|it| it.repeat(55)).join(".");
    for name in [
        ALLOWED,
        BLOCKED,
        "my-blocked.example",
        &too_long,
        "after.example.org",
    ] {
        assert_contains(&ask(&teacher, name), ANSWER);
    }
    assert_eq!(
        school.status()["counters"]["trials"],
        json!({"staff": {"allowed": 2, "denied": 3}})
    );

    let judged = || {
        let log = read(&school.folder.path().join("log"));
        assert!(!log.contains("blocked") && !log.contains("example.org"));
        let lines = log
            .lines()
            .filter_map(|it| serde_json::from_str::<Value>(it).ok());
        Vec::from_iter(
            lines
                .filter(|it| it["event"] == "judged")
                .map(|it| json!([it["verdict"], it["revealed"]["type"]])),
        )
    };
    let start = Instant::now();
    while judged().len() < 5 && start.elapsed() < Duration::from_secs(30) {
        std::thread::sleep(Duration::from_millis(20));
    }
    let expected = json!([
        ["allowed", "1"],
        ["denied", "1"],
        ["denied", "1"],
        ["denied", null],
        ["allowed", "1"]
    ]);
    assert_eq!(json!(judged()), expected);
}

#[test]
fn a_trial_on_pads_counts_the_same() {
    if lacks(&["kdig"]) {
        return;
    }
    let (_turn, resolver) = (turn(), Mock::start(Transport::Dot));
    let files = bundles::compile("trial", STAND_IN, &[("port 853", "any")]);
    let middlebox = middlebox(&[&files], &["--admin=127.0.0.1:0", "--audit"]);
    let upstream = format!("--upstream=tls://{HOST}");
    let refusal = client_command(resolver.address, &[&upstream, "--listen=127.0.0.1:0"])
        .arg(files.prover())
        .output()
        .unwrap();
    assert_contains(&String::from_utf8_lossy(&refusal.stderr), "would learn");
    let client = client(
        &files,
        middlebox.address,
        resolver.address,
        &[&upstream, CONSENT[0], CONSENT[1]],
    );
    assert_contains(&ask(&client, ALLOWED), ANSWER);
    while status(&client)["upstreams"][0]["pads_ready"].as_u64() < Some(1) {
        std::thread::sleep(Duration::from_millis(50));
    }
    assert_contains(&ask(&client, BLOCKED), ANSWER);
    assert!(counter(&client, "online_proofs") >= 1);
    assert_eq!(
        status(&middlebox)["counters"]["trials"],
        json!({"trial": {"allowed": 1, "denied": 1}})
    );
}

#[test]
fn one_consent_serves_one_trial() {
    if lacks(&["kdig"]) {
        return;
    }
    let (_turn, resolver) = (turn(), Mock::start(Transport::Dot));
    let files = ["trial", "other"].map(|name| {
        bundles::compile(
            "trial",
            STAND_IN,
            &[
                ("port 853", "any"),
                ("policy trial", &format!("policy {name}")),
            ],
        )
    });
    let (middlebox, other) = (middlebox(&[&files[0], &files[1]], &[]), files[1].prover());
    let upstream = format!("--upstream=tls://{HOST}");
    for (more, words) in [("--pads=0", "add --accept monitor"), (CONSENT[0], ANSWER)] {
        let options = [
            other.to_str().unwrap(),
            &upstream,
            CONSENT[0],
            CONSENT[1],
            more,
        ];
        assert_contains(
            &ask(
                &client(&files[0], middlebox.address, resolver.address, &options),
                ALLOWED,
            ),
            words,
        );
    }
}
