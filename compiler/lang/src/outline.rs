//! What a file defines, found from its tokens alone, so that it works on half-typed text.

use std::ops::Range;

use crate::generated::parser as g;
use crate::syntax::tokens;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DefinitionKind {
    Policy,
    Set,
    Extract,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Definition {
    pub kind: DefinitionKind,
    /// The byte offsets of the name.
    pub name: Range<usize>,
    /// It is a set outside any policy.
    pub is_shared: bool,
}

/// The policies, sets and extracts in `text`, in order.
pub fn definitions(text: &str) -> Vec<Definition> {
    let (mut all, mut braces) = (Vec::new(), 0usize);
    for pair in tokens(text).windows(2) {
        let kind = match pair[0].kind {
            g::POLICY => Some(DefinitionKind::Policy),
            g::SET => Some(DefinitionKind::Set),
            g::EXTRACT => Some(DefinitionKind::Extract),
            _ => None,
        };
        braces = (braces + usize::from(pair[0].kind == g::LBRACE))
            .saturating_sub(usize::from(pair[0].kind == g::RBRACE));
        all.extend(
            kind.filter(|_| pair[1].kind == g::IDENTIFIER)
                .map(|kind| Definition {
                    kind,
                    name: pair[1].span(),
                    is_shared: kind == DefinitionKind::Set && braces == 0,
                }),
        );
    }
    all
}
