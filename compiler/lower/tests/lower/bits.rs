//! A program on bits has a proof exactly where its IR holds.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zkmbc_bits::{Cells, Circuit, Statement};
use zkmbc_ir::{Builder, Computation, Inputs, NoOracle, Sort, Target, Term, mask};
use zkmbc_lower::{Error, lower, lower_to_bits};
use zkmbc_vole::{Prover, ProverLease, Verifier};

#[derive(Default)]
struct Association(Prover, Verifier);

impl Association {
    fn lease(&mut self, bits: usize) -> ProverLease {
        let Self(prover, verifier) = self;
        let mut next = prover.request(bits);
        while let Some(message) = next {
            next = prover
                .receive(&verifier.receive(&message).unwrap())
                .unwrap();
        }
        prover.lease(bits).unwrap()
    }

    /// The prover's own verdict. A true proof is verified, and so is a false one if `is_forced`.
    fn holds(&mut self, circuit: &Circuit, inputs: &Inputs, is_forced: bool) -> bool {
        let bits = circuit.witness_bits();
        let statement = Statement {
            context: b"",
            inputs,
            tables: &[],
            cells: &Cells::new(),
        };
        let proved = circuit.prove_unchecked(self.lease(bits), statement, &NoOracle);
        let (proof, _, is_true) = proved.unwrap();
        let stored = Circuit::from_bytes(&circuit.program().to_bytes(), circuit.guards().clone());
        assert_eq!(
            stored.unwrap().check(inputs, &NoOracle).unwrap().is_none(),
            is_true
        );
        if is_true || is_forced {
            let verdict = circuit.verify(self.1.lease(&proof, bits).unwrap(), statement);
            assert_eq!(verdict.is_ok(), is_true);
            if !is_true {
                *self = Self::default();
            }
        }
        is_true
    }
}

fn on_bits(build: impl FnOnce(&Builder)) -> Computation {
    let b = Builder::for_target(Target::Bits);
    build(&b);
    b.finish()
}

/// Prefers recent terms, so that expressions grow deep and many terms have one reader.
fn pick(rng: &mut ChaCha8Rng, terms: &[Term]) -> Term {
    let from = if rng.gen_bool(0.4) {
        terms.len() - 2
    } else {
        0
    };
    *terms[from..].choose(rng).unwrap()
}

