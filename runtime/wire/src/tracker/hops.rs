//! The middleboxes between this one and the server, whose frames it relays.

use crate::frame::MAX_BODY;
use crate::{Frame, FrameReader, Reason, Refusal};

/// Frames that may go onward at the start: enough for each hop's opening and pads.
const FIRST_CREDIT: u64 = 1024;
/// And for each record: a pad and a proof for every slot of every hop.
const RECORD_CREDIT: u64 = 96;

#[derive(Default)]
pub(super) struct Hops {
    frames: FrameReader,
    /// How many have announced themselves.
    count: u8,
    relayed: u64,
}

impl Hops {
    /// The longest body of a client's frame for a later hop.
    ///
    /// With no such hop the frame would reach the server, as bytes that nothing proves.
    pub fn max_body(&self, hop: u8) -> Result<usize, Refusal> {
        match hop <= self.count {
            true => Ok(MAX_BODY),
            false => Err(Reason::Malformed.because(format!(
                "a frame is for hop {hop}, which has not announced itself"
            ))),
        }
    }

    /// A client's frame as the next hop must see it. `records` have been forwarded so far.
    pub fn onward(&mut self, hop: u8, frame: &Frame, records: u64) -> Result<Vec<u8>, Refusal> {
        self.relayed += 1;
        if self.relayed > FIRST_CREDIT + RECORD_CREDIT * records {
            return Err(
                Reason::Limit.because("too many frames for later hops, and too few records")
            );
        }
        Ok(frame.encode(hop - 1))
    }

    /// Takes a frame record from the server's side, and returns what the client must see.
    ///
    /// `room` is how many hops there may be, or 0 when it is too late for a new one.
    pub fn backward(
        &mut self,
        payload: &[u8],
        room: u8,
        is_fetching: bool,
    ) -> Result<Option<Vec<u8>>, Refusal> {
        let Some((hop, frame)) = self.frames.push(payload)? else {
            return Ok(None);
        };
        let (is_known, is_next) = (hop < self.count, hop == self.count);
        let in_place = match frame {
            Frame::Announcement(_) if is_next && hop < room => {
                self.count += 1;
                true
            }
            Frame::Refusal(_) | Frame::Period(_) => is_known || is_next,
            Frame::Announcement(_)
            | Frame::Evaluated(_)
            | Frame::Attestation(_)
            | Frame::Instance(_)
            | Frame::Lists(_)
            | Frame::Associated { .. }
            | Frame::Correlation(_)
            | Frame::Unknown { .. } => is_known,
            Frame::Chunk(_) => is_known && is_fetching,
            _ => false,
        };
        match in_place {
            true => Ok(Some(frame.encode(hop + 1))),
            false => Err(Reason::Malformed.because(
                "the server's side sent a frame out of place, or has too many middleboxes",
            )),
        }
    }

    pub fn is_inside_frame(&self) -> bool {
        self.frames.is_inside_frame()
    }
}
