//! Whether one policy allows all that another does, and if not, a request that shows it.

use serde::Serialize;
use zkmbc_lang::{Policy, Sets, evaluate};
use zkmbc_parsers::{FieldRef, Specimen, Value, specimens};
use zkmbc_statement::Coverage;

use super::logic::{Classes, GaveUp, Logic};
use super::space::{Space, Subject};
use super::warnings::nothing_parses;

/// What one run of the reference evaluator counts for in the budget.
const REPLAY_STEPS: usize = 100;
/// Texts that a selective field is likely to refuse and others to overlook.
const SPOILERS: [&str; 2] = ["/%41", "x "];

/// The new policy against the old one, on the records of a connection that both govern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Relation {
    Equivalent,
    Stricter,
    Looser,
    /// Each allows something that the other denies.
    Incomparable,
    /// In some direction there is neither a proof nor a request.
    Undecided,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    pub relation: Relation,
    /// A connection's records, which the reference evaluator allows under the old policy alone.
    pub only_old: Option<Vec<Specimen>>,
    pub only_new: Option<Vec<Specimen>>,
}

/// What one policy allows and the other denies.
enum Excess {
    Nothing,
    Found(Vec<Specimen>),
    Unknown,
}

/// Compares verdicts. Scopes and ciphers play no part.
pub fn compare(old: (&Policy, &Sets), new: (&Policy, &Sets)) -> Comparison {
    let space = Space::new(&[old, new]);
    let excess = |allowing, denying| match &space {
        Some(space) => Direction {
            space,
            allowing,
            denying,
        }
        .excess(),
        None => Excess::Unknown,
    };
    let (only_old, only_new) = (excess(old, new), excess(new, old));
    let relation = match (&only_old, &only_new) {
        (Excess::Nothing, Excess::Nothing) => Relation::Equivalent,
        (Excess::Found(_), Excess::Nothing) => Relation::Stricter,
        (Excess::Nothing, Excess::Found(_)) => Relation::Looser,
        (Excess::Found(_), Excess::Found(_)) => Relation::Incomparable,
        (Excess::Unknown, _) | (_, Excess::Unknown) => Relation::Undecided,
    };
    let [only_old, only_new] = [only_old, only_new].map(|excess| match excess {
        Excess::Found(records) => Some(records),
        _ => None,
    });
    Comparison {
        relation,
        only_old,
        only_new,
    }
}

struct Direction<'a> {
    space: &'a Space<'a>,
    allowing: Subject<'a>,
    denying: Subject<'a>,
}

type Found = Result<Option<Vec<Specimen>>, GaveUp>;

