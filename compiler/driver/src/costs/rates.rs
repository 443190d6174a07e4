//! From the sizes of circuits to time and memory.
//!
//! The rates are fitted to a release build on two cores of an AMD EPYC; docs/performance.md has their errors.

use std::fmt;

use serde::Serialize;
use zkmbc_bundle::ProofSystem;

use super::sketch::{Part, Sketch, Work};

const MIB: u64 = 1 << 20;
/// The share of compiling that no second thread speeds up.
const SERIAL: f64 = 0.15;

/// What a task takes.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Resources {
    pub seconds: f64,
    /// The peak of memory.
    pub bytes: u64,
}

/// The names in a policy's trees.
#[derive(Clone, Copy, Default)]
pub(super) struct Names {
    pub public: usize,
    pub private: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rates {
    QuickSilver,
    Groth16,
    Spartan,
}

impl Rates {
    pub fn of(system: ProofSystem) -> Self {
        match system {
            ProofSystem::QuickSilver => Self::QuickSilver,
            ProofSystem::R1cs(_) if system.name() == "groth16" => Self::Groth16,
            ProofSystem::R1cs(_) => Self::Spartan,
        }
    }

    /// Processor time, and the memory that is held while its circuit is lowered.
    pub fn part(self, part: &Part) -> Resources {
        let (microseconds, bytes) = match (self, part.work) {
            (Self::QuickSilver, Work::Handshake) => (0.35, 70),
            (Self::QuickSilver, Work::Cipher) => (1.3, 250),
            (Self::QuickSilver, Work::Parser) => (1.2, 350),
            (Self::QuickSilver, Work::Search) => (5.5, 750),
            (Self::QuickSilver, Work::Lookup | Work::Tokens) => (1.45, 430),
            // Each circuit but the opening is lowered several times, to find the size classes.
            (_, Work::Handshake) => (7.0, 700),
            (_, Work::Cipher) => (10.0, 700),
            (_, Work::Parser) => (14.0, 700),
            (_, Work::Search) => (30.0, 1500),
            // Poseidon's linear layers make long rows.
            (_, Work::Lookup) => (140.0, 22_000),
            (_, Work::Tokens) => (30.0, 1500),
        };
        Resources {
            seconds: microseconds * part.size as f64 / 1e6,
            bytes: bytes * part.size as u64,
        }
    }

    /// Reading and hashing them, in processor time.
    pub fn lists(self, names: Names) -> Resources {
        let microseconds = if self == Self::QuickSilver { 3.0 } else { 6.0 };
        Resources {
            seconds: (microseconds * names.public as f64 + 400.0 * names.private as f64) / 1e6,
            bytes: 100 * names.public as u64 + 600 * names.private as u64,
        }
    }

    /// Each thread lowers one circuit at a time.
    pub fn compile(self, circuits: &[Sketch], names: Names, threads: usize) -> Resources {
        let (lists, mut held) = (self.lists(names), Vec::new());
        let (mut seconds, mut longest) = (lists.seconds, 0f64);
        for circuit in circuits {
            let parts = circuit.parts.iter().map(|it| self.part(it));
            let own = parts.clone().map(|it| it.seconds).sum::<f64>();
            (seconds, longest) = (seconds + own, longest.max(own));
            held.push(parts.map(|it| it.bytes).sum::<u64>());
        }
        held.sort_unstable();
        let lowering: u64 = held.iter().rev().take(threads).sum();
        let all: u64 = circuits.iter().map(|it| it.size() as u64).sum();
        let peak = match self {
            Self::QuickSilver => lowering + 20 * all,
            Self::Groth16 => (lowering + 100 * all).max(700 * all),
            Self::Spartan => lowering + 100 * all,
        };
        let busy = threads.clamp(1, circuits.len().max(1)) as f64;
        Resources {
            seconds: longest.max(seconds * (SERIAL + (1.0 - SERIAL) / busy)),
            bytes: 60 * MIB + peak + lists.bytes,
        }
    }

    /// On two cores. On bits that includes verifying, which runs beside it.
    pub fn proof(self, circuit: &Sketch) -> Resources {
        let (microseconds, for_a_lookup, base, bytes) = match self {
            Self::QuickSilver => (0.04, 0.04, 20, 40),
            Self::Groth16 => (1.6, 8.0, 40, 700),
            Self::Spartan => (0.3, 3.0, 45, 400),
        };
        let time = |it: &Part| match it.work {
            Work::Lookup | Work::Tokens => for_a_lookup * it.size as f64,
            Work::Handshake | Work::Cipher | Work::Parser | Work::Search => {
                microseconds * it.size as f64
            }
        };
        Resources {
            seconds: circuit.parts.iter().map(time).sum::<f64>() / 1e6,
            bytes: base * MIB + bytes * circuit.size() as u64,
        }
    }
}

/// With no more digits than an estimate has.
impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.seconds {
            ..0.95 => write!(f, "{} ms", rounded(self.seconds * 1e3))?,
            ..120.0 => write!(f, "{} s", rounded(self.seconds))?,
            _ => write!(f, "{} min", rounded(self.seconds / 60.0))?,
        }
        write!(f, " and {}", memory(self.bytes))
    }
}

pub(super) fn memory(bytes: u64) -> String {
    match bytes / MIB {
        mebibytes @ ..995 => format!("{} MiB", rounded(mebibytes as f64)),
        mebibytes => format!("{:.1} GiB", mebibytes as f64 / 1024.0),
    }
}

/// A whole number above zero, with two digits that count.
fn rounded(value: f64) -> u64 {
    let unit = 10u64.pow((value.max(1.0) as u64).ilog10().saturating_sub(1));
    ((value / unit as f64).round() as u64).max(1) * unit
}
