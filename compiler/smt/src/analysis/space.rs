//! The fields of one or two policies with their classes, and the checks as conditions on them.

use zkmbc_lang::stream::Comparison;
use zkmbc_lang::{Case, Condition, Policy, Sets};
use zkmbc_parsers::stream::Test as Asks;
use zkmbc_parsers::{FieldRef, Type, Value};
use zkmbc_sets::NameSet;

use super::classes::{self, Class, Constants, Test};
use super::logic::{Budget, Classes, GaveUp, Logic, Visitor};
use super::patterns::{self, Flag};

/// Values tried for one field in one solution.
const GUESSES: usize = 8;

/// The classes of a flag are false and true.
const IS_SET: u8 = 0b10;
const EITHER: u8 = 0b11;

pub(super) type Subject<'a> = (&'a Policy, &'a Sets);

pub(super) struct Space<'a> {
    pub fields: Vec<FieldRef>,
    constants: Vec<Constants<'a>>,
    classes: Vec<Vec<Class>>,
    flags: Vec<Flag>,
    /// For each field, and then for each flag.
    every: Vec<Classes>,
    /// All but [`Class::Unlisted`].
    parsed: Vec<Classes>,
    pub budget: Budget,
}

impl<'a> Space<'a> {
    /// `None` if some field has too many classes, or a policy does what classes cannot describe.
    pub fn new(subjects: &[Subject<'a>]) -> Option<Self> {
        if subjects.iter().any(|(policy, _)| {
            let is_opaque = |it: &Condition, extract: usize| {
                matches!(it, Condition::Less { .. } | Condition::Matches { .. })
                    && policy.extracts[extract].field.ty() != Type::Name
            };
            // A path is decoded, so several such constants are one.
            let is_escaped = |it: Comparison| match it.condition.test(None) {
                Some(Asks::Equals(text) | Asks::StartsWith(text) | Asks::EndsWith(text)) => {
                    let field = &policy.extracts[it.extract].field;
                    (field.is_encoded_path() || policy.streams() && field.has_path())
                        && text.iter().any(|it| b"% ;#\\".contains(it))
                }
                _ => false,
            };
            policy.attests()
                || policy.comparisons().any(is_escaped)
                || policy
                    .checks
                    .iter()
                    .any(|it| it.condition.any_comparison(&is_opaque))
        }) {
            return None;
        }

        let mut fields = Vec::new();
        for field in subjects.iter().flat_map(|(policy, _)| policy.fields()) {
            if !fields.contains(&field) {
                fields.push(field);
            }
        }
        let mut constants: Vec<_> = fields.iter().map(|_| Constants::default()).collect();
        for &subject in subjects {
            for check in &subject.0.checks {
                collect(subject, &check.condition, &fields, &mut constants);
            }
        }
        let classes = fields
            .iter()
            .zip(&constants)
            .map(|(field, constants)| classes::of(field, constants));
        let classes = classes.collect::<Option<Vec<_>>>()?;
        let flags = patterns::flags(subjects);
        let those = |keep: fn(&Class) -> bool| {
            classes
                .iter()
                .map(|classes| select(classes, keep))
                .chain(flags.iter().map(|_| EITHER.into()))
                .collect()
        };
        let (every, parsed) = (
            those(|_| true),
            those(|class| !matches!(class, Class::Unlisted)),
        );
        Some(Self {
            fields,
            constants,
            classes,
            flags,
            every,
            parsed,
            budget: Budget::new(),
        })
    }

    pub fn checks(&self, subject: Subject) -> Vec<Logic> {
        subject
            .0
            .checks
            .iter()
            .map(|check| self.logic(subject, &check.condition))
            .collect()
    }

    fn logic(&self, subject: Subject, condition: &Condition) -> Logic {
        let each =
            |parts: &[Condition]| parts.iter().map(|part| self.logic(subject, part)).collect();
        let field = |extract| field_of(subject.0, extract, &self.fields);
        let (field, test) = match *condition {
            Condition::And(ref parts) => return Logic::All(each(parts)),
            Condition::Or(ref parts) => return Logic::Any(each(parts)),
            Condition::Not(ref inner) => return self.not(&self.logic(subject, inner)),
            Condition::Less { .. } | Condition::Decimal { .. } | Condition::Any { .. } => {
                unreachable!("such a policy has no space")
            }
            Condition::Matches {
                extract,
                ref pattern,
                ..
            } => {
                return self.matches_any(field(extract), &[pattern.source().to_owned()]);
            }
            Condition::Equals { extract, ref value } => (field(extract), Test::Equals(value)),
            Condition::StartsWith { extract, ref value } => {
                (field(extract), Test::StartsWith(value))
            }
            Condition::EndsWith { extract, ref value } => (field(extract), Test::EndsWith(value)),
            Condition::InSet { extract, set } => return self.is_in(subject, field(extract), set),
        };
        self.passes(field, test)
    }

    fn passes(&self, field: usize, test: Test) -> Logic {
        let classes = select(&self.classes[field], |class| class.passes(test));
        Logic::In(field, classes)
    }

    fn matches_any(&self, field: usize, texts: &[String]) -> Logic {
        let flags = (self.fields.len()..).zip(&self.flags);
        let those = flags.filter(|it| it.1.is_among(&self.fields[field], texts));
        Logic::Any(those.map(|it| Logic::In(it.0, IS_SET.into())).collect())
    }

    fn is_in(&self, subject: Subject, field: usize, set: usize) -> Logic {
        let in_case = |(case, names): (&Case, &NameSet)| {
            let known = place_of(names, &self.constants[field]).expect("a set that was collected");
            let mut all = vec![self.passes(field, Test::InSet(known))];
            for (list, &highest) in subject.0.sets[set].wildcards().iter().zip(&case.0) {
                for rank in list.ranks().into_iter().filter(|&it| Some(it) >= highest) {
                    let matches = self.matches_any(field, &patterns::texts_of(list, rank));
                    all.push(match Some(rank) == highest {
                        true => matches,
                        false => self.not(&matches),
                    });
                }
            }
            Logic::All(all)
        };
        Logic::Any(cases_of(subject, set).into_iter().map(in_case).collect())
    }

    pub fn not(&self, logic: &Logic) -> Logic {
        logic.negated(&self.every)
    }

    /// True only if no record meets the condition.
    pub fn rules_out(&self, logic: &Logic) -> bool {
        self.is_empty(logic, &self.parsed)
    }

    /// True only if the premises imply the conclusion. Listing all that a parser accepts, as in
    /// `http.version in [...]`, is how a policy asks for a protocol: that is not taken for granted.
    pub fn implies(&self, premises: impl Iterator<Item = Logic>, conclusion: &Logic) -> bool {
        self.is_empty(
            &Logic::All(premises.chain([self.not(conclusion)]).collect()),
            &self.every,
        )
    }

    fn is_empty(&self, logic: &Logic, open: &[Classes]) -> bool {
        matches!(
            logic.search(open, &self.budget, &mut |_| Ok(Some(()))),
            Ok(None)
        )
    }

    pub fn search<T>(&self, logic: &Logic, visit: &mut Visitor<T>) -> Result<Option<T>, GaveUp> {
        logic.search(&self.parsed, &self.budget, visit)
    }

    /// Values that are likely to be in the open classes of a field, and to set the flags that must be set.
    pub fn guesses(&self, field: usize, open: &[Classes]) -> Vec<Value> {
        let classes = (0..)
            .zip(&self.classes[field])
            .filter(|&(index, _)| open[field].bit(index));
        let guesses = classes.flat_map(|(_, class)| class.guesses(&self.fields[field]));
        let mut guesses: Vec<_> = guesses.take(GUESSES).collect();
        // The root is a name, but a poor example.
        guesses.sort_by_key(|guess| matches!(guess, Value::Name(name) if name.as_str().is_empty()));
        let flags = self.flags.iter().zip(&open[self.fields.len()..]);
        let set = flags
            .filter(|(flag, open)| flag.field == self.fields[field] && **open == IS_SET.into());
        let matching = Vec::from_iter(set.flat_map(|it| it.0.guesses(&guesses)));
        [matching, guesses].concat()
    }
}

fn select(classes: &[Class], keep: impl Fn(&Class) -> bool) -> Classes {
    let mut selected = Classes::ZERO;
    for (index, class) in (0..).zip(classes) {
        selected.set_bit(index, keep(class));
    }
    selected
}

fn field_of(policy: &Policy, extract: usize, fields: &[FieldRef]) -> usize {
    let place = fields
        .iter()
        .position(|field| *field == policy.extracts[extract].field);
    place.expect("a field that was collected")
}

/// A set with no wildcards has one case.
fn cases_of<'a>((policy, sets): Subject<'a>, set: usize) -> Vec<(&'a Case, &'a NameSet)> {
    static PLAIN: Case = Case(Vec::new());
    match policy.sets[set].wildcards() {
        [] => vec![(&PLAIN, sets.get(set))],
        _ => sets.cases(set).iter().map(|it| (&it.0, &it.1)).collect(),
    }
}

