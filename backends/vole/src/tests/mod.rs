mod binding;
mod cheating;
mod circuits;
mod correlations;

use crate::message::Kind;
use crate::{Error, Gates, Prover, Verifier, Wire};

const STATEMENT: &[u8] = b"test";

#[derive(Default)]
struct Pair {
    prover: Prover,
    verifier: Verifier,
}

impl Pair {
    fn ready() -> Self {
        let mut pair = Self::default();
        pair.refill();
        pair
    }

    fn refill(&mut self) {
        self.exchange(|_, _| {}).unwrap();
    }

    /// Runs one exchange, and lets `alter` change each message on its way.
    fn exchange(&mut self, mut alter: impl FnMut(u8, &mut Vec<u8>)) -> Result<(), Error> {
        let mut next = Some(self.prover.request(usize::MAX).expect("more are wanted"));
        while let Some(mut message) = next {
            alter(message[1], &mut message);
            let mut reply = self.verifier.receive(&message)?;
            alter(reply[1], &mut reply);
            next = self.prover.receive(&reply)?;
        }
        Ok(())
    }

    fn exchange_altering(&mut self, kind: Kind, alter: impl Fn(&mut Vec<u8>)) -> Result<(), Error> {
        self.exchange(|it, message| {
            if it == kind as u8 {
                alter(message);
            }
        })
    }

    /// As a prover would that does not test its own witness.
    fn prove(&mut self, bits: usize, circuit: impl FnOnce(&mut Gates)) -> Vec<u8> {
        let lease = self.prover.lease(bits).unwrap();
        lease
            .prove_unchecked(STATEMENT, &[], circuit)
            .unwrap()
            .0
            .proof
    }

    fn verify(
        &mut self,
        proof: &[u8],
        bits: usize,
        circuit: impl FnOnce(&mut Gates),
    ) -> Result<(), Error> {
        self.verifier
            .lease(proof, bits)?
            .verify(STATEMENT, &[], circuit)
            .map(drop)
    }

    fn run(&mut self, bits: usize, circuit: impl Fn(&mut Gates)) -> Result<(), Error> {
        let proof = self.prove(bits, &circuit);
        self.verify(&proof, bits, circuit)
    }
}

fn witness<'p, const N: usize>(gates: &mut Gates<'p>, value: u64) -> [Wire<'p>; N] {
    let mut word = [Wire::ZERO; N];
    gates.witness(value, &mut word);
    word
}

fn assert_is<'p>(gates: &mut Gates<'p>, word: &[Wire<'p>], value: u64) {
    let mut expected = vec![Wire::ZERO; word.len()];
    gates.add_constant(value, &mut expected);
    gates.assert_product(&[word], &expected);
}

/// Has 96 bits of witness.
fn small_circuit(gates: &mut Gates) {
    let [a, b] = [0xff00_ff00, 0x00ff_00ff].map(|it| witness::<32>(gates, it));
    let mut both = a;
    gates.product(&[&a, &b], &mut both);
    assert_is(gates, &both, 0);
}

/// The kernels that this processor has.
pub(crate) fn present<K>(
    kernels: impl IntoIterator<Item = (&'static str, Option<K>)>,
) -> impl Iterator<Item = (&'static str, K)> {
    kernels.into_iter().filter_map(|(name, kernel)| {
        if kernel.is_none() {
            // Written past the test runner's capture, so that it shows.
            let note = format!("skipped the {name} kernel: this processor lacks it\n");
            std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
        }
        Some((name, kernel?))
    })
}
