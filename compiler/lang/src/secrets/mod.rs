//! The rules behind `secrets("FILE")`.
//!
//! A client recompiles a bundle's policy and has no such file. So when a policy is read, each file's
//! rules are appended to its text as comments, and the checker takes them from there alone.

mod gitleaks;

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::generated::parser as g;
use crate::limits;
use crate::source::{Source, is_invisible};
use crate::syntax::{Token, tokens};

pub(crate) const WORD: &str = "secrets";
const FILE_MARK: &str = "#:secrets ";
const RULE_MARK: &str = "#:rule ";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RuleFile {
    /// As the policy writes it, without the quotes.
    name: String,
    /// What the file says and the search does not do.
    pub left_out: Vec<String>,
    /// So that a line that is lost shows.
    count: usize,
    #[serde(skip)]
    pub rules: Vec<StoredRule>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredRule {
    pub id: String,
    pub regex: String,
    pub keywords: Vec<String>,
}

fn name_in(string: Token<'_>) -> &str {
    &string.text[1..string.text.len() - 1]
}

/// The last copy of a file's rules in a policy's text. `None` if there is none, or it is damaged.
pub(crate) fn stored(text: &str, string: Token) -> Option<RuleFile> {
    let lines = Vec::from_iter(text.lines());
    let (index, mut file) = lines.iter().enumerate().rev().find_map(|(index, line)| {
        let file: RuleFile = serde_json::from_str(line.strip_prefix(FILE_MARK)?).ok()?;
        (file.name == name_in(string)).then_some((index, file))
    })?;
    let rules = lines[index + 1..]
        .iter()
        .map_while(|it| it.strip_prefix(RULE_MARK));
    file.rules = rules
        .map(|it| serde_json::from_str(it).ok())
        .collect::<Option<_>>()?;
    (file.rules.len() == file.count && file.count <= limits::RULES).then_some(file)
}

/// One line of JSON, with nothing in it that a policy's text may not hold.
pub(crate) fn line(mark: &str, value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("texts and lists have a JSON form");
    let shown = |it: char| match it.is_control() || is_invisible(it) {
        true => format!("\\u{:04x}", u32::from(it)),
        false => it.to_string(),
    };
    format!("{mark}{}\n", String::from_iter(json.chars().map(shown)))
}

/// The policy's text with the rules of its files. With no directory, each file counts as empty.
pub(crate) fn appended(source: &Source, directory: Option<&Path>) -> Result<String, Diagnostics> {
    let mut text = source.text().to_owned();
    if !text.contains(WORD) {
        return Ok(text);
    }
    let (mut tokens, mut names) = (tokens(source.text()), Vec::new());
    tokens.retain(|it| it.kind != g::COMMENT);
    for window in tokens.windows(4) {
        let &[operator, word, _, string] = window else {
            continue;
        };
        let is_use = (operator.kind, word.text, string.kind) == (g::CONTAINS, WORD, g::STRING);
        if !is_use || names.contains(&string.text) {
            continue;
        }
        names.push(string.text);
        let error = |message, help| Diagnostic::error(source, string.span(), message, help);
        let name = name_in(string);
        let mut file = match directory.map(|it| it.join(name.replace("\\\\", "\\"))) {
            // The text that a bundle holds needs no file.
            Some(path)
                if !path.exists()
                    && stored(source.text(), string).is_some_and(|it| it.count > 0) =>
            {
                continue;
            }
            Some(path) => gitleaks::read(&path, name).map_err(|it| error(it.message, it.help))?,
            None => RuleFile::default(),
        };
        (file.name, file.count) = (name.to_owned(), file.rules.len());
        text = format!("{}\n\n{}", text.trim_end(), line(FILE_MARK, &file));
        for rule in &file.rules {
            let line = line(RULE_MARK, rule);
            if line.len() > limits::LINE_BYTES || text.len() + line.len() > limits::FILE_BYTES {
                let message = format!(
                    "{name}: rule `{}` does not fit: a rule may have {} bytes, and a policy with its rules {}",
                    rule.id.escape_debug(),
                    limits::LINE_BYTES,
                    limits::FILE_BYTES
                );
                return Err(error(message, "shorten the rule, or keep fewer").into());
            }
            text.push_str(&line);
        }
    }
    Ok(text)
}
