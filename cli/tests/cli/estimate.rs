//! What `check` and `compile` say of a policy's cost.

use crate::Sandbox;

/// The check of set `n` is on line `2 * n + 2`.
fn with_sets(count: usize, channel: &str) -> Sandbox {
    let set = |it| format!("set s{it} = domains(\"blocked.txt\")\ncheck dot.qname not in s{it}\n");
    let (sandbox, sets) = (Sandbox::new(), String::from_iter((1..=count).map(set)));
    sandbox.write(
        "p.zkmb",
        format!("policy p {{\nscope port 853 {channel}\n{sets}}}\n"),
    );
    sandbox
}

#[test]
fn the_estimate_is_for_the_backend_that_would_be_used() {
    let sandbox = with_sets(1, "");
    sandbox
        .run(&["check", "p.zkmb"])
        .exits(0)
        .prints("on quicksilver: about");
    let seconds = |backend| {
        let report = sandbox
            .run(&["check", "p.zkmb", "--json", "--backend", backend])
            .json();
        report["policies"][0]["estimate"]["proof"]["seconds"]
            .as_f64()
            .unwrap()
    };
    assert!(seconds("quicksilver") < seconds("spartan") && seconds("spartan") < seconds("groth16"));
}

#[test]
fn too_many_sets_are_named_by_line_and_the_remedy_works() {
    let sandbox = with_sets(64, "");
    let report = sandbox
        .run(&["check", "p.zkmb", "--json", "--deny-warnings"])
        .exits(1)
        .json();
    let mut warnings = report["diagnostics"].as_array().unwrap().iter();
    let warning = warnings.find(|it| it["help"].as_str().unwrap().contains("join the sets"));
    let within = (warning.unwrap()["line"].as_u64().unwrap() as usize - 2) / 2 - 1;
    sandbox
        .run(&["compile", "p.zkmb", "-o", "out"])
        .exits(2)
        .complains("million bits");
    assert!(!sandbox.path("out").exists());

    let has_warning = |it: &Sandbox| {
        it.run(&["check", "p.zkmb"])
            .exits(0)
            .stderr
            .contains("join the sets")
    };
    assert!(has_warning(&with_sets(within + 1, "")) && !has_warning(&with_sets(within, "")));
    let all = Vec::from_iter((1..64).map(|_| "domains(\"blocked.txt\")")).join(" + ");
    sandbox.write(
        "p.zkmb",
        format!("policy p {{ scope port 853 check dot.qname not in ({all}) }}"),
    );
    sandbox
        .run(&["check", "p.zkmb", "--deny-warnings"])
        .exits(0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_compile_that_would_run_out_of_memory_does_not_start() {
    let sandbox = with_sets(64, "channel { cipher chacha20 max_record 255 }");
    let run = sandbox
        .shell("ulimit -v 7000000; zkmbc compile p.zkmb")
        .exits(2);
    run.complains("this machine has")
        .complains("join the sets")
        .complains("--ignore-estimate");
}

#[test]
fn a_long_channel_is_blamed_by_the_setting_that_makes_it_long() {
    let sandbox = with_sets(
        1,
        "channel { cipher aes128, aes256 max_record 255 opening baseline max_flight 8192 }",
    );
    sandbox
        .run(&["check", "p.zkmb"])
        .exits(0)
        .complains("p.zkmb:2:")
        .complains("lower `max_flight`");
}

#[test]
fn the_channel_that_a_warning_suggests_is_within_reach() {
    let sandbox = Sandbox::new();
    let check = |channel: &str| {
        let text = format!("policy p {{ scope port 443 {channel} check http.method == \"GET\" }}");
        sandbox.write("p.zkmb", text);
        sandbox.run(&["check", "p.zkmb", "--backend", "groth16", "--deny-warnings"])
    };
    let warning = check("").exits(1).stderr;
    let (_, rest) = warning.split_once("add `").unwrap();
    check(rest.split_once('`').unwrap().0).exits(0);
}
