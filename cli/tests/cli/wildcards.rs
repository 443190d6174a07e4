//! What the commands do when a list has wildcards, and when those change.

use crate::Sandbox;

const POLICY: &str = "policy dns {
    scope port 853
    channel { cipher aes128 max_record 48 }
    set ads = domains(\"ads.txt\") capacity 60
    check dot.qname not in ads
}";
const LIST: &str = "||a.example^\n||ad*.example^\n";

fn compiled(arguments: &[&str]) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write("dns.zkmb", POLICY);
    sandbox.write("ads.txt", LIST);
    let command = [&["compile", "dns.zkmb"], arguments].concat();
    let notes = sandbox.run(&command).exits(0).stderr;
    (sandbox, notes)
}

#[test]
fn names_change_by_an_update_and_wildcards_by_compiling() {
    let (sandbox, _) = compiled(&["--backend", "quicksilver"]);
    sandbox.write("ads.txt", format!("{LIST}@@||admin.example^\n"));
    (sandbox.run(&["diff", "dns.prover", "dns.zkmb"]))
        .prints("looser")
        .prints("setup: not needed");
    (sandbox.run(&["update", "dns.zkmb"]).exits(0)).prints("from list version 1 to 2");

    sandbox.write(
        "ads.txt",
        format!("{LIST}@@||admin.example^\n||pixel.\nb.example\n"),
    );
    (sandbox.run(&["update", "dns.zkmb"]).exits(2)).complains("gained 1 and lost 0 wildcards");
    (sandbox
        .run(&["update", "dns.zkmb", "--keep-wildcards"])
        .exits(0))
    .prints("from list version 2 to 3: 1 change\n")
    .complains("leave out 1 wildcard");
    (sandbox.run(&["diff", "dns.prover", "dns.zkmb"]))
        .prints("||pixel.")
        .prints("stricter");
    sandbox.run(&["inspect", "dns.prover", "--verify"]).exits(0);
}

#[test]
fn edition_1_leaves_wildcards_out_and_says_so() {
    let (sandbox, notes) = compiled(&["--backend", "spartan", "--edition", "1"]);
    assert!(notes.contains("leave out 1 wildcard"), "{notes}");
    sandbox.write("ads.txt", format!("{LIST}||pixel.\nb.example\n"));
    (sandbox.run(&["update", "dns.zkmb"]).exits(0))
        .prints("from list version 1 to 2: 1 change\n")
        .complains("leave out 2 wildcards");
}

#[test]
fn edition_1_is_updated_whatever_wildcards_its_lists_gain() {
    let sandbox = Sandbox::new();
    let sum = Vec::from_iter((0..9).map(|it| format!("domains(\"{it}.txt\")"))).join(" + ");
    sandbox.write("dns.zkmb", POLICY.replace("domains(\"ads.txt\")", &sum));
    let write = |ending: &str| {
        (0..9).for_each(|it| sandbox.write(&format!("{it}.txt"), format!("||x{it}.org{ending}\n")))
    };
    write("^");
    (sandbox.run(&[
        "compile",
        "dns.zkmb",
        "--backend",
        "spartan",
        "--edition",
        "1",
    ]))
    .exits(0);
    write("");
    (sandbox.run(&["update", "dns.zkmb", "--strict"]).exits(0)).prints("up to date");
    let long = format!("{0}.{0}.{0}.{1}", "a".repeat(63), "b".repeat(60));
    sandbox.write("0.txt", format!("||x0.org\n{long}\n"));
    (sandbox.run(&["update", "dns.zkmb"]).exits(0)).prints("1 change\n");
}

#[test]
fn list_shows_wildcards_and_public_suffixes() {
    let sandbox = Sandbox::new();
    sandbox.write("ads.txt", "gob.mx\n|a.example|\n||Ad*.example^|\n");
    let run = (sandbox.run(&["list", "ads.txt", "--strict"]).exits(0))
        .complains("ads.txt:1: gob.mx is a public suffix")
        .complains("2 entries, 0 exceptions, 1 wildcard at a cost of 6 in 16384, 0 lines skipped");
    assert_eq!(run.stdout, "gob.mx\n|a.example^\n||ad*.example^\n");
    let report = sandbox.run(&["list", "ads.txt", "--json"]).json();
    assert_eq!(report["wildcards"][0], "||ad*.example^");
    assert_eq!(report["partial_entries"][0]["extent"], "name");
    assert_eq!(report["public_suffixes"][0]["line"], 1);
}
