//! Finding policy files, and reading them with their lists.

use std::path::{Path, PathBuf};

use zkmbc_lang::{Diagnostic, Diagnostics, Document, Policy, RemoteList, Sets, read_text};
use zkmbc_lists::ListOptions;
use zkmbc_statement::Edition;

/// A checked policy, with its lists read.
pub struct LoadedPolicy {
    /// What the text says, with the wildcards of its lists.
    pub policy: Policy,
    /// The names in its lists.
    pub sets: Sets,
}

impl LoadedPolicy {
    /// The same policy, for the circuits of that edition. It is loaded for the newest.
    pub fn in_edition(self, edition: Edition) -> Result<Self, Diagnostics> {
        Ok(Self {
            policy: self.policy.in_edition(edition)?,
            ..self
        })
    }
}

/// A policy's name, and the policy or why its lists cannot be loaded.
type NamedOutcome = (String, Result<LoadedPolicy, Diagnostics>);

/// Reads policy files. The path of a list starts at its policy's directory.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Loader {
    /// Take only the policy of this name, from a file that holds several.
    pub name: Option<String>,
    /// Refuse a list that has lines which would be skipped.
    pub strict: bool,
}

impl Loader {
    /// Exactly one policy. `warn` is told of each warning.
    pub fn load(
        &self,
        path: impl AsRef<Path>,
        warn: &mut dyn FnMut(&Diagnostic),
    ) -> Result<LoadedPolicy, Diagnostics> {
        let document = read(path.as_ref())?;
        let policy = document.policy(self.name.as_deref())?;
        self.with_lists(path.as_ref(), &document, policy, warn)
    }

    /// The named policy, or else all of the file's. `warn` is told of each warning.
    pub fn load_all(
        &self,
        path: impl AsRef<Path>,
        warn: &mut dyn FnMut(&Diagnostic),
    ) -> Result<Vec<LoadedPolicy>, Diagnostics> {
        Diagnostics::collect(self.load_each(path, warn)?.into_iter().map(|it| it.1))
    }

    /// Like [`Self::load_all`], but a list that cannot be loaded fails only the policies that read it.
    pub fn load_each(
        &self,
        path: impl AsRef<Path>,
        warn: &mut dyn FnMut(&Diagnostic),
    ) -> Result<Vec<NamedOutcome>, Diagnostics> {
        let document = read(path.as_ref())?;
        let load = |policy: &Policy| {
            let loaded = self.with_lists(path.as_ref(), &document, policy, warn);
            (policy.name.clone(), loaded)
        };
        Ok(self.chosen(&document)?.iter().map(load).collect())
    }

    /// The lists that those policies take by URL, once each. It reads no list.
    pub fn remote_lists(&self, path: impl AsRef<Path>) -> Result<Vec<RemoteList>, Diagnostics> {
        let (name, text) = (path.as_ref().display(), read_text(path.as_ref())?);
        let document = Document::parse_in(&name.to_string(), &text, None)?;
        let uses = Diagnostics::collect(self.chosen(&document)?.iter().map(Policy::remote_lists))?;
        let mut lists = Vec::<RemoteList>::new();
        for list in uses.into_iter().flatten() {
            match lists.iter_mut().find(|it| it.url == list.url) {
                Some(known) => {
                    known.exact &= list.exact;
                    known.is_private |= list.is_private;
                }
                None => lists.push(list),
            }
        }
        Ok(lists)
    }

    fn chosen<'a>(&self, document: &'a Document) -> Result<&'a [Policy], Diagnostics> {
        Ok(match &self.name {
            Some(name) => std::slice::from_ref(document.policy(Some(name))?),
            None => &document.policies,
        })
    }

    fn with_lists(
        &self,
        path: &Path,
        document: &Document,
        policy: &Policy,
        warn: &mut dyn FnMut(&Diagnostic),
    ) -> Result<LoadedPolicy, Diagnostics> {
        document.warnings_of(policy).for_each(&mut *warn);
        for list in policy.remote_lists()? {
            if list.is_private && !list.url.has_secret() {
                warn(&policy.warning(
                    list.line,
                    "clients read this URL in the policy's text, and may fetch the private list themselves",
                    "keep the secret part of the URL in a variable, such as `${ZKMBC_LIST_TOKEN}`",
                ));
            }
        }
        let options = ListOptions {
            strict: self.strict,
            ..ListOptions::default()
        };
        let (policy, sets) = policy.load(path.parent().unwrap_or(Path::new("")), &options)?;
        sets.warnings().iter().for_each(warn);
        Ok(LoadedPolicy { policy, sets })
    }
}

/// A bundle holds the text of the whole file, so no policy in it may spell out a credential.
fn read(path: &Path) -> Result<Document, Diagnostics> {
    let document = Document::read(path)?;
    Diagnostics::collect(document.policies.iter().map(Policy::remote_lists))?;
    Ok(document)
}

/// The .zkmb files in and below a directory, in order. Does not follow links to directories, which
/// may loop, nor enter hidden ones.
pub fn policy_files_in(directory: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut entries = std::fs::read_dir(directory)?.collect::<Result<Vec<_>, _>>()?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(std::fs::DirEntry::file_name);
    let mut files = Vec::new();
    for entry in entries {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            files.extend(policy_files_in(&path)?);
        } else if path.extension().is_some_and(|it| it == "zkmb") {
            files.push(path);
        }
    }
    Ok(files)
}
