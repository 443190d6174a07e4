//! The arguments that name policies, for every command that takes one.

use std::path::{Path, PathBuf};

use crate::output::note;
use miette::{IntoDiagnostic, WrapErr};
use zkmbc_driver::{LoadedPolicy, Loader, policy_files_in};
use zkmbc_lang::{Diagnostic, Diagnostics};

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

impl PolicyArgs {
    /// Exactly one policy. Prints the warnings.
    pub fn load(&self) -> miette::Result<LoadedPolicy> {
        self.options.load(&self.path)
    }

    /// The chosen policy, or else all of the file's. Prints the warnings.
    pub fn load_all(&self) -> miette::Result<Vec<LoadedPolicy>> {
        self.options.load_all(&self.path)
    }
}

impl LoadOptions {
    pub fn loader(&self) -> Loader {
        let mut loader = Loader::default();
        (loader.name, loader.strict) = (self.name.clone(), self.strict);
        loader
    }

    pub fn load(&self, path: &Path) -> miette::Result<LoadedPolicy> {
        Ok(self.loader().load(path, &mut print_diagnostic)?)
    }

    pub fn load_all(&self, path: &Path) -> miette::Result<Vec<LoadedPolicy>> {
        Ok(self.loader().load_all(path, &mut print_diagnostic)?)
    }
}

pub fn print_diagnostic(diagnostic: &Diagnostic) {
    note!("{:?}", miette::Report::new(diagnostic.clone()));
}

/// The paths, with each directory replaced by the .zkmb files in and below it.
pub fn policy_files(paths: &[PathBuf]) -> miette::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let found = policy_files_in(path)
            .into_diagnostic()
            .wrap_err_with(|| format!("cannot search {}", path.display()))?;
        if found.is_empty() {
            miette::bail!(
                help = "`zkmbc new` writes one",
                "{} holds no .zkmb file",
                path.display()
            );
        }
        files.extend(found);
    }
    Ok(files)
}

/// Reports every failure, and ends the command if there was one.
pub fn fail_with(mut failures: Vec<Diagnostics>) -> miette::Result<()> {
    let Some(last) = failures.pop() else {
        return Ok(());
    };
    for failure in failures {
        note!("{:?}", miette::Report::new(failure));
    }
    Err(last.into())
}

/// "1 test", "2 tests".
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
