//! What the word under the cursor means.

use lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind};
use zkmbc_parsers::{EXAMPLES, registry};

use crate::text::Text;
use crate::vocabulary::{self, describe_field};

pub fn hover(text: &Text, offset: usize) -> Option<Hover> {
    let span = text.word_at(offset);
    if !text.is_code(offset) {
        return None;
    }
    let word = &text.text[span.clone()];
    let protocol = |name: &str| registry().iter().find(|protocol| protocol.name == name);
    let after = &text.text[span.end..];
    let value = if let Some(qualifier) = text.qualifier(span.start) {
        describe_field(
            protocol(qualifier)?
                .fields
                .iter()
                .find(|field| field.name == word)?,
        )
    } else if after.starts_with('.') {
        protocol(word)?.doc.to_owned()
    } else if let Some(example) = EXAMPLES
        .iter()
        .find(|example| example.name == word && after.starts_with('('))
    {
        format!("`{}`\n\n{}", example.usage, example.doc)
    } else if let Some(name) = text.definition_at(offset) {
        // An indented block, unlike a fenced one, cannot be closed by the text inside it.
        format!("    {}", text.line_at(name.start).trim())
    } else if let Some((_, number)) = vocabulary::symbols().iter().find(|(name, _)| *name == word) {
        format!("The number {number}.")
    } else {
        vocabulary::ALL
            .into_iter()
            .flatten()
            .find(|(known, _)| *known == word)?
            .1
            .to_owned()
    };
    let contents = HoverContents::Markup(MarkupContent {
        kind: MarkupKind::Markdown,
        value,
    });
    Some(Hover {
        contents,
        range: Some(text.range(span)),
    })
}
