use crate::Sandbox;

#[test]
fn bench_reports_every_circuit_mode_and_list() {
    let sandbox = Sandbox::new();
    let line = "bench --backend spartan --runs 1 --delay=1 --lists=100 --json --svg chart.svg";
    let report = sandbox
        .run(&Vec::from_iter(line.split(' ')))
        .exits(0)
        .json();
    let circuits = report["policies"][0]["circuits"].as_array().unwrap();
    for role in ["opening", "record", "pad", "online"] {
        let circuit = circuits.iter().find(|it| it["role"] == role).unwrap();
        for figure in [
            "witness_seconds",
            "prove_seconds",
            "verify_seconds",
            "proof_bytes",
        ] {
            assert!(circuit[figure].as_f64().unwrap() > 0.0, "{role} {figure}");
        }
    }
    assert_eq!(report["delays"].as_array().unwrap().len(), 4);
    assert_eq!(report["lists"][0]["names"], 100);
    assert!(sandbox.read("chart.svg").contains("online"));
}

#[test]
fn bench_reports_a_browsers_dns_on_quicksilver() {
    let line = "bench --backend quicksilver --runs 1 --browsing=100 --devices 2 --json";
    let report = (Sandbox::new()
        .run(&Vec::from_iter(line.split(' ')))
        .exits(0))
    .json();
    let browsing = &report["browsing"][0];
    assert_eq!(
        (&browsing["names"], &browsing["devices"]),
        (&100.into(), &2.into())
    );
    for figure in ["page_seconds", "reconnection_seconds", "bytes_per_query"] {
        assert!(browsing[figure].as_f64().unwrap() > 0.0, "{figure}");
    }
}
