//! The fields of one or two policies with their classes, and the checks as conditions on them.

use zkmbc_lang::stream::Comparison;
use zkmbc_lang::{Condition, Policy, Sets};
use zkmbc_parsers::stream::Test as Asks;
use zkmbc_parsers::{FieldRef, Value};
use zkmbc_sets::NameSet;

use super::classes::{self, Class, Constants, Test};
use super::logic::{Budget, Classes, GaveUp, Logic, Visitor};

/// Values tried for one field in one solution.
const GUESSES: usize = 8;

pub(super) type Subject<'a> = (&'a Policy, &'a Sets);

pub(super) struct Space<'a> {
    pub fields: Vec<FieldRef>,
    constants: Vec<Constants<'a>>,
    classes: Vec<Vec<Class>>,
    every: Vec<Classes>,
    /// All but [`Class::Unlisted`].
    parsed: Vec<Classes>,
    pub budget: Budget,
}

impl<'a> Space<'a> {
    /// `None` if some field has too many classes, or a policy does what classes cannot describe.
    pub fn new(subjects: &[Subject<'a>]) -> Option<Self> {
        let is_opaque =
            |it: &Condition, _| matches!(it, Condition::Less { .. } | Condition::Matches { .. });
        if subjects.iter().any(|(policy, _)| {
            // A path is decoded, so several such constants are one.
            let is_escaped = |it: Comparison| match it.condition.test(None) {
                Some(Asks::Equals(text) | Asks::StartsWith(text) | Asks::EndsWith(text)) => {
                    let field = &policy.extracts[it.extract].field;
                    (field.is_encoded_path() || policy.streams() && field.has_path())
                        && text.iter().any(|it| b"% ;#\\".contains(it))
                }
                _ => false,
            };
            policy.channel.max_response.is_some()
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
        let those = |keep: fn(&Class) -> bool| {
            classes
                .iter()
                .map(|classes| select(classes, keep))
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
            Condition::Less { .. } | Condition::Matches { .. } => {
                unreachable!("such a policy has no space")
            }
            Condition::Equals { extract, ref value } => (field(extract), Test::Equals(value)),
            Condition::StartsWith { extract, ref value } => {
                (field(extract), Test::StartsWith(value))
            }
            Condition::EndsWith { extract, ref value } => (field(extract), Test::EndsWith(value)),
            Condition::InSet { extract, set } => {
                let known = place_of(subject.1.get(set), &self.constants[field(extract)]);
                (
                    field(extract),
                    Test::InSet(known.expect("a set that was collected")),
                )
            }
        };
        Logic::In(
            field,
            select(&self.classes[field], |class| class.passes(test)),
        )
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

    /// Values that are likely to be in these classes of a field.
    pub fn guesses(&self, field: usize, open: &Classes) -> Vec<Value> {
        let classes = (0..)
            .zip(&self.classes[field])
            .filter(|&(index, _)| open.bit(index));
        let guesses = classes.flat_map(|(_, class)| class.guesses(&self.fields[field]));
        let mut guesses: Vec<_> = guesses.take(GUESSES).collect();
        // The root is a name, but a poor example.
        guesses.sort_by_key(|guess| matches!(guess, Value::Name(name) if name.as_str().is_empty()));
        guesses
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
        Condition::Less { .. } | Condition::Matches { .. } => {}
        Condition::Equals { extract, ref value } => all[field(extract)].values.push(value),
        Condition::StartsWith { extract, ref value } => {
            all[field(extract)].prefixes.extend(value.text())
        }
        Condition::EndsWith { extract, ref value } => {
            all[field(extract)].suffixes.extend(value.text())
        }
        Condition::InSet { extract, set } => {
            let (set, constants) = (subject.1.get(set), &mut all[field(extract)]);
            if place_of(set, constants).is_none() {
                constants.sets.push(set);
            }
        }
    }
}