fn place_of(set: &NameSet, constants: &Constants) -> Option<usize> {
    constants
        .sets
        .iter()
        .position(|&known| std::ptr::eq(known, set))
}

fn collect<'a>(
    subject: Subject<'a>,
    condition: &'a Condition,
    fields: &[FieldRef],
    all: &mut [Constants<'a>],
) {
    let field = |extract| field_of(subject.0, extract, fields);
    match *condition {
        Condition::And(ref parts) | Condition::Or(ref parts) => parts
            .iter()
            .for_each(|part| collect(subject, part, fields, all)),
        Condition::Not(ref inner) => collect(subject, inner, fields, all),
        Condition::Less { .. }
        | Condition::Matches { .. }
        | Condition::Decimal { .. }
        | Condition::Any { .. } => {}
        Condition::Equals { extract, ref value } => all[field(extract)].values.push(value),
        Condition::StartsWith { extract, ref value } => {
            all[field(extract)].prefixes.extend(value.text())
        }
        Condition::EndsWith { extract, ref value } => {
            all[field(extract)].suffixes.extend(value.text())
        }
        Condition::InSet { extract, set } => {
            let constants = &mut all[field(extract)];
            for (_, names) in cases_of(subject, set) {
                if place_of(names, constants).is_none() {
                    constants.sets.push(names);
                }
            }
        }
    }
}
