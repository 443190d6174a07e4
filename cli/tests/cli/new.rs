use crate::Sandbox;

#[test]
fn every_template_is_clean_formatted_and_passes_its_tests() {
    let sandbox = Sandbox::new();
    for template in [
        "dot-blocklist",
        "doh-blocklist",
        "safe-search",
        "odoh-allowlist",
        "http-firewall",
        "http-allowlist",
    ] {
        sandbox
            .run(&[
                "new",
                &format!("{template}/my-site"),
                "--template",
                template,
            ])
            .exits(0);
        sandbox
            .run(&["check", "--deny-warnings", template])
            .exits(0)
            .prints("my_site");
        sandbox.run(&["fmt", "--check", template]).exits(0);
        sandbox.run(&["test", template]).exits(0);
    }
}

#[test]
fn the_tests_take_their_names_from_a_given_list() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "downloads/hosts",
        "127.0.0.1 localhost\n0.0.0.0 example.org\n",
    );
    sandbox
        .run(&["new", "policies/test.zkmb", "--list", "downloads/hosts"])
        .exits(0);
    let text = sandbox.read("policies/test.zkmb");
    for piece in [
        "policy my_test",
        "domains(\"../downloads/hosts\")",
        "test deny dot(\"example.org\")",
    ] {
        assert!(text.contains(piece), "{text}");
    }
    sandbox.run(&["test", "policies/test.zkmb"]).exits(0);
}

#[test]
fn nothing_is_overwritten() {
    let sandbox = Sandbox::new();
    let (policy, list) = (sandbox.read("school.zkmb"), sandbox.read("blocked.txt"));
    sandbox
        .run(&["new", "school"])
        .exits(2)
        .complains("already exists");
    sandbox.run(&["new", "home"]).exits(0);
    assert_eq!(
        (policy, list),
        (sandbox.read("school.zkmb"), sandbox.read("blocked.txt"))
    );
    sandbox.run(&["test", "home.zkmb"]).exits(0);
}

#[test]
fn a_refusal_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["new", "out/a{b"])
        .exits(2)
        .complains("cannot be named");
    sandbox
        .run(&["new", "out/"])
        .exits(2)
        .complains("cannot be named");
    sandbox
        .run(&["new", "out/a", "--list", "nope.txt"])
        .exits(2)
        .complains("nope.txt");
    sandbox
        .run(&[
            "new",
            "out/a",
            "-t",
            "http-firewall",
            "--list",
            "blocked.txt",
        ])
        .exits(2)
        .complains("no list");
    assert!(!sandbox.path("out").exists());
}
