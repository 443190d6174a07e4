//! The proof systems that a bundle may name.

use zkmbc_backend::Backend;

use crate::{Error, Fault};

/// The first is the default.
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
    (found.copied()).ok_or_else(|| Error::UnknownBackend(name.to_owned()))
}

/// What is wrong with a file whose backend is not among [`backends`].
pub(crate) fn absent(name: &str) -> Fault {
    match ["groth16", "spartan"].into_iter().find(|it| *it == name) {
        Some(feature) => Fault::BackendLeftOut(feature),
        None => {
            let name: String = name.chars().take(40).collect();
            Fault::NewerFeature(format!("the backend {name:?}"))
        }
    }
}

pub(crate) fn names() -> String {
    let names: Vec<&str> = backends().iter().map(|backend| backend.name()).collect();
    names.join(", ")
}
