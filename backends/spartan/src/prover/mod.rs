//! Makes the proofs of spartan2's `spartan_zk`, message for message, with less work: wires stay
//! small integers as long as they can, generators have tables, and large buffers are kept.

mod columns;
mod commit;
mod folding;
#[cfg(test)]
mod forgeries;
mod inner;
mod masks;
mod opening;
mod outer;
mod products;
mod rounds;
mod sumcheck;
mod witness;

use std::sync::Arc;

use ff::Field;
use group::GroupEncoding;
use rand_core::{CryptoRng, RngCore};
use rayon::prelude::*;
use zkmbc_backend::{Error, Prover};
use zkmbc_curve::{Pool, Secret, fresh_rng};
use zkmbc_r1cs::{Assignment, R1cs, Scalar};

use crate::Point;
use crate::generators::{blinding_generator, to_library};
use crate::label::Label;
use crate::multilinear::sparse_value;
use crate::shape::{GROUP, Shape};
use crate::small_circuit::SmallCircuit;
use crate::transcript::Transcript;
use columns::Columns;
use commit::Tables;
use masks::{FoldingMask, OpeningMask};
use opening::Opening;
use products::{Block, Multiplier};
use rounds::Rounds;
use witness::Witness;

pub(crate) struct TunedProver {
    r1cs: Arc<R1cs>,
    shape: Shape,
    label: Label,
    small: SmallCircuit,
    tables: &'static Tables,
    multiplier: Multiplier,
    columns: Columns,
    workspaces: Pool<Workspace>,
}

struct Workspace {
    witness: Witness,
    words: Secret<u64>,
    blocks: Vec<Block>,
    sumcheck_tables: [Secret<Scalar>; 4],
    side_weights: Vec<Scalar>,
    columns: Vec<Scalar>,
}

/// What the sum-checks leave to be proved.
struct Reduced {
    /// The commitment to the witness, with its padding.
    rows: Vec<Point>,
    opening: Opening,
}

impl TunedProver {
    pub fn new(r1cs: Arc<R1cs>, label: Label) -> Result<Self, Error> {
        let shape = Shape::of(&r1cs)?;
        let (multiplier, columns) = rayon::join(|| Multiplier::new(&r1cs), || Columns::new(&r1cs));
        Ok(Self {
            r1cs,
            shape,
            label,
            small: SmallCircuit::new(&shape),
            tables: Tables::get(),
            multiplier,
            columns,
            workspaces: Pool::default(),
        })
    }

    fn workspace(&self) -> Workspace {
        let table_len = self.shape.constraints.max(self.shape.variables()) / GROUP;
        Workspace {
            witness: Witness::new(&self.shape),
            words: Secret::zeros(self.r1cs.wires()),
            blocks: self.multiplier.blocks(),
            sumcheck_tables: [(); 4].map(|()| Secret::zeros(table_len)),
            side_weights: vec![Scalar::ZERO; self.columns.sides()],
            columns: vec![Scalar::ZERO; self.r1cs.wires()],
        }
    }

    fn prove_in(
        &self,
        workspace: &mut Workspace,
        assignment: &Assignment,
        mut transcript: Transcript,
        mut rng: impl RngCore + CryptoRng + Send,
    ) -> Vec<u8> {
        let shape = &self.shape;
        let mut blinds = masks::random(shape.rows(), &mut rng);
        blinds[shape.used_rows..].fill(Scalar::ONE);
        let mut rounds = Rounds::new(&self.small, masks::random(shape.short_rows(), &mut rng));
        let (Reduced { rows, opening }, (folding_mask, opening_mask)) = rayon::join(
            || self.reduce(workspace, assignment, &blinds, &mut rounds, &mut transcript),
            || {
                (
                    FoldingMask::new(shape, &mut rng),
                    OpeningMask::new(&mut rng),
                )
            },
        );

        let mut proof = ProofWriter::default();
        proof.points(&rows[..shape.used_rows]);
        let ((), combined) = rayon::join(
            || folding::prove(shape, &rounds, &folding_mask, &mut transcript, &mut proof),
            || {
                workspace.erase();
                opening.combine(&rows)
            },
        );
        transcript.commitment(b"poly_com", &rows);
        opening.prove(
            combined,
            &blinds,
            &rounds,
            &opening_mask,
            &mut transcript,
            &mut proof,
        );
        proof.0
    }

