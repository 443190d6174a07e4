//! Which measurements are made, and in which order.

use std::num::NonZeroUsize;
use std::path::Path;

use miette::IntoDiagnostic;
use zkmbc_backend::Backend;
use zkmbc_bundle::ProofSystem;

use crate::job::{Job, Target};
use crate::report::{CircuitReport, Compilation, Machine, PolicyReport, Report};
use crate::subject::Subject;
use crate::{Attestations, Browsing, Requests};

pub struct Benchmark<'a> {
    pub subjects: &'a [Subject],
    /// The subjects and the delays are measured on those that have constraints.
    pub backends: &'a [ProofSystem],
    /// Times are the medians of this many proofs.
    pub runs: NonZeroUsize,
    /// How many queries to time through client and middlebox.
    pub delay_queries: Option<NonZeroUsize>,
    /// The numbers of names in synthetic blocklists.
    pub list_sizes: &'a [usize],
    pub browsing: Option<Browsing>,
    pub requests: Option<Requests>,
    pub attestations: Option<Attestations>,
    /// Whether to measure what a new device downloads.
    pub download: bool,
}

impl Benchmark<'_> {
    /// Starts this program again for each measurement, as `bench --job JOB`. It must then print
    /// what [`crate::perform_job`] gives.
    pub fn run(&self, scratch: &Path, announce: &dyn Fn(&str)) -> miette::Result<Report> {
        let mut report = Report {
            version: 1,
            machine: Machine::this(),
            runs: self.runs.get(),
            policies: Vec::new(),
            delays: Vec::new(),
            lists: Vec::new(),
            browsing: Vec::new(),
            requests: Vec::new(),
            attestations: Vec::new(),
            downloads: Vec::new(),
        };
        let on_r1cs = Vec::from_iter(self.backends.iter().flat_map(|it| it.r1cs()));
        for subject in self.subjects {
            for backend in &on_r1cs {
                let measured = measure(subject, *backend, scratch, report.runs, announce)?;
                report.policies.push(measured);
            }
        }
        for (backend, queries) in on_r1cs.iter().zip(self.delay_queries.iter().cycle()) {
            let (backend, queries) = (backend.name().to_owned(), queries.get());
            announce(&format!(
                "{backend}: timing queries through client and middlebox"
            ));
            let delays: Vec<_> = Job::Delay { backend, queries }.spawn()?;
            report.delays.extend(delays);
        }
        for &names in self.list_sizes {
            announce(&format!("building a list of {names} names"));
            report.lists.push(Job::List { names }.spawn()?);
        }
        if let Some(browsing) = self.browsing {
            report.browsing = browsing.measure(self.backends, report.runs, scratch, announce)?;
        }
        if let Some(requests) = &self.requests {
            report.requests = requests.measure(report.runs, scratch, announce)?;
        }
        if let Some(attestations) = self.attestations {
            let with_spartan = self.backends.iter().any(|it| it.name() == "spartan");
            report.attestations =
                attestations.measure(with_spartan, report.runs, scratch, announce)?;
        }
        if self.download {
            report.downloads = crate::download::measure(scratch, announce)?;
        }
        Ok(report)
    }
}

fn measure(
    subject: &Subject,
    backend: &dyn Backend,
    scratch: &Path,
    runs: usize,
    announce: &dyn Fn(&str),
) -> miette::Result<PolicyReport> {
    let bundles = tempfile::tempdir_in(scratch).into_diagnostic()?;
    let target = || Target {
        subject: subject.clone(),
        folder: bundles.path().to_owned(),
    };
    let announce = |step: &str| announce(&format!("{}, {}: {step}", subject.name, backend.name()));

    announce("compiling");
    let Compilation { compile, setups } = Job::Compile {
        target: target(),
        backend: backend.name().to_owned(),
    }
    .spawn()?;
    let mut circuits = Vec::new();
    for (circuit, setup) in setups.into_iter().enumerate() {
        announce(&format!("proving and verifying {}", setup.name));
        circuits.push(CircuitReport {
            setup,
            proving: Job::Prove {
                target: target(),
                circuit,
                runs,
            }
            .spawn()?,
            verifying: Job::Verify {
                target: target(),
                circuit,
                runs,
            }
            .spawn()?,
        });
    }
    announce("starting as a client");
    let client = Job::Client { target: target() }.spawn()?;
    Ok(PolicyReport {
        name: subject.name.clone(),
        backend: backend.name(),
        compile,
        client,
        circuits,
    })
}
