//! Patterns and wildcards on names, which no classes describe. Each becomes a *flag*: one more field,
//! which may be true or false whatever the name. So what is proved holds for every real name, and
//! what is found must be confirmed by an example.

use std::collections::BTreeMap;

use zkmbc_lang::{Condition, ListWildcards};
use zkmbc_lists::Rank;
use zkmbc_parsers::{FieldRef, Value};
use zkmbc_sets::CanonicalName;

use super::space::Subject;

/// Examples kept for one flag.
const EXAMPLES: usize = 4;

/// Whether a name matches any of some patterns.
pub(super) struct Flag {
    pub field: FieldRef,
    /// Each pattern's source, or wildcard's text.
    texts: Vec<String>,
    examples: Vec<String>,
}

/// Patterns that the policies use only together share a flag.
pub(super) fn flags(subjects: &[Subject]) -> Vec<Flag> {
    let mut groups = Vec::<(&FieldRef, Vec<(String, Option<String>)>)>::new();
    for (policy, _) in subjects {
        for comparison in policy.comparisons() {
            let field = &policy.extracts[comparison.extract].field;
            match comparison.condition {
                Condition::Matches { pattern, .. } => {
                    groups.push((
                        field,
                        vec![(pattern.source().to_owned(), pattern.example())],
                    ));
                }
                Condition::InSet { set, .. } => {
                    for list in policy.sets[*set].wildcards() {
                        groups.extend(list.ranks().into_iter().map(|rank| {
                            let rules = list.rules.iter().filter(|it| it.rank == rank);
                            (
                                field,
                                rules.map(|it| (it.to_string(), it.example())).collect(),
                            )
                        }));
                    }
                }
                _ => {}
            }
        }
    }
    let mut uses = BTreeMap::<_, (Vec<usize>, &Option<String>)>::new();
    for (index, (field, patterns)) in groups.iter().enumerate() {
        for (text, example) in patterns {
            let key = (field.to_string(), text);
            uses.entry(key)
                .or_insert((Vec::new(), example))
                .0
                .push(index);
        }
    }
    let mut flags = BTreeMap::new();
    for ((_, text), (users, example)) in uses {
        let field = groups[users[0]].0.clone();
        let flag = flags.entry(users).or_insert(Flag {
            field,
            texts: Vec::new(),
            examples: Vec::new(),
        });
        flag.texts.push(text.clone());
        flag.examples
            .extend(example.clone().filter(|_| flag.examples.len() < EXAMPLES));
    }
    flags.into_values().collect()
}

/// The texts by which flags know the wildcards of one rank.
pub(super) fn texts_of(list: &ListWildcards, rank: Rank) -> Vec<String> {
    let rules = list.rules.iter().filter(|it| it.rank == rank);
    rules.map(ToString::to_string).collect()
}

impl Flag {
    pub fn is_among(&self, field: &FieldRef, texts: &[String]) -> bool {
        self.field == *field && texts.contains(&self.texts[0])
    }

    /// Names that are likely to set it: alone, or before or after a name that is wanted otherwise.
    pub fn guesses(&self, near: &[Value]) -> Vec<Value> {
        let mut texts = Vec::new();
        for example in &self.examples {
            let example = match example.starts_with(['.', '-']) {
                true => format!("x{example}"),
                false => example.clone(),
            };
            let before = example.trim_end_matches('.');
            for name in near.iter().take(2).filter_map(Value::text) {
                let name = String::from_utf8_lossy(name);
                texts.extend([format!("{before}.{name}"), format!("{name}.{before}")]);
            }
            texts.extend([before.to_owned(), format!("{before}.example")]);
        }
        let names = texts.iter().filter_map(|it| CanonicalName::parse(it).ok());
        names.map(Value::Name).collect()
    }
}
