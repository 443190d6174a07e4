//! Bringing a policy's bundles up to date with nobody watching.

use std::path::Path;

use zkmbc_bundle::{Bundles, VerifierBundle};
use zkmbc_lang::Policy;

use super::{Compiled, LoadedPolicy, Options, Progress, Update, Updated, compile};
use crate::{Error, Manifest, Result, SigningKey};

/// What [`refresh`] did.
#[derive(Clone, Debug)]
pub enum Refreshed {
    /// The circuits were the same, so clients need a delta at most.
    Updated(Updated),
    /// The circuits differed, so clients fetch the whole bundle.
    Recompiled(Box<Compiled>),
}

/// Updates the bundles in `folder`, or compiles them again on their own backend and edition if
/// more than the lists has changed. It writes nothing that clients would refuse until they trust
/// more than they do: that fails with [`Error::OtherSigner`] or [`Error::NeedsTrust`].
///
/// Take a [`FolderLock`](super::FolderLock) as for [`Update::prepare`].
pub fn refresh(
    policy: &LoadedPolicy,
    folder: impl AsRef<Path>,
    key: Option<&SigningKey>,
    progress: Progress,
) -> Result<Refreshed> {
    refresh_with(policy, folder.as_ref(), key, false, progress)
}

/// Like [`refresh`], but where only the wildcards of the lists would need new circuits, the bundles
/// keep theirs and take the new names. So clients that pin the policy's digest go on.
pub fn refresh_keeping_wildcards(
    policy: &LoadedPolicy,
    folder: impl AsRef<Path>,
    key: Option<&SigningKey>,
    progress: Progress,
) -> Result<Refreshed> {
    refresh_with(policy, folder.as_ref(), key, true, progress)
}

fn refresh_with(
    policy: &LoadedPolicy,
    folder: &Path,
    key: Option<&SigningKey>,
    keeps_wildcards: bool,
    progress: Progress,
) -> Result<Refreshed> {
    let [_, path] = Bundles::paths(folder, &policy.policy.name);
    let before = VerifierBundle::open(path).map_err(Error::NothingToUpdate)?;
    if let Some(signer) = before.signer()
        && key.map(SigningKey::public_key) != Some(signer)
    {
        return Err(Error::OtherSigner(Box::new(signer)));
    }
    match Update::prepare(policy, folder, progress) {
        Err(Error::PolicyChanged(_)) => {}
        update => return update?.write(key).map(Refreshed::Updated),
    }
    let manifest = before.manifest();
    // A list's new names need not wait for its new wildcards.
    if keeps_wildcards || before.signer().is_none() {
        match Update::prepare_keeping_wildcards(policy, folder, progress) {
            Err(Error::PolicyChanged(_)) => {}
            update => return update?.write(key).map(Refreshed::Updated),
        }
    }
    if before.signer().is_none() {
        return Err(Error::NeedsTrust("its bundles are not signed"));
    }
    if discloses_more(&policy.policy, manifest) {
        return Err(Error::NeedsTrust("the middlebox would learn more"));
    }
    let policy = LoadedPolicy {
        policy: policy.policy.in_edition(manifest.edition)?,
        sets: policy.sets.clone(),
    };
    let options = Options {
        backend: Some(&manifest.backend),
        key,
        progress,
        ..Options::default()
    };
    compile(&policy, folder, &options).map(|it| Refreshed::Recompiled(it.into()))
}

fn discloses_more(policy: &Policy, before: &Manifest) -> bool {
    let (now, before) = (&policy.channel, &before.channel);
    now.is_trial && !before.is_trial
        || now.logged.iter().any(|it| !before.logged.contains(it))
        || now.reveals.iter().any(|it| !before.reveals.contains(it))
}
