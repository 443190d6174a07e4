//! Mutates, filters, sends and compares.

use std::collections::{BTreeMap, HashSet};
use std::fmt::{self, Debug};

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::edit::{pick, recut};
use super::rule::{Compiled, shown};
use super::server::Oracle;

/// The allowed connections that each server gets, for each rule and round.
const CONNECTIONS: usize = 40;
/// A rule that allows fewer than one mutant in so many is not being tested.
const MOST_TRIES: usize = 200;

/// A request in parts, so that a mutation can keep the rest of it well formed.
pub trait Draft: Clone {
    fn mutate(&mut self, rng: &mut StdRng);
    /// Its bytes, as the request at this place of a connection, from 0.
    fn write(&self, place: usize) -> Vec<u8>;
}

pub struct Campaign<'a, D, A> {
    pub rules: &'a [Compiled<'a, A>],
    /// Plain requests. Each rule must allow some and deny some.
    pub originals: Vec<D>,
    pub start_servers: fn() -> Vec<Oracle<A>>,
}

/// A server acted against a policy, on records that its constraints allow.
pub struct Hole<A> {
    check: &'static str,
    pub server: &'static str,
    records: Vec<Vec<u8>>,
    pub action: A,
}

impl<A> Hole<A> {
    pub fn sent(&self) -> String {
        String::from_utf8_lossy(&self.records.concat()).into_owned()
    }
}

impl<A: Debug> fmt::Display for Hole<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (check, records) = (self.check, shown(&self.records));
        let (server, action) = (self.server, &self.action);
        write!(
            f,
            "`{check}` allows {records}, and {server} acted on {action:?}"
        )
    }
}

/// For one rule and one server.
#[derive(Debug, Default)]
struct Tally {
    tried: usize,
    sent: usize,
    /// The connections of which the server acted on every request, and so on the mutated one.
    acted_on: usize,
}

struct Mutant {
    records: Vec<Vec<u8>>,
    requests: usize,
}

impl<D: Draft, A: Debug> Campaign<'_, D, A> {
    pub fn assert_finds_no_hole(&self) {
        let lines = Vec::from_iter(self.holes().iter().map(Hole::to_string));
        assert!(lines.is_empty(), "{}", lines.join("\n"));
    }

    pub fn holes(&self) -> Vec<Hole<A>> {
        let (mut holes, mut tallies) = (Vec::new(), BTreeMap::<_, Tally>::new());
        for seed in seeds() {
            // New servers keep the logs short, and let a round be repeated alone.
            let mut servers = (self.start_servers)();
            for (compiled, index) in self.rules.iter().zip(0..) {
                let (check, obeys) = (compiled.rule.check, compiled.rule.obeys);
                let mut rng = StdRng::seed_from_u64(seed ^ (index << 56));
                let (mutants, tried) = self.allowed_mutants(compiled, &mut rng);
                for server in &mut servers {
                    self.assert_agrees_on_originals(compiled, server);
                    let tally = tallies.entry((check, server.name)).or_default();
                    tally.tried += tried;
                    for Mutant { records, requests } in &mutants {
                        let actions = server.actions(records, *requests);
                        tally.sent += 1;
                        tally.acted_on += usize::from(actions.len() >= *requests);
                        let forbidden = actions.into_iter().filter(|it| !obeys(it));
                        holes.extend(forbidden.map(|action| Hole {
                            check,
                            server: server.name,
                            records: records.clone(),
                            action,
                        }));
                    }
                }
            }
        }
        for ((check, server), tally) in &tallies {
            println!("{server}, `{check}`: {tally:?}");
            assert!(
                tally.acted_on * 3 >= tally.sent,
                "{server} refused too much for `{check}` to be tested: {tally:?}"
            );
        }
        holes
    }

    /// The control: this server's log shows a breach of this rule, and shows none where there is none.
    fn assert_agrees_on_originals(&self, compiled: &Compiled<A>, server: &mut Oracle<A>) {
        let (check, mut verdicts) = (compiled.rule.check, HashSet::new());
        for original in &self.originals {
            let records = [original.write(0)];
            let (allowed, actions) = (
                compiled.reference_allows(&records),
                server.actions_on_plain(&records[0]),
            );
            assert_eq!(
                Vec::from_iter(actions.iter().map(compiled.rule.obeys)),
                [allowed],
                "under `{check}`, {} made {actions:?} of {}",
                server.name,
                shown(&records)
            );
            verdicts.insert(allowed);
        }
        assert_eq!(verdicts.len(), 2, "`{check}` judges all originals alike");
    }

    /// All different, and with the number of tries that they took.
    fn allowed_mutants(&self, compiled: &Compiled<A>, rng: &mut StdRng) -> (Vec<Mutant>, usize) {
        let (allowed, denied): (Vec<_>, Vec<_>) = (self.originals.iter().cloned())
            .partition(|it| compiled.reference_allows(&[it.write(0)]));
        let mut known = HashSet::<_>::from_iter(self.originals.iter().map(|it| it.write(0)));
        let mut mutants = Vec::new();
        for tried in 1..=CONNECTIONS * MOST_TRIES {
            // A hole is most often a denied request in disguise, and few of those are allowed.
            let originals = if rng.gen_ratio(1, 8) {
                &allowed
            } else {
                &denied
            };
            let mut draft = pick(rng, originals);
            for _ in 0..pick(rng, &[1, 1, 1, 2, 2, 3]) {
                draft.mutate(rng);
            }
            let is_new = known.insert(draft.write(0));
            let mutant = among_others(rng, draft, &allowed);
            if is_new && compiled.allows(&mutant.records) {
                mutants.push(mutant);
            }
            if mutants.len() == CONNECTIONS {
                return (mutants, tried);
            }
        }
        panic!("`{}` allows too few mutants", compiled.rule.check);
    }
}

/// A server that mistakes where a request ends shows it only in the next one.
fn among_others<D: Draft>(rng: &mut StdRng, mutated: D, allowed: &[D]) -> Mutant {
    let drafts = match rng.gen_range(0..8) {
        0 => vec![pick(rng, allowed), mutated],
        1 | 2 => vec![mutated, pick(rng, allowed)],
        _ => vec![mutated],
    };
    let records = drafts.iter().zip(0..).map(|(it, place)| it.write(place));
    Mutant {
        records: recut(rng, records.collect()),
        requests: drafts.len(),
    }
}

/// One for each round.
fn seeds() -> std::ops::Range<u64> {
    let setting = std::env::var("ZKMBC_ORACLE").unwrap_or_else(|_| "0:1".into());
    let numbers = Vec::from_iter(setting.split(':').map(str::parse::<u64>));
    let [Ok(seed), Ok(rounds @ 1..)] = numbers[..] else {
        panic!("ZKMBC_ORACLE must be SEED:ROUNDS, such as 100:20");
    };
    seed..seed + rounds
}
