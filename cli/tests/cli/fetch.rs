//! Lists by URL: `fetch` and `refresh`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use crate::Sandbox;
use crate::web::Web;

fn names(numbers: Range<usize>) -> String {
    numbers.map(|it| format!("n{it}.example\n")).collect()
}

fn policy(name: &str, url: &str) -> String {
    format!(
        "policy {name} {{\n scope port 853\n channel {{ cipher aes128 max_record 63 }}\n \
         check dot.qname not in domains(\"{url}\")\n}}\n"
    )
}

/// `p.zkmb` has a list of 50 names, which is fetched.
fn fetched() -> (Sandbox, Web) {
    let (sandbox, web) = (Sandbox::new(), Web::start());
    web.serve("/list", &names(0..50));
    sandbox.write("p.zkmb", policy("p", &web.url("/list")));
    sandbox
        .run(&["fetch", "p.zkmb"])
        .exits(0)
        .prints("50 entries");
    (sandbox, web)
}

fn files(sandbox: &Sandbox, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = std::fs::read_dir(sandbox.path(folder)).unwrap();
    let paths = paths.map(|it| it.unwrap().path());
    paths
        .map(|it| (it.clone(), std::fs::read(it).unwrap()))
        .collect()
}

fn cached(sandbox: &Sandbox, ending: &str) -> PathBuf {
    let mut paths = files(sandbox, "fetched-lists").into_keys();
    paths
        .find(|it| it.extension().is_some_and(|it| it == ending))
        .unwrap()
}

#[test]
fn only_fetching_uses_the_network() {
    let (sandbox, web) = fetched();
    sandbox.write("other.zkmb", policy("other", &web.url("/other")));
    web.requests();
    sandbox
        .run(&["check", "other.zkmb"])
        .exits(2)
        .complains("run `zkmbc fetch`");
    sandbox
        .run(&["check", "p.zkmb"])
        .exits(0)
        .prints("50 entries");
    sandbox
        .run(&["compile", "p.zkmb", "--backend", "quicksilver"])
        .exits(0);
    // This recompiles the bundle's text as a client does, and a client has no cache either.
    std::fs::remove_dir_all(sandbox.path("fetched-lists")).unwrap();
    sandbox.run(&["inspect", "p.prover", "--verify"]).exits(0);
    assert_eq!(web.requests(), [""; 0]);
}

#[test]
fn a_bad_download_changes_nothing_and_says_why() {
    let (sandbox, web) = fetched();
    let (before, whole) = (files(&sandbox, "fetched-lists"), names(0..51));
    let ok = |headers: &str, body: &str| format!("200 OK\r\n{headers}\r\n{body}");
    let html = "Content-Type: text/html\r\n";
    let answers = [
        ("503 Busy\r\n\r\n".to_owned(), "answered 503"),
        (
            format!("206 Partial Content\r\n\r\n{whole}"),
            "answered 206",
        ),
        (
            "301 Moved\r\nLocation: /list\r\n\r\n".into(),
            "more than 5 times",
        ),
        (
            "302 Found\r\nLocation: ftp://127.0.0.1/\r\n\r\n".into(),
            "not https://",
        ),
        (ok("Content-Length: 9999\r\n", &whole), "cut short"),
        (
            ok(
                "Transfer-Encoding: chunked\r\n",
                &format!("{:x}\r\n{whole}\r\n", whole.len()),
            ),
            "cut short",
        ),
        (ok("", &whole[..whole.len() - 3]), "cut short"),
        (ok("", &format!("\n<!-- a notice -->\n{whole}")), "web page"),
        (
            ok(html, "Please log in\n<p>or write to\nhelp.example\n"),
            "web page",
        ),
        (ok("Content-Length: 0\r\n", ""), "no entries"),
        (ok("", "# Back soon.\n"), "no entries"),
        (ok("", &names(0..1)), "49 would leave"),
        (ok("", &names(14..64)), "14 would leave"),
        (ok("", &names(0..64)), "14 join"),
        (ok("", &format!("{whole}example\n")), "51 join"),
        (
            ok(
                "",
                &(names(0..50) + &names(50..57).replace('n', "||*n").replace('\n', "^\n")),
            ),
            "14 join",
        ),
    ];
    for (answer, words) in answers {
        web.answer("/list", &answer);
        sandbox.run(&["fetch", "p.zkmb"]).exits(1).complains(words);
        assert!(files(&sandbox, "fetched-lists") == before, "{words}");
    }
    web.answer("/list", "307 Moved\r\nLocation: /new\r\n\r\n");
    web.answer("/new", &ok(html, &names(13..63)));
    sandbox
        .run(&["fetch", "p.zkmb"])
        .exits(0)
        .prints("13 joined, 13 left");
    assert_eq!(files(&sandbox, "fetched-lists").len(), before.len());
}

