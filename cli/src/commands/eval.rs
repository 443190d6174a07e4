//! `zkmbc eval`: the verdict on some records, and the reason.

mod judge;
mod records;

use miette::IntoDiagnostic;
use serde::Serialize;
use zkmbc_driver::{Ruling, verdict_name};

pub(super) use self::judge::{EngineArg, describe};
pub(super) use self::records::Records;
use super::check::PolicyArgs;
use crate::output::{Outcome, print, print_json};

#[derive(clap::Args)]
#[command(override_usage = "zkmbc eval [OPTIONS] <POLICY> <--dot NAME | --hex HEX | ...>...")]
pub struct Args {
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    engine: EngineArg,
    /// Report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    records: Records,
}

#[derive(Serialize)]
struct Report<'a> {
    policy: &'a str,
    engine: &'a str,
    #[serde(flatten)]
    ruling: &'a Ruling,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let (records, loaded, kind) = (
        args.records.read()?,
        args.policy.load()?,
        args.engine.engine,
    );
    let judge = args.engine.judge(&loaded)?;
    let ruling = judge.rule(&records).into_diagnostic()?;
    if args.json {
        print_json(&Report {
            policy: &loaded.policy.name,
            engine: kind.name(),
            ruling: &ruling,
        })?;
    } else {
        print(
            format!(
                "{}\n{}",
                verdict_name(ruling.allowed),
                describe(&judge, &ruling, records.len(), "  ")
            )
            .trim_end(),
        )?;
    }
    Ok(Outcome::success_if(ruling.allowed))
}
