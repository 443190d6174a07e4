//! The administrator's page.

use std::cmp::Reverse;
use std::time::{Duration, SystemTime};

use maud::{Markup, html};
use zkmbc_page::{document, roughly, source, table};
use zkmbc_statement::Scope;
use zkmbc_wire::Verdict;

use super::activity::{Activity, KEPT_MINUTES, Tally};
use super::metrics::Counts;
use crate::catalogue::{Catalogue, Entry};
use crate::lock;
use crate::shared::Shared;

const DEVICES_SHOWN: usize = 200;
const BARS: u64 = 60;

pub(super) fn page(shared: &Shared, problem: Option<&str>) -> String {
    let (counts, catalogue) = (shared.metrics.counts(), shared.catalogue());
    let (activity, uptime) = (lock(&shared.activity).clone(), shared.started.elapsed());
    let summary = html! {
        @match problem {
            Some(problem) => strong.bad { "Not serving: " (problem) ". " },
            None => "Serving. ",
        }
        "Up for " (roughly(uptime)) ". Open connections: " (shared.admission.connections()) "."
        @if shared.config().audit.is_some() { " Audit mode is on." }
        @if let Some(error) = &counts.reload_error { br; strong.bad { "The last reload failed: " (error) } }
    };
    let sections = html! {
        (policies(&catalogue, shared.rules.time()))
        (trials(&catalogue, &counts))
        (over_time(&activity, &counts, uptime))
        (devices(&activity, uptime))
    };
    document("zkmbc middlebox", summary, sections)
}

fn policies(catalogue: &Catalogue, time: SystemTime) -> Markup {
    let row = |entry: &Entry| {
        let manifest = entry.verifier.manifest();
        let is_on = manifest
            .scope
            .holds_if(&|it| !matches!(it, Scope::Time(hours) if !hours.contains(time)));
        let logged = Vec::from_iter(
            manifest
                .channel
                .logged
                .iter()
                .map(|it| it.field.to_string()),
        );
        let age = entry.published.and_then(|it| it.elapsed().ok());
        [
            html! { strong { (manifest.name) } br; span.quiet { (manifest.backend) } },
            html! {
                @match (is_on, manifest.channel.is_trial) {
                    (false, _) => span.quiet { "Outside its hours" },
                    (true, true) => span.warn { "Trial" },
                    (true, false) if !manifest.plan().attests_exchange() => "Enforced",
                    (true, false) => "Attests",
                }
                @if !logged.is_empty() { br; span.warn { "Logs " (logged.join(", ")) } }
            },
            html! { code { (manifest.scope) } (source(&manifest.text)) },
            html! {
                "Version " (manifest.list_version)
                @if let Some(age) = age { br; span.quiet { (roughly(age)) " old" } }
            },
        ]
    };
    let rows = catalogue.entries.iter().map(row).collect();
    html! { section { h2 { "Policies" } (table(["Policy", "State", "Scope", "Lists"], rows, "There is none.")) } }
}

fn trials(catalogue: &Catalogue, counts: &Counts) -> Markup {
    let manifests = catalogue.entries.iter().map(|it| it.verifier.manifest());
    let row = |name: &String| {
        let count = |verdict: Verdict| {
            counts
                .trials
                .get(name)
                .and_then(|it| it.get(verdict.name()).copied())
                .unwrap_or(0)
        };
        let (denied, allowed) = (count(Verdict::Denied), count(Verdict::Allowed));
        let share = (denied > 0).then(|| {
            format!(
                " ({:.1}%)",
                100.0 * denied as f64 / (denied + allowed) as f64
            )
        });
        [
            html! { strong { (name) } },
            html! { (denied) (share.unwrap_or_default()) },
            html! { (allowed) },
            html! { (count(Verdict::Unproved)) },
            html! { (count(Verdict::NoClient)) },
            html! { (count(Verdict::LeftOut)) },
        ]
    };
    let rows = manifests
        .filter(|it| it.channel.is_trial)
        .map(|it| row(&it.name))
        .collect();
    let headings = [
        "Policy",
        "Would stop",
        "Would allow",
        "Unproved records",
        "Connections with no client",
        "Connections left out",
    ];
    html! { section { h2 { "Trials" } (table(headings, rows, "No policy has mode monitor.")) } }
}

fn over_time(activity: &Activity, counts: &Counts, uptime: Duration) -> Markup {
    type Series = (&'static str, &'static str, fn(&Tally) -> u64);
    let mut series: Vec<Series> = vec![
        ("Proofs", "", |it| it.proofs),
        ("Refused connections", "bad", |it| it.refusals),
    ];
    if !counts.trials.is_empty() {
        series.push(("Requests that a trial would stop", "warn", |it| {
            it.trial_denials
        }));
    }
    let chart = |&(title, class, count): &Series, minutes: u64, span: &str| {
        let mut bars = [0; BARS as usize];
        for (minute, tally) in &activity.minutes {
            let age = (uptime.as_secs() / 60).saturating_sub(*minute) * BARS / minutes;
            bars.iter_mut()
                .nth_back(age as usize)
                .into_iter()
                .for_each(|it| *it += count(tally));
        }
        let (total, highest) = (
            bars.iter().sum::<u64>(),
            bars.into_iter().max().unwrap_or(0),
        );
        html! {
            figure class=(class) {
                figcaption { (title) ": " (total) }
                svg viewBox=(format!("0 0 {BARS} 100")) preserveAspectRatio="none" role="img" aria-label=(format!("{title} in the last {span}")) {
                    @for (x, bar) in bars.into_iter().enumerate().filter(|it| it.1 > 0) {
                        @let height = (100 * bar).div_ceil(highest).max(2);
                        rect x=(x) y=(100 - height) width="0.8" height=(height) { title { (bar) } }
                    }
                }
                div.axis { span { (span) " ago" } span { "highest bar: " (highest) } span { "now" } }
            }
        }
    };
    let reasons = Vec::from_iter(
        counts
            .refused
            .iter()
            .map(|(reason, count)| format!("{reason} {count}")),
    );
    html! {
        section {
            h2 { "Over time" }
            div.charts { @for it in &series { (chart(it, BARS, "60 minutes")) (chart(it, KEPT_MINUTES, "24 hours")) } }
            @if !reasons.is_empty() { p { "Refusals since the start, by reason: " (reasons.join(", ")) "." } }
            p.quiet { "A client answers a denied request itself, so the middlebox never hears of it, except in a trial." }
        }
    }
}

fn devices(activity: &Activity, uptime: Duration) -> Markup {
    let mut devices = Vec::from_iter(&activity.devices);
    devices.sort_by_key(|(_, it)| Reverse(it.last_seen));
    let rows = devices.iter().take(DEVICES_SHOWN).map(|(address, it)| {
        [
            html! { code { (address) } },
            html! { (roughly(uptime.saturating_sub(it.last_seen))) " ago" },
            html! { (it.tally.proofs) },
            html! { (it.tally.refusals) @if let Some(reason) = it.last_refusal { span.quiet { " (last: " (reason) ")" } } },
            html! { (it.tally.trial_denials) },
        ]
    });
    let headings = [
        "Address",
        "Last seen",
        "Proofs",
        "Refusals",
        "A trial would stop",
    ];
    html! {
        section {
            h2 { "Devices" }
            (table(headings, rows.collect(), "None has connected yet."))
            @if devices.len() > DEVICES_SHOWN { p.quiet { "These are the latest " (DEVICES_SHOWN) " of " (devices.len()) "." } }
        }
    }
}