#[test]
fn a_large_change_is_taken_on_request_and_an_empty_list_never() {
    let (sandbox, web) = fetched();
    let url = web.url("/list");
    web.serve("/list", &names(0..30));
    sandbox
        .run(&["fetch", "p.zkmb", "--max-change", "39"])
        .exits(0);
    web.serve("/list", &names(0..1));
    sandbox
        .run(&["fetch", "p.zkmb"])
        .exits(1)
        .complains(&format!("--accept '{url}'"));
    sandbox
        .run(&["fetch", "p.zkmb", "--accept", "other"])
        .exits(2)
        .complains("names no list");
    let report = sandbox
        .run(&["fetch", "p.zkmb", "--accept", &url, "--json"])
        .exits(0);
    assert_eq!(report.json()["lists"][0]["left"], 29);
    web.serve("/list", "# Nothing.\n");
    sandbox.run(&["fetch", "p.zkmb", "--accept", &url]).exits(1);
    sandbox.run(&["check", "p.zkmb"]).exits(0).prints("1 entry");
}

#[test]
fn a_changed_cache_is_noticed_and_fetched_again() {
    let (sandbox, web) = fetched();
    web.answer(
        "/list",
        &format!("200 OK\r\nETag: \"one\"\r\n\r\n{}", names(0..50)),
    );
    sandbox
        .run(&["fetch", "p.zkmb"])
        .exits(0)
        .prints("as before");
    web.answer("/list", "304 Not Modified\r\n\r\n");
    sandbox
        .run(&["fetch", "p.zkmb"])
        .exits(0)
        .prints("as before");
    assert!(
        web.requests()
            .pop()
            .unwrap()
            .contains("if-none-match: \"one\"")
    );

    std::fs::write(cached(&sandbox, "list"), names(0..49)).unwrap();
    sandbox
        .run(&["check", "p.zkmb"])
        .exits(2)
        .complains("has changed since it was fetched");
    sandbox
        .run(&["fetch", "p.zkmb"])
        .exits(1)
        .complains("answered 304");
    assert!(!web.requests().pop().unwrap().contains("if-none-match"));
    web.serve("/list", &names(0..1));
    sandbox
        .run(&["fetch", "p.zkmb"])
        .exits(1)
        .complains("49 would leave");
    web.serve("/list", &names(0..50));
    sandbox.run(&["fetch", "p.zkmb"]).exits(0);
    sandbox.run(&["check", "p.zkmb"]).exits(0);

    for (record, words) in [("{\"version\": 2}", "has version 2"), ("{", "remove it")] {
        std::fs::write(cached(&sandbox, "json"), record).unwrap();
        sandbox.run(&["check", "p.zkmb"]).exits(2).complains(words);
        sandbox.run(&["fetch", "p.zkmb"]).exits(1).complains(words);
    }
}

#[cfg(unix)]
#[test]
fn a_token_reaches_its_server_and_no_file_or_message() {
    let (sandbox, web) = (Sandbox::new(), Web::start());
    sandbox.write(
        "p.zkmb",
        policy("p", &web.url("/list?token=${ZKMBC_LIST_A}")),
    );
    sandbox
        .run(&["fetch", "p.zkmb"])
        .exits(1)
        .complains("ZKMBC_LIST_A is not set");
    let fetch =
        || sandbox.shell("export ZKMBC_LOG=trace ZKMBC_LIST_A=hunter2; zkmbc fetch p.zkmb --json");
    web.serve("/list", "The token hunter2 has expired.\n");
    let failed = fetch().exits(1);
    web.serve("/list", &names(0..3));
    let written = format!("{failed:?} {:?}", fetch().exits(0));
    assert!(web.requests()[1].starts_with("GET /list?token=hunter2 "));
    let stored = Vec::from_iter(files(&sandbox, "fetched-lists").into_values()).concat();
    assert!(!(written + str::from_utf8(&stored).unwrap()).contains("hunter2"));
    sandbox.run(&["check", "p.zkmb"]).exits(0);

    // Each bundle would hold the text of both policies.
    sandbox.write(
        "p.zkmb",
        sandbox.read("p.zkmb") + &policy("q", &web.url("/?token=hunter2")),
    );
    let run = sandbox
        .run(&["compile", "p.zkmb", "--policy", "p"])
        .exits(2);
    assert!(
        !run.complains("clients get the policy's text")
            .stderr
            .contains("hunter2")
    );
}

