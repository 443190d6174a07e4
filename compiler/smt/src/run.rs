//! Decides many claims on all cores, and reports.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use rayon::prelude::*;
use serde::Serialize;

use crate::catalogue::Part;
use crate::subject::{Claim, Subject};
use crate::{Error, Kind, Solver, Usage, Verdict, catalogue, evidence};

/// One obligation or mutant, decided.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    pub name: String,
    pub kind: Kind,
    pub result: Verdict,
    /// Wall time, which is short for a cached answer.
    pub seconds: f64,
    /// A counterexample, or why there is no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// The rules, rewrites and gadgets that some circuits are made of.
pub struct Suite(pub(crate) Vec<Part>);

/// Called with the number of claims decided, and the number in all.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

impl Suite {
    /// What these circuits use. Fails if they use a rule, a rewrite or a guard that has no obligation.
    pub fn of(usage: &Usage) -> Result<Self, Error> {
        catalogue::parts(usage, false).map(Self)
    }

    /// The rules that these circuits use, with every rewrite and every gadget.
    pub fn with_whole_library(usage: &Usage) -> Result<Self, Error> {
        catalogue::parts(usage, true).map(Self)
    }

    /// Keeps what has `text` in its name.
    pub fn matching(mut self, text: &str) -> Self {
        self.0.retain(|part| part.name.contains(text));
        self
    }

    /// Decides every obligation, and notes for [`crate::proved_by`] what is proved in full.
    pub fn prove(&self, solver: &Solver, progress: Progress) -> Result<Vec<Finding>, Error> {
        let findings = self.decide(solver, progress, |subject| {
            let claims = subject.claims();
            let suffix = |claim| match claim {
                Claim::Complete => "/complete",
                _ if matches!(subject.kind(), Kind::Rewrite) => "",
                _ => "/sound",
            };
            claims
                .iter()
                .map(|&claim| (claim, suffix(claim).to_owned()))
                .collect()
        })?;
        for (part, findings) in self.0.iter().zip(&findings) {
            let proved = findings
                .iter()
                .all(|finding| finding.result == Verdict::Proved);
            evidence::record(solver, part.digest(), proved && !findings.is_empty());
        }
        Ok(findings.concat())
    }

    /// Drops or changes each constraint of each rule, and drops each guard of each gadget.
    pub fn mutate(&self, solver: &Solver, progress: Progress) -> Result<Vec<Finding>, Error> {
        let findings = self.decide(solver, progress, |subject| {
            let mutants = subject.mutants().into_iter().enumerate();
            mutants
                .map(|(index, change)| (Claim::Mutant(index), format!("/{change}")))
                .collect()
        })?;
        Ok(findings.concat())
    }

    /// The findings of each part.
    fn decide(
        &self,
        solver: &Solver,
        progress: Progress,
        claims: impl Fn(&dyn Subject) -> Vec<(Claim, String)> + Sync,
    ) -> Result<Vec<Vec<Finding>>, Error> {
        let subjects = self
            .0
            .par_iter()
            .enumerate()
            .flat_map_iter(|(index, part)| {
                part.subjects
                    .iter()
                    .map(move |subject| (index, subject.as_ref()))
            });
        let jobs = subjects.flat_map_iter(|(index, subject)| {
            claims(subject)
                .into_iter()
                .map(move |claim| (index, subject, claim))
        });
        let jobs: Vec<_> = jobs.collect();
        let done = AtomicUsize::new(0);
        // Parsers come last and take longest, so they start first.
        let decided = jobs.iter().enumerate().rev().par_bridge().map(
            |(place, &(index, subject, (claim, ref suffix)))| {
                let finding = decide_one(solver, subject, claim, suffix)?;
                progress(
                    done.fetch_add(1, Ordering::Relaxed) as u64 + 1,
                    jobs.len() as u64,
                );
                Ok((place, index, finding))
            },
        );
        let mut decided = decided.collect::<Result<Vec<_>, Error>>()?;
        decided.sort_unstable_by_key(|&(place, ..)| place);
        let mut findings = vec![Vec::new(); self.0.len()];
        decided
            .into_iter()
            .for_each(|(_, index, finding)| findings[index].push(finding));
        Ok(findings)
    }
}

fn decide_one(
    solver: &Solver,
    subject: &dyn Subject,
    claim: Claim,
    suffix: &str,
) -> Result<Finding, Error> {
    let (start, name) = (Instant::now(), subject.name() + suffix);
    let counterexample = match subject.special_case(claim) {
        Some(easier) => easier.counterexample(solver, &format!("{name}/small values"))?,
        None => None,
    };
    let (result, detail) = if counterexample.is_some() {
        (Verdict::Refuted, counterexample)
    } else {
        match subject.problem(claim) {
            Ok(problem) => problem.decide(solver, &name, matches!(claim, Claim::Mutant(_)))?,
            Err(why) => (Verdict::Unknown, Some(why)),
        }
    };
    let seconds = start.elapsed().as_millis() as f64 / 1000.0;
    Ok(Finding {
        name,
        kind: subject.kind(),
        result,
        seconds,
        detail,
    })
}
