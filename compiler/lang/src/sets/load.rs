//! Reads a policy's lists.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use zkmbc_lists::{ListOptions, Wildcard, read_list};
use zkmbc_sets::NameSet;
use zkmbc_statement::Edition;
use zkmbc_statement::private::{ListKey, SUFFIXES};

use super::effect::ListUse;
use super::{Expression, ListFile, ReadList, Set, Sets};
use crate::diagnostic::{Diagnostic, Diagnostics, Span, nearest};
use crate::list_path::list_path;
use crate::policy::Policy;

impl Policy {
    /// Reads the policy's lists, whose paths are relative to `directory`. It gives the policy with
    /// their wildcards, which are appended to its text. It warns of those that do not fit.
    pub fn load(
        &self,
        directory: &Path,
        options: &ListOptions,
    ) -> Result<(Self, Sets), Diagnostics> {
        let mut loader = Loader::new(self, Sets::default());
        loader.read_lists(directory, options);
        if !loader.errors.is_empty() {
            return loader.finish().map(|sets| (self.clone(), sets));
        }
        let (policy, sets, obstacle) = self.with_wildcards_that_fit(&loader.sets)?;
        let mut loader = Loader::new(&policy, sets);
        loader.report_left_out(options.strict, obstacle.as_ref());
        Diagnostics::refuse(loader.errors)?;
        let sets = loader.sets;
        Ok((policy, sets))
    }

    /// With all the wildcards of the lists that were `read`, or else with fewer and the reason.
    fn with_wildcards_that_fit(
        &self,
        read: &Sets,
    ) -> Result<(Self, Sets, Option<Diagnostic>), Diagnostics> {
        let files = read.files.iter();
        let files = files.filter(|it| !it.0.exact && self.edition != Edition::One);
        let all = OfList::from_iter(files.map(|(file, list)| (&*file.path, &*list.wildcards)));
        let obstacle = match self.resolved(&all, read) {
            Ok((policy, sets)) => return Ok((policy, sets, None)),
            Err(failure) if all.values().all(|it| it.is_empty()) => return Err(failure),
            Err(failure) => failure.errors()[0].clone(),
        };
        // A wildcard that allows might be overruled by one that is left out. So only lists whose
        // wildcards all deny are kept, and the policy allows no more than its names alone do.
        let (effects, mut kept) = (self.effects_of_lists(), OfList::new());
        for (&list, &rules) in all.iter().filter(|it| !it.1.is_empty()) {
            if !rules.iter().any(|it| effects[list].of(it).allows) {
                kept.insert(list, rules);
                if self.with_wildcards(&kept).is_err() {
                    kept.remove(list);
                }
            }
        }
        let fitting = self.resolved(&kept, read);
        let (policy, sets) = fitting.or_else(|_| self.resolved(&OfList::new(), read))?;
        Ok((policy, sets, Some(obstacle)))
    }

    fn resolved(&self, of_list: &OfList, read: &Sets) -> Result<(Self, Sets), Diagnostics> {
        let policy = self.with_wildcards(of_list)?;
        let unresolved = Sets {
            files: read.files.clone(),
            warnings: read.warnings.clone(),
            ..Sets::default()
        };
        let sets = Loader::new(&policy, unresolved).finish()?;
        Ok((policy, sets))
    }

    /// Like [`Self::load`], for a policy that stays as it is. It warns of the wildcards that it lacks.
    pub fn load_sets(&self, directory: &Path, options: &ListOptions) -> Result<Sets, Diagnostics> {
        let mut loader = Loader::new(self, Sets::default());
        loader.read_lists(directory, options);
        loader.report_left_out(options.strict, None);
        loader.finish()
    }

    /// The names of `sets`, which were loaded for this policy, under the wildcards of an `earlier` one.
    pub fn with_wildcards_of(
        &self,
        earlier: &Self,
        sets: &Sets,
    ) -> Result<(Self, Sets), Diagnostics> {
        // A list may have become an allowlist since.
        let effects = self.effects_of_lists();
        let kept = Vec::from_iter(earlier.wildcards().into_iter().map(|(list, rules)| {
            let effect = effects.get(list).copied().unwrap_or_default();
            (
                list,
                Vec::from_iter(rules.iter().filter(|it| effect.admits(it)).cloned()),
            )
        }));
        self.resolved(&kept.iter().map(|it| (it.0, &*it.1)).collect(), sets)
    }
}

