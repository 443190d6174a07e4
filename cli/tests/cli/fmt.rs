use crate::Sandbox;

#[test]
fn check_reports_and_fmt_rewrites() {
    let sandbox = Sandbox::new();
    sandbox.vary("p.zkmb", "    scope port 853", "scope   port 853");
    let untidy = sandbox.read("p.zkmb");
    assert_eq!(
        sandbox.run(&["fmt", "--check", "."]).exits(1).stdout,
        "./p.zkmb:3: not formatted\n"
    );
    assert_eq!(
        sandbox
            .run(&["fmt", "--check", "--json", "p.zkmb"])
            .exits(1)
            .json()["files"][0]["changed"],
        true
    );
    assert_eq!(sandbox.read("p.zkmb"), untidy);

    sandbox
        .run(&["fmt", "p.zkmb"])
        .exits(0)
        .prints("formatted p.zkmb");
    assert_eq!(sandbox.read("p.zkmb"), sandbox.read("dot-blocklist.zkmb"));
    sandbox.run(&["fmt", "--check", "."]).exits(0);
}

#[test]
fn standard_input_goes_to_standard_output() {
    let run = Sandbox::new()
        .run_with_input(&["fmt", "-"], b"policy p{scope any}")
        .exits(0);
    assert_eq!(run.stdout, "policy p {\n    scope any\n}\n");
}

#[test]
fn a_broken_file_is_left_whole_and_the_others_are_formatted() {
    let sandbox = Sandbox::new();
    sandbox.write("a.zkmb", "policy   {");
    sandbox.write("b.zkmb", "policy   b{}");
    sandbox
        .run(&["fmt", "a.zkmb", "b.zkmb"])
        .exits(2)
        .complains("a.zkmb:1:10");
    assert_eq!(
        [sandbox.read("a.zkmb"), sandbox.read("b.zkmb")],
        ["policy   {", "policy b {\n}\n"]
    );
}

#[cfg(unix)]
#[test]
fn links_and_permissions_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::new();
    sandbox.write("real.zkmb", "policy   b{}");
    std::fs::set_permissions(sandbox.path("real.zkmb"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real.zkmb", sandbox.path("link.zkmb")).unwrap();
    sandbox.run(&["fmt", "link.zkmb"]).exits(0);
    assert!(sandbox.path("link.zkmb").is_symlink());
    assert_eq!(sandbox.read("real.zkmb"), "policy b {\n}\n");
    assert_eq!(
        sandbox
            .path("real.zkmb")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
}
