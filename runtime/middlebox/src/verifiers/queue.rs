//! Whose proofs are verified next.

use std::collections::{HashMap, VecDeque};

use crate::admission::ClientAddress;

const MAX_BATCH: usize = 64;
/// While others wait, suspects together get one turn in this many.
const SUSPECT_SHARE: usize = 8;

/// Serves its clients in turn, one job each, however many each has waiting.
struct Ring<T> {
    turns: VecDeque<ClientAddress>,
    /// Each with whether it gains from a batch. No list is empty.
    jobs: HashMap<ClientAddress, VecDeque<(bool, T)>>,
}

impl<T> Ring<T> {
    fn new() -> Self {
        Self {
            turns: VecDeque::new(),
            jobs: HashMap::new(),
        }
    }

    fn push(&mut self, client: ClientAddress, batches: bool, job: T) {
        if !self.jobs.contains_key(&client) {
            self.turns.push_back(client);
        }
        self.jobs
            .entry(client)
            .or_default()
            .push_back((batches, job));
    }

    fn remove(&mut self, client: ClientAddress) -> VecDeque<(bool, T)> {
        let jobs = self.jobs.remove(&client).unwrap_or_default();
        if !jobs.is_empty() {
            self.turns.retain(|other| *other != client);
        }
        jobs
    }

    /// Returns how many it dropped.
    fn retain(&mut self, client: ClientAddress, keep: &impl Fn(&T) -> bool) -> usize {
        let Some(jobs) = self.jobs.get_mut(&client) else {
            return 0;
        };
        if !jobs.iter().any(|(_, job)| keep(job)) {
            return self.remove(client).len();
        }
        let before = jobs.len();
        jobs.retain(|(_, job)| keep(job));
        before - jobs.len()
    }

    fn pop(&mut self, joins_batch: bool) -> Option<(bool, T)> {
        let client = *self.turns.front()?;
        let jobs = self.jobs.get_mut(&client)?;
        let job = jobs.pop_front_if(|(batches, _)| *batches || !joins_batch)?;
        self.turns.pop_front();
        if jobs.is_empty() {
            self.jobs.remove(&client);
        } else {
            self.turns.push_back(client);
        }
        Some(job)
    }
}

/// A suspect has lately sent a false proof. Its proofs join no batch, so they can spoil none.
pub struct Queue<T> {
    trusted: Ring<T>,
    suspects: Ring<T>,
    turn: usize,
    waiting: usize,
}

impl<T> Queue<T> {
    pub fn new() -> Self {
        Self {
            trusted: Ring::new(),
            suspects: Ring::new(),
            turn: 0,
            waiting: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.waiting
    }

    pub fn push(&mut self, client: ClientAddress, is_suspect: bool, batches: bool, job: T) {
        self.waiting += 1;
        match is_suspect {
            true => self.suspects.push(client, batches, job),
            false => self.trusted.push(client, batches, job),
        }
    }

    /// Moves the jobs that the client already has waiting.
    pub fn demote(&mut self, client: ClientAddress) {
        for (batches, job) in self.trusted.remove(client) {
            self.suspects.push(client, batches, job);
        }
    }

    pub fn retain(&mut self, client: ClientAddress, keep: impl Fn(&T) -> bool) {
        self.waiting -= self.trusted.retain(client, &keep) + self.suspects.retain(client, &keep);
    }

    /// Empty only if the queue is.
    pub fn next_batch(&mut self) -> Vec<T> {
        self.turn = (self.turn + 1) % SUSPECT_SHARE;
        let mut batch = Vec::new();
        if (self.turn == 0 || self.trusted.turns.is_empty())
            && let Some((_, job)) = self.suspects.pop(false)
        {
            batch.push(job);
        } else {
            while let Some((batches, job)) = self.trusted.pop(!batch.is_empty()) {
                batch.push(job);
                if !batches || batch.len() == MAX_BATCH {
                    break;
                }
            }
        }
        self.waiting -= batch.len();
        batch
    }
}

#[cfg(test)]
mod tests {
    use std::net::IpAddr;

    use super::*;

    const GROTH16: bool = true;
    const SPARTAN: bool = false;

    fn client(number: u8) -> ClientAddress {
        IpAddr::from([192, 0, 2, number]).into()
    }

    fn queue(jobs: impl IntoIterator<Item = u8>, batches: bool) -> Queue<u8> {
        let mut queue = Queue::new();
        for number in jobs {
            queue.push(client(number), false, batches, number);
        }
        queue
    }

    #[test]
    fn a_client_with_a_backlog_delays_another_by_one_job() {
        let mut queue = queue([1; 100].into_iter().chain([2]), SPARTAN);
        assert_eq!([(); 3].map(|()| queue.next_batch()), [[1], [2], [1]]);
        assert_eq!(queue.len(), 98);
    }

    #[test]
    fn groth16_proofs_of_all_clients_share_a_batch_of_bounded_size() {
        let mut queue = queue(0..100, GROTH16);
        queue.push(client(200), false, SPARTAN, 200);
        assert_eq!(queue.next_batch(), Vec::from_iter(0..64));
        assert_eq!(queue.next_batch(), Vec::from_iter(64..100));
        assert_eq!(queue.next_batch(), [200]);
        assert_eq!(queue.next_batch(), [0; 0]);
    }

    #[test]
    fn withdrawn_jobs_leave_the_queue() {
        let mut queue = queue([1, 2, 1], SPARTAN);
        queue.push(client(2), false, SPARTAN, 3);
        queue.retain(client(1), |_| false);
        queue.retain(client(2), |job| *job == 3);
        assert_eq!((queue.len(), queue.next_batch()), (1, vec![3]));
    }

    #[test]
    fn a_suspect_spoils_no_batch() {
        let mut queue = queue([1, 1, 2, 3], GROTH16);
        queue.demote(client(1));
        queue.push(client(4), true, GROTH16, 4);
        let batches = [(); 4].map(|()| queue.next_batch());
        assert_eq!(batches, [vec![2, 3], vec![1], vec![4], vec![1]]);
    }

    #[test]
    fn many_suspects_get_a_small_share_and_do_not_starve() {
        let mut queue = queue([0; 100], SPARTAN);
        (1..=100).for_each(|number| queue.push(client(number), true, SPARTAN, number));
        let served = (0..80).flat_map(|_| queue.next_batch());
        assert_eq!(served.filter(|number| *number != 0).count(), 10);
    }
}
