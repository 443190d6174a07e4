//! `zkmbc run` as a parent.

use super::*;

fn shell(script: &str) -> Command {
    zkmbc(["run", "--", "sh", "-c", script])
}

#[test]
fn the_programs_status_and_output_are_passed_on() {
    let status = |mut command: Command| command.output().unwrap().status.code();
    assert_eq!(status(shell("exit 7")), Some(7));
    assert_eq!(status(shell("kill -s KILL $$")), Some(137));
    assert_eq!(status(zkmbc(["run", "--", "/no/such/program"])), Some(127));
    let file = stdout(&mut shell(
        r#"grep -q CERTIFICATE "$SSL_CERT_FILE" && printf %s "$SSL_CERT_FILE""#,
    ));
    assert!(
        file.ends_with(".pem") && !fs::exists(&file).unwrap(),
        "{file}"
    );
}

#[test]
fn signals_reach_the_program() {
    for signal in ["TERM", "HUP", "USR1"] {
        let script =
            format!("trap 'exit 9' {signal}; echo ready; for i in $(seq 200); do sleep 0.1; done");
        let mut process = Process::spawn(&mut shell(&script), free_address());
        process.wait_for("ready");
        process.signal(signal);
        assert_eq!(process.wait().code(), Some(9));
    }
}
