use std::io;
use std::path::PathBuf;

use zkmbc_r1cs::Label;
use zkmbc_statement::CircuitId;

use crate::{FORMAT_VERSION, KeyFault, Kind, PublicKey};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// `file` is a path, or a description of bytes that have none.
    #[error("{file}: {fault}")]
    File { file: String, fault: Fault },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("there is no backend {0:?}; this release has {names}", names = crate::registry::names())]
    UnknownBackend(String),
    #[error(
        "this needs constraints or a proof that stands alone, and quicksilver has neither; use groth16 or spartan"
    )]
    OnBits,
    #[error("this needs a bundle that was compiled for quicksilver")]
    NotOnBits,
    #[cfg(feature = "quicksilver")]
    #[error(transparent)]
    Bits(#[from] zkmbc_bits::Error),
    #[error("the bundle has no circuit {0}")]
    NoCircuit(CircuitId),
    /// The policy does not allow the record, and no proof was made.
    #[error("the policy denies the record: {0}")]
    Denied(Denial),
    #[error("the handshake does not satisfy the opening circuit ({0})")]
    Opening(Label),
    #[error("the pad does not satisfy the pad circuit ({0})")]
    Pad(Label),
    #[error("{}: {fault}", path.display())]
    Key { path: PathBuf, fault: KeyFault },
    #[error("the operating system gave no randomness")]
    NoRandomness,
    #[error("{file} must be signed by {expected}, and is {}", signed_by(found))]
    Signer {
        file: String,
        found: Option<PublicKey>,
        expected: PublicKey,
    },
    #[error(
        "list version {offered} cannot replace version {held}: every change raises the version"
    )]
    Rollback { offered: u64, held: u64 },
    #[error("{0} is not what the bundle was compiled with")]
    Changed(String),
    #[error("{0} and {1} were not compiled or updated together; compile the policy again")]
    NotAPair(String, String),
    #[error("the delta does not apply: {0}")]
    Delta(String),
    #[error(transparent)]
    Backend(#[from] zkmbc_backend::Error),
    #[error(transparent)]
    Circuit(#[from] zkmbc_r1cs::Error),
    #[cfg(feature = "prover")]
    #[error(transparent)]
    Set(#[from] zkmbc_sets::Error),
    #[error(transparent)]
    Statement(#[from] zkmbc_statement::Error),
}

fn signed_by(signer: &Option<PublicKey>) -> String {
    signer.map_or("not signed".to_owned(), |key| format!("signed by {key}"))
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    #[error("cannot read it: {0}")]
    Read(io::Error),
    #[error("this is not a zkmbc bundle or delta; `zkmbc compile` writes bundles")]
    Foreign,
    #[error("the file is truncated: it has {found} bytes of at least {expected}; copy it again")]
    Truncated { found: u64, expected: u64 },
    #[error("this is a {found}, and a {expected} is needed")]
    WrongKind { found: Kind, expected: Kind },
    #[error(
        "the file has format version {0}, and this release reads up to {FORMAT_VERSION}; \
         upgrade zkmbc"
    )]
    NewerVersion(u16),
    #[error("the file needs {0}, which only a newer release knows; upgrade zkmbc")]
    NewerFeature(String),
    #[error(
        "the file needs the backend {0}, which this build leaves out; turn on the cargo feature `{0}`"
    )]
    BackendLeftOut(&'static str),
    #[error("its signature does not hold: the file was changed after it was signed")]
    BadSignature,
    #[error(
        "this is a client's own copy, which leaves out {0}; use the bundle that `zkmbc compile` wrote"
    )]
    LeftOut(String),
    #[error("the file is damaged: {0}")]
    Damaged(String),
}

impl Fault {
    pub(crate) fn damaged(what: impl ToString) -> Self {
        // Parsers quote the file, which is another party's text.
        let what = what.to_string();
        let printable = what.chars().map(|c| if c.is_control() { ' ' } else { c });
        Self::Damaged(printable.take(300).collect())
    }

    pub(crate) fn in_file(self, file: &str) -> Error {
        Error::File {
            file: file.to_owned(),
            fault: self,
        }
    }
}

/// Why a record cannot be proved. It holds nothing of the record's content.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Denial {
    #[error("it has {length} bytes, and max_record is {max_record}")]
    TooLong { length: usize, max_record: usize },
    #[error("it has {length} bytes, and max_request is {max_request}")]
    RequestTooLong { length: usize, max_request: usize },
    /// The first constraint that fails.
    #[error("{0}")]
    Constraint(Label),
}
