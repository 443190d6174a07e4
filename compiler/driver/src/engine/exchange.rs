//! The verdict of an exchange's circuits, on a client that tries what the policy denies.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rayon::prelude::*;
use zkmbc_bundle::{Association, Bundles, ExchangeCells};
use zkmbc_ir::Computation;
use zkmbc_lang::{Policy, Sets};
use zkmbc_parsers::exchange::{Request, ResponseRecords};
use zkmbc_r1cs::{Inputs, Label};
use zkmbc_sets::salted::SaltedForest;
use zkmbc_statement::exchange::{ALERT, APPLICATION_DATA, CLOSE_NOTIFY, Held, Records, Script};
use zkmbc_statement::{Cipher, CircuitId, Opening, Plan, ServerName, TrafficKey, input};
use zkmbc_vole::Prover;

use super::Judgement;
use super::on_bits::lease;
use crate::{Error, computation_on_bits, plan, program_ids, salted_trees};

const TLS_RECORD: usize = 1 << 14;

/// An exchange's circuits as IR, with the cells in the clear.
pub struct ExchangeInIr {
    plan: Arc<Plan>,
    forest: SaltedForest,
    circuits: HashMap<CircuitId, Computation>,
}

impl ExchangeInIr {
    /// For these of the policy's ciphers.
    pub fn new(policy: &Policy, sets: &Sets, ciphers: &[Cipher]) -> Result<Self, Error> {
        let ids = program_ids(policy)?;
        let built = (ids.par_iter())
            .filter(|it| it.role.reads_plaintext() || ciphers.contains(&it.cipher))
            .map(|&id| Ok((id, computation_on_bits(policy, id)?)));
        Ok(Self {
            circuits: built.collect::<Result<_, Error>>()?,
            plan: plan(policy, ids),
            forest: salted_trees(policy, sets, None)?,
        })
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Gives the first guard that fails in one connection's scripts. `witness` is the opening's.
    pub fn failure(&self, scripts: &[Script], witness: &Inputs) -> Result<Option<Label>, Error> {
        let zeros = |name: &str| {
            let mut declared = self.circuits.values().flat_map(|it| &it.interface().inputs);
            Some(vec![0; declared.find(|it| it.name == name)?.count as usize])
        };
        let mut held = Held::<Vec<u64>>::new(zeros, |parts, length| {
            let bytes = parts.iter().flat_map(|(cell, it)| &cell[it.clone()]);
            bytes
                .copied()
                .chain(std::iter::repeat(0))
                .take(length)
                .collect()
        });
        let salts = Vec::from_iter(self.forest.0.iter().flat_map(|it| it.salt()));
        for step in scripts
            .iter()
            .flat_map(|it| (0..it.steps()).map(|at| it.step(at)))
        {
            let circuit =
                (self.circuits.get(&step.circuit)).ok_or(Error::NoCircuit(step.circuit))?;
            let given = (step.inputs.clone().merged(witness)).with_bytes(input::ROOTS, &salts);
            let failure = held.advance(&step, |cells| {
                let inputs =
                    (cells.iter()).fold(given, |all, (name, it)| all.with(name, it.clone()));
                let values = circuit.evaluate(&inputs, &self.forest)?;
                let words =
                    |terms: &Vec<_>| terms.iter().map(|&it| values.value(it).word()).collect();
                let kept = (circuit.kept().iter()).map(|(name, it)| (name.clone(), words(it)));
                Ok::<_, Error>((values.failures().next(), BTreeMap::from_iter(kept)))
            })?;
            if let Some(failed) = failure {
                return Ok(Some(Label {
                    stage: failed.origin.stage.to_string(),
                    line: failed.origin.line,
                    guard: Some(failed.guard.clone()),
                }));
            }
        }
        Ok(None)
    }

    pub(super) fn judge(
        &self,
        policy: &Policy,
        cipher: Cipher,
        given: &[impl AsRef<[u8]>],
    ) -> Result<Judgement, Error> {
        Ok(match scripts(policy, &self.plan, cipher, given) {
            Ok((scripts, witness)) => (self.failure(&scripts, &witness)?)
                .map_or(Judgement::Allow, |it| Judgement::failing(1, it)),
            Err(cause) => Judgement::unprovable(1, cause),
        })
    }
}

/// The prover is made to try, so only the verifier says no.
pub(super) fn prove(
    bundles: &Bundles,
    policy: &Policy,
    cipher: Cipher,
    given: &[impl AsRef<[u8]>],
) -> Result<Judgement, Error> {
    let manifest = bundles.prover.manifest();
    let (scripts, witness) = match scripts(policy, manifest.plan(), cipher, given) {
        Ok(all) => all,
        Err(cause) => return Ok(Judgement::unprovable(1, cause)),
    };
    let mut verifier = Association::start().expect("the feature `prover` brings it");
    let (mut prover, [mut own, mut others]) =
        (Prover::new(), [manifest; 2].map(ExchangeCells::new));
    for step in scripts
        .iter()
        .flat_map(|it| (0..it.steps()).map(|at| it.step(at)))
    {
        let lease = lease(
            &mut prover,
            &mut verifier,
            bundles.prover.step_bits(step.circuit)?,
        )?;
        let (proof, _) = (bundles.prover).prove_step((&step, &witness), lease, &mut own)?;
        if (verifier.verify_step(&bundles.verifier, &step, &proof, &mut others)).is_err() {
            let role = step.circuit.role;
            return Ok(Judgement::unprovable(
                1,
                format!("the verifier rejects the proof of {role}"),
            ));
        }
    }
    Ok(Judgement::Allow)
}

/// Those of a made-up connection, and its opening's witness. What has no outline is an error.
fn scripts(
    policy: &Policy,
    plan: &Plan,
    cipher: Cipher,
    given: &[impl AsRef<[u8]>],
) -> Result<([Script; 3], Inputs), Box<dyn std::error::Error>> {
    let (opening, reveals) = (Opening::sample(cipher, 0), &policy.channel.reveals);
    let (_, opened, witness) = opening.for_attestor()?;
    let request = Request::read(given.first().map_or(&[], AsRef::as_ref))?;
    let host = ServerName::new(request.head.host.as_bytes()).ok_or("Host is not a name")?;
    let (outline, bytes) = (request.outline(reveals)?, request.bytes());
    outline.revealed(plan, &host)?;
    let records = sealed(
        &opening.key,
        bytes.chunks(TLS_RECORD).map(|it| (APPLICATION_DATA, it)),
    )?;
    let asked = outline.script(plan, cipher, &host, records)?;

    let data = given
        .iter()
        .skip(1)
        .flat_map(|it| it.as_ref().chunks(TLS_RECORD));
    let contents = (data.map(|it| (APPLICATION_DATA, it))).chain([(ALERT, &CLOSE_NOTIFY[..])]);
    let mut reader =
        ResponseRecords::new(opening.server_key.clone(), policy.response_reader(&request));
    for payload in sealed(&opening.server_key, contents)?.payloads() {
        if reader.push(payload)? {
            break;
        }
    }
    let received = reader.finish()?;
    // The circuits must find a fault by themselves.
    let reading = policy.body_query().read(&received.response.body);
    let values = reading.map_or_else(|_| vec!["0".to_owned(); reveals.len()], |it| it.revealed);
    let outline = received.complete(received.response.outline(reveals, values)?);
    let answered = outline.script(plan, cipher, &request.head.method, (received.records, 0))?;
    Ok(([opened, asked, answered], witness))
}

fn sealed<'a>(
    key: &TrafficKey,
    contents: impl Iterator<Item = (u8, &'a [u8])>,
) -> Result<Records, zkmbc_statement::Error> {
    let seal = |(sequence, (kind, content))| Ok(key.seal_as(sequence, content, kind)?.split_off(5));
    (0..).zip(contents).map(seal).collect()
}
