/// Why a message or a proof was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its case")]
pub enum Error {
    #[error("the association has ended, and a new one must be started")]
    Ended,
    #[error("the peer speaks version {0} of the correlation protocol, which is not known here")]
    Version(u8),
    #[error("the peer sent a message out of turn")]
    OutOfTurn,
    #[error("a message or a proof has {found} bytes, and must have {expected}")]
    Length { expected: usize, found: usize },
    #[error("a base transfer's key has a coefficient out of range")]
    BadKey,
    #[error("the prover's seed trees are not consistent")]
    SeedTrees,
    #[error("the prover's first correlations are not consistent")]
    Extension,
    #[error("the verifier's noise trees are not consistent")]
    NoiseTrees,
    #[error("too few correlations are ready")]
    Exhausted,
    #[error("a proof may have at most {} bits of witness", crate::MAX_WITNESS)]
    TooLong,
    #[error("the proof names correlations that are spent, or were never made")]
    Spent,
    #[error("the circuit has {used} bits of witness, and {leased} were leased")]
    Miscounted { leased: usize, used: usize },
    #[error("a cell belongs to another association")]
    ForeignCell,
    #[error("the witness does not satisfy the circuit")]
    Unsatisfied,
    #[error("the proof is not valid")]
    Invalid,
}
