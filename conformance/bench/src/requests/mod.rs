//! HTTP requests and uploads through a client and a middlebox, with Spartan and plain TLS as peers.

mod traffic;

use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, WrapErr};
use serde::{Deserialize, Serialize};
use zkmbc_bundle::ProofSystem;
use zkmbc_lang::Document;

pub(crate) use self::traffic::Traffic;
use crate::job::Job;

const HEAD_RULES: &str = r#"
check http.host in names["localhost"]
check http.method in ["GET", "HEAD"] or (http.method == "POST" and http.path ends_with "/upload")
"#;
const SECRETS: [&str; 3] = [
    "matches /AKIA[0-9A-Z]{16}/",
    "matches /-----BEGIN [A-Z ]*PRIVATE KEY-----/",
    "contains detect.card_number",
];
const RULES_FILE: &str = "rules.toml";

pub struct Requests {
    /// A file of gitleaks rules, for one more upload.
    pub secrets: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct RequestReport {
    pub case: String,
    /// `None` for TLS with no client or middlebox.
    pub backend: Option<String>,
    pub body_bytes: usize,
    /// On an open connection.
    pub seconds: f64,
    /// Between client and middlebox, both ways.
    pub link_bytes: Option<u64>,
    /// Of client, middlebox and server together.
    pub peak_bytes: Option<u64>,
}

/// Words that share few prefixes, the same in every run.
fn keywords(count: usize) -> String {
    let word = |number: usize| {
        let digits = (0..10).scan(
            (number as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15),
            |left, _| {
                *left /= 26;
                Some(char::from(b'a' + (*left % 26) as u8))
            },
        );
        format!("\"{}\"", String::from_iter(digits))
    };
    format!(
        "contains [{}]",
        Vec::from_iter((0..count).map(word)).join(", ")
    )
}

fn denying(field: &str, rules: &[impl AsRef<str>]) -> String {
    rules
        .iter()
        .map(|it| format!("check {field} not {}\n", it.as_ref()))
        .collect()
}

impl Requests {
    pub(crate) fn measure(
        &self,
        runs: usize,
        scratch: &Path,
        announce: &dyn Fn(&str),
    ) -> miette::Result<Vec<RequestReport>> {
        let (bits, spartan) = (
            ProofSystem::QuickSilver,
            ProofSystem::named("spartan").into_diagnostic()?,
        );
        let channel = |length| format!("channel {{ cipher chacha20 max_record {length} }}\n");
        let (get, searched, unread) = (
            "A GET with 2 kB of headers",
            "An upload under three rules",
            "An upload that no rule reads",
        );
        let body_rules = |rules: &[String]| denying("http.body", rules);
        let mut policies = vec![
            (
                bits,
                HEAD_RULES.to_owned() + &denying("http.body", &SECRETS),
                vec![(get, 0), (searched, 1_000_000)],
            ),
            (spartan, channel(2200) + HEAD_RULES, vec![(get, 0)]),
            (
                spartan,
                channel(512) + &denying("record.bytes", &SECRETS),
                vec![(searched, 4000)],
            ),
            (
                bits,
                HEAD_RULES.to_owned(),
                vec![(unread, 1_000_000), (unread, 100_000_000)],
            ),
            (
                bits,
                body_rules(&[keywords(10)]),
                vec![("An upload under 10 keywords", 100_000)],
            ),
            (
                bits,
                body_rules(&[keywords(1000)]),
                vec![("An upload under 1,000 keywords", 100_000)],
            ),
        ];
        if let Some(file) = &self.secrets {
            (std::fs::copy(file, scratch.join(RULES_FILE)).into_diagnostic())
                .wrap_err_with(|| format!("cannot read {}", file.display()))?;
            let rule = format!("contains secrets(\"{RULES_FILE}\")");
            policies.push((
                bits,
                body_rules(&[rule]),
                vec![("An upload under the file of rules", 20_000)],
            ));
        }
        let traffic = |case: &str, bundles, body_bytes| {
            Job::Requests(Traffic {
                case: case.into(),
                bundles,
                body_bytes,
                runs,
            })
        };
        let mut reports = Vec::new();
        for (backend, statements, cases) in policies {
            announce(&format!("{}: {}", backend.name(), cases[0].0));
            let bundles = compile(&statements, backend, scratch)?;
            for (case, body_bytes) in cases {
                reports.push(traffic(case, Some(bundles.clone()), body_bytes).spawn()?);
            }
        }
        reports.push(traffic(unread, None, 100_000_000).spawn()?);
        Ok(reports)
    }
}

fn compile(statements: &str, backend: ProofSystem, folder: &Path) -> miette::Result<[PathBuf; 2]> {
    let path = folder.join("requests.zkmb");
    std::fs::write(
        &path,
        format!("policy requests {{\nscope any\n{statements}}}\n"),
    )
    .into_diagnostic()?;
    let document = Document::read(&path)?;
    let policy = document.policy(None)?;
    let sets = policy.load_sets(folder, &Default::default())?;
    let bundles = zkmbc_driver::compile_for(policy, &sets, backend, None, &|_, _, _| ());
    bundles.into_diagnostic()?.write(folder).into_diagnostic()
}
