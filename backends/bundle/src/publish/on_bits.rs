//! Making the two bundles of the backend `quicksilver`, which has no keys.

use rayon::prelude::*;
use zkmbc_bits::Circuit;
use zkmbc_r1cs::Digest;
use zkmbc_sets::salted::SaltedForest;
use zkmbc_statement::{Channel, CircuitId, Edition, Plan, Reads, Scope};

use crate::container::{CIRCUIT, Container, Kind, VERIFYING_KEY};
use crate::manifest::stored::{Stored, StoredCircuit};
use crate::{Bundles, CircuitInfo, Error, Evidence, ProofSystem, ProverBundle, Trees, deflated};

/// A policy that is compiled to programs on bits.
pub struct PartsOnBits {
    pub name: String,
    /// The whole file that holds the policy.
    pub text: String,
    pub scope: Scope,
    pub channel: Channel,
    pub edition: Edition,
    pub reads: Reads,
    pub circuits: Vec<(CircuitId, Circuit)>,
    pub forest: SaltedForest,
    pub evidence: Vec<Evidence>,
}

impl Bundles {
    /// The list version goes on from `earlier`'s, and rises if anything differs.
    pub fn build_on_bits(
        parts: PartsOnBits,
        earlier: Option<&ProverBundle>,
    ) -> Result<Self, Error> {
        let [mut prover, mut verifier] = [Kind::Prover, Kind::Verifier].map(Container::new);
        let store = |(_, it): &(_, Circuit)| {
            [it.program().to_bytes(), it.guards().to_bytes()].map(|it| deflated::section(&it))
        };
        let sections: Vec<_> = parts.circuits.par_iter().map(store).collect();
        let mut circuits = Vec::new();
        for (index, [program, guards]) in sections.into_iter().enumerate() {
            let (id, circuit) = &parts.circuits[index];
            circuits.push(StoredCircuit::new(&CircuitInfo {
                id: *id,
                digest: Digest(circuit.digest()),
                r1cs_digest: Digest(circuit.digest()),
                verifying_key_digest: program.checksum,
                constraints: circuit.witness_bits(),
                interface: circuit.program().interface.clone(),
                index,
            }));
            prover.insert(CIRCUIT, index, guards);
            prover.insert(VERIFYING_KEY, index, program.clone());
            verifier.insert(VERIFYING_KEY, index, program);
        }
        let ids = parts.circuits.iter().map(|(id, _)| *id);
        let plan = Plan::new(
            &parts.channel,
            parts.reads.protocol,
            ids,
            parts.forest.0.len(),
        );
        let trees = Trees::from(parts.forest);
        let manifest = Stored {
            plan: Some(serde_json::json!(plan)),
            name: parts.name,
            text: parts.text,
            backend: ProofSystem::QuickSilver.name().to_owned(),
            scope: parts.scope,
            channel: parts.channel,
            edition: Some(parts.edition),
            reads: Some(parts.reads),
            list_version: 1,
            trees: trees.infos(),
            list_key: None,
            circuits,
            evidence: parts.evidence,
        };
        let bundles = Self::of([prover, verifier], &manifest, trees)?;
        bundles.prover.adopt_programs(parts.circuits)?;
        bundles.after(earlier, 0)
    }
}