type OfList<'a> = BTreeMap<&'a str, &'a [Wildcard]>;

struct Loader<'a> {
    policy: &'a Policy,
    sets: Sets,
    errors: Vec<Diagnostic>,
}

impl<'a> Loader<'a> {
    fn new(policy: &'a Policy, sets: Sets) -> Self {
        let errors = Vec::new();
        Self {
            policy,
            sets,
            errors,
        }
    }

    fn at(&self, span: &Span, message: String, help: impl Into<String>) -> Diagnostic {
        Diagnostic::error(&self.policy.source, span.clone(), message, help)
    }

    fn read_lists(&mut self, directory: &Path, options: &ListOptions) {
        for (operand, _) in (self.policy.sets.iter()).flat_map(|it| it.expression.operands()) {
            if let Expression::File { list, span } = operand
                && !self.sets.files.contains_key(list)
            {
                let read = self.read_list(directory, list, span, *options);
                let read = read.map_err(|it| self.errors.push(it)).unwrap_or_default();
                self.sets.files.insert(list.clone(), read);
            }
        }
        self.require_exceptions_to_pass();
        self.narrow_allowlists();
    }

    fn read_list(
        &mut self,
        directory: &Path,
        list: &ListFile,
        span: &Span,
        mut options: ListOptions,
    ) -> Result<ReadList, Diagnostic> {
        options.exact = list.exact;
        let path =
            list_path(directory, &list.path).map_err(|why| self.at(span, why.message, why.help))?;
        let inspect = format!("`zkmbc list {}` shows what was understood", path.display());
        let read = read_list(&path, &options).map_err(|error| match path.exists() {
            true => self.at(span, error.to_string(), &inspect),
            false => self.at(span, error.to_string(), help_for_missing(&path)),
        })?;
        let of_suffixes =
            "remove such an entry or subtract it; where it is meant, write it as `*.NAME`";
        for (summary, help) in [
            (read.report().summary(), &*inspect),
            (read.report().summary_of_public_suffixes(), of_suffixes),
        ] {
            let warning = summary.map(|it| self.at(span, it, help).into_warning());
            self.sets.warnings.extend(warning);
        }
        Ok(ReadList {
            sets: read.ranked_sets().clone(),
            wildcards: read.wildcards().to_vec(),
            is_of_exceptions: read.is_of_exceptions(),
        })
    }

    /// A file of exceptions stands for the names that it lets pass, so it must not get any denied.
    fn require_exceptions_to_pass(&mut self) {
        for ListUse {
            list,
            span,
            effect,
            is_subtracted,
        } in self.policy.list_uses()
        {
            if effect.denies && self.sets.files[list].is_of_exceptions {
                let message = "this list holds only exceptions, and here its names would be denied";
                let help = "subtract it from the list that it corrects: `domains(\"LIST\") - domains(\"EXCEPTIONS\")`";
                self.errors.push(self.at(span, message.to_owned(), help));
            } else if is_subtracted {
                self.warn_of_mixed(list, span)
            }
        }
    }

    /// In a list that allows, `||school.org` must not stand for `school.org.evil.com` too.
    fn narrow_allowlists(&mut self) {
        let mut effects = self.policy.effects_of_lists();
        let uses = self.policy.list_uses().into_iter();
        for ListUse { list, span, .. } in uses.filter(|it| it.effect.allows && !it.list.exact) {
            let Some(effect) = effects.remove(&*list.path) else {
                continue;
            };
            let read = self.sets.files.get_mut(list).expect("every list is read");
            let (kept, dropped): (Vec<_>, Vec<_>) =
                (read.wildcards.drain(..)).partition(|it| effect.admits(it));
            let is_wide = |it: &&Wildcard| !it.rank.is_exception() && it.spans_owners();
            let wide = Vec::from_iter(kept.iter().filter(is_wide).map(ToString::to_string));
            read.wildcards = kept;
            let mut warn = |message, help| {
                let warning = self.at(span, message, help).into_warning();
                self.sets.warnings.push(warning);
            };
            if let Some(first) = wide.first() {
                let others = match wide.len() - 1 {
                    0 => String::new(),
                    count => format!(", as {count} more of its wildcards do"),
                };
                warn(
                    format!(
                        "this list allows names, and {first} matches names that anyone can register{others}"
                    ),
                    "end such a rule with a domain, as in `||cdn*.example.org^`",
                );
            }
            if let Some(first) = dropped.first().filter(|_| effect.denies) {
                warn(
                    format!(
                        "this list both allows and denies names, so rules such as {first} cover only their whole names"
                    ),
                    "use a copy of the file for one of the two purposes",
                );
            }
        }
    }

