//! `zkmbc inspect`: what a bundle or a delta says of itself. No key is loaded.

mod describe;

use std::path::PathBuf;

use indicatif::HumanBytes;
use miette::IntoDiagnostic;
use serde_json::json;
use zkmbc_bundle::{FORMAT_VERSION, Kind, PublicKey};
use zkmbc_driver::AnyFile;

use crate::output::{Outcome, Progress, note, print, print_json};

#[derive(clap::Args)]
pub struct Args {
    /// A prover bundle, a verifier bundle or a list delta
    file: PathBuf,
    /// Print only the policy's text
    #[arg(long, conflicts_with = "json")]
    text: bool,
    /// Also load every key, recompile a prover bundle's policy, and hash its lists again
    #[arg(long)]
    verify: bool,
    /// Exit with status 1 unless this key signed it: `ed25519:…`, or a .pub file
    #[arg(long, value_name = "KEY")]
    signed_by: Option<String>,
    /// Report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let expected = args.signed_by.as_deref().map(PublicKey::from_argument);
    let expected = expected.transpose().into_diagnostic()?;
    let file = AnyFile::open(&args.file).into_diagnostic()?;
    file.check_signed_lists().into_diagnostic()?;
    if args.verify {
        file.verify(&Progress::reporter()).into_diagnostic()?;
    }
    let (kind, mut report, size) = match &file {
        AnyFile::Prover(bundle) => (
            Kind::Prover,
            describe::bundle(bundle.manifest()),
            bundle.size(),
        ),
        AnyFile::Verifier(bundle) => (
            Kind::Verifier,
            describe::bundle(bundle.manifest()),
            bundle.size(),
        ),
        AnyFile::Delta(delta) => (
            Kind::Delta,
            describe::delta(delta).into_diagnostic()?,
            delta.size(),
        ),
    };
    let signer = file
        .signer()
        .map_or("nobody".to_owned(), |key| key.to_string());
    report.rows.insert(1, ("signed by", signer));
    if let AnyFile::Prover(bundle) = &file {
        let missing = Vec::from_iter(bundle.missing_parts().iter().map(ToString::to_string));
        report.json["left_out"] = json!(missing);
        (report.rows).extend(missing.into_iter().map(|it| ("left out", it)));
    }

    if args.text {
        let text = (report.text).ok_or(miette::miette!("this delta holds no policy text"))?;
        print(printable(text.replace("\r\n", "\n").trim_end()))?;
    } else if args.json {
        report.json["kind"] = json!(kind);
        report.json["format_version"] = json!(FORMAT_VERSION);
        report.json["signer"] = json!(file.signer());
        report.json["bytes"] = json!(size);
        report.json["text"] = json!(report.text);
        print_json(&report.json)?;
    } else {
        let size = HumanBytes(size);
        print(format!("{kind}, format {FORMAT_VERSION}, {size}"))?;
        for (label, value) in report.rows {
            print(format!(
                "{label:14}{}",
                printable(&value).replace('\n', "\\n")
            ))?;
        }
    }
    let missing = expected.filter(|&key| file.signer() != Some(key));
    if let Some(key) = missing {
        note!("{} is not signed by {key}", args.file.display());
    }
    Ok(Outcome::success_if(missing.is_none()))
}

/// A bundle's text is another party's: it must not steer the terminal or reorder itself.
fn printable(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        '\n' | '\t' | '"' | '\'' | '\\' => character.to_string(),
        _ => character.escape_debug().to_string(),
    });
    escaped.collect()
}
