//! `zkmbc list`: what was understood of a list file.

use std::path::PathBuf;

use miette::IntoDiagnostic;
use serde_json::json;
use zkmbc_lists::{List, ListOptions, read_list};
use zkmbc_sets::{Entry, Extent};

use super::check::counted;
use crate::output::{Outcome, note, print, print_json};

/// Entries in one write to standard output.
const BATCH: usize = 4096;

#[derive(clap::Args)]
pub struct Args {
    /// A list in any supported format, which is detected
    file: PathBuf,
    /// Read it as `names(..)` does: an entry covers nothing below it
    #[arg(long)]
    names: bool,
    /// Refuse a list that has lines which would be skipped
    #[arg(long)]
    strict: bool,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let options = ListOptions {
        strict: args.strict,
        exact: args.names,
    };
    let list = read_list(&args.file, &options).into_diagnostic()?;
    if args.json {
        print_json(&to_json(&list))?;
    } else {
        print_text(&list, &args.file.display().to_string())?;
    }
    Ok(Outcome::Success)
}

fn print_text(list: &List, file: &str) -> miette::Result<()> {
    let (entries, exceptions, report) = (list.entries(), list.exceptions(), list.report());
    for batch in entries.chunks(BATCH) {
        let names: Vec<&str> = batch.iter().map(|name| name.as_str()).collect();
        print(names.join("\n"))?;
    }
    for exception in &exceptions {
        print(exception_line(exception))?;
    }
    let skipped = report.skipped.iter();
    let notes: String = skipped
        .map(|it| format!("{file}:{}: skipped {}\n", it.line, it.explanation()))
        .collect();
    note!(
        "{notes}{file} ({}): {}, {}, {} skipped",
        formats(list).join(", "),
        counted(entries.len(), "entry", "entries"),
        counted(exceptions.len(), "exception", "exceptions"),
        counted(report.skipped_count, "line", "lines"),
    );
    Ok(())
}

/// In Adblock's syntax, which can say all three.
fn exception_line(Entry { name, extent, .. }: &Entry) -> String {
    match extent {
        Extent::Domain => format!("@@||{name}^"),
        Extent::Below => format!("@@||*.{name}^"),
        Extent::Name => format!("@@|{name}^"),
    }
}

fn formats(list: &List) -> Vec<String> {
    let formats = list.report().formats.iter();
    formats.map(ToString::to_string).collect()
}

fn to_json(list: &List) -> serde_json::Value {
    let report = list.report();
    let exceptions: Vec<_> = (list.exceptions().iter())
        .map(|it| json!({"name": it.name.as_str(), "extent": it.extent}))
        .collect();
    let skipped: Vec<_> = (report.skipped.iter())
        .map(|it| json!({"line": it.line, "text": it.text, "reason": it.reason.to_string()}))
        .collect();
    json!({
        "formats": formats(list),
        "entries": list.entries().iter().map(|name| name.as_str()).collect::<Vec<_>>(),
        "exceptions": exceptions,
        "skipped_count": report.skipped_count,
        "skipped": skipped,
    })
}
