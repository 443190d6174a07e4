//! `zkmbc enroll`: makes the client this device's resolver, or undoes that.
//!
//! Each system's module only looks at the machine, and gives a plan. The record carries the plan
//! out, and notes how to take each step back before it takes the step.

mod linux;
mod machine;
mod macos;
mod plan;
mod probe;
mod record;
mod settings;
#[cfg(all(test, unix))]
mod tests;
mod undo;
mod windows;

use std::time::Duration;

use miette::{Report, bail, miette};

use self::machine::{Machine, ThisMachine};
use self::plan::{Plan, System};
use self::record::{OnFailure, Record};
use self::settings::{Given, Settings};
use crate::output::{Outcome, note};

pub const SERVICE: &str = "zkmbc-client";

#[derive(clap::Args)]
pub struct Args {
    /// The administrator's public key, as text or a .pub file
    #[arg(value_name = "KEY", required_unless_present = "undo")]
    keys: Vec<String>,
    /// Put back all that enrolling has changed
    #[arg(long, conflicts_with_all = ["keys", "timeout"])]
    undo: bool,
    /// With --undo, go on past a step that fails
    #[arg(long, conflicts_with = "keys")]
    force: bool,
    /// Print each step, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How long to wait for the client's first answer, for which it may have to fetch a bundle
    #[arg(long, value_name = "SECONDS", default_value_t = 900)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    #[command(flatten)]
    given: Given,
}

pub fn run(args: Args) -> miette::Result<Outcome> {
    let machine = ThisMachine {
        timeout: Duration::from_secs(args.timeout.into()),
    };
    let system: &dyn System = match std::env::consts::OS {
        "linux" => &linux::Linux,
        "macos" => &macos::MacOs,
        "windows" => &windows::Windows::here()?,
        other => bail!("enroll knows Linux, macOS and Windows, and this is {other}"),
    };
    run_on(&machine, system, &args)
}

fn run_on(machine: &dyn Machine, system: &dyn System, args: &Args) -> miette::Result<Outcome> {
    let places = system.places();
    let lock = (!args.dry_run).then(|| machine.lock(&places.lock));
    let _lock = lock.transpose()?;
    let mut record = Record::open(machine, places.record)?;
    if args.undo {
        return undo(machine, record, args);
    }
    let settings = Settings::new(machine, &args.keys, &args.given)?;
    let plan = system.plan(machine, &settings, !record.is_empty())?;
    if args.dry_run {
        for (_, step) in plan.steps(&settings) {
            machine.say(&format!("{step}{}", step.quoted_text()));
        }
        return Ok(Outcome::Success);
    }
    let earlier = record.len();
    let mut steps = plan.steps(&settings).into_iter();
    match steps.try_for_each(|(stage, step)| record.take(stage, &step)) {
        Ok(()) => record.keep_only_the_originals()?,
        Err(error) => return Err(take_back(machine, &plan, record, earlier, error)),
    }
    machine.say("this device now looks names up through zkmbc; `zkmbc enroll --undo` ends that");
    Ok(Outcome::Success)
}

fn take_back(
    machine: &dyn Machine,
    plan: &Plan,
    mut record: Record,
    earlier: usize,
    error: Report,
) -> Report {
    if record.has_started_the_service_since(earlier)
        && let Some(lines) = plan.log.last_lines(machine)
    {
        note!("the client's log ends with:\n{lines}");
    }
    machine.say("that failed, so the steps are taken back");
    match record.unwind(earlier, OnFailure::Stop) {
        Ok(_) if earlier > 0 => {
            error.wrap_err("enrolling failed, and the earlier enrolment stays in force")
        }
        Ok(_) => error.wrap_err("enrolling failed, and the device is as it was"),
        Err(second) => {
            note!("{error:?}");
            unfinished(&second)
        }
    }
}

fn undo(machine: &dyn Machine, mut record: Record, args: &Args) -> miette::Result<Outcome> {
    if record.is_empty() {
        machine.say("this device is not enrolled");
        return Ok(Outcome::Success);
    }
    if args.dry_run {
        record.undoing().for_each(|it| machine.say(&it.to_string()));
        return Ok(Outcome::Success);
    }
    let on_failure = match args.force {
        true => OnFailure::GoOn,
        false => OnFailure::Stop,
    };
    let is_complete = record.unwind(0, on_failure).map_err(|it| unfinished(&it))?;
    machine.say(match is_complete {
        true => "the device is as it was",
        false => "the device is no longer enrolled, but the steps that failed are left to you",
    });
    Ok(Outcome::success_if(is_complete))
}

fn unfinished(error: &Report) -> Report {
    miette!(
        help = "`zkmbc enroll --undo` goes on from here, and with --force it passes over this step",
        "not every change could be undone: {error:#}"
    )
}
