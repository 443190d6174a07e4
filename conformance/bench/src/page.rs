//! Keeps the tables in a Markdown page current.

use std::path::Path;

use miette::{IntoDiagnostic, WrapErr};

const MARKER: &str = "<!-- zkmbc bench -->";

/// The page's text, with `tables` between its two markers.
pub fn with_tables(page: &Path, tables: &str) -> miette::Result<String> {
    let text = std::fs::read_to_string(page)
        .into_diagnostic()
        .wrap_err_with(|| format!("cannot read {}", page.display()))?;
    let [before, _, after] = text.split(MARKER).collect::<Vec<_>>()[..] else {
        miette::bail!(
            "{} must have the line {MARKER} exactly twice",
            page.display()
        );
    };
    Ok(format!("{before}{MARKER}\n\n{tables}\n\n{MARKER}{after}"))
}
