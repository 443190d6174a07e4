//! One proof: its bytes, and the polynomial that ends it (QuickSilver; Yang and others, CCS 2021).

use zeroize::Zeroizing;

use crate::block::Block;
use crate::gates::{Cell, DEGREE, Gates, Role, Totals};
use crate::hash::{self, Digest};
use crate::supply::{Correlations, Life, Stream};
use crate::{Error, field};

type Polynomial = [Block; DEGREE];

/// The number of the first batch, a bit for each bit of witness, and the polynomial.
pub(crate) struct Proof {
    pub first: u64,
    /// Each bit of the witness, plus the bit of its correlation.
    differences: Vec<u8>,
    sums: Polynomial,
}

/// The bytes of every proof with so many bits of witness.
pub fn proof_length(bits: usize) -> usize {
    size_of::<u64>() + bits.div_ceil(8) + size_of::<Polynomial>()
}

impl Proof {
    fn encode(&self) -> Vec<u8> {
        let sums = bytemuck::bytes_of(&self.sums);
        [&self.first.to_le_bytes()[..], &self.differences, sums].concat()
    }

    pub fn decode(bytes: &[u8], bits: usize) -> Result<Self, Error> {
        let length = bits.div_ceil(8);
        let (expected, found) = (proof_length(bits), bytes.len());
        if found != expected {
            return Err(Error::Length { expected, found });
        }
        let (first, rest) = bytes.split_at(size_of::<u64>());
        let (differences, sums) = rest.split_at(length);
        if !bits.is_multiple_of(8) && differences[length - 1] >> (bits % 8) != 0 {
            return Err(Error::Invalid);
        }
        Ok(Self {
            first: bytemuck::pod_read_unaligned(first),
            differences: differences.to_vec(),
            sums: bytemuck::pod_read_unaligned(sums),
        })
    }
}

pub(crate) struct Lease {
    pub correlations: Correlations,
    pub first: u64,
    pub bits: usize,
    pub session: Digest,
    pub life: Life,
}

impl Lease {
    /// The challenges follow from this, so it covers all that fixes the value of any wire.
    pub fn transcript(&self, statement: &[u8], cells: &[&Cell]) -> Digest {
        let (place, history) = ([self.first, self.bits as u64], self.correlations.history());
        let parts = [history, bytemuck::bytes_of(&place), statement].into_iter();
        let origins = cells.iter().map(|it| &it.origin[..]);
        hash::digest("proof", &Vec::from_iter(parts.chain(origins)))
    }

    fn run(
        self,
        role: Role,
        statement: &[u8],
        cells: &[&Cell],
        circuit: impl FnOnce(&mut Gates),
    ) -> Result<(Totals, Vec<Cell>), Error> {
        if (cells.iter()).any(|it| it.session.is_some_and(|it| it != self.session)) {
            return Err(Error::ForeignCell);
        }
        let transcript = self.transcript(statement, cells);
        let cells = cells.iter().map(|it| it.wires.clone()).collect();
        let stream = Stream::new(self.correlations);
        let mut gates = Gates::new(role, stream, self.bits, transcript, cells);
        circuit(&mut gates);
        let mut totals = gates.finish()?;
        // Last, so that an end while the circuit ran counts too.
        self.life.check()?;
        let kept = (0u64..).zip(std::mem::take(&mut totals.kept));
        let kept = kept.map(|(number, wires)| Cell {
            wires,
            session: Some(self.session),
            origin: hash::digest("cell", &[&totals.transcript, &number.to_le_bytes()]),
        });
        let kept = kept.collect();
        Ok((totals, kept))
    }
}

/// What a prover has when its circuit has run.
pub struct Proved {
    /// For the verifier.
    pub proof: Vec<u8>,
    /// The cells that the circuit kept, in order.
    pub cells: Vec<Cell>,
}

/// The correlations of one proof. It can move to another thread.
pub struct ProverLease(pub(crate) Lease);

impl ProverLease {
    /// Runs the circuit, which can read `cells`.
    ///
    /// `statement` must fix the circuit and all of its public inputs. Whatever it leaves open, a
    /// cheating prover can choose after it has seen the challenges.
    pub fn prove(
        self,
        statement: &[u8],
        cells: &[&Cell],
        circuit: impl FnOnce(&mut Gates),
    ) -> Result<Proved, Error> {
        let (proved, is_satisfied) = self.prove_unchecked(statement, cells, circuit)?;
        is_satisfied.then_some(proved).ok_or(Error::Unsatisfied)
    }

    /// Gives a proof even of something false, and whether it is true. Such a proof would tell the
    /// verifier which claims failed, so send it only in tests.
    pub fn prove_unchecked(
        self,
        statement: &[u8],
        cells: &[&Cell],
        circuit: impl FnOnce(&mut Gates),
    ) -> Result<(Proved, bool), Error> {
        let first = self.0.first;
        let (totals, cells) = self.0.run(Role::Prover, statement, cells, circuit)?;
        let mut sums = totals.sums;
        for (power, mask) in totals.mask.chunks(128).enumerate() {
            let (value, tag) = field::pack_with_value(mask);
            sums[power] ^= tag;
            sums[power + 1] ^= value;
        }
        let differences = totals.differences;
        let proof = Proof {
            first,
            differences,
            sums,
        }
        .encode();
        Ok((Proved { proof, cells }, totals.is_satisfied))
    }
}

/// A proof with the keys that check it. It can move to another thread.
pub struct VerifierLease {
    pub(crate) lease: Lease,
    pub(crate) proof: Proof,
    pub(crate) delta: Zeroizing<Block>,
}

impl VerifierLease {
    /// Runs the prover's circuit, with any values in place of the witness. Gives the cells that it
    /// kept, if the proof is valid. A failure ends the association.
    pub fn verify(
        self,
        statement: &[u8],
        cells: &[&Cell],
        circuit: impl FnOnce(&mut Gates),
    ) -> Result<Vec<Cell>, Error> {
        let (life, delta, claimed) = (self.lease.life.clone(), *self.delta, self.proof.sums);
        let at_delta = |it: Polynomial| {
            (it.into_iter().rev()).fold(Block::ZERO, |sum, it| field::multiply(sum, delta) ^ it)
        };
        let differences = self.proof.differences;
        let role = Role::Verifier { delta, differences };
        let result =
            (self.lease.run(role, statement, cells, circuit)).and_then(|(totals, kept)| {
                let mut ours = totals.sums;
                (ours.iter_mut().zip(totals.mask.chunks(128)))
                    .for_each(|(to, it)| *to ^= field::pack(it));
                let is_valid = hash::equal(at_delta(ours).bytes(), at_delta(claimed).bytes());
                is_valid.then_some(kept).ok_or(Error::Invalid)
            });
        result.inspect_err(|_| life.end())
    }
}
