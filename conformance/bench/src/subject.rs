//! The policies to measure, each with a record that it allows.

use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, miette};
use serde::{Deserialize, Serialize};
use zkmbc_driver::{LoadedPolicy, Loader};
use zkmbc_lang::Diagnostic;
use zkmbc_loopback::examples::{LIST, POLICIES};

/// Tried in turn on a policy that has no `test allow`.
const STOCK_REQUESTS: [(&str, &[&str]); 4] = [
    ("dot", &["www.example.org"]),
    ("doh", &["www.example.org"]),
    ("odoh", &["family.example.org"]),
    ("http", &["GET / HTTP/1.1", "Host: www.example.org"]),
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Subject {
    pub path: PathBuf,
    pub name: String,
    #[serde(with = "hex")]
    pub record: Vec<u8>,
    /// Empty unless the policy attests to one.
    #[serde(with = "hex")]
    pub response: Vec<u8>,
}

/// Writes the built-in examples to `folder`. Unless `all`, only the first is measured.
pub fn examples(folder: &Path, all: bool) -> miette::Result<Vec<Subject>> {
    let policies = if all { &POLICIES[..] } else { &POLICIES[..1] };
    for (file, text) in policies.iter().chain([&LIST]) {
        std::fs::write(folder.join(file), text).into_diagnostic()?;
    }
    let paths: Vec<_> = policies.iter().map(|(file, _)| folder.join(file)).collect();
    from_files(&paths, &mut |_| ())
}

pub fn from_files(
    paths: &[PathBuf],
    warn: &mut dyn FnMut(&Diagnostic),
) -> miette::Result<Vec<Subject>> {
    let mut subjects = Vec::new();
    for path in paths {
        for loaded in Loader::default().load_all(path, warn)? {
            let [record, response] = allowed_record(&loaded)?;
            subjects.push(Subject {
                path: path.clone(),
                record,
                response,
                name: loaded.policy.name,
            });
        }
    }
    Ok(subjects)
}

fn allowed_record(LoadedPolicy { policy, sets }: &LoadedPolicy) -> miette::Result<[Vec<u8>; 2]> {
    let attests = policy.channel.max_response.is_some();
    let tested = policy.tests.iter().filter_map(|test| {
        let (first, rest) = test.records.split_first()?;
        Some([
            first.clone(),
            if attests { rest.concat() } else { Vec::new() },
        ])
    });
    let stock = STOCK_REQUESTS.iter().filter_map(|(kind, arguments)| {
        zkmbc_parsers::example(
            kind,
            &arguments
                .iter()
                .map(|text| text.to_string())
                .collect::<Vec<_>>(),
        )
        .ok()
    });
    let allowed = tested
        .chain(stock.map(|it| [it, Vec::new()]))
        .filter(|it| zkmbc_lang::evaluate(policy, sets, &it[..1 + usize::from(attests)]).allowed())
        // The shortest fits every size class.
        .min_by_key(|it| it[0].len());
    allowed.ok_or_else(|| {
        miette!(
            help = "give it a `test allow` line that passes",
            "no record is known that {} allows",
            policy.name
        )
    })
}

impl Subject {
    /// Without warnings: they were shown when it was first read.
    pub fn load(&self) -> miette::Result<LoadedPolicy> {
        let mut loader = Loader::default();
        loader.name = Some(self.name.clone());
        Ok(loader.load(&self.path, &mut |_| ())?)
    }
}
