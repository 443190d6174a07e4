//! A difference, for scripts and for people.

use std::fmt;

use serde::Serialize;
use zkmbc_parsers::Specimen;
use zkmbc_sets::{Entry, Extent, NameSet};
use zkmbc_smt::analysis::Relation;

#[derive(Serialize)]
pub struct Report {
    pub same: bool,
    pub settings: Vec<Setting>,
    pub lists_changed: bool,
    pub names_known: bool,
    pub sets: Vec<SetChange>,
    pub relation: Relation,
    pub only_old: Option<Counterexample>,
    pub only_new: Option<Counterexample>,
    pub new_setup: bool,
    pub new_circuits: Vec<String>,
    pub keys_differ: bool,
}

#[derive(Serialize)]
pub struct Setting {
    pub setting: &'static str,
    pub old: String,
    pub new: String,
}

#[derive(Serialize)]
pub struct SetChange {
    pub name: String,
    pub joined: Names,
    pub left: Names,
}

#[derive(Serialize)]
pub struct Names {
    pub count: usize,
    entries: Vec<Name>,
}

#[derive(Serialize)]
struct Name {
    name: String,
    extent: Extent,
    exception: bool,
    #[serde(skip)]
    text: String,
}

/// Records that one side allows and the other denies.
#[derive(Serialize)]
pub struct Counterexample {
    request: String,
    records: Vec<String>,
}

impl Names {
    pub fn of(names: &NameSet, limit: usize) -> Self {
        let name = |entry: Entry| Name {
            name: entry.name.as_str().to_owned(),
            extent: entry.extent,
            exception: !entry.included,
            text: entry.to_string(),
        };
        Self {
            count: names.len(),
            entries: names.entries().take(limit).map(name).collect(),
        }
    }

    fn write(&self, sign: char, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Name {
            exception, text, ..
        } in &self.entries
        {
            match exception {
                true => writeln!(f, "      except {text}")?,
                false => writeln!(f, "  {sign} {text}")?,
            }
        }
        match self.count - self.entries.len() {
            0 => Ok(()),
            more => writeln!(f, "  {sign} and {more} more; --limit shows them"),
        }
    }
}

impl From<Vec<Specimen>> for Counterexample {
    fn from(records: Vec<Specimen>) -> Self {
        Self {
            request: Vec::from_iter(records.iter().map(|it| it.text.as_str())).join(", "),
            records: records.iter().map(|it| hex::encode(&it.record)).collect(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.same {
            return f.write_str("no difference");
        }
        for Setting { setting, old, new } in &self.settings {
            writeln!(f, "{setting}: {old} -> {new}")?;
        }
        for SetChange { name, joined, left } in &self.sets {
            writeln!(
                f,
                "set {name}: {} joined, {} left",
                joined.count, left.count
            )?;
            joined.write('+', f)?;
            left.write('-', f)?;
        }
        if self.lists_changed && !self.names_known {
            writeln!(
                f,
                "lists: they differ; to see the names, give the prover bundle"
            )?;
        }
        let relation = match self.relation {
            Relation::Equivalent => "both allow the same records",
            Relation::Stricter => "the new policy is stricter",
            Relation::Looser => "the new policy is looser",
            Relation::Incomparable => "each allows records that the other denies",
            Relation::Undecided => "neither is shown to be stricter",
        };
        writeln!(f, "verdicts: {relation}")?;
        for (change, request) in [("denied", &self.only_old), ("allowed", &self.only_new)] {
            if let Some(Counterexample { request, .. }) = request {
                writeln!(f, "  now {change}: {request}")?;
            }
        }
        match (self.new_setup, self.keys_differ) {
            (true, _) => {
                let circuits = self.new_circuits.join(", ");
                writeln!(f, "setup: needed for {circuits}; run `zkmbc compile`")
            }
            (false, true) => writeln!(f, "setup: the circuits are the same, but the keys differ"),
            (false, false) if self.settings.is_empty() => {
                writeln!(f, "setup: not needed; run `zkmbc update`")
            }
            (false, false) => writeln!(f, "setup: not needed; `zkmbc compile` reuses the keys"),
        }
    }
}
