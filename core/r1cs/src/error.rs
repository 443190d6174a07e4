#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the circuit is damaged: {0}")]
    Malformed(&'static str),
    #[error("the circuit has format version {0}, which this release cannot read")]
    Version(u32),
    #[error("the circuit's input `{0}` was not given")]
    MissingInput(String),
    #[error("the circuit's input `{name}` takes {expected} values, not {given}")]
    InputCount {
        name: String,
        expected: usize,
        given: usize,
    },
    #[error("value {index} of the circuit's input `{name}` does not fit its type")]
    InputRange { name: String, index: usize },
    #[error("set {set} answered a lookup with {given} values, not {expected}")]
    LookupAnswer {
        set: usize,
        expected: usize,
        given: usize,
    },
}
