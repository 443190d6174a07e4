//! A `set` outside any policy. It is checked once, and each policy that uses it gets a copy.

use super::{Binding, Checker, Meaning};
use crate::limits;
use crate::syntax::Token;
use crate::syntax::ast::{Body, Statement};

fn name_of<'a>(statement: &Statement<'a>) -> Option<Token<'a>> {
    match statement.body {
        Body::Set { name, .. } => Some(name),
        _ => None,
    }
}

impl<'a> Checker<'a> {
    /// For the checker of no policy.
    pub(super) fn shared_sets(&mut self, shared: &'a [Statement<'a>]) {
        if let Some(extra) = shared.get(limits::DEFINITIONS) {
            let message = format!("a file may share at most {} sets", limits::DEFINITIONS);
            return self.report(
                extra.keyword.span(),
                message,
                "merge some, or split the file",
            );
        }
        for statement in shared {
            if let Some((name, meaning)) = self.define(statement) {
                self.bind(name, meaning);
            }
        }
    }

    /// Likewise.
    pub(super) fn note_shared_uses(&mut self, policy: &Self) {
        for binding in &mut self.bindings {
            binding.used |= (policy.bindings.iter()).any(|it| it.name.start == binding.name.start);
        }
    }

    /// What a statement with a syntax error would have shared is not reported missing.
    pub(super) fn excuse(&mut self, words: &[&'a str]) {
        self.skipped.extend(words);
        self.skipped.sort_unstable();
    }

    pub(super) fn shared_names(&self) -> impl Iterator<Item = Token<'a>> + use<'a> {
        self.shared
            .iter()
            .take(limits::DEFINITIONS)
            .filter_map(name_of)
    }

    /// Defines the shared set of this name, if there is one that is not yet defined.
    pub(super) fn import_shared(&mut self, name: Token) {
        let is_bound = self.bindings.iter().any(|it| it.name.text == name.text);
        let Some(index) = self
            .shared_names()
            .position(|it| it.text == name.text)
            .filter(|_| !is_bound)
        else {
            return;
        };
        // Its mistakes have been reported, except that it may be one set too many for this policy.
        let (all, warnings, errors) = (self.shared, self.warnings.len(), self.errors.len());
        self.shared = &all[..index];
        let defined = self.define(&all[index]);
        self.shared = all;
        self.warnings.truncate(warnings);
        if self.sets.len() < limits::DEFINITIONS {
            self.errors.truncate(errors);
        }
        self.bindings.extend(defined.map(|(name, meaning)| Binding {
            name,
            meaning,
            used: true,
        }));
    }

    pub(super) fn define(
        &mut self,
        statement: &Statement<'a>,
    ) -> Option<(Token<'a>, Option<Meaning<'a>>)> {
        let Body::Set {
            name,
            is_private,
            value,
            capacity,
        } = &statement.body
        else {
            return None;
        };
        let members = self.named_set(*name, value, *capacity, *is_private);
        Some((*name, members.map(Meaning::Set)))
    }
}
