//! Times each part on one thread. `cargo run --release -p zkmbc-vole --example parts`

use std::time::{Duration, Instant};

use zkmbc_vole::{Error, Gates, Prover, Verifier, Wire, kernel_name};

const RUNS: usize = 15;
const BITS: usize = 700 * 1024;

/// The time that each end has worked, and the bytes that both have sent.
#[derive(Clone, Copy, Default)]
struct Cost {
    prover: Duration,
    verifier: Duration,
    bytes: usize,
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *total += start.elapsed();
    result
}

fn exchange(prover: &mut Prover, verifier: &mut Verifier) -> Result<Cost, Error> {
    let mut cost = Cost::default();
    let mut next = timed(&mut cost.prover, || prover.request(usize::MAX));
    while let Some(message) = next {
        let reply = timed(&mut cost.verifier, || verifier.receive(&message))?;
        cost.bytes += message.len() + reply.len();
        next = timed(&mut cost.prover, || prover.receive(&reply))?;
    }
    Ok(cost)
}

fn proof(circuit: fn(&mut Gates)) -> Result<Cost, Error> {
    let (mut prover, mut verifier, mut cost) = (Prover::new(), Verifier::new(), Cost::default());
    exchange(&mut prover, &mut verifier)?;
    let proof = timed(&mut cost.prover, || {
        prover.lease(BITS)?.prove(b"", &[], circuit)
    })?
    .proof;
    timed(&mut cost.verifier, || {
        verifier.lease(&proof, BITS)?.verify(b"", &[], circuit)
    })?;
    cost.bytes = proof.len();
    Ok(cost)
}

/// Spends the witness a word at a time, each from the word before.
fn chain<'p>(gates: &mut Gates<'p>, step: impl Fn(&mut Gates<'p>, &[Wire<'p>], &mut [Wire<'p>])) {
    let mut word = [Wire::ZERO; 64];
    gates.witness(0x0123_4567_89ab_cdef, &mut word);
    for _ in 1..BITS / 64 {
        step(gates, &{ word }, &mut word);
    }
}

fn report(name: &str, bits: usize, run: impl Fn() -> Result<Cost, Error>) -> Result<(), Error> {
    let costs = (0..RUNS).map(|_| run()).collect::<Result<Vec<_>, _>>()?;
    let median = |end: fn(&Cost) -> Duration| {
        let mut times: Vec<_> = costs.iter().map(end).collect();
        times.sort();
        let seconds = times[RUNS / 2].as_secs_f64();
        format!(
            "{:.1} ms | {:.1}",
            seconds * 1e3,
            seconds * 1e9 / bits as f64
        )
    };
    let (prover, verifier) = (median(|it| it.prover), median(|it| it.verifier));
    println!(
        "| {name} | {bits} | {prover} | {verifier} | {} |",
        costs[0].bytes
    );
    Ok(())
}

fn main() -> Result<(), Error> {
    println!("Kernels: {}. Medians of {RUNS}.\n", kernel_name());
    println!("| Part | Bits | Prover | ns a bit | Verifier | ns a bit | Bytes |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let mut prover = Prover::new();
    exchange(&mut prover, &mut Verifier::new())?;
    let round = prover.available();
    report("A new association, with its first round", round, || {
        exchange(&mut Prover::new(), &mut Verifier::new())
    })?;
    report("A further round", round, || {
        let (mut prover, mut verifier) = (Prover::new(), Verifier::new());
        exchange(&mut prover, &mut verifier)?;
        exchange(&mut prover, &mut verifier)
    })?;
    report("A proof with no claims", BITS, || {
        proof(|it| chain(it, |it, _, out| it.witness(7, out)))
    })?;
    report("A proof of ANDs of two", BITS, || {
        proof(|it| chain(it, |it, x, out| it.product(&[x; 2], out)))
    })?;
    report("A proof of ANDs of four", BITS, || {
        proof(|it| chain(it, |it, x, out| it.product(&[x; 4], out)))
    })?;
    report("A proof of inversions", BITS, || {
        proof(|it| chain(it, Gates::invert))
    })
}
