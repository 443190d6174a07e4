//! Whether a policy's cost is out of reach, and which line is to blame.

use zkmbc_bundle::ProofSystem;
use zkmbc_lang::{Diagnostic, Policy, Sets, Severity};
use zkmbc_statement::{Cipher, Role};
use zkmbc_vole::MAX_WITNESS;

use super::machine::Machine;
use super::rates::{Names, Rates, Resources, memory};
use super::sketch::{Part, Sketch, Sketcher, Work};
use crate::classes::SHORTEST_CLASS;
use crate::{Error, plan, tree_uses};

/// Each client compiles a new policy too. This stands for a laptop.
const CLIENT_THREADS: usize = 2;
const CLIENT: Resources = Resources {
    seconds: 300.0,
    bytes: 4 << 30,
};
/// A resolver's caller waits no longer.
const PROOF_SECONDS: f64 = 5.0;
/// How far a circuit's sketch, or the memory, may be off. Only what is beyond it is certain.
pub(super) const MARGIN: f64 = 1.5;
/// A compile that runs out of memory ends without a word, so it does not start with less to spare.
const HEADROOM: f64 = 1.25;

pub(super) struct Model<'a> {
    pub policy: &'a Policy,
    pub sets: &'a Sets,
    pub system: ProofSystem,
    pub rates: Rates,
    pub names: Names,
}

/// A limit, as the share of it that some circuits take.
type Share<'a> = &'a dyn Fn(&[Sketch]) -> f64;

