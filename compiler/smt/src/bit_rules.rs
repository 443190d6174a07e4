//! The lowering to bits, against what the IR says. A program is read back as IR, with a hint for each
//! bit of witness and a guard for each step's claims.

use zkmbc_bits::{Action, Program, Source};
use zkmbc_ir::{Builder, Sort, Target, Term};

use crate::contract::{Contract, Gadget};
use crate::tests::solver;
use crate::{Suite, Verdict};

/// Takes three secret bytes and a public one.
type Rule = fn(&Builder, [Term; 4]) -> Term;

fn bits(b: &Builder, word: Term) -> Vec<Term> {
    match b.sort(word) {
        Sort::Bool => vec![word],
        _ => (0..b.width(word)).map(|it| b.bit(word, it)).collect(),
    }
}

fn s_box(b: &Builder, byte: Term) -> Term {
    b.table(
        &Vec::from_iter((0..=255).map(|it| zkmbc_bits::s_box(it).into())),
        8,
        byte,
    )
}

const VALUES: [(&str, Rule); 19] = [
    ("wiring", |b, [x, y, ..]| {
        b.bv_xor(b.rotl(x, 3), b.bv_not(b.shr(y, 2)))
    }),
    ("long xor", |b, [x, y, ..]| {
        (0..7).fold(y, |sum, by| {
            b.bv_xor(b.rotl(sum, 1), b.bv_xor(x, b.shl(y, by)))
        })
    }),
    ("and", |b, [x, y, ..]| b.bv_and(x, y)),
    ("or", |b, [x, y, ..]| b.bv_or(x, y)),
    ("and with public", |b, [x, .., public]| b.bv_and(x, public)),
    ("choice", |b, [x, y, z, _]| b.ite(b.bit(x, 0), y, z)),
    ("public choice", |b, [x, y, _, public]| {
        b.ite(b.bit(public, 0), x, y)
    }),
    ("all", |b, [x, .., public]| {
        b.all(&[bits(b, x), bits(b, public)].concat())
    }),
    ("any", |b, [x, y, ..]| {
        b.or(b.any(&bits(b, x)), b.not(b.bit(y, 0)))
    }),
    ("equal", |b, [x, y, ..]| b.eq(x, y)),
    ("less", |b, [x, y, ..]| b.ult(x, y)),
    ("less than public", |b, [x, .., public]| b.ult(x, public)),
    ("sum", |b, [x, y, z, _]| b.sum(&[x, y, z])),
    ("public sum", |b, [x, .., public]| {
        b.sum(&[x, public, b.byte(0x56)])
    }),
    ("part of a sum", |b, [x, y, ..]| {
        b.extract(b.add(x, y), 5, 3)
    }),
    ("difference", |b, [x, y, ..]| b.sub(x, y)),
    ("multiple", |b, [x, ..]| b.mul(x, b.byte(10))),
    ("table", |b, [x, ..]| {
        b.table(&[3, 1, 4, 1, 5, 9, 2, 6], 4, b.extract(x, 2, 0))
    }),
    ("s-box", |b, [x, y, ..]| s_box(b, b.bv_xor(x, y))),
];

const ASSERTIONS: [(&str, Rule); 7] = [
    ("equal", |b, [x, .., public]| b.eq(x, public)),
    ("unequal", |b, [x, y, ..]| b.not(b.eq(x, y))),
    ("any", |b, [x, ..]| b.any(&bits(b, x))),
    ("none", |b, [x, ..]| b.not(b.any(&bits(b, x)))),
    ("equal if", |b, [x, y, z, _]| {
        b.implies(b.bit(x, 0), b.eq(y, z))
    }),
    ("equal if public", |b, [x, y, _, public]| {
        b.implies(b.bit(public, 0), b.eq(x, y))
    }),
    ("all if all", |b, [x, y, ..]| {
        b.implies(b.all(&bits(b, x)[..5]), b.all(&bits(b, y)))
    }),
];

fn inputs(b: &Builder) -> [Term; 4] {
    let [x, y, z] = ["x", "y", "z"].map(|it| b.private(it, Sort::BYTE, 1)[0]);
    [x, y, z, b.public("public", Sort::BYTE, 1)[0]]
}

