use zkmbc_statement::{CircuitId, Feature};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("line {line}: set {name}: {cause}")]
    Set {
        name: String,
        line: usize,
        cause: Box<zkmbc_sets::Error>,
    },
    #[error("circuit {id}: {cause}")]
    Circuit {
        id: CircuitId,
        cause: zkmbc_lower::Error,
    },
    #[error("the policy has no circuit {0}")]
    NoCircuit(CircuitId),
    #[error("the backend quicksilver cannot prove {}; use groth16 or spartan for this policy", .0.name())]
    NotOnBits(Feature),
    #[error(
        "only quicksilver attests under a policy with no `channel`; for groth16 or spartan, give it one with `max_response`"
    )]
    OnlyOnBits,
    #[error(
        "circuit {id} has {bits} bits of witness, and quicksilver proves at most {}; `zkmbc stats --backend quicksilver` shows what each line costs",
        zkmbc_vole::MAX_WITNESS
    )]
    TooManyBits { id: CircuitId, bits: usize },
    #[error("the bundle does not match the policy text that it holds: {0}")]
    Mismatch(String),
    #[error("there is no engine {name:?}; choose one of {known}")]
    UnknownEngine { name: String, known: String },
    #[error("the ciphers of the policy give different verdicts")]
    CiphersDisagree,
    #[error(transparent)]
    Evidence(#[from] zkmbc_smt::Error),
    #[error(transparent)]
    Bundle(#[from] zkmbc_bundle::Error),
    #[error(transparent)]
    Backend(#[from] zkmbc_backend::Error),
    #[error(transparent)]
    Statement(#[from] zkmbc_statement::Error),
    #[error(transparent)]
    Ir(#[from] zkmbc_ir::Error),
    #[error(transparent)]
    Witness(#[from] zkmbc_r1cs::Error),
}