/// Gives the last booleans and words.
fn grow(b: &Builder, rng: &mut ChaCha8Rng, width: u32, steps: usize) -> [Vec<Term>; 2] {
    let sort = Sort::BitVector(width);
    let mut bools = [b.public("q", Sort::Bool, 2), b.private("p", Sort::Bool, 4)].concat();
    let mut words = [b.public("y", sort.clone(), 2), b.private("x", sort, 2)].concat();
    let s_box = Vec::from_iter((0..=255).map(|it| u64::from(zkmbc_bits::s_box(it))));
    for _ in 0..steps {
        let [p, q, r] = [(); 3].map(|()| pick(rng, &bools));
        let [x, y, z] = [(); 3].map(|()| match rng.gen_range(0..8) {
            0 => b.bv(width, rng.r#gen::<u64>() & mask(width)),
            _ => pick(rng, &words),
        });
        let many = Vec::from_iter((0..rng.gen_range(0..9)).map(|_| pick(rng, &bools)));
        let shift = rng.gen_range(0..width);
        let term = match rng.gen_range(0..29) {
            0 | 1 => b.not(p),
            2 | 3 => b.and(p, q),
            4 | 5 => b.or(p, q),
            6 => b.xor(p, q),
            7 => b.ite(p, q, r),
            8 => b.eq(p, q),
            9 => b.all(&many),
            10 => b.any(&many),
            11 => b.implies(p, b.eq(x, y)),
            12 => b.eq(
                b.extract(x, shift, shift / 2),
                b.extract(y, shift, shift / 2),
            ),
            13 => b.ult(x, y),
            14 => b.bit(x, shift),
            15 => b.bv_not(x),
            16 => b.bv_and(x, y),
            17 => b.bv_or(x, y),
            18 => b.bv_xor(b.bv_xor(x, y), b.bv_xor(z, b.rotl(x, shift))),
            19 => b.sum(&[x, y, z]),
            20 => b.sub(x, y),
            21 => b.mul(x, b.bv(width, rng.gen_range(0..32) & mask(width))),
            22 => b.ite(p, x, y),
            23 => b.shr(x, shift),
            24 => b.shl(x, shift),
            25 => b.zext(b.from_bool(p), width),
            26 if width >= 8 => b.zext(b.table(&s_box, 8, b.extract(x, 7, 0)), width),
            _ => {
                let bits = rng.gen_range(1..=width.min(6));
                let values =
                    Vec::from_iter((0..1 << bits).map(|_| rng.r#gen::<u64>() & mask(width)));
                b.table(&values, width, b.extract(x, bits - 1, 0))
            }
        };
        if b.sort(term) == Sort::Bool {
            &mut bools
        } else {
            &mut words
        }
        .push(term);
    }
    [bools, words].map(|it| it[it.len() - 2..].to_vec())
}

fn draw(rng: &mut ChaCha8Rng, width: u32) -> Inputs {
    let mut values = |count, width| {
        let mut value =
            || [0, u64::MAX, rng.r#gen(), rng.r#gen()][rng.gen_range(0..4)] & mask(width);
        Vec::from_iter((0..count).map(|_| value()))
    };
    let bools = Inputs::new()
        .with("q", values(2, 1))
        .with("p", values(4, 1));
    bools
        .with("y", values(2, width))
        .with("x", values(2, width))
}

#[test]
fn every_operator_has_its_value_and_no_other() {
    let mut association = Association::default();
    for seed in 0..400 {
        let (rng, mut outputs) = (&mut ChaCha8Rng::seed_from_u64(seed), Vec::new());
        let width = *[1, 3, 8, 32, 64].choose(rng).unwrap();
        let computation = on_bits(|b| {
            outputs = grow(b, rng, width, 40).concat();
            for (index, &output) in outputs.iter().enumerate() {
                b.assert_eq(
                    "out",
                    output,
                    b.public(&format!("out{index}"), b.sort(output), 1)[0],
                );
            }
        });
        let circuit = lower_to_bits(&computation).unwrap();
        for round in 0..4 {
            let with =
                |inputs: Inputs, index, value: u64| inputs.with(&format!("out{index}"), [value]);
            let inputs = (0..4).fold(draw(rng, width), |all, index| with(all, index, 0));
            let values = computation.evaluate(&inputs, &NoOracle).unwrap();
            let value = |index: usize| values.value(outputs[index]).word();
            let inputs = (0..4).fold(inputs, |all, index| with(all, index, value(index)));
            assert!(association.holds(&circuit, &inputs, false), "seed {seed}");
            let lane = rng.gen_range(0..computation.sort(outputs[round]).width().unwrap_or(1));
            let wrong = with(inputs, round, value(round) ^ 1 << lane);
            assert!(
                !association.holds(&circuit, &wrong, seed % 50 == 0),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn every_shape_of_assertion_fails_exactly_where_the_ir_does() {
    let (mut association, mut counts) = (Association::default(), [0; 2]);
    for seed in 0..1500 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let computation = on_bits(|b| {
            let [bools, _] = grow(b, rng, 2, 2 + seed as usize % 20);
            b.assert(
                "last",
                if rng.r#gen() {
                    bools[1]
                } else {
                    b.not(bools[1])
                },
            );
        });
        let circuit = lower_to_bits(&computation).unwrap();
        for _ in 0..8 {
            let inputs = draw(rng, 2);
            let expected = computation.evaluate(&inputs, &NoOracle).unwrap().holds();
            assert_eq!(
                association.holds(&circuit, &inputs, seed % 300 == 0),
                expected,
                "seed {seed}"
            );
            counts[usize::from(expected)] += 1;
        }
    }
    assert!(counts.iter().all(|it| *it > 3000), "{counts:?}");
}

#[test]
fn each_rule_costs_what_the_manual_says() {
    type Rule = fn(&Builder, [Term; 3]) -> Term;
    let rules: [(Rule, usize); 7] = [
        (|b, [x, y, _]| b.bv_xor(x, b.rotl(y, 3)), 0),
        (|b, [x, _, public]| b.bv_and(x, public), 0),
        (|b, [x, y, _]| b.bv_and(x, y), 16),
        (|b, [x, y, _]| b.add(x, y), 15),
        (|b, [x, y, _]| b.extract(b.add(x, y), 3, 0), 3),
        (|b, [x, y, _]| b.eq(x, y), 5),
        (|b, [x, y, _]| b.ult(x, y), 16),
    ];
    for (index, (rule, expected)) in rules.into_iter().enumerate() {
        let computation = on_bits(|b| {
            let (held, public) = (
                b.held("x", Sort::BitVector(16), 2),
                b.public("y", Sort::BitVector(16), 1),
            );
            b.keep("out", &[rule(b, [held[0], held[1], public[0]])]);
        });
        assert_eq!(
            lower_to_bits(&computation).unwrap().witness_bits(),
            expected,
            "{index}"
        );
    }
}

#[test]
fn a_proof_holds_only_for_its_own_program_context_and_public_inputs() {
    let circuit = |name: &str| {
        lower_to_bits(&on_bits(|b| {
            b.public("unread", Sort::BYTE, 1);
            b.assert("set", b.private(name, Sort::Bool, 1)[0]);
        }))
    };
    let inputs = |unread: u64| Inputs::new().with("p", [1]).with("unread", [unread]);
    let (ours, cells) = (inputs(0), &Cells::new());
    for (name, context, unread) in [
        ("p", b"a", 0),
        ("q", b"a", 0),
        ("p", b"b", 0),
        ("p", b"a", 1),
    ] {
        let mut association = Association::default();
        assert!(association.holds(&circuit("p").unwrap(), &ours, false));
        let statement = Statement {
            context: b"a",
            inputs: &ours,
            tables: &[],
            cells,
        };
        let lease = association.0.lease(1).unwrap();
        let (proof, _) = circuit("p")
            .unwrap()
            .prove(lease, statement, &NoOracle)
            .unwrap();
        let theirs = Statement {
            context,
            inputs: &inputs(unread),
            ..statement
        };
        let verdict = circuit(name)
            .unwrap()
            .verify(association.1.lease(&proof, 1).unwrap(), theirs);
        assert_eq!(verdict.is_ok(), (name, context, unread) == ("p", b"a", 0));
    }
}

#[test]
fn each_lowering_refuses_what_belongs_to_the_other() {
    assert!(matches!(
        lower_to_bits(&Builder::new().finish()),
        Err(Error::Target(_))
    ));
    assert!(matches!(
        lower(&on_bits(|_| ()), Default::default()),
        Err(Error::Target(_))
    ));
    let hint = on_bits(|b| b.stage("guess", || b.assert("set", b.hint("h", b.bool(true)))));
    let error = lower_to_bits(&hint).err().unwrap().to_string();
    assert!(
        error.contains("a hint") && error.contains("guess"),
        "{error}"
    );
}

#[test]
fn the_check_names_the_first_assertion_that_fails() {
    let circuit = lower_to_bits(&on_bits(|b| {
        let [x, y] = ["x", "y"].map(|it| b.private(it, Sort::BYTE, 1)[0]);
        b.assert("y is small", b.ult(y, b.byte(9)));
        b.assert_eq("x is 3", x, b.byte(3));
        b.assert_eq("y is 4", y, b.byte(4));
    }));
    let circuit = circuit.unwrap();
    let failure = |x: u8, y: u8| {
        let inputs = Inputs::new().with_bytes("x", &[x]).with_bytes("y", &[y]);
        circuit
            .check(&inputs, &NoOracle)
            .unwrap()
            .map(|it| it.guard.unwrap())
    };
    let failures = [(3, 4), (3, 5), (2, 5), (2, 9)].map(|(x, y)| failure(x, y).unwrap_or_default());
    assert_eq!(failures, ["", "y is 4", "x is 3", "y is small"]);
}

#[test]
fn a_damaged_program_is_refused_or_runs_without_a_panic() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let computation = on_bits(|b| {
        let [bools, words] = grow(b, &mut rng, 16, 40);
        b.assert("any", b.any(&bools));
        b.keep("words", &words);
    });
    let honest = lower_to_bits(&computation).unwrap().program().to_bytes();
    let zeros = [("q", 2), ("p", 4), ("y", 2), ("x", 2)];
    let inputs = (zeros.iter()).fold(Inputs::new(), |all, (name, count)| {
        all.with(name, vec![0u64; *count])
    });
    let (mut association, mut outcomes) = (Association::default(), [0; 2]);
    for _ in 0..3000 {
        let (mut bytes, at) = (honest.clone(), rng.gen_range(0..honest.len()));
        bytes[at] =
            [bytes[at] ^ 1, bytes[at].wrapping_add(8), 0, 65, rng.r#gen()][rng.gen_range(0..5)];
        let circuit = Circuit::from_bytes(&bytes, Default::default());
        outcomes[usize::from(circuit.is_ok())] += 1;
        let Ok(circuit) = circuit else { continue };
        let _ = circuit.check(&inputs, &NoOracle);
        let lease = association.lease(circuit.witness_bits());
        let statement = Statement {
            context: b"",
            inputs: &inputs,
            tables: &[],
            cells: &Cells::new(),
        };
        let _ = circuit.prove_unchecked(lease, statement, &NoOracle);
    }
    assert!(outcomes.iter().all(|it| *it > 300), "{outcomes:?}");
}
