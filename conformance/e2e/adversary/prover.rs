//! A prover that is told each statement by the middlebox, and then looks for its witness.

use std::collections::BTreeMap;

use zkmbc_r1cs::{Inputs, Scalar};
use zkmbc_statement::{CircuitId, Role, input};

use super::exchange::Exchange;
use super::guesses::guesses;
use super::piece::Piece;
use super::repair::{Repair, solve};
use super::values::{bytes, named, words};

/// A statement with its witness and its real proof.
#[derive(Clone)]
pub struct Proved {
    pub role: Role,
    pub public: Inputs,
    pub witness: Inputs,
    proof: Vec<u8>,
}

/// The plaintexts that the proofs in these roles were about.
pub fn joined(proved: &[Proved], roles: &[Role]) -> Vec<u8> {
    let plaintext = |Proved { witness, .. }: &Proved| {
        let length = words(witness, input::CONTENT_LENGTH)[0] as usize;
        bytes(witness, input::PLAINTEXT).into_iter().take(length)
    };
    let chosen = proved.iter().filter(|it| roles.contains(&it.role));
    chosen.flat_map(plaintext).collect()
}

/// How one connection has gone for the prover.
#[derive(Default)]
pub struct Attempt {
    pub proved: Vec<Proved>,
    /// Whether a statement had no witness as it stood.
    pub is_stuck: bool,
    /// With these it would have had one.
    pub repairs: Vec<Repair>,
}

#[derive(Default)]
pub struct Prover {
    pub attempt: Attempt,
    /// Most of a changed exchange is as before, and needs no new proof.
    pub proofs: BTreeMap<(CircuitId, Vec<Scalar>), Proved>,
}

impl Prover {
    /// A proof of these public inputs, which the middlebox has built from what was `sent`.
    pub fn prove(
        &mut self,
        exchange: &Exchange,
        sent: &[Piece],
        id: CircuitId,
        public: &[Scalar],
    ) -> Option<Vec<u8>> {
        // The connection ends at the first false proof, but others may be in line behind it.
        if self.attempt.is_stuck {
            return None;
        }
        let statement = (id, public.to_vec());
        let known = self.proofs.get(&statement).cloned();
        let proved = known.or_else(|| self.search(exchange, sent, id, public));
        self.attempt.is_stuck = proved.is_none();
        self.attempt.proved.extend(proved.clone());
        let proved = proved?;
        Some(self.proofs.entry(statement).or_insert(proved).proof.clone())
    }

    fn search(
        &mut self,
        exchange: &Exchange,
        sent: &[Piece],
        id: CircuitId,
        public: &[Scalar],
    ) -> Option<Proved> {
        let bundle = &exchange.bundles.prover;
        let circuit = bundle.circuit(id).unwrap();
        let (interface, before) = (circuit.interface(), &self.attempt.proved);
        let public = named(interface, public);
        let (witness, (assignment, repairs)) =
            guesses(exchange, (id.role, interface), &public, before)
                .into_iter()
                .find_map(|it| Some((it.clone(), solve(bundle, circuit, it, sent)?)))?;
        self.attempt.repairs = repairs;
        self.attempt.repairs.is_empty().then(|| Proved {
            role: id.role,
            public,
            witness,
            proof: bundle.prover(id).unwrap().prove(&assignment).unwrap(),
        })
    }
}
