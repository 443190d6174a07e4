//! `zkmbc fetch`: the lists that policies name by URL.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use zkmbc_sdk::compile::{Fetched, Fetcher, Refusal};

use super::check::{LoadOptions, counted, policy_files};
use crate::output::{Outcome, note, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// Policy files, or directories of them
    #[arg(value_name = "POLICY", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    options: LoadOptions,
    #[command(flatten)]
    guard: ChangeArgs,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(super) struct ChangeArgs {
    /// Refuse a download if more than this share of the list's entries would leave, or join
    #[arg(long, value_name = "PERCENT", default_value_t = Fetcher::MAX_CHANGE)]
    max_change: u32,
    /// Take this list however much it has changed
    #[arg(long, value_name = "URL")]
    accept: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Report {
    url: String,
    #[serde(flatten)]
    result: ListResult,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ListResult {
    Taken {
        file: String,
        entries: usize,
        joined: usize,
        left: usize,
    },
    Refused {
        refused: String,
    },
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let files = policy_files(&args.paths)?;
    let lists = fetch_all(&files, &args.options, &args.guard, args.json)?;
    if args.json {
        print_json(&serde_json::json!({ "lists": lists }))?;
    } else if lists.is_empty() {
        note!("no list is named by a URL");
    }
    Ok(Outcome::success_if(lists.iter().all(Report::is_taken)))
}

/// Says what becomes of each list, on standard output unless that is for JSON.
pub(super) fn fetch_all(
    files: &[PathBuf],
    options: &LoadOptions,
    guard: &ChangeArgs,
    json: bool,
) -> miette::Result<Vec<Report>> {
    let mut lists = Vec::new();
    for file in files {
        let directory = file.parent().unwrap_or(Path::new(""));
        let remote = options.loader().remote_lists(file)?;
        lists.extend(remote.into_iter().map(|it| (directory, it)));
    }
    let is_unknown = |url: &&String| lists.iter().all(|(_, it)| it.url.as_str() != *url);
    if let Some(position) = guard.accept.iter().position(|it| is_unknown(&it)) {
        miette::bail!(
            help = "give the URL as the policy writes it, in single quotes",
            "--accept number {} names no list of the policy",
            position + 1
        );
    }
    let mut reports = Vec::new();
    for (directory, list) in lists {
        let (url, mut fetcher) = (list.url.to_string(), Fetcher::default());
        (fetcher.strict, fetcher.private) = (options.strict, list.is_private);
        fetcher.max_change = Some(guard.max_change).filter(|_| !guard.accept.contains(&url));
        let fetched = fetcher.fetch(directory, &list.url, list.exact);
        if let Err(refusal) = &fetched {
            note!("{:?}", refused(&url, refusal));
        }
        let report = Report::new(url, fetched);
        if report.is_taken() && !json {
            print(&report)?;
        }
        reports.push(report);
    }
    Ok(reports)
}

pub(super) fn refused(url: &str, refusal: &Refusal) -> miette::Report {
    let message = format!("nothing was taken from {url}: {refusal}");
    match refusal {
        Refusal::TooDifferent { .. } | Refusal::Sweeping(_) => miette::miette!(
            help = format!(
                "the earlier list stays; if the change is meant, run `zkmbc fetch` or `zkmbc refresh` with --accept '{}'",
                url.replace('\'', r"'\''")
            ),
            "{message}"
        ),
        _ => miette::miette!("{message}"),
    }
}

impl Report {
    pub fn new(url: String, fetched: Result<Fetched, Refusal>) -> Self {
        let result = match fetched {
            Ok(it) => ListResult::Taken {
                file: it.path.display().to_string(),
                entries: it.entries,
                joined: it.joined,
                left: it.left,
            },
            Err(refusal) => ListResult::Refused {
                refused: refusal.to_string(),
            },
        };
        Self { url, result }
    }

    pub fn is_taken(&self) -> bool {
        matches!(self.result, ListResult::Taken { .. })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (entries, joined, left) = match &self.result {
            ListResult::Refused { refused } => return write!(f, "{}: {refused}", self.url),
            &ListResult::Taken {
                entries,
                joined,
                left,
                ..
            } => (entries, joined, left),
        };
        write!(
            f,
            "fetched {}: {}",
            self.url,
            counted(entries, "entry", "entries")
        )?;
        match (joined, left) {
            (0, 0) => write!(f, ", as before"),
            (_, 0) if joined == entries => Ok(()),
            _ => write!(f, ", {joined} joined, {left} left"),
        }
    }
}
