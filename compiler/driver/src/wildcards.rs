//! The twin of [`Case`] in a circuit.

use std::sync::Arc;

use zkmbc_gadgets::{globs, search};
use zkmbc_ir::{Builder, Term};
use zkmbc_lang::{Case, ListWildcards, Policy};
use zkmbc_lists::{Shape, Wildcard};
use zkmbc_parsers::Value;
use zkmbc_patterns::{Glob, Start};
use zkmbc_protocols::{ValueTerms, compare};
use zkmbc_sets::CanonicalName;

/// The key under which a set's tree has a name: after the tag of its case, if there are wildcards.
/// The tag is a function of the name and the type, so the prover cannot choose the part of the tree.
pub(crate) fn tagged_key(
    b: &Builder,
    lists: &[Arc<ListWildcards>],
    key: &[Term],
    query_type: Option<&ValueTerms>,
) -> Vec<Term> {
    if lists.is_empty() {
        return key.to_vec();
    }
    let default_type = ValueTerms::Number(b.bv(16, Policy::DEFAULT_QUERY_TYPE));
    let query_type = query_type.unwrap_or(&default_type);
    // All at once, so that they share their windows.
    let all = Vec::from_iter(lists.iter().flat_map(|it| &it.rules).flat_map(globs_of));
    let mut found = globs::matches(b, &Vec::from_iter(&all), key).into_iter();
    let mut matches = |rule: &Wildcard| {
        let mut next = || found.next().expect("there is one for each glob");
        let mut conditions = vec![match &rule.shape {
            Shape::Glob(_) => next(),
            Shape::Expression(pattern) => search::in_name(b, pattern, key),
        }];
        conditions.extend(rule.spared.iter().map(|_| b.not(next())));
        conditions.extend(rule.types.iter().map(|types| {
            let is_type = |&it: &u64| compare::equals(b, query_type, &Value::Number(it));
            let is_listed = b.any(&Vec::from_iter(types.listed.iter().map(is_type)));
            b.xor(is_listed, b.bool(types.is_negated))
        }));
        (rule.rank, b.all(&conditions))
    };
    let tag = lists.iter().map(|list| {
        let by_rule = Vec::from_iter(list.rules.iter().map(&mut matches));
        (list.ranks().into_iter()).fold(b.byte(Case::digit(None)), |lower, rank| {
            let of_rank = by_rule.iter().filter(|it| it.0 == rank).map(|it| it.1);
            let digit = b.byte(Case::digit(Some(rank)));
            b.ite(b.any(&Vec::from_iter(of_rank)), digit, lower)
        })
    });
    [&Vec::from_iter(tag), &[b.byte(b'.')][..], key].concat()
}

/// Its own, if it is one, and then one for each domain that it spares.
fn globs_of(rule: &Wildcard) -> Vec<Glob> {
    let own = match &rule.shape {
        Shape::Glob(glob) => Some(glob.clone()),
        Shape::Expression(_) => None,
    };
    let domain = |name: &CanonicalName| {
        Glob::new(Start::Label, name.as_str(), true).expect("a name is a glob")
    };
    own.into_iter()
        .chain(rule.spared.iter().map(domain))
        .collect()
}
