/// A mistake in naming a field or in describing an example request.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("there is no protocol {0:?}")]
    UnknownProtocol(String),
    #[error("`{protocol}` has no field {field:?}")]
    UnknownField {
        protocol: &'static str,
        field: String,
    },
    #[error("`{0}` takes no argument")]
    UnexpectedArgument(&'static str),
    #[error("`{0}` needs an argument, as in {0}(\"name\")")]
    MissingArgument(&'static str),
    #[error("{0:?} is not a header name: write 1 to 64 letters, digits and hyphens")]
    HeaderName(String),
    #[error("{0:?} is not a parameter's name: write 1 to 64 letters, digits and `-_.`")]
    ParameterName(String),
    #[error(
        "{0:?} is not a JSON path: write up to 8 steps of plain keys and indexes, and at most one [*], as in \"items[0].price\""
    )]
    JsonPath(String),
    #[error(transparent)]
    Pattern(#[from] zkmbc_patterns::Error),
    #[error("there is no kind of request {0:?}")]
    UnknownExample(String),
    #[error("wrong number of arguments: write {0}")]
    ExampleUsage(&'static str),
    #[error("{text:?} is not a domain name: {reason}")]
    Name { text: String, reason: String },
    #[error("{0:?} is not a query type: write a name such as AAAA, or a number up to 65535")]
    QueryType(String),
    #[error("the record is not hexadecimal: {0}")]
    Hex(String),
}

/// Why a record does not parse. It holds nothing of the record, so it may be logged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Malformed(pub(crate) &'static str);

impl Malformed {
    /// The name of the guard that denies such records in the circuit.
    pub fn reason(self) -> &'static str {
        self.0
    }

    pub(crate) fn unless(self, holds: bool) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(self) }
    }
}

impl std::fmt::Display for Malformed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Malformed {}
