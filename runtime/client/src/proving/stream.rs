//! Requests under policies that stream.

use zkmbc_lang::stream::{Record, Writer};

use super::Terms;
use crate::Error;

/// The records for the next bytes of a connection, unless a policy denies those.
pub(super) fn write(
    writer: &mut Writer,
    terms: &Terms,
    bytes: &[u8],
) -> Result<Vec<Record>, Error> {
    let policies = Vec::from_iter(terms.policies());
    let name = |at: usize| policies[at].bundle.manifest().name.clone();
    let rules = policies.iter().enumerate().map(|(at, policy)| {
        let unfit = |cause: &str| Error::Bundle { policy: name(at), cause: cause.into() };
        if !policy.plan().streams() {
            return Err(unfit("it needs each request in one record, and another policy here streams; give both a `channel`, or neither"));
        }
        let screen = terms.screen(policy).ok_or_else(|| unfit("this release cannot read its text"))?;
        Ok(screen.rules())
    });
    let written = writer.write(&rules.collect::<Result<Vec<_>, _>>()?, bytes);
    match written.denial {
        Some(denial) => Err(Error::Denied {
            policy: name(denial.policy),
            reason: denial.reason,
        }),
        None => Ok(written.records),
    }
}
