//! Requests under policies that stream.

use zkmbc_lang::stream::{Record, Writer};

use super::{PolicySlot, Terms};
use crate::Error;

pub(super) struct StreamDenial {
    /// The place of its policy among those that were given.
    pub place: usize,
    pub error: Error,
}

/// The records for the next bytes of a connection, unless one of `policies` denies those.
pub(super) fn write(
    writer: &mut Writer,
    terms: &Terms,
    policies: &[PolicySlot],
    bytes: &[u8],
) -> Result<Result<Vec<Record>, StreamDenial>, Error> {
    let rules = policies.iter().map(|policy| {
        let unfit = |cause: &str| Error::Bundle { policy: policy.name(), cause: cause.into() };
        if !policy.plan().streams() {
            return Err(unfit("it needs each request in one record, and another policy here streams; give both a `channel`, or neither"));
        }
        let screen = terms.screen(policy).ok_or_else(|| unfit("this release cannot read its text"))?;
        Ok(screen.rules())
    });
    let written = writer.write(&rules.collect::<Result<Vec<_>, _>>()?, bytes);
    let Some(denial) = written.denial else {
        return Ok(Ok(written.records));
    };
    // What no stream can carry is denied even when only conceded trials are left.
    let policy = policies
        .get(denial.policy)
        .cloned()
        .or_else(|| terms.policies().next());
    let error = policy.map_or(Error::PoliciesChanged, |it| {
        it.denied(denial.line, denial.reason)
    });
    Ok(Err(StreamDenial {
        place: denial.policy,
        error,
    }))
}