#[test]
fn a_private_list_at_a_public_url_draws_a_warning() {
    let (sandbox, web) = fetched();
    let set = format!("set s = private domains(\"{}\")", web.url("/list"));
    sandbox.write(
        "p.zkmb",
        format!("policy p {{ scope any {set} check dot.qname not in s }}"),
    );
    sandbox
        .run(&["check", "p.zkmb"])
        .exits(0)
        .complains("may fetch the private list");
}

#[cfg(unix)]
#[test]
fn a_refresh_serves_every_policy_of_a_file_as_far_as_clients_would_follow() {
    let (sandbox, web) = fetched();
    web.serve("/other", &names(100..110));
    let text = sandbox.read("p.zkmb") + &policy("q", &web.url("/other"));
    let edited = text.replacen(" check", " check dot.qtype != TXT\n check", 1);
    sandbox.write("p.zkmb", &text);
    let refresh = |more| {
        sandbox.shell(&format!(
            "zkmbc refresh p.zkmb -o out --reload 'echo >> reloads' {more}"
        ))
    };
    refresh("").exits(1).complains("`zkmbc compile`");
    sandbox
        .shell("zkmbc keygen a.key && zkmbc compile p.zkmb -o out --backend quicksilver")
        .exits(0);

    sandbox.write("p.zkmb", &edited);
    refresh("")
        .exits(1)
        .complains("its bundles are not signed")
        .prints("updated q");
    sandbox.write("p.zkmb", &text);
    sandbox
        .shell("zkmbc sign p.zkmb -o out --key a.key")
        .exits(0)
        .prints("signed out/p.prover")
        .prints("signed out/q.2.delta");
    let before = files(&sandbox, "out");
    refresh("").exits(1).complains("give that key with --key");
    assert!(files(&sandbox, "out") == before);

    web.serve("/list", &names(0..1));
    web.serve("/other", &names(100..111));
    refresh("--key a.key")
        .exits(1)
        .prints("p is up to date")
        .prints("updated q from list version 2 to 3");

    web.serve("/list", &names(0..50));
    sandbox.write("p.zkmb", &edited);
    let report = refresh("--key a.key --json").exits(0).json();
    assert_eq!(report["policies"][0]["result"], "recompiled");
    assert_eq!(report["policies"][1]["result"], "updated");
    sandbox
        .shell("zkmbc inspect out/p.prover --signed-by a.pub")
        .exits(0)
        .prints("quicksilver");
    assert_eq!(sandbox.read("reloads").len(), 5);
    for words in ["mode monitor", "extract name = dot.qname reveal name"] {
        sandbox.write(
            "p.zkmb",
            edited.replacen(" check", &format!("{words}\n check"), 1),
        );
        refresh("--key a.key")
            .exits(1)
            .complains("would learn more");
    }
    sandbox.write("p.zkmb", &edited);
    sandbox
        .shell("zkmbc refresh p.zkmb -o out --key a.key --reload false")
        .exits(1)
        .complains("old bundles");
}

#[cfg(unix)]
#[test]
fn a_new_wildcard_is_compiled_in_where_bundles_are_signed_and_holds_no_name_back_elsewhere() {
    let (sandbox, web) = fetched();
    sandbox
        .shell("zkmbc keygen a.key && zkmbc compile p.zkmb --backend quicksilver")
        .exits(0);
    web.serve("/list", &(names(0..51) + "||ad*.example^\n"));
    let refresh = || {
        sandbox
            .run(&["refresh", "p.zkmb", "--key", "a.key"])
            .exits(0)
    };
    refresh()
        .prints("updated p")
        .complains("leave out 1 wildcard");
    refresh().prints("recompiled p");
    sandbox.run(&["inspect", "p.prover", "--verify"]).exits(0);
    refresh().prints("up to date");
}

