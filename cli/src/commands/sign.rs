//! `zkmbc sign`: the administrator's signature on bundles and deltas.

use std::path::PathBuf;

use miette::IntoDiagnostic;
use serde_json::json;
use zkmbc_lang::{Document, Policy, read_text};
use zkmbc_sdk::compile::SignableFile;
use zkmbc_sdk::{PublicKey, SigningKey};

use super::lock::lock_folder_of;
use crate::output::{Outcome, note, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// Bundles and list deltas, to sign in place; a .zkmb file stands for those of its policies
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The directory that holds the bundles of a .zkmb file
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// The signing key, from `zkmbc keygen`
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

/// For commands that write bundles.
#[derive(clap::Args)]
pub(super) struct KeyArg {
    /// Sign what is written with this key, from `zkmbc keygen`
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
}

impl KeyArg {
    pub fn read(&self) -> miette::Result<Option<SigningKey>> {
        self.key
            .as_ref()
            .map(SigningKey::read)
            .transpose()
            .into_diagnostic()
    }
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let key = SigningKey::read(&args.key).into_diagnostic()?;
    let signer = key.public_key();
    let _lock = lock_folder_of(&files(&args)?[0])?;
    // Another run may have added a delta while this one waited.
    let files = files(&args)?;
    // Nothing is written until every file has opened.
    let opened: Result<Vec<_>, _> = files.iter().map(SignableFile::open).collect();
    let mut reports = Vec::new();
    for (path, file) in files.iter().zip(opened.into_diagnostic()?) {
        let (name, before) = (path.display().to_string(), file.signer());
        let changed = file.sign(&key).into_diagnostic()?;
        warn_of_new_signer(&name, before, Some(signer));
        match (args.json, changed) {
            (true, _) => reports.push(json!({ "path": name, "changed": changed })),
            (false, true) => print(format_args!("signed {name}"))?,
            (false, false) => print(format_args!("{name} is already signed"))?,
        }
    }
    if args.json {
        print_json(&json!({ "signer": signer, "files": reports }))?;
    }
    Ok(Outcome::Success)
}

fn files(args: &Args) -> miette::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in &args.files {
        if path.extension().is_none_or(|it| it != "zkmb") {
            files.push(path.clone());
            continue;
        }
        let document = Document::parse_in(&path.display().to_string(), &read_text(path)?, None)?;
        let of_policy = |it: &Policy| SignableFile::paths_of(&args.output, &it.name);
        files.extend(document.policies.iter().flat_map(of_policy));
    }
    Ok(files)
}

pub(super) fn warn_of_new_signer(name: &str, before: Option<PublicKey>, after: Option<PublicKey>) {
    match (before, after) {
        (Some(before), None) => note!(
            "warning: {name} was signed by {before}, and the new files are not; \
             clients refuse them until you run `zkmbc sign` on them"
        ),
        (Some(before), Some(after)) if before != after => note!(
            "warning: {name} was signed by {before}; clients that pinned that key refuse the new one"
        ),
        _ => {}
    }
}
