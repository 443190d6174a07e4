//! A true statement for any circuit of a bundle.

use miette::IntoDiagnostic;
use zkmbc_bundle::Manifest;
use zkmbc_driver::{Asides, response_witness};
use zkmbc_r1cs::Inputs;
use zkmbc_statement::private::ListKey;
use zkmbc_statement::{
    Backlog, BaselinePublic, CircuitId, EarlyOpening, Opening, Pad, RecordPublic, Role,
};

use super::subject::Subject;

/// The prover's inputs for a made-up connection whose first record is the subject's.
pub fn witness(
    manifest: &Manifest,
    id: CircuitId,
    subject: &Subject,
    list_key: Option<&ListKey>,
) -> miette::Result<Inputs> {
    let (content, policy) = (&subject.record[..], zkmbc_driver::policy_of(manifest)?);
    let max_flight = manifest.channel.max_flight.unwrap_or(2048).max(4);
    let (opening, exchange, share_secret) =
        Opening::sample_exchange(id.cipher, 1, max_flight as u16);
    let (context, roots, key) = (manifest.context(), manifest.roots(), &opening.key);
    let (channel, length) = (&manifest.channel, id.max_record.unwrap_or_default());
    let over_http2 =
        zkmbc_parsers::example("doh_h2", &["example.org".to_owned()]).into_diagnostic()?;
    let content = if id.http2 { &over_http2 } else { content };
    let (record, pad) = (
        RecordPublic::sealing(key, 0, content).into_diagnostic()?,
        Pad::new(key, 0, length),
    );
    let inputs = match (id.role, Backlog::new(channel)) {
        (Role::Opening, _) => Ok(opening.public.witness(context, &opening.secret)),
        (Role::DuplexOpening, _) => Ok(opening.duplex().witness(context, &opening.secret)),
        (Role::Response, _) => {
            response_witness(&policy, key, &[content, &subject.response], context, &roots)
                .map(|it| it.1)
        }
        (Role::EarlyOpening, _) => {
            EarlyOpening::new(id.cipher, &share_secret, content).map(|it| it.witness(context))
        }
        (Role::BaselineOpening, _) => BaselinePublic::of(exchange, &opening).witness(
            context,
            length,
            &opening.secret,
            &share_secret,
        ),
        (Role::Pad, _) => Ok(pad.witness(context, key)),
        (Role::Online, _) => record.online_witness(&pad, context, &roots),
        (Role::Append, Some(empty)) => empty
            .with(content)
            .and_then(|full| empty.append_witness(&full, &record, channel, context, key)),
        (Role::Request, Some(empty)) => empty
            .with(content)
            .and_then(|full| full.request_witness(&empty, length, context, &roots)),
        _ => record.witness(&channel.with_max_record(length), context, &roots, key),
    };
    let inputs = inputs.and_then(|it| {
        Asides::new(channel, list_key, id.http2)?
            .of_next(content)?
            .added_to(it)
    });
    let help = "give the policy a short `test allow`, which fits every size class";
    inputs.map_err(|cause| miette::miette!(help = help, "cannot measure {id}: {cause}"))
}
