//! Runs the cases of a policy that attests with no `channel`. It has no circuits for R1CS.

use zkmbc_bundle::ProofSystem;
use zkmbc_driver::EngineKind;

use crate::case::{Case, Verdict};
use crate::corpus::Loaded;
use crate::error::{Finding, require};
use crate::{Engine, Error};

/// `None` if the engine is one for R1CS. It takes one cipher, since all share the parsers' circuits.
pub(crate) fn judge(
    engine: Engine,
    loaded: &Loaded,
) -> Result<Option<zkmbc_driver::Engine>, Error> {
    let kind = match engine {
        Engine::Reference => EngineKind::Reference,
        Engine::Ir => EngineKind::Ir,
        Engine::QuickSilver => EngineKind::Proving(ProofSystem::QuickSilver.name()),
        Engine::R1cs | Engine::Backend(_) => return Ok(None),
    };
    let mut policy = loaded.policy.clone();
    policy.channel.ciphers.truncate(1);
    Ok(Some(zkmbc_driver::Engine::new(
        kind,
        &policy,
        &loaded.sets,
    )?))
}

pub(crate) fn verdict(judge: &zkmbc_driver::Engine, case: &Case) -> Finding {
    require(case.tls.is_none(), "a recorded session holds no response")?;
    let verdict = Verdict::allow_if(judge.verdict(&case.records)?.allowed());
    require(
        verdict == case.expect,
        format!("expected {}, got {verdict}", case.expect),
    )
}
