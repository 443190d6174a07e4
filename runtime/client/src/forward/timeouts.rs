//! What a server has shown of its timeouts.

use std::time::Duration;

/// Below the middlebox's default deadline for an opening.
const LONGEST_HOLD: Duration = Duration::from_secs(35);

/// How long a server may owe an answer in silence, besides the time for proofs.
const PATIENCE: Duration = Duration::from_secs(2);

/// How long a server waited before it closed a connection.
pub(super) enum ServerClose {
    InHandshake {
        after: Duration,
    },
    InSilence {
        after: Duration,
        before_first_proof: bool,
    },
}

#[derive(Clone, Copy, Default)]
pub(super) struct ServerTimeouts {
    /// How long it waited for Finished, if it has given up before.
    handshake: Option<Duration>,
    /// How long it kept a silent connection.
    idle: Option<Duration>,
    /// Connections in a row that were set aside before any answer.
    pub stalls: u32,
}

impl ServerTimeouts {
    /// How long to hold Finished back while there is nothing to send.
    pub fn hold(&self) -> Duration {
        self.handshake
            .map_or(LONGEST_HOLD, |limit| limit.mul_f32(0.7).min(LONGEST_HOLD))
    }

    /// After how much silence to start proving a keep-alive, if one could arrive in time.
    pub fn keep_alive_after(&self, proof_time: Duration) -> Option<Duration> {
        let idle = self
            .idle
            .filter(|&idle| idle > proof_time && idle >= Duration::from_secs(1))?;
        Some(idle.mul_f32(0.6).saturating_sub(proof_time))
    }

    /// After how much silence a connection is set aside. It grows with each stall, so that the
    /// clients of an overloaded middlebox do not bury it in openings.
    pub fn patience(&self, verifying_time: Duration) -> Duration {
        (PATIENCE + verifying_time) * (1 << self.stalls.saturating_sub(1).min(3))
    }

    pub fn learn(&mut self, close: ServerClose) {
        match close {
            ServerClose::InHandshake { after } => self.handshake = Some(after),
            ServerClose::InSilence {
                after,
                before_first_proof,
            } => {
                self.idle = Some(after);
                if before_first_proof {
                    // Finished went too soon; what cut the handshake short may have been an accident.
                    self.handshake = None;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn silence(after: Duration, before_first_proof: bool) -> ServerClose {
        ServerClose::InSilence {
            after,
            before_first_proof,
        }
    }

    #[test]
    fn a_short_handshake_limit_is_heeded_until_it_proves_useless() {
        let mut timeouts = ServerTimeouts::default();
        timeouts.learn(ServerClose::InHandshake { after: SECOND });
        assert!(timeouts.hold() < SECOND);
        timeouts.learn(silence(30 * SECOND, false));
        assert!(timeouts.hold() < SECOND);
        timeouts.learn(silence(2 * SECOND, true));
        assert_eq!(timeouts.hold(), LONGEST_HOLD);
    }

    #[test]
    fn a_keep_alive_is_proved_in_time_or_not_at_all() {
        let mut timeouts = ServerTimeouts::default();
        assert_eq!(timeouts.keep_alive_after(SECOND), None);
        timeouts.learn(silence(2 * SECOND, false));
        assert!(timeouts.keep_alive_after(SECOND).unwrap() + SECOND < 2 * SECOND);
        assert_eq!(timeouts.keep_alive_after(3 * SECOND), None);
    }
}