    /// Commits to the witness, and reduces all constraints to its value at one point.
    fn reduce(
        &self,
        workspace: &mut Workspace,
        assignment: &Assignment,
        blinds: &[Scalar],
        rounds: &mut Rounds,
        transcript: &mut Transcript,
    ) -> Reduced {
        let Workspace {
            witness,
            words,
            blocks,
            sumcheck_tables,
            side_weights,
            columns,
        } = workspace;
        let shape = &self.shape;
        let (mut rows, ()) = rayon::join(
            || {
                witness.load(assignment);
                self.tables
                    .commit_witness(witness, &blinds[..shape.used_rows])
            },
            || {
                self.multiplier
                    .multiply(&self.r1cs, assignment, words, blocks)
            },
        );
        rows.resize(shape.rows(), blinding_generator());

        let taus = transcript.witness(shape, &rows);

        let groups = shape.constraints / GROUP;
        let tables = sumcheck_tables.each_mut().map(|table| &mut table[..groups]);
        let outer = outer::prove(blocks, &taus, tables, &mut |polynomial| {
            rounds.send(polynomial, transcript)
        });
        let [a, b, c] = outer.products;
        let r = rounds.send(&[a, b, c, outer.eq], transcript);

        let [first, second, eq, _] = sumcheck_tables;
        self.columns
            .evaluate(&outer.point, r, &mut eq[..groups], side_weights, columns);
        let public = [&[Scalar::ONE], &assignment.public[..]].concat();
        let tables = [first, second].map(|table| &mut table[..shape.variables() / GROUP]);
        let send = &mut |polynomial: &[Scalar]| rounds.send(polynomial, transcript);
        let point = inner::prove(a + r * (b + r * c), columns, &public, witness, tables, send);

        let opening = Opening::new(witness, &point[1..]);
        let public_value = sparse_value(&public, &point[1..]);
        rounds.finish(opening.value(), public_value, transcript);
        Reduced { rows, opening }
    }
}

impl Workspace {
    /// The weights and the columns follow from the challenges, which are public.
    fn erase(&mut self) {
        self.witness.erase();
        self.words.erase();
        self.sumcheck_tables.par_iter_mut().for_each(Secret::erase);
        self.blocks.par_iter_mut().for_each(|block| {
            block.small.erase();
            block.wide.erase();
        });
    }
}

impl Prover for TunedProver {
    fn prove_unchecked(&self, assignment: &Assignment) -> Result<Vec<u8>, Error> {
        if !self.r1cs.fits(assignment) {
            return Err(Error::ForeignAssignment);
        }
        let rng = fresh_rng().map_err(|error| {
            Error::ProvingFailed(format!("the operating system gave no randomness: {error}"))
        })?;
        let mut workspace = self.workspaces.take(|| self.workspace());
        let transcript = Transcript::new(&self.label, &assignment.public);
        let proof = self.prove_in(&mut workspace, assignment, transcript, rng);
        self.workspaces.put_back(workspace);
        Ok(proof)
    }
}

#[derive(Default)]
struct ProofWriter(Vec<u8>);

impl ProofWriter {
    fn scalars(&mut self, scalars: &[Scalar]) {
        scalars
            .iter()
            .for_each(|scalar| self.0.extend(scalar.to_bytes()));
    }

    fn points(&mut self, points: &[Point]) {
        points
            .iter()
            .for_each(|point| self.0.extend(to_library(point).to_bytes().as_ref()));
    }
}
