//! A policy file's text: reading, decoding, and offsets to lines.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use miette::{NamedSource, SourceCode};

use crate::diagnostic::{Diagnostic, Diagnostics, Span};
use crate::limits;

#[derive(Clone)]
pub(crate) struct Source(Arc<Inner>);

struct Inner {
    named: NamedSource<String>,
    line_starts: Vec<usize>,
}

impl Source {
    /// Takes text within the limits, less its byte order mark, with every line end made LF.
    pub fn new(name: &str, text: &str) -> Result<Self, Diagnostics> {
        if text.len() > limits::FILE_BYTES {
            return Err(too_large(name));
        }
        let source = Self::unchecked(name, text);
        let lines = 1..=source.0.line_starts.len();
        let errors = lines.filter_map(|line| source.fault_in_line(line));
        Diagnostics::refuse(errors.take(limits::ERRORS + 1).collect())?;
        Ok(source)
    }

    fn unchecked(name: &str, text: &str) -> Self {
        let text = text
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let later_lines = text.match_indices('\n').map(|(offset, _)| offset + 1);
        let line_starts = std::iter::once(0).chain(later_lines).collect();
        Self(Arc::new(Inner {
            named: NamedSource::new(name, text),
            line_starts,
        }))
    }

    fn fault_in_line(&self, line: usize) -> Option<Diagnostic> {
        let (text, start) = (self.line(line), self.0.line_starts[line - 1]);
        let error = if text.len() > limits::LINE_BYTES {
            let message = format!("this line is longer than {} bytes", limits::LINE_BYTES);
            let help = "break it after a comma, or move its names to a list file";
            Diagnostic::error(self, start..start, message, help)
        } else {
            // Clients are shown this text to decide on, so it must be what it appears to be.
            let hidden = |&(_, c): &(usize, char)| c.is_control() && c != '\t' || is_invisible(c);
            let (offset, c) = text.char_indices().find(hidden)?;
            let message = format!("invisible character U+{:04X}", u32::from(c));
            let help = "delete it; in a string, write such a byte as an escape, like \\x1b";
            Diagnostic::error(
                self,
                start + offset..start + offset + c.len_utf8(),
                message,
                help,
            )
        };
        Some(error.without_snippet())
    }

    pub fn name(&self) -> &str {
        self.0.named.name()
    }

    pub fn text(&self) -> &str {
        self.0.named.inner()
    }

    pub fn for_miette(&self) -> &dyn SourceCode {
        &self.0.named
    }

    /// Line and column, both from 1.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let line = self.line_of(offset);
        let before = self.text().get(self.0.line_starts[line - 1]..offset);
        (line, before.map_or(0, |text| text.chars().count()) + 1)
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.0.line_starts.partition_point(|&start| start <= offset)
    }

    /// Empty for a line that the file lacks.
    pub fn line(&self, line: usize) -> &str {
        let start = self.0.line_starts.get(line.wrapping_sub(1));
        start
            .and_then(|&start| self.text()[start..].lines().next())
            .unwrap_or("")
    }

    /// A line without its indentation.
    pub fn span_of_line(&self, line: usize) -> Span {
        let start = self
            .0
            .line_starts
            .get(line.wrapping_sub(1))
            .copied()
            .unwrap_or(0);
        let text = self.line(line).trim_end();
        start + text.len() - text.trim_start().len()..start + text.len()
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Characters that reorder or break the text around them, or take no room.
pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Reads a policy file as text, within the limit on its size.
pub fn read_text(path: &Path) -> Result<String, Diagnostics> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
    read_text_from(&name, file)
}

/// As [`read_text`], from a stream such as standard input.
pub fn read_text_from(name: &str, stream: impl Read) -> Result<String, Diagnostics> {
    let mut bytes = Vec::new();
    let mut stream = stream.take(limits::FILE_BYTES as u64 + 1);
    stream
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(name, &error))?;
    if bytes.len() > limits::FILE_BYTES {
        return Err(too_large(name));
    }
    let decoded = zkmbc_text::decode(&bytes);
    let Some(before) = decoded.before_invalid_bytes() else {
        return Ok(decoded.text.into_owned());
    };
    if decoded.text.contains('\0') {
        let help = "give a policy's text, such as a .zkmb file; `zkmbc inspect` reads bundles";
        let message = "this is a binary file, not a policy";
        return Err(Diagnostic::about_file(name, message, help).into());
    }
    let source = Source::unchecked(name, before);
    let end = source.text().len();
    let (message, help) = (
        "the bytes here are not valid text",
        "save the file as UTF-8",
    );
    let error = Diagnostic::error(&source, end..end, message, help);
    Err(error.without_snippet().into())
}

fn unreadable(name: &str, error: &std::io::Error) -> Diagnostics {
    let help = "give the path of a .zkmb file; `zkmbc new` writes one";
    Diagnostic::about_file(name, format!("cannot read the policy: {error}"), help).into()
}

fn too_large(name: &str) -> Diagnostics {
    let message = format!(
        "a policy file may hold at most {} bytes",
        limits::FILE_BYTES
    );
    let help = "keep long lists in files of their own: `set blocked = domains(\"blocked.txt\")`";
    Diagnostic::about_file(name, message, help).into()
}
