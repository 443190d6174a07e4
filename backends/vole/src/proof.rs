//! One proof: its bytes, and the two sums that end it (QuickSilver; Yang and others, CCS 2021).

use zeroize::Zeroizing;

use crate::block::Block;
use crate::gates::{Gates, Role, Totals};
use crate::hash::{self, Digest};
use crate::supply::{Correlations, Life, Stream};
use crate::{Error, field};

/// The number of the first batch, a bit for each bit of witness, and the two sums.
pub(crate) struct Proof {
    pub first: u64,
    /// Each bit of the witness, plus the bit of its correlation.
    differences: Vec<u8>,
    sums: [Block; 2],
}

impl Proof {
    fn encode(&self) -> Vec<u8> {
        let sums = bytemuck::bytes_of(&self.sums);
        [&self.first.to_le_bytes()[..], &self.differences, sums].concat()
    }

    pub fn decode(bytes: &[u8], bits: usize) -> Result<Self, Error> {
        let length = bits.div_ceil(8);
        let (expected, found) = (
            size_of::<u64>() + length + 2 * size_of::<Block>(),
            bytes.len(),
        );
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
    fn run<T>(
        self,
        role: Role,
        statement: &[u8],
        circuit: impl FnOnce(&mut Gates) -> T,
    ) -> Result<(Totals, T), Error> {
        self.life.check()?;
        let place = [self.first, self.bits as u64];
        let parts = [&self.session, bytemuck::bytes_of(&place), statement];
        let transcript = hash::digest("proof", &parts);
        let mut gates = Gates::new(role, Stream::new(self.correlations), self.bits, transcript);
        let output = circuit(&mut gates);
        let totals = gates.finish()?;
        self.life.check()?;
        Ok((totals, output))
    }
}

/// The correlations of one proof. It can move to another thread.
pub struct ProverLease(pub(crate) Lease);

impl ProverLease {
    /// Runs the circuit, and gives the proof.
    ///
    /// `statement` must fix the circuit and all of its public inputs. Whatever it leaves open, a
    /// cheating prover can choose after it has seen the challenges.
    pub fn prove(
        self,
        statement: &[u8],
        circuit: impl FnOnce(&mut Gates),
    ) -> Result<Vec<u8>, Error> {
        // A proof of something false would tell the verifier which claims failed.
        match self.prove_unchecked(statement, circuit)? {
            (proof, true) => Ok(proof),
            (_, false) => Err(Error::Unsatisfied),
        }
    }

    pub(crate) fn prove_unchecked(
        self,
        statement: &[u8],
        circuit: impl FnOnce(&mut Gates),
    ) -> Result<(Vec<u8>, bool), Error> {
        let first = self.0.first;
        let (totals, ()) = self.0.run(Role::Prover, statement, circuit)?;
        let (mask, mask_tag) = field::pack_with_value(&totals.mask);
        let proof = Proof {
            first,
            sums: [totals.sums[0] ^ mask_tag, totals.sums[1] ^ mask],
            differences: totals.differences,
        };
        Ok((proof.encode(), totals.is_satisfied))
    }
}

/// A proof with the keys that check it. It can move to another thread.
pub struct VerifierLease {
    pub(crate) lease: Lease,
    pub(crate) proof: Proof,
    pub(crate) delta: Zeroizing<Block>,
}

impl VerifierLease {
    /// Runs the prover's circuit, with any values in place of the witness, and gives its output if
    /// the proof is valid. A failure ends the association.
    pub fn verify<T>(
        self,
        statement: &[u8],
        circuit: impl FnOnce(&mut Gates) -> T,
    ) -> Result<T, Error> {
        let (life, delta, claimed) = (self.lease.life.clone(), *self.delta, self.proof.sums);
        let differences = self.proof.differences;
        let role = Role::Verifier { delta, differences };
        let result = (self.lease.run(role, statement, circuit)).and_then(|(totals, output)| {
            let at_delta =
                |[constant, linear]: [Block; 2]| constant ^ field::multiply(linear, delta);
            let ours = at_delta(totals.sums) ^ field::pack(&totals.mask);
            let is_valid = hash::equal(ours.bytes(), at_delta(claimed).bytes());
            is_valid.then_some(output).ok_or(Error::Invalid)
        });
        result.inspect_err(|_| life.end())
    }
}
