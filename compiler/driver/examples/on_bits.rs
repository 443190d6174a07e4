//! Times the circuits on bits beside Spartan, with no network.
//! `cargo run --release -p zkmbc-driver --example on_bits`

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use zkmbc_bits::{Cells, Circuit, Statement, Table};
use zkmbc_driver::computation_on_bits;
use zkmbc_lang::{Document, Policy};
use zkmbc_lower::lower_to_bits;
use zkmbc_r1cs::{Inputs, NoOracle, Oracle, Scalar};
use zkmbc_sets::salted::{SaltedForest, SaltedTree};
use zkmbc_sets::{CanonicalName, NameSet};
use zkmbc_statement::{Cipher, CircuitId, Opening, RecordPublic};
use zkmbc_vole::{Prover, Verifier};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A padded query has 130 bytes. Spartan's circuit has room for 2 million names, whatever its list.
const POLICY: &str = r#"policy dns {
    scope port 853
    channel { cipher aes128 max_record 130 }
    set blocked = domains["blocked.example"] capacity 2000000
    check dot.qname not in blocked
}"#;
const NAMES: u64 = 2_000_000;

/// The seconds that each end has worked, and the bytes that both have sent.
#[derive(Default)]
struct Cost {
    prover: f64,
    verifier: f64,
    bytes: usize,
}

fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let (start, result) = (Instant::now(), work());
    *seconds += start.elapsed().as_secs_f64();
    result
}

fn report(name: &str, size: usize, runs: usize, cost: Cost) {
    let [prover, verifier] = [cost.prover, cost.verifier].map(|it| it * 1e3 / runs as f64);
    println!(
        "| {name} | {size} | {prover:.2} ms | {verifier:.2} ms | {} |",
        cost.bytes / runs
    );
}

#[derive(Default)]
struct Ends {
    prover: Prover,
    verifier: Verifier,
    cells: [Cells; 2],
    forest: SaltedForest,
    tables: Vec<Table>,
}

impl Ends {
    /// The cost includes that of the correlations.
    fn measure(
        &mut self,
        name: &str,
        circuit: &Circuit,
        inputs: &Inputs,
        runs: usize,
    ) -> Result<()> {
        let Self {
            prover,
            verifier,
            cells,
            forest,
            tables,
        } = self;
        let (bits, mut cost) = (circuit.witness_bits(), Cost::default());
        for _ in 0..runs {
            let mut next = timed(&mut cost.prover, || prover.request(bits));
            while let Some(message) = next {
                let reply = timed(&mut cost.verifier, || verifier.receive(&message))?;
                cost.bytes += message.len() + reply.len();
                next = timed(&mut cost.prover, || {
                    prover
                        .receive(&reply)
                        .map(|it| it.or_else(|| prover.request(bits)))
                })?;
            }
            let [ours, theirs] = cells.each_ref().map(|cells| Statement {
                context: b"",
                inputs,
                tables,
                cells,
            });
            let (proof, kept) = timed(&mut cost.prover, || {
                circuit.prove(prover.lease(bits)?, ours, forest)
            })?;
            let checked = timed(&mut cost.verifier, || {
                circuit.verify(verifier.lease(&proof, bits)?, theirs)
            })?;
            cost.bytes += proof.len();
            cells[0].extend(kept);
            cells[1].extend(checked);
        }
        report(name, bits, runs, cost);
        Ok(())
    }
}

fn on_spartan(
    name: &str,
    policy: &Policy,
    id: CircuitId,
    inputs: &Inputs,
    oracle: &dyn Oracle,
) -> Result<()> {
    const RUNS: usize = 5;
    let backend = zkmbc_bundle::backend("spartan")?;
    let circuit = zkmbc_driver::circuit(policy, id, backend.cost_model())?;
    let keys = backend.setup(circuit.r1cs(), &|_, _| ())?;
    let prover = backend.prover(circuit.r1cs().clone(), &keys.proving, &keys.verifying)?;
    let (verifier, public) = (
        backend.verifier(&keys.verifying)?,
        circuit.interface().pack(inputs)?,
    );
    let mut cost = Cost::default();
    prover.precompute();
    for _ in 0..RUNS {
        let assignment = timed(&mut cost.prover, || circuit.solve(inputs, oracle))?;
        let proof = timed(&mut cost.prover, || prover.prove(&assignment))?;
        timed(&mut cost.verifier, || verifier.verify(&public, &proof))?;
        cost.bytes += proof.len();
    }
    report(name, circuit.r1cs().constraints(), RUNS, cost);
    Ok(())
}

fn main() -> Result<()> {
    let policy = &Document::parse("dns.zkmb", POLICY)?.policies[0];
    let name = |it: u64| {
        CanonicalName::from_labels([
            format!("{:x}", it.wrapping_mul(0x9e37_79b9_7f4a_7c15)),
            "example".into(),
        ])
    };
    let allowed = NameSet::domains(
        (0..NAMES)
            .map(name)
            .collect::<std::result::Result<Vec<_>, _>>()?,
    )
    .complement();
    let mut seconds = 0.0;
    let tree = timed(&mut seconds, || SaltedTree::build(&allowed, rand::random()))?;
    println!(
        "Kernel: {}. The tree of {NAMES} names took {seconds:.2} s.",
        zkmbc_vole::kernel_name()
    );

    let ids = [
        CircuitId::opening(Cipher::Aes128),
        CircuitId::record(Cipher::Aes128, 130),
    ];
    let mut circuits = Vec::new();
    for id in ids {
        let mut seconds = 0.0;
        let lower = || -> Result<_> {
            Ok(lower_to_bits(&computation_on_bits(
                policy,
                id,
                &[tree.height()],
            )?)?)
        };
        let circuit = timed(&mut seconds, lower)?;
        let (steps, slots) = (circuit.program().steps.len(), circuit.program().slots);
        println!(
            "{} took {seconds:.2} s: {steps} steps, {slots} slots, {} bytes.",
            id.name(),
            circuit.size()
        );
        circuits.push(circuit);
    }

    let opening = Opening::sample(Cipher::Aes128, 1);
    let record = RecordPublic::sealing(
        &opening.key,
        0,
        &zkmbc_parsers::example("dot", &["www.example.org".to_owned()])?,
    )?;
    let inputs = record.inputs_on_bits(130, &tree.salt())?;
    let mut ends = Ends {
        tables: vec![Table::new(tree.table().clone())],
        forest: SaltedForest(vec![tree]),
        ..Ends::default()
    };
    println!(
        "\n| Proof | Bits or constraints | Prover | Verifier | Bytes |\n|---|--:|--:|--:|--:|"
    );
    let witness = opening.public.witness_on_bits(&opening.secret)?;
    ends.measure(
        "On bits: a new association and an opening",
        &circuits[0],
        &witness,
        1,
    )?;
    ends.measure("On bits: an opening", &circuits[0], &witness, 20)?;
    ends.measure("On bits: a query", &circuits[1], &inputs, 600)?;

    let context = Scalar::from(1);
    let forest = zkmbc_driver::trees(
        policy,
        &policy.load_sets(Path::new("."), &Default::default())?,
        &|_, _, _| (),
    )?;
    on_spartan(
        "Spartan: an opening",
        policy,
        ids[0],
        &opening.public.witness(context, &opening.secret),
        &NoOracle,
    )?;
    let witness = record.witness(&policy.channel, context, &forest.roots(), &opening.key)?;
    on_spartan("Spartan: a query", policy, ids[1], &witness, &forest)
}
