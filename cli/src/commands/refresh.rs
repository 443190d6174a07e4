//! `zkmbc refresh`: from new lists on their servers to a middlebox that enforces them.

use std::path::PathBuf;
use std::process::Command;

use miette::{IntoDiagnostic, WrapErr};
use serde::Serialize;
use zkmbc_sdk::compile::{Refreshed, refresh, refresh_keeping_wildcards};

use super::check::{PolicyArgs, print_diagnostic};
use super::compile::{WrittenFile, warn_of_weaknesses, written};
use super::fetch::{self, ChangeArgs, fetch_all};
use super::list::warn_of_wildcards;
use super::lock::lock_folder;
use super::sign::KeyArg;
use super::update;
use crate::advice::WithAdvice;
use crate::output::{Outcome, Progress, note, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policy: PolicyArgs,
    /// The directory that holds the policy's bundles
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    #[command(flatten)]
    key: KeyArg,
    #[command(flatten)]
    guard: ChangeArgs,
    /// If only a list's wildcards would need new circuits, keep those of the bundles and take its names
    #[arg(long)]
    keep_wildcards: bool,
    /// Then run this shell command, such as 'systemctl reload zkmbc-middlebox'
    #[arg(long, value_name = "COMMAND")]
    reload: Option<String>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
#[serde(tag = "result", rename_all = "lowercase")]
enum Report {
    Updated(update::Report),
    Recompiled {
        name: String,
        policy_digest: String,
        to_version: u64,
        files: Vec<WrittenFile>,
    },
    Refused {
        name: String,
        reason: String,
    },
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let (key, file) = (args.key.read()?, std::slice::from_ref(&args.policy.path));
    let lists = fetch_all(file, &args.policy.options, &args.guard, args.json)?;
    let lock = lock_folder(&args.output)?;
    let mut policies = Vec::new();
    // One that is refused must not keep the others on old lists.
    let loader = args.policy.options.loader();
    for (name, loaded) in loader.load_each(&args.policy.path, &mut print_diagnostic)? {
        let refreshed = loaded.map_err(Into::into).and_then(|loaded| {
            let (folder, key, progress) = (&args.output, key.as_ref(), &Progress::reporter());
            match args.keep_wildcards {
                true => refresh_keeping_wildcards(&loaded, folder, key, progress),
                false => refresh(&loaded, folder, key, progress),
            }
        });
        let report = match refreshed.with_advice() {
            Ok(refreshed) => refreshed.into(),
            Err(cause) => {
                let reason = cause.to_string();
                note!("{:?}", cause.wrap_err(format!("{name} stays as it was")));
                Report::Refused { name, reason }
            }
        };
        if !args.json {
            show(&report)?;
        }
        policies.push(report);
    }
    drop(lock);
    // Even if nothing is new, since the last run may have ended before its reload.
    let reloaded = args.reload.as_deref().map(reload).transpose()?;
    if args.json {
        print_json(
            &serde_json::json!({ "lists": lists, "policies": policies, "reloaded": reloaded }),
        )?;
    }
    let is_refused = |it: &Report| matches!(it, Report::Refused { .. });
    Ok(Outcome::success_if(
        lists.iter().all(fetch::Report::is_taken)
            && !policies.iter().any(is_refused)
            && reloaded != Some(false),
    ))
}

fn reload(command: &str) -> miette::Result<bool> {
    let [shell, flag] = if cfg!(windows) {
        ["cmd", "/C"]
    } else {
        ["sh", "-c"]
    };
    // Standard output is for results.
    let status = (Command::new(shell)
        .args([flag, command])
        .stdout(std::io::stderr())
        .status())
    .into_diagnostic()
    .wrap_err("cannot run the command of --reload")?;
    if !status.success() {
        note!("the middlebox may still have the old bundles: `{command}` ended with {status}");
    }
    Ok(status.success())
}

impl From<Refreshed> for Report {
    fn from(refreshed: Refreshed) -> Self {
        let compiled = match refreshed {
            Refreshed::Updated(updated) => {
                warn_of_wildcards(&updated.name, updated.wildcards_left_out);
                return Self::Updated(updated.into());
            }
            Refreshed::Recompiled(compiled) => compiled,
        };
        warn_of_weaknesses(&compiled.manifest);
        Self::Recompiled {
            policy_digest: compiled.manifest.policy_digest().to_string(),
            to_version: compiled.manifest.list_version,
            files: Vec::from_iter(compiled.files.iter().map(|it| written(&it.path, it.bytes))),
            name: compiled.manifest.name,
        }
    }
}

fn show(report: &Report) -> miette::Result<()> {
    match report {
        Report::Updated(updated) => print(updated),
        Report::Recompiled {
            name,
            policy_digest,
            to_version,
            files,
        } => {
            print(format_args!(
                "recompiled {name}, at list version {to_version}"
            ))?;
            note!("a client that has --pin now needs {policy_digest}");
            files.iter().try_for_each(print)
        }
        Report::Refused { .. } => Ok(()),
    }
}
