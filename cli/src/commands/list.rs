//! `zkmbc list`: what was understood of a list file.

use std::path::PathBuf;

use miette::IntoDiagnostic;
use serde_json::json;
use zkmbc_lists::{List, ListOptions, WILDCARD_BUDGET, Wildcard, read_list};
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

/// Of those that a policy's lists have and its bundles do not.
pub(super) fn warn_of_wildcards(policy: &str, left_out: usize) {
    if left_out > 0 {
        note!(
            "warning: the bundles of {policy} leave out {} of its lists; `zkmbc compile` takes them in, for edition 2 and later",
            counted(left_out, "wildcard", "wildcards")
        );
    }
}

fn print_text(list: &List, file: &str) -> miette::Result<()> {
    let (entries, exceptions, report) = (list.entries(), list.exceptions(), list.report());
    let (partial, wildcards) = (list.partial_entries(), list.wildcards());
    for batch in entries.chunks(BATCH) {
        let names: Vec<&str> = batch.iter().map(|name| name.as_str()).collect();
        print(names.join("\n"))?;
    }
    for entry in partial.iter().chain(&exceptions) {
        print(as_rule(entry))?;
    }
    wildcards.iter().try_for_each(print)?;
    let skipped =
        (report.skipped.iter()).map(|it| (it.line, format!("skipped {}", it.explanation())));
    let suffixes = (report.public_suffixes.iter()).map(|(line, name)| {
        (
            *line,
            format!("{name} is a public suffix, and covers the sites of many owners"),
        )
    });
    let notes = skipped
        .chain(suffixes)
        .map(|(line, text)| format!("{file}:{line}: {text}\n"));
    let of_wildcards = match wildcards.len() {
        0 => String::new(),
        count => {
            let count = counted(count, "wildcard", "wildcards");
            format!(" {count} at a cost of {} in {WILDCARD_BUDGET},", cost(list))
        }
    };
    note!(
        "{}{file} ({}{}): {}, {},{of_wildcards} {} skipped",
        String::from_iter(notes),
        formats(list).join(", "),
        if list.is_of_exceptions() {
            "; only exceptions, shown as entries to subtract"
        } else {
            ""
        },
        counted(entries.len() + partial.len(), "entry", "entries"),
        counted(exceptions.len(), "exception", "exceptions"),
        counted(report.skipped_count, "line", "lines"),
    );
    Ok(())
}

/// In Adblock's syntax, which can say all three extents.
fn as_rule(
    Entry {
        name,
        extent,
        included,
    }: &Entry,
) -> String {
    let exception = if *included { "" } else { "@@" };
    match extent {
        _ if name.as_str().is_empty() => format!("{exception}||*^"),
        Extent::Domain => format!("{exception}||{name}^"),
        Extent::Below => format!("{exception}||*.{name}^"),
        Extent::Name => format!("{exception}|{name}^"),
    }
}

fn cost(list: &List) -> usize {
    list.wildcards().iter().map(Wildcard::cost).sum()
}

fn formats(list: &List) -> Vec<String> {
    let formats = list.report().formats.iter();
    formats.map(ToString::to_string).collect()
}

fn to_json(list: &List) -> serde_json::Value {
    let report = list.report();
    let with_extents = |entries: Vec<Entry>| {
        Vec::from_iter(
            (entries.iter()).map(|it| json!({"name": it.name.as_str(), "extent": it.extent})),
        )
    };
    let public_suffixes: Vec<_> = (report.public_suffixes.iter())
        .map(|(line, name)| json!({"line": line, "name": name.as_str()}))
        .collect();
    let skipped: Vec<_> = (report.skipped.iter())
        .map(|it| json!({"line": it.line, "text": it.text, "reason": it.reason.to_string()}))
        .collect();
    json!({
        "formats": formats(list),
        "entries": list.entries().iter().map(|name| name.as_str()).collect::<Vec<_>>(),
        "partial_entries": with_extents(list.partial_entries()),
        "exceptions": with_extents(list.exceptions()),
        "wildcards": Vec::from_iter(list.wildcards().iter().map(ToString::to_string)),
        "wildcard_cost": cost(list),
        "only_exceptions": list.is_of_exceptions(),
        "public_suffixes": public_suffixes,
        "skipped_count": report.skipped_count,
        "skipped": skipped,
    })
}
