//! The verdict of a stream's circuits, on a client that sends what the policy denies.

use std::collections::HashMap;

use rayon::prelude::*;
use zkmbc_bundle::Bundles;
use zkmbc_ir::Computation;
use zkmbc_lang::stream::{Record, Rules, Writer};
use zkmbc_lang::{Policy, Sets};
use zkmbc_prover::ProvingMachine;
use zkmbc_r1cs::{Inputs, Label};
use zkmbc_sets::salted::SaltedForest;
use zkmbc_statement::{Cipher, CircuitId, Opening, Plan, RecordPublic, input};

use super::{Judgement, LocalConnection};
use crate::{Error, computation_on_bits, piece_sizes, plan, program_ids, salted_trees, seal_piece};

/// A stream's circuits as IR, with the cells in the clear.
pub struct StreamInIr {
    plan: std::sync::Arc<Plan>,
    forest: SaltedForest,
    circuits: HashMap<CircuitId, Computation>,
}

impl StreamInIr {
    /// For these of the policy's ciphers.
    pub fn new(policy: &Policy, sets: &Sets, ciphers: &[Cipher]) -> Result<Self, Error> {
        let mut ids = program_ids(policy)?;
        ids.retain(|it| it.role.is_of_stream() && ciphers.contains(&it.cipher));
        let built = ids
            .par_iter()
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

    /// Of records with any content. A denial counts them from 1.
    pub fn judge(&self, cipher: Cipher, records: &[Record]) -> Result<Judgement, Error> {
        let key = Opening::sample(cipher, 0).key;
        let mut machine = ProvingMachine::new(self.plan.clone(), key.clone())?;
        let salts = Vec::from_iter(self.forest.0.iter().flat_map(|it| it.salt()));
        let declared = self.circuits.values().flat_map(|it| &it.interface().inputs);
        let states =
            declared.filter(|it| [input::HEAD_STATE, input::BODY_STATE].contains(&&*it.name));
        let mut cells = states.fold(Inputs::new(), |all, it| {
            all.with(&it.name, (0..it.count).map(|_| 0u64))
        });
        for (number, record) in (1..).zip(records) {
            let owed = RecordPublic::sealing(&key, number as u64 - 1, &record.content)
                .and_then(|public| seal_piece(&mut machine, public, record))
                .and_then(|it| {
                    Ok((
                        it.inputs_on_bits(&self.plan, &salts)?,
                        it.statement().circuit(&self.plan),
                    ))
                });
            let (inputs, id) = match owed {
                Ok(owed) => owed,
                Err(cause) => return Ok(Judgement::unprovable(number, cause)),
            };
            let Some(circuit) = self.circuits.get(&id) else {
                return Ok(Judgement::unprovable(number, Error::NoCircuit(id)));
            };
            let values = circuit.evaluate(&inputs.merged(&cells), &self.forest)?;
            if let Some(failed) = values.failures().next() {
                let (stage, line) = (failed.origin.stage.to_string(), failed.origin.line);
                return Ok(Judgement::failing(
                    number,
                    Label {
                        stage,
                        line,
                        guard: Some(failed.guard.clone()),
                    },
                ));
            }
            for (name, terms) in circuit.kept() {
                cells = cells.with(name, terms.iter().map(|&it| values.value(it).word()));
            }
        }
        Ok(Judgement::Allow)
    }
}

/// What has no records at all is denied as it is. All else is left to `judge`.
pub(super) fn judge(
    rules: Rules,
    (plan, cipher): (&Plan, Cipher),
    given: &[impl AsRef<[u8]>],
    judge: impl FnOnce(&[Record]) -> Result<Judgement, Error>,
) -> Result<Judgement, Error> {
    let (mut writer, mut records, mut numbers) = (
        Writer::new(piece_sizes([plan], cipher)),
        Vec::new(),
        Vec::new(),
    );
    let mut unprovable = None;
    for (number, bytes) in (1..).zip(given) {
        let written = writer.write(&[rules], bytes.as_ref());
        records.extend(written.records);
        numbers.resize(records.len(), number);
        let is_last = written.denial.is_some() || number == given.len();
        let is_judged = written.denial.as_ref().is_some_and(|it| it.line.is_some());
        let denial = written
            .denial
            .or(writer.unfinished())
            .filter(|_| is_last && !is_judged);
        unprovable = denial.map(|it| Judgement::unprovable(number, it.reason));
        if is_last {
            break;
        }
    }
    Ok(match judge(&records)? {
        Judgement::Deny {
            record,
            line,
            reason,
        } => Judgement::Deny {
            record: numbers[record - 1],
            line,
            reason,
        },
        _ => unprovable.unwrap_or(Judgement::Allow),
    })
}

pub(super) fn prove(
    bundles: &Bundles,
    cipher: Cipher,
    records: &[Record],
) -> Result<Judgement, Error> {
    let mut connection = LocalConnection::open(bundles, &Opening::sample(cipher, 0))?;
    let mut numbered = (0..).zip(records);
    let denial =
        numbered.find_map(|(sequence, it)| connection.judge_piece(sequence, it).transpose());
    denial.unwrap_or(Ok(Judgement::Allow))
}