    /// In an allowlist that also has entries, an exception does not do what it seems to.
    fn warn_of_mixed(&mut self, list: &ListFile, span: &Span) {
        if let Some(name) = self.sets.files[list].sets.idle_exception() {
            let message = format!(
                "{name} is not subtracted: this list has entries, so its exceptions only take from those"
            );
            let help = "write all of its lines as entries, or all as exceptions";
            self.sets
                .warnings
                .push(self.at(span, message, help).into_warning());
        }
    }

    /// Of the wildcards of the lists that a check reads, those that its set does not have.
    /// `obstacle` says why they did not all fit.
    fn report_left_out(&mut self, is_strict: bool, obstacle: Option<&Diagnostic>) {
        let (policy, lookups) = (self.policy, self.policy.lookups());
        for (index, lists) in policy.lists_of_sets().into_iter().enumerate() {
            let set = &policy.sets[index];
            let own =
                HashMap::<_, _>::from_iter(set.wildcards().iter().map(|it| (&*it.list, &it.rules)));
            for path in lists
                .into_iter()
                .filter(|_| lookups.iter().any(|it| it.1 == index))
            {
                let file = ListFile {
                    path: path.to_owned(),
                    exact: false,
                };
                let rules = &self.sets.files[&file].wildcards;
                let Some(first) = rules.first().filter(|_| own.get(path) != Some(&rules)) else {
                    continue;
                };
                let mut message = format!(
                    "`{}` leaves out wildcards of {}, which has {}, such as {first}",
                    set.name,
                    path.escape_debug(),
                    rules.len()
                );
                let (help, is_error) = match obstacle {
                    _ if set.is_private => (
                        "clients can read a policy's wildcards, so a private set has none; put them in a public list",
                        is_strict,
                    ),
                    _ if policy.edition == Edition::One => {
                        ("edition 1 has none; use edition 2", false)
                    }
                    Some(obstacle) => {
                        message += &format!(": {}", obstacle.message);
                        (&*obstacle.help, false)
                    }
                    None => (
                        "load the policy with its lists, so that its text gets their wildcards",
                        is_strict,
                    ),
                };
                let found = self.at(&set.span, message, help);
                match is_error {
                    true => self.errors.push(found),
                    false => self.sets.warnings.push(found.into_warning()),
                }
            }
        }
    }

    fn finish(mut self) -> Result<Sets, Diagnostics> {
        for (index, set) in self.policy.sets.iter().enumerate() {
            let value = self.sets.value(&set.expression);
            self.sets.values.push(value.clone());
            self.sets
                .cases
                .push(self.sets.members_by_case(self.policy, index));
            match (set.wildcards(), self.sets.tagged(index)) {
                ([], _) => self.check_capacity(set, value.len()),
                (_, Ok(tree)) => self.check_capacity(set, tree.len()),
                (lists, Err(name)) => {
                    let most = zkmbc_sets::MAX_NAME - 1 - lists.len();
                    let message = format!(
                        "`{}` has wildcards, so its names may have {most} bytes, and {name} has more",
                        set.name
                    );
                    self.errors
                        .push(self.at(&set.span, message, "subtract that name"));
                }
            }
            if set.is_private {
                self.check_private(set, &value);
            }
        }
        Diagnostics::refuse(self.errors)?;
        let private_field = self.policy.channel.private_field.as_ref();
        self.sets.list_key = private_field.map(|_| ListKey::generate());
        Ok(self.sets)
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

    fn check_capacity(&mut self, set: &Set, entries: usize) {
        let (count, room) = (
            entries as u64,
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
