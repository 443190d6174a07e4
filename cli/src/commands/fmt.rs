//! `zkmbc fmt`: rewrites policies in the standard layout.

use std::path::{Path, PathBuf};

use miette::IntoDiagnostic;
use serde_json::json;
use zkmbc_lang::{Diagnostics, format, read_text, read_text_from};

use super::check::{fail_with, policy_files};
use crate::output::{Outcome, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// Policy files, or directories of them; `-` formats standard input to standard output
    #[arg(value_name = "POLICY", required = true)]
    paths: Vec<PathBuf>,
    /// Change nothing, and exit with status 1 if a file would change
    #[arg(long)]
    check: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let pipes = !args.check && args.paths.iter().any(|path| is_stdin(path));
    if pipes && (args.json || args.paths.len() > 1) {
        miette::bail!(
            "`-` writes the policy to standard output, so it goes with no other file and no --json"
        );
    }
    let (mut files, mut failures, mut all_formatted) = (Vec::new(), Vec::new(), true);
    for path in policy_files(&args.paths)? {
        let (text, formatted) = match read_and_format(&path) {
            Ok(texts) => texts,
            Err(failure) => {
                failures.push(failure);
                continue;
            }
        };
        let (name, changed) = (path.display().to_string(), text != formatted);
        if pipes {
            print(formatted.strip_suffix('\n').unwrap_or(&formatted))?;
        } else if changed && !args.check {
            zkmbc_bundle::write_atomically(&path, &formatted).into_diagnostic()?;
        }
        if changed && !args.json && !pipes {
            let same = text
                .split('\n')
                .zip(formatted.split('\n'))
                .take_while(|(old, new)| old == new);
            match args.check {
                true => print(format_args!("{name}:{}: not formatted", same.count() + 1))?,
                false => print(format_args!("formatted {name}"))?,
            }
        }
        all_formatted &= !changed;
        files.push(json!({ "file": name, "changed": changed }));
    }
    if args.json {
        let diagnostics: Vec<_> = failures.iter().flat_map(Diagnostics::errors).collect();
        print_json(&json!({ "files": files, "diagnostics": diagnostics }))?;
    }
    fail_with(failures)?;
    Ok(Outcome::success_if(all_formatted || !args.check))
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn read_and_format(path: &Path) -> Result<(String, String), Diagnostics> {
    let name = path.display().to_string();
    let text = if is_stdin(path) {
        read_text_from(&name, std::io::stdin())
    } else {
        read_text(path)
    }?;
    let formatted = format(&name, &text)?;
    Ok((text, formatted))
}
