//! Finding and loading policies, for every command that takes one.

use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, WrapErr};
use zkmbc_lang::{Diagnostic, Diagnostics, Document, Policy, Sets};
use zkmbc_sets::ListOptions;

/// One policy file on the command line.
#[derive(clap::Args)]
pub struct PolicyArgs {
    /// A policy file
    #[arg(value_name = "POLICY")]
    pub path: PathBuf,
    #[command(flatten)]
    pub options: LoadOptions,
}

#[derive(clap::Args, Default)]
pub struct LoadOptions {
    /// Use this policy, of a file that holds several
    #[arg(long = "policy", value_name = "NAME")]
    pub name: Option<String>,
    /// Refuse a list that has lines which would be skipped
    #[arg(long)]
    pub strict: bool,
}

/// A checked policy, with its lists read.
pub struct Loaded {
    pub policy: Policy,
    pub sets: Sets,
}

impl PolicyArgs {
    /// Exactly one policy. Prints the warnings.
    pub fn load(&self) -> miette::Result<Loaded> {
        self.options.load(&self.path)
    }

    /// The chosen policy, or else all of the file's. Prints the warnings.
    pub fn load_all(&self) -> miette::Result<Vec<Loaded>> {
        self.options.load_all(&self.path)
    }
}

impl LoadOptions {
    pub fn load(&self, path: &Path) -> miette::Result<Loaded> {
        let document = Document::read(path)?;
        let policy = document.policy(self.name.as_deref())?;
        Ok(self.with_lists(path, &document, policy, &mut print_diagnostic)?)
    }

    pub fn load_all(&self, path: &Path) -> miette::Result<Vec<Loaded>> {
        Ok(self.load_reporting(path, &mut print_diagnostic)?)
    }

    pub fn load_reporting(
        &self,
        path: &Path,
        warn: &mut dyn FnMut(&Diagnostic),
    ) -> Result<Vec<Loaded>, Diagnostics> {
        let document = Document::read(path)?;
        let chosen = match &self.name {
            Some(name) => std::slice::from_ref(document.policy(Some(name))?),
            None => &document.policies,
        };
        Diagnostics::collect(
            chosen
                .iter()
                .map(|policy| self.with_lists(path, &document, policy, warn)),
        )
    }

    fn with_lists(
        &self,
        path: &Path,
        document: &Document,
        policy: &Policy,
        warn: &mut dyn FnMut(&Diagnostic),
    ) -> Result<Loaded, Diagnostics> {
        document.warnings_of(policy).for_each(&mut *warn);
        let options = ListOptions {
            strict: self.strict,
            ..ListOptions::default()
        };
        let sets = policy.load_sets(path.parent().unwrap_or(Path::new("")), &options)?;
        sets.warnings().iter().for_each(warn);
        Ok(Loaded {
            policy: policy.clone(),
            sets,
        })
    }
}

pub fn print_diagnostic(diagnostic: &Diagnostic) {
    eprintln!("{:?}", miette::Report::new(diagnostic.clone()));
}

/// The paths, with each directory replaced by the .zkmb files in and below it.
pub fn policy_files(paths: &[PathBuf]) -> miette::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let before = files.len();
        walk(path, &mut files)
            .into_diagnostic()
            .wrap_err_with(|| format!("cannot search {}", path.display()))?;
        if files.len() == before {
            miette::bail!(
                help = "`zkmbc new` writes one",
                "{} holds no .zkmb file",
                path.display()
            );
        }
    }
    Ok(files)
}

/// Does not follow links to directories, which may loop, nor enter hidden ones.
fn walk(directory: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    let mut entries = std::fs::read_dir(directory)?.collect::<Result<Vec<_>, _>>()?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            walk(&path, files)?;
        } else if path
            .extension()
            .is_some_and(|extension| extension == "zkmb")
        {
            files.push(path);
        }
    }
    Ok(())
}

/// Reports every failure, and ends the command if there was one.
pub fn fail_with(mut failures: Vec<Diagnostics>) -> miette::Result<()> {
    let Some(last) = failures.pop() else {
        return Ok(());
    };
    for failure in failures {
        eprintln!("{:?}", miette::Report::new(failure));
    }
    Err(last.into())
}

/// "1 test", "2 tests".
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
