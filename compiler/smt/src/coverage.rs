//! That the catalogue and the circuits fit each other.
//!
//! Obligations are chosen by the names of stages, so a rename on either side could drop one.

use std::collections::BTreeSet;

use rayon::prelude::*;
use zkmbc_ir::{Assertion, Target};

use crate::contract::Gadget;
use crate::subject::Subject;
use crate::{Error, Usage, catalogue};

/// It denies nothing. It only puts a public input into a constraint, which the audit checks.
pub(crate) const CONTEXT: &str = "the proof is bound to its context";

pub(crate) const TARGETS: [Target; 2] = [Target::Field, Target::Bits];

/// The policy's own condition. On bits, no other guard is only tested.
const CHECK: (&str, &str) = ("check", "the check holds");

/// The guards that need no obligation and no mutant, by stage. docs/verification.md says what
/// tests them. Those of the curves are products of whole field elements, which Z3 cannot follow.
pub(crate) const ONLY_TESTED: [(&str, &str); 14] = [
    ("inputs", CONTEXT),
    CHECK,
    (
        "key exchange",
        "the secret is that of the client's key share",
    ),
    ("p256", "the points to add differ"),
    ("p256", "the slope joins the points"),
    ("p256", "the sum has its x"),
    ("p256", "the sum has its y"),
    ("private list", "the point lies on the curve"),
    ("private list", "the map's inverse is true"),
    (
        "private list",
        "a candidate is passed over only if it has no point",
    ),
    ("private list", "each slope is that of its line"),
    ("private list", "each sum lies on its line"),
    ("private list", "the question blinds this suffix"),
    ("private list", "the answer blinds the token's point"),
];

/// A named assertion, and the innermost stage that makes it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Guard {
    pub stage: String,
    pub name: String,
}

impl Guard {
    pub fn of(assertion: &Assertion) -> Self {
        let stage = assertion.origin.stage.rsplit('/').next();
        Self {
            stage: stage.unwrap_or_default().to_owned(),
            name: assertion.guard.clone(),
        }
    }

    fn is_only_tested(&self, target: Target) -> bool {
        let guard = (&*self.stage, &*self.name);
        match target {
            Target::Field => ONLY_TESTED.contains(&guard),
            Target::Bits => guard == CHECK,
        }
    }
}

/// Refuses the first guard that is in none of the obligations which these circuits select.
pub(crate) fn check(usage: &Usage, library: &[Gadget]) -> Result<(), Error> {
    for target in TARGETS {
        if let Some(Guard { stage, name: guard }) =
            uncovered(usage, target, library).into_iter().next()
        {
            return Err(match target {
                Target::Field => Error::UncoveredGuard { stage, guard },
                Target::Bits => Error::UncoveredGuardOnBits { stage, guard },
            });
        }
    }
    Ok(())
}

fn uncovered(usage: &Usage, target: Target, library: &[Gadget]) -> Vec<Guard> {
    let used = Vec::from_iter(library.iter().filter(|it| it.is_used_on(target, usage)));
    // Each gadget keeps what it builds, so the search below need not wait for one at a time.
    used.par_iter().for_each(|it| _ = it.computation());
    let is_covered =
        |guard: &Guard| guard.is_only_tested(target) || used.iter().any(|it| it.covers(guard));
    Vec::from_iter(
        usage
            .on(target)
            .guards
            .iter()
            .filter(|it| !is_covered(it))
            .cloned(),
    )
}

/// Where the catalogue and the circuits have drifted apart.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Gap {
    /// An obligation names a stage that no circuit of its target has.
    UnknownStage { obligation: String, stage: String },
    /// A policy has this guard, and selects no obligation that has it.
    NoObligation {
        stage: String,
        guard: String,
        on_bits: bool,
    },
    /// No mutant drops this guard.
    NoMutant { guard: String, on_bits: bool },
    /// A guard is listed as only tested, and no circuit has it.
    UnknownGuard { stage: String, guard: String },
}

/// Compares the catalogue with policies that between them use all of the standard library.
pub fn gaps(policies: &[Usage]) -> BTreeSet<Gap> {
    let all = (policies.iter().cloned()).fold(Usage::default(), Usage::merged);
    let (library, mut gaps) = (catalogue::library(&all, false), BTreeSet::new());
    for target in TARGETS {
        let on_bits = target == Target::Bits;
        for Guard { stage, name: guard } in policies
            .iter()
            .flat_map(|it| uncovered(it, target, &library))
        {
            gaps.insert(Gap::NoObligation {
                stage,
                guard,
                on_bits,
            });
        }
        let gadgets = library.iter().filter(|it| it.holds_on(target));
        let dropped = BTreeSet::from_iter(gadgets.flat_map(Gadget::guards));
        for guard in all
            .on(target)
            .guards
            .iter()
            .filter(|it| !it.is_only_tested(target))
        {
            if !dropped.contains(guard.name.as_str()) {
                let guard = guard.name.clone();
                gaps.insert(Gap::NoMutant { guard, on_bits });
            }
        }
    }
    for gadget in &library {
        let known = &all.on(gadget.target()).stages;
        let unknown = gadget.named_stages().filter(|it| !known.contains(*it));
        gaps.extend(unknown.map(|stage| Gap::UnknownStage {
            obligation: gadget.name(),
            stage: stage.to_owned(),
        }));
    }
    for (stage, guard) in ONLY_TESTED {
        if !(all.on_field.guards.iter()).any(|it| it.stage == stage && it.name == guard) {
            let (stage, guard) = (stage.to_owned(), guard.to_owned());
            gaps.insert(Gap::UnknownGuard { stage, guard });
        }
    }
    gaps
}
