//! Makes the proofs of spartan2's `spartan_zk`, message for message, with less work: wires stay
//! small integers as long as they can, generators have tables, and large buffers are kept.

mod columns;
mod commit;
mod folding;
mod inner;
mod masks;
mod opening;
mod outer;
mod products;
mod rounds;
mod sumcheck;
mod sums;
mod transcript;
mod witness;

use std::sync::Arc;

use ff::Field;
use group::GroupEncoding;
use halo2curves::bn256::{Fq, G1Affine};
use rayon::prelude::*;
use zkmbc_backend::{Error, Prover};
use zkmbc_curve::{Affine, Pool, Secret, fresh_rng};
use zkmbc_r1cs::{Assignment, R1cs, Scalar};

use crate::generators::blinding_generator;
use crate::keys::Label;
use crate::shape::{GROUP, Shape};
use columns::Columns;
use commit::Tables;
use masks::{FoldingMask, OpeningMask};
use opening::Opening;
use products::{Block, Multiplier};
use rounds::Rounds;
use transcript::Transcript;
use witness::Witness;

type Point = Affine<Fq>;

pub(crate) struct TunedProver {
    r1cs: Arc<R1cs>,
    shape: Shape,
    label: Label,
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
    transcript: Transcript,
    /// The commitment to the witness, with its padding.
    rows: Vec<Point>,
    rounds: Rounds,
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
    ) -> Result<Vec<u8>, rand_core::Error> {
        let (shape, mut rng) = (&self.shape, fresh_rng()?);
        let mut blinds = masks::random(shape.rows(), &mut rng);
        blinds[shape.used_rows..].fill(Scalar::ONE);
        let rounds = Rounds::new(shape, masks::random(shape.short_rows(), &mut rng));
        let (
            Reduced {
                mut transcript,
                rows,
                rounds,
                opening,
            },
            (folding_mask, opening_mask),
        ) = rayon::join(
            || self.reduce(workspace, assignment, &blinds, rounds),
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
        Ok(proof.0)
    }

    /// Commits to the witness, and reduces all constraints to its value at one point.
    fn reduce(
        &self,
        workspace: &mut Workspace,
        assignment: &Assignment,
        blinds: &[Scalar],
        mut rounds: Rounds,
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
        rows.resize(shape.rows(), Point::from_library(blinding_generator()));

        let mut transcript = Transcript::new();
        transcript.bytes(b"vk", &self.label);
        transcript.scalars(b"public_values", &assignment.public);
        transcript.commitment(b"comm_W_precommitted", &rows[..shape.used_rows]);
        transcript.commitment(b"comm_W_rest", &rows[shape.used_rows..]);
        let taus = transcript.challenges(b"t", shape.outer_rounds());

        let groups = shape.constraints / GROUP;
        let tables = sumcheck_tables.each_mut().map(|table| &mut table[..groups]);
        let outer = outer::prove(blocks, &taus, tables, &mut |polynomial| {
            rounds.send(polynomial, &mut transcript)
        });
        let r = rounds.end_outer(outer.products, outer.eq, &mut transcript);
        let [a, b, c] = outer.products;

        let [first, second, eq, _] = sumcheck_tables;
        self.columns
            .evaluate(&outer.point, r, &mut eq[..groups], side_weights, columns);
        let public = [&[Scalar::ONE], &assignment.public[..]].concat();
        let tables = [first, second].map(|table| &mut table[..shape.variables() / GROUP]);
        let send = &mut |polynomial: &[Scalar]| rounds.send(polynomial, &mut transcript);
        let point = inner::prove(a + r * (b + r * c), columns, &public, witness, tables, send);

        let opening = Opening::new(witness, &point[1..]);
        rounds.end_inner(
            opening.value(),
            sparse_value(&public, &point[1..]),
            &mut transcript,
        );
        Reduced {
            transcript,
            rows,
            rounds,
            opening,
        }
    }
}

/// The multilinear extension of `values`, padded with zeros, at `point`.
fn sparse_value(values: &[Scalar], point: &[Scalar]) -> Scalar {
    let (high, low) =
        point.split_at(point.len() - values.len().next_power_of_two().ilog2() as usize);
    sums::dot(
        values,
        &sumcheck::eq_table(low, high.iter().map(|bit| Scalar::ONE - bit).product()),
    )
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
        let mut workspace = self.workspaces.take(|| self.workspace());
        let proof = self.prove_in(&mut workspace, assignment);
        self.workspaces.put_back(workspace);
        proof.map_err(|error| {
            Error::ProvingFailed(format!("the operating system gave no randomness: {error}"))
        })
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
            .for_each(|&Point { x, y }| self.0.extend(G1Affine { x, y }.to_bytes().as_ref()));
    }
}
