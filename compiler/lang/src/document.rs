//! A policy file, parsed and checked.

use std::path::Path;

use crate::diagnostic::{Diagnostic, Diagnostics, choices, suggest};
use crate::policy::Policy;
use crate::source::{Source, read_text};
use crate::{check, secrets, syntax};

#[derive(Clone, Debug)]
pub struct Document {
    /// At least one.
    pub policies: Vec<Policy>,
    pub warnings: Vec<Diagnostic>,
    source: Source,
}

impl Document {
    /// Touches no file: `file_name` is for messages, and lists are read by [`Policy::load`].
    pub fn parse(file_name: &str, text: &str) -> Result<Self, Diagnostics> {
        let source = Source::new(file_name, text)?;
        let (mut policies, warnings) = check::document(&source, syntax::parse(&source))?;
        policies.iter_mut().try_for_each(Policy::read_wildcards)?;
        Ok(Self {
            policies,
            warnings,
            source,
        })
    }

    pub fn read(path: &Path) -> Result<Self, Diagnostics> {
        let directory = path.parent().unwrap_or(Path::new(""));
        Self::parse_in(
            &path.display().to_string(),
            &read_text(path)?,
            Some(directory),
        )
    }

    /// Like [`Self::parse`], but first appends to the text the rules of each `secrets("FILE")`. With no
    /// directory each file counts as empty, which serves only to check the rest, as an editor does.
    pub fn parse_in(
        file_name: &str,
        text: &str,
        directory: Option<&Path>,
    ) -> Result<Self, Diagnostics> {
        let text = secrets::appended(&Source::new(file_name, text)?, directory)?;
        Self::parse(file_name, &text)
    }

    /// The text, with LF line ends and no byte order mark, and then the rules of its `secrets`.
    pub fn text(&self) -> &str {
        self.source.text()
    }

    /// The warnings about one of the file's policies. The first also gets those about shared sets.
    pub fn warnings_of(&self, policy: &Policy) -> impl Iterator<Item = &Diagnostic> {
        let span = policy.span.clone();
        self.warnings.iter().filter(move |warning| {
            let mut spans = self.policies.iter().map(|it| &it.span);
            let owner = spans.find(|it| it.contains(&warning.span.start));
            *owner.unwrap_or(&self.policies[0].span) == span
        })
    }

    /// The policy of this name; without a name, the file's only policy.
    pub fn policy(&self, name: Option<&str>) -> Result<&Policy, Diagnostics> {
        let names: Vec<&str> = self
            .policies
            .iter()
            .map(|policy| policy.name.as_str())
            .collect();
        let error =
            |message, help| Diagnostic::about_file(self.source.name(), message, help).into();
        match (name, &self.policies[..]) {
            (None, [only]) => Ok(only),
            (None, all) => Err(error(
                format!("this file holds {} policies", all.len()),
                format!("choose {} with --policy", choices(&names)),
            )),
            (Some(name), all) => all
                .iter()
                .find(|policy| policy.name == name)
                .ok_or_else(|| {
                    error(
                        format!("there is no policy `{name}`"),
                        suggest(name, &names),
                    )
                }),
        }
    }
}
