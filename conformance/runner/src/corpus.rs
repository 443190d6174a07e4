//! Finds and reads the cases and their policies.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use zkmbc_lang::{Document, Policy, Sets};
use zkmbc_lists::ListOptions;
use zkmbc_sets::Forest;

use crate::case::Case;
use crate::{Error, Options, jsonl};

const BUILT_IN: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The built-in files, written out so that they are read like any others.
pub(crate) struct BuiltIn(TempDir);

impl BuiltIn {
    pub(crate) fn unpack() -> Result<Self, Error> {
        let folder = tempfile::tempdir().map_err(Error::io(std::env::temp_dir()))?;
        for (name, bytes) in BUILT_IN {
            let path = folder.path().join(name);
            let parent = path.parent().unwrap_or(folder.path());
            fs::create_dir_all(parent)
                .and_then(|()| fs::write(&path, bytes))
                .map_err(Error::io(&path))?;
        }
        Ok(Self(folder))
    }

    pub(crate) fn folder(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}

/// A policy with its lists.
pub(crate) struct Loaded {
    pub(crate) policy: Policy,
    pub(crate) sets: Sets,
    pub(crate) forest: Forest,
}

impl Loaded {
    pub(crate) fn new(policy: &Policy, folder: &Path) -> Result<Self, Error> {
        let (policy, sets) = policy.load(folder, &ListOptions::default())?;
        let forest = zkmbc_driver::trees(&policy, &sets, &|_, _, _| {})?;
        Ok(Self {
            policy,
            sets,
            forest,
        })
    }
}

/// The cases of one policy.
pub(crate) struct Group {
    source: (PathBuf, Option<String>),
    pub(crate) loaded: Loaded,
    pub(crate) cases: Vec<Case>,
}

/// Reads everything first, so that a mistake in a file is reported before any slow work.
pub(crate) fn load(options: &Options, built_in: &BuiltIn) -> Result<Vec<Group>, Error> {
    let mut files = options.cases.clone();
    if files.is_empty() {
        files.extend(jsonl::entries(&built_in.folder("cases"))?);
        files.extend(jsonl::entries(&built_in.folder("sessions"))?);
        files.retain(|file| file.extension().is_some_and(|ending| ending == "jsonl"));
    }
    let mut groups: Vec<Group> = Vec::new();
    for file in files {
        let folders = match &options.policies {
            Some(folder) => vec![folder.clone()],
            None => vec![parent(&file).to_owned(), built_in.folder("examples")],
        };
        for case in jsonl::read::<Case>(&file)? {
            if !options.includes(case.suite()) {
                continue;
            }
            let source = (
                find_policy(&case.policy, &folders)?,
                case.policy_name.clone(),
            );
            match groups.iter_mut().find(|group| group.source == source) {
                Some(group) => group.cases.push(case),
                None => {
                    let document = Document::read(&source.0)?;
                    let loaded =
                        Loaded::new(document.policy(source.1.as_deref())?, parent(&source.0))?;
                    groups.push(Group {
                        source,
                        loaded,
                        cases: vec![case],
                    });
                }
            }
        }
    }
    Ok(groups)
}

fn find_policy(policy: &str, folders: &[PathBuf]) -> Result<PathBuf, Error> {
    let mut candidates = folders.iter().map(|folder| folder.join(policy));
    candidates
        .find(|path| path.exists())
        .ok_or_else(|| Error::NoPolicy {
            policy: policy.to_owned(),
            folder: folders[0].clone(),
        })
}

fn parent(file: &Path) -> &Path {
    file.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}
