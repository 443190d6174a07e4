//! What a manifest or a delta's header says.

use serde_json::{Value, json};
use zkmbc_bundle::{Delta, Error, Manifest};

use crate::commands::check::counted;

/// The same facts for scripts and for people.
pub struct Report {
    pub json: Value,
    pub rows: Vec<(&'static str, String)>,
    pub text: Option<String>,
}

pub fn bundle(manifest: &Manifest) -> Report {
    let channel = &manifest.channel;
    let ciphers: Vec<&str> = channel.ciphers.iter().map(|it| it.name()).collect();
    let (ciphers, max_record, coverage) = (ciphers.join(" "), channel.max_record, channel.coverage);
    let mut rows = vec![
        ("policy", manifest.name.clone()),
        ("policy digest", manifest.policy_digest().to_string()),
        ("backend", manifest.backend.clone()),
        ("edition", manifest.edition.to_string()),
        ("setup digest", manifest.setup_digest().to_string()),
        ("scope", manifest.scope.to_string()),
        (
            "channel",
            [
                vec![format!(
                    "{ciphers}, max_record {max_record}, prove {coverage}"
                )],
                channel.extras(),
            ]
            .concat()
            .join(", "),
        ),
        ("list version", manifest.list_version.to_string()),
    ];
    let logged = Vec::from_iter(channel.logged.iter().map(|it| it.field.to_string()));
    rows.extend((channel.is_trial).then(|| {
        (
            "mode",
            "monitor: it stops nothing, and the middlebox learns each verdict".into(),
        )
    }));
    rows.extend((!logged.is_empty()).then(|| ("logs", logged.join(", "))));
    if manifest.plan().attests_exchange() {
        let always = ["the method", "the host", "the path"].into_iter();
        let chosen = channel.reveals.iter().map(|it| it.name.as_str());
        let shown = Vec::from_iter(always.chain(chosen)).join(", ");
        rows.push((
            "attests",
            format!("to one exchange, and reveals {}", shown.escape_debug()),
        ));
    }
    rows.extend(manifest.weaknesses().into_iter().map(|it| ("weakness", it)));
    for tree in &manifest.trees {
        let leaves = counted(tree.leaves, "leaf", "leaves");
        let (depth, root) = (tree.depth, tree.root_hex());
        rows.push(("tree", format!("{leaves}, depth {depth}, root {root}")));
    }

    let mut circuits = Vec::new();
    for circuit in &manifest.circuits {
        let (id, count, digest) = (circuit.id, circuit.constraints, circuit.digest);
        rows.push((
            "circuit",
            format!("{id}: {count} {}, digest {digest}", manifest.unit()),
        ));
        circuits.push(json!({
            "name": id.name(),
            "role": id.role,
            "cipher": id.cipher,
            "max_record": id.max_record,
            "constraints": count,
            "digest": digest,
        }));
    }

    let evidence: Vec<_> = (manifest.evidence.iter())
        .map(|entry| (entry, zkmbc_smt::proved_by(&entry.digest.0)))
        .collect();
    let proved = evidence.iter().filter(|(_, by)| by.is_some()).count();
    let mut summary = format!("{proved} of {} proved on this machine", evidence.len());
    if proved < evidence.len() {
        summary += "; `zkmbc smt POLICY` proves the rest";
    }
    rows.push(("evidence", summary));
    let mut entries = Vec::new();
    for (entry, solver) in evidence {
        let state = solver.as_ref().map_or("unchecked", |_| "proved");
        let (name, digest) = (&entry.name, entry.digest);
        rows.push(("", format!("{state:9}  {digest:.12}  {name}")));
        entries.push(json!({
            "name": name,
            "digest": digest,
            "proved": solver.is_some(),
            "solver": solver,
        }));
    }

    let json = json!({
        "name": manifest.name,
        "policy_digest": manifest.policy_digest(),
        "text_digest": zkmbc_r1cs::Digest::of(manifest.text.as_bytes()),
        "backend": manifest.backend,
        "edition": manifest.edition,
        "weaknesses": manifest.weaknesses(),
        "setup_digest": manifest.setup_digest(),
        "scope": manifest.scope.to_string(),
        "ciphers": channel.ciphers,
        "max_record": max_record,
        "prove": coverage,
        "mode": if channel.is_trial { "monitor" } else { "enforce" },
        "logged": logged,
        "list_version": manifest.list_version,
        "trees": manifest.trees,
        "circuits": circuits,
        "evidence": entries,
    });
    let text = Some(manifest.text.clone());
    Report { json, rows, text }
}

pub fn delta(delta: &Delta) -> Result<Report, Error> {
    let header = delta.header();
    let (from, to) = (header.from_version, header.to_version);
    let text = header.text.clone();
    let mut rows = vec![
        ("policy", header.name.clone()),
        ("policy digest", header.policy_digest.to_string()),
        ("setup digest", header.setup_digest.to_string()),
        ("list version", format!("{from} to {to}")),
        (
            "policy text",
            text.as_ref().map_or("unchanged", |_| "changed").into(),
        ),
    ];
    let mut trees = Vec::new();
    for (index, (before, after)) in header.from_trees.iter().zip(&header.to_trees).enumerate() {
        let changes = delta.change(index)?.len();
        let (count, root) = (counted(changes, "change", "changes"), after.root_hex());
        rows.push(("tree", format!("{count}, to root {root}")));
        trees.push(json!({"from": before, "to": after, "changes": changes}));
    }
    let json = json!({
        "name": header.name,
        "policy_digest": header.policy_digest,
        "setup_digest": header.setup_digest,
        "from_version": from,
        "to_version": to,
        "trees": trees,
    });
    Ok(Report { json, rows, text })
}
