//! The proof systems that a bundle may name.

use zkmbc_backend::Backend;

use crate::{Error, Fault};

const QUICKSILVER: &str = "quicksilver";

/// Any backend that a bundle may name.
#[derive(Clone, Copy)]
pub enum ProofSystem {
    /// Its proofs stand alone, and anyone can verify them.
    R1cs(&'static dyn Backend),
    /// Its proofs are on bits, for the one verifier of an association.
    QuickSilver,
}

impl ProofSystem {
    /// The first is the default.
    pub fn all() -> impl Iterator<Item = Self> {
        let on_bits = cfg!(feature = "quicksilver").then_some(Self::QuickSilver);
        backends().iter().map(|it| Self::R1cs(*it)).chain(on_bits)
    }

    pub fn named(name: &str) -> Result<Self, Error> {
        let known = Self::all().find(|it| it.name() == name);
        known.map_or_else(|| backend(name).map(Self::R1cs), Ok)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::R1cs(backend) => backend.name(),
            Self::QuickSilver => QUICKSILVER,
        }
    }

    /// For what only a backend on R1CS can do.
    pub fn r1cs(self) -> Result<&'static dyn Backend, Error> {
        match self {
            Self::R1cs(backend) => Ok(backend),
            Self::QuickSilver => Err(Error::OnBits),
        }
    }
}

/// Those on R1CS. The first is the default.
pub fn backends() -> &'static [&'static dyn Backend] {
    &[
        #[cfg(feature = "groth16")]
        &zkmbc_groth16::Groth16,
        #[cfg(feature = "spartan")]
        &zkmbc_spartan::Spartan,
    ]
}

pub fn backend(name: &str) -> Result<&'static dyn Backend, Error> {
    #[cfg(all(feature = "stand-in", debug_assertions))]
    if name == crate::stand_in::StandIn.name() {
        return Ok(&crate::stand_in::StandIn);
    }
    let found = backends().iter().find(|backend| backend.name() == name);
    (found.copied()).ok_or_else(|| match name {
        QUICKSILVER => Error::OnBits,
        _ => Error::UnknownBackend(name.to_owned()),
    })
}

/// What is wrong with a file whose backend is not among [`backends`].
pub(crate) fn absent(name: &str) -> Fault {
    match ["groth16", "spartan", QUICKSILVER]
        .into_iter()
        .find(|it| *it == name)
    {
        Some(feature) => Fault::BackendLeftOut(feature),
        None => {
            let name: String = name.chars().take(40).collect();
            Fault::NewerFeature(format!("the backend {name:?}"))
        }
    }
}

pub(crate) fn names() -> String {
    let names: Vec<&str> = ProofSystem::all().map(ProofSystem::name).collect();
    names.join(", ")
}
