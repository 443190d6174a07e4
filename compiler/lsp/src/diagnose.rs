//! The compiler's diagnostics, in the protocol's form.

use std::path::{Path, PathBuf};

use lsp_types::{Diagnostic, DiagnosticSeverity, Uri};
use zkmbc_lang::{Document, Severity};
use zkmbc_lists::ListOptions;

use crate::text::Text;

/// With a directory, the lists are read too.
pub fn diagnose(text: &Text, directory: Option<&Path>) -> Vec<Diagnostic> {
    let found = match Document::parse_in("policy", &text.raw, directory) {
        Err(failure) => failure.errors().to_vec(),
        Ok(document) => {
            let mut found = document.warnings;
            for policy in &document.policies {
                match directory.map(|directory| policy.load(directory, &ListOptions::default())) {
                    Some(Ok((_, sets))) => found.extend_from_slice(sets.warnings()),
                    Some(Err(failure)) => found.extend_from_slice(failure.errors()),
                    None => {}
                }
            }
            found
        }
    };
    let convert = |found: zkmbc_lang::Diagnostic| Diagnostic {
        range: text.range(found.span),
        severity: Some(match found.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
        }),
        source: Some("zkmbc".to_owned()),
        message: format!("{}\n{}", found.message, found.help),
        ..Diagnostic::default()
    };
    found.into_iter().map(convert).collect()
}

/// The directory of a `file:` URI. An unsaved buffer has none.
pub fn directory(uri: &Uri) -> Option<PathBuf> {
    uri.scheme().filter(|scheme| scheme.as_str() == "file")?;
    let path = uri.path().as_estr().decode().into_string().ok()?;
    let path = if cfg!(windows) {
        path.trim_start_matches('/')
    } else {
        &path
    };
    Some(Path::new(path).parent()?.to_owned())
}
