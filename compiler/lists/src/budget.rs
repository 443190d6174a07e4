//! Chooses the wildcards that fit a list's budget. The order of the lines plays no part.

use std::collections::BTreeMap;

use super::report::{Reason, Report};
use super::rules::Reading;
use super::wildcard::{WILDCARD_BUDGET, Wildcard};

/// Far more than can fit. It bounds the memory.
const MAX_CANDIDATES: usize = 1 << 17;
const MAX_RULE_BYTES: usize = 1 << 12;

/// Earlier ones are served first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// Without it, names that must work are blocked.
    Exception,
    Block,
    /// Its whole names are in the set anyway, as those of `||a.org` are.
    Extension,
}

/// By need, cost and text: the first line of each.
#[derive(Default)]
pub(super) struct Candidates(BTreeMap<(Need, usize, String), usize>);

impl Candidates {
    pub fn push(&mut self, line: usize, wildcard: &Wildcard, is_also_an_entry: bool) -> Reading {
        let need = match (is_also_an_entry, wildcard.rank.is_exception()) {
            (true, _) => Need::Extension,
            (false, true) => Need::Exception,
            (false, false) => Need::Block,
        };
        let text = wildcard.to_string();
        if self.0.len() >= MAX_CANDIDATES || text.len() > MAX_RULE_BYTES {
            return Err(Reason::Budget);
        }
        // Clients get only the text.
        if text.parse().as_ref() != Ok(wildcard) {
            return Err(Reason::Unknown);
        }
        self.0.entry((need, wildcard.cost(), text)).or_insert(line);
        Ok(())
    }

    /// In the order of their texts.
    pub fn choose(self, report: &mut Report) -> Vec<Wildcard> {
        // Extensions matter little, so every query is not made to pay for some of them.
        let all_fit = self.0.keys().map(|it| it.1).sum::<usize>() <= WILDCARD_BUDGET;
        let (mut left, mut chosen, mut refused) = (WILDCARD_BUDGET, Vec::new(), Vec::new());
        for ((need, cost, text), line) in self.0 {
            let is_extension_of_block = need == Need::Extension && !text.starts_with("@@");
            if cost <= left && (all_fit || !is_extension_of_block) {
                left -= cost;
                chosen.push(text);
            } else if need == Need::Extension {
                refused.push((line, text, Reason::BudgetOfExtension));
            } else {
                refused.push((line, text, Reason::Budget));
            }
        }
        report.skip_late(refused);
        chosen.sort();
        let parse = |text: &String| text.parse().expect("a wildcard reads as it is written");
        chosen.iter().map(parse).collect()
    }
}