/// Asserts what the check demands of `program`, and gives the bits that it keeps.
fn read_back(b: &Builder, program: &Program, inputs: [Term; 4]) -> Vec<Term> {
    let (mut slots, mut kept) = (vec![b.bool(false); program.slots as usize], Vec::new());
    let (mut operands, mut pieces) = (program.operands.iter(), program.pieces.iter());
    for (number, step) in program.steps.iter().enumerate() {
        let (width, guard) = (usize::from(step.width), format!("step {number}"));
        let mut words = Vec::new();
        for operand in (&mut operands).take(step.operands.into()) {
            let mut word =
                Vec::from_iter((0..width).map(|it| b.bool(operand.constant >> it & 1 == 1)));
            for piece in (&mut pieces).take(operand.pieces.into()) {
                for at in 0..usize::from(piece.count) {
                    let slot = piece.slot as usize + if piece.repeats { 0 } else { at };
                    let lane = &mut word[usize::from(piece.lane) + at];
                    *lane = b.xor(*lane, slots[slot]);
                }
            }
            words.push(word);
        }
        let products =
            || (0..width).map(|lane| b.all(&Vec::from_iter(words.iter().map(|it| it[lane]))));
        let claimed = |honest: Term| {
            let chosen = b.hint("witness", honest);
            b.assert_eq(&guard, chosen, honest);
            chosen
        };
        let result: Vec<_> = match step.action {
            Action::Read(Source::Public(input) | Source::Private(input), start) => {
                bits(b, inputs[input as usize])[start as usize..][..width].to_vec()
            }
            Action::Copy | Action::Mask => products().collect(),
            Action::Product => products().map(claimed).collect(),
            Action::Carries => {
                let mut carry = words[2][0];
                let next = |(&x, &y)| {
                    carry = claimed(b.xor(b.and(b.xor(x, carry), b.xor(y, carry)), carry));
                    carry
                };
                words[0].iter().zip(&words[1]).map(next).collect()
            }
            Action::Substitute => {
                let byte = |it: &[Term]| {
                    b.concat(&Vec::from_iter(it.iter().rev().map(|it| b.from_bool(*it))))
                };
                words[0]
                    .chunks(8)
                    .flat_map(|it| bits(b, claimed(s_box(b, byte(it)))))
                    .collect()
            }
            Action::Forbid => {
                products().for_each(|it| b.assert(&guard, b.not(it)));
                continue;
            }
            Action::Keep(count) => {
                kept.extend(&words.concat()[..count as usize]);
                continue;
            }
            other => panic!("no rule here gives {other:?}"),
        };
        slots[step.out as usize..][..width].copy_from_slice(&result);
    }
    kept
}

fn obligation(name: &str, rule: Rule, is_asserted: bool) -> Gadget {
    let specimen = Builder::for_target(Target::Bits);
    match (rule(&specimen, inputs(&specimen)), is_asserted) {
        (result, true) => specimen.assert("rule", result),
        (result, false) => specimen.keep("result", &[result]),
    }
    let circuit = zkmbc_lower::lower_to_bits(&specimen.finish()).unwrap();
    Gadget::new(
        format!("{name}, asserted: {is_asserted}"),
        "bits",
        move |b| {
            let inputs = inputs(b);
            let (kept, meaning) = (read_back(b, circuit.program(), inputs), rule(b, inputs));
            match is_asserted {
                true => Contract {
                    accepts: meaning,
                    ..Contract::property(b, b.bool(true))
                },
                false => Contract::function(b, &kept, &bits(b, meaning)),
            }
        },
    )
}

#[test]
fn each_rule_on_bits_is_sound_and_complete_and_needs_every_claim() {
    let Some((solver, _folder)) = solver() else {
        return;
    };
    let values = VALUES.map(|(name, rule)| obligation(name, rule, false));
    let assertions = ASSERTIONS.map(|(name, rule)| obligation(name, rule, true));
    let suite = Suite(
        values
            .into_iter()
            .chain(assertions)
            .map(Into::into)
            .collect(),
    );
    for (findings, expected) in [
        (suite.prove(&solver, &|_, _| {}), Verdict::Proved),
        (suite.mutate(&solver, &|_, _| {}), Verdict::Refuted),
    ] {
        let findings = findings.unwrap();
        println!("{} {expected}", findings.len());
        assert!(findings.len() >= suite.0.len());
        let others = Vec::from_iter(findings.iter().filter(|it| it.result != expected));
        assert!(others.is_empty(), "{others:#?}");
    }
}
