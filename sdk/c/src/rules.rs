//! Opens bundles, and refuses those that need more than this interface has.

use std::path::Path;

use zkmbc_sdk::verify::VerifierBundle;

/// The bundles, and a line for each known weakness of their circuits.
pub fn open_all(paths: &[&str]) -> Result<(Vec<VerifierBundle>, String), String> {
    if paths.is_empty() {
        return Err("no bundle was given".into());
    }
    let bundles = Result::<Vec<_>, _>::from_iter(paths.iter().map(|it| open(it.as_ref())))?;
    let mut warnings = Vec::new();
    for manifest in bundles.iter().map(VerifierBundle::manifest) {
        let weaknesses = manifest.weaknesses().into_iter();
        warnings.extend(weaknesses.map(|it| format!("policy {}: {it}", manifest.name)));
    }
    Ok((bundles, warnings.join("\n")))
}

fn open(path: &Path) -> Result<VerifierBundle, String> {
    let bundle = VerifierBundle::open(path).map_err(in_words)?;
    let manifest = bundle.manifest();
    let need = if manifest.list_key.is_some() {
        "has a private list, which needs a quota of guesses for each client"
    } else if manifest.channel.max_response.is_some() || manifest.plan().attests_exchange() {
        "attests to responses, which needs a signing key and an own route to the server"
    } else {
        return Ok(bundle);
    };
    Err(format!(
        "{}: policy {} {need}; the C interface has none, so enforce it with `zkmbc middlebox`",
        path.display(),
        manifest.name
    ))
}

pub fn in_words(error: impl Into<zkmbc_sdk::Error>) -> String {
    error.into().with_causes()
}
