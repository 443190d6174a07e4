//! A true statement for any circuit of a bundle.

use miette::IntoDiagnostic;
use zkmbc_bundle::Manifest;
use zkmbc_prover::{DryRun, Witness};
use zkmbc_r1cs::Inputs;
use zkmbc_statement::private::ListKey;
use zkmbc_statement::{CircuitId, EarlyOpening, Error, Opening, RecordPublic, Role, Source};

use super::subject::Subject;

/// The prover's inputs for a made-up connection whose first record is the subject's.
pub fn witness(
    manifest: &Manifest,
    id: CircuitId,
    subject: &Subject,
    list_key: Option<&ListKey>,
) -> miette::Result<Inputs> {
    let (policy, instance) = (zkmbc_driver::policy_of(manifest)?, manifest.instance());
    // A plan with no other size class, so that the machines choose this one.
    let (cipher, length) = (id.cipher, id.max_record.unwrap_or_default());
    let has_pad = matches!(id.role, Role::Pad | Role::Online);
    let pad = has_pad.then_some(CircuitId::pad(cipher, length));
    let plan = zkmbc_driver::plan(&policy, [id, id.over_http2(false)].into_iter().chain(pad));
    let source = match id.role {
        Role::Append | Role::Request => Some(Source::EarlierRecords {
            max_request: length,
        }),
        _ => pad.map(|_| Source::Pad { cipher, length }),
    };
    let over_http2 =
        zkmbc_parsers::example("doh_h2", &["example.org".to_owned()]).into_diagnostic()?;
    let content = if id.http2 {
        &over_http2
    } else {
        &subject.record
    };

    let witnesses = || -> Result<Vec<Witness>, Error> {
        let max_flight = manifest.channel.max_flight.unwrap_or(2048).max(4);
        let (opening, exchange, secret) = Opening::sample_exchange(cipher, 1, max_flight as u16);
        if id.role.is_opening() {
            return Ok(vec![
                zkmbc_prover::opening(&plan, &opening, Some(&(exchange, secret.into())))?,
                Witness::EarlyOpening(EarlyOpening::new(cipher, &secret, content)?),
            ]);
        }
        let record = RecordPublic::sealing(&opening.key, 0, content)?.offering_http2(id.http2);
        let mut connection = DryRun::new(plan.clone(), opening.key, list_key)?;
        let mut proofs = connection.record(&record, source)?;
        proofs.extend(connection.finish(&[content, &subject.response])?);
        Ok(proofs.into_iter().map(|it| it.witness).collect())
    };
    let help = "give the policy a short `test allow`, which fits every size class";
    let fail = |cause: &dyn std::fmt::Display| {
        miette::miette!(help = help, "cannot measure {id}: {cause}")
    };
    let witnesses = witnesses().map_err(|it| fail(&it))?;
    let witness = witnesses
        .iter()
        .find(|it| it.statement().circuit(&plan) == id);
    let witness = witness.ok_or_else(|| fail(&"the sample record does not fit it"))?;
    witness.inputs(&plan, &instance).map_err(|it| fail(&it))
}
