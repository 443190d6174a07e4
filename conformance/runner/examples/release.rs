//! Writes `conformance/released/VERSION`: bundles and proofs that later releases must still take.

use std::error::Error;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use zkmbc_backend::Backend;
use zkmbc_bundle::{Bundles, Parts, write_atomically};
use zkmbc_ir::{Builder, Sort};
use zkmbc_lang::Document;
use zkmbc_lists::ListOptions;
use zkmbc_r1cs::{Circuit, Scalar, scalar};
use zkmbc_sets::{CanonicalName, Forest, NameSet, Tree};
use zkmbc_statement::{
    Channel, Cipher, CircuitId, Coverage, Edition, Opening, Pad, Reads, RecordPublic, Scope,
    TrafficKey, input,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CIPHER: Cipher = Cipher::ChaCha20;
const SEQUENCE: u64 = 2;
/// A larger bundle of a real policy is left out of the repository.
const MAX_BUNDLE: u64 = 100_000;

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folder = root
        .join("conformance/released")
        .join(env!("CARGO_PKG_VERSION"));
    fs::create_dir_all(&folder)?;
    let mut entries = Vec::new();
    for &backend in zkmbc_bundle::backends() {
        let release = Release {
            folder: &folder,
            backend,
            opening: Opening::sample(CIPHER, 0),
        };
        entries.extend(release.example(&root.join("examples"))?);
        entries.push(release.tiny()?);
    }
    let lines: String = entries.iter().map(|entry| format!("{entry}\n")).collect();
    Ok(write_atomically(folder.join("index.jsonl"), lines)?)
}

struct Release<'a> {
    folder: &'a Path,
    backend: &'static dyn Backend,
    opening: Opening,
}

