//! Compiling into a folder that may hold earlier bundles of the policy.

use std::path::Path;

use zkmbc_bundle::{Bundles, ProofSystem, ProverBundle, VerifierBundle};
use zkmbc_driver::costs::{Estimate, Machine};

use super::{LoadedPolicy, Progress, WrittenFile};
use crate::{Error, Manifest, PublicKey, Result, SigningKey};

/// How to [`compile`].
#[non_exhaustive]
pub struct Options<'a> {
    /// The proof system: `groth16`, `spartan` or `quicksilver`. The default is Groth16, or
    /// QuickSilver for a policy with no `channel`.
    pub backend: Option<&'a str>,
    /// Make new keys, even where the folder has keys that fit.
    pub new_keys: bool,
    /// The list version to give the bundles, where the folder has lost the earlier ones.
    pub list_version: Option<u64>,
    /// Compile even if the estimate says that the policy is out of reach.
    pub ignore_estimate: bool,
    /// Signs both bundles.
    pub key: Option<&'a SigningKey>,
    /// Told of each step.
    pub progress: Progress<'a>,
    /// Told if the folder has an earlier bundle whose keys cannot be read.
    pub warn: &'a dyn Fn(&str),
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            backend: None,
            new_keys: false,
            list_version: None,
            ignore_estimate: false,
            key: None,
            progress: &|_, _, _| (),
            warn: &|_| (),
        }
    }
}

/// What [`compile`] wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// What both bundles say of themselves.
    pub manifest: Manifest,
    /// The prover bundle, the verifier bundle and, for a private list, its secret key.
    pub files: Vec<WrittenFile>,
    /// Who signed the bundles that these replace. Clients that pinned that key take no other.
    pub earlier_signer: Option<PublicKey>,
}

/// Writes `NAME.prover` and `NAME.verifier` into `folder`, which is made if need be.
///
/// Keys are reused from the earlier bundles there, and the list version goes on from theirs.
/// Whoever made a key may be able to forge proofs, so only the caller may write to the folder.
pub fn compile(
    LoadedPolicy { policy, sets }: &LoadedPolicy,
    folder: impl AsRef<Path>,
    options: &Options,
) -> Result<Compiled> {
    let backend = options.backend.map(ProofSystem::named).transpose()?;
    let (folder, backend) = (
        folder.as_ref(),
        backend.unwrap_or_else(|| zkmbc_driver::default_backend(policy)),
    );
    let estimate = Estimate::of(policy, sets, backend, Machine::this());
    if let Some(obstacle) = estimate.obstacle().filter(|_| !options.ignore_estimate) {
        return Err(Error::OutOfReach(obstacle.clone().into()));
    }
    if estimate.is_long() {
        let step = format!(
            "compiling {}, which takes about {}",
            policy.name, estimate.compile
        );
        (options.progress)(&step, 0, 1);
    }
    let [prover_path, verifier_path] = Bundles::paths(folder, &policy.name);
    let (earlier, list_key) = match options.new_keys {
        true => (None, None),
        false => (
            earlier_bundle(&prover_path, options.warn),
            zkmbc_bundle::read_list_key(&verifier_path)?,
        ),
    };
    let sets = sets.clone().with_list_key(list_key.as_ref());
    let progress = options.progress;
    let build = || zkmbc_driver::compile_for(policy, &sets, backend, earlier.as_ref(), progress);
    let bundles = on_threads(estimate.threads, build)
        .map_err(|cause| Error::Compile(policy.name.clone(), cause.into()))?;

    (options.progress)("writing the bundles", 0, 1);
    let mut bundles = bundles.following(folder)?;
    if let Some(version) = options.list_version {
        bundles = bundles.at_list_version(version)?;
    }
    if let Some(key) = options.key {
        bundles = bundles.signed(key);
    }
    let earlier_signer = (VerifierBundle::open(&verifier_path).ok()).and_then(|it| it.signer());
    let paths = bundles.write(folder)?.into_iter();
    let mut files = Vec::from_iter(paths.zip([bundles.prover.size(), bundles.verifier.size()]));
    if bundles.verifier.list_key().is_some() {
        let path = verifier_path.with_extension("listkey");
        let bytes = path.metadata().map_or(0, |it| it.len());
        files.push((path, bytes));
    }
    let written = |(path, bytes)| WrittenFile { path, bytes };
    Ok(Compiled {
        manifest: bundles.prover.manifest().clone(),
        files: files.into_iter().map(written).collect(),
        earlier_signer,
    })
}

/// Each thread holds a circuit, so fewer threads need less memory.
fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    let is_fewer = threads < rayon::current_num_threads();
    match is_fewer.then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build()) {
        Some(Ok(pool)) => pool.install(work),
        Some(Err(_)) | None => work(),
    }
}

fn earlier_bundle(path: &Path, warn: &dyn Fn(&str)) -> Option<ProverBundle> {
    let opened = path.exists().then(|| ProverBundle::open(path))?;
    opened
        .inspect_err(|cause| warn(&format!("no keys are reused: {cause}")))
        .ok()
}
