//! Correlations, evaluations for private lists, and the checking and signing of attestations.

use std::net::IpAddr;
use std::time::SystemTime;

use zkmbc_bundle::Facts;
use zkmbc_wire::{CallerTask, Frame, Reason, Refusal};

use crate::entrance::Inbound;
use crate::ledger::LedgerRefusal;

/// `server_name` is the one in the ClientHello.
pub fn run(
    task: CallerTask,
    inbound: &Inbound,
    server_name: Option<&str>,
) -> impl Future<Output = Result<Frame, Refusal>> + use<> {
    let (shared, client) = (inbound.shared.clone(), inbound.client());
    let names = [inbound.resolved.clone(), server_name.map(str::to_owned)];
    let failed = || Refusal::new(Reason::Other, "the middlebox cannot answer");
    async move {
        let in_turn = async |work| {
            let is_suspect = shared.ledger.is_suspect(client);
            let answer = shared.verifiers.answer(client, is_suspect, work).await;
            (answer.ok_or_else(failed)?).inspect_err(|_| shared.ledger.suspect(client))
        };
        match task {
            CallerTask::Evaluate(question) => {
                let quota = shared.config().limits.evaluations_per_minute;
                shared
                    .ledger
                    .charge_evaluation(client, quota)
                    .await
                    .map_err(LedgerRefusal::refusal)?;
                tokio::task::spawn_blocking(|| question.answer())
                    .await
                    .map_err(|_| failed())?
            }
            CallerTask::Correlate(work) => {
                let quota = shared.config().limits.proofs_per_minute;
                (shared.ledger.charge(client, 1, quota).await).map_err(LedgerRefusal::refusal)?;
                in_turn(Box::new(|| work.answer())).await
            }
            CallerTask::Examine(work) => {
                let roots = shared.catalogue().roots.clone();
                in_turn(Box::new(move || work.run(&roots, SystemTime::now()))).await
            }
            CallerTask::Attest(facts) if is_of_its_host(&facts, &names) => {
                let catalogue = shared.catalogue();
                let attestation = facts.signed(
                    catalogue.attestor.as_ref().ok_or_else(failed)?,
                    SystemTime::now(),
                );
                Ok(Frame::Attestation(attestation.to_json().into_bytes()))
            }
            CallerTask::Attest(_) => Err(Refusal::new(
                Reason::Scope,
                "the request's host must be the name in CONNECT and in the ClientHello, or the server's address",
            )),
            _ => Err(failed()),
        }
    }
}

/// The attestor must have found its own way to the host. Under `max_response` nothing else ties the two.
fn is_of_its_host(facts: &Facts, names: &[Option<String>]) -> bool {
    let host = &facts.request.host;
    match host.parse::<IpAddr>() {
        // A later middlebox may follow a name to another address.
        Ok(address) => address == facts.server.ip() && names.iter().flatten().all(|it| it == host),
        Err(_) => names.iter().all(|name| {
            name.as_ref()
                .is_some_and(|it| it.trim_end_matches('.').eq_ignore_ascii_case(host))
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_attested_only_if_no_name_leads_elsewhere() {
        let facts = serde_json::json!({
            "policy": "p", "policy_digest": "00".repeat(32), "text_digest": "00".repeat(32),
            "list_version": 1, "time": "", "server": "192.0.2.1:443", "revealed": [],
            "request": {"method": "GET", "host": "192.0.2.1", "target": "/"},
        });
        let facts: Facts = serde_json::from_value(facts).unwrap();
        assert!(is_of_its_host(&facts, &[None, None]));
        assert!(!is_of_its_host(
            &facts,
            &[None, Some("other.example".into())]
        ));
    }
}
