//! An open file, and the protocol's positions in it: lines, and UTF-16 units in a line.

use lsp_types::{Position, Range};

pub struct Text {
    /// As the editor has it.
    pub raw: String,
    /// With LF line ends and no byte order mark, as the compiler's offsets assume.
    pub text: String,
}

impl Text {
    pub fn new(raw: String) -> Self {
        let text = raw
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        Self { raw, text }
    }

    /// A position past the end of its line, or of the file, means that end.
    pub fn offset(&self, position: Position) -> usize {
        let earlier = self.text.split_inclusive('\n').take(position.line as usize);
        let start: usize = earlier.map(str::len).sum();
        let mut units = 0;
        let before = self.text[start..].chars().take_while(|&c| {
            units += c.len_utf16();
            c != '\n' && units <= position.character as usize
        });
        start + before.map(char::len_utf8).sum::<usize>()
    }

    pub fn range(&self, span: std::ops::Range<usize>) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    fn position(&self, offset: usize) -> Position {
        let before = self.text.get(..offset).unwrap_or(&self.text);
        let in_line = before.rsplit('\n').next().unwrap_or("");
        Position::new(
            before.matches('\n').count() as u32,
            in_line.encode_utf16().count() as u32,
        )
    }

    /// The word that touches `offset`, which may be empty.
    pub fn word_at(&self, offset: usize) -> std::ops::Range<usize> {
        let start = self.text[..offset].trim_end_matches(is_word).len();
        start..self.text.len() - self.text[offset..].trim_start_matches(is_word).len()
    }

    /// The part of the line before `offset`.
    pub fn line_before(&self, offset: usize) -> &str {
        self.text[..offset].rsplit('\n').next().unwrap_or("")
    }

    pub fn line_at(&self, offset: usize) -> &str {
        self.text[offset - self.line_before(offset).len()..]
            .lines()
            .next()
            .unwrap_or("")
    }

    /// Whether `offset` is outside every string and comment.
    pub fn is_code(&self, offset: usize) -> bool {
        let (mut quoted, mut escaped) = (false, false);
        for c in self.line_before(offset).chars() {
            match c {
                _ if escaped => escaped = false,
                '\\' => escaped = quoted,
                '"' => quoted = !quoted,
                '#' if !quoted => return false,
                _ => {}
            }
        }
        !quoted
    }

    /// The word before a dot that stands just before `offset`.
    pub fn qualifier(&self, offset: usize) -> Option<&str> {
        let before = self.text[..offset].strip_suffix('.')?;
        Some(&self.text[self.word_at(before.len())])
    }

    /// The sets and extracts of the policy that `offset` is in, and the shared sets.
    pub fn definitions_around(&self, offset: usize) -> Vec<zkmbc_lang::Definition> {
        let (shared, all): (Vec<_>, Vec<_>) =
            (zkmbc_lang::definitions(&self.text).into_iter()).partition(|it| it.is_shared);
        let is_policy =
            |found: &zkmbc_lang::Definition| found.kind == zkmbc_lang::DefinitionKind::Policy;
        let policy = all
            .iter()
            .rposition(|found| is_policy(found) && found.name.start <= offset);
        let inside = all.into_iter().skip(policy.map_or(0, |index| index + 1));
        inside
            .take_while(|found| !is_policy(found))
            .chain(shared)
            .collect()
    }

    /// Where the set or extract named at `offset` is defined.
    pub fn definition_at(&self, offset: usize) -> Option<std::ops::Range<usize>> {
        let word = self.word_at(offset);
        if !self.is_code(offset) || self.qualifier(word.start).is_some() {
            return None;
        }
        let mut names = self
            .definitions_around(offset)
            .into_iter()
            .map(|found| found.name);
        names.find(|name| self.text[name.clone()] == self.text[word.clone()])
    }
}

pub fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
