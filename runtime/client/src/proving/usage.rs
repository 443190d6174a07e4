//! Which proving keys a connection can come to need.
//!
//! The middlebox sees which keys a client fetches, and when. So the choice follows only from the
//! hellos, the announcements and the client's settings, and never from a request.

use zkmbc_bundle::Part;
use zkmbc_statement::{Cipher, CircuitId, Framing, Plan, Role};

use super::{PolicySlot, Terms};
use crate::Options;

/// All that chooses a connection's circuits, besides the policies.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub cipher: Cipher,
    offers_http2: bool,
    has_pads: bool,
    resumes: bool,
}

impl Usage {
    pub fn new(cipher: Cipher, offers_http2: bool, options: &Options) -> Self {
        Self {
            cipher,
            offers_http2,
            has_pads: options.pads > 0,
            resumes: options.resume,
        }
    }

    /// For the policy in `slot`, if the one in `opener` opens the connection for its hop.
    fn includes(self, id: CircuitId, is_http2: bool, slot: usize, opener: usize) -> bool {
        let has_role = |roles: &[Role]| roles.contains(&id.role);
        let is_opening = has_role(&[Role::Opening, Role::BaselineOpening, Role::DuplexOpening]);
        id.cipher == self.cipher
            && (id.http2 == is_http2 || !has_role(&[Role::Record, Role::Online]))
            && (self.has_pads || !has_role(&[Role::Pad, Role::Online]))
            && (slot == opener || !is_opening)
            && ((self.resumes && slot == 0) || id.role != Role::EarlyOpening)
    }
}

impl Terms {
    /// Each policy whose bundle lacks parts for such a connection, with those parts.
    pub fn lacking(&self, usage: Usage) -> Vec<(PolicySlot, Vec<Part>)> {
        let (policies, mut lacking) = (Vec::from_iter(self.policies()), Vec::new());
        for hop in policies.chunk_by(|a, b| a.hop == b.hop) {
            let opener =
                Plan::shared_opening(hop.iter().map(|it| &**it.plan())).unwrap_or_default();
            for (slot, policy) in hop.iter().enumerate() {
                let is_http2 = policy.plan().framing(usage.offers_http2) == Framing::Http2;
                // A request of several records goes over HTTP/1.1, and must not start a fetch.
                let may_fall_back = policy.channel().max_request.is_some();
                let framings = [is_http2, is_http2 && !may_fall_back];
                let is_used = |id| {
                    framings
                        .iter()
                        .any(|&it| usage.includes(id, it, slot, opener))
                };
                let mut parts = policy.bundle.missing_parts();
                parts.retain(|it| it.is_key && is_used(it.circuit));
                lacking.extend((!parts.is_empty()).then(|| (policy.clone(), parts)));
            }
        }
        lacking
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connection_needs_the_keys_of_its_cipher_its_framing_and_its_settings() {
        let cipher = Cipher::Aes256;
        let (record, online) = (CircuitId::record(cipher, 9), CircuitId::online(cipher, 9));
        let [record_h2, online_h2] = [record, online].map(|it| it.over_http2(true));
        let (opening, early) = (CircuitId::opening(cipher), CircuitId::early_opening(cipher));
        let (pad, foreign) = (
            CircuitId::pad(cipher, 9),
            CircuitId::opening(Cipher::Aes128),
        );
        let all = [
            opening, early, pad, record, online, record_h2, online_h2, foreign,
        ];
        let needed = |pads, resume, is_http2, slot| {
            let options = Options {
                pads,
                resume,
                ..Options::default()
            };
            let usage = Usage::new(cipher, is_http2, &options);
            Vec::from_iter(
                all.into_iter()
                    .filter(|&it| usage.includes(it, is_http2, slot, 0)),
            )
        };
        assert_eq!(needed(8, false, false, 0), [opening, pad, record, online]);
        assert_eq!(
            needed(8, false, true, 0),
            [opening, pad, record_h2, online_h2]
        );
        assert_eq!(needed(0, true, false, 0), [opening, early, record]);
        assert_eq!(needed(0, true, false, 1), [record]);
    }
}