#[test]
fn one_line_that_changes_most_verdicts_needs_accepting() {
    let (sandbox, web) = fetched();
    let (before, url) = (files(&sandbox, "fetched-lists"), web.url("/list"));
    let with = |line: &str| format!("{}{line}\n", names(0..50));
    for (list, words) in [
        (with("@@/..../"), "50 would leave"),
        (with("@@||n*.example^$dnstype=AAAA"), "50 would leave"),
        (with("@@|www.n*"), "50 would leave"),
        (with("/..../"), "/..../ matches ordinary names"),
        (with("*$denyallow=example"), "nearly every name"),
        (with("com"), "public suffix com"),
        (with("*.com"), "public suffix com"),
        (with("||*.co.uk^"), "public suffix co.uk"),
        (
            names(0..50).replace('n', "@@||n").replace('\n', "^\n"),
            "only exceptions",
        ),
    ] {
        web.serve("/list", &list);
        let run = sandbox.run(&["fetch", "p.zkmb"]).exits(1);
        run.complains(words).complains("--accept");
        assert!(files(&sandbox, "fetched-lists") == before, "{words}");
    }
    web.serve("/list", &with("com\n/..../"));
    sandbox.run(&["fetch", "p.zkmb", "--accept", &url]).exits(0);
    web.serve("/list", &with("com\n/..../\n@@||n4*.example^"));
    (sandbox.run(&["fetch", "p.zkmb"]).exits(0)).prints("1 joined, 11 left");
}

#[test]
fn a_list_that_fails_to_load_stops_only_its_own_policy() {
    let (sandbox, web) = fetched();
    let small = sandbox
        .read("p.zkmb")
        .replace("check dot.qname not in", "set s =");
    let small = small.replace("\")\n", "\") capacity 63 check dot.qname not in s\n");
    sandbox.write("p.zkmb", small + &policy("q", &web.url("/list")));
    (sandbox.run(&["compile", "p.zkmb", "--backend", "quicksilver"])).exits(0);
    web.serve("/list", &names(0..64));
    (sandbox
        .run(&["refresh", "p.zkmb", "--max-change", "50"])
        .exits(1))
    .complains("p stays as it was")
    .complains("room for 63")
    .prints("updated q");
}

#[cfg(unix)]
#[test]
fn a_refresh_can_keep_the_wildcards_of_signed_bundles() {
    let (sandbox, web) = fetched();
    let compile = "zkmbc keygen a.key && zkmbc compile p.zkmb --backend quicksilver --key a.key";
    sandbox.shell(compile).exits(0);
    web.serve("/list", &(names(0..51) + "||ad*.example^\n"));
    let refresh = || {
        sandbox
            .shell("zkmbc refresh p.zkmb --key a.key --keep-wildcards")
            .exits(0)
    };
    refresh()
        .prints("updated p")
        .complains("leave out 1 wildcard");
    refresh().prints("up to date");
    sandbox.write(
        "p.zkmb",
        sandbox
            .read("p.zkmb")
            .replace(" check", " check dot.qtype != TXT check"),
    );
    refresh().prints("recompiled p");
}

#[cfg(unix)]
#[test]
fn a_secret_list_is_for_its_owner_alone_and_its_key_is_written_once() {
    use std::os::unix::fs::MetadataExt;
    let (sandbox, web) = (Sandbox::new(), Web::start());
    let fetch = |text: &str| {
        sandbox.write("p.zkmb", text);
        sandbox
            .shell("umask 022; export ZKMBC_LIST_A=a; zkmbc fetch p.zkmb")
            .exits(0);
        cached(&sandbox, "list").metadata().unwrap().mode() & 0o777
    };
    web.serve("/list", &names(0..50));
    assert_eq!(
        fetch(&policy("p", &web.url("/list?token=${ZKMBC_LIST_A}"))),
        0o600
    );
    std::fs::remove_dir_all(sandbox.path("fetched-lists")).unwrap();
    let public = policy("p", &web.url("/list"));
    assert_eq!(fetch(&public), 0o644);
    let private = (public.replace("check dot.qname not in", "set s = private"))
        .replace("\")\n", "\") capacity 60 check dot.qname not in s\n");
    assert_eq!(fetch(&private), 0o600);
    web.serve("/list", &names(0..51));
    assert_eq!(fetch(&private), 0o600);

    let key_after = |more: &str| {
        sandbox
            .shell(&format!("zkmbc compile p.zkmb --backend spartan {more}"))
            .exits(0);
        sandbox.path("p.listkey").metadata().unwrap().ino()
    };
    let first = key_after("");
    assert_eq!(key_after(""), first);
    assert_ne!(key_after("--new-keys"), first);
}
