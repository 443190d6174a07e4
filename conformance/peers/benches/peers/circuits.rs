//! The circuits of the DoT example, each with a true assignment.

use std::path::Path;
use std::sync::Arc;

use zkmbc_backend::Backend;
use zkmbc_lang::Document;
use zkmbc_r1cs::{Assignment, R1cs, Scalar};
use zkmbc_statement::{Opening, Pad, RecordPublic, Role};

pub fn dot_example(backend: &dyn Backend) -> crate::Result<Vec<(String, Arc<R1cs>, Assignment)>> {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    let document = Document::read(&examples.join("dot-blocklist.zkmb"))?;
    let policy = document.policy(None)?;
    let sets = policy.load_sets(&examples, &Default::default())?;
    let forest = zkmbc_driver::trees(policy, &sets, &|_, _, _| ())?;
    let query = policy
        .tests
        .iter()
        .find(|test| test.allow)
        .ok_or("the example allows no query")?;

    let mut circuits = Vec::new();
    for (id, circuit) in zkmbc_driver::circuits(policy, backend)? {
        let (
            Opening {
                public,
                secret,
                key,
                ..
            },
            context,
        ) = (Opening::sample(id.cipher, 1), Scalar::from(1));
        let (record, length) = (
            RecordPublic::sealing(&key, 0, &query.records[0])?,
            id.max_record.unwrap_or(0),
        );
        let inputs = match id.role {
            Role::Opening => public.witness(context, &secret),
            Role::Pad => Pad::new(&key, 0, length).witness(context, &key),
            Role::Online => {
                record.online_witness(&Pad::new(&key, 0, length), context, &forest.roots())?
            }
            _ => record.witness(
                &policy.channel.with_max_record(length),
                context,
                &forest.roots(),
                &key,
            )?,
        };
        circuits.push((
            id.name(),
            circuit.r1cs().clone(),
            circuit.solve(&inputs, &forest)?,
        ));
    }
    Ok(circuits)
}
