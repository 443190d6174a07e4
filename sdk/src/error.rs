//! The one error type, and the errors of the layers below that it carries.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

pub use zkmbc_backend::Error as BackendError;
pub use zkmbc_bundle::{AttestationError, Error as BundleError};
#[cfg(feature = "prover")]
pub use zkmbc_client::Error as ClientError;
#[cfg(feature = "compiler")]
pub use zkmbc_driver::Error as CompilerError;
#[cfg(feature = "compiler")]
pub use zkmbc_lang::{Diagnostic, Diagnostics};
#[cfg(feature = "compiler")]
pub use zkmbc_parsers::Error as RecordError;
#[cfg(feature = "verifier")]
pub use zkmbc_wire::RulesError;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Every error of a re-exported type converts into it with `?`.
///
/// Some messages go on in [`std::error::Error::source`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read.
    #[error("cannot read {}", .0.display())]
    Read(PathBuf, #[source] io::Error),
    /// The processor or a proof system cannot do what was asked.
    #[error(transparent)]
    Backend(#[from] BackendError),
    /// A bundle, a delta or a key cannot be read, written or used.
    #[error(transparent)]
    Bundle(#[from] BundleError),

    /// Nothing answers at an admin address.
    #[error("cannot reach {0}: {1}")]
    Unreachable(SocketAddr, io::Error),
    /// Another program answers at an admin address.
    #[error("{0} does not answer with zkmbc's status")]
    NoStatus(SocketAddr),

    /// The bundles cannot be enforced together.
    #[cfg(feature = "verifier")]
    #[error(transparent)]
    Rules(#[from] RulesError),
    /// The middlebox refuses a connection.
    #[cfg(feature = "verifier")]
    #[error(transparent)]
    Refused(#[from] zkmbc_wire::Refusal),
    /// An attestation shows nothing.
    #[error(transparent)]
    Attestation(#[from] AttestationError),
    /// A file is not an attestation.
    #[cfg(feature = "verifier")]
    #[error("{}", .0.display())]
    AttestationFile(PathBuf, #[source] AttestationError),

    /// The client refuses a bundle, cannot start, or cannot deliver a request.
    #[cfg(feature = "prover")]
    #[error(transparent)]
    Client(#[from] ClientError),
    /// The policy of this name cannot be used for an attestation.
    #[cfg(feature = "prover")]
    #[error("policy {0} does not read `response`, so it attests to nothing")]
    AttestsNothing(String),
    /// The system has no root certificates.
    #[cfg(feature = "prover")]
    #[error("this system trusts no certificate")]
    NoSystemCertificates,
    /// A file of root certificates is unreadable or damaged.
    #[cfg(feature = "prover")]
    #[error("cannot read certificates from {}", .0.display())]
    Certificates(PathBuf, #[source] Box<dyn std::error::Error + Send + Sync>),
    /// A file of root certificates holds none.
    #[cfg(feature = "prover")]
    #[error("{} holds no certificate in PEM form", .0.display())]
    NoCertificates(PathBuf),

    /// A policy or one of its lists has mistakes, each with its place.
    #[cfg(feature = "compiler")]
    #[error(transparent)]
    Policy(#[from] Diagnostics),
    /// The kind and the arguments describe no record.
    #[cfg(feature = "compiler")]
    #[error(transparent)]
    Record(#[from] RecordError),
    /// A checked policy cannot be made into trees or circuits.
    #[cfg(feature = "compiler")]
    #[error(transparent)]
    Compiler(#[from] CompilerError),
    /// The policy of this name does not compile.
    #[cfg(feature = "compiler")]
    #[error("cannot compile {0}")]
    Compile(String, #[source] Box<CompilerError>),
    /// A delta was given in place of a policy or a bundle.
    #[cfg(feature = "compiler")]
    #[error("{} is a delta, not a policy or a bundle", .0.display())]
    UnexpectedDelta(PathBuf),
    /// The bundles to update do not open.
    #[cfg(feature = "compiler")]
    #[error(transparent)]
    NothingToUpdate(BundleError),
    /// The bundles to update are older than a delta beside them, which clients may hold.
    #[cfg(feature = "compiler")]
    #[error("the bundles have list version {version}, and {} exists", delta.display())]
    StaleBundles {
        /// The list version of the bundles.
        version: u64,
        /// The delta that leads to a later one.
        delta: PathBuf,
    },
    /// More than the lists has changed, so the policy must be compiled again.
    #[cfg(feature = "compiler")]
    #[error("{0}")]
    PolicyChanged(String),
    /// The bundles to refresh are signed by this key, and another or none was given.
    #[cfg(feature = "compiler")]
    #[error("the bundles are signed by {0}, and clients take no others")]
    OtherSigner(Box<crate::PublicKey>),
    /// The policy must be compiled again, and for this reason clients would not follow by themselves.
    #[cfg(feature = "compiler")]
    #[error(
        "more than the lists has changed, and clients would not take the new policy unasked: {0}"
    )]
    NeedsTrust(&'static str),
    /// Compiling would take more memory than there is, or give circuits that cannot be proved.
    #[cfg(feature = "compiler")]
    #[error(transparent)]
    OutOfReach(Box<Diagnostic>),
    /// A delta does not lead on from a bundle.
    #[cfg(feature = "compiler")]
    #[error("cannot apply {} to {}", delta.display(), bundle.display())]
    Delta {
        /// The delta's file.
        delta: PathBuf,
        /// The prover bundle's file.
        bundle: PathBuf,
        /// Why not.
        source: Box<BundleError>,
    },
}

impl Error {
    /// The message and then each of its causes, on one line.
    pub fn with_causes(&self) -> String {
        let first: &dyn std::error::Error = self;
        let causes = std::iter::successors(Some(first), |&it| it.source());
        Vec::from_iter(causes.map(ToString::to_string)).join(": ")
    }
}
