//! From a checked policy to IR. It reads the policy's text alone, never its lists.

use zkmbc_backend::Backend;
use zkmbc_gadgets::{
    RecordTerms, backlog, baseline_opening, bytes, early_opening, opening, pad, record, report,
    response, search, server_name,
};
use zkmbc_ir::{Builder, Computation, Sort, Target, Term};
use zkmbc_lang::{Extract, Policy};
use zkmbc_parsers::FieldRef;
use zkmbc_patterns::Pattern;
use zkmbc_protocols::{ValueTerms, http2};
use zkmbc_sets::salted::height_for;
use zkmbc_statement::{CircuitId, Role, input};

use crate::checks::Checks;
use crate::{Error, circuit_ids, plan, tree_uses};

pub fn elaborate(
    policy: &Policy,
    backend: &dyn Backend,
) -> Result<Vec<(CircuitId, Computation)>, Error> {
    let ids = circuit_ids(policy, backend)?.into_iter();
    ids.map(|id| Ok((id, computation(policy, id)?))).collect()
}

/// A circuit of any role, for any length up to the policy's `max_record`.
pub fn computation(policy: &Policy, id: CircuitId) -> Result<Computation, Error> {
    build(Builder::new(), policy, id, &Vec::from_iter(depths(policy)))
}

/// The shortcut opening, a record circuit or a piece of a stream, on bits.
pub fn computation_on_bits(policy: &Policy, id: CircuitId) -> Result<Computation, Error> {
    if let Some(feature) = plan(policy, []).feature_without_bits() {
        return Err(Error::NotOnBits(feature));
    }
    let heights = Vec::from_iter(depths(policy).map(height_for));
    match id.role {
        _ if policy.attests_exchange() => crate::exchange::build(policy, id, &heights),
        Role::Opening | Role::Record => {
            build(Builder::for_target(Target::Bits), policy, id, &heights)
        }
        role if role.is_of_stream() => crate::stream::build(policy, id, &heights),
        _ => Err(Error::NoCircuit(id)),
    }
}

fn depths(policy: &Policy) -> impl Iterator<Item = usize> {
    (tree_uses(policy).into_iter()).map(|it| policy.sets[it.set].depth())
}

/// `depths` has that of each tree.
fn build(
    b: Builder,
    policy: &Policy,
    id: CircuitId,
    depths: &[usize],
) -> Result<Computation, Error> {
    let channel = &policy.channel;
    if policy.attests_exchange() {
        return Err(Error::OnlyOnBits);
    }
    if !channel.has_place_for(id) || (id.http2 && !policy.reads_http2()) {
        return Err(Error::NoCircuit(id));
    }
    let (cipher, length) = (id.cipher, id.max_record.unwrap_or_default());
    let capacity = channel.backlog_len().unwrap_or_default();
    let watched: Result<Vec<_>, _> = channel.watched.iter().map(|it| Pattern::new(it)).collect();
    let watched = watched.map_err(zkmbc_statement::Error::from)?;
    let decide = |opened| enforce(&b, policy, id, opened, &watched, depths);
    match id.role {
        Role::Opening => opening::build(&b, cipher),
        Role::EarlyOpening => early_opening::build(&b, cipher),
        Role::BaselineOpening => baseline_opening::build(&b, cipher, length),
        Role::Record => decide(record::open(
            &b,
            cipher,
            &channel.with_max_record(length),
            depths.len(),
        )),
        Role::DuplexOpening => opening::build_duplex(&b, cipher),
        Role::Response => decide(record::open(&b, cipher, channel, depths.len())),
        Role::Pad => pad::build(&b, cipher, length),
        Role::Online => decide(pad::open(&b, length, depths.len())),
        Role::Append => backlog::append(&b, cipher, channel, capacity),
        Role::Request => decide(backlog::take(&b, length, capacity, depths.len())),
        _ => return Err(Error::NoCircuit(id)),
    }
    Ok(b.finish())
}

/// Asserts that the plaintext parses and passes every check. Checks that read the response are
/// the response circuit's, and all others are the record's.
fn enforce(
    b: &Builder,
    policy: &Policy,
    id: CircuitId,
    opened: record::Opened,
    watched: &[Pattern],
    depths: &[usize],
) {
    let (channel, request) = (&policy.channel, &opened.plaintext);
    let is_first = id
        .http2
        .then(|| b.stage("inputs", || b.public(input::IS_FIRST, Sort::Bool, 1)[0]));
    let response = channel
        .max_response
        .filter(|_| id.role == Role::Response)
        .map(|it| response::open(b, id.cipher, it));
    // One field at a time, so that each line is charged with what it adds.
    let extract = |Extract { field, line, .. }: &Extract| {
        let source = if field.is_of_response() {
            response.as_ref()
        } else {
            Some(request)
        };
        b.line(*line as u32, || match (source, is_first) {
            (None, _) => vec![ValueTerms::Number(b.byte(0))],
            (Some(source), Some(is_first)) => vec![http2::build(b, field, source, is_first)],
            (Some(source), None) => {
                zkmbc_protocols::build(b, std::slice::from_ref(field), source, channel.coverage)
            }
        })
    };
    let values = Vec::from_iter(policy.extracts.iter().flat_map(extract));
    // The request of a response has passed its own circuit.
    if let Some(line) = policy.line_of_bound_host().filter(|_| response.is_none()) {
        b.line(line as u32, || bind_host(b, policy, request));
    }
    let found = match watched {
        [] => Vec::new(),
        _ => search::watch(b, watched, &request.bytes, request.length),
    };
    if channel.max_response.is_some() {
        // The other circuit may be the only one that reads a tree.
        b.stage("inputs", || {
            opened
                .roots
                .iter()
                .for_each(|&root| zkmbc_gadgets::bind(b, root))
        });
    }
    let trees = opened
        .roots
        .into_iter()
        .zip(depths.iter().copied())
        .collect();
    let mut checks = Checks::new(b, policy, &values, found, trees);
    for check in policy
        .checks
        .iter()
        .filter(|it| policy.reads_response(it) == response.is_some())
    {
        checks.assert(check);
    }
    if !policy.logged.is_empty() {
        report::log(
            b,
            &Vec::from_iter(policy.logged.iter().map(|&it| spelt(b, &values[it]))),
        );
    }
    if response.is_some() {
        response::reveal(
            b,
            &Vec::from_iter(policy.reveals.iter().map(|&it| spelt(b, &values[it]))),
        );
    }
}

fn bind_host(b: &Builder, policy: &Policy, request: &RecordTerms) {
    let mut host = FieldRef::new("http", "host", None).expect("a field of the registry");
    if policy.extracts.iter().any(|it| it.field.is_wide()) {
        host = host.widened();
    }
    let value = zkmbc_protocols::build(b, &[host], request, policy.channel.coverage).remove(0);
    server_name::bind(b, &spelt(b, &value));
}

/// See [`zkmbc_statement::Spelling`].
pub(crate) fn spelt(b: &Builder, value: &ValueTerms) -> Vec<Term> {
    match value {
        ValueTerms::Name { key: bytes } | ValueTerms::Text { bytes, .. } => bytes.clone(),
        ValueTerms::Number(number) => bytes::big_endian(b, b.zext(*number, 64)),
    }
}
