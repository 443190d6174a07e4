//! The ways to reach a verdict.

use std::fmt;

use zkmbc_backend::Backend;

/// One column of the report.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Engine {
    /// The language's own evaluator, on plaintext.
    Reference,
    /// The IR's evaluator.
    Ir,
    /// The witness program and the constraints.
    R1cs,
    /// A prover and its verifier.
    Backend(&'static dyn Backend),
    /// A prover and its verifier on bits. It has no checks for a policy that it cannot prove.
    QuickSilver,
}

impl Engine {
    /// Those that need no keys.
    pub const QUICK: [Self; 3] = [Self::Reference, Self::Ir, Self::R1cs];

    /// The quick engines, and then each backend.
    pub fn all() -> Vec<Self> {
        let backends = zkmbc_bundle::backends().iter().copied().map(Self::Backend);
        Self::QUICK
            .into_iter()
            .chain(backends)
            .chain([Self::QuickSilver])
            .collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Reference => "reference",
            Self::Ir => "ir",
            Self::R1cs => "r1cs",
            Self::Backend(backend) => backend.name(),
            Self::QuickSilver => zkmbc_bundle::ProofSystem::QuickSilver.name(),
        }
    }
}

impl PartialEq for Engine {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
