//! Wildcards as comments at the end of a policy's text, from which a client rebuilds the circuits.

use std::collections::BTreeMap;

use zkmbc_lists::Wildcard;

use super::ListWildcards;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::limits;
use crate::secrets::line;
use crate::source::Source;

const LIST_MARK: &str = "#:wildcards ";
const RULE_MARK: &str = "#:wildcard ";

/// Where the lines with these marks start, if they end the text. Else its length.
fn start(text: &str) -> usize {
    let is_marked = |line: &&str| line.starts_with(LIST_MARK) || line.starts_with(RULE_MARK);
    let marked = text.split_inclusive('\n').rev().take_while(is_marked);
    text.len() - marked.map(str::len).sum::<usize>()
}

pub(super) fn replaced(
    source: &Source,
    of_list: &BTreeMap<&str, &[Wildcard]>,
) -> Result<Source, Diagnostics> {
    let mut text = source.text()[..start(source.text())].to_owned();
    if !of_list.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    for (list, rules) in of_list {
        text.push_str(&line(LIST_MARK, list));
        text.extend(rules.iter().map(|rule| format!("{RULE_MARK}{rule}\n")));
    }
    match text == source.text() {
        true => Ok(source.clone()),
        false => Source::new(source.name(), &text),
    }
}

pub(super) fn stored(source: &Source) -> Result<Vec<ListWildcards>, Diagnostics> {
    let (mut lists, mut at) = (Vec::<ListWildcards>::new(), start(source.text()));
    let mut cost = 0;
    for line in source.text()[at..].lines() {
        let error = |message: String| {
            let help = "delete these lines: they are written anew from the lists";
            Diagnostic::error(source, at..at + line.len(), message, help)
        };
        match (line.strip_prefix(LIST_MARK), lists.last_mut()) {
            (Some(name), _) => {
                let list = serde_json::from_str(name);
                let list = list.map_err(|_| error("this names no list".to_owned()))?;
                let rules = Vec::new();
                lists.push(ListWildcards { list, rules });
            }
            (None, Some(list)) => {
                let rule = line[RULE_MARK.len()..].parse::<Wildcard>();
                let rule = rule.map_err(|it| error(format!("this is no wildcard: {it}")))?;
                cost += rule.cost();
                list.rules.push(rule);
            }
            (None, None) => return Err(error("this wildcard is of no list".to_owned()).into()),
        }
        if cost > limits::WILDCARD_COST {
            let most = limits::WILDCARD_COST;
            return Err(error(format!("these wildcards cost more than {most}")).into());
        }
        at += line.len() + 1;
    }
    Ok(lists)
}