impl Model<'_> {
    pub fn proof(&self, circuits: &[Sketch]) -> Resources {
        let mut ciphers = Cipher::by_cost(self.rates == Rates::QuickSilver).into_iter();
        let cipher = ciphers.find(|it| self.policy.channel.ciphers.contains(it));
        let records =
            (circuits.iter()).filter(|it| Some(it.id.cipher) == cipher && !it.id.role.is_opening());
        let proofs = records.map(|it| self.rates.proof(it));
        (proofs.max_by(|a, b| a.seconds.total_cmp(&b.seconds))).unwrap_or_default()
    }

    /// The gravest limit that is passed.
    pub fn finding(&self, circuits: &[Sketch], machine: Machine) -> Option<Diagnostic> {
        let feature = plan(self.policy, []).feature_without_bits();
        if let Some(feature) = feature.filter(|_| self.rates == Rates::QuickSilver) {
            let (line, message) = (
                self.policy.channel_line(),
                Error::NotOnBits(feature).to_string(),
            );
            return Some(self.policy.warning(line, &message, "leave out `--backend`"));
        }
        let compile = |it: &[Sketch], threads| self.rates.compile(it, self.names, threads);
        let bits = |it: &[Sketch]| {
            let on_bits = it
                .iter()
                .filter(|it| self.rates == Rates::QuickSilver && !it.id.role.is_opening());
            on_bits.map(Sketch::size).max().unwrap_or(0) as f64
        };
        let of_witness = |it: &[Sketch]| bits(it) / MAX_WITNESS as f64;
        let free = machine.free_bytes.unwrap_or(u64::MAX);
        let of_machine = |it: &[Sketch]| compile(it, 1).bytes as f64 * HEADROOM / free as f64;
        let of_client = |it: &[Sketch]| {
            let Resources { seconds, bytes } = compile(it, CLIENT_THREADS);
            (seconds / CLIENT.seconds).max(bytes as f64 / CLIENT.bytes as f64)
        };
        let of_patience = |it: &[Sketch]| self.proof(it).seconds / PROOF_SECONDS;
        let too_many_bits = || {
            let (bits, most) = (bits(circuits) / 1e6, MAX_WITNESS as f64 / 1e6);
            format!(
                "a proof would have about {bits:.1} million bits, and quicksilver proves at most {most:.1} million"
            )
        };
        let (message, is_certain) = if of_witness(circuits) > MARGIN {
            (too_many_bits(), true)
        } else if of_machine(circuits) > 1.0 {
            let (needed, free) = (compile(circuits, 1), memory(free));
            (
                format!(
                    "compiling would take about {needed}, or a quarter more, and this machine has {free} free"
                ),
                true,
            )
        } else if of_witness(circuits) > 1.0 {
            (too_many_bits(), false)
        } else if of_client(circuits) > 1.0 {
            let needed = compile(circuits, CLIENT_THREADS);
            (
                format!(
                    "compiling takes about {needed} on two cores, and each client does most of that to check the bundle"
                ),
                false,
            )
        } else if of_patience(circuits) > 1.0 {
            (
                format!("one proof takes about {}", self.proof(circuits)),
                false,
            )
        } else {
            return None;
        };
        // A remedy that met only one limit would lead to the next.
        let limits: [Share; 4] = [&of_witness, &of_machine, &of_client, &of_patience];
        let worst = |it: &[Sketch]| limits.iter().map(|share| share(it)).fold(0.0, f64::max);
        let (line, mut help) = self.blame(circuits, &worst);
        if is_certain {
            help += "\n`zkmbc compile --ignore-estimate` tries all the same";
        }
        let mut finding = self.policy.warning(line, &message, &help);
        if is_certain {
            finding.severity = Severity::Error;
        }
        Some(finding)
    }

    /// The line and the remedy, for the kind of work without which the limits would be least strained.
    fn blame(&self, circuits: &[Sketch], share: Share) -> (usize, String) {
        let without = |is_dropped: &dyn Fn(&Part) -> bool| {
            let mut circuits = circuits.to_vec();
            for circuit in &mut circuits {
                circuit.parts.retain(|it| !is_dropped(it));
            }
            share(&circuits)
        };
        if without(&|_| true) > share(circuits) / 2.0
            && let Some(blame) = self.blame_lists()
        {
            return blame;
        }
        let is_in = |kinds: &[Work], it: &Part| kinds.contains(&it.work);
        let kinds: [&[Work]; 4] = [
            &[Work::Lookup, Work::Tokens],
            &[Work::Search],
            &[Work::Parser],
            &[Work::Handshake, Work::Cipher],
        ];
        let rests = kinds.map(|kinds| (without(&|it| is_in(kinds, it)), kinds));
        let (_, kinds) = rests
            .into_iter()
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("there are four");
        let parts = circuits
            .iter()
            .flat_map(|it| &it.parts)
            .filter(|it| is_in(kinds, it));
        let costliest = parts
            .clone()
            .max_by_key(|it| it.size)
            .map_or(self.policy.line, |it| it.line);
        let shorter = self.shorter_channel(circuits, share);
        let or_shorter = shorter
            .as_ref()
            .map(|it| format!("; or {it}"))
            .unwrap_or_default();
        match kinds[0] {
            Work::Lookup | Work::Tokens => {
                let mut lines = Vec::from_iter(parts.map(|it| it.line));
                lines.sort_unstable();
                lines.dedup();
                let within = lines.partition_point(|&line| {
                    without(&|it| is_in(kinds, it) && it.line > line) <= 1.0
                });
                let help = "each set in a check is one more lookup, and those before this line are within reach; \
                            join the sets into fewer, as in `set all = one + other`, and check those";
                (
                    lines.get(within).copied().unwrap_or(costliest),
                    help.to_owned(),
                )
            }
            Work::Search => (
                costliest,
                format!(
                    "this line's search is the costliest: lower the counts in its `{{…}}`, or keep fewer patterns and keywords{or_shorter}"
                ),
            ),
            Work::Parser => (
                costliest,
                format!(
                    "each field is one more pass over the whole request: read fewer{or_shorter}"
                ),
            ),
            Work::Handshake | Work::Cipher => (
                self.policy.channel_line(),
                shorter.unwrap_or_else(|| "use a machine with more memory".to_owned()),
            ),
        }
    }

    /// `None` if they are too short to matter.
    fn blame_lists(&self) -> Option<(usize, String)> {
        (self.rates.lists(self.names).seconds > 1.0).then_some(())?;
        let weight = |&set: &usize| (self.policy.sets[set].is_private(), self.sets.get(set).len());
        let largest = tree_uses(self.policy)
            .into_iter()
            .map(|it| it.set)
            .max_by_key(weight)?;
        let help = match self.policy.sets[largest].is_private() {
            true => {
                "a private name takes some seventy times as long as a public one: keep private only those that must be"
            }
            false => "use shorter lists, or a machine with more memory",
        };
        Some((self.policy.sets[largest].line, help.to_owned()))
    }

    /// `None` for a stream, which a channel would end, and if no length is short enough.
    fn shorter_channel(&self, circuits: &[Sketch], share: Share) -> Option<String> {
        let (is_on_bits, setting) = (
            self.rates == Rates::QuickSilver,
            self.longest_setting(circuits),
        );
        match (self.policy.has_channel, self.policy.channel.ciphers.len()) {
            (true, 1) => return Some(format!("lower `{setting}`")),
            (true, _) => return Some(format!("lower `{setting}`, or list fewer ciphers")),
            (false, _) if is_on_bits && self.policy.streams() => return None,
            (false, _) => {}
        }
        let (mut policy, cipher) = (self.policy.by_whole_records(), Cipher::Aes128);
        policy.channel.ciphers = vec![cipher];
        while share(
            &Sketcher {
                policy: &policy,
                is_on_bits,
            }
            .circuits(),
        ) * MARGIN
            > 1.0
        {
            policy.channel.max_record =
                Some(policy.channel.max_record / 2).filter(|&it| it >= SHORTEST_CLASS)?;
        }
        Some(format!(
            "in place of three ciphers and {} bytes, add `channel {{ cipher {} max_record {} }}`, and give `--backend {}`",
            self.policy.channel.max_record,
            cipher.name(),
            policy.channel.max_record,
            self.system.name(),
        ))
    }

    /// The setting that fixes the length of the largest circuit.
    fn longest_setting(&self, circuits: &[Sketch]) -> &'static str {
        let sized = circuits.iter().filter(|it| it.id.max_record.is_some());
        match sized.max_by_key(|it| it.size()).map(|it| it.id.role) {
            Some(Role::BaselineOpening) => "max_flight",
            Some(Role::Request) => "max_request",
            Some(Role::Response) => "max_response",
            _ => "max_record",
        }
    }
}
