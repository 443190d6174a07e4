//! Runs the chosen suites on the chosen engines.

use zkmbc_backend::Backend;
use zkmbc_bundle::Progress;
use zkmbc_statement::{CircuitId, Role};

use crate::case::Case;
use crate::corpus::{self, BuiltIn, Group};
use crate::error::Finding;
use crate::judge::{Judge, Judges};
use crate::released::{self, Release};
use crate::report::distinct;
use crate::subject::{SmallPolicy, Subject};
use crate::{
    Check, Engine, Error, Options, Report, Suite, exchange, on_bits, privacy, tampering, verdicts,
};

/// How many of a proof's bytes are changed in turn, in a sample and in a full run.
const SAMPLED_BYTES: usize = 32;
const TAMPERED_BYTES: usize = 256;

/// An error means that the suite could not run; the report says whether it passed.
pub fn run(options: &Options, progress: Progress) -> Result<Report, Error> {
    let built_in = BuiltIn::unpack()?;
    let (exchanges, groups): (Vec<_>, Vec<_>) = (corpus::load(options, &built_in)?.into_iter())
        .partition(|it| it.loaded.policy.attests_exchange());
    let releases = match &options.released {
        _ if !options.includes(Suite::Released) => Vec::new(),
        Some(folder) => released::load(folder)?,
        None => released::load(&built_in.folder("released"))?,
    };
    let engines = match options.engines[..] {
        [] => Engine::QUICK.to_vec(),
        _ => distinct(options.engines.iter().copied()),
    };

    let mut report = Report::default();
    for engine in engines {
        let mut column = Column {
            engine,
            options,
            progress,
            checks: &mut report.checks,
        };
        exchanges.iter().try_for_each(|it| column.exchanges(it))?;
        if engine == Engine::QuickSilver {
            column.on_bits(&groups)?;
            continue;
        }
        let mut judges = Judges::new(engine);
        groups
            .iter()
            .for_each(|group| column.cases(&mut judges, group));
        if let Engine::Backend(backend) = engine {
            column.proofs(backend, &mut judges)?;
            releases.iter().for_each(|release| column.release(release));
        }
    }
    match report.checks.is_empty() {
        true => Err(Error::NothingToRun),
        false => Ok(report),
    }
}

/// The checks of one engine.
struct Column<'a> {
    engine: Engine,
    options: &'a Options,
    progress: Progress<'a>,
    checks: &'a mut Vec<Check>,
}

impl Column<'_> {
    fn cases(&mut self, judges: &mut Judges, group: &Group) {
        let engine = self.engine;
        self.each(group, |it| {
            verdicts::check(engine, judges, &group.loaded, it)
        });
        judges.leave_policy();
    }

    fn exchanges(&mut self, group: &Group) -> Result<(), Error> {
        if let Some(judge) = exchange::judge(self.engine, &group.loaded)? {
            self.each(group, |it| exchange::verdict(&judge, it));
        }
        Ok(())
    }

    fn each(&mut self, group: &Group, mut check: impl FnMut(&Case) -> Finding) {
        let (name, cases) = (&group.loaded.policy.name, self.chosen(group));
        for (done, case) in cases.iter().enumerate() {
            self.announce(name, done, cases.len());
            self.note(case.suite(), name, &case.name, check(case));
        }
    }

    fn chosen<'a>(&self, group: &'a Group) -> Vec<&'a Case> {
        match self.options.sample && !Engine::QUICK.contains(&self.engine) {
            true => sample(&group.cases),
            false => group.cases.iter().collect(),
        }
    }

    fn on_bits(&mut self, groups: &[Group]) -> Result<(), Error> {
        let can_be_proved = |it: &&Group| zkmbc_driver::program_ids(&it.loaded.policy).is_ok();
        for group in groups.iter().filter(can_be_proved) {
            let bundles = on_bits::compile(&group.loaded)?;
            self.each(group, |it| on_bits::verdict(&bundles, &group.loaded, it));
        }
        let suites =
            [Suite::Tampering, Suite::Privacy].map(|it| self.options.includes(it).then_some(it));
        for suite in suites.into_iter().flatten() {
            self.announce(suite, 0, 1);
            let subject = on_bits::Subject::new(if self.options.sample {
                3
            } else {
                SAMPLED_BYTES
            })?;
            for (name, finding) in subject.checks(suite) {
                self.note(suite, "on bits", &name, finding);
            }
        }
        Ok(())
    }

    /// Tampering and privacy, on a circuit of each role.
    fn proofs(&mut self, backend: &dyn Backend, judges: &mut Judges) -> Result<(), Error> {
        let tamper = self.options.includes(Suite::Tampering);
        if !tamper && !self.options.includes(Suite::Privacy) {
            return Ok(());
        }
        self.announce("proofs to swap in", 0, 1);
        let (policy, cipher) = (SmallPolicy::load("subject")?, SmallPolicy::CIPHER);
        let foreign = if tamper {
            tampering::foreign_proofs(backend, &policy)?
        } else {
            Vec::new()
        };
        for role in [Role::Record, Role::Pad, Role::Online] {
            let id = policy.id(role, cipher);
            self.announce(id, 0, 1);
            self.subject(&policy.subject(id, &policy.keyed(backend, id)?)?, &foreign);
        }

        if !self.options.sample {
            let id = CircuitId::opening(cipher);
            self.announce(id, 0, 1);
            let Judge::Backend(keyed) = judges.get(&policy.0.policy, id)? else {
                unreachable!("a backend's circuits have keys");
            };
            self.subject(&Subject::opening(keyed, cipher)?, &foreign);
        }
        Ok(())
    }

    fn subject(&mut self, subject: &Subject, foreign: &[(String, Vec<u8>)]) {
        let group = subject.id.name();
        if self.options.includes(Suite::Tampering) {
            let bytes = if self.options.sample {
                SAMPLED_BYTES
            } else {
                TAMPERED_BYTES
            };
            tampering::check(subject, foreign, bytes, &mut |name, finding| {
                self.note(Suite::Tampering, &group, name, finding)
            });
        }
        if self.options.includes(Suite::Privacy) {
            privacy::check(subject, &mut |name, finding| {
                self.note(Suite::Privacy, &group, name, finding)
            });
        }
    }

    fn release(&mut self, release: &Release) {
        let group = release
            .folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let backend = self.engine.name();
        for entry in release
            .entries
            .iter()
            .filter(|entry| entry.backend == backend)
        {
            self.note(
                Suite::Released,
                &group,
                &entry.name,
                entry.check(&release.folder),
            );
        }
    }

    fn announce(&self, what: impl std::fmt::Display, done: usize, total: usize) {
        (self.progress)(
            &format!("{}: {what}", self.engine.name()),
            done as u64,
            total as u64,
        );
    }

    fn note(&mut self, suite: Suite, group: &str, name: &str, finding: Finding) {
        self.checks.push(Check {
            suite,
            group: group.to_owned(),
            name: name.to_owned(),
            engine: self.engine.name(),
            failure: finding.err().map(|failure| failure.0),
        });
    }
}

/// The first case of each suite and verdict.
fn sample(cases: &[Case]) -> Vec<&Case> {
    let kind = |case: &Case| (case.suite(), case.expect);
    let first = |wanted| cases.iter().find(|case| kind(case) == wanted);
    distinct(cases.iter().map(kind))
        .into_iter()
        .filter_map(first)
        .collect()
}
