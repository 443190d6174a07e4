//! Holds the client's Finished back, to keep a server waiting for proofs.
//!
//! A server may drop a connection after two silent seconds, which is less than an opening can
//! take. So Finished goes out a byte at a time, at no cost in proofs, until a record can follow it.

use std::time::Duration;

use tokio::time::Instant;

const DRIP_INTERVAL: Duration = Duration::from_millis(700);
/// The middlebox forwards nothing of a record before it has seen these.
const RECORD_HEADER_LEN: usize = 5;

/// Each method gives the bytes to write now.
pub(super) struct HeldFinished {
    left: Vec<u8>,
    is_begun: bool,
    /// Frames that became ready in the middle of Finished.
    frames_behind: Vec<u8>,
    release_at: Instant,
}

impl HeldFinished {
    pub fn new(finished: Vec<u8>, release_at: Instant) -> Self {
        Self {
            left: finished,
            is_begun: false,
            frames_behind: Vec::new(),
            release_at,
        }
    }

    pub fn is_sent(&self) -> bool {
        self.left.is_empty()
    }

    pub fn drip_due(&self, last_activity: Instant) -> Option<Instant> {
        (!self.is_sent()).then(|| self.release_at.min(last_activity + DRIP_INTERVAL))
    }

    pub fn drip(&mut self, now: Instant) -> Vec<u8> {
        self.take(match self.is_begun {
            _ if now >= self.release_at => usize::MAX,
            false => RECORD_HEADER_LEN,
            true => 1,
        })
    }

    /// Frames may go before Finished or after it, but not inside it.
    pub fn pass_frames(&mut self, frames: Vec<u8>) -> Vec<u8> {
        if self.is_sent() || !self.is_begun {
            return frames;
        }
        self.frames_behind.extend(frames);
        Vec::new()
    }

    /// Like [`Self::pass_frames`], but they go now, and so does the rest of Finished if it must.
    pub fn hurry_frames(&mut self, frames: Vec<u8>) -> Vec<u8> {
        match self.is_begun {
            true => [self.release(), frames].concat(),
            false => frames,
        }
    }

    pub fn release(&mut self) -> Vec<u8> {
        self.take(usize::MAX)
    }

    fn take(&mut self, count: usize) -> Vec<u8> {
        let mut bytes: Vec<u8> = self.left.drain(..count.min(self.left.len())).collect();
        if self.is_sent() {
            bytes.append(&mut self.frames_behind);
        }
        self.is_begun = true;
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_frame_goes_inside_finished() {
        let now = Instant::now();
        let mut finished = HeldFinished::new(b"FINISHED".to_vec(), now + DRIP_INTERVAL);
        let written = [
            finished.pass_frames(b"a".to_vec()),
            finished.drip(now),
            finished.pass_frames(b"b".to_vec()),
            finished.drip(now),
            finished.drip(now + DRIP_INTERVAL),
            finished.pass_frames(b"c".to_vec()),
        ];
        assert_eq!(written.join(&b'|'), b"a|FINIS||H|EDb|c");
        assert_eq!(finished.drip_due(now), None);
    }
}
