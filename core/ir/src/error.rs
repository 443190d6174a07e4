#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{op} does not apply to operands of sorts {sorts}")]
    Sorts { op: String, sorts: String },
    #[error("line {line}: {message}")]
    Text { line: usize, message: String },
    #[error(transparent)]
    Inputs(#[from] zkmbc_r1cs::Error),
}
