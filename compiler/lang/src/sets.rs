//! Sets of names: as the text defines them, and as they are once their lists are read.

use std::collections::HashMap;
use std::path::Path;

use zkmbc_lists::{ListOptions, read_list};
use zkmbc_sets::{CanonicalName, NameSet};

use zkmbc_statement::private::{ListKey, SUFFIXES};

use crate::diagnostic::{Diagnostic, Diagnostics, Span, nearest};
use crate::list_path::list_path;
use crate::policy::Policy;

/// A set of names. One that a check spells out in place is called by its own text.
#[derive(Clone, Debug)]
pub struct Set {
    pub name: String,
    pub line: usize,
    pub(crate) span: Span,
    pub(crate) depth: usize,
    pub(crate) expression: Expression,
    pub(crate) is_private: bool,
}

impl Set {
    /// In a private set's tree: one for the name, and one for the names below it.
    pub(crate) const TOKENS_PER_ENTRY: u64 = 2;

    /// Whether clients get only its tokens.
    pub fn is_private(&self) -> bool {
        self.is_private
    }

    fn leaves(&self, entries: u64) -> u64 {
        if self.is_private {
            entries.saturating_mul(Self::TOKENS_PER_ENTRY)
        } else {
            entries
        }
    }

    /// The depth of its Merkle tree. The text alone fixes it, so a new list needs no new setup.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The same set with another `capacity`, if a tree can be that large.
    pub fn with_capacity(&self, entries: u64) -> Option<Self> {
        Some(Self {
            depth: zkmbc_sets::depth_for(self.leaves(entries))?,
            ..self.clone()
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Expression {
    /// An earlier one of the policy's sets.
    Named(usize),
    File {
        list: ListFile,
        span: Span,
    },
    Literal {
        names: Vec<CanonicalName>,
        exact: bool,
        line: usize,
    },
    /// From the empty set, left to right.
    Sum(Vec<(Sign, Expression)>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ListFile {
    pub path: String,
    /// `names`, not `domains`.
    pub exact: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Plus,
    Minus,
}

/// The names in each of a policy's sets.
#[derive(Clone, Debug, Default)]
pub struct Sets {
    values: Vec<NameSet>,
    files: HashMap<ListFile, NameSet>,
    warnings: Vec<Diagnostic>,
    list_key: Option<ListKey>,
}

impl Sets {
    /// Set if a check uses a private set. It is new each time that the lists are read.
    pub fn list_key(&self) -> Option<&ListKey> {
        self.list_key.as_ref()
    }

    /// Takes the key of earlier bundles instead, if it needs one.
    pub fn with_list_key(self, earlier: Option<&ListKey>) -> Self {
        Self {
            list_key: self.list_key.map(|own| earlier.cloned().unwrap_or(own)),
            ..self
        }
    }

    /// The names in `policy.sets[index]`.
    pub fn get(&self, index: usize) -> &NameSet {
        &self.values[index]
    }

    pub fn as_slice(&self) -> &[NameSet] {
        &self.values
    }

    /// About lines of the lists that were skipped.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    pub(crate) fn value(&self, expression: &Expression) -> NameSet {
        match expression {
            Expression::Named(index) => self.values[*index].clone(),
            Expression::File { list, .. } => {
                self.files.get(list).cloned().unwrap_or_else(NameSet::empty)
            }
            Expression::Literal {
                names, exact: true, ..
            } => NameSet::names(names),
            Expression::Literal {
                names,
                exact: false,
                ..
            } => NameSet::domains(names),
            Expression::Sum(operands) => {
                operands
                    .iter()
                    .fold(NameSet::empty(), |sum, (sign, operand)| match sign {
                        Sign::Plus if sum.is_empty() => self.value(operand),
                        Sign::Plus => sum.union(&self.value(operand)),
                        Sign::Minus => sum.difference(&self.value(operand)),
                    })
            }
        }
    }
}

/// Sets whose names come from elsewhere, such as a bundle: one for each of the policy's sets.
impl From<Vec<NameSet>> for Sets {
    fn from(values: Vec<NameSet>) -> Self {
        Self {
            values,
            ..Self::default()
        }
    }
}

impl Policy {
    /// Reads the policy's lists, whose paths are relative to `directory`.
    pub fn load_sets(&self, directory: &Path, options: &ListOptions) -> Result<Sets, Diagnostics> {
        let mut loader = Loader {
            policy: self,
            directory,
            options,
            sets: Sets::default(),
            errors: Vec::new(),
        };
        for set in &self.sets {
            loader.read_lists(&set.expression);
            let value = loader.sets.value(&set.expression);
            loader.check_capacity(set, &value);
            if set.is_private {
                loader.check_private(set, &value);
            }
            loader.sets.values.push(value);
        }
        Diagnostics::refuse(loader.errors)?;
        loader.sets.list_key = self
            .channel
            .private_field
            .as_ref()
            .map(|_| ListKey::generate());
        Ok(loader.sets)
    }
}

struct Loader<'a> {
    policy: &'a Policy,
    directory: &'a Path,
    options: &'a ListOptions,
    sets: Sets,
    errors: Vec<Diagnostic>,
}

impl Loader<'_> {
    fn read_lists(&mut self, expression: &Expression) {
        match expression {
            Expression::File { list, span } if !self.sets.files.contains_key(list) => {
                let names = self.read_list(list, span);
                self.sets.files.insert(list.clone(), names);
            }
            Expression::Sum(operands) => operands
                .iter()
                .for_each(|(_, operand)| self.read_lists(operand)),
            _ => {}
        }
    }

    fn read_list(&mut self, list: &ListFile, span: &Span) -> NameSet {
        let mut options = *self.options;
        options.exact = list.exact;
        let at =
            |message, help| Diagnostic::error(&self.policy.source, span.clone(), message, help);
        let path = match list_path(self.directory, &list.path) {
            Ok(path) => path,
            Err(why) => {
                self.errors.push(at(why.message, why.help));
                return NameSet::empty();
            }
        };
        let inspect = format!("`zkmbc list {}` shows what was understood", path.display());
        match read_list(&path, &options) {
            Ok(read) => {
                if let Some(summary) = read.report().summary() {
                    self.sets.warnings.push(at(summary, inspect).into_warning());
                }
                read.set()
            }
            Err(error) => {
                let help = if path.exists() {
                    inspect
                } else {
                    help_for_missing(&path)
                };
                self.errors.push(at(error.to_string(), help));
                NameSet::empty()
            }
        }
    }

    fn check_private(&mut self, set: &Set, value: &NameSet) {
        let mut entries = value.entries();
        let Some(entry) =
            entries.find(|it| !it.included || !(1..=SUFFIXES).contains(&it.name.labels().count()))
        else {
            return;
        };
        let (what, help) = match entry.included {
            false => (
                "the exception".to_owned(),
                "put exceptions in a set of their own: `check name not in listed or name in exceptions`",
            ),
            true => (
                format!("a name that has not 1 to {SUFFIXES} labels,"),
                "take it out of the list",
            ),
        };
        let message = format!(
            "the private set `{}` cannot hold {what} {}",
            set.name, entry.name
        );
        self.errors.push(Diagnostic::error(
            &self.policy.source,
            set.span.clone(),
            message,
            help,
        ));
    }

    fn check_capacity(&mut self, set: &Set, value: &NameSet) {
        let (count, room) = (
            value.len() as u64,
            zkmbc_sets::capacity(set.depth) / set.leaves(1),
        );
        if count <= room {
            return;
        }
        let message = format!("`{}` has {count} entries, and room for {room}", set.name);
        let help = match zkmbc_sets::depth_for(set.leaves(count)) {
            Some(_) => format!(
                "end its definition with `capacity {count}` or more; this needs a new setup"
            ),
            None => "split it into several sets, each with a check of its own".to_owned(),
        };
        self.errors.push(Diagnostic::error(
            &self.policy.source,
            set.span.clone(),
            message,
            help,
        ));
    }
}

fn help_for_missing(path: &Path) -> String {
    let directory = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty());
    let entries = std::fs::read_dir(directory.unwrap_or(Path::new(".")))
        .into_iter()
        .flatten();
    let mut names: Vec<String> = entries
        .take(1000)
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .collect();
    names.retain(|name| !name.ends_with(".zkmb"));
    names.sort();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    match nearest(
        &path.file_name().unwrap_or_default().to_string_lossy(),
        &names,
    ) {
        Some(name) => format!("did you mean \"{name}\"?"),
        None => "a list's path is relative to the policy file".to_owned(),
    }
}