impl Direction<'_> {
    fn excess(&self) -> Excess {
        let space = self.space;
        let passes = Logic::All(space.checks(self.allowing));
        if nothing_parses(self.allowing.0).is_some() || space.rules_out(&passes) {
            return Excess::Nothing;
        }
        let fails = space.not(&Logic::All(space.checks(self.denying)));
        let differs = Logic::All(vec![passes.clone(), fails]);
        let parses_too = self.parses_too();
        if parses_too && space.rules_out(&differs) {
            return Excess::Nothing;
        }
        let found = match space.search(&differs, &mut |open| self.fail_a_check(open)) {
            Ok(None) if !parses_too => space.search(&passes, &mut |open| self.fail_to_parse(open)),
            found => found,
        };
        found.ok().flatten().map_or(Excess::Unknown, Excess::Found)
    }

    /// True only if the denying policy gets as far as its checks, with the same values, on all
    /// that the other allows.
    fn parses_too(&self) -> bool {
        let (ours, theirs) = (&self.allowing.0.channel, &self.denying.0.channel);
        (ours.coverage == Coverage::EveryRecord || theirs.coverage == Coverage::FirstRecord)
            && ours.max_record <= theirs.max_record
            && ours.max_request <= theirs.max_request
            && (!self.allowing.0.reads_http2()
                || self.denying.0.reads_http2()
                || self.denying.0.extracts.is_empty())
            && self
                .denying
                .0
                .fields()
                .iter()
                .all(|field| self.is_read(field))
    }

    fn is_read(&self, field: &FieldRef) -> bool {
        self.allowing
            .0
            .extracts
            .iter()
            .any(|extract| field.comes_with(&extract.field))
    }

    fn fail_a_check(&self, open: &[Classes]) -> Found {
        let choices = variations(self.guesses(open, |_| true));
        self.first_confirmed(
            choices
                .flat_map(|values| specimens(&values, None))
                .map(|record| vec![record]),
        )
    }

    /// Tries a missing or spoilt field, a longer record, and a second record.
    fn fail_to_parse(&self, open: &[Classes]) -> Found {
        let (ours, theirs) = (
            self.allowing.0.channel.max_record,
            self.denying.0.channel.max_record,
        );
        let mut guesses = self.guesses(open, |field| self.is_read(field));
        for (field, values) in guesses.iter_mut().filter(|(field, _)| !self.is_read(field)) {
            values.extend(
                SPOILERS
                    .iter()
                    .filter(|_| field.field.selective)
                    .map(|&text| Some(Value::Text(text.into()))),
            );
        }
        let zeros = |length| Specimen::from(vec![0; length]);
        let firsts = variations(guesses).flat_map(|values| {
            let sized = |length: Option<usize>| {
                [specimens(&values, length), vec![zeros(length.unwrap_or(1))]].concat()
            };
            [None, Some(theirs + 1), Some(ours)].map(sized).concat()
        });
        self.first_confirmed(firsts.flat_map(|first| {
            [
                vec![first.clone()],
                vec![first.clone(), zeros(1)],
                vec![first, zeros(theirs + 1)],
            ]
        }))
    }

    /// For each field, the values to try. `None` leaves it to the protocol's writer.
    fn guesses(
        &self,
        open: &[Classes],
        is_wanted: impl Fn(&FieldRef) -> bool,
    ) -> Vec<(FieldRef, Vec<Option<Value>>)> {
        let of_field = |(index, field): (usize, &FieldRef)| {
            let values = if is_wanted(field) {
                self.space.guesses(index, open)
            } else {
                Vec::new()
            };
            (
                field.clone(),
                values.into_iter().map(Some).chain([None]).collect(),
            )
        };
        self.space.fields.iter().enumerate().map(of_field).collect()
    }

    fn first_confirmed(&self, connections: impl Iterator<Item = Vec<Specimen>>) -> Found {
        for connection in connections {
            self.space.budget.spend(REPLAY_STEPS)?;
            let records: Vec<_> = connection.iter().map(|specimen| &specimen.record).collect();
            let allows = |(policy, sets): Subject| evaluate(policy, sets, &records).allowed();
            if allows(self.allowing) && !allows(self.denying) {
                return Ok(Some(connection));
            }
        }
        Ok(None)
    }
}

/// The first guesses, then those with one of them replaced, then the guesses of each later rank.
fn variations(
    guesses: Vec<(FieldRef, Vec<Option<Value>>)>,
) -> impl Iterator<Item = Vec<(FieldRef, Value)>> {
    let counts: Vec<_> = guesses.iter().map(|(_, values)| values.len()).collect();
    let together = (0..counts.iter().copied().max().unwrap_or(1)).map(|rank| (None, rank));
    let alone = counts
        .into_iter()
        .enumerate()
        .flat_map(|(field, count)| (1..count).map(move |rank| (Some(field), rank)));
    let plans = together
        .clone()
        .take(1)
        .chain(alone)
        .chain(together.skip(1));
    plans.map(move |(varied, rank): (Option<usize>, usize)| {
        let pick = |(index, (field, values)): (usize, &(FieldRef, Vec<Option<Value>>))| {
            let rank = if varied.is_none_or(|varied| varied == index) {
                rank
            } else {
                0
            };
            Some((
                field.clone(),
                values.get(rank).unwrap_or(&values[0]).clone()?,
            ))
        };
        guesses.iter().enumerate().filter_map(pick).collect()
    })
}
