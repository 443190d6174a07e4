use zkmbc_r1cs::Label;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{what} cannot be turned into constraints ({place})")]
    Unsupported { what: &'static str, place: Label },
    #[error("a computation for the target {0:?} does not fit this lowering")]
    Target(zkmbc_ir::Target),
    #[error("wire {wire} is not fixed by the inputs and hints ({place})")]
    FreeWire { wire: usize, place: Label },
    #[error("no constraint depends on the public input `{0}`")]
    UnusedPublicInput(String),
    #[error(transparent)]
    Circuit(#[from] zkmbc_r1cs::Error),
}
