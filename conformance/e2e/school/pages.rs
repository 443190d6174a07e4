//! Both pages, in a browser. `ZKMBC_SCREENSHOTS=DIR` keeps a picture of each.

use std::io::Read;
use std::path::Path;
use std::process::Command;

use super::*;

fn chromium(profile: &Path, arguments: &[&str]) -> String {
    let mut browser = Command::new("chromium");
    browser.args("--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --disable-background-networking --no-proxy-server".split(' '));
    browser.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    stdout(browser.env("HOME", profile).args(arguments))
}

fn get(address: SocketAddr, path: &str, host: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "GET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
fn the_pages_tell_their_readers_and_no_other_site() {
    if lacks(&["kdig", "chromium"]) {
        return;
    }
    let school = School::at(FIRST_LESSON);
    let (mut student, mut teacher) = (
        school.device(STUDENT, &[]),
        school.device(TEACHER, &CONSENT),
    );
    for name in [
        ALLOWED,
        BLOCKED,
        BLOCKED,
        "play.games.example",
        "<i>x.blocked.example",
    ] {
        for device in [&student, &teacher] {
            kdig(device, name, &["+noidn"]);
        }
    }
    ask(&school.device("10.3.0.1", &[]), ALLOWED);
    let [student, teacher] = [&mut student, &mut teacher]
        .map(|it| it.wait_for("admin on ").parse::<SocketAddr>().unwrap());
    let profile = school.folder.path();
    let text_stays_text = "&lt;/pre&gt;&lt;script&gt;document.title";
    for (name, address, words) in [
        (
            "middlebox",
            school.admin,
            &[
                text_stays_text,
                "10.1.0.7",
                "2 (50.0%)",
                "Logs dot.qtype",
                " old<",
                "scope ",
            ][..],
        ),
        (
            "student",
            student,
            &[
                text_stays_text,
                "&lt;i&gt;x.blocked.example",
                "für Schüler. &lt;b&gt;Ask",
                "2 times",
                "must not be on the list threats",
                "ed25519:",
            ],
        ),
        (
            "teacher",
            teacher,
            &[
                "whether the policy would deny it",
                "the type of the query",
                "Nothing has been denied",
            ],
        ),
    ]
    .map(|(name, address, words)| (name, address, words.to_vec()))
    {
        let url = format!("http://{address}/");
        let page = chromium(profile, &["--dump-dom", &url]);
        words.iter().for_each(|it| assert_contains(&page, it));
        assert!(
            ["<script", "<b>", "<i>", "src="]
                .iter()
                .all(|it| !page.contains(it)),
            "{page}"
        );
        for folder in std::env::var("ZKMBC_SCREENSHOTS").iter() {
            for size in ["1200,1500", "390,2600"] {
                chromium(
                    profile,
                    &[
                        &format!("--window-size={size}"),
                        &format!("--screenshot={folder}/{name}-{size}.png"),
                        &url,
                    ],
                );
            }
        }
    }
    assert!(!get(school.admin, "/", "localhost").contains("blocked.example"));
    assert!(!get(student, "/status", "localhost").contains("blocked.example"));

    // Another site asks from its own origin, and then under a name that it has pointed here.
    let attack = format!(
        "<script>const ask = new XMLHttpRequest(); ask.open('GET', 'http://{student}/', false);
        try {{ ask.send(); document.write(ask.responseText) }} catch (error) {{ document.write('got ' + error.name) }}</script>"
    );
    let site = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", site.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in site.incoming().flatten() {
            let _ = stream.read(&mut [0; 4096]);
            let _ = write!(
                stream,
                "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {}\r\n\r\n{attack}",
                attack.len()
            );
        }
    });
    assert_contains(
        &chromium(profile, &["--dump-dom", &url]),
        "got NetworkError",
    );
    assert_contains(
        &get(student, "/", &format!("rebound.example:{}", student.port())),
        "421 Misdirected",
    );
    assert_contains(
        &get(student, "/status", "rebound.example"),
        "421 Misdirected",
    );
    assert_contains(&get(student, "/", "[::1]:80"), "frame-ancestors 'none'");
}