impl Release<'_> {
    /// The DoT example's verifier bundle, with a proof of each role.
    fn example(&self, examples: &Path) -> Result<Vec<Value>> {
        let document = Document::read(&examples.join("dot-blocklist.zkmb"))?;
        let policy = document.policy(None)?;
        let sets = policy.load_sets(examples, &ListOptions::default())?;
        let bundles = zkmbc_driver::compile(policy, &sets, self.backend, None, &|_, _, _| {})?;
        if bundles.verifier.size() > MAX_BUNDLE {
            eprintln!(
                "{}: the example's verifier bundle is too large to keep",
                self.backend.name()
            );
            return Ok(Vec::new());
        }
        let verifier = self.write("dot.verifier", bundles.verifier.to_bytes()?)?;

        let Opening { public, secret, .. } = &self.opening;
        let proof = self.write(
            "dot-opening.proof",
            bundles.prover.prove_opening(public, secret)?,
        )?;
        // The statement takes only Finished from the record, so the rest is left zero.
        let payload = [
            &vec![0; public.offset.into()][..],
            &public.finished_ciphertext,
            &[0; 17],
        ]
        .concat();
        let mut opening = self.entry(
            "the DoT example's opening",
            &verifier,
            &proof,
            &payload,
            public.sequence,
        );
        opening["opening"] = json!({
            "hello_hash": hex::encode(&public.hello_hash),
            "offset": public.offset,
            "inner_states": hex::encode(public.inner_states.to_bytes()),
            "disclosure": public.disclosure.as_ref().map(|it| hex::encode(it.to_bytes())),
        });

        let query = zkmbc_parsers::example("dot", &["example.org".into()])?;
        let (payload, proof) = self.prove(&bundles, &query)?;
        let proof = self.write("dot-record.proof", proof)?;
        let entry = |name, proof: &str| self.entry(name, &verifier, proof, &payload, SEQUENCE);
        let record = entry("the DoT example's record", &proof);

        let length = bundles.prover.manifest().pad_length(CIPHER);
        let pad = Pad::new(self.key(), SEQUENCE, length.ok_or("the example has pads")?);
        let public = RecordPublic::sealing(self.key(), SEQUENCE, &query)?;
        let proof = bundles.prover.prove_online(&public, &pad)?;
        let proof = self.write("dot-online.proof", proof)?;
        let mut online = entry("the DoT example's pad and online proof", &proof);
        online["pad"] = json!({
            "length": pad.public().length,
            "commitment": big_endian(&pad.public().pad_commitment),
            "proof": hex::encode(bundles.prover.prove_pad(&pad, self.key())?),
        });
        Ok(vec![opening, record, online])
    }

    /// Both bundles and a delta. Real proving keys are far too large, so the circuit is a toy.
    fn tiny(&self) -> Result<Value> {
        let channel = Channel::new(vec![CIPHER], 2, Coverage::EveryRecord);
        let circuit = tiny_circuit(self.backend)?;
        let parts = Parts {
            name: "tiny".into(),
            text: "# Its circuits come from no policy, and protect nothing.\n".into(),
            backend: self.backend,
            scope: Scope::And(vec![
                Scope::Port(853),
                Scope::Address("192.0.2.0/24".parse()?),
            ]),
            circuits: vec![
                (CircuitId::opening(CIPHER), circuit.clone()),
                (CircuitId::record(CIPHER, channel.max_record), circuit),
            ],
            channel,
            edition: Edition::NEWEST,
            reads: Reads::default(),
            forest: forest(&["a.example"])?,
            list_key: None,
            evidence: Vec::new(),
        };
        let text = parts.text.clone();
        let first = Bundles::build(parts, None, &|_, _, _| {})?;
        let update = first
            .update(&text, forest(&["a.example", "b.example"])?)?
            .ok_or("the list has changed")?;

        let verifier = self.write("tiny.verifier", update.bundles.verifier.to_bytes()?)?;
        let (payload, proof) = self.prove(&update.bundles, b"ok")?;
        let proof = self.write("tiny.proof", proof)?;
        let mut entry = self.entry(
            "a tiny circuit's bundles and delta",
            &verifier,
            &proof,
            &payload,
            SEQUENCE,
        );
        entry["prover"] = json!({
            "bundle": self.write("tiny.prover", first.prover.to_bytes()?)?,
            "delta": self.write("tiny.delta", update.delta.to_bytes()?)?,
            "key": hex::encode(self.key().key()),
            "iv": hex::encode(self.key().iv()),
        });
        Ok(entry)
    }

    fn key(&self) -> &TrafficKey {
        &self.opening.key
    }

    /// A record's payload and its proof.
    fn prove(&self, bundles: &Bundles, content: &[u8]) -> Result<(Vec<u8>, Vec<u8>)> {
        let payload = self.key().seal(SEQUENCE, content)?.split_off(5);
        let public = RecordPublic::new(CIPHER, &payload, SEQUENCE, self.key().commitment())?;
        Ok((payload, bundles.prover.prove_record(&public, self.key())?))
    }

    fn write(&self, name: &str, bytes: Vec<u8>) -> Result<String> {
        let name = format!("{}-{name}", self.backend.name());
        write_atomically(self.folder.join(&name), bytes)?;
        Ok(name)
    }

    fn entry(
        &self,
        name: &str,
        verifier: &str,
        proof: &str,
        payload: &[u8],
        sequence: u64,
    ) -> Value {
        json!({
            "version": 1,
            "name": name,
            "backend": self.backend.name(),
            "verifier": verifier,
            "proof": proof,
            "cipher": CIPHER,
            "payload": hex::encode(payload),
            "sequence": sequence,
            "commitment": big_endian(&self.key().commitment()),
        })
    }
}

fn big_endian(element: &Scalar) -> String {
    let mut bytes = scalar::to_bytes(element);
    bytes.reverse();
    hex::encode(bytes)
}

/// It has bit, word and field wires, and reads public and private inputs of a record.
fn tiny_circuit(backend: &dyn Backend) -> Result<Circuit> {
    let b = Builder::new();
    let [context, commitment] =
        [input::CONTEXT, input::COMMITMENT].map(|name| b.public(name, Sort::Field, 1)[0]);
    let sequence = b.public(input::SEQUENCE, Sort::BitVector(8), 1)[0];
    let plaintext = b.private(input::PLAINTEXT, Sort::BitVector(8), 2);
    let product = b.field_mul(context, commitment);
    b.assert_eq(
        "the product is the hint",
        b.hint("product", product),
        product,
    );
    let larger = b.ite(
        b.ult(plaintext[0], plaintext[1]),
        plaintext[1],
        plaintext[0],
    );
    b.assert_eq(
        "the sum is right",
        b.add(larger, b.bv_xor(plaintext[1], sequence)),
        b.byte(b'o' + (b'k' ^ SEQUENCE as u8)),
    );
    Ok(zkmbc_lower::lower(&b.finish(), backend.cost_model())?)
}

fn forest(domains: &[&str]) -> Result<Forest> {
    let names = domains.iter().map(|name| CanonicalName::parse(name));
    let set = NameSet::domains(names.collect::<std::result::Result<Vec<_>, _>>()?);
    Ok(Forest::new(vec![Tree::build(&set, 1, &|_, _| {})?]))
}
