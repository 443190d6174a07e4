//! The page for the device's user: whose network this is, what it asks, and what it has denied.

use std::collections::BTreeSet;

use maud::{Markup, html};
use zkmbc_lang::{Policy, scope_in_words};
use zkmbc_page::{document, roughly, source, table};
use zkmbc_statement::{Coverage, Feature};

use crate::Permission;
use crate::proving::PolicySlot;
use crate::status::{Network, RecentDenial, UpstreamStatus};

pub(crate) fn page(upstreams: &[UpstreamStatus], denials: &[RecentDenial]) -> String {
    let networks = Vec::from_iter(upstreams.iter().filter_map(|it| it.network.as_ref()));
    let mut policies: Vec<(PolicySlot, bool)> = Vec::new();
    for Network {
        terms, is_accepted, ..
    } in &networks
    {
        for policy in terms.policies() {
            let digest = policy.bundle.manifest().policy_digest();
            if policies
                .iter()
                .all(|it| it.0.bundle.manifest().policy_digest() != digest)
            {
                policies.push((policy, *is_accepted));
            }
        }
    }
    let summary = match (&networks[..], &policies[..]) {
        ([], _) => "No connection has been made yet.",
        (_, []) => "No middlebox asks this device for proofs, so nothing is filtered.",
        _ if policies.iter().any(|it| !it.1) => {
            "This network asks to learn more than you have accepted, so nothing is sent to it."
        }
        _ if policies.iter().any(|it| it.0.plan().attests_exchange()) => {
            "This middlebox only attests, so this client sends it nothing. Use `zkmbc attest`."
        }
        _ => {
            "This device proves to the network that its requests obey the policies below. They stay encrypted."
        }
    };
    let sections = html! {
        (network(upstreams, &policies))
        @if !policies.is_empty() { (learnt(&policies)) }
        (recent(denials))
        @if networks.iter().any(|it| it.is_pinned) {
            p.warn { "This client pins policy digests, which do not cover a policy's text. The rules below may differ from those that are proved." }
        }
        @for (policy, _) in &policies { (rules(policy)) }
    };
    document("This device and its network", html! { (summary) }, sections)
}

fn network(upstreams: &[UpstreamStatus], policies: &[(PolicySlot, bool)]) -> Markup {
    let signers = BTreeSet::from_iter(
        policies
            .iter()
            .map(|it| it.0.bundle.signer().map(|it| it.to_string())),
    );
    let mut seen = BTreeSet::new();
    let rows = upstreams
        .iter()
        .filter(|it| seen.insert(&it.server))
        .map(|it| {
            let names = it
                .network
                .iter()
                .flat_map(|it| it.terms.policies())
                .map(|it| it.name());
            let way = it.network.as_ref().map(|it| match &it.via {
                _ if it.terms.0.is_empty() => "none asks for proofs",
                Some(via) => via,
                None => "on the way",
            });
            [
                html! { (it.server) @if let Some(error) = &it.error { br; span.bad { (error) } } },
                html! { (way.unwrap_or("not known yet")) },
                html! { (Vec::from_iter(names).join(", ")) },
            ]
        });
    html! {
        section {
            h2 { "Which network this is" }
            @for signer in signers {
                @match signer {
                    Some(key) => p { "Its administrator signs policies with the key " code { (key) } "." },
                    None => p.warn { "A policy here is not signed, so nothing shows whose it is." },
                }
            }
            (table(["Server", "Middlebox", "Policies"], rows.collect(), "No server has been asked yet."))
        }
    }
}

/// It goes by what the policy digest covers, and not by the text.
fn learnt(policies: &[(PolicySlot, bool)]) -> Markup {
    let any = |test: &dyn Fn(&PolicySlot) -> bool| policies.iter().any(|it| test(&it.0));
    html! {
        section {
            h2 { "What it learns" }
            ul {
                li { "What any network sees: this device's address, the address and the name of each server that it connects to, and the size and time of each encrypted record." }
                @if any(&|it| !it.is_trial()) { li { "That each request which is sent obeys the enforced policies. A denied request is answered on this device, and is not sent." } }
                @if any(&|it| it.plan().streams()) { li { "Of a web request: where its head ends, the length of its body, and whether it asks for a WebSocket." } }
                @if any(&|it| it.plan().has(Feature::MaxRequest)) { li { "In which record each request ends." } }
                @if any(&|it| it.plan().has(Feature::PrivateList)) { li { "That a name was looked up in a private list and, if no request follows, that it was probably denied. It does not learn the name." } }
                @if any(&|it| it.is_trial()) { li.warn { "Of a request that a trial would deny: whether it was too long or ill-formed, and of a web request roughly where it was denied. If the trial's list is short, a denial shows which name was meant." } }
                @for (policy, is_accepted) in policies {
                    @for permission in Permission::asked_by(policy.bundle.manifest()) {
                        li.warn {
                            @if !is_accepted { "If it is used, under policy " } @else { "Under policy " }
                            strong { (policy.name()) } ", of each request: " (permission.in_words()) "."
                        }
                    }
                }
            }
            p { "It learns nothing else of your requests, and nothing of their answers." }
        }
    }
}

fn recent(denials: &[RecentDenial]) -> Markup {
    let rows = denials.iter().map(|it| {
        [
            html! { code { (it.subject) } @if it.times > 1 { br; span.quiet { (it.times) " times" } } },
            html! { (roughly(it.last.elapsed().unwrap_or_default())) " ago" },
            html! { (it.policy) },
            html! { (it.reason) },
        ]
    });
    html! {
        section {
            h2 { "Recent denials" }
            (table(["Name", "When", "Policy", "Reason"], rows.collect(), "Nothing has been denied."))
            p.quiet { "These are kept only in this device's memory, until the client stops." }
        }
    }
}

fn rules(slot: &PolicySlot) -> Markup {
    let (manifest, channel) = (slot.bundle.manifest(), slot.channel());
    let checks = |policy: &Policy| {
        html! {
            @for check in policy.checks.iter().filter(|it| !it.is_rewrite) {
                li {
                    (sentence(&policy.in_words(&check.condition)))
                    @if let Some(message) = &check.message { " " q.quiet { (message) } }
                }
            }
        }
    };
    html! {
        section {
            h2 { "Policy " (manifest.name) }
            p {
                "It applies when " (scope_in_words(&manifest.scope)) ". "
                @if channel.coverage == Coverage::FirstRecord { "It reads only the start of each connection. " }
                @if channel.is_trial { span.warn { "It is a trial: it stops nothing, and the network counts what it would stop." } }
            }
            ul {
                @match &slot.policy {
                    Some(policy) => (checks(policy)),
                    None => li { "This release cannot read its checks." },
                }
                @for rewrite in &channel.rewrites { li { (rewrite.from) " is answered with " (rewrite.to) "." } }
            }
            p.quiet { "Its lists have version " (manifest.list_version) "." }
            (source(&manifest.text))
        }
    }
}

fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    let first = letters.next().unwrap_or_default().to_ascii_uppercase();
    format!("{first}{}.", letters.as_str())
}
