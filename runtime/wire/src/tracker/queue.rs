//! What waits on verification. Results come in any order, and take effect in the client's.

use std::collections::VecDeque;

use zkmbc_bundle::Cells;
use zkmbc_statement::Role;

use super::{Action, CallerTask, Finding, Keeper};
use crate::verification::Ticket;
use crate::{Reason, Refusal, Verification, Verified};

/// At either bound the client is no longer read. One record's proofs may still come on top.
const MAX_ENTRIES: usize = 32;
const MAX_HELD_BYTES: usize = 512 * 1024;
/// Likewise, of those that the caller has yet to take.
const MAX_FINDINGS: usize = 1024;

/// What may wait for the end of a request, frames for later hops included.
const MAX_WITHHELD_BYTES: usize = 4 << 20;
const MAX_WITHHELD_ENTRIES: usize = 4096;

/// Each takes effect only when all before it have.
enum Entry {
    Check {
        ticket: Ticket,
        role: Role,
        proof_len: usize,
        /// The next proof needs its result.
        keeps_cells: bool,
    },
    Checked,
    Forward(Vec<u8>),

    Release(Vec<u8>),
    Repaid,
    Finding(Finding),
    CallerTask(CallerTask),
    Refuse(Refusal),
}

#[derive(Default)]
pub(super) struct Queue {
    entries: VecDeque<Entry>,
    /// Set while a request is unfinished: what must wait for proofs that have not come.
    withheld: Option<(Vec<Entry>, usize)>,
    /// Records forwarded in all.
    pub records: u64,
    /// Those of them whose proofs have not verified.
    pub debt: usize,
    /// Those that every check before them has passed.
    pub tasks: VecDeque<CallerTask>,
    /// Likewise.
    pub findings: VecDeque<Finding>,
    pub awaits_reply: bool,
}

impl Queue {
    pub fn check(&mut self, job: Verification, actions: &mut VecDeque<Action>) {
        self.entries.push_back(Entry::Check {
            ticket: job.ticket,
            role: job.role(),
            proof_len: job.proof_len(),
            keeps_cells: job.keeps_cells(),
        });
        actions.push_back(Action::Verify(job));
    }

    /// Forwards bytes that need no proof, behind all that came before them.
    pub fn forward(&mut self, bytes: Vec<u8>) {
        self.send(bytes, Entry::Forward);
    }

    /// Forwards a record once every check so far has passed.
    pub fn release(&mut self, record: Vec<u8>) {
        self.send(record, Entry::Release);
    }

    /// From now on nothing joins the queue for the server, or else all that had to wait does.
    pub fn withhold(&mut self, is_unfinished: bool) {
        match is_unfinished {
            true => self.withheld = self.withheld.take().or(Some(Default::default())),
            false => self
                .entries
                .extend(self.withheld.take().unwrap_or_default().0),
        }
    }

    fn send(&mut self, bytes: Vec<u8>, entry: fn(Vec<u8>) -> Entry) {
        let Some((entries, length)) = &mut self.withheld else {
            return self.entries.push_back(entry(bytes));
        };
        *length += bytes.len();
        entries.push(entry(bytes));
        if *length > MAX_WITHHELD_BYTES || entries.len() > MAX_WITHHELD_ENTRIES {
            self.refuse(Reason::Limit.because("too much waits for the end of a request"));
        }
    }

    /// Hands it to the caller once every check so far has passed.
    pub fn task(&mut self, task: CallerTask) {
        self.awaits_reply = true;
        self.entries.push_back(Entry::CallerTask(task));
    }

    /// Likewise. It comes out before any record that is released later.
    pub fn note(&mut self, finding: Finding) {
        self.entries.push_back(Entry::Finding(finding));
    }

    /// Clears one record's debt once every check so far has passed.
    pub fn repay(&mut self) {
        self.entries.push_back(Entry::Repaid);
    }

    /// Ends the connection after what was sent before, so that timing does not change the result.
    pub fn refuse(&mut self, refusal: Refusal) {
        self.entries.push_back(Entry::Refuse(refusal));
    }

    /// Gives the cells that the proof has changed.
    pub fn resume(&mut self, result: Verified) -> Result<Option<(Keeper, Cells)>, Refusal> {
        let is_its_job = |entry: &&mut Entry| matches!(entry, Entry::Check { ticket, .. } if *ticket == result.ticket);
        let entry = self.entries.iter_mut().find(is_its_job).ok_or_else(|| {
            Reason::Other.because("the result of another verification was given to this connection")
        })?;
        *entry = result
            .outcome
            .map_or_else(Entry::Refuse, |()| Entry::Checked);
        Ok(result.kept)
    }

    /// Returns what may now go to the server, and the refusal that follows it, if any.
    pub fn settle(&mut self, is_closed: bool) -> (Vec<u8>, Option<Refusal>) {
        let mut bytes = Vec::new();
        while let Some(entry) = self.entries.front_mut() {
            match entry {
                Entry::Check { .. } => return (bytes, None),
                // It stays in front, so nothing behind a false proof ever takes effect.
                Entry::Refuse(refusal) => return (bytes, Some(refusal.clone())),
                Entry::Repaid => self.debt -= 1,
                Entry::Checked | Entry::CallerTask(_) | Entry::Finding(_) => {}
                _ if is_closed => {}
                Entry::Forward(more) => bytes.append(more),
                Entry::Release(record) => {
                    self.records += 1;
                    bytes.append(record);
                }
            }
            match self.entries.pop_front() {
                Some(Entry::CallerTask(task)) => self.tasks.push_back(task),
                Some(Entry::Finding(finding)) => self.findings.push_back(finding),
                _ => {}
            }
        }
        // An idle connection holds no buffer.
        self.entries = VecDeque::new();
        (bytes, None)
    }

    pub fn is_verifying(&self) -> bool {
        self.entries
            .iter()
            .any(|entry| matches!(entry, Entry::Check { .. }))
    }

    pub fn has_bytes(&self) -> bool {
        self.entries
            .iter()
            .any(|entry| matches!(entry, Entry::Forward(_) | Entry::Release(_)))
    }

    pub fn is_verifying_opening(&self) -> bool {
        (self.entries.iter()).any(|entry| {
            matches!(
                entry,
                Entry::Check { role, .. } if role.is_opening())
        })
    }

    /// Whether the client must wait. Without a true opening it gets only one proof verified.
    pub fn is_full(&self) -> bool {
        let mut held = 0;
        for entry in &self.entries {
            held += match entry {
                Entry::Refuse(_) => return true,
                Entry::Check { role, .. } if role.is_opening() => return true,
                Entry::Check {
                    keeps_cells: true, ..
                } => return true,
                Entry::Check { proof_len, .. } => *proof_len,
                Entry::Forward(bytes) | Entry::Release(bytes) => bytes.len(),
                Entry::Checked | Entry::Repaid | Entry::CallerTask(_) | Entry::Finding(_) => 0,
            };
        }
        self.awaits_reply
            || self.findings.len() >= MAX_FINDINGS
            || self.entries.len() >= MAX_ENTRIES
            || held >= MAX_HELD_BYTES
    }
}
